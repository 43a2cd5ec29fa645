"""The outer loop that every method shares: propose a step, search along it, and know when to stop.

A method supplies a model of the curvature (`rebuild`, `learn`) and its step (`propose`).
"""

from libc.math cimport INFINITY, exp, fabs, log, sqrt

from logreg_c._core.memory cimport zeros
from logreg_c._core.outliers cimport outlying_features
from logreg_c._core.penalty cimport Gaps, Terms, l1_of, violation
from logreg_c._core.separation cimport one_sided_columns, separating_features
from logreg_c._core.solvers.line_search cimport Search, search_line
from logreg_c._core.solvers.monitor cimport CONVERGED, OUTGROWN, RUNNING, SEPARATED, STALLED
from logreg_c._core.solvers.progress cimport Outlook, contraction, note_step, outlook
from logreg_c._core.threads cimport dot, interrupted, over_range

# Curvature changes by at most exp(drift), so a model built this near still bounds it.
cdef double FRESH = 2.5
# Under separation, or while one huge value hides the other rows, some margin moves by 1 at every
# step however small the decrement is. A step that moves every margin less shows an optimum is near.
cdef double SETTLED = 0.3
# Where two columns differ by one part in ten million, a diagonal sees this share of what is left.
BLIND = 1e-14
NEARLY = 0.8
cdef Py_ssize_t MOST_POLISHING = 500  # steps, after which a run settles for what was promised


cdef struct Slopes:
    Terms terms
    const double *theta
    const double *gradient
    double *out


