"""L-BFGS from a preconditioner that grows stronger as steps prove slow.

With the exact Hessian rebuilt at every step, it is Newton's method. Under L1 or bounds it moves
only the variables that are free to move, and stops each at its first kink.
"""

from libc.math cimport INFINITY, log

from logreg_c._core.kernels cimport padded
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty, Terms, is_interior, violation
from logreg_c._core.solvers.costs cimport (
    BLOCKS, COUPLED, DIAGONAL, build_work, hessian_rows, is_affordable,
)
from logreg_c._core.solvers.loop cimport Trust
from logreg_c._core.solvers.progress cimport contraction
from logreg_c._core.threads cimport assign, axpy, dot, over_range


cdef struct Vectors:
    Terms terms
    const double *theta
    const double *gradient
    const double *old_theta
    const double *old_gradient
    double *first
    double *second
    bint smooth


cdef void find_slopes(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Vectors v = (<Vectors *>context)[0]
    cdef Py_ssize_t j
    for j in range(start, stop):
        v.first[j] = violation(&v.terms, j, v.theta[j], v.gradient[j])


cdef void keep_feasible(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    """A variable leaves a kink only downhill. `first` holds the slopes, and `second` the step."""
    cdef Vectors v = (<Vectors *>context)[0]
    cdef Py_ssize_t j
    for j in range(start, stop):
        if not is_interior(&v.terms, j, v.theta[j]) and v.first[j] * v.second[j] >= 0:
            v.second[j] = 0


cdef void find_pair(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Vectors v = (<Vectors *>context)[0]
    cdef Py_ssize_t j
    for j in range(start, stop):
        v.first[j] = v.theta[j] - v.old_theta[j]
        v.second[j] = v.gradient[j] - v.old_gradient[j]
    for j in range(start, start if v.smooth else stop):
        v.second[j] = v.second[j] if v.first[j] else 0


cdef class Lbfgs(Solver):
    def __init__(self, Objective objective, Penalty penalty, bint exact, bint rare_columns):
        Solver.__init__(self, objective, penalty)
        self.preconditioner, self.smooth = Preconditioner(objective, penalty), penalty.is_smooth()
        self.stops_at_kinks, self.scale = True, 1
        self.sampling = Sampling(1, rare_columns)
        self.exact = exact and self.smooth and self.work_of(COUPLED) < INFINITY
        self.level = DIAGONAL
        if self.exact:
            self.level, self.sampling.growth = COUPLED, INFINITY
        elif self.smooth and is_affordable(objective, COUPLED, self.size, self.sampling):
            self.level = COUPLED
        elif self.smooth and is_affordable(objective, BLOCKS, self.size, self.sampling):
            self.level = BLOCKS
        # Reading the history should cost less than a pass.
        self.capacity = <Py_ssize_t>min(max(objective.pass_work / (8. * self.size), 5), MOST_PAIRS)
        self.history = new_buffer()
        self.history.resize(2 * self.capacity * padded(self.size, 8))
        self.scratch = zeros(self.size)
        self.slopes = self.scratch if self.smooth else zeros(self.size)

    cdef double work_of(self, Level level) noexcept nogil:
        return build_work(self.objective, level, self.size, self.sampling)

    cdef bint deserves_next_level(self) noexcept nogil:
        """Whether the steps still to come, at today's rate, cost more than a stronger model."""
        if self.level == COUPLED or not (self.smooth or self.may_hand_over) or self.progress.steps < 8:
            return False
        cdef double work = self.work_of(BLOCKS if self.level == DIAGONAL and self.smooth else COUPLED)
        cdef double spent = self.work_before_build + self.work_since_build
        cdef double rate = min(contraction(&self.progress, self.decrement, self.progress.steps // 2), 0.999)
        cdef double steps_left = log(1e-3 * self.gap_allowed() / self.decrement) / log(rate)
        if self.level == BLOCKS and work < INFINITY:
            spent /= 2
        return spent > work / 3 and min(steps_left * self.objective.pass_work, 10 * spent) > 3 * work

    cdef bint sample_is_too_small(self) noexcept nogil:
        return (
            self.level == COUPLED and self.progress.steps > 1 and self.work_since_build > self.work_of(COUPLED)
            and self.work_since_build > 2.5 * self.objective.pass_work
            and contraction(&self.progress, self.decrement, 2) > 0.3
            and hessian_rows(self.objective, COUPLED, self.size, self.sampling) < self.objective.rows.n_weighted
        )

    cdef bint rebuild_is_due(self) noexcept nogil:
        if self.exact:
            return self.drift > 1e-3
        if self.work_since_build == 0 and self.drift == 0:
            return False
        if self.deserves_next_level() or self.sample_is_too_small():
            return True
        cdef double work = self.work_of(self.level)
        if self.level != COUPLED:
            return self.drift > 1 and self.work_since_build >= max(work / 4, self.work_before_build)
        return self.drift > 0.3 and self.is_slow() and self.work_since_build >= 0.4 * work

    cdef int rebuild(self) except -1 nogil:
        if self.built and self.deserves_next_level():
            if not self.smooth:
                self.outgrown = True
                return 0
            self.level = BLOCKS if self.level == DIAGONAL and self.objective.n_scores > 1 else COUPLED
        elif self.built and self.sample_is_too_small():
            self.sampling.growth *= 4
        if self.level == BLOCKS and self.objective.n_scores == 1:
            self.level = COUPLED
        cdef double n_rows = hessian_rows(self.objective, self.level, self.size, self.sampling)
        self.preconditioner.build(self.level, n_rows)
        if self.level == COUPLED:
            self.forget()
            self.trust = Trust(True, 0, 1)
            if n_rows < self.objective.rows.n_weighted:
                self.trust.least_rate = 0.3 if self.sampling.rare_columns else 0.05
        else:
            self.trust = Trust(False, 0.1, 1e-7 if self.level == DIAGONAL and self.smooth else 1e-3)
        if self.level != DIAGONAL and self.preconditioner.hessian.singular:
            self.trust.strictness = 1e-11
        return 0

    cdef void forget(self) noexcept nogil:
        self.n_pairs, self.scale = 0, 1

    cdef double *pair(self, Py_ssize_t age) noexcept nogil:
        """A past step, followed by the change that it made in the gradient."""
        return self.history.data + (self.newest - age) % self.capacity * 2 * padded(self.size, 8)

    cdef const double *slopes_at_point(self) noexcept nogil:
        return &self.point.gradient[0] if self.smooth else &self.slopes[0]

    cdef int propose(self) except -1 nogil:
        cdef double weights[MOST_PAIRS]
        cdef double *step = &self.step[0]
        cdef Py_ssize_t age, size = self.size, apart = padded(size, 8)
        cdef Vectors vectors = Vectors(
            self.penalty.terms, &self.point.theta[0], &self.point.gradient[0], NULL, NULL,
            &self.slopes[0], step, self.smooth,
        )
        if not self.smooth:
            over_range(find_slopes, &vectors, size, 6)
        assign(-1, self.slopes_at_point(), step, size)
        for age in range(self.n_pairs):
            weights[age] = dot(self.pair(age), step, size) / self.products[(self.newest - age) % self.capacity]
            axpy(-weights[age], self.pair(age) + apart, step, size)
        self.preconditioner.solve(step)
        if self.scale != 1:
            assign(self.scale, step, step, size)
        for age in range(self.n_pairs - 1, -1, -1):
            weights[age] -= dot(self.pair(age) + apart, step, size) / self.products[(self.newest - age) % self.capacity]
            axpy(weights[age], self.pair(age), step, size)
        if not self.smooth:
            over_range(keep_feasible, &vectors, size, 6)
        self.decrement = -dot(self.slopes_at_point(), step, size)
        if not self.decrement > 0 and self.n_pairs:
            self.forget()
            return self.propose()
        return 0

    cdef double plain_decrement(self) noexcept nogil:
        if self.n_pairs == 0:
            return self.decrement
        assign(1, self.slopes_at_point(), &self.scratch[0], self.size)
        self.preconditioner.solve(&self.scratch[0])
        return max(self.decrement, dot(self.slopes_at_point(), &self.scratch[0], self.size))

    cdef int learn(self) except -1 nogil:
        self.newest += 1
        cdef double *step = self.pair(0)
        cdef double *change = step + padded(self.size, 8)
        cdef Vectors vectors = Vectors(
            self.penalty.terms, &self.point.theta[0], &self.point.gradient[0], &self.trial.theta[0],
            &self.trial.gradient[0], step, change, self.smooth,
        )
        over_range(find_pair, &vectors, self.size, 6)
        cdef double product = dot(step, change, self.size)
        if not product > 1e-6 * self.length * self.decrement:  # rounding, not curvature
            self.newest -= 1
            self.n_pairs = min(self.n_pairs, self.capacity - 1)
            return 0
        self.products[self.newest % self.capacity] = product
        self.n_pairs = min(self.n_pairs + 1, self.capacity)
        if self.level != COUPLED:
            assign(1, change, &self.scratch[0], self.size)
            self.preconditioner.solve(&self.scratch[0])
            self.scale = product / dot(change, &self.scratch[0], self.size)
        return 0
