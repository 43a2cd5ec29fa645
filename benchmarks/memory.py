"""Measure the resident memory that a fit takes beyond X and y, each in a new process.

Targets: under a quarter of X on dense input; on sparse input, growth with the non-zeros, rows and
coefficients only. So ten times any of those, or all of them at once, may take at most twelve times
the memory, where anything of the size of rows by columns would take a hundred.
"""

from functools import partial

import numpy as np
from _shared import chosen_cases, dense, fit_memory, shape_of, unit_rows, verdict

from logreg_c import LogisticRegression


def fortran(X, y):
    return np.asfortranarray(X), y


DENSE = {
    "tall": partial(dense, 1_000_000, 50),
    "tall-fortran": lambda: fortran(*dense(1_000_000, 50)),
    "embeddings": partial(dense, 100_000, 384, dtype=np.float32, decay=0.7),
}
# Rows, columns and entries in a row. The first is what the others are compared with.
SPARSE_SHAPES = [(100_000, 50_000, 20), (100_000, 50_000, 200), (1_000_000, 50_000, 20)]
SPARSE_SHAPES += [(100_000, 500_000, 20), (1_000_000, 500_000, 20)]


def print_row(name, X, X_bytes, used, comparison, met):
    print(
        f"{name:22}{shape_of(X):>20}{X_bytes / 1e6:9.0f}{used / 1e6:9.1f}"
        f"  {comparison}{verdict(met)}",
        flush=True,
    )


def measure_dense(name):
    X, y = DENSE[name]()
    used = fit_memory(LogisticRegression(), X, y)
    print_row(name, X, X.nbytes, used, f"{used / X.nbytes:.0%} of X", used < X.nbytes / 4)


def measure_sparse():
    first = None
    for n_rows, n_features, row_entries in SPARSE_SHAPES:
        X, y = unit_rows(n_rows, n_features, row_entries)
        used = fit_memory(LogisticRegression(), X, y)
        first = first or used
        X_bytes = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
        comparison = f"{used / first:.1f}x the first"
        print_row(f"sparse, {row_entries} a row", X, X_bytes, used, comparison, used <= 12 * first)


CASES = {name: partial(measure_dense, name) for name in DENSE} | {"sparse": measure_sparse}

if __name__ == "__main__":
    cases = chosen_cases(__doc__, CASES)
    print(f"{'':42}{'X, MB':>9}{'fit, MB':>9}")
    for case in cases:
        CASES[case]()
