"""Takes a step that knows no kinks, and lands it on them: each class has a quadratic plus L1."""

cimport cython

from logreg_c._core.cholesky cimport factorisation_work
from logreg_c._core.kernels cimport matrix_size, matrix_step
from logreg_c._core.memory cimport zeros
from logreg_c._core.penalty cimport Terms, l1_change
from logreg_c._core.solvers.by_class cimport class_parts, for_each_class
from logreg_c._core.solvers.shifted_blocks cimport Face
from logreg_c._core.solvers.symmetric cimport add_product


@cython.final
cdef class Landing:
    def __init__(self, ShiftedBlocks blocks):
        cdef Py_ssize_t size = blocks.hessian.objective.size
        self.blocks, self.scale = blocks, 1
        self.start, self.centre, self.pull = zeros(size), zeros(size), zeros(size)

    cdef int gather_team(self) except -1:
        """After each build. Memory is reserved now, since a member of a team must not raise."""
        cdef Py_ssize_t order = self.blocks.order
        cdef Quadratic member
        self.parts = class_parts(self.blocks.n_scores, factorisation_work(order))
        self.team = [Quadratic(1) for _ in range(self.parts)]
        for part, member in enumerate(self.team):
            member.prepare(&self.blocks.hessian.penalty.terms, self.blocks.variables_of(0), order)
            member.factor.resize(matrix_size(order))
            self.members[part] = <void *>member
        return 0

    cdef double land(self, Point point, double share, double[::1] step) except? -1 nogil:
        """Write the step, and return its decrement. A `share` of zero is a plain proximal step."""
        cdef const Terms *terms = &self.blocks.hessian.penalty.terms
        cdef double decrement = 0
        cdef Py_ssize_t j
        step[:] = 0
        self.theta, self.gradient = &point.theta[0], &point.gradient[0]
        self.share, self.step = share, &step[0]
        for_each_class(
            land_job, <void *>self, self.blocks.n_scores, factorisation_work(self.blocks.order),
            self.parts,
        )
        self.blocks.hessian.penalty.centre_classes(self.step)
        for j in range(step.shape[0]):
            decrement -= self.gradient[j] * step[j]
            decrement -= l1_change(terms, j, self.theta[j], self.theta[j] + step[j])
        return decrement

    cdef int land_class(self, Py_ssize_t k, Quadratic quadratic, bint alone) except -1 nogil:
        cdef const Py_ssize_t *variables = self.blocks.variables_of(k)
        cdef Face face = self.blocks.faces[k]
        cdef Py_ssize_t order = self.blocks.order, step = matrix_step(face.size), v, j
        quadratic.prepare(&self.blocks.hessian.penalty.terms, variables, order)
        quadratic.matrix, quadratic.alone = self.blocks.hessian.block(k), alone
        quadratic.damping = self.blocks.hessian.damping
        quadratic.terms.l1 *= self.scale
        for v in range(order):
            j = variables[v]
            quadratic.position[v] = self.start.data[j]
            quadratic.direction[v] = self.start.data[j] - self.theta[j]
            quadratic.gradient[v] = self.scale * self.gradient[j]
            if self.share:
                quadratic.direction[v] -= self.share * self.centre.data[j]
                quadratic.gradient[v] += self.share * self.scale * self.pull.data[j]
        add_product(quadratic.matrix, order, quadratic.direction, quadratic.gradient, alone)
        quadratic.improve(face.factor + (face.size - order) * (step + 1), step)
        for v in range(order):
            self.step[variables[v]] = quadratic.position[v] - self.theta[variables[v]]
        return 0


cdef int land_job(void *landing, Py_ssize_t k, int part, bint alone) except -1 nogil:
    return (<Landing>landing).land_class(k, <Quadratic>(<Landing>landing).members[part], alone)
