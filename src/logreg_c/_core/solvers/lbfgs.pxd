from logreg_c._core.memory cimport Buffer
from logreg_c._core.solvers.costs cimport Level, Sampling
from logreg_c._core.solvers.loop cimport Solver
from logreg_c._core.solvers.preconditioner cimport Preconditioner

cdef enum:
    MOST_PAIRS = 16


cdef class Lbfgs(Solver):
    cdef Preconditioner preconditioner
    cdef Level level
    cdef Sampling sampling
    cdef bint exact, may_hand_over, smooth
    cdef double[::1] slopes, scratch
    cdef Buffer history
    cdef double products[MOST_PAIRS]
    cdef double scale
    cdef Py_ssize_t capacity, n_pairs, newest

    cdef double *pair(self, Py_ssize_t age) noexcept nogil
    cdef const double *slopes_at_point(self) noexcept nogil
    cdef double work_of(self, Level level) noexcept nogil
    cdef bint deserves_next_level(self) noexcept nogil
    cdef bint sample_is_too_small(self) noexcept nogil
