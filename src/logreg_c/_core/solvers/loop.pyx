"""The outer loop that every method shares: propose a step, search along it, and know when to stop.

A method supplies a model of the curvature (`rebuild`, `learn`) and its step (`propose`).
"""

from libc.math cimport INFINITY, isfinite

from logreg_c._core.memory cimport zeros
from logreg_c._core.penalty cimport Terms, bounded, l1_change, l2_of, limit_towards, violation
from logreg_c._core.separation cimport separating_features
from logreg_c._core.solvers.monitor cimport CONVERGED, OUTGROWN, RUNNING, SEPARATED, STALLED
from logreg_c._core.solvers.progress cimport Outlook, contraction, note_step, outlook
from logreg_c._core.threads cimport dot, over_range

# Curvature changes by at most exp(drift), so a model built this near still bounds it.
cdef double FRESH = 2.5
# Under separation, or while one huge value hides the other rows, some margin moves by 1 at every
# step however small the decrement is. A step that moves every margin less shows an optimum is near.
cdef double SETTLED = 0.3
cdef double ROUNDING = 1e-14  # of the objective


cdef struct Line:
    Terms terms
    const double *theta
    const double *step
    const double *gradient
    double *trial
    double length
    bint smooth, stops_at_kinks


cdef void place_trial(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Line line = (<Line *>context)[0]
    cdef Py_ssize_t j
    cdef double limit
    for j in range(start, stop):
        line.trial[j] = line.theta[j] + line.length * line.step[j]
    for j in range(start, start if line.smooth else stop):
        if line.stops_at_kinks and line.step[j] != 0:
            limit = limit_towards(&line.terms, j, line.theta[j], line.step[j])
            line.trial[j] = min(line.trial[j], limit) if line.step[j] > 0 else max(line.trial[j], limit)
        line.trial[j] = bounded(&line.terms, j, line.trial[j])


cdef void add_slopes(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Line line = (<Line *>context)[0]
    cdef Py_ssize_t j
    cdef double slope = 0
    for j in range(start, stop):
        slope += line.gradient[j] * (line.trial[j] - line.theta[j])
        slope += l1_change(&line.terms, j, line.theta[j], line.trial[j])
    sums[0] = slope


cdef double slope_of(Line *line, const double[::1] gradient) noexcept nogil:
    """The change from theta to the trial, by this gradient and the exact L1 term."""
    line.gradient = &gradient[0]
    if line.smooth:
        return line.length * dot(line.gradient, line.step, gradient.shape[0])
    return over_range(add_slopes, line, gradient.shape[0], 5).of[0]


cdef void add_ridge_gap(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    """Strong convexity bounds the gap, however the columns are correlated."""
    cdef Line line = (<Line *>context)[0]
    cdef Py_ssize_t j
    cdef double slope, gap = 0
    for j in range(start, stop):
        slope = violation(&line.terms, j, line.theta[j], line.gradient[j])
        gap += slope * slope / (2 * l2_of(&line.terms, j)) if slope else 0
    sums[0] = gap


cdef class Solver:
    def __init__(self, Objective objective, Penalty penalty):
        self.objective, self.penalty, self.size = objective, penalty, objective.size
        self.trial, self.step = Point(self.size), zeros(self.size)
        self.most_steps = 20_000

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

    cdef void forget(self) noexcept nogil:
        """Drop what `learn` has gathered."""

    cdef double plain_decrement(self) noexcept nogil:
        """The decrement by the model as it was built."""
        return self.decrement

    cdef int run(self, Point point, Goal goal, Monitor monitor) except -1:
        """Move a point, which was the last to be evaluated, to the optimum. Returns a Status."""
        self.point, self.goal, self.monitor = point, goal, monitor
        self.progress.steps, self.outgrown = 0, False
        self.drift += self.objective.margin_change
        with nogil:
            return self.iterate()

    cdef int iterate(self) except -1 nogil:
        cdef bint may_separate = not self.goal.rough and self.penalty.leaves_features_free()
        cdef bint suspicious, far
        cdef Py_ssize_t next_test = 0, tests = 0, idle = 0
        cdef double least_value = INFINITY, least_decrement = INFINITY
        cdef Verdict verdict
        self.progress.margin_change = 0
        while True:
            # Near the end, see first whether the old model is enough to stop.
            far = self.progress.margin_change > SETTLED
            if not self.built or (far and self.rebuild_is_due()):
                self.refresh()
            else:
                self.propose()
            verdict = FAR if self.outgrown else self.judge()
            suspicious = (
                may_separate and far and self.progress.steps >= next_test
                and self.decrement <= 1e-8 * self.goal.baseline
            )
            if suspicious:
                self.forget()
            if verdict != CONFIRMED and not self.outgrown and (
                verdict == NEEDS_FRESH_MODEL or suspicious or self.rebuild_is_due()
            ):
                self.refresh()
                verdict = FAR if self.outgrown else self.judge()
            if self.outgrown:
                return OUTGROWN
            if verdict == CONFIRMED:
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
            if self.point.value < least_value * (1 - ROUNDING) or self.decrement < least_decrement / 2:
                least_value, least_decrement, idle = self.point.value, self.decrement, 0
            if idle > (300 if far else 6 if self.trust.steady else 30) or self.progress.steps == self.most_steps:
                return self.give_up()
            if not self.search_line():
                self.point.evaluate(self.objective, self.penalty)
                if self.work_since_build == 0:
                    return self.give_up()
                self.forget()
                self.built = False
                continue
            self.learn()
            self.monitor.record(self.point.value)

    cdef int refresh(self) except -1 nogil:
        self.rebuild()
        if self.outgrown:
            return 0
        self.built, self.drift = True, 0
        self.work_before_build += self.work_since_build
        self.work_since_build = 0
        return self.propose()

    cdef bint is_slow(self) noexcept nogil:
        """Whether the last step did less than a Newton step near the optimum would."""
        if self.progress.margin_change > SETTLED or self.progress.steps == 0:
            return self.drift > SETTLED
        return contraction(&self.progress, self.decrement, 1) > 0.05

    cdef double gap_allowed(self) noexcept nogil:
        # Under a very strong penalty the whole fit gains less than the gap, but must still be made.
        cdef double value = self.point.value
        cdef double gain = max(value - self.point.loss, self.goal.baseline - value, 1e-15 * value)
        return self.goal.gap * min(value, 1000 * gain)

    cdef Verdict judge(self) noexcept nogil:
        cdef double allowed = self.gap_allowed(), value = self.point.value
        cdef Outlook left
        cdef Line line
        if self.goal.rough:
            return CONFIRMED if self.decrement <= allowed else FAR
        if self.decrement > 0:
            if self.decrement > allowed + 1e-27 * value:
                return FAR
            if self.progress.steps == 0 or self.progress.margin_change > SETTLED:
                return FAR
            if self.progress.shortened and not self.stops_at_kinks and not self.penalty.is_smooth():
                return FAR  # only a whole step lands exactly on zeros and bounds
        if self.decrement > 1e-27 * value:
            left = outlook(
                &self.progress, self.decrement,
                max(self.trust.least_rate, min(self.drift / 4, 0.15)), self.trust.steady,
            )
            if left.gap > allowed / 2 or left.probability > self.goal.probability / 2:
                return FAR
        allowed = max(allowed * self.trust.strictness, 1e-27 * value)
        if self.drift <= FRESH and self.plain_decrement() <= allowed:
            return CONFIRMED
        line.terms, line.theta, line.gradient = self.penalty.terms, &self.point.theta[0], &self.point.gradient[0]
        if over_range(add_ridge_gap, &line, self.size - self.objective.n_scores, 8).of[0] <= self.gap_allowed():
            return CONFIRMED
        return UNCONFIRMED if self.drift <= FRESH else NEEDS_FRESH_MODEL

    cdef int give_up(self) noexcept nogil:
        """No step helps any more. That is success if only rounding is left."""
        if self.progress.margin_change <= 1e-3 and self.decrement <= 1e-10 * self.point.value:
            return CONVERGED
        return STALLED

    cdef bint finds_separation(self) except -1:
        self.monitor.columns = separating_features(self.objective, self.penalty, self.step)
        if not self.monitor.columns and self.point.loss < 1e-4 * self.goal.baseline:
            self.monitor.columns = separating_features(self.objective, self.penalty, self.point.theta)
        return bool(self.monitor.columns)

    cdef bint search_line(self) except -1 nogil:
        """Move the point along the step. False if no length lowers the objective."""
        cdef Line line = Line(
            self.penalty.terms, &self.point.theta[0], &self.step[0], NULL, &self.trial.theta[0], 1,
            self.penalty.is_smooth(), self.stops_at_kinks,
        )
        cdef double value = self.point.value, slope, end_slope, rise, probability_change = 0, work = 0
        cdef double margin_change = 0
        cdef bint shortened = False
        for _ in range(60):
            over_range(place_trial, &line, self.size, 3)
            slope = slope_of(&line, self.point.gradient)
            if not slope < 1e-3 * ROUNDING * value:  # kinks bent the step uphill
                line.length, shortened = line.length / 2, True
                continue
            self.trial.evaluate(self.objective, self.penalty)
            work += self.objective.pass_work
            probability_change += self.objective.probability_change
            margin_change += self.objective.margin_change
            rise, end_slope = self.trial.value - value, slope_of(&line, self.trial.gradient)
            if not isfinite(rise + end_slope):
                line.length, shortened = line.length * 1e-6, True
            # By convexity, a slope still downhill proves a decrease that rounding may hide.
            elif rise > 1e-4 * slope and end_slope > 0 and (
                rise > 10 * ROUNDING * value or end_slope > max(-slope, 1e-24 * value)
            ):
                if rise > 10 * ROUNDING * value:
                    line.length *= min(max(slope / (2 * (slope - rise)), 0.01), 0.6)
                else:
                    line.length *= max(slope / (slope - end_slope), 0.01)
                shortened = True
            elif end_slope < 0.9 * slope < -1e-24 * value and line.smooth and not shortened:
                line.length *= slope / min(slope - end_slope, slope / 100)
            else:
                self.point.swap(self.trial)
                note_step(&self.progress, self.decrement, probability_change)
                self.progress.margin_change, self.progress.shortened = margin_change, shortened
                self.length = line.length
                self.drift += margin_change
                self.work_since_build += work
                return True
        return False
