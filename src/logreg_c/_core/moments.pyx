"""Sums over the rows that statistics needs."""

import numpy as np

from logreg_c._core.hessian cimport Hessian
from logreg_c._core.kernels cimport matrix_step
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport Buffer, zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.rows cimport Rows
from logreg_c._core.start cimport robust_centre


def column_deviations(Rows rows not None):
    # With all scores zero, every row's curvature is the same share of its weight.
    cdef Objective objective = Objective(rows.unscored().centred(robust_centre(rows)), True, False)
    cdef Py_ssize_t size = objective.size
    cdef double[::1] theta = zeros(size), gradient = zeros(size)
    cdef const double *totals
    with nogil:
        objective.evaluate(&theta[0], &gradient[0])
        totals = objective.moments(False)
    sums = np.array(<double[:2 * size]><double *>totals).reshape(2, size)
    first, second = sums / totals[size - 1]
    if not np.isfinite(second).all():
        rows.refuse_unusable(1e120)
    variances = second - first * first
    deviations = np.sqrt(np.where(variances > 1e-13 * second, variances, 0))
    if second.min() < 1e-290:  # a square may have underflowed
        objective.find_extents(&theta[0])
        deviations = np.where(second < 1e-290, theta, deviations)
    return deviations[:size - 1]


def derivatives(Rows rows not None, coef, intercept, centre):
    cdef Buffer shift = zeros(rows.n_features)
    np.asarray(shift)[:] = centre
    cdef Objective objective = Objective(rows.centred(shift), True)
    cdef Py_ssize_t size = objective.size, step = matrix_step(size)
    cdef Buffer none = zeros(size)
    cdef Hessian hessian = Hessian(
        objective, Penalty(rows.n_scores, none, none, None, None), Lessons()
    )
    model = np.empty((rows.n_features + 1, rows.n_scores))
    model[:rows.n_features], model[rows.n_features] = np.transpose(coef), intercept
    slopes = np.empty_like(model)
    cdef double[:, ::1] theta = model, gradient = slopes
    hessian.pins_shared_parts = False
    with nogil:
        objective.evaluate(&theta[0, 0], &gradient[0, 0])
        hessian.select(NULL)
        hessian.build(True, rows.n_weighted, False)
    if not np.isfinite(slopes).all():
        rows.refuse_unusable(1e120)
    upper = np.triu(np.asarray(hessian.values)[:size * step].reshape(size, step)[:, :size])
    total = rows.total_weight
    return total * objective.loss, total * slopes.T.ravel(), total * (upper + np.triu(upper, 1).T)
