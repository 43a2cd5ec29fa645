"""Firth's penalised likelihood: the log-likelihood plus half the log-determinant of X'WX.

Steps are Newton's, with each row's weight raised by its leverage. That bounds the penalty's
curvature, and equals it for a row that is separated, where Fisher scoring alone would oscillate.
Vectors end with the core's intercept, which stays at zero: X holds its own.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN, fabs, log, sqrt
from libc.string cimport memset

from logreg_c._core.cholesky cimport factorise, solve_factored
from logreg_c._core.design cimport PANEL_ROWS, Block, Design, Panel
from logreg_c._core.hessian cimport Hessian
from logreg_c._core.kernels cimport PLAIN, matrix_size, matrix_step, padded, simd
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport Buffer, zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.rows cimport Rows
from logreg_c._core.sweep cimport Lane, RowData, Task
from logreg_c._core.threads cimport assign

cdef enum:
    MOST_STEPS = 5000
    MOST_HALVINGS = 200
    MOST_LIMIT_STEPS = 50

# Squared lengths of a last step, in standard errors. A limit errs by about the square of the step.
cdef double MAXIMUM_FOUND = 1e-17
cdef double LIMIT_FOUND = 3e-5
cdef double SINGULAR = 1e-14


@cython.final
cdef class Leverage(Task):
    """Totals: the penalty's gradient, then the bound on its curvature."""

    cdef Buffer whitener  # the inverse of the information's Cholesky factor

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t i, n_features = self.n_features, width = padded(n_features, 8)
        cdef Py_ssize_t rows[PANEL_ROWS]
        cdef double *positive = lane.residuals
        cdef double *negative = lane.curvatures
        cdef double *whitened = <double *>memset(lane.extra, 0, 8 * block.count * width)
        cdef double variance, leverage
        cdef Block wide = block[0]
        wide.n_scores, wide.width = n_features, width
        design.add_scores(&wide, self.whitener.data, whitened)
        self.score(design, data, block, self.coef.data, lane.scores)
        simd.sigmoid(lane.scores, block.count, False, positive, negative)
        for i in range(block.count):
            rows[i], variance = block.start + i, positive[i] * negative[i]
            leverage = variance * simd.dot(whitened + i * width, whitened + i * width, width)
            if data.weights:
                leverage *= data.weights[rows[i]]
            lane.scores[i] = leverage * (0.5 - positive[i])
            lane.earlier[i] = sqrt(leverage * variance)
        design.accumulate(block, PLAIN, lane.scores, lane.totals)
        cdef Panel panel = Panel(
            rows=&rows[0], factors=lane.earlier, count=block.count, columns=NULL,
            n_columns=n_features, slots=NULL, constant=0, single=False,
        )
        design.add_gram(&panel, 1, lane.extra, lane.totals + padded(n_features + 1, 8))


