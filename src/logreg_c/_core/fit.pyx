"""The one entry to fitting, for Python and C: from the user's problem to the solvers' and back."""

import os

import numpy as np

from logreg_c._core.absent import AbsentClasses
from logreg_c._core.errors import DataError

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isfinite, isnan, log

from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport Buffer, new_buffer, zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.outliers cimport masked_features, outlying_features
from logreg_c._core.penalty cimport Penalty, Terms, bounded, is_interior, l1_of, l2_of, violation
from logreg_c._core.point cimport Point
from logreg_c._core.rows cimport Rows
from logreg_c._core.solvers cimport monitor as statuses
from logreg_c._core.solvers.choice cimport Minimiser
from logreg_c._core.solvers.costs cimport Sampling, is_affordable, proximal_work
from logreg_c._core.solvers.monitor cimport Monitor
from logreg_c._core.solvers.progress cimport Goal
from logreg_c._core.solvers.row_space cimport RowSpace, row_space_pays
from logreg_c._core.solvers.working_set cimport WorkingSet
from logreg_c._core.sparse cimport Sparse
from logreg_c._core.start cimport (
    fit_sample, look_for_rare_columns, robust_centre, sample_stride, set_null_model,
)
from logreg_c._core.threads cimport assign, dot

CONVERGED = <int>statuses.CONVERGED
ITERATION_LIMIT = <int>statuses.ITERATION_LIMIT
STALLED = <int>statuses.STALLED
SEPARATED = <int>statuses.SEPARATED
IMPRECISE = <int>statuses.IMPRECISE
CANCELLED = <int>statuses.CANCELLED

cdef double LARGEST = 1e120  # of a value in X: its square must leave room to work
cdef double SMALL_PASS = 50_000  # work: polishing such a problem to rounding costs nothing
cdef double MODEL_COPIES = 25  # vectors the size of the model that a fit may hold


cdef class Result:
    cdef readonly int status
    cdef readonly object coef, intercept, loss_curve, columns, solver
    cdef readonly Py_ssize_t n_iter
    cdef readonly double loss


cdef Buffer per_variable(values, Rows rows, double default, double for_intercept):
    """Lay out values for each feature, or for each score and feature, as theta is."""
    cdef Buffer out = new_buffer()
    cdef Py_ssize_t j, size = rows.n_features * rows.n_scores
    out.resize(size + rows.n_scores)
    for j in range(out.size):
        out.data[j] = default if j < size else for_intercept
    if values is not None:
        np.asarray(out)[:size].reshape(rows.n_features, rows.n_scores).T[...] = values
    return out


cdef Penalty make_penalty(Rows rows, l1_factors, l2_factors, lower, upper, double scaling):
    cdef double share = 1 / scaling if scaling > 0 else 0
    cdef Buffer l1 = per_variable(l1_factors, rows, 1, share), l2 = l1, floor = None, ceiling = None
    if l2_factors is not l1_factors or share:
        l2 = per_variable(l2_factors, rows, 1, share * share)
    if lower is not None or upper is not None:
        floor = per_variable(lower, rows, -INFINITY, -INFINITY)
        ceiling = per_variable(upper, rows, INFINITY, INFINITY)
        lower, upper = np.asarray(floor), np.asarray(ceiling)
        if not np.all((lower <= upper) & (lower < INFINITY) & (upper > -INFINITY)):
            raise DataError("each lower bound must be a number no greater than its upper bound")
        if not np.isfinite(lower).any() and not np.isfinite(upper).any():
            floor = ceiling = None
    return Penalty(rows.n_scores, l1, l2, floor, ceiling)


cdef int check_memory(Rows rows) except -1:
    """Linux grants each allocation alone, and kills the process once it uses them all."""
    cdef double needed = 8. * MODEL_COPIES * rows.n_features * rows.n_scores
    if needed > 1e9 and hasattr(os, "sysconf"):
        if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
            raise MemoryError(
                f"{rows.n_features:,} columns and {rows.n_classes:,} classes need about "
                f"{needed / 2 ** 30:,.0f} GiB to fit, which is more than this machine has"
            )
    return 0


cdef object columns_worth_keeping(Rows rows):
    """Those with an entry, if so many have none that a copy of X saves time and memory; else None.

    Hashed text and a fold of a large vocabulary are mostly such columns.
    """
    cdef double fewest = max(rows.design.n_entries / (20 * rows.n_scores), rows.n_features / 4, 500)
    if rows.remote or not rows.design.is_sparse or rows.n_features <= fewest:
        return None
    kept = (<Sparse>rows.design).occupied_columns()
    return kept if 0 < len(kept) < rows.n_features - fewest else None


