"""Shares the classes' matrices among threads, in turns short enough for Ctrl-C to be heard."""

from logreg_c._core.threads cimport in_parallel, interrupted, threads_for

cdef double LONGEST_TURN = 3e7  # of one thread's work


cdef struct Turn:
    ClassJob job
    void *context
    Py_ssize_t first, stop


cdef void take_turn(void *context, int part, int parts) noexcept nogil:
    cdef Turn turn = (<Turn *>context)[0]
    cdef Py_ssize_t k = turn.first + part
    while k < turn.stop:
        turn.job(turn.context, k, part, False)
        k += parts


cdef int class_parts(Py_ssize_t n_classes, double work_each) noexcept nogil:
    """Large matrices go one at a time, and the threads share each."""
    if work_each > LONGEST_TURN:
        return 1
    return <int>min(n_classes, threads_for(n_classes * work_each))


cdef int for_each_class(
    ClassJob job, void *context, Py_ssize_t n_classes, double work_each, int parts
) except -1 nogil:
    cdef Py_ssize_t each = <Py_ssize_t>(LONGEST_TURN / (work_each + 1)) + 1
    cdef Turn turn = Turn(job, context, 0, 0)
    while turn.stop < n_classes:
        turn.first = turn.stop
        turn.stop = min(turn.first + (parts * each if parts > 1 else 1), n_classes)
        if parts > 1:
            in_parallel(take_turn, &turn, parts)
        else:
            job(context, turn.first, 0, True)
        if interrupted():
            return -1
    return 0
