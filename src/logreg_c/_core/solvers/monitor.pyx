"""Counts a fit's iterations, whichever solvers make them, and reports them to the caller."""

cimport cython

from logreg_c._core.memory cimport new_buffer


@cython.final
cdef class Monitor:
    def __init__(self, Py_ssize_t max_iter=-1, callback=None):
        self.max_iter, self.callback = max_iter, callback
        self.curve, self.columns = new_buffer(), []

    cdef int record(self, double value) except -1 nogil:
        self.n_iter += 1
        self.curve.append(value)
        if self.callback is not None:
            with gil:
                self.cancelled = bool(self.callback(self.n_iter, value))
        return 0

    cdef Status allowance(self) noexcept nogil:
        """RUNNING if another iteration may be made, else why not."""
        if self.cancelled:
            return CANCELLED
        return ITERATION_LIMIT if self.n_iter == self.max_iter else RUNNING
