"""The table of logreg_c.h: pointers become arrays, and exceptions become statuses.

This is a front end like the estimator, and shares its checks. It never imports scikit-learn.
"""

import numpy as np

from logreg_c._core import fit as fitting, textbook
from logreg_c._core.errors import DataError
from logreg_c._core.rows import Rows
from logreg_c._parameters import check_parameters
from logreg_c._textbook import _diverges

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.pycapsule cimport PyCapsule_New
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uintptr_t
from libc.stdio cimport snprintf

from logreg_c cimport capi as c
from logreg_c._core.dense cimport Dense
from logreg_c._core.design cimport Design
from logreg_c._core.sparse cimport Sparse
from logreg_c._core.predict cimport (
    LABELS, LOG_PROBABILITIES, POSITIVE_PROBABILITY, PROBABILITIES, SCORES, predict_into,
)
from logreg_c.capi cimport (
    logreg_c_matrix as Matrix, logreg_c_model as Model, logreg_c_options as Options,
    logreg_c_report as Report, logreg_c_status as Status,
)

cdef object FLOAT64 = np.dtype(np.float64), INT32 = np.dtype(np.int32)
cdef dict VALUE_TYPES = {c.LOGREG_C_FLOAT64: FLOAT64, c.LOGREG_C_FLOAT32: np.dtype(np.float32)}
cdef dict INDEX_TYPES = {c.LOGREG_C_INT32: INT32, c.LOGREG_C_INT64: np.dtype(np.int64)}
cdef dict LAYOUTS = {c.LOGREG_C_ROW_MAJOR: "C", c.LOGREG_C_COLUMN_MAJOR: "F", c.LOGREG_C_CSR: "CSR"}
cdef dict SOLVERS = {
    c.LOGREG_C_AUTO: "auto",
    c.LOGREG_C_GD: "gd",
    c.LOGREG_C_LBFGS: "lbfgs",
    c.LOGREG_C_NEWTON_CHOLESKY: "newton-cholesky",
}
cdef dict OUTCOMES = {
    fitting.CONVERGED: (c.LOGREG_C_OK, ""),
    fitting.ITERATION_LIMIT: (c.LOGREG_C_ITERATION_LIMIT, "max_iter cut the fit short"),
    fitting.STALLED: (
        c.LOGREG_C_STALLED,
        "the solver stopped making progress before it could confirm the optimum; use "
        "LOGREG_C_AUTO, raise tol, lower C, clip huge values, or drop columns that nearly repeat",
    ),
    fitting.SEPARATED: (
        c.LOGREG_C_SEPARATED,
        "unpenalised columns separate the classes, so there is no optimum; penalise or drop them",
    ),
    fitting.IMPRECISE: (
        c.LOGREG_C_IMPRECISE,
        "float64 coefficients cannot hold the optimum, because some columns are huge beside the "
        "differences that matter; subtract a typical value from them",
    ),
    fitting.CANCELLED: (c.LOGREG_C_CANCELLED, "the progress callback cancelled the fit"),
}


# From the caller's memory to arrays, without a copy.

cdef int require(const void *pointer, str name) except -1:
    if pointer == NULL:
        raise DataError(f"{name} is a null pointer")
    return 0


cdef choice(dict choices, value, str name):
    if value not in choices:
        raise DataError(f"{name} is {value}, which is none of its constants in logreg_c.h")
    return choices[value]


cdef array(const void *pointer, length, str name, dtype=FLOAT64):
    """The length is a Python integer, so that no product of sizes can wrap around."""
    cdef Py_ssize_t itemsize = dtype.itemsize
    if not 0 <= length <= PY_SSIZE_T_MAX // itemsize:
        raise DataError(f"{name} cannot have {length} values")
    if length == 0:
        return np.empty(0, dtype)
    require(pointer, name)
    if <uintptr_t>pointer % itemsize:
        raise DataError(f"{name} is not aligned to {itemsize} bytes")
    memory = PyMemoryView_FromMemory(<char *>pointer, length * itemsize, PyBUF_WRITE)
    return np.frombuffer(memory, dtype)


cdef optional(const double *pointer, length, str name):
    return None if pointer == NULL else array(pointer, length, name)


cdef Design design_of(const Matrix *X):
    require(X, "X")
    cdef object n_rows = X.n_rows, n_features = X.n_features
    if n_rows < 1 or n_features < 1:
        raise DataError(f"X has {n_rows} rows and {n_features} columns; each must be 1 or more")
    dtype = choice(VALUE_TYPES, X.value_type, "X.value_type")
    layout = choice(LAYOUTS, X.layout, "X.layout")
    if layout == "CSR":
        index_type = choice(INDEX_TYPES, X.index_type, "X.index_type")
        return Sparse(
            array(X.values, X.n_entries, "X.values", dtype),
            array(X.indices, X.n_entries, "X.indices", index_type),
            array(X.indptr, n_rows + 1, "X.indptr", index_type),
            n_features,
        )
    n_lines, length = (n_rows, n_features) if layout == "C" else (n_features, n_rows)
    stride = X.stride or length
    if stride < length:
        raise DataError(f"X.stride is {stride}, but must be 0 or at least {length}")
    values = array(X.values, (n_lines - 1) * stride + length, "X.values", dtype)
    steps = stride * dtype.itemsize, dtype.itemsize
    lines = np.ndarray((n_lines, length), dtype, values, 0, steps)
    return Dense(lines if layout == "C" else lines.T)


