"""Changes to the data that must leave the model as it is, over generated problems."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import logreg_c
from logreg_c import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
SEEDS = st.integers(0, 2**32 - 1).map(np.random.RandomState)


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    options: dict

    def fit(self):
        return LogisticRegression(**self.options).fit(self.X, self.y, self.weights)


@st.composite
def cases(draw, shifts=False):
    random, n_classes = draw(SEEDS), draw(st.integers(2, 4))
    shape = draw(st.integers(n_classes, 150)), draw(st.integers(1, 20))
    X = random.standard_normal(shape) * (random.rand(*shape) < draw(st.sampled_from([1, 0.3])))
    scores = X @ random.standard_normal((shape[1], n_classes))
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    weights = random.randint(4, size=len(y))
    y[:n_classes], weights[:n_classes] = range(n_classes), 1
    units = 2.0 ** random.randint(-8, 9, shape[1]) if draw(st.booleans()) else 1
    options = {
        "C": draw(st.sampled_from([1, 1e-3, 0.1, 100])),
        "l1_ratio": draw(st.sampled_from([0, 0.5, 1])),
        "solver": draw(st.sampled_from(["auto", "lbfgs", "newton-cholesky"])),
        "fit_intercept": shifts or draw(st.booleans()),
    }
    # Few enough bits that a shift changes no difference between values.
    return Case(np.round(X * 1024) / 1024 * units, y, weights, options)


def assert_same(case, other, rows=None, classes=slice(None)):
    """`rows` are those of `case`, as `other` would see them. Each fit keeps the promise."""
    first, second, used = case.fit(), other.fit(), case.weights > 0
    assert_allclose(second.loss_curve_[-1], first.loss_curve_[-1], rtol=1e-6)
    probabilities = second.predict_proba(case.X if rows is None else rows)[:, classes]
    assert_allclose(probabilities[used], first.predict_proba(case.X)[used], atol=2e-3)


@seeded
@given(cases(), SEEDS)
def test_row_order(case, random):
    order = random.permutation(len(case.y))
    assert_same(case, replace(case, X=case.X[order], y=case.y[order], weights=case.weights[order]))


@seeded
@given(cases(), SEEDS)
def test_column_order(case, random):
    X = case.X[:, random.permutation(case.X.shape[1])]
    assert_same(case, replace(case, X=X), X)


@seeded
@given(cases())
def test_weights_are_repeats(case):
    rows = np.repeat(np.arange(len(case.y)), case.weights)
    assert_same(case, replace(case, X=case.X[rows], y=case.y[rows], weights=None))


@seeded
@given(cases(), st.sampled_from([sp.csr_array, sp.csc_matrix, sp.coo_array, np.float32]))
def test_storage(case, store):
    assert_same(case, replace(case, X=store(case.X)), store(case.X))


@seeded
@given(cases(shifts=True), SEEDS, st.sampled_from([np.asarray, sp.csr_array]))
def test_shifted_columns(case, random, store):
    shifts = random.choice([0, 1, -1e3, 1e6, -1e9], case.X.shape[1]) * abs(case.X).max(axis=0)
    X = store(case.X + shifts)
    assert_same(case, replace(case, X=X), X)


@seeded
@given(cases(), st.data())
def test_renamed_labels(case, data):
    kind = data.draw(st.sampled_from([st.integers(-(2**63), 2**63 - 1), st.text("abé ")]))
    n_classes = len(set(case.y))
    names = np.array(data.draw(st.lists(kind, min_size=n_classes, max_size=n_classes, unique=True)))
    renamed = replace(case, y=names[case.y])
    assert_array_equal(renamed.fit().classes_, np.sort(names))
    assert_same(case, renamed, classes=names.argsort().argsort())


@seeded
@given(cases(), SEEDS)
def test_textbook_gradient_under_order_and_storage(case, random):
    X, y = case.X, case.y % 2
    theta, rows, columns = random.randn(X.shape[1]), *map(random.permutation, X.shape)
    moved = logreg_c.gradient(sp.csr_array(X[rows][:, columns]), y[rows], theta[columns])
    assert_allclose(moved, logreg_c.gradient(X, y, theta)[columns], atol=1e-10)
