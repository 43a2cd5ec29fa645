cdef enum:
    KEPT_STEPS = 32

# When to stop: a relative gap in the objective, and an error in any training probability.
cdef struct Goal:
    double gap, probability
    double baseline  # the objective of the model without features
    bint rough  # only a start for something else, so nothing need be confirmed
    double enough  # a wider gap to settle for if `gap` proves slow, or 0

# The latest steps, in rings. A decrement is minus the slope along a proposed step.
cdef struct Progress:
    Py_ssize_t steps
    double decrements[KEPT_STEPS]
    double probability_changes[KEPT_STEPS]
    double margin_change
    bint shortened

cdef struct Outlook:
    double gap, probability

cdef void note_step(Progress *progress, double decrement, double probability_change) noexcept nogil
cdef double contraction(const Progress *progress, double decrement, Py_ssize_t span) noexcept nogil
cdef Outlook outlook(
    const Progress *progress, double decrement, double least_rate, bint steady
) noexcept nogil
