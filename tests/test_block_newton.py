"""L1 and bounds with many classes on correlated columns, where each class has its own matrix."""

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import violation
from test_curvature_models import labels_for, steps_to_keep_the_promise
from threadpoolctl import threadpool_limits

from logreg_c import LogisticRegression, regularization_path
from logreg_c.exceptions import SeparationWarning

pytestmark = pytest.mark.filterwarnings("error")


def walks(n_rows=3000, n_features=70, n_classes=20, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features)).cumsum(axis=1) / 3
    return X, labels_for(rng, X, n_classes)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("shape", [(3000, 70, 20), (4000, 250, 4), (3000, 31, 45), (900, 96, 15)])
def test_correlated_columns_take_tens_of_steps(shape, l1_ratio):
    assert steps_to_keep_the_promise(*walks(*shape), C=3, l1_ratio=l1_ratio) < 90


@pytest.mark.parametrize(
    "trouble", ["float32", "sparse", "weights", "repeat", "near repeat", "empty", "rare"]
)
def test_awkward_data(trouble):
    X, y = walks()
    rng = np.random.default_rng(1)
    weight = rng.exponential(size=len(X)) ** 2 * (y % 5 + np.arange(len(X)) % 7 > 0)
    match trouble:
        case "float32":
            X = X.astype(np.float32)
        case "sparse":
            X = sp.csr_array(X)
        case "repeat":
            X[:, :10] = X[:, 30:40]
        case "near repeat":
            X[:, :10] = X[:, 30:40] + 1e-4 * rng.standard_normal((len(X), 10))
        case "empty":
            X[:, ::9] = 0
        case "rare":
            X[:, :10] = rng.random((len(X), 10)) < 0.002
    weight = weight if trouble == "weights" else None
    assert steps_to_keep_the_promise(X, y, weight, C=3, l1_ratio=1) < 90


@pytest.mark.parametrize("n_classes", [12, 20])
def test_one_huge_value_does_not_stall_the_fit(n_classes):
    X, y = walks(n_classes=n_classes)
    X[5, 3] = 1e4
    assert steps_to_keep_the_promise(X, y, C=3, l1_ratio=1) < 1000


@pytest.mark.parametrize(
    ("l1_ratio", "lower", "upper"), [(0, 0, np.inf), (1, 0, np.inf), (1, -0.1, 0.2), (1, 0.01, 1)]
)
def test_bounds(l1_ratio, lower, upper):
    X, y = walks()
    model = LogisticRegression(
        C=3, l1_ratio=l1_ratio, lower_bounds=lower, upper_bounds=upper, tol=1e-10
    ).fit(X, y)
    assert model.solver_ == "block-newton"
    assert lower <= model.coef_.min() and model.coef_.max() <= upper
    assert violation(X, y, model.coef_, model.intercept_, 3, l1_ratio, bounds=(lower, upper)) < 1e-5


def test_it_agrees_with_newtons_method_on_any_number_of_threads():
    X, y = walks()
    exact = LogisticRegression(l1_ratio=1, solver="newton-cholesky", tol=1e-8).fit(X, y)
    for n_threads in (1, 2, 5):
        with threadpool_limits(n_threads):
            model, again = (LogisticRegression(l1_ratio=1).fit(X, y) for _ in range(2))
        assert (model.solver_, exact.solver_) == ("block-newton", "proximal-newton")
        assert_array_equal(model.coef_, again.coef_)
        assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-3)


def test_a_path_keeps_the_model_from_point_to_point():
    X, y = walks()
    path = regularization_path(X, y, Cs=np.geomspace(0.01, 10, 12), l1_ratio=1, tol=1e-10)
    for C, coef, intercept in zip(path.Cs, path.coefs, path.intercepts):
        assert violation(X, y, coef, intercept, C, 1) < 1e-5


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("columns", [[7], [7, 8]])
@pytest.mark.parametrize("penalty", ["lasso", "bounds alone"])
def test_unpenalised_columns_that_separate_are_named(penalty, columns, seed):
    X, y = walks(1500, 40, 14, seed)
    X[:, 7] = (y == np.bincount(y).argmax()) & (np.arange(len(X)) % 4 == 0)
    X[:, 7] += X[:, columns[1:]].sum(axis=1)
    others = ~np.isin(np.arange(40), columns)
    if penalty == "lasso":
        model = LogisticRegression(C=3, l1_ratio=1, penalty_factor=others)
    else:
        model = LogisticRegression(C=np.inf, lower_bounds=np.where(others, 0, -np.inf))
    with pytest.warns(SeparationWarning, match="7"):
        model.fit(X, y)


def test_what_all_classes_share_is_zero_where_nothing_penalises_it():
    X, y = walks()
    model = LogisticRegression(C=3, l1_ratio=1, penalty_factor=np.arange(70) > 1).fit(X, y)
    assert_allclose([model.intercept_.sum(), *model.coef_[:, :2].sum(axis=0)], 0, atol=1e-10)


def test_dask_blocks_give_the_same_model():
    X, y = walks()
    model = LogisticRegression(C=3, l1_ratio=1)
    expected = model.fit(X, y).predict_proba(X)
    model.fit(da.from_array(X, (1100, -1)), da.from_array(y, 1100))
    assert_allclose(model.predict_proba(X), expected, atol=1e-3)
