"""Large input that is not a float matrix, which the core converts itself."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from logreg_c import LogisticRegression, hypothesis
from logreg_c._input.features import Features

N_ROWS = 20_011
TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def extremes(dtype, shape=N_ROWS):
    rng = np.random.default_rng(0)
    if dtype == "?":
        return rng.choice(np.uint8([0, 1, 255]), shape).view(bool)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def table():
    rng = np.random.default_rng(0)
    types = [*TYPES, "f4", "f8"]
    return pd.DataFrame({t: rng.integers(0, 4, N_ROWS).astype(t) for t in types})


def whole():
    return table().to_numpy(np.int64)


def from_pandas(frame):
    return pl.DataFrame({name: column.to_numpy() for name, column in frame.items()})


FORMS = {
    "by row": lambda: np.ascontiguousarray(whole()),
    "by column": lambda: np.asfortranarray(whole()),
    "strided": lambda: whole().repeat(2, axis=0)[::2],
    "byte-swapped": lambda: whole().astype(">i4"),
    "sparse": lambda: sp.csr_array(whole()),
    "sparse int32": lambda: sp.csr_matrix(whole().astype(np.int32)),
    "sparse uint8": lambda: sp.csr_array(whole().astype(np.uint8)),
    "one block": lambda: table().astype(float).copy(),
    "one block of integers": lambda: table().astype(int).copy(),
    "mixed": table,
    "reversed twice": lambda: table()[::-1].copy()[::-1],
    "nullable": lambda: table().convert_dtypes(),
    "odd columns": lambda: table().astype({"i1": "f2", "i2": object, "i4": "category"}),
    "polars": lambda: from_pandas(table()),
    "polars floats": lambda: from_pandas(table().astype("f4")),
    "polars odd columns": lambda: from_pandas(table()).cast(
        {"i8": pl.Decimal(9, 2), "i4": pl.Int128}
    ),
    "polars chunks": lambda: pl.concat(from_pandas(table()).iter_slices(999), rechunk=False),
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", TYPES)
def test_every_value_converts_as_in_numpy(dtype, order):
    X = np.asarray(extremes(dtype, (N_ROWS, 5)), order=order)
    assert_array_equal(Features(X).matrix, X.astype(float))
    theta = np.arange(-2, 3) / float(X.max())
    assert_allclose(hypothesis(X, theta), hypothesis(X.astype(float), theta), rtol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_results_of_floats(form, n_classes):
    X, clean = FORMS[form](), whole().astype(float)
    noise = np.random.default_rng(1).integers(0, 9, N_ROWS)
    y = (whole().sum(axis=1) + noise) // 8 % n_classes
    model = LogisticRegression(tol=1e-8).fit(X, y)
    assert_allclose(model.coef_, LogisticRegression(tol=1e-8).fit(clean, y).coef_, atol=1e-6)
    scores = clean @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(X), scores.squeeze(), atol=1e-12)


@pytest.mark.parametrize("n_rows", [1, 100])
@pytest.mark.parametrize("form", [form for form in FORMS if "polars" in form])
def test_short_polars_frames(form, n_rows):
    assert_array_equal(Features(FORMS[form]()[:n_rows]).matrix, whole()[:n_rows])


@pytest.mark.parametrize("n_rows", [10, 100, N_ROWS])
@pytest.mark.parametrize("column", ["?", "i8", "f8"])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_missing_value_is_named(library, column, n_rows):
    frame = table()[:n_rows]
    model = LogisticRegression().fit(frame, np.arange(n_rows) % 2)
    if library == "pandas":
        X = frame.convert_dtypes()
        X.loc[7, column] = pd.NA
    else:
        X = from_pandas(frame)
        X[7, column] = None
    for call in (model.predict, lambda X: model.fit(X, np.arange(n_rows) % 2)):
        with pytest.raises(ValueError, match=rf"NaN at row 7.*'[{column}]+'"):
            call(X)


@pytest.mark.parametrize("column", ["word", pd.Timestamp(0)])
def test_a_long_column_of_text_or_dates_is_named(column):
    with pytest.raises(ValueError, match="Column 'odd' of X holds"):
        Features(table().assign(odd=column))


@pytest.mark.parametrize(
    "form", ["by row", "by column", "sparse", "one block", "mixed", "nullable"]
)
def test_a_prediction_makes_no_copy(form):
    X = FORMS[form]()
    model = LogisticRegression().fit(X, np.arange(N_ROWS) % 2)
    tracemalloc.start()
    model.decision_function(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 8 * N_ROWS


def test_a_fit_reads_one_block_in_place():
    X = whole().astype(float)
    assert np.shares_memory(Features(pd.DataFrame(X, copy=False)).matrix, X)


def test_sparse_counts_with_empty_long_and_negative_rows():
    counts = np.zeros((600, 3000), np.int64)
    counts[1], counts[299, :5], counts[-2] = -1, 2**40, np.arange(3000)
    theta = np.random.default_rng(0).normal(size=3000) / 1e6
    for rows in (counts, counts[:1], counts[299:300]):
        assert_allclose(hypothesis(sp.csr_array(rows), theta), expit(rows @ theta), rtol=1e-12)
