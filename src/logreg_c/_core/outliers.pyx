"""Finds columns in which one huge value hides, from any float64 Hessian, the way still to go.

Such a row is a wall: it holds two classes' coefficients together, with a curvature so large that
rounding loses the direction in which they could move as one. A solver then sees nothing to gain.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs

from logreg_c._core.memory cimport zeros
from logreg_c._core.penalty cimport l2_of, violation


cdef list masked_features(
    Objective objective, Penalty penalty, Point point, double gap, double precision
):
    """The features that may be over `gap` from their best, unseen by a model of this precision.

    The point must be the last evaluated.
    """
    cdef Py_ssize_t n_scores = objective.n_scores, width = objective.width, feature, k, j
    cdef const double *totals
    with nogil:
        totals = objective.moments(True) + objective.n_features * width
    cdef const double *squares = totals + width
    cdef const double *sizes = squares + (objective.n_features + 1) * width
    cdef double square, typical, slope
    features = set()
    for feature in range(objective.n_features):
        for k in range(n_scores):
            j, square = feature * n_scores + k, squares[feature * width + k]
            # The curvature if all values were of the mean size, which a wall hardly changes.
            typical = sizes[feature * width + k] ** 2 / totals[k] + l2_of(&penalty.terms, j)
            slope = violation(&penalty.terms, j, point.theta[j], point.gradient[j])
            if precision * square > typical and slope * slope > gap * typical:
                features.add(feature)
            if square * (DBL_EPSILON * point.theta[j]) ** 2 > gap:  # its last digit matters
                features.add(feature)
    return sorted(features)


cdef list outlying_features(Objective objective, double times):
    """Those with a value this many times most of the non-zeros in a few typical rows."""
    cdef double[::1] extents = zeros(objective.n_features + 1)
    with nogil:
        objective.find_extents(&extents[0])
    cdef double[::1] usual = objective.rows.typical_rows(9)
    cdef Py_ssize_t feature, row
    cdef double bar
    cdef int votes
    features = []
    for feature in range(objective.n_features):
        votes = 0
        for row in range(9):
            bar = times * fabs(usual[row * extents.shape[0] + feature])
            votes += (extents[feature] > bar > 0) - (extents[feature] < bar)
        if votes > 0:
            features.append(feature)
    return features
