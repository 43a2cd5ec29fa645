"""How far the optimum is, judged by how fast the steps shrink. Nothing here depends on units."""

from libc.math cimport INFINITY, sqrt


cdef void note_step(Progress *progress, double decrement, double probability_change) noexcept nogil:
    progress.decrements[progress.steps % KEPT_STEPS] = decrement
    progress.probability_changes[progress.steps % KEPT_STEPS] = probability_change
    progress.steps += 1


cdef double contraction(const Progress *progress, double decrement, Py_ssize_t span) noexcept nogil:
    """The factor by which the decrement fell in each of the last `span` steps."""
    span = min(span, progress.steps, <Py_ssize_t>KEPT_STEPS)
    if span == 0:
        return 1
    return (decrement / progress.decrements[(progress.steps - span) % KEPT_STEPS]) ** (1. / span)


cdef double recent(const double *ring, Py_ssize_t end, Py_ssize_t span) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t step
    for step in range(end - span, end):
        total += ring[step % KEPT_STEPS]
    return total


cdef Outlook outlook(
    const Progress *progress, double decrement, double least_rate, bint steady
) noexcept nogil:
    """What is left to go, as the tail of a geometric series.

    Newton-like steps are `steady`, and the last one tells the rate. Others vary, and are taken in
    spans that lengthen as the solver proves slow.
    """
    cdef Py_ssize_t steps = progress.steps
    cdef Py_ssize_t span = 1 if steady else min(1 + steps // 8, KEPT_STEPS // 2)
    if steps < (1 if steady else 2):
        return Outlook(INFINITY, INFINITY)
    cdef double change = recent(progress.probability_changes, steps, span)
    cdef double rate = max(least_rate, sqrt(contraction(progress, decrement, span) ** span))
    if progress.shortened and span == 1:
        rate = max(rate, 0.5)
    if not steady:
        rate = max(
            rate, change / (recent(progress.probability_changes, steps - span, span) + 1e-300)
        )
    rate = min(rate, 0.99)
    if steady:
        return Outlook(decrement / (1 - rate), 2 * change * rate / (1 - rate))
    cdef double decrease = recent(progress.decrements, steps, span)
    return Outlook(
        max(decrement, decrease * rate * rate / (1 - rate * rate)), change * rate / (1 - rate)
    )
