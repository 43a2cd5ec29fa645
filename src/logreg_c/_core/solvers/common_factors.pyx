"""The few factors that many dense columns share, as in embeddings, spectra and gene expression.

They come from Nystrom's approximation, H P (P' H P)^-1 P' H, which takes one pass and never exceeds
H. The probes P are some of the rows, since those already lean towards the factors.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt

from logreg_c._core.cholesky cimport factorise, solve_lower
from logreg_c._core.dense cimport Dense
from logreg_c._core.design cimport Block, Design
from logreg_c._core.kernels cimport PLAIN, matrix_size, matrix_step, simd
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.sweep cimport Lane, RowData, Task, sweep

cdef enum:
    PROBES = 24  # the first is the intercept, which centres the others
    COUNT = PROBES - 1

cdef double OUTSTANDING = 3  # times the share of the variance that they would explain by chance


cdef class Product(Task):
    """Totals: [X, 1]' weights [X, 1] coef."""

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t i, k
        block.used_twice = True
        self.score(design, data, block, self.coef.data, lane.scores)
        for i in range(block.count):
            for k in range(PROBES):
                lane.scores[i * PROBES + k] *= data.weights[block.start + i]
        self.accumulate(design, block, PLAIN, lane.scores, lane.totals)


@cython.final
cdef class CommonFactors(LowRank):
    cdef int choose(self, const double *inverses) except -1:
        """They hardly change with the curvature, so they are found only once."""
        cdef Py_ssize_t n_features = self.objective.n_features
        if self.has_looked:
            return 0
        cdef double n_rows = self.find_loadings(self.find_probes(inverses))
        self.has_looked, self.unexplained = True, new_buffer()
        loadings = np.asarray(self.loadings).reshape(-1, PROBES)[:n_features, 1:]
        variances = self.find_variances()
        with np.errstate(all="ignore"):
            explained = np.square(loadings).sum(axis=1) / variances
        explained = np.where(variances > 0, explained, 0)
        if explained.mean() > min(OUTSTANDING * COUNT * (1. / n_features + 1. / n_rows), 0.5):
            self.unexplained.resize(n_features)
            np.asarray(self.unexplained)[:] = np.clip(1 - explained, 1e-3, 1)
            self.adopt(Dense(loadings.T.copy()), np.arange(n_features))
        return 0

    cdef object find_variances(self):
        """Of each column, under the curvature of all classes together."""
        cdef Py_ssize_t size = self.objective.n_features + 1, width = self.objective.width
        cdef const double *moments
        with nogil:
            moments = self.objective.moments(False)
        sums = np.asarray(<double[:2 * size * width]><double *>moments).reshape(2, size, width)
        first, second = sums[:, :, :self.objective.n_scores].sum(axis=2)
        with np.errstate(all="ignore"):
            return (second / first[size - 1] - (first / first[size - 1]) ** 2)[:size - 1]

    cdef Buffer find_probes(self, const double *inverses):
        """Differences of typical rows, in the diagonal's units."""
        cdef Py_ssize_t size = self.objective.n_features + 1, n_scores = self.objective.n_scores
        cdef Buffer rows = self.objective.rows.typical_rows(PROBES), probes = zeros(size * PROBES)
        cdef Py_ssize_t j, a
        for j in range(size - 1):
            for a in range(1, PROBES):
                probes.data[j * PROBES + a] = (
                    (rows.data[a * size + j] - rows.data[j]) * inverses[j * n_scores]
                )
        probes.data[(size - 1) * PROBES] = 1
        return probes

    cdef double find_loadings(self, Buffer probes) except -1:
        """Returns the number of rows that, in effect, hold the curvature."""
        cdef Py_ssize_t size = self.objective.n_features + 1, n_rows = self.objective.rows.n_rows
        cdef Py_ssize_t i, k, step = matrix_step(PROBES)
        cdef Buffer weights = zeros(n_rows), small = zeros(PROBES * PROBES)
        cdef Buffer factor = zeros(matrix_size(PROBES)), space = new_buffer()
        cdef RowData data = RowData(NULL, weights.data, NULL, NULL)
        cdef double total = 1e-300
        cdef double scratch[PROBES]
        cdef double *loadings
        cdef Product task = Product.__new__(Product)
        task.shape(size - 1, PROBES)
        task.coef, task.n_totals = probes, size * PROBES
        with nogil:
            self.curvatures.update()
            for k in range(self.objective.n_scores):
                total += self.objective.curvature_totals.data[k]
                for i in range(n_rows):
                    weights.data[i] += self.curvatures.of(i, k)
            for i in range(n_rows):
                weights.data[i] /= total
            loadings = sweep(task, self.objective.rows.design, &data, 1, space, scratch)
            simd.multiply(
                PROBES, PROBES, size, probes.data, 1, PROBES, loadings, small.data, PROBES, NULL
            )
            for i in range(PROBES):
                simd.axpy(1, small.data + i * PROBES, factor.data + i * step, PROBES)
            factorise(factor.data, PROBES, 1e-9, scratch, False)
            for i in range(size):
                solve_lower(factor.data, PROBES, loadings + i * PROBES)
        self.loadings = zeros(size * PROBES)
        simd.axpy(1, loadings, self.loadings.data, size * PROBES)
        return 1 / (simd.dot(weights.data, weights.data, n_rows) + 1e-300)

    cdef void remove_from(self, double *moments) noexcept nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef Py_ssize_t n_features = self.objective.n_features, j, k, at
        cdef const double *totals = moments + n_features * width
        cdef double *squares = moments + (n_features + 1) * width
        cdef double of_mean
        for j in range(COUNT * n_scores):
            self.roots.data[j] = sqrt(totals[j % n_scores])
        for j in range(n_features):
            for k in range(n_scores):
                at = j * width + k
                of_mean = moments[at] * (moments[at] / (totals[k] + 1e-300))
                squares[at] = of_mean + self.unexplained.data[j] * (squares[at] - of_mean)

    cdef int multiply(self, const double *inverses, double *products) except -1 nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, n_features = self.objective.n_features
        cdef const double *rows = <const double *>(<Dense>self.design).data
        cdef double *scaled = self.by_feature.data
        cdef Py_ssize_t j, k, a, b
        for k in range(n_scores):
            for a in range(COUNT):
                for j in range(n_features):
                    scaled[j] = rows[a * n_features + j] * inverses[j * n_scores + k]
                for b in range(a, COUNT):
                    products[(a * COUNT + b) * n_scores + k] = simd.dot(
                        scaled, rows + b * n_features, n_features
                    )
        return 0
