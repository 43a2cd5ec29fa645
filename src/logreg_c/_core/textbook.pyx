"""The textbook's functions. Its descent loop is in solvers/gradient_descent.pyx."""

import numpy as np

from logreg_c._core.errors import DataError
from logreg_c._core.solvers.gradient_descent import fixed_step_descent

from cpython.buffer cimport (
    PyBUF_FORMAT, PyBUF_STRIDES, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer,
)
from libc.float cimport DBL_MAX
from libc.math cimport isfinite
from libc.string cimport memcpy, strcmp

from logreg_c._core.dense cimport Dense
from logreg_c._core.design cimport Design
from logreg_c._core.kernels cimport simd
from logreg_c._core.memory cimport Buffer, zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.predict cimport Model, POSITIVE_PROBABILITY, address, score_rows
from logreg_c._core.rows cimport Rows
from logreg_c._core.threads cimport dot, over_range

NO_INTERCEPT = np.zeros(1)  # for the C API

cdef object empty = np.empty, ndarray = np.ndarray, FLOAT64 = np.dtype(np.float64)


cdef void sigmoid_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef double **arrays = <double **>context
    simd.sigmoid(arrays[0] + start, stop - start, False, arrays[1] + start, NULL)


cdef const double *float64s(array, Py_ssize_t length) except? NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_FORMAT)
    cdef bint fits = view.len == 8 * length and strcmp(view.format, b"d") == 0
    cdef const double *values = <const double *>view.buf
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError(f"expected {length} values of type float64")
    return values


cdef bint is_ready(array, int ndim, Py_ssize_t *shape) except -1:
    """Whether it is a float64 array with nothing to convert. If so, `shape` is filled."""
    cdef Py_buffer view
    if type(array) is not ndarray or array.dtype is not FLOAT64:
        return False
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef bint ready = (
        view.ndim == ndim and view.len > 0 and <size_t>view.buf % 8 == 0
        and PyBuffer_IsContiguous(&view, b"C")
    )
    if ready:
        memcpy(shape, view.shape, ndim * sizeof(Py_ssize_t))
    PyBuffer_Release(&view)
    return ready


def ready_design(X, theta, *y):
    cdef Py_ssize_t shape[2]
    cdef Py_ssize_t length
    if not (is_ready(X, 2, shape) and is_ready(theta, 1, &length) and length == shape[1]):
        return None
    if y and not (is_ready(y[0], 1, &length) and length == shape[0]):
        return None
    return Dense(X)


def sigmoid(z, out=None):
    cdef Py_ssize_t size = z.size
    cdef const double *arrays[2]
    arrays[0] = float64s(z, size)
    if out is None:
        out = empty(z.shape)
        arrays[1] = <double *>address(out)
    else:
        arrays[1] = float64s(out, size)
    if size < 1000:  # releasing the GIL would take as long
        sigmoid_span(arrays, 0, size, NULL)
        return out
    with nogil:
        over_range(sigmoid_span, arrays, size, 4)
    return out


def hypothesis(Design design not None, theta):
    cdef double intercept = 0
    cdef Model model = Model(float64s(theta, design.n_features), &intercept, 1, 0, sizeof(double))
    out = empty(design.n_rows)
    score_rows(design, model, POSITIVE_PROBABILITY, NULL, address(out))
    return out


def loss_and_gradient(Rows rows not None, theta):
    cdef Py_ssize_t n_features = rows.n_features
    cdef Objective objective = Objective(rows, False, False)  # no intercept, and no change to track
    cdef Buffer both = zeros(2 * objective.size)
    cdef double *slopes = both.data + objective.size
    memcpy(both.data, float64s(theta, n_features), 8 * n_features)
    with nogil:
        objective.evaluate(both.data, slopes)
    if not isfinite(objective.loss + dot(both.data, slopes, n_features)):
        rows.refuse_unusable(DBL_MAX)
        if not np.isfinite(theta).all():
            raise DataError("theta contains NaN or infinity")
        if not isfinite(objective.loss):
            raise DataError("a score overflows: X or theta is too large")
    gradient = empty(n_features)
    memcpy(address(gradient), slopes, 8 * n_features)
    return objective.loss, gradient


def gradient_descent(Rows rows not None, Py_ssize_t n_iter, double alpha):
    theta, losses = fixed_step_descent(rows.over(rows.design.arranged(n_iter)), n_iter, alpha)
    if n_iter == 0 or len(losses) < n_iter or not np.isfinite(theta).all():
        rows.refuse_unusable(DBL_MAX)
        if n_iter:
            raise OverflowError(f"the numbers overflowed after {len(losses)} steps")
    return theta, losses
