"""Ridge on many more columns than rows. The optimum is a combination of the rows.

With U'U = X X', the same problem on the square design U' is much smaller. Forming X X' loses the
smaller columns beside a huge one, so the answer is checked against X, and finished there if
need be.
"""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memset

from logreg_c._core.cholesky cimport factorisation_work, factorise, solve_upper
from logreg_c._core.design cimport PANEL_ROWS, Block, Design, Panel
from logreg_c._core.kernels cimport matrix_size, matrix_step
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.predict cimport SCORES, predict_into
from logreg_c._core.solvers.costs cimport COUPLED, Sampling, build_work, is_affordable
from logreg_c._core.solvers.monitor cimport CANCELLED, CONVERGED, ITERATION_LIMIT, Monitor
from logreg_c._core.start cimport set_null_model
from logreg_c._core.sweep cimport Lane, RowData, Task, sweep


cdef bint row_space_pays(Objective objective, Penalty penalty) noexcept:
    cdef double n_rows = objective.rows.n_rows, n_features = objective.n_features
    cdef double work = n_features * n_rows * n_rows / 28 + factorisation_work(n_rows)
    return (
        isinstance(objective.rows.design, Dense) and n_features > 3 * n_rows and penalty.is_smooth()
        and not penalty.leaves_features_free() and is_affordable(objective, work / 2)
        and not is_affordable(
            objective, build_work(objective, COUPLED, objective.size, Sampling(1, True))
        )
    )


cdef class Products(Task):
    """Totals: the Gram matrix of the design, each of whose rows is scaled by its weight."""

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t rows[PANEL_ROWS]
        cdef Py_ssize_t i
        cdef Panel panel = Panel(
            &rows[0], data.weights + block.start, block.count, NULL, self.n_features, NULL, 0, False
        )
        for i in range(block.count):
            rows[i] = block.start + i
        design.add_gram(&panel, 1, lane.extra, lane.totals)


cdef class RowSpace(Minimiser):
    cdef int minimise(self, Point point, bint evaluated, Goal goal, Monitor monitor) except -1:
        if self.abandoned:
            return Minimiser.minimise(self, point, evaluated, goal, monitor)
        if self.inner is None:
            self.reduce()
        self.inner.penalty.terms.l2 = self.penalty.terms.l2
        cdef Goal tighter = Goal(goal.gap * 1e-6, goal.probability, goal.baseline, False, 0)
        cdef int status = self.inner.minimise(self.inner_point, False, tighter, monitor)
        self.expand(point)
        with nogil:
            point.evaluate(self.objective, self.penalty)
        if status in (ITERATION_LIMIT, CANCELLED) and point.value <= goal.baseline:
            return status
        if self.is_proved(point, goal):
            return CONVERGED
        self.abandoned = not point.value <= self.inner_point.value * (1 + 1e-6)
        evaluated = point.value <= goal.baseline
        if not evaluated:
            set_null_model(self.objective, self.penalty, point.theta)
        return Minimiser.minimise(self, point, evaluated, goal, monitor)

    cdef int reduce(self) except -1:
        cdef Py_ssize_t n_rows = self.objective.rows.n_rows, n_scores = self.objective.n_scores, j
        cdef Py_ssize_t step = matrix_step(n_rows + 1), n_features = self.objective.n_features
        self.transposed = Dense((<Dense>self.objective.rows.design).owner.T)
        self.scales, self.factor = zeros(n_features), new_buffer()
        for j in range(n_features):
            self.scales.data[j] = 1 / sqrt(self.penalty.l2_factors.data[j * n_scores])
        cdef Products task = Products.__new__(Products)
        task.shape(n_rows, 1)
        task.n_totals, task.extra_size = matrix_size(n_rows + 1), PANEL_ROWS * step
        task.block_rows, task.work_per_row = PANEL_ROWS, n_rows * n_rows / 28.
        cdef RowData data = RowData(NULL, self.scales.data, NULL, NULL)
        cdef Buffer scratch = zeros(n_rows + 2)
        with nogil:
            sweep(task, self.transposed, &data, 1, self.factor, scratch.data)
            factorise(self.factor.data, n_rows + 1, 1e-13, scratch.data, True)
        for j in range(n_rows):
            memset(self.factor.data + j * step, 0, 8 * j)
        upper = np.asarray(self.factor)[:n_rows * step].reshape(n_rows, step)[:, :n_rows]
        objective = Objective(self.objective.rows.over(Dense(upper.T)), self.objective.constant)
        cdef Buffer factors = zeros((n_rows + 1) * n_scores)
        np.asarray(factors)[:] = 1
        for_intercept = self.penalty.l2_factors.data[n_features * n_scores]
        np.asarray(factors)[n_rows * n_scores:] = for_intercept
        self.inner = Minimiser(
            objective, Penalty(n_scores, factors, factors, None, None), self.name, Lessons()
        )
        self.inner_point = Point(factors.size)
        set_null_model(self.inner.objective, self.inner.penalty, self.inner_point.theta)
        return 0

    cdef int expand(self, Point point) except -1:
        """From the inner model to the shares of the rows, and from them to the coefficients."""
        cdef Py_ssize_t n_rows = self.objective.rows.n_rows, n_scores = self.objective.n_scores
        cdef Py_ssize_t n_features = self.objective.n_features, j, k
        cdef const double *centre = (<Dense>self.objective.rows.design).centre.data
        inner_theta = np.asarray(self.inner_point.theta)
        cdef double[:, ::1] shares = inner_theta.reshape(-1, n_scores).T.copy()
        cdef double[::1] theta = point.theta
        for k in range(n_scores):
            theta[n_features * n_scores + k], shares[k, n_rows] = shares[k, n_rows], 0
            solve_upper(self.factor.data, n_rows + 1, &shares[k, 0])
        try:
            predict_into(
                self.transposed, shares[:, :n_rows], zeros(n_scores), SCORES, None, &theta[0]
            )
        except ValueError:  # overflow, from a factor that is all rounding
            theta[:] = 0
        for j in range(n_features):
            for k in range(n_scores):
                theta[j * n_scores + k] *= self.scales.data[j] * self.scales.data[j]
                theta[n_features * n_scores + k] += centre[j] * theta[j * n_scores + k]
        return 0

    cdef bint is_proved(self, Point point, Goal goal) noexcept:
        """Strong convexity bounds the gap, and a row's probability can be off by only its root."""
        cdef Py_ssize_t first = self.objective.size - self.objective.n_scores, k
        cdef double gap = self.penalty.gaps(&point.theta[0], &point.gradient[0]).by_ridge
        for k in range(self.objective.n_scores):
            gap += point.gradient[first + k] ** 2 / self.objective.curvature_totals.data[k]
        return gap <= min(
            goal.gap * (point.value - point.loss),
            goal.probability ** 2 * self.objective.rows.lightest * self.objective.unit
        )
