"""A Cython module that fits a model for every row of a series, in a loop without the GIL."""

import numpy as np

from libc.stdint cimport int32_t

from logreg_c.capi cimport (
    LOGREG_C_INTERRUPTED, LOGREG_C_OK, logreg_c_api, logreg_c_default_options, logreg_c_dense,
    logreg_c_import, logreg_c_matrix, logreg_c_model, logreg_c_options, logreg_c_report,
    logreg_c_status,
)

cdef const logreg_c_api *logreg = logreg_c_import()


def forecast(const double[:, ::1] X, const int32_t[::1] y, Py_ssize_t window):
    """Both classes' probabilities for X[window:], each from a fit to the `window` rows before."""
    if not 0 < window < X.shape[0] == y.shape[0]:
        raise ValueError("need a label for each row, and more rows than the window")
    cdef double[::1] coef = np.zeros(X.shape[1])
    cdef double[:, ::1] probabilities = np.empty((X.shape[0] - window, 2))
    cdef double intercept = 0
    cdef logreg_c_model model = logreg_c_model(X.shape[1], 2, &coef[0], &intercept)
    cdef logreg_c_options options = logreg_c_default_options()
    cdef logreg_c_matrix past, today
    cdef logreg_c_report report
    cdef logreg_c_status status = LOGREG_C_OK
    cdef Py_ssize_t start
    options.warm_start = True
    with nogil:
        for start in range(probabilities.shape[0]):
            past = logreg_c_dense(window, X.shape[1], &X[start, 0])
            today = logreg_c_dense(1, X.shape[1], &X[start + window, 0])
            status = logreg.fit(&past, &y[start], NULL, NULL, &options, &model, &report)
            if status == LOGREG_C_OK:
                status = logreg.predict_proba(
                    &model, &today, NULL, &probabilities[start, 0], &report
                )
            if status != LOGREG_C_OK:
                break
    if status == LOGREG_C_INTERRUPTED:
        raise KeyboardInterrupt
    if status != LOGREG_C_OK:
        raise RuntimeError(report.message.decode("ascii"))
    return np.asarray(probabilities)
