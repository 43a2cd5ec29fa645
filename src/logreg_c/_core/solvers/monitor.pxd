cimport cython

from logreg_c._core.memory cimport Buffer

cdef enum Status:
    CONVERGED
    ITERATION_LIMIT
    STALLED
    SEPARATED
    IMPRECISE
    CANCELLED
    OUTGROWN  # another method would now be cheaper; never reported to users
    RUNNING


@cython.final
cdef class Monitor:
    cdef Buffer curve
    cdef Py_ssize_t n_iter, max_iter
    cdef object callback
    cdef bint cancelled
    cdef list columns
    cdef str solver

    cdef int record(self, double value) except -1 nogil
    cdef Status allowance(self) noexcept nogil
