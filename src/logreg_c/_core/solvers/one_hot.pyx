"""Groups of sparse columns that sum to one in every row, as the levels of a category do.

Adding a number to a group's coefficients, and taking it from the intercept, changes no score. Only
the penalty guides a solver along such a shift, so steps from a diagonal would crawl.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from logreg_c._core.kernels cimport Csr, index_at, value_at
from logreg_c._core.memory cimport zeros
from logreg_c._core.penalty cimport Terms, l1_of, l2_of
from logreg_c._core.sparse cimport Sparse
from logreg_c._core.threads cimport interrupted, over_range

# How much further than the diagonal says that a shift may go. A longer one is bent by many kinks.
cdef double FLATTEST_AMONG_KINKS = 30


# Of a set of rows, in which each may come several times. Equal tallies mean equal sets.
cdef struct Tally:
    uint64_t count, checksum


cdef inline uint64_t scrambled(uint64_t value) noexcept nogil:
    for _ in range(3):
        value = (value ^ (value >> 31)) * 0x9E3779B97F4A7C15ULL + 1
    return value


cdef int tally_columns(
    Objective objective, Py_ssize_t most_rows, Tally *columns, Tally *whole
) except -1 nogil:
    """Over the first rows that have weight. A value other than 0 or 1 spoils its checksum."""
    cdef Csr csr = (<Sparse>objective.rows.design).csr
    cdef const double *weights = objective.rows.data.weights
    cdef Py_ssize_t row, at
    cdef uint64_t code
    cdef double value
    cdef Tally *column
    for row in range(objective.rows.n_rows):
        if weights and weights[row] == 0:
            continue
        code = scrambled(row)
        for at in range(
            index_at(csr.indptr, csr.long_indices, row),
            index_at(csr.indptr, csr.long_indices, row + 1),
        ):
            column = columns + index_at(csr.indices, csr.long_indices, at)
            value = value_at(csr.data, csr.single, at)
            column.count += value != 0
            column.checksum += code if value == 1 else <uint64_t>(value != 0)
        whole.count, whole.checksum = whole.count + 1, whole.checksum + code
        if whole.count == <uint64_t>most_rows:
            break
        if whole.count % 16384 == 0 and interrupted():
            return -1
    return 0


cdef list find_groups(Objective objective, Py_ssize_t most_rows):
    """The occupied columns of each run of neighbours that has a single 1 in each of these rows."""
    cdef Buffer space = zeros(2 * objective.n_features)
    cdef Tally *columns = <Tally *>space.data
    cdef Tally whole = Tally(0, 0), run = Tally(0, 0)
    cdef Py_ssize_t first = 0, last
    with nogil:
        tally_columns(objective, most_rows, columns, &whole)
    groups = []
    for last in range(objective.n_features):
        run = Tally(run.count + columns[last].count, run.checksum + columns[last].checksum)
        while run.count > whole.count:
            run = Tally(run.count - columns[first].count, run.checksum - columns[first].checksum)
            first += 1
        if run.count == whole.count and run.checksum == whole.checksum:
            counts = np.asarray(space).view(np.uint64)[2 * first:2 * last + 2:2]
            groups.append(first + np.flatnonzero(counts))
            first, run = last + 1, Tally(0, 0)
    return groups


# Work on each group in each class. Number `g * n_scores + k` is group g in class k.
cdef struct Job:
    Terms terms
    Py_ssize_t n_scores, n_levels
    const Py_ssize_t *levels
    const Py_ssize_t *starts
    double *vector
    const double *intercepts
    const double *inverses  # zero for a variable held at a kink
    const double *unrestrained
    const double *means
    double *shifts
    double *pulls  # what each shift takes from the intercept
    Py_ssize_t *kinks


cdef void find_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    """To the loss, a shift of the free levels is the opposite shift of the held ones."""
    cdef Job job = (<Job *>context)[0]
    cdef Py_ssize_t number, group, k, at, j
    cdef double curvature, assumed, slope, share, gain
    for number in range(start, stop):
        group, k = number // job.n_scores, number % job.n_scores
        curvature = assumed = slope = share = 0
        for at in range(job.starts[group], job.starts[group + 1]):
            j = job.levels[at] * job.n_scores + k
            if job.inverses[j]:
                curvature, assumed = curvature + l2_of(&job.terms, j), assumed + 1 / job.inverses[j]
                slope, share = slope + job.vector[j], share + job.means[j]
            else:
                curvature += 1 / job.unrestrained[j]
        slope -= share * job.intercepts[k]
        gain = 1 / curvature - 1 / assumed if 1e-10 * assumed < curvature < assumed else 0
        if gain and (job.terms.l1 or job.terms.lower):
            gain = min(gain, FLATTEST_AMONG_KINKS / assumed)
        job.shifts[number], job.pulls[number] = gain * slope, gain * slope * share
        sums[0] += gain * slope * slope


cdef void add_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Job job = (<Job *>context)[0]
    cdef Py_ssize_t number, group, at, j
    for number in range(start, stop):
        group = number // job.n_scores
        for at in range(job.starts[group], job.starts[group + 1] if job.shifts[number] else 0):
            j = job.levels[at] * job.n_scores + number % job.n_scores
            if job.inverses == NULL or job.inverses[j]:
                job.vector[j] += job.shifts[number]


cdef double best_distance(
    const Job *job, Py_ssize_t *kinks, Py_ssize_t count, double slope, double curvature
) noexcept nogil:
    """Where a falling penalty turns, as the variables in `kinks` pass zero. It is a selection."""
    cdef double turn = INFINITY, pivot, jump
    cdef Py_ssize_t i, kept
    cdef bint passed
    while count:
        pivot, jump, kept = fabs(job.vector[kinks[scrambled(count) % count]]), 0, 0
        for i in range(count):
            jump += 2 * l1_of(&job.terms, kinks[i]) * (fabs(job.vector[kinks[i]]) <= pivot)
        passed = slope + jump + curvature * pivot < -1e-9 * jump
        if passed:
            slope += jump
        else:
            turn = pivot
        for i in range(count):
            kinks[kept] = kinks[i]
            kept += (fabs(job.vector[kinks[i]]) - pivot) * (1 if passed else -1) > 0
        count = kept
    if curvature:
        return min(turn, -slope / curvature)
    return turn if turn < INFINITY else 0


cdef void balance_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Job job = (<Job *>context)[0]
    cdef Py_ssize_t number, group, k, at, j, count
    cdef Py_ssize_t *kinks
    cdef double slope, resistance, scale, curvature, way, l1, value
    for number in range(start, stop):
        group, k = number // job.n_scores, number % job.n_scores
        slope = resistance = scale = curvature = 0
        for at in range(job.starts[group], job.starts[group + 1]):
            j = job.levels[at] * job.n_scores + k
            l1, value = l1_of(&job.terms, j), job.vector[j]
            slope += l1 * ((value > 0) - (value < 0)) + l2_of(&job.terms, j) * value
            resistance, scale = resistance + l1 * (value == 0), scale + l1
            curvature += l2_of(&job.terms, j)
        job.shifts[number] = job.pulls[number] = 0
        if not fabs(slope) - resistance > 1e-12 * scale:
            continue
        way, count = -1 if slope > 0 else 1, 0
        kinks = job.kinks + k * job.n_levels + job.starts[group]
        for at in range(job.starts[group], job.starts[group + 1]):
            kinks[count] = job.levels[at] * job.n_scores + k
            count += way * job.vector[kinks[count]] < 0
        job.shifts[number] = job.pulls[number] = way * best_distance(
            &job, kinks, count, resistance - fabs(slope), curvature
        )


@cython.final
cdef class OneHotGroups:
    """For sparse rows in memory, and an intercept that has no penalty."""

    def __init__(self, Objective objective, Penalty penalty):
        self.objective, self.penalty = objective, penalty
        groups = find_groups(objective, 32) and find_groups(objective, objective.rows.n_rows)
        self.count = len(groups)
        if groups:
            self.levels = np.concatenate(groups)
            self.starts = np.cumsum([0] + [len(group) for group in groups], dtype=np.intp)
            self.shifts = zeros(self.count * objective.n_scores)
            self.pulls = zeros(self.count * objective.n_scores)
            self.kinks = zeros(0 if penalty.is_smooth() else objective.size)

    cdef double visit(
        self, Span function, double *vector, const double *inverses, const double *unrestrained,
        const double *means,
    ) noexcept nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, n_levels = self.levels.shape[0]
        cdef Job job = Job(
            self.penalty.terms, n_scores, n_levels, &self.levels[0], &self.starts[0], vector,
            vector + self.objective.size - n_scores, inverses, unrestrained, means,
            self.shifts.data, self.pulls.data, <Py_ssize_t *>self.kinks.data,
        )
        return over_range(function, &job, self.count * n_scores, 8. * n_levels / self.count).of[0]

    cdef double find_shifts(
        self, const double *vector, const double *inverses, const double *unrestrained,
        const double *means,
    ) noexcept nogil:
        """Find what a diagonal's solution lacks. Returns the product of that with the vector."""
        return self.visit(find_span, <double *>vector, inverses, unrestrained, means)

    cdef void add_shifts(self, double *vector, const double *inverses) noexcept nogil:
        """Those last found, to the levels that have an inverse; or with null, to all."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, number
        self.visit(add_span, vector, inverses, NULL, NULL)
        for number in range(self.count * n_scores):
            vector[self.objective.size - n_scores + number % n_scores] -= self.pulls.data[number]

    cdef void balance(self, double *theta) noexcept nogil:
        """Under L1, shift each group to where its penalty is least."""
        if self.penalty.terms.l1 and not self.penalty.terms.lower:
            self.visit(balance_span, theta, NULL, NULL, NULL)
            self.add_shifts(theta, NULL)
