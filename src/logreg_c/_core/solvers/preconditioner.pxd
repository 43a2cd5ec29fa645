cimport cython

from logreg_c._core.hessian cimport Hessian
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.solvers.costs cimport Level
from logreg_c._core.solvers.diagonal cimport Diagonal

ctypedef void (*Solution)(const double *factor, Py_ssize_t size, double *vector) noexcept nogil


@cython.final
cdef class Preconditioner:
    cdef Objective objective
    cdef Penalty penalty
    cdef Diagonal diagonal
    cdef Hessian hessian
    cdef Buffer scratch, singular_blocks
    cdef Level level
    cdef Py_ssize_t n_matrices, order

    cdef int build(self, Level level, double n_rows, bint cautious) except -1 nogil
    cdef int factorise_block(self, Py_ssize_t k, bint alone) except -1 nogil
    cdef void solve_in_scratch(self, const double *vector, Solution solution) noexcept nogil
    cdef void solve(self, double *vector) noexcept nogil
    cdef double squared_norm(self, const double *vector) noexcept nogil
