cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.solvers.low_rank cimport LowRank
from logreg_c._core.solvers.one_hot cimport OneHotGroups
from logreg_c._core.threads cimport Part

cdef double REACH  # the most that one variable's step should move a score


@cython.final
cdef class Diagonal:
    cdef Objective objective
    cdef Penalty penalty
    cdef Buffer means, inverses, unrestrained, extents, steepest, shifts, scratch
    cdef LowRank low_rank  # None until steps prove slow
    cdef bint has_low_rank
    cdef OneHotGroups groups  # or None

    cdef int build(self, bint centre, bint cautious) except -1 nogil
    cdef int restrain(self, const double *slopes, const double *theta) except -1 nogil
    cdef void couple_classes(self) noexcept nogil
    cdef int visit(self, Part function, double *vector) noexcept nogil
    cdef void solve(self, double *vector) noexcept nogil
    cdef double find_group_shifts(self, const double *vector) noexcept nogil
    cdef double squared_norm(self, const double *vector) noexcept nogil