cdef void write_slopes(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Slopes at = (<Slopes *>context)[0]
    cdef Py_ssize_t j, free = 0
    for j in range(start, stop):
        at.out[j] = violation(&at.terms, j, at.theta[j], at.gradient[j])
        free += at.out[j] != 0
    sums[0] = free


cdef class Solver:
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons):
        self.objective, self.penalty, self.size = objective, penalty, objective.size
        self.lessons, self.sampling = lessons, Sampling(1, lessons.rare_columns)
        if lessons.needs_all_rows:
            self.stop_sampling()
        self.trial, self.step = Point(self.size), zeros(self.size)
        self.slopes = zeros(0 if penalty.is_smooth() else self.size)
        self.secants = Secants(self.size, objective.pass_work)
        self.most_steps, self.longest, self.balances = 20_000, 1, True

    cdef int rebuild(self) except -1 nogil:
        """Model the curvature at the point, and set `trust`; or set `outgrown`."""
        return 0

    cdef bint rebuild_is_due(self) noexcept nogil:
        return False

    cdef int propose(self) except -1 nogil:
        """Set `step` and `decrement`."""
        return 0

    cdef int learn(self) except -1 nogil:
        """A step was taken, from `trial` to `point`."""
        return 0

    cdef const double *find_slopes(self) noexcept nogil:
        """The smallest subgradient at the point. Also counts the variables that can move."""
        if self.penalty.is_smooth():
            return &self.point.gradient[0]
        cdef Slopes job = Slopes(
            self.penalty.terms, &self.point.theta[0], &self.point.gradient[0], self.slopes.data
        )
        self.n_free = over_range(write_slopes, &job, self.size, 6).of[0]
        return job.out

    cdef bint add_secant(self) except -1 nogil:
        return self.secants.add(
            self.trial, self.point, self.penalty.is_smooth(), 1e-6 * self.length * self.decrement
        )

    cdef double plain_decrement(self) noexcept nogil:
        """The decrement by the model as it was built."""
        return self.decrement

    cdef int run(self, Point point, Goal goal, Monitor monitor) except -1:
        """Move a point, which was the last to be evaluated, to the optimum. Returns a Status."""
        self.point, self.goal, self.monitor = point, goal, monitor
        self.progress.steps, self.outgrown = 0, False
        self.drift += self.objective.margin_change
        self.mean_drift += self.objective.margin_change / 4
        if self.built and self.penalty.terms.l2 != self.built_l2:  # that is curvature too
            self.drift += fabs(log(self.penalty.terms.l2 / self.built_l2))
            self.built_l2 = self.penalty.terms.l2
        if self.drift > 4 * FRESH:
            self.built, self.secants.count = False, 0
        with nogil:
            return self.iterate()

    cdef int iterate(self) except -1 nogil:
        cdef bint suspicious, far
        cdef Py_ssize_t next_test = 0, tests = 0, idle = 0, patience
        cdef double least_value = INFINITY, least_decrement = INFINITY
        cdef double least_fall  # that counts as progress
        cdef Verdict verdict
        self.progress.margin_change = 0
        self.may_separate = not self.goal.rough and self.penalty.leaves_features_free()
        while True:
            if interrupted():
                return -1
            if self.progress.steps == MOST_POLISHING:
                self.goal.gap = max(self.goal.gap, self.goal.enough)
            # Near the end, see first whether the old model is enough to stop.
            far = self.progress.margin_change > SETTLED
            if not self.built or (far and not self.proposes_cheaply and self.rebuild_is_due()):
                self.refresh()
            else:
                self.propose()
            verdict = FAR if self.outgrown else self.judge()
            suspicious = (
                self.may_separate and far and self.progress.steps >= next_test
                and self.decrement <= 1e-8 * self.goal.baseline
            )
            if self.may_separate and self.sampled and far:
                if self.decrement <= 1e-5 * self.goal.baseline:  # only exact steps show separation
                    self.stop_sampling()
                    verdict = NEEDS_FRESH_MODEL
            if suspicious:
                self.secants.count = 0
            if verdict != CONFIRMED and not self.outgrown and (
                verdict == NEEDS_FRESH_MODEL or suspicious or self.rebuild_is_due()
            ):
                self.refresh()
                verdict = FAR if self.outgrown else self.judge()
            if self.outgrown:
                return OUTGROWN
            if verdict == CONFIRMED:
                if self.may_separate and self.objective.largest_margin_change > 10:
                    with gil:  # one long step can leave separated rows with no slope to show it
                        if self.finds_one_sided_column():
                            return SEPARATED
                return CONVERGED
            if suspicious:
                with gil:
                    if self.finds_separation():
                        return SEPARATED
                tests += 1
                next_test = self.progress.steps + 1 + tests * tests // 16
            if self.monitor.allowance() != RUNNING:
                return self.monitor.allowance()

            idle += 1
            least_fall = max(1e-4 * self.goal.gap, 1e-11 if self.trust.steady else 1e-14)
            if (
                self.point.value < least_value * (1 - least_fall)
                or self.decrement < least_decrement / 2
            ):
                least_value, least_decrement, idle = self.point.value, self.decrement, 0
            patience = 300 if far else 10
            if idle > (patience if self.trust.steady else max(50, self.progress.steps // 4)):
                return self.give_up()
            if self.progress.steps == self.most_steps:
                return STALLED
            if interrupted():
                return -1
            if not self.take_step():
                self.point.evaluate(self.objective, self.penalty)
                if self.drift == 0 and self.built:
                    return self.give_up()
                self.secants.count = 0
                self.built = False
                continue
            self.learn()
            self.monitor.record(self.point.value)

    cdef int refresh(self) except -1 nogil:
        self.rebuild()
        if self.outgrown:
            return 0
        if interrupted():
            return -1
        self.built, self.drift, self.built_l2 = True, 0, self.penalty.terms.l2
        self.work_before_build += self.work_since_build
        self.work_since_build = self.mean_drift = 0
        return self.propose()

    cdef void trust_hessian(self, double size, double n_rows) noexcept nogil:
        """For a model that couples all variables, and is built from about this many rows."""
        self.trust, self.sampled = Trust(True, 0, 1, True), n_rows < self.objective.rows.n_weighted
        if self.sampled:
            self.trust.least_rate = 0.3 if self.sampling.rare_columns else 0.05
        self.noise = sqrt(size / n_rows) if self.sampled and self.objective.n_scores == 1 else 0

    cdef bint hessian_is_stale(self, double spent, double work, bint revises) noexcept nogil:
        """Whether a build would help, and the steps since the last have `spent` enough to pay."""
        if self.drift <= 0.3 or (self.drift < 4 * self.noise and self.mean_drift < self.noise / 2):
            return False
        if revises:
            work *= min(max(self.mean_drift, 0.25), 1)
        return self.is_slow() and spent >= 0.4 * work

    cdef bint sample_is_blind(self, Hessian hessian) noexcept nogil:
        """Whether it lacks a direction in which no penalty makes up for that."""
        return self.may_separate and (
            hessian.singular or hessian.misses_a_slope(&self.point.gradient[0])
        )

    cdef void stop_sampling(self) noexcept nogil:
        self.sampling.growth, self.built = INFINITY, False
        self.lessons.needs_all_rows |= not self.goal.rough

    cdef bint sample_is_too_small(self, double build_work) noexcept nogil:
        return (
            self.sampled and self.progress.steps > 1
            and self.work_since_build > max(build_work, 2.5 * self.objective.pass_work)
            and contraction(&self.progress, self.decrement, 2) > 0.3
        )

    cdef bint is_slow(self) noexcept nogil:
        """Whether the last step did less than a Newton step near the optimum would."""
        if self.progress.margin_change > SETTLED or self.progress.steps == 0:
            return self.drift > SETTLED
        return contraction(&self.progress, self.decrement, 1) > 0.05

    cdef double steps_left(self) noexcept nogil:
        """At the recent rate."""
        cdef double rate = contraction(&self.progress, self.decrement, self.progress.steps // 2)
        cdef double goal = self.gap_allowed() * (1 if self.goal.rough else 1e-3)
        if not (self.penalty.is_smooth() or self.goal.rough):
            goal = min(goal, self.one_row_decrement())
        return log(goal / self.decrement) / log(min(rate, 0.999))

    cdef bint is_near(self, Py_ssize_t j, double share) noexcept nogil:
        """Whether a variable is off zero, or its slope is this share of its L1 term (or NaN)."""
        cdef double least = share * l1_of(&self.penalty.terms, j)
        return self.point.theta[j] != 0 or not fabs(self.point.gradient[j]) < least

    cdef bint misses_a_variable(self, Hessian hessian, Buffer flags) noexcept nogil:
        """Whether one should move that was not flagged when the Hessian's were chosen."""
        cdef const unsigned char *wanted = <unsigned char *>flags.data
        cdef double[::1] theta = self.point.theta, gradient = self.point.gradient
        cdef Py_ssize_t j
        for j in range(0 if hessian.complete else self.size - self.objective.n_scores):
            if not wanted[j] and violation(&self.penalty.terms, j, theta[j], gradient[j]):
                return True
        return False

    cdef double gap_allowed(self) noexcept nogil:
        # Under a very strong penalty the whole fit gains less than the gap, but must still be made.
        cdef double value = self.point.value
        cdef double gain = max(value - self.point.loss, self.goal.baseline - value, 1e-15 * value)
        return self.goal.gap * min(value, 1000 * gain)

    cdef double share_of_gap(self, double share) noexcept nogil:
        """Of the gap allowed, but no less than rounding can reach."""
        cdef double allowed = self.gap_allowed(), value = self.point.value
        return max(allowed * share, min(allowed, 1e-20 * value), 1e-27 * value)

    cdef double gap_of_a_row(self, double share) noexcept nogil:
        """Within it, by Pinsker's inequality, no row with this share of weight is too far off."""
        cdef double rounding = min(self.gap_allowed(), 2e-16 * self.point.value)
        return max(2 * self.goal.probability ** 2 * share, rounding)

    cdef double one_row_gap(self) noexcept nogil:
        return self.gap_of_a_row(self.objective.rows.lightest * self.objective.unit)

    cdef double one_row_decrement(self) noexcept nogil:
        return self.one_row_gap() / (3 if self.trust.steady else 20)

    cdef Verdict judge(self) noexcept nogil:
        cdef double allowed = self.gap_allowed(), value = self.point.value
        cdef Outlook left
        if self.decrement < -max(allowed, 1e-15 * value):  # rounding has spoilt the model
            return FAR
        if self.goal.rough:
            return CONFIRMED if self.decrement <= allowed else FAR
        if self.decrement > 0:
            if self.decrement > allowed + 1e-27 * value:
                return FAR
            if self.progress.steps == 0 or self.progress.margin_change > SETTLED:
                return FAR
            if self.progress.shortened and not self.stops_at_kinks and not self.penalty.is_smooth():
                return FAR  # only a whole step lands exactly on zeros and bounds
        # A sample may overstate a rare column's curvature, and hide how slowly its rows move.
        if self.sampled and self.sampling.rare_columns:
            if self.decrement > 5 * self.one_row_gap():
                return FAR
        if self.decrement > 1e-27 * value:
            left = outlook(
                &self.progress, self.decrement,
                max(self.trust.least_rate, min(self.drift / 4, 0.15)), self.trust.steady,
            )
            if left.gap > allowed / 2 or left.probability > self.goal.probability / 2:
                return FAR
        cdef double plain = self.plain_decrement() if self.drift <= FRESH else INFINITY
        cdef bint small = plain <= self.share_of_gap(self.trust.strictness)
        if small and (self.trust.sees_collinearity or plain <= self.share_of_gap(BLIND)):
            return UNCONFIRMED if self.may_hide_a_moving_row() else CONFIRMED
        cdef Gaps gaps = self.penalty.gaps(&self.point.theta[0], &self.point.gradient[0])
        if gaps.by_ridge <= allowed and not self.may_hide_a_flat_direction(gaps.by_ridge, plain):
            return CONFIRMED
        # Two rare columns that nearly coincide move few rows, and those far for a tiny gap.
        if small and gaps.by_lasso <= min(allowed / 3, 10 * self.one_row_gap()):
            if plain <= self.one_row_decrement():
                return CONFIRMED
        return UNCONFIRMED if self.drift <= FRESH else NEEDS_FRESH_MODEL

    cdef bint may_hide_a_flat_direction(self, double gap, double plain) noexcept nogil:
        """A shift of a category's levels may move just the few rows that have none of them.

        Steps from a diagonal barely stir it, so the gap must be near what one such row would make.
        Its curvature is mostly the ridge's, so that row's own weight does not matter.
        """
        cdef double row_gap = self.gap_of_a_row(1 / self.objective.rows.n_weighted)
        return not self.trust.sees_collinearity and gap > 10 * row_gap and plain > row_gap / 200

    cdef bint may_hide_a_moving_row(self) noexcept nogil:
        """Separated and huge rows lose curvature as they go, so an old model moves them less."""
        return (
            self.trust.steady and self.decrement > 1e-20 * self.point.value
            and self.progress.margin_change > 2 * SETTLED * exp(-self.drift_at_last_step)
        )

    cdef int give_up(self) noexcept nogil:
        """No step helps any more. That is success if only rounding is left."""
        cdef double value = self.point.value
        cdef Gaps gaps = self.penalty.gaps(&self.point.theta[0], &self.point.gradient[0])
        if self.progress.margin_change > 1e-2 or not self.decrement <= 1e-10 * value:
            return STALLED
        if self.trust.sees_collinearity or gaps.by_lasso <= 1e-6 * value:
            return CONVERGED
        if self.has_successor:
            return OUTGROWN
        return CONVERGED if self.decrement <= 1e-16 * value else STALLED

    cdef bint finds_separation(self) except -1:
        self.monitor.columns = separating_features(self.objective, self.penalty, self.step)
        if not self.monitor.columns and self.point.loss < 1e-4 * self.goal.baseline:
            self.monitor.columns = separating_features(
                self.objective, self.penalty, self.point.theta
            )
        if not self.monitor.columns and not self.trust.steady:  # such steps are too crude to tell
            return self.finds_one_sided_column()
        return bool(self.monitor.columns)

    cdef bint finds_one_sided_column(self) except -1:
        cdef double[::1] direction = one_sided_columns(self.objective)
        self.monitor.columns = []
        if dot(&direction[0], &direction[0], self.size):
            self.monitor.columns = separating_features(self.objective, self.penalty, direction)
        return bool(self.monitor.columns)

    cdef int note_wall(self) except -1 nogil:
        """A row with a huge value has little weight but great curvature, so samples miss it.

        With kinks and many classes, secants cannot make up for that, and every step is cut short.
        """
        self.walls += 1
        if self.walls == 4 and self.objective.n_scores > 1 and not self.penalty.is_smooth():
            with gil:
                self.lessons.huge_values |= bool(outlying_features(self.objective, 300))
        if self.sampled and self.lessons.huge_values:
            self.stop_sampling()
        return 0

    cdef bint take_step(self) except -1 nogil:
        """False if no length of the step lowers the objective, or the model proves blind."""
        cdef Search search
        search.longest, search.stops_at_kinks = self.longest, self.stops_at_kinks
        search.balances, search.first = self.balances, 1
        # The objective cannot fall below zero, so a crude model that promises far more is wrong.
        if not self.trust.steady and self.decrement > 2 * self.point.value:
            search.first = 2 * self.point.value / self.decrement
        search_line(
            self.objective, self.penalty, self.groups, self.point, self.step, self.trial, &search
        )
        # A huge move that gains little is along rows that the sample missed. It would hide a wall
        # or a separation, so it is not taken.
        if self.sampled and search.margin_change > 20 and (
            search.length < 1e-6
            or (self.may_separate and self.trial.value > 0.99 * self.point.value)
        ):
            self.stop_sampling()
            return False
        if search.length == 0:
            return False
        if search.length < 0.2 and search.margin_change > 50:
            self.note_wall()
        if interrupted():
            return -1
        self.point.swap(self.trial)
        note_step(&self.progress, self.decrement, search.probability_change)
        self.progress.margin_change = search.margin_change
        self.progress.shortened = search.shortened
        self.length = search.length
        self.drift_at_last_step = self.drift
        self.drift += search.margin_change
        self.mean_drift += sqrt(
            fabs(self.length * self.decrement) / (self.objective.curvature_totals.data[0] + 1e-300)
        )
        self.work_since_build += search.evaluations * self.objective.pass_work
        return True
