from logreg_c._core.point cimport Point
from logreg_c._core.solvers.choice cimport Minimiser


cdef class WorkingSet(Minimiser):
    cdef Minimiser inner
    cdef Point inner_point
    cdef const Py_ssize_t[::1] features
    cdef double[::1] urgency
    cdef object included
    cdef bint abandoned
    cdef Py_ssize_t n_moving, n_violating

    cdef Py_ssize_t rank_features(self, Point point) noexcept
    cdef bint choose_features(self, bint keep, bint everyone) except -1
    cdef void exchange(self, Point point, bint inward) noexcept
