"""Ten thousand fits, failed ones among them, leave nothing behind."""

import ctypes
import gc
import sys
import warnings
from functools import partial

import c_api
import numpy as np
import pytest
import scipy.sparse as sp
from optimality import make_data
from routes import by_c, by_cv, by_descent, by_estimator, by_path, only_linux

import logreg_c

X, y = make_data(n_rows=30, n_features=3)
y3, CSR, BAD = np.arange(30) % 3, sp.csr_array(X), X * [1, np.nan, 1]
MODEL = logreg_c.LogisticRegression().fit(X, y)
CORRUPT = CSR.copy()
CORRUPT.indices += 1


def refused(function, *arguments, **options):
    def call():
        try:
            function(*arguments, **options)
        except ValueError:
            return
        raise AssertionError("not refused")

    return call


FITS = [
    partial(by_estimator, X, y),
    partial(by_estimator, CSR, y3, l1_ratio=1),
    partial(by_estimator, X, y3, lower_bounds=0, standardize=True),
    partial(by_estimator, X, y, solver="gd", max_iter=3),
    partial(by_estimator, X, X[:, 0] > 0, C=np.inf),
    partial(by_descent, X, y),
    partial(by_c, CSR, y3),
    partial(c_api.fit, X, y, progress=lambda *_: 1),
    refused(by_estimator, BAD, y),
    refused(by_estimator, CORRUPT, y),
    refused(by_estimator, X, y, class_weight={0: 0, 1: 0}),
    refused(by_descent, BAD, y),
    refused(by_c, BAD, y),
    refused(by_c, X, y - 1),
]
SCORING = [
    partial(MODEL.predict, CSR),
    partial(MODEL.predict_proba, X),
    partial(logreg_c.gradient, X, y, X[0]),
    partial(logreg_c.sigmoid, X),
    refused(MODEL.predict, BAD),
]
SEARCHES = [
    partial(by_path, CSR, y),
    partial(by_cv, X, y3),
    refused(by_path, BAD, y),
    refused(by_cv, BAD, y),
]


@pytest.fixture
def bytes_in_use():
    """glibc's count of what malloc has handed out."""
    mallinfo2 = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if mallinfo2 is None:
        pytest.skip("needs glibc 2.33")
    mallinfo2.restype = c_api.structure(fields=ctypes.c_size_t * 10)

    def measure():
        gc.collect()
        fields = mallinfo2().fields
        return fields[4] + fields[7]  # mapped, and on the heap

    before, probe = measure(), bytearray(1 << 20)
    if measure() - before < len(probe) / 2:
        pytest.skip("another allocator has replaced glibc's")
    return measure


@only_linux
@pytest.mark.parametrize(
    ("calls", "rounds"),
    [(FITS, 800), (SCORING, 800), (SEARCHES, 300)],
    ids=["fits", "scoring", "searches"],
)
def test_nothing_leaks(calls, rounds, bytes_in_use):
    def run(rounds):
        with warnings.catch_warnings(action="ignore"):
            for call in calls * rounds:
                call()
        counts = [sys.getrefcount(array) for array in (X, y, BAD, CSR.data, MODEL.coef_)]
        return bytes_in_use(), sys.getallocatedblocks(), counts

    before, after = run(rounds // 4), run(rounds)
    # One call that lost the smallest allocation, or one object, each time would exceed these.
    assert after[0] - before[0] < 24 * rounds
    assert after[1] - before[1] < 0.9 * rounds
    assert after[2] == before[2]
