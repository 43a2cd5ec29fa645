from logreg_c._core.dense cimport Dense
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.point cimport Point
from logreg_c._core.solvers.choice cimport Minimiser
from logreg_c._core.solvers.progress cimport Goal


cdef class RowSpace(Minimiser):
    cdef Minimiser inner
    cdef Point inner_point
    cdef Dense transposed
    cdef Buffer factor, scales
    cdef bint abandoned

    cdef int reduce(self) except -1
    cdef int expand(self, Point point) except -1
    cdef bint is_proved(self, Point point, Goal goal) noexcept

cdef bint row_space_pays(Objective objective, Penalty penalty) noexcept
