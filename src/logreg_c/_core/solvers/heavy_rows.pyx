"""The few sparse rows that outweigh the rest, such as long documents."""

import numpy as np

cimport cython
from libc.math cimport sqrt

from logreg_c._core.kernels cimport simd
from logreg_c._core.memory cimport zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.sparse cimport Sparse

cdef enum:
    COUNT = 96

cdef double HEAVY = 8  # times the average row


cdef inline void add_scaled(double alpha, const double *x, double *y, Py_ssize_t n) noexcept nogil:
    if n == 1:
        y[0] += alpha * x[0]
    else:
        simd.axpy(alpha, x, y, n)


@cython.final
cdef class HeavyRows(LowRank):
    def __init__(self, Objective objective):
        LowRank.__init__(self, objective)
        self.norms = zeros(objective.rows.n_rows)
        with nogil:
            (<Sparse>objective.rows.design).find_squared_norms(&self.norms[0])

    cdef int choose(self, const double *inverses) except -1:
        cdef Py_ssize_t n_rows = self.norms.shape[0], n_scores = self.objective.n_scores, i, k
        cdef double[::1] loads = zeros(n_rows)
        self.design = None
        with nogil:
            self.curvatures.update()
            for k in range(n_scores):
                for i in range(n_rows):
                    loads[i] += self.curvatures.of(i, k) * self.norms[i]
        if n_rows < HEAVY * COUNT:
            return 0
        rows = np.argpartition(loads, -COUNT)[n_rows - COUNT:]
        if not np.take(loads, rows).mean() > HEAVY * np.mean(loads):
            return 0
        cdef Sparse design = (<Sparse>self.objective.rows.design).of_rows(rows)
        self.columns = Columns(design)
        slots = np.asarray(<int[:design.n_features]>self.columns.slots)
        slots[design.owner[1]] = True
        features = np.flatnonzero(slots)
        self.adopt(design.restricted(features), features)
        for i, row in enumerate(rows):
            for k in range(n_scores):
                self.roots.data[i * n_scores + k] = sqrt(max(self.curvatures.of(row, k), 0))
        return self.columns.gather()

    cdef void remove_from(self, double *moments) noexcept nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef double *squares = moments + (self.objective.n_features + 1) * width
        cdef Py_ssize_t place, at, k, j
        cdef double pull
        for place in range(self.features.shape[0]):
            for at in range(self.columns.starts[place + 1], self.columns.starts[place + 2]):
                for k in range(n_scores):
                    j = self.features[place] * width + k
                    pull = self.roots.data[self.columns.rows[at] * n_scores + k] ** 2
                    pull *= self.columns.values[at]
                    moments[j] -= pull
                    squares[j] = max(squares[j] - pull * self.columns.values[at], 1e-9 * squares[j])

    cdef int multiply(self, const double *inverses, double *products) except -1 nogil:
        cdef const double *values = self.columns.values
        cdef const int *rows = self.columns.rows
        cdef Py_ssize_t n_scores = self.objective.n_scores, place, a, b
        for place in range(self.features.shape[0]):
            for a in range(self.columns.starts[place + 1], self.columns.starts[place + 2]):
                for b in range(a, self.columns.starts[place + 2]):
                    add_scaled(
                        values[a] * values[b] * (1 + (b > a and rows[a] == rows[b])),
                        inverses + self.features[place] * n_scores,
                        products + (rows[a] * COUNT + rows[b]) * n_scores, n_scores,
                    )
        return 0