cdef class Problem:
    cdef Rows given
    cdef object absent  # AbsentClasses, if there are any
    cdef object kept  # the columns that the solvers see, unless that is all of them
    cdef Objective objective
    cdef Penalty penalty
    cdef Buffer centre, earlier
    cdef Point point
    cdef Minimiser minimiser
    cdef bint has_solution
    cdef double null_loss, log_C, earlier_log_C

    def __init__(
        self, Rows rows not None, bint fit_intercept=True, l1_factors=None, l2_factors=None,
        lower=None, upper=None, double intercept_scaling=0,
    ):
        if rows.n_features < 1:
            raise DataError("X has no columns")
        if rows.total_weight == 0:
            raise DataError("every sample weight is zero, so there is nothing to fit")
        if not 1e-300 < rows.total_weight < 1e305:
            raise DataError(f"the sample weights sum to {rows.total_weight:g}; rescale them")
        for factors in (l1_factors, l2_factors):
            if factors is not None and not np.all((factors >= 0) & (factors < INFINITY)):
                raise DataError("penalty factors must be finite and not negative")
        check_memory(rows)
        self.given = rows
        if any([rows.census.data[k] == 0 for k in range(rows.n_classes)]):
            self.absent = AbsentClasses(rows, lower, upper)
            if len(self.absent.present) == 1:
                rows.refuse_unusable(LARGEST)
                return
            rows = rows.of_classes(self.absent.present)
            lower, upper = self.absent.present_bounds()
        if lower is None and upper is None:
            self.kept = columns_worth_keeping(rows)
        if self.kept is not None:
            rows = rows.restricted(self.kept)
            l1_factors, l2_factors = self.at_kept(l1_factors), self.at_kept(l2_factors)
        self.centre = zeros(rows.n_features)
        if fit_intercept and not intercept_scaling > 0:
            self.centre = robust_centre(rows)
        self.objective = Objective(rows.centred(self.centre), fit_intercept)
        self.penalty = make_penalty(
            rows, l1_factors, l2_factors, lower, upper, intercept_scaling if fit_intercept else 0
        )
        self.point, self.earlier = Point(self.objective.size), new_buffer()

    def solve(
        self, double C=1, double l1_ratio=0, str solver="auto", double tol=1e-4,
        Py_ssize_t max_iter=-1, start=None, callback=None,
    ):
        if not (C > 0 and 0 <= l1_ratio <= 1 and tol >= 0):
            raise ValueError(
                f"need C > 0, l1_ratio from 0 to 1 and tol >= 0; got {C}, {l1_ratio} and {tol}"
            )
        cdef Monitor monitor = Monitor(max_iter, callback)
        if self.objective is None:
            return self.constant_result(solver)
        cdef double strength = min(self.objective.unit / C, 1e300)
        cdef bint was_smooth = self.penalty.is_smooth()
        self.penalty.terms.l1 = strength * l1_ratio
        self.penalty.terms.l2 = strength * (1 - l1_ratio)
        cdef bint resumes = self.has_solution and start is None
        resumes &= was_smooth == self.penalty.is_smooth()
        resumes &= self.minimiser is not None and self.minimiser.name == solver
        resumes &= C < INFINITY and self.log_C < INFINITY
        self.has_solution = False
        if resumes:
            self.extrapolate(log(C))
            monitor.curve.append(self.point.value)
        else:
            self.begin(start, solver, max_iter)
            monitor.curve.append(self.point.value)
        cdef Goal goal = Goal(min(tol / 100, 0.1), 10 * tol, self.null_loss, False, 0)
        if (
            not resumes and tol <= 1e-4 and solver != "gd"
            and self.objective.pass_work <= SMALL_PASS
        ):
            goal.enough, goal.gap = goal.gap, min(goal.gap, 1e-17)
        cdef int status = self.minimiser.minimise(self.point, not resumes, goal, monitor)
        if status == CONVERGED and self.may_be_masked(monitor, start):
            status = self.pass_walls(goal, monitor)
        if status == STALLED and not monitor.columns:
            monitor.columns = outlying_features(self.objective, 1e7)
        self.has_solution, self.log_C = status == CONVERGED, log(C)
        return self.result(status, monitor)

    cdef object at_kept(self, values):
        """From values for each of the user's columns, along their last axis."""
        if self.kept is None or values is None:
            return values
        return np.take(values, self.kept, axis=-1)

    cdef bint may_be_masked(self, Monitor monitor, start) except -1:
        """A wall takes many classes, and is hit, or climbed by a factor of e at each step."""
        return self.objective.n_scores > 1 and (
            monitor.n_iter > 15 or self.objective.largest_margin_change > 300 or start is not None
        ) and bool(self.masked(1e-8) or outlying_features(self.objective, 1e5))

    cdef int pass_walls(self, Goal goal, Monitor monitor) except -1:
        """Go on to rounding error, since a wall hides the way until little else is left."""
        cdef double confirmed = self.point.value * (1 - goal.gap)
        goal.enough, goal.gap = 0, min(goal.gap, 1e-20)
        cdef int status = self.minimiser.minimise(self.point, True, goal, monitor)
        if status == CONVERGED or (status == STALLED and self.point.value >= confirmed):
            monitor.columns = self.masked(DBL_EPSILON)
            return STALLED if monitor.columns else CONVERGED
        return status

    cdef list masked(self, double precision):
        return masked_features(
            self.objective, self.penalty, self.point, 1e-6 * self.point.value, precision
        )

    def entry_C(self, double l1_ratio):
        if self.objective is None:
            return INFINITY
        cdef Buffer lower = new_buffer(), upper = new_buffer()
        cdef Py_ssize_t j, size = self.objective.size
        cdef double steepest = 0, value, slope
        lower.resize(size)
        upper.resize(size)
        # Fit whatever has no L1 term, with the rest held where an infinite one would put it.
        cdef Penalty held = Penalty(
            self.objective.n_scores, self.penalty.l1_factors, self.penalty.l2_factors, lower, upper
        )
        for j in range(size):
            lower.data[j] = bounded(&self.penalty.terms, j, -INFINITY)
            upper.data[j] = bounded(&self.penalty.terms, j, INFINITY)
            if held.terms.l1_factors[j] > 0:
                lower.data[j] = upper.data[j] = bounded(&self.penalty.terms, j, 0)
        held.terms.l1 = 1e-300
        self.has_solution = False
        self.evaluate_null_model()
        with nogil:
            self.point.evaluate(self.objective, held)
        self.check_magnitudes()
        (<Minimiser>Minimiser(self.objective, held, "auto", Lessons())).minimise(
            self.point, True, Goal(1e-14, 1e-7, self.null_loss, False, 0), Monitor()
        )
        self.penalty.terms.l1 = 0
        for j in range(size):
            value = self.point.theta[j]
            slope = violation(&self.penalty.terms, j, value, self.point.gradient[j])
            if held.terms.l1_factors[j] > 0:  # held at zero or a bound, it can only move outwards
                steepest = max(steepest, fabs(slope) / held.terms.l1_factors[j])
        if not steepest > 0:
            return INFINITY
        return self.objective.unit * l1_ratio / (steepest * (1 + 1e-6))

    cdef bint evaluate_null_model(self) except -1:
        """Put the point at the model without features. Returns whether that took an evaluation."""
        self.null_loss = set_null_model(self.objective, self.penalty, self.point.theta)
        if not isnan(self.null_loss):
            return False
        self.evaluate()
        self.null_loss = self.point.value
        return True

    cdef int evaluate(self) except -1:
        with nogil:
            return self.point.evaluate(self.objective, self.penalty)

    cdef int begin(self, start, str solver, Py_ssize_t max_iter) except -1:
        """Evaluate a good starting point, and choose how to go on."""
        cdef bint evaluated = self.evaluate_null_model(), moved = False
        cdef bint screens = (
            self.penalty.terms.l1 > 0 and solver != "gd" and not self.objective.rows.remote
            and self.objective.n_features > 100 and (
                self.objective.n_features > self.objective.rows.n_rows
                or not is_affordable(
                    self.objective,
                    proximal_work(self.objective, self.objective.size, Sampling(1, True))
                )
            )
        )
        cdef Lessons lessons = Lessons()
        cdef Py_ssize_t stride = sample_stride(self.objective)
        if start is not None and self.absent is None:
            moved = self.adopt(start[0], start[1])
        if max_iter == 0 and not moved:
            self.point.theta[self.objective.size - self.objective.n_scores:] = 0
            evaluated = False
        elif not moved and stride and not screens and solver != "gd":
            fit_sample(self.objective, self.penalty, self.point, stride, lessons)
            moved = True
        elif solver != "gd":
            look_for_rare_columns(self.objective, lessons)
        if moved:
            self.evaluate()
            evaluated = self.point.value <= self.null_loss
            if not evaluated:
                set_null_model(self.objective, self.penalty, self.point.theta)
        if not evaluated:
            self.evaluate()
        self.check_magnitudes()
        self.earlier.resize(0)
        kind = WorkingSet if screens else Minimiser
        if (
            not moved and solver != "gd" and max_iter != 0
            and row_space_pays(self.objective, self.penalty)
        ):
            kind = RowSpace
        self.minimiser = kind(self.objective, self.penalty, solver, lessons)
        return 0

    cdef bint adopt(self, coef, intercept) except -1:
        """Take the user's start, if it has the right shape."""
        cdef Py_ssize_t n_features = self.objective.n_features, n_scores = self.objective.n_scores
        cdef Py_ssize_t j, first = n_features * n_scores
        cdef double shift
        if np.shape(coef) + np.shape(intercept) != (n_scores, self.given.n_features, n_scores):
            return False
        theta = np.asarray(self.point.theta).reshape(n_features + 1, n_scores)
        theta[:n_features] = np.transpose(self.at_kept(coef))
        theta[n_features] = intercept if self.objective.constant else 0
        for j in range(first):
            self.point.theta[j] = bounded(&self.penalty.terms, j, self.point.theta[j])
            shift = self.point.theta[j] * self.centre.data[j // n_scores]
            self.point.theta[first + j % n_scores] += shift
        self.penalty.centre_classes(&self.point.theta[0])
        return True

    cdef int check_magnitudes(self) except -1:
        """The first gradient shows any NaN or unusable magnitude, at no cost in passes."""
        cdef const double[::1] gradient = self.point.gradient
        cdef const Terms *terms = &self.penalty.terms
        cdef Buffer extents = None
        cdef Py_ssize_t j, column
        if not (
            dot(&gradient[0], &gradient[0], gradient.shape[0]) < LARGEST ** 2
            and isfinite(self.point.loss)
        ):
            self.given.refuse_unusable(LARGEST)
            if not isfinite(self.point.loss):
                raise DataError("the offsets or bounds are too large to compute with")
        if self.penalty.terms.l2 > 1e-200 and not self.penalty.leaves_features_free():
            return 0
        for j in range(gradient.shape[0] - self.objective.n_scores):
            if l1_of(terms, j) < fabs(gradient[j]) < 1 / LARGEST and l2_of(terms, j) < 1e-200:
                if extents is None:
                    extents = zeros(self.objective.n_features + 1)
                    self.objective.find_extents(extents.data)
                column = j // self.objective.n_scores
                if extents.data[column] < 1 / LARGEST:
                    column = column if self.kept is None else self.kept[column]
                    raise DataError(
                        f"column {column} of X is too small to compute with; rescale it", column
                    )
        return 0

    cdef int extrapolate(self, double log_C) except -1:
        """Along a finely spaced path, go on as the last two solutions did, up to the next kink."""
        cdef double[::1] theta = self.point.theta
        cdef double ahead = (log_C - self.log_C) / (self.log_C - self.earlier_log_C), guess, current
        cdef bint steady = self.earlier.size and 0 < ahead < 2 and fabs(log_C - self.log_C) < 0.7
        cdef double *earlier = self.earlier.resize(theta.shape[0])
        cdef Py_ssize_t j
        for j in range(theta.shape[0]):
            current = theta[j]
            if steady and current != earlier[j] and is_interior(&self.penalty.terms, j, current):
                guess = bounded(&self.penalty.terms, j, current + ahead * (current - earlier[j]))
                theta[j] = 0 if guess * current < 0 < l1_of(&self.penalty.terms, j) else guess
            earlier[j] = current
        self.earlier_log_C = self.log_C
        return 0

    cdef Result result(self, int status, Monitor monitor):
        cdef Result result = Result.__new__(Result)
        cdef Py_ssize_t n_features = self.objective.n_features, n_scores = self.objective.n_scores
        cdef Py_ssize_t j, feature
        cdef double shift
        values = np.empty((n_features + 1, n_scores))
        cdef double[:, ::1] theta = values
        assign(1, &self.point.theta[0], &theta[0, 0], self.objective.size)
        self.penalty.centre_classes(&theta[0, 0])
        result.columns = monitor.columns
        cdef const double *centre = self.centre.data
        cdef const double *flat = &theta[0, 0]
        for j in range(n_features * n_scores):
            if flat[j] != 0:
                feature = j // n_scores
                shift = centre[feature] * flat[j]
                theta[n_features, j % n_scores] -= shift
                # The intercept must cancel this term, and its rounding then moves every score.
                if fabs(shift) > 2e12 and status == CONVERGED and feature not in result.columns:
                    result.columns.append(feature)
        result.status = IMPRECISE if status == CONVERGED and result.columns else status
        result.coef, result.intercept = values[:n_features].T, values[n_features].copy()
        if self.kept is not None:
            result.coef = np.zeros((n_scores, self.given.n_features), order="F")
            result.coef.T[self.kept] = values[:n_features]
            result.columns = self.kept[result.columns].tolist()
        result.n_iter, result.solver = monitor.n_iter, monitor.solver
        result.loss = self.point.loss / self.objective.unit
        result.loss_curve = np.array(monitor.curve)
        if self.absent is not None:
            result.coef, result.intercept = self.absent.whole_model(result.coef, result.intercept)
        if len(result.intercept) > 1 and self.objective.constant:
            result.intercept -= result.intercept.mean()
        return result

    cdef Result constant_result(self, str solver):
        """Only one class has weight."""
        cdef Result result = Result.__new__(Result)
        result.status, result.columns, result.solver = CONVERGED, [], solver
        result.coef, result.intercept = self.absent.constant_model()
        result.loss_curve = np.zeros(1)
        return result
