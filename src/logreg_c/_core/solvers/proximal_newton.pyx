"""Newton's method for L1 and bounds, on the variables that are moving or about to.

Between builds, the Hessian follows the steps by BFGS updates.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from logreg_c._core.cholesky cimport factorisation_work, solve_factored
from logreg_c._core.kernels cimport simd
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport (
    Penalty, Terms, is_interior, l1_change, l1_of, limit_towards, violation,
)
from logreg_c._core.solvers.costs cimport (
    COUPLED, block_newton_work, build_work, coupled_size, exact_growth, has_cheap_columns,
    hessian_rows, is_affordable, prefers_single, proximal_work,
)
from logreg_c._core.solvers.loop cimport NEARLY
from logreg_c._core.solvers.symmetric cimport add_product, exchange_squares, mirror


cdef class ProximalNewton(Solver):
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons, bint exact):
        Solver.__init__(self, objective, penalty, lessons)
        self.hessian = Hessian(objective, penalty, lessons)
        self.quadratic = Quadratic(objective.n_scores)
        self.sampling.growth *= exact_growth(objective) if exact else 1
        self.exact, self.hessian.may_revise, self.flags = exact, not exact, new_buffer()
        self.flags.resize(self.size // 8 + 1)

    cdef double work_of(self, Py_ssize_t size) noexcept nogil:
        return build_work(self.objective, COUPLED, size, self.sampling)

    cdef Py_ssize_t choose_variables(self) except -1 nogil:
        cdef const Terms *terms = &self.penalty.terms
        cdef double[::1] theta = self.point.theta, gradient = self.point.gradient
        cdef unsigned char *wanted = <unsigned char *>self.flags.data
        cdef Py_ssize_t j, count = 0
        for j in range(self.size):
            wanted[j] = (
                is_interior(terms, j, theta[j]) or violation(terms, j, theta[j], gradient[j]) != 0
                or fabs(gradient[j]) >= NEARLY * l1_of(terms, j)
            )
            count += wanted[j]
        if coupled_size(self.objective, count) == self.size:
            memset(wanted, 1, self.size)
            return self.size
        return count

    cdef bint keeps_variables(self, Py_ssize_t size) noexcept nogil:
        """A Hessian that can be revised, and holds the `size` wanted, is worth a few idle ones."""
        cdef unsigned char *wanted = <unsigned char *>self.flags.data
        cdef Py_ssize_t v, held = 0
        if self.hessian.n_revisions == 0 or self.hessian.size > 1.6 * size:
            return False
        for v in range(self.hessian.size):
            held += wanted[self.hessian.variables[v]]
        for v in range(self.hessian.size if held == size else 0):
            wanted[self.hessian.variables[v]] = True
        return held == size

    cdef bint rebuild_is_due(self) noexcept nogil:
        cdef Py_ssize_t size = self.hessian.size
        # Each step also costs about one factorisation.
        cdef double steps = self.work_since_build / self.objective.pass_work
        cdef double spent = self.work_since_build
        spent += steps * (factorisation_work(size) + 5. * size * size)
        if self.hessian_is_stale(spent, self.work_of(size), self.hessian.n_revisions > 0):
            return True
        return self.sample_is_too_small(self.work_of(size))

    cdef int rebuild(self) except -1 nogil:
        if self.built and self.sample_is_too_small(self.work_of(self.hessian.size)):
            self.sampling.growth *= 4
        cdef Py_ssize_t size = self.choose_variables()
        cdef double work = proximal_work(self.objective, size, self.sampling)
        cdef bint outdone = self.lessons.needs_newton and not self.exact and (
            block_newton_work(self.objective, self.lessons) < 2 * work
        )
        work *= 0.2 if self.lessons.needs_newton else 1
        work *= 4 if has_cheap_columns(self.objective) else 0.5  # beside the other method's
        if outdone or work == INFINITY or (
            self.may_hand_over and not is_affordable(self.objective, work)
        ):
            self.outgrown, self.built = True, False
            return 0
        if not self.keeps_variables(size):
            self.hessian.select(<unsigned char *>self.flags.data)
        size = self.hessian.size
        cdef double n_rows = hessian_rows(self.objective, COUPLED, size, self.sampling)
        self.hessian.build(True, n_rows, prefers_single(self.objective, COUPLED, size, n_rows))
        mirror(self.hessian.values.data, size)
        self.trust_hessian(size, n_rows)
        self.balances = self.hessian.complete  # otherwise that could move a variable not held
        self.proposes_cheaply = n_rows > 40 * size
        self.secants.count = 0
        return 0

    cdef int propose(self) except -1 nogil:
        if self.misses_a_variable(self.hessian, self.flags):
            return self.refresh()
        cdef double[::1] theta = self.point.theta, gradient = self.point.gradient
        cdef const Py_ssize_t *variables = self.hessian.variables
        cdef Py_ssize_t v, j
        cdef bint far = self.progress.margin_change > 1
        far |= self.progress.steps == 0 and self.drift == 0
        self.quadratic.prepare(&self.penalty.terms, variables, self.hessian.size)
        for v in range(self.hessian.size):
            self.quadratic.position[v] = theta[variables[v]]
            self.quadratic.gradient[v] = gradient[variables[v]]
        self.quadratic.minimise(self.hessian, far, self.share_of_gap(1e-11))
        if not self.hessian.is_precise_enough(self.quadratic.singular):
            return self.refresh()
        if self.sampled and self.sample_is_blind(self.hessian):
            self.stop_sampling()
            return self.refresh()
        self.trust.strictness = 1e-11 if self.hessian.singular else 1
        self.stops_at_kinks = self.hessian.singular and self.quadratic.kept_face
        self.step[:] = 0
        self.decrement = 0
        for v in range(self.hessian.size):
            j = variables[v]
            self.step[j] = self.quadratic.position[v] - theta[j]
            self.decrement -= (
                gradient[j] * self.step[j]
                + l1_change(&self.penalty.terms, j, theta[j], self.quadratic.position[v])
            )
        if self.work_since_build and self.decrement < -1e-15 * self.point.value:
            return self.refresh()  # updates have spoilt the matrix
        self.longest, self.model_decrement = 1, self.decrement
        if self.hessian.singular and self.quadratic.kept_face:
            self.correct_step()
        else:
            self.secants.count = 0
        return 0

    cdef int correct_step(self) except -1 nogil:
        """Curvature that rounding hides from the matrix still shows in the gradient's changes."""
        cdef const Terms *terms = &self.penalty.terms
        cdef double[::1] theta = self.point.theta, step = self.step
        cdef const double *slopes = self.find_slopes()
        cdef double *on_face = self.quadratic.direction
        cdef Py_ssize_t a, j
        cdef double room = INFINITY
        self.secants.unwind(slopes, &step[0])
        for a in range(self.quadratic.face_size):
            on_face[a] = step[self.hessian.variables[self.quadratic.face[a]]]
        solve_factored(self.quadratic.factor.data, self.quadratic.face_size, on_face)
        for a in range(self.quadratic.face_size):
            step[self.hessian.variables[self.quadratic.face[a]]] = on_face[a]
        self.decrement = self.secants.rewind(1, &step[0], slopes)
        for j in range(self.size):
            if step[j]:
                room = min(room, (limit_towards(terms, j, theta[j], step[j]) - theta[j]) / step[j])
        self.longest = room * (1 + 1e-15)
        return 0

    cdef double plain_decrement(self) noexcept nogil:
        return max(self.decrement, self.model_decrement)

    cdef int learn(self) except -1 nogil:
        cdef Py_ssize_t size = self.hessian.size, v, j
        cdef double *matrix = self.hessian.values.data
        cdef double *step = self.quadratic.direction
        cdef double *change = self.quadratic.position
        cdef double *predicted = self.quadratic.gradient
        if self.hessian.singular:
            if self.length < self.longest:
                self.add_secant()
            else:
                self.secants.count = 0
            return 0
        for v in range(size):
            j = self.hessian.variables[v]
            step[v] = self.point.theta[j] - self.trial.theta[j]
            change[v] = self.point.gradient[j] - self.trial.gradient[j]
            predicted[v] = 0
        add_product(matrix, size, step, predicted, True)
        cdef double found = simd.dot(step, change, size), expected = simd.dot(step, predicted, size)
        if found > 0.01 * expected > 1e-24 * self.point.value:
            for v in range(size):
                change[v] /= sqrt(found)
                predicted[v] /= sqrt(expected)
            exchange_squares(matrix, size, change, predicted)
        return 0
