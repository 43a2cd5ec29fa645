"""L1, L2 and bounds on each variable. The operations on one variable are inline, in the .pxd."""

cimport cython
from libc.string cimport memcpy

from logreg_c._core.memory cimport new_buffer
from logreg_c._core.threads cimport Sums, over_range


cdef struct Visit:
    Terms terms
    Py_ssize_t n_scores
    const double *theta
    double *out


cdef void apply_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Visit v = (<Visit *>context)[0]
    cdef Py_ssize_t j
    cdef double pull, ridge = 0, lasso = 0
    for j in range(start, stop if v.terms.l2 else start):
        pull = l2_of(&v.terms, j) * v.theta[j]
        v.out[j] += pull
        ridge += pull * v.theta[j]
    for j in range(start, stop if v.terms.l1 else start):
        lasso += l1_of(&v.terms, j) * fabs(v.theta[j])
    sums[0] = lasso + ridge / 2


cdef void gap_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Visit v = (<Visit *>context)[0]
    cdef Py_ssize_t j
    cdef double slope, l1, l2, size, bound = 0, estimate = 0
    for j in range(start, stop):
        slope = violation(&v.terms, j, v.theta[j], v.out[j])
        if slope:
            l1, l2, size = l1_of(&v.terms, j), l2_of(&v.terms, j), fabs(v.theta[j])
            bound += slope * slope / (2 * l2)
            if fabs(slope) < 0.01 * l1:
                estimate += slope * slope * size / (2 * (l1 + l2 * size))
            else:  # no kink would stop it, however far a flat direction led
                estimate += slope * slope / (2 * l2)
    sums[0], sums[1] = bound, estimate


cdef void centre_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Visit v = (<Visit *>context)[0]
    cdef Py_ssize_t feature, k
    cdef double mean
    cdef double *row
    for feature in range(start, stop):
        if is_symmetric(&v.terms, feature * v.n_scores, v.n_scores):
            row, mean = v.out + feature * v.n_scores, 0
            for k in range(v.n_scores):
                mean += row[k]
            mean /= v.n_scores
            for k in range(v.n_scores):
                row[k] -= mean


cdef bint shift_feature(
    const Terms *terms, double *theta, Py_ssize_t first, Py_ssize_t stop, double way
) noexcept nogil:
    """Move a feature's coefficients together, if that lowers the penalty, up to the first kink."""
    cdef Py_ssize_t j
    cdef double slope = 0, scale = 0, curvature = 0, room = INFINITY
    for j in range(first, stop):
        slope += l1_of(terms, j) * (1 if way * theta[j] >= 0 else -1)
        slope += way * l2_of(terms, j) * theta[j]
        scale, curvature = scale + l1_of(terms, j), curvature + l2_of(terms, j)
    if not slope < -1e-12 * scale < 0:
        return False
    for j in range(first, stop):
        room = min(room, way * (limit_towards(terms, j, theta[j], way) - theta[j]))
    cdef bint at_kink = curvature * room <= -slope
    for j in range(first, stop):
        theta[j] = bounded(terms, j, theta[j] + way * (room if at_kink else -slope / curvature))
    return at_kink and room > 0


cdef void balance_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Visit v = (<Visit *>context)[0]
    cdef Py_ssize_t feature, first, j, moving
    for feature in range(start, stop):
        first, moving = feature * v.n_scores, 0
        for j in range(first, first + v.n_scores):
            moving += v.out[j] != 0
        if 2 * moving <= v.n_scores and not v.terms.l2:  # zero is a median
            continue
        while moving and shift_feature(&v.terms, v.out, first, first + v.n_scores, 1):
            pass
        while moving and shift_feature(&v.terms, v.out, first, first + v.n_scores, -1):
            pass


cdef Buffer gathered(Buffer values, const Py_ssize_t[::1] features, Py_ssize_t n_scores):
    """The values of some features, and of the intercepts."""
    if values is None:
        return None
    cdef Buffer out = new_buffer()
    cdef Py_ssize_t i, k, count = features.shape[0]
    out.resize((count + 1) * n_scores)
    for i in range(count):
        for k in range(n_scores):
            out.data[i * n_scores + k] = values.data[features[i] * n_scores + k]
    memcpy(out.data + count * n_scores, values.data + values.size - n_scores, 8 * n_scores)
    return out


@cython.final
cdef class Penalty:
    """Factors and bounds are laid out as theta is. The strengths, in `terms`, start at zero."""

    def __init__(
        self, Py_ssize_t n_scores, Buffer l1_factors, Buffer l2_factors, Buffer lower, Buffer upper
    ):
        self.size, self.n_scores = l1_factors.size, n_scores
        self.l1_factors, self.l2_factors = l1_factors, l2_factors
        self.lower, self.upper = lower, upper
        self.terms = Terms(0, 0, l1_factors.data, l2_factors.data, NULL, NULL)
        if lower is not None:
            self.terms.lower, self.terms.upper = lower.data, upper.data

    cdef bint is_smooth(self) noexcept nogil:
        return self.terms.l1 == 0 and self.terms.lower == NULL

    cdef bint leaves_features_free(self) noexcept nogil:
        """Whether some feature has no penalty, so that there may be no optimum."""
        cdef Py_ssize_t j
        for j in range(self.size - self.n_scores):
            if l1_of(&self.terms, j) == 0 and l2_of(&self.terms, j) == 0:
                return True
        return False

    cdef double apply(self, const double *theta, double *gradient) noexcept nogil:
        """Add the L2 term's gradient, and return the whole penalty."""
        cdef Visit visit = Visit(self.terms, self.n_scores, theta, gradient)
        return over_range(apply_span, &visit, self.size, 4).of[0]

    cdef Gaps gaps(self, const double *theta, const double *gradient) noexcept nogil:
        cdef Visit visit = Visit(self.terms, self.n_scores, theta, <double *>gradient)
        cdef Sums sums = over_range(gap_span, &visit, self.size - self.n_scores, 8)
        return Gaps(sums.of[0], sums.of[1])

    cdef void centre_classes(self, double *vector) noexcept nogil:
        """Remove what all classes share, where that raises no penalty."""
        cdef Visit visit = Visit(self.terms, self.n_scores, NULL, vector)
        if self.n_scores > 1:
            over_range(centre_span, &visit, self.size // self.n_scores, 3 * self.n_scores)

    cdef void balance_classes(self, double *theta) noexcept nogil:
        """Under L1, shift each feature in all classes to where its penalty is least.

        No probability changes, so the loss has no curvature that would guide a solver there.
        """
        cdef Visit visit = Visit(self.terms, self.n_scores, NULL, theta)
        if self.n_scores > 1 and self.terms.l1:
            over_range(balance_span, &visit, self.size // self.n_scores - 1, 4 * self.n_scores)

    cdef Penalty restricted(self, const Py_ssize_t[::1] features):
        cdef Py_ssize_t k = self.n_scores
        return Penalty(
            k, gathered(self.l1_factors, features, k), gathered(self.l2_factors, features, k),
            gathered(self.lower, features, k), gathered(self.upper, features, k),
        )
