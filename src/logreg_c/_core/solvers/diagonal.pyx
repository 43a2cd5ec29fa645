"""The Hessian's diagonal, once each column is centred at its mean under the curvature.

Centring parts the columns from the intercept, and so from most of their correlation with each
other, without touching X.
"""

cimport cython

from logreg_c._core.kernels cimport PLAIN
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.penalty cimport Terms, l2_of
from logreg_c._core.threads cimport in_parallel, over_range, threads_for


cdef struct Build:
    Terms terms
    const double *moments
    double *means
    double *inverses
    Py_ssize_t n_features, n_scores, width
    double constant


cdef void build_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Build b = (<Build *>context)[0]
    cdef const double *squares = b.moments + (b.n_features + 1) * b.width
    cdef const double *intercept_inverses = b.inverses + b.n_features * b.n_scores
    cdef Py_ssize_t feature, k, j, at
    cdef double variance
    for feature in range(start, stop):
        for k in range(b.n_scores):
            j, at = feature * b.n_scores + k, feature * b.width + k
            b.means[j] = b.constant * b.moments[at] * intercept_inverses[k]
            variance = max(squares[at] - b.means[j] * b.moments[at], 1e-12 * squares[at])
            variance += l2_of(&b.terms, j)
            b.inverses[j] = 1 / variance if variance > 1e-300 else 1


cdef struct Solve:
    const double *means
    const double *inverses
    double *vector
    double *scratch
    Py_ssize_t size, run


cdef void solve_part(void *context, int part, int parts) noexcept nogil:
    cdef Solve s = (<Solve *>context)[0]
    cdef Py_ssize_t runs = (s.size + s.run - 1) // s.run, number, first, i
    cdef const double *intercepts = s.scratch
    cdef double *pulls = s.scratch + (part + 1) * s.run
    for i in range(s.run):
        pulls[i] = 0
    for number in range(runs * part // parts, runs * (part + 1) // parts):
        first = number * s.run
        for i in range(min(s.run, s.size - first)):
            s.vector[first + i] = (s.vector[first + i] - s.means[first + i] * intercepts[i]) * s.inverses[first + i]
            pulls[i] += s.means[first + i] * s.vector[first + i]


@cython.final
cdef class Diagonal:
    def __init__(self, Objective objective, Penalty penalty):
        self.objective, self.penalty = objective, penalty
        self.means, self.inverses, self.scratch = new_buffer(), new_buffer(), new_buffer()

    cdef int build(self, bint centre) except -1 nogil:
        """At the point last evaluated."""
        cdef Py_ssize_t size = self.objective.size, n_scores = self.objective.n_scores, k
        cdef double curvature
        cdef Build job = Build(
            self.penalty.terms, self.objective.moments(PLAIN), self.means.resize(size),
            self.inverses.resize(size), self.objective.n_features, n_scores, self.objective.width,
            self.objective.constant * centre,
        )
        self.scratch.resize((threads_for(1e300) + 1) * (n_scores + 128))
        for k in range(n_scores):
            curvature = job.moments[job.n_features * job.width + k] + l2_of(&job.terms, size - n_scores + k)
            job.inverses[size - n_scores + k] = 1 / curvature if curvature > 1e-300 else 1
        over_range(build_span, &job, job.n_features, 10 * n_scores)
        return 0

    cdef void solve(self, double *vector) noexcept nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, size = self.objective.size - n_scores, i
        # Runs of whole features, long enough to vectorise however few classes there are.
        cdef Solve job = Solve(
            self.means.data, self.inverses.data, vector, self.scratch.data, size, (128 // n_scores + 1) * n_scores
        )
        cdef int parts = <int>min(threads_for(4. * size), self.scratch.size // job.run - 1)
        for i in range(job.run):
            job.scratch[i] = vector[size + i % n_scores]
        in_parallel(solve_part, &job, parts)
        for i in range(n_scores):
            vector[size + i] *= job.inverses[size + i]
        for i in range(parts * job.run):
            vector[size + i % n_scores] -= job.scratch[job.run + i]
