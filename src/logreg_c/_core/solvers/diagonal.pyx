"""The Hessian's diagonal, once each column is centred at its mean under the curvature.

Centring parts the columns from the intercept, and so from most of their correlation with each
other, without touching X.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memset

from logreg_c._core.memory cimport new_buffer
from logreg_c._core.penalty cimport Terms, is_interior, l2_of
from logreg_c._core.threads cimport assign, in_parallel, over_range, threads_for

REACH = 2
cdef double FLATTEST_SHIFT = 100  # how much further than the diagonal says that a shift may go


cdef struct Build:
    Terms terms
    const double *moments
    double *extents  # or null
    double *means
    double *inverses
    Py_ssize_t n_features, n_scores, width
    double constant


cdef void build_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Build b = (<Build *>context)[0]
    cdef const double *squares = b.moments + (b.n_features + 1) * b.width
    cdef const double *sizes = squares + (b.n_features + 1) * b.width
    cdef const double *intercept_inverses = b.inverses + b.n_features * b.n_scores
    cdef Py_ssize_t feature, k, j, at
    cdef double variance
    for feature in range(start, stop):
        for k in range(b.n_scores):
            j, at = feature * b.n_scores + k, feature * b.width + k
            b.means[j] = b.constant * b.moments[at] * intercept_inverses[k]
            variance = squares[at] - b.means[j] * b.moments[at]
            if variance < -1e-6 * squares[at]:  # sparse rows repeat it, and the squares fall short
                variance = squares[at]
            variance = max(variance, 1e-12 * squares[at]) + l2_of(&b.terms, j)
            if b.extents:
                b.extents[j] = squares[at] / sizes[at] if sizes[at] > 0 else 0
            b.inverses[j] = 1 / variance if variance > 1e-300 else 1


cdef struct Restraint:
    Terms terms
    const double *theta  # null if every variable is always free
    const double *slopes
    const double *extents  # or null
    double *unrestrained
    double *steepest
    double *inverses


cdef void restrain_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Restraint r = (<Restraint *>context)[0]
    cdef const double *source = r.inverses if r.extents else r.unrestrained
    cdef Py_ssize_t j
    for j in range(start, stop if r.extents else start):
        r.steepest[j] = max(0.7 * r.steepest[j] + 1e-280, fabs(r.slopes[j]))
        r.inverses[j] = min(r.unrestrained[j], REACH / (r.steepest[j] * r.extents[j] + 1e-300))
    for j in range(start, stop if r.theta else start):
        r.inverses[j] = source[j] if r.slopes[j] or is_interior(&r.terms, j, r.theta[j]) else 0


cdef struct Coupling:
    Terms terms
    const double *unrestrained
    const double *inverses  # zero for a variable held at a kink
    double *shifts
    Py_ssize_t n_scores


cdef void couple_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    """The inverse curvature that the diagonal misses along a shift of a feature's free classes.

    The loss cannot tell that shift from the opposite one of the held classes, and they often have
    far less curvature.
    """
    cdef Coupling c = (<Coupling *>context)[0]
    cdef Py_ssize_t feature, j
    cdef double held, free, ridge
    for feature in range(start, stop):
        held = free = ridge = 0
        for j in range(feature * c.n_scores, (feature + 1) * c.n_scores):
            if c.inverses[j]:
                free += 1 / c.inverses[j]
                ridge += l2_of(&c.terms, j)
            else:
                held += 1 / c.unrestrained[j]
        c.shifts[feature] = 0
        if held and held + ridge < free:
            c.shifts[feature] = min(1 / (held + ridge) - 1 / free, FLATTEST_SHIFT / free)


cdef struct Solve:
    const double *means
    const double *inverses
    const double *shifts  # or null
    double *vector
    double *scratch
    Py_ssize_t size, run, n_scores


cdef inline double free_sum(const Solve *s, Py_ssize_t feature) noexcept nogil:
    """Of the centred vector, over the feature's free classes."""
    cdef Py_ssize_t first = feature * s.n_scores, k
    cdef double total = 0
    for k in range(s.n_scores):
        if s.inverses[first + k]:
            total += s.vector[first + k] - s.means[first + k] * s.scratch[k]
    return total


