"""The mean log loss of some rows, its gradient, and the moments of columns under its curvature.

A model, theta, is one flat vector: (features + 1) x scores, with the intercepts last.
"""

from libc.string cimport memcpy, memset

from logreg_c._core.kernels cimport ABSOLUTE, PLAIN, SQUARE, LossBlock, simd
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.sweep cimport copy_rows, pass_work
from logreg_c._core.threads cimport assign


cdef class LossTask(Task):
    cdef void apply_loss(
        self, const RowData *data, const Block *block, Lane *lane, double *previous, double *sums
    ) noexcept nogil:
        """From the lane's scores to its residuals and curvatures.

        `sums` gains each score's total curvature, and then, at `width`, the loss.
        """
        cdef const double *weights = data.weights + block.start if data.weights else NULL
        cdef LossBlock rows = LossBlock(
            count=block.count, n_scores=self.n_scores, width=self.width, scores=lane.scores,
            targets=data.targets + block.start,
            weights=weights,
            unit=self.unit, previous=previous, residuals=lane.residuals, curvatures=lane.curvatures,
            loss=sums + self.width, curvature_totals=sums, peaks=&lane.peaks[0],
            scratch=lane.for_loss,
        )
        if self.width == 1:
            simd.binary_loss(&rows)
        else:
            simd.softmax_loss(&rows)

    cdef void find_curvatures(
        self, Design design, const RowData *data, Block *block, Lane *lane, double *sums
    ) noexcept nogil:
        cdef Lane view = lane[0]
        if self.from_cache:
            view.scores = data.cache + block.start * self.width
        else:
            self.score(design, data, block, self.coef.data, lane.scores)
        self.apply_loss(data, block, &view, NULL, sums)


cdef class Gradient(LossTask):
    """Totals: the gradient, then the sums of `apply_loss`. Peaks: change since the last point."""

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef double *previous = NULL
        block.used_twice = not self.from_cache
        if self.from_cache:
            memcpy(lane.scores, data.cache + block.start * self.width, 8 * block.count * self.width)
        else:
            self.score(design, data, block, self.coef.data, lane.scores)
        if data.cache:
            previous = data.cache + block.start * self.width
            if self.is_first:  # a new page that is read before it is written faults twice
                memset(previous, 0, 8 * block.count * self.width)
        elif self.compares:
            previous = lane.earlier
            self.score(design, data, block, self.earlier.data, previous)
        lane.curvatures = NULL  # their totals are enough
        self.apply_loss(data, block, lane, previous, lane.totals + self.coef.size)
        if self.has_intercept:
            self.accumulate(design, block, PLAIN, lane.residuals, lane.totals)
        else:
            design.accumulate(block, PLAIN, lane.residuals, lane.totals)


cdef class Moments(LossTask):
    """Totals, for each variable: curvature times x; times x squared; if `with_sizes`, times |x|."""

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t size = (self.n_features + 1) * self.width, i
        self.find_curvatures(
            design, data, block, lane, lane.totals + self.n_totals - self.width - 1
        )
        for i in range(block.count * self.width if self.with_sizes else 0):
            lane.curvatures[i] += 1e-200  # so that every column has a size
        self.accumulate(design, block, PLAIN, lane.curvatures, lane.totals)
        self.accumulate(design, block, SQUARE, lane.curvatures, lane.totals + size)
        if self.with_sizes:
            self.accumulate(design, block, ABSOLUTE, lane.curvatures, lane.totals + 2 * size)


cdef class Sizes(Task):
    """Totals: for each column, the sum of |x| over the rows with weight, then that of x squared."""

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(block.count):
            lane.scores[i] = data.weights[block.start + i] > 0 if data.weights else 1
        self.accumulate(design, block, ABSOLUTE, lane.scores, lane.totals)
        self.accumulate(design, block, SQUARE, lane.scores, lane.totals + self.n_features + 1)


