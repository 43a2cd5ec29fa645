"""The mean log loss of some rows, its gradient, and the moments of columns under its curvature.

A model, theta, is one flat vector: (features + 1) x scores, with the intercepts last.
"""

from libc.string cimport memcpy, memset

from logreg_c._core.kernels cimport PLAIN, SQUARE, LossBlock, simd
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.sweep cimport copy_rows, pass_work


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

    cdef void visit(self, Design design, const RowData *data, Block *block, Lane *lane) noexcept nogil:
        cdef double *previous = NULL
        cdef Py_ssize_t following = block.following
        if self.width == 1:  # the transposed product, which finds the block in cache, prefetches
            block.following = block.start
        self.score(design, data, block, self.coef.data, lane.scores)
        if data.cache:
            previous = data.cache + block.start * self.width
        elif self.compares:
            previous = lane.earlier
            self.score(design, data, block, self.earlier.data, previous)
        self.apply_loss(data, block, lane, previous, lane.totals + self.coef.size)
        block.following = following
        self.accumulate(design, block, PLAIN, lane.residuals, lane.totals)


cdef class Moments(LossTask):
    """Totals: curvature times transform(x), then curvature times x squared, for each variable."""

    cdef void visit(self, Design design, const RowData *data, Block *block, Lane *lane) noexcept nogil:
        cdef Py_ssize_t size = (self.n_features + 1) * self.width
        self.find_curvatures(design, data, block, lane, lane.totals + 2 * size)
        self.accumulate(design, block, self.first_transform, lane.curvatures, lane.totals)
        self.accumulate(design, block, SQUARE, lane.curvatures, lane.totals + size)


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
        self.moments_task = Moments.__new__(Moments)
        self.moments_task.shape(self.n_features, self.n_scores)
        self.moments_task.n_totals = (2 * self.n_features + 3) * self.width + 1
        self.moments_task.unpacks = True
        self.curvature_totals = zeros(self.n_scores)
        self.pass_work = pass_work(rows.design, self.width) / rows.stride + 3. * self.size
        self.tracks_change = tracks_change
        if tracks_change:
            rows.keep_scores()

    cdef int evaluate(self, const double *theta, double *gradient) except -1 nogil:
        """Set `loss`, the changes and `curvature_totals`, and write the gradient."""
        cdef Py_ssize_t padded_size = (self.n_features + 1) * self.width
        self.gradient_task.compares = self.tracks_change and self.evaluated and not self.rows.data.cache
        if self.gradient_task.compares:
            memcpy(self.gradient_task.earlier.resize(padded_size), self.evaluated_point(), 8 * padded_size)
        self.gradient_task.load(self.gradient_task.coef, theta)
        cdef const double *totals = self.rows.run(self.gradient_task)
        copy_rows(totals, self.width, gradient, self.n_scores, self.n_features + 1, self.n_scores)
        if not self.constant:
            memset(gradient + self.size - self.n_scores, 0, 8 * self.n_scores)
        memcpy(self.curvature_totals.data, totals + padded_size, 8 * self.n_scores)
        self.loss = totals[padded_size + self.width]
        self.probability_change = self.rows.peaks[0] if self.evaluated else 1
        self.margin_change = self.rows.peaks[1] if self.evaluated else 1000
        self.evaluated = True
        return 0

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

    cdef const double *moments(self, int first_transform) except NULL nogil:
        """The totals of `Moments` at the point last evaluated, padded to `width`."""
        self.prepare(self.moments_task)
        self.moments_task.first_transform = first_transform
        return self.rows.run(self.moments_task)