cdef void add_shifts(const Solve *s, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """To the vector, before the inverses scale it."""
    cdef Py_ssize_t feature, j
    cdef double shift
    for feature in range(start // s.n_scores, stop // s.n_scores):
        if s.shifts[feature]:
            shift = s.shifts[feature] * free_sum(s, feature)
            for j in range(feature * s.n_scores, (feature + 1) * s.n_scores):
                if s.inverses[j]:
                    s.vector[j] += shift / s.inverses[j]


cdef double norm_of_shifts(const Solve *s, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t feature
    cdef double total = 0
    for feature in range(start // s.n_scores, stop // s.n_scores):
        if s.shifts[feature]:
            total += s.shifts[feature] * free_sum(s, feature) ** 2
    return total


cdef void solve_part(void *context, int part, int parts) noexcept nogil:
    cdef Solve s = (<Solve *>context)[0]
    cdef Py_ssize_t runs = (s.size + s.run - 1) // s.run, number, first, i
    cdef const double *intercepts = s.scratch
    cdef double *pulls = s.scratch + (part + 1) * s.run
    for i in range(s.run):
        pulls[i] = 0
    for number in range(runs * part // parts, runs * (part + 1) // parts):
        first = number * s.run
        if s.shifts:
            add_shifts(&s, first, min(first + s.run, s.size))
        for i in range(min(s.run, s.size - first)):
            s.vector[first + i] -= s.means[first + i] * intercepts[i]
            s.vector[first + i] *= s.inverses[first + i]
            pulls[i] += s.means[first + i] * s.vector[first + i]


cdef void norm_part(void *context, int part, int parts) noexcept nogil:
    cdef Solve s = (<Solve *>context)[0]
    cdef Py_ssize_t runs = (s.size + s.run - 1) // s.run, number, first, i
    cdef double *squares = <double *>memset(s.scratch + (part + 1) * s.run, 0, 8 * s.run)
    cdef double centred
    for number in range(runs * part // parts, runs * (part + 1) // parts):
        first = number * s.run
        if s.shifts:
            squares[0] += norm_of_shifts(&s, first, min(first + s.run, s.size))
        for i in range(min(s.run, s.size - first)):
            centred = s.vector[first + i] - s.means[first + i] * s.scratch[i]
            squares[i] += centred * centred * s.inverses[first + i]


cdef inline Py_ssize_t run_of(Py_ssize_t n_scores) noexcept nogil:
    """Whole features, enough to vectorise however few classes there are."""
    return (128 // n_scores + 1) * n_scores


@cython.final
cdef class Diagonal:
    def __init__(self, Objective objective, Penalty penalty):
        self.objective, self.penalty, self.shifts = objective, penalty, new_buffer()
        self.extents, self.steepest, self.unrestrained = new_buffer(), new_buffer(), new_buffer()
        self.means, self.inverses, self.scratch = new_buffer(), new_buffer(), new_buffer()

    cdef int build(self, bint centre, bint cautious) except -1 nogil:
        """At the point last evaluated. Only a `cautious` build can be restrained."""
        cdef Py_ssize_t size = self.objective.size, n_scores = self.objective.n_scores, k
        cdef double curvature
        if self.low_rank is not None:
            with gil:
                self.low_rank.choose(
                    self.inverses.data if self.penalty.is_smooth() else self.unrestrained.data
                )
            self.has_low_rank = self.low_rank.design is not None
        cdef Build job = Build(
            self.penalty.terms, self.objective.moments(cautious), NULL, self.means.resize(size),
            self.inverses.resize(size), self.objective.n_features, n_scores, self.objective.width,
            self.objective.constant * centre,
        )
        # With more columns than rows, most directions have only the ridge's curvature. Counting it
        # for more keeps their eigenvalues together, which saves about a third of the steps.
        cdef double excess = min(max(4 * job.n_features / self.objective.rows.n_weighted, 1), 20)
        if cautious:
            job.extents = self.extents.resize(size)
            if self.steepest.size == 0:
                self.steepest.zeroed(size)
        self.scratch.resize((threads_for(1e300) + 1) * (n_scores + 128))
        for k in range(n_scores):
            curvature = job.moments[job.n_features * job.width + k]
            curvature += l2_of(&job.terms, size - n_scores + k)
            job.inverses[size - n_scores + k] = 1 / curvature if curvature > 1e-300 else 1
        job.terms.l2 *= excess
        if self.has_low_rank:
            self.low_rank.remove_from(<double *>job.moments)
        over_range(build_span, &job, job.n_features, 10 * n_scores)
        if self.has_low_rank:
            self.low_rank.build(job.inverses)
        if cautious or not self.penalty.is_smooth():
            assign(1, job.inverses, self.unrestrained.resize(size), size)
        if n_scores > 1 and not self.penalty.is_smooth():
            self.shifts.zeroed(job.n_features)
        return 0

    cdef int restrain(self, const double *slopes, const double *theta) except -1 nogil:
        """Limit each variable's step, for these slopes and those just before.

        A rare column whose rows are all far from the boundary can have a slope but no curvature,
        and Newton's step for it is absurd. Given theta, a variable held at a kink takes no step.
        """
        cdef Restraint job = Restraint(
            self.penalty.terms, theta, slopes, self.extents.data, self.unrestrained.data,
            self.steepest.data, self.inverses.data,
        )
        if job.extents or theta:
            over_range(restrain_span, &job, self.objective.size - self.objective.n_scores, 6)
        if theta and self.has_low_rank:
            self.low_rank.build(self.inverses.data)
        elif theta and self.objective.n_scores > 1:
            self.couple_classes()
        return 0

    cdef void couple_classes(self) noexcept nogil:
        cdef Coupling job = Coupling(
            self.penalty.terms, self.unrestrained.data, self.inverses.data, self.shifts.data,
            self.objective.n_scores,
        )
        over_range(couple_span, &job, self.objective.n_features, 8 * job.n_scores)

    cdef int visit(self, Part function, double *vector) noexcept nogil:
        """Returns the number of sums that the parts leave in `scratch`, after one run."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, size = self.objective.size - n_scores, i
        cdef Solve job = Solve(
            self.means.data, self.inverses.data, self.shifts.data, vector, self.scratch.data, size,
            run_of(n_scores), n_scores,
        )
        cdef int parts = <int>min(threads_for(4. * size), self.scratch.size // job.run - 1)
        for i in range(job.run):
            job.scratch[i] = vector[size + i % n_scores]
        in_parallel(function, &job, parts)
        return <int>(parts * job.run)

    cdef void solve(self, double *vector) noexcept nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, size = self.objective.size - n_scores, i
        self.find_group_shifts(vector)
        cdef Py_ssize_t count = self.visit(solve_part, vector)
        for i in range(n_scores):
            vector[size + i] *= self.inverses.data[size + i]
        for i in range(count):
            vector[size + i % n_scores] -= self.scratch.data[run_of(n_scores) + i]
        if self.has_low_rank:
            self.low_rank.correct(vector, self.inverses.data, self.means.data)
        if self.groups is not None:
            self.groups.add_shifts(vector, self.inverses.data)

    cdef double find_group_shifts(self, const double *vector) noexcept nogil:
        if self.groups is None:
            return 0
        return self.groups.find_shifts(
            vector, self.inverses.data, self.unrestrained.data, self.means.data
        )

    cdef double squared_norm(self, const double *vector) noexcept nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, size = self.objective.size - n_scores, i
        cdef double total = self.find_group_shifts(vector)
        for i in range(self.visit(norm_part, <double *>vector)):
            total += self.scratch.data[run_of(n_scores) + i]
        for i in range(size, size + n_scores):
            total += vector[i] * vector[i] * self.inverses.data[i]
        if self.has_low_rank:
            total -= self.low_rank.relief(vector, self.inverses.data, self.means.data)
        return total
