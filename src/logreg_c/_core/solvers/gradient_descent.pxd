from logreg_c._core.solvers.diagonal cimport Diagonal
from logreg_c._core.solvers.loop cimport Solver


cdef class GradientDescent(Solver):
    cdef Diagonal diagonal
    cdef double rate
