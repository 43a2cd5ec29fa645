from logreg_c._core.point cimport Point
from logreg_c._core.solvers.choice cimport Minimiser
from logreg_c._core.threads cimport Span, Sums


cdef class WorkingSet(Minimiser):
    cdef Minimiser inner
    cdef Point inner_point
    cdef const Py_ssize_t[::1] features
    cdef double[::1] urgency
    cdef object included
    cdef bint abandoned
    cdef Py_ssize_t n_moving, n_violating

    cdef Sums survey(self, Span function, Point point, Py_ssize_t count, double work) noexcept
    cdef bint misses_a_feature(self, Point point) noexcept
    cdef void rank_features(self, Point point) noexcept
    cdef bint choose_features(self, bint keep, bint everyone) except -1
    cdef void exchange(self, Point point, bint inward) noexcept
