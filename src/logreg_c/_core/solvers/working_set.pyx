"""L1 on many features: solve on a copy of the likely ones, and check the rest with one pass."""

import numpy as np

from libc.math cimport INFINITY, fabs

from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty, Terms, l1_of, violation
from logreg_c._core.solvers.monitor cimport CONVERGED, Monitor
from logreg_c._core.solvers.progress cimport Goal
from logreg_c._core.threads cimport over_range

cdef double MOST_COPIED = 2. ** 25  # dense values


cdef double step_work(Objective objective) noexcept:
    """A pass, and the many times that a step under L1 reads vectors of the model's size."""
    return objective.pass_work + 50. * objective.size


cdef struct Ranking:
    Terms terms
    const double *theta
    const double *gradient
    const unsigned char *included
    double *urgency
    Py_ssize_t n_scores


cdef void rank_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    """Urgency is the slope over the L1 term: above 1, a zero should move. Non-zeros come first."""
    cdef Ranking r = (<Ranking *>context)[0]
    cdef Py_ssize_t feature, j, moving = 0, violating = 0
    cdef double urgency, l1, ratio
    for feature in range(start, stop):
        urgency = 0
        for j in range(feature * r.n_scores, (feature + 1) * r.n_scores):
            l1 = l1_of(&r.terms, j)
            ratio = INFINITY if r.theta[j] != 0 or l1 == 0 else min(fabs(r.gradient[j]) / l1, 1e300)
            if r.terms.lower and ratio < INFINITY and violation(&r.terms, j, 0, r.gradient[j]) == 0:
                ratio = ratio if ratio <= 1 else 0  # held by a bound
            urgency = max(urgency, ratio)
        r.urgency[feature] = urgency
        moving += urgency == INFINITY
        violating += urgency > 1
    sums[0], sums[1] = moving, violating - moving


cdef void check_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    """Counts the variables outside the set that should move."""
    cdef Ranking r = (<Ranking *>context)[0]
    cdef Py_ssize_t j
    for j in range(start, stop):
        if fabs(r.gradient[j]) > l1_of(&r.terms, j) and not r.included[j // r.n_scores]:
            sums[0] += violation(&r.terms, j, r.theta[j], r.gradient[j]) != 0


cdef class WorkingSet(Minimiser):
    def __init__(self, Objective objective, Penalty penalty, str name, Lessons lessons):
        Minimiser.__init__(self, objective, penalty, name, lessons)
        self.urgency = zeros(objective.n_features)
        self.included = np.zeros(objective.n_features, np.uint8)

    cdef int minimise(self, Point point, bint evaluated, Goal goal, Monitor monitor) except -1:
        """If the point is not `evaluated`, its gradient must be from nearby: it only ranks."""
        cdef Goal rough = Goal(1e-3, 1, goal.baseline, True, 0)
        cdef int status, rounds = 0
        if self.abandoned:
            return Minimiser.minimise(self, point, evaluated, goal, monitor)
        cdef Py_ssize_t steps_before = -1
        cdef bint final, missed = self.inner is None or self.misses_a_feature(point)
        while True:
            final = True
            if missed:
                self.rank_features(point)
                if not self.choose_features(rounds > 8, everyone=monitor.n_iter == steps_before):
                    self.abandoned, self.inner, self.inner_point = True, None, None
                    return Minimiser.minimise(self, point, evaluated, goal, monitor)
                final = self.n_moving + self.n_violating <= self.features.shape[0]
            self.exchange(point, True)
            steps_before = monitor.n_iter
            self.inner.penalty.terms.l1 = self.penalty.terms.l1
            self.inner.penalty.terms.l2 = self.penalty.terms.l2
            # Where the inner problem costs more than a check, the last digits wait for one.
            rough.gap = 1e-6 if final else 1e-3
            if (
                evaluated and missed and not self.lessons.needs_newton
                and 30 * self.inner.objective.pass_work > self.objective.pass_work
            ):
                final = False
            status = self.inner.minimise(self.inner_point, False, goal if final else rough, monitor)
            self.exchange(point, False)
            with nogil:
                self.objective.borrow_scores(self.inner.objective)
                point.evaluate(self.objective, self.penalty)
            if status != CONVERGED:
                monitor.columns = np.take(self.features, monitor.columns).tolist()
                return status
            missed, evaluated, rounds = self.misses_a_feature(point), True, rounds + 1
            if final and not missed:
                return CONVERGED

    cdef Sums survey(self, Span function, Point point, Py_ssize_t count, double work) noexcept:
        cdef const unsigned char[::1] included = self.included
        cdef Ranking job = Ranking(
            self.penalty.terms, &point.theta[0], &point.gradient[0], &included[0], &self.urgency[0],
            self.objective.n_scores,
        )
        return over_range(function, &job, count, work)

    cdef bint misses_a_feature(self, Point point) noexcept:
        cdef Py_ssize_t count = self.objective.size - self.objective.n_scores
        return self.survey(check_span, point, count, 3).of[0] > 0

    cdef void rank_features(self, Point point) noexcept:
        cdef Sums counts = self.survey(
            rank_span, point, self.objective.n_features, 8 * self.objective.n_scores
        )
        self.n_moving, self.n_violating = <Py_ssize_t>counts.of[0], <Py_ssize_t>counts.of[1]

    cdef bint choose_features(self, bint keep, bint everyone) except -1:
        """Set up the inner problem. False if it would be so large that a copy does not pay.

        After a round with no step the ranking is the same, so `everyone` that should move enters.
        """
        cdef Py_ssize_t n_features = self.objective.n_features, n_rows = self.objective.rows.n_rows
        cdef Py_ssize_t least = max(48, min(n_rows, n_features) // 16)
        cdef Py_ssize_t newcomers = min(
            max(least, self.n_moving), self.n_violating + max(32, self.n_moving // 4)
        )
        cdef Py_ssize_t count = self.n_moving + max(newcomers, everyone * self.n_violating)
        if count > n_features // 2:
            return False
        # Sparse columns seldom stand in for each other, so with enough rows these will all enter.
        if self.objective.rows.design.is_sparse and n_rows > n_features:
            if self.n_violating > n_features // 2:
                return False
        if not self.objective.rows.design.is_sparse and <double>count * n_rows > MOST_COPIED:
            return False
        urgency = np.asarray(self.urgency)
        if not keep:
            self.included[:] = 0
        self.included[np.argpartition(urgency, -count)[n_features - count:]] = 1
        features = np.flatnonzero(self.included)
        self.features, self.inner = features, None
        objective = Objective(self.objective.rows.restricted(features), self.objective.constant)
        if step_work(objective) > 0.7 * step_work(self.objective):
            return False
        self.inner = Minimiser(
            objective, self.penalty.restricted(features), self.name, self.lessons
        )
        self.inner_point = Point(self.inner.objective.size)
        return True

    cdef void exchange(self, Point point, bint inward) noexcept:
        """Copy the coefficients into the inner problem, or back out."""
        cdef double[::1] outer = point.theta, inner = self.inner_point.theta
        cdef Py_ssize_t n_scores = self.objective.n_scores, count = self.features.shape[0]
        cdef Py_ssize_t i, k, feature
        for i in range(count + 1):
            feature = self.features[i] if i < count else self.objective.n_features
            for k in range(n_scores):
                if inward:
                    inner[i * n_scores + k] = outer[feature * n_scores + k]
                else:
                    outer[feature * n_scores + k] = inner[i * n_scores + k]
