import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data, probabilities, violation
from sklearn.exceptions import ConvergenceWarning

from logreg_c import LogisticRegression, SeparationWarning, regularization_path

pytestmark = pytest.mark.filterwarnings("error")

X, y = make_data()
X3, y3 = make_data(3)
both = pytest.mark.parametrize("X, y", [(X, y), (X3, y3)], ids=["binary", "multinomial"])


def deviance(X, y, coef, intercept):
    return -2 * np.log(probabilities(X, coef, intercept)[np.arange(len(y)), y]).sum()


def share_explained(path, X, y):
    """0 at the null model and 1 at the unpenalised one."""
    free = LogisticRegression(C=np.inf).fit(X, y)
    null = -2 * np.log(np.bincount(y) / len(y))[y].sum()
    return (null - path.deviance) / (null - deviance(X, y, free.coef_, free.intercept_))


@pytest.mark.parametrize("l1_ratio", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("hold", [np.asarray, sp.csc_array])
@both
def test_every_point_is_optimal_and_described(X, y, hold, l1_ratio):
    path = regularization_path(hold(X), y, l1_ratio, Cs=12, tol=1e-8)
    assert path.coefs.shape == (12, 1 if y.max() == 1 else 3, 5) and (np.diff(path.Cs) > 0).all()
    for C, coef, intercept, found in zip(path.Cs, path.coefs, path.intercepts, path.deviance):
        assert violation(X, y, coef, intercept, C, l1_ratio) < 1e-4
        assert found == pytest.approx(deviance(X, y, coef, intercept), rel=1e-9)
    assert_array_equal(path.n_nonzero, np.count_nonzero(path.coefs, axis=(1, 2)))


@pytest.mark.parametrize("l1_ratio", [0.01, 1.0])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fit_intercept": False},
        {"standardize": True},
        {"upper_bounds": 0},
        {"lower_bounds": 0},
        {"class_weight": "balanced", "sample_weight": np.arange(200) % 3},
        {"penalty_factor": [0, 1, 2, 3, 4]},
    ],
    ids=lambda options: "+".join(options),
)
@both
def test_the_first_coefficient_enters_at_the_second_point(X, y, options, l1_ratio):
    offset = X[::-1, :3] if y.max() > 1 else X[::-1, 0]
    path = regularization_path(X * [1, 2, 3, 4, 5] + 1, y, l1_ratio, offset=offset, **options)
    penalised = path.coefs[:, :, np.asarray(options.get("penalty_factor", np.ones(5))) > 0]
    assert not penalised[0].any() and penalised[1].any()


@pytest.mark.parametrize("n_points", [2, 3, 10, 1000])
@both
def test_any_grid_leaves_the_null_model_in_one_even_step(X, y, n_points):
    path = regularization_path(X, y, Cs=n_points)
    assert path.n_nonzero[0] == 0 and path.n_nonzero[1] >= 1
    steps = np.diff(np.log(path.Cs))
    assert_allclose(steps, steps[0])


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize(
    "raw",
    [
        X,
        X * 1e-9,
        X * 1e9,
        X * [1e-8, 1, 1e4, 1, 1e8],
        np.c_[X, 1.7e12 + 3e10 * np.random.default_rng(0).random(200)],
        np.c_[X[:, 1], X[:, 1] + 1e-5 * X[:, 0]],
    ],
    ids=["plain", "tiny", "huge", "mixed", "timestamp", "difference"],
)
def test_the_grid_spans_the_fit_whatever_the_units(raw, l1_ratio):
    share = share_explained(regularization_path(raw, y, l1_ratio), raw, y)
    assert share[0] < 0.02 and share[-1] > 0.995
    assert np.count_nonzero((share > 0.02) & (share < 0.995)) > 25
    assert np.count_nonzero(share > 0.9999) < 10


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_the_grid_stops_near_saturation(l1_ratio):
    wide, labels = make_data(n_rows=30, n_features=200)
    path = regularization_path(wide, labels, l1_ratio, Cs=20)
    assert 3e-3 < path.deviance[-1] / path.deviance[0] < 8e-3


@pytest.mark.parametrize("rows, options", [(X, {"penalty_factor": 0}), (np.zeros((200, 2)), {})])
def test_a_penalty_that_changes_nothing_still_gives_a_path(rows, options):
    path = regularization_path(rows, y, Cs=5, **options)
    assert np.isfinite(path.Cs).all() and len(path.Cs) == 5
    assert_allclose(path.deviance, path.deviance[0], rtol=1e-6)


def test_given_values_are_sorted_and_may_end_unpenalised():
    Cs = np.array([np.inf, 0.1, 1.0])
    path = regularization_path(X, y, Cs=Cs)
    assert path.Cs.tolist() == [0.1, 1.0, np.inf] and Cs[0] == np.inf
    assert share_explained(path, X, y)[-1] == pytest.approx(1, abs=1e-4)


def test_a_point_becomes_an_estimator():
    table, labels = pd.DataFrame(X3).add_prefix("x"), np.array(["a", "b", "c"])[y3]
    path = regularization_path(table, labels, 0.5, Cs=5, standardize=True)
    model = path.model(2)
    p = model.predict_proba(table)
    assert_allclose(p, probabilities(X3, path.coefs[2], path.intercepts[2]))
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert_allclose(model.fit(table, labels).predict_proba(table), p, atol=2e-3)


def test_a_stream_carries_on_from_a_point_as_from_a_fit():
    point = regularization_path(X, y, 0.0, Cs=[1], tol=1e-8).model(0)
    fit = LogisticRegression(tol=1e-8).fit(X, y)
    assert (point.solver_, point.n_samples_seen_) == (fit.solver_, 200)
    for model in (point, fit):
        model.set_params(random_state=0).partial_fit(X[:100], 1 - y[:100])
    assert_allclose(point.coef_, fit.coef_, atol=1e-6)


def test_a_wide_lasso_path_is_stored_sparse():
    wide, labels = make_data(3, n_rows=30, n_features=2000)
    path = regularization_path(wide, labels, Cs=10)
    active, chosen = path.active, path.coefs_of(path.active)
    assert len(pickle.dumps(path)) < path.coefs.nbytes / 20
    assert_array_equal(active, np.flatnonzero(path.coefs.any(axis=(0, 1))))
    assert_array_equal(chosen, path.coefs[:, :, active])


@pytest.mark.parametrize("Cs", [0, -1, 2.5, [], [1, 0], [np.nan], [[1]], "10", None])
def test_a_bad_grid_is_refused(Cs):
    with pytest.raises(ValueError, match="Cs must be"):
        regularization_path(X, y, Cs=Cs)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="'l1_ratio' parameter of regularization_path"):
        regularization_path(X, y, l1_ratio=2)
    with pytest.raises(ValueError, match="'age'"):
        regularization_path(pd.DataFrame({"age": [1, np.nan]}), [0, 1])


def test_a_shortfall_is_reported_once():
    with pytest.warns(ConvergenceWarning, match="3 of 3 fits, first at C=1") as caught:
        regularization_path(X, y, Cs=[1, 2, 3], max_iter=0)
    assert len(caught) == 1
    leak = (y == 1) & (np.arange(200) < 30)
    with pytest.warns(SeparationWarning, match="column 5") as caught:
        regularization_path(np.c_[X, leak], y, Cs=5, penalty_factor={5: 0})
    assert len(caught) == 1
