"""L-BFGS from a preconditioner that grows stronger as steps prove slow.

With the exact Hessian rebuilt at every step, it is Newton's method. Under L1 or bounds it moves
only the variables that are free to move, and stops each at its first kink.
"""

from libc.math cimport INFINITY, log

from logreg_c._core.lessons cimport Lessons
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty, Terms, is_interior
from logreg_c._core.solvers.costs cimport (
    BLOCKS, COUPLED, DIAGONAL, build_work, has_cheap_columns, hessian_rows,
    is_affordable, proximal_work,
)
from logreg_c._core.solvers.heavy_rows cimport HeavyRows
from logreg_c._core.solvers.loop cimport BLIND, Trust
from logreg_c._core.solvers.progress cimport contraction
from logreg_c._core.threads cimport dot, interrupted, over_range


cdef struct Vectors:
    Terms terms
    const double *theta
    const double *slopes
    double *step


cdef void keep_feasible(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    """A variable leaves a kink only downhill."""
    cdef Vectors v = (<Vectors *>context)[0]
    cdef Py_ssize_t j
    for j in range(start, stop):
        if not is_interior(&v.terms, j, v.theta[j]) and v.slopes[j] * v.step[j] >= 0:
            v.step[j] = 0


cdef class Lbfgs(Solver):
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons, bint exact):
        Solver.__init__(self, objective, penalty, lessons)
        self.preconditioner = Preconditioner(objective, penalty, lessons)
        self.smooth, self.stops_at_kinks, self.scale = penalty.is_smooth(), True, 1
        self.longest = INFINITY if self.smooth else 1
        self.exact = exact and self.smooth and self.work_of(COUPLED) < INFINITY
        self.level, self.preconditioner.hessian.may_revise = DIAGONAL, not self.exact
        if self.exact:
            self.level, self.sampling.growth = COUPLED, INFINITY
        elif self.smooth and is_affordable(objective, self.work_of(COUPLED)):
            self.level = COUPLED
        elif self.smooth and is_affordable(objective, self.work_of(BLOCKS)):
            self.level = BLOCKS

    cdef double work_of(self, Level level) noexcept nogil:
        return build_work(self.objective, level, self.size, self.sampling)

    cdef double steps_left(self) noexcept nogil:
        """At the recent rate."""
        cdef double rate = contraction(&self.progress, self.decrement, self.progress.steps // 2)
        cdef double goal = self.gap_allowed() * (1 if self.goal.rough else 1e-3)
        if not (self.smooth or self.goal.rough):
            goal = min(goal, self.one_row_decrement())
        return log(goal / self.decrement) / log(min(rate, 0.999))

    cdef bint deserves_next_level(self) noexcept nogil:
        """Whether the steps still to come cost more than a stronger model."""
        if (
            self.level == COUPLED or not (self.smooth or self.may_hand_over)
            or self.progress.steps < 8
        ):
            return False
        cdef double work = self.work_of(BLOCKS if self.level == DIAGONAL else COUPLED)
        if not self.smooth:
            work = 2 * proximal_work(self.objective, 1.3 * self.n_free, self.sampling)
        cdef double spent = self.work_before_build + self.work_since_build
        if self.level == BLOCKS and work < INFINITY:
            spent /= 2
        cdef double to_come = min(self.steps_left() * self.objective.pass_work, 10 * spent)
        return spent > work / 3 and to_come > 3 * work

    cdef bint deserves_coordinates(self) noexcept nogil:
        """Coordinate descent untangles rare columns, and reads only the columns that move."""
        if not self.may_try_coordinates or 20 * self.n_free < self.objective.rows.n_weighted:
            return False
        if self.lessons.needs_coordinates or self.n_free < 0.3 * self.size:
            return self.progress.steps >= 8 and self.steps_left() > 25
        return self.progress.steps >= 8 and self.monitor.n_iter >= 30 and self.steps_left() > 40

    cdef bint deserves_heavy_rows(self) noexcept nogil:
        return (
            self.smooth and self.level == DIAGONAL and self.progress.steps >= 8
            and self.preconditioner.diagonal.heavy_rows is None
            and has_cheap_columns(self.objective) and self.objective.rows.data.cache != NULL
            and self.steps_left() > 40
        )

    cdef bint rebuild_is_due(self) noexcept nogil:
        if self.exact:
            return self.drift > 1e-3
        if self.work_since_build == 0 and self.drift == 0:
            return False
        if self.deserves_next_level() or self.deserves_coordinates() or self.deserves_heavy_rows():
            return True
        cdef double work = self.work_of(self.level)
        if self.sample_is_too_small(work):
            return True
        if self.level == DIAGONAL and self.preconditioner.diagonal.has_heavy_rows:
            return self.drift > 1 and self.work_since_build >= 15 * work  # their curvatures swing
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
        elif self.deserves_heavy_rows():
            with gil:
                self.preconditioner.diagonal.heavy_rows = HeavyRows(self.objective)
        if self.level == BLOCKS and self.objective.n_scores == 1:
            self.level = COUPLED
        cdef double n_rows = hessian_rows(self.objective, self.level, self.size, self.sampling)
        self.preconditioner.build(
            self.level, n_rows, self.has_overshot or self.penalty.terms.l2 == 0
        )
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
        cdef Vectors vectors = Vectors(self.penalty.terms, &self.point.theta[0], slopes, step)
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

    cdef int learn(self) except -1 nogil:
        self.has_overshot |= self.length < 0.1 and self.progress.steps > 1
        if not self.smooth and self.length < 1e-3:  # kinks have bent the step beyond use
            self.secants.count = 0
        if self.add_secant() and self.level != COUPLED:
            self.scale = self.secants.products[0][0]
            self.scale /= self.preconditioner.squared_norm(self.secants.change(0))
        return 0
