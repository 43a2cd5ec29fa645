"""logreg_c.h through ctypes, which calls the table as a C program does, without the GIL."""

import ctypes
import re
from ctypes import POINTER, c_char, c_double, c_int, c_int32, c_int64, c_void_p
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import logreg_c
from logreg_c._core.capi import API

HEADER = Path(logreg_c.get_include(), "logreg_c.h")
STATUS = {
    int(value): name for name, value in re.findall(r"LOGREG_C_(\w+) = (-?\d)", HEADER.read_text())
}
SOLVERS = ["auto", "gd", "lbfgs", "newton-cholesky"]
PROGRESS = ctypes.CFUNCTYPE(c_int, c_void_p, c_int64, c_double)


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


def function(*arguments):
    return ctypes.CFUNCTYPE(c_int, *arguments, POINTER(Report))


Report = structure(n_iter=c_int64, objective=c_double, message=c_char * 496)
Matrix = structure(
    n_rows=c_int64,
    n_features=c_int64,
    values=c_void_p,
    layout=c_int32,
    value_type=c_int32,
    stride=c_int64,
    n_entries=c_int64,
    indices=c_void_p,
    indptr=c_void_p,
    index_type=c_int32,
)
Model = structure(n_features=c_int64, n_classes=c_int64, coef=c_void_p, intercept=c_void_p)
Options = structure(
    C=c_double,
    l1_ratio=c_double,
    tol=c_double,
    max_iter=c_int64,
    solver=c_int32,
    fit_intercept=c_int32,
    warm_start=c_int32,
    penalty_factor=c_void_p,
    lower_bounds=c_void_p,
    upper_bounds=c_void_p,
    progress=PROGRESS,
    context=c_void_p,
)
Table = structure(
    version=c_int32,
    fit=function(*[c_void_p] * 6),
    predict=function(*[c_void_p] * 4),
    predict_proba=function(*[c_void_p] * 4),
    predict_log_proba=function(*[c_void_p] * 4),
    decision_function=function(*[c_void_p] * 4),
    sigmoid=function(c_void_p, c_int64, c_void_p),
    hypothesis=function(*[c_void_p] * 3),
    binary_cross_entropy=function(*[c_void_p] * 4),
    gradient=function(*[c_void_p] * 4),
    gradient_descent=function(c_void_p, c_void_p, c_int64, c_double, c_void_p, c_void_p),
)

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
table = Table.from_address(capsule_pointer(API, b"logreg_c._core.capi.API"))


def plain(value):
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    return ctypes.addressof(value) if isinstance(value, ctypes.Structure) else value


def filled(kind, **fields):
    """A structure that keeps alive the arrays that it points to."""
    result = kind(**{name: plain(value) for name, value in fields.items()})
    result.arrays = fields
    return result


def matrix(X, **changes):
    if isinstance(X, np.ndarray):
        by_column = X.strides[1] != X.itemsize
        packed = X.flags.c_contiguous or X.flags.f_contiguous
        stride = 0 if packed else X.strides[by_column] // X.itemsize
        fields = {"values": X, "layout": by_column, "stride": stride}
    else:
        fields = {"values": X.data, "layout": 2, "n_entries": len(X.data), "indptr": X.indptr}
        fields |= {"indices": X.indices, "index_type": X.indices.itemsize == 8}
    fields |= {"n_rows": X.shape[0], "n_features": X.shape[1], "value_type": X.dtype == np.float32}
    return filled(Matrix, **fields | changes)


def model(coef, intercept, /, **changes):
    fields = {"n_features": coef.shape[1], "n_classes": max(2, len(coef))}
    return filled(Model, **fields | {"coef": coef, "intercept": intercept} | changes)


def options(solver="auto", progress=None, **changes):
    fields = {"C": 1.0, "tol": 1e-4, "max_iter": -1, "fit_intercept": True}
    fields["solver"] = SOLVERS.index(solver) if solver in SOLVERS else solver
    if progress:
        fields["progress"] = PROGRESS(progress)
    return filled(Options, **fields | changes)


def call(name, *arguments):
    """Call a function of the table; arrays and structures are passed by address."""
    report = Report(n_iter=-7, message=b"stale")
    status = getattr(table, name)(*map(plain, arguments), report)
    return SimpleNamespace(
        status=STATUS[status],
        message=report.message.decode(),
        n_iter=report.n_iter,
        objective=report.objective,
    )


def fit(X, y, weights=None, offsets=None, n_classes=None, **parameters):
    """The report, with `coef` and `intercept`, which are NaN unless the fit wrote them."""
    y = np.asarray(y, np.int32)
    n_classes = n_classes or max(2, y.max() + 1)
    n_scores = 1 if n_classes == 2 else n_classes
    coef, intercept = np.full((n_scores, X.shape[1]), np.nan), np.full(n_scores, np.nan)
    chosen = options(**parameters) if parameters else None
    report = call("fit", matrix(X), y, weights, offsets, chosen, model(coef, intercept))
    report.coef, report.intercept = coef, intercept
    return report
