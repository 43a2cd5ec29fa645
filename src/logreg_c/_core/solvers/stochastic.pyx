"""Mini-batch gradient descent whose steps need no tuning and no scaled columns.

Each coefficient moves by its gradient over the curvature that its column has met so far, which is
how far the exact optimum would move if columns were independent. They are not, so that step gains
a factor of about rows ** (1 / 4), and is then shortened wherever it would overshoot on the
mini-batch itself. Columns that are seldom zero are centred at their running means, as in
diagonal.pyx, without touching X.
"""

import numpy as np

from logreg_c._core.errors import DataError

cimport cython
from libc.math cimport fabs, isfinite, log, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from logreg_c._core.design cimport MOST_BLOCK_ROWS, Block
from logreg_c._core.kernels cimport LOSS_ROWS, PLAIN, padded, simd
from logreg_c._core.memory cimport Buffer, new_buffer, zeros
from logreg_c._core.objective cimport LossTask, Objective
from logreg_c._core.rows cimport Rows
from logreg_c._core.solvers.minibatch cimport Column, MiniBatch, Shuffle, new_minibatch, prefetch
from logreg_c._core.start cimport robust_centre
from logreg_c._core.sweep cimport Lane, RowData
from logreg_c._core.threads cimport interrupted

cdef double LARGEST = 1e120  # of a value in X
cdef double FULL = 0.1  # a column is centred if its squared mean is this share of its mean square
cdef double FAR = 1e4  # spreads from zero: such a column would lose its variance to rounding


cdef double STRIDES[1024]
cdef int seen
for seen in range(1024):
    STRIDES[seen] = (1 + seen / 4.) ** -0.25


cdef inline double stride_after(double count) noexcept nogil:
    """The share of a column's curvature that still slows it, after this many non-zeros."""
    return STRIDES[<int>count] if 0 <= count < 1024 else 1 / sqrt(sqrt(1 + count / 4))