@cython.final
cdef class Firth:
    cdef Objective objective
    cdef Hessian hessian
    cdef Leverage leverage
    cdef Py_ssize_t n_features, size
    # At the point last evaluated. The curvature is factorised.
    cdef double value
    cdef Buffer gradient, curvature
    cdef Buffer point, trial, step, scratch

    def __init__(self, Rows rows not None):
        if rows.n_scores != 1:
            raise ValueError("Firth's method needs two classes")
        self.n_features, self.size = rows.n_features, rows.n_features + 1
        cdef Buffer none = zeros(self.size)
        self.objective = Objective(rows, False, False)
        self.hessian = Hessian(self.objective, Penalty(1, none, none, None, None), Lessons())
        self.hessian.select(NULL)
        self.leverage = Leverage.__new__(Leverage)
        self.leverage.shape(self.n_features, 1)
        self.leverage.whitener = zeros(self.n_features * padded(self.n_features, 8))
        self.leverage.unpacks, self.leverage.block_rows = True, PANEL_ROWS
        self.leverage.extra_size = PANEL_ROWS * matrix_step(self.size)
        self.leverage.n_totals = padded(self.size, 8) + matrix_size(self.size)
        self.leverage.work_per_row = 30 + self.size * (3 + self.size / 16.)
        self.curvature = zeros(matrix_size(self.size))
        self.gradient, self.scratch = zeros(self.size), zeros(self.size)
        self.point, self.trial, self.step = zeros(self.size), zeros(self.size), zeros(self.size)

    def maximise(self, double[::1] position, const double[:, ::1] normals):
        cdef Py_ssize_t n_held = normals.shape[0]
        cdef Buffer space = zeros(matrix_size(n_held) + n_held * (self.size + 2))
        cdef bint converged
        self.require_width(position.shape[0], normals.shape[1])
        assign(1, &position[0], self.point.data, self.n_features)
        with nogil:
            converged = self.climb(normals, space.data)
        assign(1, self.point.data, &position[0], self.n_features)
        return self.value, converged

    def limits(self, const double[::1] maximum, const double[:, ::1] functions, double drop):
        self.require_width(maximum.shape[0], functions.shape[1])
        found = np.full((functions.shape[0], 2), np.nan)
        cdef double[:, ::1] ends = found
        cdef Buffer peak = zeros(self.size), factor = zeros(self.curvature.size)
        cdef Buffer heading = zeros(self.size)
        cdef Py_ssize_t j, size = self.size
        cdef double target
        assign(1, &maximum[0], peak.data, self.n_features)
        with nogil:
            self.evaluate(peak.data)
            target = self.value - drop
            assign(1, self.curvature.data, factor.data, factor.size)
            for j in range(functions.shape[0] if target > -INFINITY else 0):
                # The heading leads from the peak to Wald's upper limit.
                self.solve_for(factor.data, &functions[j, 0], heading.data)
                assign(
                    sqrt(2 * drop / simd.dot(&functions[j, 0], heading.data, self.n_features)),
                    heading.data, heading.data, size,
                )
                assign(1, peak.data, self.point.data, size)
                simd.axpy(-1, heading.data, self.point.data, size)
                ends[j, 0] = self.reach_limit(&functions[j, 0], -1, target)
                assign(1, peak.data, self.point.data, size)
                simd.axpy(1, heading.data, self.point.data, size)
                ends[j, 1] = self.reach_limit(&functions[j, 0], 1, target)
        return found

    cdef int require_width(self, Py_ssize_t first, Py_ssize_t second) except -1:
        if first != self.n_features or second != self.n_features:
            raise ValueError(f"expected one value for each of {self.n_features} columns")
        return 0

    cdef int evaluate(self, const double *theta) except -1 nogil:
        """Set the value, gradient and curvature; the value is -inf if X'WX is singular."""
        cdef Py_ssize_t j, k, n = self.n_features, step = matrix_step(self.size)
        cdef Py_ssize_t width = padded(n, 8)
        cdef double total = self.objective.rows.total_weight
        self.objective.evaluate(theta, self.gradient.data)
        self.hessian.build(False, self.objective.rows.n_weighted, False)
        cdef double *factor = self.hessian.values.data
        assign(total, factor, factor, self.size * step)
        assign(1, factor, self.curvature.data, self.size * step)

        self.value = -INFINITY
        for j in range(n):
            if not factor[j * step + j] > 0:
                return 0
        if not factorise(factor, self.size, 0, self.scratch.data, True) > SINGULAR:
            return 0
        self.value = -total * self.objective.loss
        cdef double *row
        for j in range(n - 1, -1, -1):
            self.value += log(factor[j * step + j])
            row = <double *>memset(self.leverage.whitener.data + j * width, 0, 8 * width)
            row[j] = 1 / factor[j * step + j]
            for k in range(j + 1, n):
                simd.axpy(-factor[j * step + k] * row[j], row + (k - j) * width + k, row + k, n - k)

        self.leverage.load(self.leverage.coef, theta)
        cdef const double *totals = self.objective.rows.run(self.leverage)
        assign(-total, self.gradient.data, self.gradient.data, n)
        simd.axpy(1, totals, self.gradient.data, n)
        simd.axpy(1, totals + padded(self.size, 8), self.curvature.data, self.size * step)
        factorise(self.curvature.data, self.size, 0, self.scratch.data, True)
        return 0

    cdef void solve_for(
        self, const double *factor, const double *vector, double *out
    ) noexcept nogil:
        assign(1, vector, out, self.n_features)
        out[self.n_features] = 0
        solve_factored(factor, self.size, out)

    cdef int climb(self, const double[:, ::1] normals, double *space) except -1 nogil:
        """Move `point` to the maximum, and say whether it was reached."""
        cdef double rise, length, earlier
        self.evaluate(self.point.data)
        for _ in range(MOST_STEPS if self.value > -INFINITY else 0):
            rise, earlier, length = self.aim(normals, space), self.value, 1
            if rise < MAXIMUM_FOUND:
                return True
            for _ in range(MOST_HALVINGS):
                assign(1, self.point.data, self.trial.data, self.size)
                simd.axpy(length, self.step.data, self.trial.data, self.size)
                self.evaluate(self.trial.data)
                if self.value - earlier >= 1e-4 * length * rise - 1e-13 * (1 + fabs(earlier)):
                    break
                length /= 2
            else:
                self.value = earlier
                return False
            assign(1, self.trial.data, self.point.data, self.size)
        return False

    cdef double aim(self, const double[:, ::1] normals, double *space) except? -1 nogil:
        """Set `step` to the Newton step that is orthogonal to the normals; return its slope."""
        cdef Py_ssize_t i, j, n = self.n_features, n_held = normals.shape[0]
        cdef double *solved = space + matrix_size(n_held)
        cdef double *multipliers = solved + n_held * self.size
        # The slope along a normal stays large, and would drown the rest in its rounding.
        for i in range(n_held):
            multipliers[i] = simd.dot(&normals[i, 0], self.gradient.data, n)
            simd.axpy(-multipliers[i], &normals[i, 0], self.gradient.data, n)
        self.solve_for(self.curvature.data, self.gradient.data, self.step.data)
        for i in range(n_held):
            self.solve_for(self.curvature.data, &normals[i, 0], solved + i * self.size)
            multipliers[i] = simd.dot(&normals[i, 0], self.step.data, n)
            for j in range(i, n_held):
                space[i * matrix_step(n_held) + j] = simd.dot(
                    &normals[j, 0], solved + i * self.size, n
                )
        factorise(space, n_held, 0, multipliers + n_held, True)
        solve_factored(space, n_held, multipliers)
        for i in range(n_held):
            simd.axpy(-multipliers[i], solved + i * self.size, self.step.data, n)
        return simd.dot(self.gradient.data, self.step.data, n)

    cdef double reach_limit(
        self, const double *function, double side, double target
    ) except? -1 nogil:
        """Venzon and Moolgavkar's iteration from `point`: the function's extreme at `target`."""
        cdef Py_ssize_t n = self.n_features
        cdef double *heading = self.trial.data
        cdef double rise, variance, shared, multiplier, length
        for _ in range(MOST_LIMIT_STEPS):
            self.evaluate(self.point.data)
            if self.value == -INFINITY:
                break
            self.solve_for(self.curvature.data, self.gradient.data, self.step.data)
            self.solve_for(self.curvature.data, function, heading)
            rise = simd.dot(self.gradient.data, self.step.data, n)
            variance, shared = simd.dot(function, heading, n), simd.dot(function, self.step.data, n)
            # From the quadratic model's peak, descend along the heading to the target.
            multiplier = side * sqrt(max(2 * (self.value - target) + rise, 0) / variance)
            simd.axpy(multiplier, heading, self.step.data, n)
            length = rise + multiplier * (2 * shared + multiplier * variance)
            simd.axpy(1 / sqrt(max(length, 1)), self.step.data, self.point.data, n)
            if length < LIMIT_FOUND:
                return simd.dot(function, self.point.data, n) if multiplier else NAN
        return NAN
