"""Finds columns in which one huge value hides, from any float64 Hessian, the way still to go.

Such a row is a wall: it holds two classes' coefficients together, with a curvature so large that
rounding loses the direction in which they could move as one. A solver then sees nothing to gain.
"""

from logreg_c._core.penalty cimport l2_of, violation

cdef double MOST_SKEW = 1e9  # of a column's mean square over its squared mean size


cdef list masked_features(Objective objective, Penalty penalty, Point point, double gap):
    """The features that could still gain over `gap`. The point must be the last evaluated."""
    cdef Py_ssize_t half = (objective.n_features + 1) * objective.width, j, at, score
    cdef const double *moments
    cdef double typical, slope
    with nogil:
        moments = objective.moments(True)
    features = set()
    for j in range(objective.size - objective.n_scores):
        score = j % objective.n_scores
        at = j // objective.n_scores * objective.width + score
        # The curvature if all values were of the mean size, which a wall hardly changes.
        typical = moments[2 * half + at] ** 2 / moments[half - objective.width + score]
        typical += l2_of(&penalty.terms, j)
        slope = violation(&penalty.terms, j, point.theta[j], point.gradient[j])
        if moments[half + at] > MOST_SKEW * typical and slope * slope > gap * typical:
            features.add(j // objective.n_scores)
    return sorted(features)