@cython.final
cdef class Descent(LossTask):
    """Updates the arrays that it is given. See the stub for their meaning."""

    cdef Rows rows
    cdef double[:, ::1] theta, history
    cdef double[::1] intercept
    cdef const double[::1] factors
    cdef Column *columns
    cdef Column *all_rows  # `first` sums the weights, and `second` the curvatures
    cdef double strength, inherited
    cdef double reach  # how far one step may move the score of a row that is near the boundary
    cdef bint fit_intercept, checked
    cdef Py_ssize_t batch_size, n_repeats
    cdef MiniBatch batch
    cdef Block block
    cdef Lane lane
    cdef Buffer lane_space, curvatures, row_curvatures, gradient, column_values
    cdef double *means
    cdef double *rates
    cdef double *shrinkages

    def __init__(
        self, Rows rows not None, double[:, ::1] coef not None, double[::1] intercept not None,
        double[:, ::1] history not None, centred, double inherited, bint fit_intercept, double C,
        const double[::1] factors, Py_ssize_t batch_size,
    ):
        cdef Py_ssize_t n_features = rows.n_features
        centred = np.array(centred, np.intp)
        if (
            (coef.shape[0], coef.shape[1], intercept.shape[0], history.shape[0], history.shape[1])
            != (n_features, rows.n_scores, rows.n_scores, n_features + 1, 4)
            or (factors is not None and factors.shape[0] != n_features)
            or centred.ndim != 1 or np.any(centred.view(np.uintp) >= n_features)
        ):
            raise ValueError("the state of the stream does not fit the model")
        self.shape(n_features, rows.n_scores)
        self.rows, self.unit, self.batch_size = rows, 1, max(1, min(batch_size, rows.n_rows))
        self.theta = coef
        self.intercept = intercept
        self.history = history
        self.factors = factors
        self.columns = <Column *>&history[0, 0]
        self.all_rows = self.columns + n_features
        self.inherited = inherited
        self.fit_intercept, self.strength = fit_intercept, min(1 / C, 1e200)
        self.batch = new_minibatch(rows, self.columns, self.batch_size, centred)
        self.gradient, self.column_values = new_buffer(), new_buffer()
        self.curvatures = zeros(self.batch_size * self.width)
        self.row_curvatures = self.curvatures if self.width == 1 else zeros(self.batch_size)
        self.reach = 2 + 2 * log(rows.n_classes / 2.)

        cdef Py_ssize_t block_rows = min(self.batch_size, <Py_ssize_t>MOST_BLOCK_ROWS)
        cdef Py_ssize_t size = padded(block_rows, 8) * self.width
        self.lane_space = zeros(
            LOSS_ROWS * self.width
            + 2 * size + padded(self.width + 1, 8) + self.batch.design.scratch_size(block_rows)
        )
        self.lane.scores = self.lane_space.data
        self.lane.residuals = self.lane.scores + size
        self.lane.totals = self.lane.residuals + size
        self.lane.for_loss = self.lane.totals + padded(self.width + 1, 8)
        self.block.scratch = self.lane.for_loss + LOSS_ROWS * self.width
        self.block.n_scores, self.block.width = self.n_scores, self.width

    def run(self, uint64_t seed):
        cdef Shuffle shuffle = Shuffle(self.rows, seed)
        cdef Py_ssize_t[::1] drawn = np.empty(self.batch_size, np.intp)
        cdef Py_ssize_t count, work = 0
        with nogil:
            while (count := shuffle.draw(&drawn[0], self.batch_size)):
                self.batch.gather(&drawn[0], count)
                self.step()
                work += count * (self.batch.n_columns + 16)
                # A centred column moves even where it is zero.
                self.batch.keep(self.means)
                if work > 100_000:
                    work = 0
                    self.stop_if_interrupted()
        self.n_repeats += 1
        return shuffle.state

    def centred(self):
        cdef Py_ssize_t j, count = 0
        cdef Py_ssize_t[::1] found = np.empty(self.batch.n_columns, np.intp)
        for j in range(self.batch.n_columns):
            found[count] = self.batch.columns[j]
            count += self.mean_of(self.columns + found[count]) != 0
        return np.array(found[:count])

    cdef inline double mean_of(self, const Column *column) noexcept nogil:
        """A column's centre: its mean under the curvature, or 0 if it is mostly zeros."""
        cdef double total = self.all_rows.second
        if self.fit_intercept and column.first * column.first > FULL * column.second * total > 0:
            return column.first / total
        return 0

    cdef int stop_if_interrupted(self) except -1 nogil:
        return -1 if interrupted() else 0

    cdef int step(self) except -1 nogil:
        self.n_features = self.batch.n_columns
        self.find_gradient()
        self.find_rates()
        cdef double descent = self.find_direction(), curvature = self.curvature_along_direction()
        self.require_finite(descent + curvature)
        if descent > 0:
            self.move(descent / (descent + curvature))
        return 0

    cdef int require_finite(self, double value) except -1 nogil:
        if not isfinite(value):
            with gil:
                self.rows.refuse_unusable(LARGEST)
                raise DataError("the weights, offsets or coefficients are too large to work with")
        return 0

    cdef void aim(self, Py_ssize_t start) noexcept nogil:
        self.block.start = self.block.following = start
        self.block.count = min(self.batch.n_rows - start, <Py_ssize_t>MOST_BLOCK_ROWS)
        self.block.unpacked = False

    cdef int find_gradient(self) except -1 nogil:
        """Copy the mini-batch's coefficients to `coef`, and put their gradient in `gradient`."""
        cdef Py_ssize_t n_columns = self.n_features, width = self.width, n_scores = self.n_scores
        cdef Py_ssize_t start, i, j, k
        cdef double *coef = self.coef.resize((n_columns + 1) * width)
        cdef double *gradient = self.gradient.zeroed((n_columns + 1) * width)
        cdef const Py_ssize_t *columns = self.batch.columns
        cdef const double *theta = &self.theta[0, 0]
        cdef const double *source
        cdef const double *later
        cdef const RowData *data = &self.batch.data
        for j in range(n_columns):
            source = theta + columns[j] * n_scores
            if width == 1:
                coef[j] = source[0]
                continue
            later = theta + columns[min(j + 12, n_columns - 1)] * n_scores
            for k in range(0, n_scores + 7, 8):
                prefetch(later + min(k, n_scores - 1))
            memset(coef + (j + 1) * width - 8, 0, 64)
            for k in range(0, n_scores - 1, 2):
                memcpy(coef + j * width + k, source + k, 16)
            coef[j * width + n_scores - 1] = source[n_scores - 1]
        for k in range(width):
            coef[n_columns * width + k] = self.intercept[k] if k < n_scores else 0
        for start in range(0, self.batch.n_rows, 1024):
            self.aim(start)
            self.score(self.batch.design, data, &self.block, coef, self.lane.scores)
            self.apply_loss(data, &self.block, &self.lane, NULL, self.lane.totals)
            self.accumulate(self.batch.design, &self.block, PLAIN, self.lane.residuals, gradient)
            for i in range(self.block.count):
                self.find_row_curvatures(i, start + i)
        return 0

    cdef inline void find_row_curvatures(self, Py_ssize_t row, Py_ssize_t at) noexcept nogil:
        """For the block's `row`, which is `at` in the mini-batch: for each score, and their mean.

        The true curvature is 0 on a confident mistake. This stand-in has about the same mean, and
        lets a full step take such a row back to the boundary and no further.
        """
        cdef double target = self.batch.data.targets[at], behind = 0
        cdef Py_ssize_t k, own = <Py_ssize_t>target if self.width > 1 else 0
        cdef const double *scores = self.lane.scores + row * self.width
        cdef const double *residuals = self.lane.residuals + row * self.width
        if self.width == 1:
            self.curvatures.data[at] = fabs(residuals[0]) / max(2, scores[0] * (1 - 2 * target))
            return
        for k in range(self.n_scores):
            behind = max(behind, scores[k] - scores[own])
        self.row_curvatures.data[at] = fabs(residuals[own]) / (self.n_scores * max(1, behind / 2))
        cdef double share = 1 / max(self.reach, behind)
        for k in range(self.n_scores):
            self.curvatures.data[at * self.width + k] = share * fabs(residuals[k])

    cdef int find_rates(self) except -1 nogil:
        """Add the mini-batch to the history, and from that set the rates, means and shrinkages."""
        cdef Py_ssize_t i, j, n_columns = self.n_features
        # The same three arrays first hold the mini-batch's moments.
        cdef double *first = self.column_values.zeroed(3 * n_columns + 1)
        cdef double *second = first + n_columns
        cdef double *counts = second + n_columns + 1
        cdef const Py_ssize_t *columns = self.batch.columns
        cdef Column *column
        cdef bint first_pass = self.n_repeats == 0
        cdef double mean, variance, penalty, count, stride, shrinkage, curvature, check = 0
        self.means, self.rates, self.shrinkages = first, second, counts

        self.batch.add_moments(self.row_curvatures.data, first, second, counts)
        for i in range(self.batch.n_rows):
            self.all_rows.first += self.batch.data.weights[i]
            self.all_rows.second += self.row_curvatures.data[i]
        self.all_rows.count += first_pass * self.batch.n_rows
        # Rows that an earlier fit saw are taken to resemble those of the stream.
        cdef double scale = 1 + self.inherited / self.all_rows.first, passes = 1 + self.n_repeats

        for j in range(n_columns):
            column = self.columns + columns[j]
            column.first += first[j]
            column.second += second[j]
            column.count += first_pass * counts[j]
            mean = self.mean_of(column)
            variance = scale * max(column.second - mean * column.first, 1e-13 * column.second)
            penalty = self.strength * (1 if self.factors is None else self.factors[columns[j]])
            count = max(1, scale * column.count)
            stride = stride_after(count * passes)
            # A column's penalty is shared among its non-zeros. In a first pass, the shorter steps
            # that it causes already account for part of it.
            shrinkage = penalty * counts[j]
            if first_pass and penalty > 0:
                shrinkage *= (1 - stride) * variance / (count * (variance + penalty))
            else:
                shrinkage /= count
            curvature = penalty + shrinkage + stride * (variance + (passes - 1) * penalty)
            first[j], counts[j] = mean, shrinkage
            second[j] = 1 / curvature if curvature > 1e-300 else 0
            check += column.second
        stride = stride_after(scale * self.all_rows.count * passes)
        curvature = stride * scale * self.all_rows.second
        self.rates[n_columns] = self.fit_intercept / curvature if curvature > 1e-300 else 0
        if check > LARGEST and not self.checked:
            with gil:
                self.rows.refuse_unusable(LARGEST)
            self.checked = True
        return self.require_finite(check)

    cdef double find_direction(self) noexcept nogil:
        """Replace `coef` with the step. Returns its product with the gradient."""
        cdef Py_ssize_t n_columns = self.n_features, width = self.width, j, k, start
        cdef double *slope = self.gradient.data
        cdef double *step = self.coef.data
        cdef const double *intercept_slope = slope + n_columns * width
        cdef double *intercept_step = step + n_columns * width
        cdef double rate, shrinkage
        cdef double held[8]
        for j in range(n_columns):
            rate, shrinkage = self.rates[j], self.shrinkages[j]
            if width == 1:
                slope[j] += shrinkage * step[j] - self.means[j] * intercept_slope[0]
                step[j] = rate * slope[j]
                continue
            if self.means[j]:
                simd.axpy(-self.means[j], intercept_slope, slope + j * width, width)
            for start in range(j * width, (j + 1) * width, 8):
                for k in range(8):
                    held[k] = slope[start + k] + shrinkage * step[start + k]
                for k in range(8):
                    slope[start + k] = held[k]
                for k in range(8):
                    step[start + k] = rate * held[k]
        for k in range(width):
            intercept_step[k] = self.rates[n_columns] * intercept_slope[k]
        cdef double descent = simd.dot(slope, step, (n_columns + 1) * width)
        # That was the step for centred columns. For X as it is, the intercept makes up the change.
        if width == 1:
            intercept_step[0] -= simd.dot(self.means, step, n_columns)
        for j in range(n_columns if width > 1 else 0):
            if self.means[j]:
                simd.axpy(-self.means[j], step + j * width, intercept_step, width)
        return descent

    cdef double curvature_along_direction(self) noexcept nogil:
        cdef RowData bare = RowData(NULL, NULL, NULL, NULL)
        cdef Py_ssize_t start, i, k
        cdef const double *change
        cdef const double *curvatures
        cdef double total = 0
        for start in range(0, self.batch.n_rows, 1024):
            self.aim(start)
            self.score(self.batch.design, &bare, &self.block, self.coef.data, self.lane.scores)
            for i in range(self.block.count):
                change = self.lane.scores + i * self.width
                curvatures = self.curvatures.data + (start + i) * self.width
                for k in range(self.n_scores):
                    total += curvatures[k] * change[k] * change[k]
        return total

    cdef void move(self, double length) noexcept nogil:
        cdef Py_ssize_t j, n_scores = self.n_scores, width = self.width
        cdef const Py_ssize_t *columns = self.batch.columns
        cdef const double *step = self.coef.data
        cdef double *theta = &self.theta[0, 0]
        for j in range(self.n_features):
            if width == 1:
                theta[columns[j]] -= length * step[j]
            else:
                simd.axpy(-length, step + j * width, theta + columns[j] * n_scores, n_scores)
        simd.axpy(-length, step + self.n_features * width, &self.intercept[0], n_scores)

    def objective(self):
        cdef Objective objective = Objective(self.rows, True, False)
        coef = np.asarray(self.theta)
        cdef double[::1] theta = np.append(coef, self.intercept), gradient = zeros(objective.size)
        with nogil:
            objective.evaluate(&theta[0], &gradient[0])
        if not isfinite(objective.loss):
            self.rows.refuse_unusable(LARGEST)
        squares = np.einsum("jk,jk->j", coef, coef)
        if self.factors is not None:
            squares *= self.factors
        return objective.loss + self.strength * objective.unit * squares.sum() / 2


def distant_centres(Rows rows not None):
    cdef Py_ssize_t n_features = rows.n_features
    centre = np.asarray(robust_centre(rows))
    columns = np.flatnonzero(centre)
    if not columns.size:
        return columns, np.zeros(0)
    values = np.reshape(rows.typical_rows(9), (9, n_features + 1))[:, columns]
    spread = np.sort(np.abs(values - centre[columns]), axis=0)[6]
    columns = columns[np.abs(centre[columns]) > FAR * np.where(spread > 0, spread, 1)]
    return columns, centre[columns]
