"""Time a fit from C, through logreg_c.h, beside the same fit by the estimator.

Target: C is no slower. Both run the same solver, so on large data the ratio is 1 within noise.
"""

import ctypes
import os
import shlex
import subprocess
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from _shared import best_time, dense, sparse

import logreg_c

SOURCE = """
#include <logreg_c.h>

int fit(int n_rows, int n_features, int n_classes, const double *values, const int32_t *indices,
        const int32_t *indptr, const int32_t *y, double *coef, double *intercept, double l1_ratio,
        int repeats) {
    const logreg_c_api *logreg = logreg_c_import();
    if (logreg == NULL) return -1;
    logreg_c_matrix X =
        indptr ? logreg_c_csr(n_rows, n_features, indptr[n_rows], values, indices, indptr)
               : logreg_c_dense(n_rows, n_features, values);
    logreg_c_model model = {n_features, n_classes, coef, intercept};
    logreg_c_options options = logreg_c_default_options();
    options.l1_ratio = l1_ratio;
    int status = 0;
    Py_BEGIN_ALLOW_THREADS
    while (repeats--) status |= logreg->fit(&X, y, NULL, NULL, &options, &model, NULL);
    Py_END_ALLOW_THREADS
    return status;
}
"""

# Rows, features, classes, entries in a sparse row, l1_ratio, and fits in one call to C.
CASES = [
    (100, 4, 2, None, 0.0, 30),
    (10_000, 30, 2, None, 0.0, 1),
    (10_000, 30, 2, None, 1.0, 1),
    (20_000, 30, 10, None, 0.0, 1),
    (1_000_000, 30, 2, None, 0.0, 1),
    (100_000, 20_000, 2, 30, 0.0, 1),
]


def compile_fit(directory):
    (directory / "fit.c").write_text(SOURCE)
    linker = shlex.split(os.environ.get("LDSHARED", sysconfig.get_config_var("LDSHARED")))
    includes = ["-I", logreg_c.get_include(), "-I", sysconfig.get_path("include")]
    command = [*linker, "-O2", "-fPIC", *includes, "fit.c", "-o", "fit.so"]
    subprocess.run(command, cwd=directory, check=True)
    fit = ctypes.PyDLL(directory / "fit.so").fit
    fit.argtypes = [ctypes.c_int] * 3 + [ctypes.c_void_p] * 6 + [ctypes.c_double, ctypes.c_int]
    return fit


def main():
    with tempfile.TemporaryDirectory() as directory:
        fit = compile_fit(Path(directory))
    for n_rows, n_features, n_classes, row_entries, l1_ratio, repeats in CASES:
        if row_entries:
            X, y = sparse(n_rows, n_features, row_entries, n_classes)
        else:
            X, y = dense(n_rows, n_features, n_classes)
        y = y.astype(np.int32)
        model = logreg_c.LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
        coef, intercept = np.empty(model.coef_.shape), np.empty(model.intercept_.shape)
        arrays = [X.data, X.indices, X.indptr] if row_entries else [X, None, None]
        pointers = [a if a is None else a.ctypes.data for a in (*arrays, y, coef, intercept)]
        fit_in_c = partial(fit, n_rows, n_features, n_classes, *pointers, l1_ratio, repeats)
        assert fit_in_c() == 0
        in_c, in_python = best_time(fit_in_c) / repeats, best_time(partial(model.fit, X, y))
        np.testing.assert_array_equal(coef, model.coef_)
        name = f"{n_rows:,} x {n_features:,}, {n_classes} classes, {'L1' if l1_ratio else 'L2'}"
        print(
            f"{name + ', sparse' * bool(row_entries):42}C {1e3 * in_c:8.3f} ms"
            f"   Python {1e3 * in_python:8.3f} ms{in_python / in_c:7.2f}x"
        )


if __name__ == "__main__":
    main()