cdef class Objective:
    """With `tracks_change`, each evaluation also measures how far the rows moved since the last."""

    def __init__(self, Rows rows not None, bint fit_intercept, bint tracks_change=True):
        self.rows, self.constant, self.unit = rows, fit_intercept, 1 / rows.total_weight
        self.n_features, self.n_scores = rows.n_features, rows.n_scores
        self.size = (self.n_features + 1) * self.n_scores
        self.gradient_task = Gradient.__new__(Gradient)
        self.gradient_task.shape(self.n_features, self.n_scores)
        self.gradient_task.unit, self.gradient_task.earlier = self.unit, new_buffer()
        self.width = self.gradient_task.width
        self.gradient_task.n_totals = (self.n_features + 2) * self.width + 1
        self.gradient_task.has_intercept = fit_intercept
        self.curvature_totals = zeros(self.n_scores)
        self.pass_work = pass_work(rows.design, self.width) / rows.stride + 3. * self.size
        if rows.remote:  # a round trip, of about 20 ms
            self.pass_work += 1e8
        self.tracks_change = tracks_change
        if tracks_change:
            rows.keep_scores()

    cdef int evaluate(self, const double *theta, double *gradient) except -1 nogil:
        """Set `loss`, the changes and `curvature_totals`, and write the gradient."""
        cdef Py_ssize_t padded_size = (self.n_features + 1) * self.width
        self.gradient_task.compares = (
            self.tracks_change and self.evaluated and not self.rows.data.cache
        )
        self.gradient_task.is_first = not (self.evaluated or self.gradient_task.from_cache)
        if self.gradient_task.compares:
            memcpy(
                self.gradient_task.earlier.resize(padded_size), self.evaluated_point(),
                8 * padded_size,
            )
        self.gradient_task.load(self.gradient_task.coef, theta)
        cdef const double *totals = self.rows.run(self.gradient_task)
        copy_rows(totals, self.width, gradient, self.n_scores, self.n_features + 1, self.n_scores)
        memcpy(self.curvature_totals.data, totals + padded_size, 8 * self.n_scores)
        self.loss = totals[padded_size + self.width]
        self.probability_change = self.rows.peaks[0] if self.evaluated else 1
        self.margin_change = self.rows.peaks[1] if self.evaluated else 1000
        self.largest_margin_change = max(self.largest_margin_change, self.rows.peaks[1])
        self.evaluated, self.gradient_task.from_cache = True, False
        return 0

    cdef void borrow_scores(self, Objective other) noexcept nogil:
        """The next evaluation is of the model that `other` saw last, on fewer columns."""
        if self.rows.data.cache and other.rows.data.cache:
            assign(1, other.rows.data.cache, self.rows.data.cache, self.rows.cache.size)
            self.gradient_task.from_cache, self.evaluated = True, False

    cdef double *evaluated_point(self) noexcept nogil:
        """The last theta, padded to `width`."""
        return self.gradient_task.coef.data

    cdef int prepare(self, LossTask task) except -1 nogil:
        """Make a task measure curvature at the point last evaluated."""
        cdef Py_ssize_t size = self.gradient_task.coef.size
        task.unit, task.from_cache = self.unit, self.rows.data.cache != NULL
        if not task.from_cache:
            memcpy(task.coef.resize(size), self.evaluated_point(), 8 * size)
        return 0

    cdef const double *moments(self, bint with_sizes) except NULL nogil:
        """The totals of `Moments` at the point last evaluated, padded to `width`."""
        if self.moments_task is None:
            with gil:
                self.moments_task = Moments.__new__(Moments)
                self.moments_task.shape(self.n_features, self.n_scores)
        self.prepare(self.moments_task)
        self.moments_task.unpacks = True
        self.moments_task.with_sizes = with_sizes
        self.moments_task.n_totals = ((2 + with_sizes) * (self.n_features + 1) + 1) * self.width + 1
        return self.rows.run(self.moments_task)

    cdef double find_extents(self, double *extents) except -1 nogil:
        """Write the typical size of each column where it is not at its centre, the ones included.

        Returns the fewest rows, in effect, in which any column is away from its centre.
        """
        if self.sizes_task is None:
            with gil:
                self.sizes_task = Sizes.__new__(Sizes)
                self.sizes_task.shape(self.n_features, 1)
        self.sizes_task.n_totals, self.sizes_task.unpacks = 2 * self.n_features + 2, True
        cdef const double *sums = self.rows.run(self.sizes_task)
        cdef Py_ssize_t j, count = self.n_features + 1
        cdef double fewest = sums[count - 1]
        for j in range(count):
            extents[j] = sums[count + j] / sums[j] if sums[count + j] > 0 else sums[j]
            fewest = min(fewest, sums[j] / extents[j] if extents[j] > 0 else 0)
        return fewest
