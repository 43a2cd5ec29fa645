"""Separated classes get a warning that names the columns; data that is only steep gets none."""

import awkward
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from optimality import make_data
from reference import assert_promise

from logreg_c import LogisticRegression
from logreg_c.exceptions import SeparationWarning

pytestmark = pytest.mark.filterwarnings("error")

every_method = pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton-cholesky"])
two_and_many = pytest.mark.parametrize("n_classes", [2, 4])


def named(X):
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])])


def separated(X, y, sample_weight=None, **options):
    """The model, and the positions of the columns that its one warning names."""
    with pytest.warns(SeparationWarning, match="firth=True") as caught:
        model = LogisticRegression(**{"C": np.inf} | options).fit(X, y, sample_weight)
    (message,) = (str(warning.message) for warning in caught)
    assert np.isfinite(np.c_[model.coef_, model.intercept_]).all()
    assert model.n_iter_[0] < 300
    return model, {j for j in range(min(X.shape[1], 50)) if f"'x{j}'" in message}


def has_an_optimum(X, y, sample_weight=None, **options):
    model = LogisticRegression(**{"C": np.inf} | options).fit(X, y, sample_weight)
    assert_promise(model, X, y, sample_weight)


def with_flag(n_classes, n_rows=300):
    """The last column marks five rows, all of class 1."""
    X, y = make_data(n_classes, n_rows, 3)
    flag = np.isin(np.arange(n_rows), np.flatnonzero(y == 1)[:5])
    return np.c_[X, flag], y


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton-cholesky", "gd"])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-8, 0), (1e6, 1.7e12)])
def test_complete(unit, origin, solver):
    X, y = make_data()
    X[:, 2] = origin + unit * (2 * y - 1) * (0.3 + abs(X[:, 2]))
    model, columns = separated(named(X), y, solver=solver)
    assert 2 in columns
    assert model.score(named(X), y) == 1


@every_method
@two_and_many
def test_complete_only_by_columns_together(n_classes, solver):
    X, _ = make_data(n_features=2)
    y = np.digitize(X[:, 0] - X[:, 1], [0, 1, 2][: n_classes - 1])
    model, columns = separated(named(X), y, solver=solver)
    assert columns == {0, 1}
    assert model.score(named(X), y) == 1


@every_method
@pytest.mark.parametrize(("n_rows", "n_classes"), [(300, 2), (300, 4), (20_000, 2)])
def test_quasi_complete_leaves_the_other_rows_at_their_optimum(n_rows, n_classes, solver):
    X, y = with_flag(n_classes, n_rows)
    model, columns = separated(named(X), y, solver=solver)
    assert columns == {3}
    rest = X[:, 3] == 0
    assert_promise(model, X[rest], y[rest])
    assert model.predict_proba(named(X[~rest]))[:, 1].min() > 0.999


@every_method
def test_ties_on_the_boundary(solver):
    dose = np.repeat([1.0, 2, 3, 4, 5], 4)[:, None]
    y = np.r_[[0] * 9, [1] * 11]
    model, columns = separated(named(dose), y, solver=solver)
    assert columns == {0}
    assert model.predict_proba(named(dose))[8, 1] == pytest.approx(0.75, abs=1e-3)


@every_method
@two_and_many
def test_the_reference_level_of_a_category(n_classes, solver):
    X, y = with_flag(n_classes)
    level = np.where(X[:, 3] == 1, 0, 1 + np.arange(300) % 2)
    X = np.c_[X[:, :3], level == 1, level == 2]
    assert separated(named(X), y, solver=solver)[1] == {3, 4}


@every_method
def test_a_level_that_lacks_one_class_of_many(solver):
    X, y = make_data(4, 400, 3)
    X = np.c_[X, (np.arange(400) % 4 == 0) & (y != 2)]
    assert separated(named(X), y, solver=solver)[1] == {3}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("coding", ["difference", "reference"])
