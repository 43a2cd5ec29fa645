"""The models of the curvature on data large enough to need them: sampled, revised or of low rank.

Each only steers, so a fault in one shows as a broken promise or as many more steps.
"""

import numpy as np
import pytest
import scipy.sparse as sp
from awkward import one_hot
from optimality import make_data, violation
from reference import assert_promise

from logreg_c import LogisticRegression
from logreg_c.exceptions import SeparationWarning

pytestmark = pytest.mark.filterwarnings("error")


def labels_for(rng, X, n_classes, steepness=2):
    scores = X @ rng.standard_normal((X.shape[1], n_classes))
    scores = steepness * (scores - scores.mean(axis=0)) / scores.std(axis=0)
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def steps_to_keep_the_promise(X, y, weight=None, **options):
    """Against a much tighter fit, which the optimality conditions vouch for."""
    model, best = (LogisticRegression(tol=t, **options).fit(X, y, weight) for t in (1e-4, 1e-10))
    each = 1.0 if weight is None else weight
    assert violation(X, y, best.coef_, best.intercept_, best.C, best.l1_ratio, each) < 1e-4
    assert model.loss_curve_[-1] <= best.loss_curve_[-1] * (1 + 1e-6)
    used = slice(None) if weight is None else weight > 0
    assert abs(model.predict_proba(X) - best.predict_proba(X))[used].max() <= 1e-3
    return model.n_iter_[0]


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("n_classes", [3, 12])
def test_pairs_of_classes_are_sampled_even_for_a_rare_class(n_classes, storage, l1_ratio):
    X, y = make_data(n_classes, 6000, 6, steepness=2)
    y[(y == 0) & (np.arange(6000) % 30 > 0)] = 1
    weight = np.arange(6000) % 4 * 0.5
    weight[y == 0] = 1
    X = storage(X @ np.triu(np.ones((6, 6))))
    assert steps_to_keep_the_promise(X, y, weight, l1_ratio=l1_ratio) < 25


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("trouble", ["none", "nearly separated", "outlier"])
def test_a_revised_hessian_follows_curvature_that_vanishes(trouble, storage, l1_ratio):
    X, y = make_data(2, 5000, 60, steepness=3)
    X = X @ np.triu(np.ones((60, 60))) / 5
    if trouble == "nearly separated":
        X[:, 0] = (y == 1) & (np.arange(5000) % 100 == 0)
    if trouble == "outlier":
        X[7] *= 1e4
    assert steps_to_keep_the_promise(storage(X), y, C=1e4, l1_ratio=l1_ratio) < 40


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("seed", range(6))
def test_a_sample_of_tall_data_does_not_hide_rare_columns(seed, l1_ratio):
    rng = np.random.default_rng(seed)
    columns = (300 * rng.random((60_000, 4)) ** 6).astype(int)
    X = sp.csr_array((np.ones(columns.size), (np.arange(60_000).repeat(4), columns.ravel())))
    X = sp.csr_array(X / np.sqrt(X.multiply(X).sum(axis=1))[:, None])
    steps_to_keep_the_promise(X, labels_for(rng, X, 2, 4), C=10, l1_ratio=l1_ratio)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("coding", ["flag", "reference level"])
def test_a_sample_of_tall_data_does_not_hide_a_separation(coding, n_classes):
    X, y = make_data(n_classes, 40_000, 3)
    flag = np.isin(np.arange(40_000), np.flatnonzero(y == 1)[:5])
    level = np.where(flag, 0, 1 + np.arange(40_000) % 2)
    X = np.c_[X, flag] if coding == "flag" else np.c_[X, level == 1, level == 2]
    with pytest.warns(SeparationWarning, match="columns? 3"):
        LogisticRegression(C=np.inf).fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_a_sample_keeps_a_common_category_whose_curvature_fades(seed, n_classes):
    X, y = make_data(n_classes, 20_000, 4, seed)
    X[:, 0] = np.random.default_rng(seed).random(20_000) < 0.025
    members = np.flatnonzero(X[:, 0])
    y[members] = 1
    with pytest.warns(SeparationWarning, match="column 0"):
        model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.predict_proba(X[members])[:, 1].min() > 0.999
    y[members[:2]] = 0, n_classes - 1 if n_classes > 2 else 0
    steps_to_keep_the_promise(X, y, C=np.inf)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("case", ["plain", "units", "weights", "idle columns", "by column"])
