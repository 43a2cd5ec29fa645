"""A few directions of great curvature beside a diagonal: the model is the diagonal plus R'R.

A diagonal spreads such a direction's curvature over all its columns, and stiffens thousands of
directions where there is one. So it is left out, and put back by Woodbury's identity. A subclass
finds the directions.
"""

from libc.string cimport memset

from logreg_c._core.cholesky cimport factorise, solve_lower, solve_upper
from logreg_c._core.kernels cimport PLAIN, matrix_size, matrix_step, simd
from logreg_c._core.memory cimport new_buffer, zeros


cdef class LowRank:
    def __init__(self, Objective objective):
        self.objective, self.curvatures = objective, RowCurvatures(objective)
        self.factors = new_buffer()

    cdef int choose(self, const double *inverses) except -1:
        """Set `design`, at the point last evaluated. The `inverses` are the last diagonal's."""
        return 0

    cdef void remove_from(self, double *moments) noexcept nogil:
        """Take R'R out of the totals of `Moments`, except for those of the intercepts."""

    cdef int multiply(self, const double *inverses, double *products) except -1 nogil:
        """Add the upper triangle of design inverses design' to zeros, classes innermost."""
        return 0

    cdef int adopt(self, Design design, const Py_ssize_t[::1] features) except -1:
        cdef Py_ssize_t count = design.n_rows, n_scores = self.objective.n_scores
        cdef Py_ssize_t width = self.objective.width
        self.design, self.features = design, features
        self.roots, self.shares = zeros(count * n_scores), zeros(count * n_scores)
        self.by_row, self.by_feature = zeros(count * width), zeros(design.n_features * width)
        self.scratch = zeros(design.scratch_size(count) if width > 1 else 0)
        self.block = Block(
            start=0, count=count, following=0, used_twice=False, n_scores=n_scores, width=width,
            scratch=self.scratch.data, unpacked=False,
        )
        return 0

    cdef int build(self, const double *inverses) except -1 nogil:
        """For each class, factorise I + R inverses R'."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, count = self.design.n_rows, a, b, k
        cdef double *factor = self.factors.zeroed((matrix_size(count) + count * count) * n_scores)
        cdef double *products = factor + matrix_size(count) * n_scores
        cdef const double *roots = self.roots.data
        self.multiply(inverses, products)
        for k in range(n_scores):
            for a in range(count):
                for b in range(a, count):
                    factor[a * matrix_step(count) + b] = (a == b) + (
                        roots[a * n_scores + k] * roots[b * n_scores + k]
                        * products[(a * count + b) * n_scores + k]
                    )
            factorise(factor, count, 1e-9, self.shares.data, False)
            factor += matrix_size(count)
        return 0

    cdef double measure(self) noexcept nogil:
        """Put each class's R `by_feature`, half solved, in `shares`. Returns their squared norm."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef Py_ssize_t count = self.design.n_rows, i, k
        cdef double *products = <double *>memset(self.by_row.data, 0, 8 * self.by_row.size)
        cdef double *shares
        self.design.add_scores(&self.block, self.by_feature.data, products)
        for k in range(n_scores):
            shares = self.shares.data + count * k
            for i in range(count):
                shares[i] = products[i * width + k] * self.roots.data[i * n_scores + k]
            solve_lower(self.factors.data + k * matrix_size(count), count, shares)
        return simd.dot(self.shares.data, self.shares.data, count * n_scores)

    cdef double relief(
        self, const double *vector, const double *inverses, const double *means
    ) noexcept nogil:
        """How much R takes from a vector's squared norm by the diagonal alone."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef Py_ssize_t place, first, k
        cdef const double *intercepts = vector + self.objective.size - n_scores
        cdef double *solved = self.by_feature.data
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
        """From the solution by the diagonal alone to the solution with R."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, width = self.objective.width
        cdef Py_ssize_t count = self.design.n_rows, place, first, i, k
        cdef double *shares = self.shares.data
        cdef double *pulls = self.by_feature.data
        cdef double *intercepts = vector + self.objective.size - n_scores
        cdef double pull
        for place in range(self.features.shape[0]):
            for k in range(n_scores):
                pulls[place * width + k] = vector[self.features[place] * n_scores + k]
        self.measure()
        for k in range(n_scores):
            solve_upper(self.factors.data + k * matrix_size(count), count, shares + count * k)
            for i in range(count):
                self.by_row.data[i * width + k] = (
                    shares[count * k + i] * self.roots.data[i * n_scores + k]
                )
        memset(pulls, 0, 8 * self.by_feature.size)
        self.design.accumulate(&self.block, PLAIN, self.by_row.data, pulls)
        for place in range(self.features.shape[0]):
            first = self.features[place] * n_scores
            for k in range(n_scores):
                pull = pulls[place * width + k] * inverses[first + k]
                vector[first + k] -= pull
                intercepts[k] += pull * means[first + k]
