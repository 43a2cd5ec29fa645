from logreg_c._core.solvers.costs cimport Level
from logreg_c._core.solvers.loop cimport Solver
from logreg_c._core.solvers.preconditioner cimport Preconditioner


cdef class Lbfgs(Solver):
    cdef Preconditioner preconditioner
    cdef bint has_looked_for_groups
    cdef Level level
    cdef bint exact, smooth, has_overshot, may_try_coordinates
    cdef double scale

    cdef double work_of(self, Level level) noexcept nogil
    cdef double newton_work(self) noexcept nogil
    cdef bint deserves_next_level(self) noexcept nogil
    cdef bint deserves_coordinates(self) noexcept nogil
    cdef bint deserves_low_rank(self) noexcept nogil
    cdef bint deserves_groups(self) noexcept nogil
    cdef int look_for_groups(self) except -1