cdef tuple arrays_of(const Model *model, Design design):
    require(model, "model")
    if not 2 <= model.n_classes <= INT32_MAX:
        raise DataError(f"model.n_classes must be from 2 to {INT32_MAX}, but is {model.n_classes}")
    if model.n_features != design.n_features:
        raise DataError(f"X has {design.n_features} features, but the model has {model.n_features}")
    cdef object n_scores = 1 if model.n_classes == 2 else model.n_classes
    coef = array(model.coef, n_scores * model.n_features, "model.coef")
    return coef.reshape(n_scores, -1), array(model.intercept, n_scores, "model.intercept")


cdef textbook_rows(const Matrix *X, const double *y):
    return Rows(design_of(X), array(y, X.n_rows, "y"), 2)


# From outcomes to statuses.

cdef Status tell(Report *report, Status status, const char *message) noexcept:
    if report != NULL:
        report.n_iter, report.objective = 0, 0
        snprintf(report.message, sizeof(report.message), "%s", message)
    return status


cdef Status succeeded(Report *report) noexcept:
    return tell(report, c.LOGREG_C_OK, "")


cdef Status failed(Report *report, error) noexcept:
    cdef Status status = c.LOGREG_C_UNEXPECTED
    if isinstance(error, KeyboardInterrupt):
        return tell(report, c.LOGREG_C_INTERRUPTED, "interrupted by Ctrl-C")
    if isinstance(error, ValueError):
        status = c.LOGREG_C_BAD_INPUT
    elif isinstance(error, MemoryError):
        status = c.LOGREG_C_NO_MEMORY
    elif isinstance(error, OverflowError):
        status = c.LOGREG_C_OVERFLOW
    try:
        text = repr(error) if status == c.LOGREG_C_UNEXPECTED or not error.args else str(error)
        return tell(report, status, text.encode("ascii", "backslashreplace"))
    except BaseException:  # Memory is still short; an escaping error would read as LOGREG_C_OK.
        return tell(report, status, "the call failed, and so did wording the cause")


cdef class Progress:
    cdef Options options

    def __call__(self, int64_t iteration, double objective):
        with nogil:
            cancel = self.options.progress(self.options.context, iteration, objective)
        return cancel


# The table. Each function takes the GIL, which the core gives up again while it works.

cdef Status fit(
    const Matrix *X, const int32_t *y, const double *weights, const double *offsets,
    const Options *options, Model *model, Report *report,
) noexcept with gil:
    cdef Options chosen = c.logreg_c_default_options() if options == NULL else options[0]
    try:
        design = design_of(X)
        coef, intercept = arrays_of(model, design)
        labels = array(y, X.n_rows, "y", INT32)
        rows = Rows(
            design, labels.astype(FLOAT64), model.n_classes, optional(weights, X.n_rows, "weights"),
            optional(offsets, X.n_rows * intercept.size, "offsets"),
        )
        if y[0] == y[X.n_rows - 1] and labels.min() == labels.max():
            raise DataError(f"a fit needs at least 2 classes, but y holds only class {y[0]}")
        result = solve(rows, chosen, coef, intercept)
        status, message = OUTCOMES[result.status]
        if result.columns:
            message += f" (columns {', '.join(map(str, result.columns[:32]))})"
        tell(report, status, message.encode())
        if report != NULL:
            report.n_iter, report.objective = result.n_iter, result.loss_curve.item(-1)
        coef[:], intercept[:] = result.coef, result.intercept
        return status
    except BaseException as error:
        return failed(report, error)


cdef solve(rows, Options options, coef, intercept):
    check_parameters("fit", {"C": options.C, "l1_ratio": options.l1_ratio, "tol": options.tol})
    solver = choice(SOLVERS, options.solver, "options.solver")
    factors = optional(options.penalty_factor, rows.n_features, "options.penalty_factor")
    lower = optional(options.lower_bounds, coef.size, "options.lower_bounds")
    upper = optional(options.upper_bounds, coef.size, "options.upper_bounds")
    cdef Progress progress = None
    if options.progress != NULL:
        progress = Progress()
        progress.options = options
    problem = fitting.Problem(
        rows, options.fit_intercept, factors, factors,
        None if lower is None else lower.reshape(coef.shape),
        None if upper is None else upper.reshape(coef.shape),
    )
    start = (coef, intercept) if options.warm_start else None
    return problem.solve(
        options.C, options.l1_ratio, solver, options.tol, max(options.max_iter, -1), start, progress
    )