def test_a_level_that_takes_two_columns_and_lacks_one_of_eight_classes(coding, seed):
    X, y = make_data(8, 20_000, 25, seed=seed)
    level = np.isin(np.arange(len(y)), np.flatnonzero(y != seed)[::170])
    if coding == "difference":
        X[:, 0] = X[:, 1] + level
    else:
        X[:, :2] = np.c_[X[:, 0] > 0, X[:, 0] <= 0] * ~level[:, None]
    assert separated(named(X), y)[1] == {0, 1}


@two_and_many
@pytest.mark.parametrize("shape", [(200, 3000), (3000, 1500)])
def test_wide_sparse(shape, n_classes):
    separated(*awkward.word_counts(*shape, n_classes))


@two_and_many
def test_wide_dense(n_classes):
    X, y = make_data(n_classes, 30, 300)
    assert separated(X, y)[0].score(X, y) == 1


@two_and_many
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_only_an_unpenalised_column_can_separate(l1_ratio, n_classes):
    X, y = with_flag(n_classes)
    options = {"C": 1, "l1_ratio": l1_ratio}
    assert separated(named(X), y, penalty_factor=[1, 0, 1, 0], **options)[1] == {3}
    has_an_optimum(X, y, penalty_factor=[0, 0, 0, 1], **options)


def test_a_free_column_is_named_from_within_a_working_set():
    X, y = make_data(2, 60, 400)
    X[:, 40] = (y == 1) & (np.arange(60) < 15)
    options = {"C": 0.2, "l1_ratio": 1, "penalty_factor": {"x40": 0}}
    assert separated(named(X), y, **options)[1] == {40}


def test_only_a_bound_in_the_way_restores_the_optimum():
    X, y = with_flag(2)
    assert separated(named(X), y, lower_bounds={"x3": 0})[1] == {3}
    has_an_optimum(X, y, upper_bounds=[np.inf, np.inf, np.inf, 5])


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_one_contrary_row_counts_only_if_it_has_weight(storage):
    X, y = with_flag(2)
    contrary = np.flatnonzero(y == 0)[0]
    X[contrary, 3] = 1
    weights = np.ones(300)
    weights[contrary] = 0
    separated(storage(X), y, weights)
    weights[contrary] = 1e-3
    has_an_optimum(storage(X), y, weights)


@every_method
@pytest.mark.parametrize("overlap", [1e-1, 1e-3, 1e-6])
def test_steep_data_has_an_optimum(overlap, solver):
    x = np.r_[np.linspace(-5, -0.2, 100), overlap, -overlap, np.linspace(0.2, 5, 100)]
    has_an_optimum(x[:, None], np.arange(202) > 100, solver=solver)


@every_method
def test_rare_events_have_an_optimum(solver):
    X, _ = make_data(2, 20_000, 2)
    y = np.isin(np.arange(20_000), np.argsort(X[:, 0])[[-2, -10, -40]])
    has_an_optimum(X, y, solver=solver)


@every_method
@two_and_many
@pytest.mark.parametrize("sentinel", [1e4, 999_999_999, 1e12])
def test_sentinels_in_one_class_do_not_separate(sentinel, n_classes, solver):
    X, y = make_data(n_classes, 300, 3)
    X[np.flatnonzero(y == 1)[:3], 0] = sentinel
    has_an_optimum(X, y, solver=solver)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("C", [1, 1e6, 1e12])
def test_any_penalty_gives_an_optimum(C, l1_ratio):
    X, _ = make_data()
    has_an_optimum(X, X[:, 0] > X[:, 1], C=C, l1_ratio=l1_ratio)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("n_classes", [8, 28])
@pytest.mark.parametrize("seed", range(4))
def test_a_rare_unpenalised_column_beside_a_ridge_does_not_leap(seed, n_classes, l1_ratio):
    X, y = make_data(n_classes, 500, 400, seed)
    rare = np.flatnonzero(y == y[0])[:3]
    X[:, 1] = np.isin(np.arange(500), rare)
    model = LogisticRegression(C=0.3, l1_ratio=l1_ratio, penalty_factor=np.arange(400) != 1)
    with pytest.warns(SeparationWarning):
        model.fit(X, y)
    assert abs(model.coef_).max() < 1000
    assert (model.predict_proba(X[rare])[:, y[0]] > 0.999).all()
