"""The textbook's functions. Its descent loop is in solvers/gradient_descent.pyx."""

import numpy as np

from logreg_c._core.errors import DataError
from logreg_c._core.predict import POSITIVE_PROBABILITY, predict
from logreg_c._core.solvers.gradient_descent import fixed_step_descent

from libc.float cimport DBL_MAX
from libc.math cimport isfinite

from logreg_c._core.design cimport Dense
from logreg_c._core.kernels cimport simd
from logreg_c._core.objective cimport Objective
from logreg_c._core.rows cimport Rows
from logreg_c._core.threads cimport dot, over_range

NO_INTERCEPT = np.zeros(1)


cdef void sigmoid_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef double **arrays = <double **>context
    simd.sigmoid(arrays[0] + start, stop - start, False, arrays[1] + start, NULL)


def sigmoid(const double[::1] z not None, double[::1] out not None):
    if z.shape[0] != out.shape[0]:
        raise ValueError("z and out differ in length")
    cdef const double *arrays[2]
    arrays[0], arrays[1] = &z[0], &out[0]
    with nogil:
        over_range(sigmoid_span, arrays, z.shape[0], 4)


def hypothesis(design, theta):
    return predict(design, theta[None, :], NO_INTERCEPT, POSITIVE_PROBABILITY)


def loss_and_gradient(Rows rows not None, const double[:] theta not None):
    cdef Py_ssize_t n_features = rows.n_features
    if theta.shape[0] != n_features:
        raise ValueError(f"X has {n_features} columns, but theta has {theta.shape[0]} values")
    cdef Objective objective = Objective(rows, fit_intercept=False, tracks_change=False)
    both = np.zeros((2, objective.size))
    cdef double[:, ::1] vectors = both
    vectors[0, :n_features] = theta
    with nogil:
        objective.evaluate(&vectors[0, 0], &vectors[1, 0])
    if not isfinite(objective.loss + dot(&vectors[0, 0], &vectors[1, 0], n_features)):
        rows.refuse_unusable(DBL_MAX)
        if not np.isfinite(theta).all():
            raise DataError("theta contains NaN or infinity")
        if not isfinite(objective.loss):
            raise DataError("a score overflows: X or theta is too large")
    return objective.loss, both[1, :n_features]


def gradient_descent(Rows rows not None, Py_ssize_t n_iter, double alpha):
    if n_iter > 20 and rows.n_features <= 16 and rows.design.n_entries <= 2 ** 17 and not rows.design.is_sparse:
        rows = rows.over(Dense(np.asfortranarray((<Dense>rows.design).owner)))  # short rows waste most of a vector
    theta, losses = fixed_step_descent(rows, n_iter, alpha)
    if n_iter == 0 or len(losses) < n_iter or not np.isfinite(theta).all():
        rows.refuse_unusable(DBL_MAX)
        if n_iter:
            raise OverflowError(f"the numbers overflowed after {len(losses)} steps")
    return theta, losses
