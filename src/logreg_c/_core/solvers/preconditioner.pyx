"""An approximate inverse Hessian over all variables, at any of the cost model's levels."""

cimport cython

from logreg_c._core.cholesky cimport (
    factorisation_work, factorise_hessian, solve_factored, solve_lower,
)
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.solvers.by_class cimport class_parts, for_each_class
from logreg_c._core.solvers.costs cimport BLOCKS, COUPLED, DIAGONAL, prefers_single
from logreg_c._core.threads cimport dot, over_range


@cython.final
cdef class Preconditioner:
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons):
        self.objective, self.penalty = objective, penalty
        self.diagonal = Diagonal(objective, penalty)
        self.hessian = Hessian(objective, penalty, lessons)
        self.scratch, self.singular_blocks = new_buffer(), new_buffer()

    cdef int build(self, Level level, double n_rows, bint cautious) except -1 nogil:
        """At the point last evaluated."""
        cdef Py_ssize_t k
        cdef bint singular
        self.level = level
        if level == DIAGONAL:
            return self.diagonal.build(True, cautious)
        self.n_matrices = self.objective.n_scores if level == BLOCKS else 1
        self.order = self.objective.size // self.n_matrices
        cdef double work = factorisation_work(self.order)
        self.scratch.resize(2 * self.objective.size)
        self.singular_blocks.resize(self.n_matrices)
        if not self.hessian.complete:
            self.hessian.select(NULL)
        while True:
            self.hessian.build(
                level == COUPLED, n_rows,
                prefers_single(self.objective, level, self.objective.size, n_rows),
            )
            for_each_class(
                factorise_job, <void *>self, self.n_matrices, work,
                class_parts(self.n_matrices, work),
            )
            singular = False
            for k in range(self.n_matrices):
                singular |= self.singular_blocks.data[k] != 0
            if self.hessian.is_precise_enough(singular):
                return 0

    cdef int factorise_block(self, Py_ssize_t k, bint alone) except -1 nogil:
        self.singular_blocks.data[k] = factorise_hessian(
            self.hessian.block(k), self.order, self.hessian.damping,
            self.scratch.data + 2 * k * self.order, alone,
        )
        return 0

    cdef void solve_in_scratch(self, const double *vector, Solution solution) noexcept nogil:
        cdef Solving job = Solving(<void *>self.hessian, solution, self.scratch.data, self.order)
        cdef Py_ssize_t v
        for v in range(self.objective.size):
            self.scratch.data[v] = vector[self.hessian.variables[v]]
        over_range(solve_span, &job, self.n_matrices, <double>self.order * self.order)

    cdef void solve(self, double *vector) noexcept nogil:
        cdef Py_ssize_t v
        if self.level == DIAGONAL:
            self.diagonal.solve(vector)
        else:
            self.solve_in_scratch(vector, solve_factored)
            for v in range(self.objective.size):
                vector[self.hessian.variables[v]] = self.scratch.data[v]
        self.penalty.centre_classes(vector)

    cdef double squared_norm(self, const double *vector) noexcept nogil:
        """Its product with its solution, which takes only the first half of solving."""
        if self.level == DIAGONAL:
            return self.diagonal.squared_norm(vector)
        self.solve_in_scratch(vector, solve_lower)
        return dot(self.scratch.data, self.scratch.data, self.objective.size)


cdef int factorise_job(void *preconditioner, Py_ssize_t k, int part, bint alone) except -1 nogil:
    return (<Preconditioner>preconditioner).factorise_block(k, alone)


cdef struct Solving:
    void *hessian
    Solution solution
    double *vector
    Py_ssize_t order


cdef void solve_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Solving job = (<Solving *>context)[0]
    cdef Py_ssize_t k
    for k in range(start, stop):
        job.solution((<Hessian>job.hessian).block(k), job.order, job.vector + k * job.order)
