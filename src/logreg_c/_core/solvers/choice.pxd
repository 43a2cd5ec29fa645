from logreg_c._core.lessons cimport Lessons
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.point cimport Point
from logreg_c._core.solvers.loop cimport Solver
from logreg_c._core.solvers.monitor cimport Monitor
from logreg_c._core.solvers.progress cimport Goal


cdef class Minimiser:
    cdef Objective objective
    cdef Penalty penalty
    cdef str name
    cdef Lessons lessons
    cdef bint tried_coordinates
    cdef Solver solver

    cdef Solver first_solver(self)
    cdef Solver next_solver(self)
    cdef int minimise(self, Point point, bint evaluated, Goal goal, Monitor monitor) except -1