cdef Status score(
    const Model *model, const Matrix *X, const double *offsets, int output, void *out,
    Report *report,
) noexcept with gil:
    cdef Py_ssize_t[::1] labels
    try:
        design = design_of(X)
        coef, intercept = arrays_of(model, design)
        shifts = optional(offsets, X.n_rows * intercept.size, "offsets")
        checked = array(out, X.n_rows, "out", INT32 if output == LABELS else FLOAT64)
        if output == LABELS:
            labels = np.empty(X.n_rows, np.intp)
            predict_into(design, coef, intercept, output, shifts, &labels[0])
            checked[:] = labels.base
        else:
            predict_into(design, coef, intercept, output, shifts, out)
        return succeeded(report)
    except BaseException as error:
        return failed(report, error)


cdef Status predict(
    const Model *model, const Matrix *X, const double *offsets, int32_t *out, Report *report,
) noexcept nogil:
    return score(model, X, offsets, LABELS, out, report)


cdef Status predict_proba(
    const Model *model, const Matrix *X, const double *offsets, double *out, Report *report,
) noexcept nogil:
    return score(model, X, offsets, PROBABILITIES, out, report)


cdef Status predict_log_proba(
    const Model *model, const Matrix *X, const double *offsets, double *out, Report *report,
) noexcept nogil:
    return score(model, X, offsets, LOG_PROBABILITIES, out, report)


cdef Status decision_function(
    const Model *model, const Matrix *X, const double *offsets, double *out, Report *report,
) noexcept nogil:
    return score(model, X, offsets, SCORES, out, report)


cdef Status sigmoid(const double *z, int64_t n, double *out, Report *report) noexcept with gil:
    try:
        textbook.sigmoid(array(z, n, "z"), array(out, n, "out"))
        return succeeded(report)
    except BaseException as error:
        return failed(report, error)


cdef Status hypothesis(
    const Matrix *X, const double *theta, double *out, Report *report,
) noexcept with gil:
    try:
        design = design_of(X)
        coef = array(theta, X.n_features, "theta").reshape(1, -1)
        array(out, X.n_rows, "out")
        predict_into(design, coef, textbook.NO_INTERCEPT, POSITIVE_PROBABILITY, None, out)
        return succeeded(report)
    except BaseException as error:
        return failed(report, error)


cdef tuple loss_and_gradient(const Matrix *X, const double *y, const double *theta):
    return textbook.loss_and_gradient(textbook_rows(X, y), array(theta, X.n_features, "theta"))


cdef Status binary_cross_entropy(
    const Matrix *X, const double *y, const double *theta, double *out, Report *report,
) noexcept with gil:
    try:
        loss = loss_and_gradient(X, y, theta)[0]
        array(out, 1, "out")[0] = loss
        return succeeded(report)
    except BaseException as error:
        return failed(report, error)


cdef Status gradient(
    const Matrix *X, const double *y, const double *theta, double *out, Report *report,
) noexcept with gil:
    try:
        slopes = loss_and_gradient(X, y, theta)[1]
        array(out, X.n_features, "out")[:] = slopes
        return succeeded(report)
    except BaseException as error:
        return failed(report, error)


cdef Status gradient_descent(
    const Matrix *X, const double *y, int64_t n_iter, double alpha, double *theta, double *losses,
    Report *report,
) noexcept with gil:
    try:
        if not (n_iter >= 0 and 0 < alpha < INFINITY):
            raise DataError(f"need n_iter >= 0 and a finite alpha > 0; got {n_iter} and {alpha}")
        rows = textbook_rows(X, y)
        theta_out = array(theta, X.n_features, "theta")
        losses_out = optional(losses, n_iter, "losses")
        theta_out[:], curve = textbook.gradient_descent(rows, n_iter, alpha)
        if losses_out is not None:
            losses_out[:] = curve
        if _diverges(curve):
            return tell(report, c.LOGREG_C_DIVERGED, "the loss rises; lower alpha, or scale X")
        return succeeded(report)
    except BaseException as error:
        return failed(report, error)


cdef c.logreg_c_api table = c.logreg_c_api(
    version=c.LOGREG_C_API_VERSION,
    fit=fit,
    predict=predict,
    predict_proba=predict_proba,
    predict_log_proba=predict_log_proba,
    decision_function=decision_function,
    sigmoid=sigmoid,
    hypothesis=hypothesis,
    binary_cross_entropy=binary_cross_entropy,
    gradient=gradient,
    gradient_descent=gradient_descent,
)

API = PyCapsule_New(&table, "logreg_c._core.capi.API", NULL)
