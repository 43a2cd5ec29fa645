"""The curvature of each row's loss, for the methods that work on rows in memory."""

cimport cython

from logreg_c._core.design cimport Block, Design
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.sweep cimport Lane, RowData


@cython.final
cdef class RowCurvatures(LossTask):
    def __init__(self, Objective objective):
        self.objective, self.n_rows, self.space = objective, objective.rows.n_rows, new_buffer()
        self.shape(objective.n_features, objective.n_scores)
        self.n_totals = self.width + 1
        self.weighted = self.space.resize(2 * self.n_rows * self.n_scores)
        self.probabilities = self.weighted + self.n_rows * self.n_scores

    cdef int update(self) except -1 nogil:
        """To the point last evaluated."""
        self.objective.prepare(self)
        self.objective.rows.run(self)
        return 0

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t i, k, row
        cdef double weight, probability
        self.find_curvatures(design, data, block, lane, lane.totals)
        for k in range(self.n_scores):
            for i in range(block.count):
                row = block.start + i
                if self.width == 1:
                    self.weighted[row] = lane.curvatures[i]
                    continue
                weight = self.unit * (data.weights[row] if data.weights else 1)
                probability = lane.residuals[i * self.width + k] / weight if weight else 0
                probability += weight > 0 and data.targets[row] == k
                self.probabilities[k * self.n_rows + row] = probability
                self.weighted[k * self.n_rows + row] = weight * probability
