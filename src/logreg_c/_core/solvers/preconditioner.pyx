"""An approximate inverse Hessian over all variables, at any of the cost model's levels."""

cimport cython

from logreg_c._core.cholesky cimport factorisation_work, factorise, solve_factored, solve_lower
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.solvers.costs cimport BLOCKS, COUPLED, DIAGONAL, prefers_single
from logreg_c._core.threads cimport dot, over_range


@cython.final
cdef class Preconditioner:
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons):
        self.objective, self.penalty = objective, penalty
        self.diagonal = Diagonal(objective, penalty)
        self.hessian = Hessian(objective, penalty, lessons)
        self.scratch, self.weakest_pivots = new_buffer(), new_buffer()

    cdef int build(self, Level level, double n_rows, bint cautious) except -1 nogil:
        """At the point last evaluated."""
        cdef Py_ssize_t k
        cdef double weakest
        self.level = level
        if level == DIAGONAL:
            return self.diagonal.build(True, cautious)
        self.n_matrices = self.objective.n_scores if level == BLOCKS else 1
        self.order = self.objective.size // self.n_matrices
        self.scratch.resize(self.objective.size)
        self.weakest_pivots.resize(self.n_matrices)
        if not self.hessian.complete:
            self.hessian.select(NULL)
        while True:
            self.hessian.build(
                level == COUPLED, n_rows,
                prefers_single(self.objective, level, self.objective.size, n_rows),
            )
            if self.n_matrices == 1 or self.n_matrices * factorisation_work(self.order) > 2e8:
                # Threads share each matrix, so that the work can be interrupted.
                weakest = 1
                for k in range(self.n_matrices):
                    weakest = min(weakest, factorise(
                        self.hessian.block(k), self.order, self.hessian.damping, self.scratch.data,
                        True
                    ))
            else:
                over_range(
                    factorise_span, <void *>self, self.n_matrices, factorisation_work(self.order)
                )
                weakest = 1
                for k in range(self.n_matrices):
                    weakest = min(weakest, self.weakest_pivots.data[k])
            if self.hessian.is_precise_enough(weakest):
                return 0

    cdef void solve(self, double *vector) noexcept nogil:
        cdef Py_ssize_t v, size = self.objective.size
        if self.level == DIAGONAL:
            self.diagonal.solve(vector)
        else:
            for v in range(size):
                self.scratch.data[v] = vector[self.hessian.variables[v]]
            over_range(solve_span, <void *>self, self.n_matrices, <double>self.order * self.order)
            for v in range(size):
                vector[self.hessian.variables[v]] = self.scratch.data[v]
        self.penalty.centre_classes(vector)

    cdef double squared_norm(self, const double *vector) noexcept nogil:
        """Its product with its solution, which takes only the first half of solving."""
        cdef Py_ssize_t v, size = self.objective.size
        if self.level == DIAGONAL:
            return self.diagonal.squared_norm(vector)
        for v in range(size):
            self.scratch.data[v] = vector[self.hessian.variables[v]]
        over_range(halve_span, <void *>self, self.n_matrices, <double>self.order * self.order)
        return dot(self.scratch.data, self.scratch.data, size)


cdef void factorise_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Py_ssize_t k, order = (<Preconditioner>context).order
    for k in range(start, stop):
        (<Preconditioner>context).weakest_pivots.data[k] = factorise(
            (<Preconditioner>context).hessian.block(k), order,
            (<Preconditioner>context).hessian.damping,
            (<Preconditioner>context).scratch.data + k * order, False,
        )


cdef void halve_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Py_ssize_t k, order = (<Preconditioner>context).order
    for k in range(start, stop):
        solve_lower(
            (<Preconditioner>context).hessian.block(k), order,
            (<Preconditioner>context).scratch.data + k * order,
        )


cdef void solve_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Py_ssize_t k, order = (<Preconditioner>context).order
    for k in range(start, stop):
        solve_factored(
            (<Preconditioner>context).hessian.block(k), order,
            (<Preconditioner>context).scratch.data + k * order,
        )