def test_common_factors_do_not_slow_a_diagonal(case, n_classes):
    """Without a model of the factors, four classes take more steps than this allows."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((900, 1800))
    X += rng.standard_normal((900, 6)) @ rng.standard_normal((6, 1800))
    y = labels_for(rng, X, n_classes)
    if case == "units":
        X = (X + 5) * rng.uniform(0.5, 2, 1800)
    if case == "idle columns":
        X[:, :3], X[:, 3] = [0, 1, 1e3], X[:, 4]
    weight = np.arange(900) % 3 * 1.0 if case == "weights" else None
    X = np.asfortranarray(X) if case == "by column" else X
    assert steps_to_keep_the_promise(X, y, weight, C=10) < 80


def test_a_weak_lasso_does_not_wander_along_the_shift_of_three_classes():
    rng = np.random.default_rng(0)
    columns = (900 * rng.random((12_000, 40)) ** 4).astype(int)
    X = sp.csr_array((np.ones(columns.size), (np.arange(12_000).repeat(40), columns.ravel())))
    assert steps_to_keep_the_promise(X, labels_for(rng, X, 3, 1), l1_ratio=1) < 100


def test_a_row_of_negligible_weight_gets_its_probability_too():
    X, y = one_hot(1500, [300, 200, 40], 3)
    weight = np.random.default_rng(0).random(1500) ** 3
    steps_to_keep_the_promise(X, y, weight, C=100, l1_ratio=1)


def test_newtons_method_by_name_with_many_classes():
    X, y = make_data(40, 3000, 3)
    assert steps_to_keep_the_promise(X, y, solver="newton-cholesky") < 15


@pytest.mark.parametrize("difference", [1e-5, 1e-7])
@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 40), (2, 100), (3, 30)])
def test_float32_does_not_hide_a_near_copy_of_other_columns(n_classes, n_features, difference):
    """The last column has a small part in the copy, so that no pivot is small."""
    clean, y = make_data(n_classes, 20_000, n_features)
    X = clean.copy()
    X[:, 0] = clean[:, 1] + 0.02 * clean[:, -1] + difference * clean[:, 0]
    same_model = LogisticRegression(C=np.inf, tol=1e-8).fit(clean, y).predict_proba(clean)
    assert abs(LogisticRegression(C=np.inf).fit(X, y).predict_proba(X) - same_model).max() <= 1e-3


@pytest.mark.parametrize(
    "options",
    [{}, {"lower_bounds": -1e9}, {"C": 1e10, "l1_ratio": 1}, {"l1_ratio": 1, "C": 1e3}],
    ids=["free", "bounded", "weak lasso", "free under a lasso"],
)
@pytest.mark.parametrize("n_features", [150, 600])
def test_a_diagonal_does_not_miss_a_near_copy_of_a_column(n_features, options):
    rng = np.random.default_rng(0)
    clean = rng.standard_normal((3000, n_features)) * (rng.random((3000, n_features)) < 0.2)
    y = 0.1 * clean.sum(axis=1) + clean[:, 0] + rng.logistic(size=3000) > 0
    X = clean.copy()
    X[:, 0] = clean[:, 1] + 1e-6 * clean[:, 0]
    factors = np.arange(n_features) >= 2 * (options.get("C") == 1e3)
    model = LogisticRegression(**{"C": np.inf} | options, penalty_factor=factors)
    assert_promise(model.fit(sp.csr_array(X), y), X, y)


def test_a_lasso_of_many_classes_resolves_columns_that_differ_in_few_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 100))
    X[:, 0] *= rng.random(4000) < 0.1
    y = labels_for(rng, X, 4, 1)
    X[:, 0] = X[:, 1] + 0.005 * X[:, 0]
    assert steps_to_keep_the_promise(1000 * X, y, l1_ratio=1) < 30


@pytest.mark.parametrize("seed", [16, 21, 32, 33])
def test_an_old_hessian_does_not_take_the_foot_of_a_wall_for_the_optimum(seed):
    """With these seeds, a step moves the huge row by little while much is still to gain."""
    X, y = make_data(10, 6000, 5, seed, 2)
    X[0, 0] = 1e9
    assert_promise(LogisticRegression(C=0.1).fit(X, y), X, y)


def test_a_matrix_for_each_class_gets_past_huge_rows_of_several_classes():
    X, y = make_data(6, 600, 100, 54, 2)
    X[::133, 0] = 1e8
    assert_promise(LogisticRegression().fit(X, y), X, y)


def test_common_factors_do_not_slow_a_lasso_of_many_classes():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 600))
    X += rng.standard_normal((2000, 6)) @ rng.standard_normal((6, 600))
    assert steps_to_keep_the_promise(X, labels_for(rng, X, 5), C=0.05, l1_ratio=1) < 100
