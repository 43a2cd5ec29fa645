"""L-BFGS from a preconditioner that grows stronger as steps prove slow.

With the exact Hessian rebuilt at every step, it is Newton's method. Under L1 or bounds it moves
only the variables that are free to move, and stops each at its first kink.
"""

from libc.math cimport INFINITY, fabs

from logreg_c._core.lessons cimport Lessons
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty, Terms, is_interior, l1_of
from logreg_c._core.solvers.common_factors cimport CommonFactors
from logreg_c._core.solvers.costs cimport (
    BLOCKS, COUPLED, DIAGONAL, block_newton_work, build_work, exact_growth, has_cheap_columns,
    hessian_rows, is_worth_a_change, pays_at_once, proximal_work,
)
from logreg_c._core.solvers.heavy_rows cimport HeavyRows
from logreg_c._core.solvers.loop cimport BLIND, Trust
from logreg_c._core.solvers.one_hot cimport OneHotGroups
from logreg_c._core.threads cimport dot, interrupted, over_range


cdef struct Vectors:
    Terms terms
    const double *theta
    double *slopes
    double *step
    Py_ssize_t n_scores


cdef void keep_feasible(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    """A variable leaves a kink only downhill."""
    cdef Vectors v = (<Vectors *>context)[0]
    cdef Py_ssize_t j
    for j in range(start, stop):
        if not is_interior(&v.terms, j, v.theta[j]) and v.slopes[j] * v.step[j] >= 0:
            v.step[j] = 0


cdef void pin_one_class(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    """Where all of a feature's classes may move, hold the zero that has least reason to.

    The loss is flat along their common shift, so steps would run far along it, and be ruined when
    a kink stops one class. The others can make any move that the held one could, though
    only slowly if they are many.
    """
    cdef Vectors v = (<Vectors *>context)[0]
    cdef Py_ssize_t feature, j, held, zeros
    for feature in range(start, stop):
        held, zeros = -1, 0
        for j in range(feature * v.n_scores, (feature + 1) * v.n_scores):
            if v.theta[j] == 0:
                if v.slopes[j] == 0:
                    break
                zeros += 1
                if held < 0 or fabs(v.slopes[j]) < fabs(v.slopes[held]):
                    held = j
        else:
            if 0 < zeros <= 2 and l1_of(&v.terms, held):
                v.slopes[held] = 0


cdef class Lbfgs(Solver):
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons, bint exact):
        Solver.__init__(self, objective, penalty, lessons)
        self.preconditioner = Preconditioner(objective, penalty, lessons)
        self.smooth, self.stops_at_kinks, self.scale = penalty.is_smooth(), True, 1
        self.longest = INFINITY if self.smooth else 1
        self.exact = exact and self.smooth and self.work_of(COUPLED) < INFINITY
        self.level, self.preconditioner.hessian.may_revise = DIAGONAL, not self.exact
        if self.exact:
            self.level = COUPLED
            self.sampling.growth *= exact_growth(objective)
        elif self.smooth and pays_at_once(objective, self.work_of(COUPLED)):
            self.level = COUPLED
        elif self.smooth and pays_at_once(objective, self.work_of(BLOCKS)):
            self.level = BLOCKS

    cdef double work_of(self, Level level) noexcept nogil:
        return build_work(self.objective, level, self.size, self.sampling)

    cdef double newton_work(self) noexcept nogil:
        if not self.may_hand_over:
            return INFINITY
        return 2 * proximal_work(self.objective, 1.3 * self.n_free, self.sampling)

    cdef bint deserves_next_level(self) noexcept nogil:
        """Whether the steps still to come cost more than a stronger model."""
        if self.level == COUPLED or self.progress.steps < 8:
            return False
        cdef double work = self.work_of(BLOCKS if self.level == DIAGONAL else COUPLED)
        if not self.smooth:
            work = min(self.newton_work(), block_newton_work(self.objective, self.lessons))
        cdef double spent = self.work_before_build + self.work_since_build
        if self.level == BLOCKS and work < INFINITY:
            spent /= 2
        return is_worth_a_change(work, spent, self.steps_left() * self.objective.pass_work)

    cdef bint deserves_coordinates(self) noexcept nogil:
        """Coordinate descent untangles rare columns, and reads only the columns that move."""
        if not self.may_try_coordinates or 20 * self.n_free < self.objective.rows.n_weighted:
            return False
        if self.objective.n_scores > 1 and self.steps_left() < 100:  # its sweeps cost far more
            return False
        if self.lessons.needs_coordinates or self.n_free < 0.3 * self.size:
            return self.progress.steps >= 8 and self.steps_left() > 25
        return self.progress.steps >= 8 and self.monitor.n_iter >= 30 and self.steps_left() > 40

    cdef bint deserves_low_rank(self) noexcept nogil:
        if not (
            self.level == DIAGONAL and self.preconditioner.diagonal.low_rank is None
            and self.objective.rows.data.cache != NULL and self.objective.rows.stride == 1
        ):
            return False
        if self.objective.rows.design.is_sparse:
            return (
                self.smooth and has_cheap_columns(self.objective) and self.progress.steps >= 8
                and self.steps_left() > 40
            )
        return (
            self.objective.constant and self.objective.rows.n_weighted > 100
            and self.objective.n_features > 50 and self.progress.steps >= 4
            and self.steps_left() > 25
        )

    cdef bint rebuild_is_due(self) noexcept nogil:
        if self.exact:
            return self.drift > 1e-3
        if self.work_since_build == 0 and self.drift == 0:
            return False
        if self.deserves_next_level() or self.deserves_coordinates() or self.deserves_low_rank():
            return True
        cdef double work = self.work_of(self.level)
        if self.sample_is_too_small(work):
            return True
        if self.level == DIAGONAL and self.preconditioner.diagonal.has_low_rank:
            if self.objective.rows.design.is_sparse:  # the curvatures of heavy rows swing
                return self.drift > 1 and self.work_since_build >= 15 * work
        if self.level != COUPLED:
            return self.drift > 1 and self.work_since_build >= max(
                work if self.level == DIAGONAL else work / 4, self.work_before_build
            )
        return self.hessian_is_stale(
            self.work_since_build, work, self.preconditioner.hessian.n_revisions > 0
        )

    cdef int rebuild(self) except -1 nogil:
        if self.built and not self.smooth:
            self.outgrown = self.deserves_next_level() or self.deserves_coordinates()
            if self.outgrown:
                return 0
        elif self.built and self.deserves_next_level():
            self.level = BLOCKS if self.level == DIAGONAL else COUPLED
        elif self.built and self.sample_is_too_small(self.work_of(COUPLED)):
            self.sampling.growth *= 4
        if self.deserves_low_rank():
            with gil:
                kind = HeavyRows if self.objective.rows.design.is_sparse else CommonFactors
                self.preconditioner.diagonal.low_rank = kind(self.objective)
        if self.level == BLOCKS and self.objective.n_scores == 1:
            self.level = COUPLED
        cdef double n_rows = hessian_rows(self.objective, self.level, self.size, self.sampling)
        # Without a ridge on every column, one whose curvature vanishes would leap.
        cdef bint may_leap = self.penalty.terms.l2 == 0 or self.penalty.leaves_features_free()
        self.preconditioner.build(self.level, n_rows, self.has_overshot or may_leap)
        if self.level != DIAGONAL and n_rows < self.objective.rows.n_weighted:
            if self.sample_is_blind(self.preconditioner.hessian):
                self.stop_sampling()
                return self.rebuild()
        self.proposes_cheaply = self.level == COUPLED and not self.exact
        if self.level == COUPLED:
            self.secants.count, self.scale = 0, 1
            self.trust_hessian(self.size, n_rows)
        else:
            self.trust = Trust(False, 0.1, 1e-3, self.level == BLOCKS)
            if self.level == DIAGONAL and self.smooth:
                self.trust.strictness = BLIND
        if self.level != DIAGONAL and self.preconditioner.hessian.singular:
            self.trust.strictness = 1e-11
        return 0

    cdef int propose(self) except -1 nogil:
        cdef double *step = &self.step[0]
        cdef const double *slopes = self.find_slopes()
        cdef Vectors vectors = Vectors(
            self.penalty.terms, &self.point.theta[0], <double *>slopes, step,
            self.objective.n_scores,
        )
        if 1 < vectors.n_scores <= 6 and vectors.terms.l1 and not vectors.terms.lower:
            over_range(pin_one_class, &vectors, self.objective.n_features, 2 * vectors.n_scores)
        if self.level == DIAGONAL:
            self.preconditioner.diagonal.restrain(
                slopes, NULL if self.smooth else &self.point.theta[0]
            )
        self.secants.unwind(slopes, step)
        if interrupted():
            return -1
        self.preconditioner.solve(step)
        if interrupted():
            return -1
        self.decrement = self.secants.rewind(
            self.scale if self.secants.count else 1, step, slopes
        )
        if not self.smooth:
            over_range(keep_feasible, &vectors, self.size, 6)
            self.decrement = -dot(slopes, step, self.size)
        if not self.decrement > 0 and self.secants.count:
            self.secants.count = 0
            return self.propose()
        return 0

    cdef double plain_decrement(self) noexcept nogil:
        if self.secants.count == 0:
            return self.decrement
        return max(self.decrement, self.preconditioner.squared_norm(self.find_slopes()))

    cdef bint deserves_groups(self) noexcept nogil:
        """The search for one-hot groups may take a pass. Their shifts need a free intercept."""
        return (
            not self.has_looked_for_groups and self.level == DIAGONAL
            and has_cheap_columns(self.objective) and self.objective.constant == 1
            and self.penalty.terms.l2_factors[self.size - 1] == 0
            and self.penalty.terms.l1_factors[self.size - 1] == 0
            and self.progress.steps >= 4 and self.steps_left() > 10
        )

    cdef int look_for_groups(self) except -1:
        cdef OneHotGroups groups = OneHotGroups(self.objective, self.penalty)
        self.has_looked_for_groups = True
        if groups.count:
            self.groups = self.preconditioner.diagonal.groups = groups
        return 0

    cdef int learn(self) except -1 nogil:
        if self.deserves_groups():
            with gil:
                self.look_for_groups()
        self.has_overshot |= self.length < 0.1 and self.progress.steps > 1
        if not self.smooth and self.length < 1e-3:  # kinks have bent the step beyond use
            self.secants.count = 0
        if self.add_secant() and self.level != COUPLED:
            self.scale = self.secants.products[0][0]
            self.scale /= self.preconditioner.squared_norm(self.secants.change(0))
        return 0
