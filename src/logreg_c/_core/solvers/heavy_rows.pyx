"""The few sparse rows that outweigh the rest, such as long documents, beside a diagonal.

A diagonal spreads such a row's curvature over all its columns, and stiffens thousands of directions
where the row stiffens one. So they are left out of it, and put back by Woodbury's identity.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.string cimport memset

from logreg_c._core.cholesky cimport factorise, solve_lower, solve_upper
from logreg_c._core.kernels cimport PLAIN, matrix_size, matrix_step, simd
from logreg_c._core.memory cimport new_buffer, zeros

cdef enum:
    COUNT = 96

cdef double HEAVY = 8  # times the average row


cdef inline void add_scaled(double alpha, const double *x, double *y, Py_ssize_t n) noexcept nogil:
    if n == 1:
        y[0] += alpha * x[0]
    else:
        simd.axpy(alpha, x, y, n)


@cython.final
cdef class HeavyRows:
    def __init__(self, Objective objective):
        self.objective, self.curvatures = objective, RowCurvatures(objective)
        self.norms = zeros(objective.rows.n_rows)
        with nogil:
            (<Sparse>objective.rows.design).find_squared_norms(&self.norms[0])
        self.roots = zeros(COUNT * objective.n_scores)
        self.shares = zeros(COUNT * objective.n_scores)
        self.by_row, self.pulls = zeros(COUNT * objective.width), new_buffer()
        self.factors, self.products = new_buffer(), new_buffer()

    cdef int choose(self) except -1:
        """At the point last evaluated."""
        cdef Py_ssize_t n_rows = self.norms.shape[0], n_scores = self.objective.n_scores, i, k
        cdef double[::1] loads = zeros(n_rows)
        self.columns = None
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
        for i, row in enumerate(rows):
            for k in range(n_scores):
                self.roots.data[i * n_scores + k] = sqrt(max(self.curvatures.of(row, k), 0))
        cdef Sparse design = (<Sparse>self.objective.rows.design).of_rows(rows)
        self.columns = Columns(design)
        slots = np.asarray(<int[:design.n_features]>self.columns.slots)
        slots[design.owner[1]] = True
        self.features = np.flatnonzero(slots)
        self.design = design.restricted(self.features)
        self.pulls.zeroed(self.features.shape[0] * self.objective.width)
        return self.columns.gather()

    cdef void remove_from(self, double *moments) noexcept nogil:
        """Take the rows out of the totals of `Moments`, except for those of the intercepts."""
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

    cdef int build(self, const double *inverses) except -1 nogil:
        """For each class, I + R X inverses X' R, where R holds the roots of the curvatures."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, step = matrix_step(COUNT)
        cdef double *products = self.products.zeroed(COUNT * COUNT * n_scores)
        cdef double *factor = self.factors.zeroed(matrix_size(COUNT) * n_scores)
        cdef const double *values = self.columns.values
        cdef const int *rows = self.columns.rows
        cdef const double *roots = self.roots.data
        cdef double scratch[COUNT]
        cdef Py_ssize_t place, a, b, k
        for place in range(self.features.shape[0]):
            for a in range(self.columns.starts[place + 1], self.columns.starts[place + 2]):
                for b in range(a, self.columns.starts[place + 2]):
                    add_scaled(
                        values[a] * values[b] * (1 + (b > a and rows[a] == rows[b])),
                        inverses + self.features[place] * n_scores,
                        products + (rows[a] * COUNT + rows[b]) * n_scores, n_scores,
                    )
        for k in range(n_scores):
            for a in range(COUNT):
                for b in range(a, COUNT):
                    factor[a * step + b] = (a == b) + (
                        roots[a * n_scores + k] * roots[b * n_scores + k]
                        * products[(a * COUNT + b) * n_scores + k]
                    )
            factorise(factor, COUNT, 1e-9, scratch, False)
            factor += matrix_size(COUNT)
        return 0

    cdef double measure(self) noexcept nogil:
        """Put each class's R X pulls, half solved, in `shares`. Returns their squared norm."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef Py_ssize_t i, k
        cdef double *products = <double *>memset(self.by_row.data, 0, 8 * self.by_row.size)
        cdef double *shares
        simd.csr_scores(&self.design.csr, 0, COUNT, self.pulls.data, n_scores, width, products)
        for k in range(n_scores):
            shares = self.shares.data + COUNT * k
            for i in range(COUNT):
                shares[i] = products[i * width + k] * self.roots.data[i * n_scores + k]
            solve_lower(self.factors.data + k * matrix_size(COUNT), COUNT, shares)
        return simd.dot(self.shares.data, self.shares.data, COUNT * n_scores)

    cdef double relief(
        self, const double *vector, const double *inverses, const double *means
    ) noexcept nogil:
        """How much these rows take from a vector's squared norm by the diagonal alone."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef Py_ssize_t place, first, k
        cdef const double *intercepts = vector + self.objective.size - n_scores
        cdef double *solved = self.pulls.data
        for place in range(self.features.shape[0]):
            first = self.features[place] * n_scores
            for k in range(n_scores):
                solved[place * width + k] = inverses[first + k] * (
                    vector[first + k] - means[first + k] * intercepts[k]
                )
        return self.measure()

    cdef void correct(
        self, double *vector, const double *inverses, const double *means
    ) noexcept nogil:
        """From the solution by the diagonal alone to the solution with these rows."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef Py_ssize_t place, first, i, k
        cdef double *shares = self.shares.data
        cdef double *by_row = self.by_row.data
        cdef double *pulls = self.pulls.data
        cdef double *intercepts = vector + self.objective.size - n_scores
        cdef double pull
        for place in range(self.features.shape[0]):
            for k in range(n_scores):
                pulls[place * width + k] = vector[self.features[place] * n_scores + k]
        self.measure()
        for k in range(n_scores):
            solve_upper(self.factors.data + k * matrix_size(COUNT), COUNT, shares + COUNT * k)
            for i in range(COUNT):
                by_row[i * width + k] = shares[COUNT * k + i] * self.roots.data[i * n_scores + k]
        memset(pulls, 0, 8 * self.pulls.size)
        simd.csr_accumulate(&self.design.csr, 0, COUNT, PLAIN, by_row, n_scores, width, pulls)
        for place in range(self.features.shape[0]):
            first = self.features[place] * n_scores
            for k in range(n_scores):
                pull = pulls[place * width + k] * inverses[first + k]
                vector[first + k] -= pull
                intercepts[k] += pull * means[first + k]
