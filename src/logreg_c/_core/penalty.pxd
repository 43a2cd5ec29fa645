cimport cython
from libc.math cimport INFINITY, copysign, fabs

from logreg_c._core.memory cimport Buffer

# The penalty on variable j is l1 * l1_factors[j] * |x| + l2 * l2_factors[j] * x**2 / 2.
cdef struct Terms:
    double l1, l2
    const double *l1_factors
    const double *l2_factors
    const double *lower  # both null where there are no bounds
    const double *upper

# What the features can still gain even if the loss is flat, as it is along collinear columns.
cdef struct Gaps:
    double by_ridge  # a bound
    double by_lasso  # an estimate: the kinks of many variables act as a curvature of l1 / |x|


@cython.final
cdef class Penalty:
    cdef Terms terms
    cdef Py_ssize_t size, n_scores
    cdef Buffer l1_factors, l2_factors, lower, upper

    cdef bint is_smooth(self) noexcept nogil
    cdef bint leaves_features_free(self) noexcept nogil
    cdef double apply(self, const double *theta, double *gradient) noexcept nogil
    cdef Gaps gaps(self, const double *theta, const double *gradient) noexcept nogil
    cdef void centre_classes(self, double *vector) noexcept nogil
    cdef void balance_classes(self, double *theta) noexcept nogil
    cdef Penalty restricted(self, const Py_ssize_t[::1] features)


# The largest float is a likely factor for a feature to be left out. An overflow would make NaNs.
cdef inline double l1_of(const Terms *t, Py_ssize_t j) noexcept nogil:
    return min(t.l1 * t.l1_factors[j], 1e306)


cdef inline double l2_of(const Terms *t, Py_ssize_t j) noexcept nogil:
    return min(t.l2 * t.l2_factors[j], 1e306)


cdef inline double lower_of(const Terms *t, Py_ssize_t j) noexcept nogil:
    return t.lower[j] if t.lower else -INFINITY


cdef inline double upper_of(const Terms *t, Py_ssize_t j) noexcept nogil:
    return t.upper[j] if t.upper else INFINITY


cdef inline double bounded(const Terms *t, Py_ssize_t j, double value) noexcept nogil:
    return min(max(value, t.lower[j]), t.upper[j]) if t.lower else value


cdef inline double proximal(
    const Terms *t, Py_ssize_t j, double target, double curvature
) noexcept nogil:
    """The x that minimises curvature * (x - target)**2 / 2 plus the L1 term, within the bounds."""
    cdef double shrink = l1_of(t, j) / curvature
    return bounded(t, j, target - min(max(target, -shrink), shrink))


cdef inline double violation(
    const Terms *t, Py_ssize_t j, double value, double slope
) noexcept nogil:
    """The smallest subgradient, from the slope of the smooth part. It is zero at the optimum."""
    cdef double l1 = l1_of(t, j)
    # No branch depends on a sign, which would be mispredicted.
    cdef double pull = copysign(l1, value) if value != 0 else -min(max(slope, -l1), l1)
    if t.lower:
        if value >= t.upper[j]:
            return 0 if value <= t.lower[j] else max(slope + (l1 if value > 0 else -l1), 0)
        if value <= t.lower[j]:
            return min(slope + (l1 if value >= 0 else -l1), 0)
    return slope + pull


cdef inline bint is_interior(const Terms *t, Py_ssize_t j, double value) noexcept nogil:
    """Whether the objective is smooth in this variable here."""
    return (value != 0 or l1_of(t, j) == 0) and lower_of(t, j) < value < upper_of(t, j)


cdef inline double limit_towards(
    const Terms *t, Py_ssize_t j, double value, double direction
) noexcept nogil:
    """The first kink or bound that a variable would meet on its way."""
    cdef bint kinked = l1_of(t, j) > 0
    if direction > 0:
        return min(upper_of(t, j), 0 if kinked and value < 0 else INFINITY)
    return max(lower_of(t, j), 0 if kinked and value > 0 else -INFINITY)


cdef inline bint is_symmetric(const Terms *t, Py_ssize_t first, Py_ssize_t n_scores) noexcept nogil:
    """Whether a feature's coefficients, from `first` on, sum to zero over classes at an optimum."""
    cdef Py_ssize_t j
    for j in range(first, first + (n_scores if t.lower else 0)):
        if t.lower[j] > -INFINITY or t.upper[j] < INFINITY:
            return False
    return l1_of(t, first) == 0


cdef inline double l1_change(const Terms *t, Py_ssize_t j, double old, double new) noexcept nogil:
    return l1_of(t, j) * (fabs(new) - fabs(old))
