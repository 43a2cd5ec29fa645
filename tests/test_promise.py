"""The accuracy promise, on awkward data and by every route. Any warning fails a test."""

import awkward
import numpy as np
import pytest
import scipy.sparse as sp
from optimality import make_data, violation
from reference import Truth, assert_promise, errors
from sklearn.exceptions import ConvergenceWarning

from logreg_c import LogisticRegression, regularization_path
from logreg_c._parameters import SOLVERS

pytestmark = pytest.mark.filterwarnings("error")

PENALTIES = {
    "ridge": {},
    "net": {"l1_ratio": 0.5},
    "lasso": {"l1_ratio": 1.0},
    "none": {"C": np.inf},
}
every_penalty = pytest.mark.parametrize("penalty", PENALTIES.values(), ids=PENALTIES)
two_and_many = pytest.mark.parametrize("n_classes", [2, 3])
every_method = pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton-cholesky"])


def check(X, y, sample_weight=None, offset=None, **options):
    model = LogisticRegression(**options).fit(X, y, sample_weight, offset=offset)
    assert_promise(model, X, y, sample_weight, offset)
    return model


def spoilt(kind, n_classes, n_rows=300, n_features=4):
    return kind(np.random.default_rng(0), *make_data(n_classes, n_rows, n_features))


@two_and_many
def test_the_reference_sees_a_small_error(n_classes):
    X, y = make_data(n_classes)
    model = LogisticRegression(l1_ratio=0.5, tol=1e-10).fit(X, y)
    assert max(errors(model, X, y)) < 1e-9
    model.coef_[0, 0] += 0.01
    gap, error = errors(model, X, y)
    assert gap > 1e-6
    assert error > 1e-3


# Kinds of input


@every_method
@every_penalty
@two_and_many
@pytest.mark.parametrize("kind", awkward.KINDS)
def test_awkward_columns(kind, n_classes, penalty, solver):
    check(*spoilt(kind, n_classes), solver=solver, **penalty)


@every_penalty
@two_and_many
@pytest.mark.parametrize("kind", [awkward.timestamp, awkward.mixed_units, awkward.mostly_zero])
def test_gradient_descent_needs_no_scaling(kind, n_classes, penalty):
    check(*spoilt(kind, n_classes), solver="gd", **penalty)


@every_penalty
@pytest.mark.parametrize("solver", sorted(SOLVERS.keys() - {"sgd"}))
def test_every_solver_name(solver, penalty):
    X, y = spoilt(awkward.mixed_units, 2)
    check(X, y + 5, solver=solver, intercept_scaling=0.3, **penalty)


@every_penalty
@two_and_many
@pytest.mark.parametrize("storage", awkward.STORAGES)
def test_single_precision_far_from_zero(storage, n_classes, penalty):
    X, y = make_data(n_classes, 300)
    check(storage((X + [1e5, 0, -3e3, 0, 50]).astype(np.float32)), y, **penalty)


@every_penalty
@two_and_many
def test_offset_columns_without_an_intercept(n_classes, penalty):
    X, y = make_data(n_classes, 300)
    check(X + [1e6, 0, 2e3, 0, 0], y, fit_intercept=False, **penalty)


@every_penalty
@two_and_many
@pytest.mark.parametrize("sentinel", [9999, -999_999_999])
@pytest.mark.parametrize("label", [0, 1])
def test_one_huge_value_on_either_side(label, sentinel, n_classes, penalty):
    X, y = make_data(n_classes, 300)
    X[7, 0], y[7] = sentinel, label
    check(X, y, **penalty)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_classes", [3, 5])
@pytest.mark.parametrize("sentinel", [1e12, 2.0**63, 3.4e38, 1e100])
@pytest.mark.parametrize("label", [0, 1, 2])
def test_a_value_too_huge_to_weigh_is_never_silently_wrong(label, sentinel, n_classes, l1_ratio):
    """Past 1e9 the row is a mere constraint, so the optimal objective no longer changes."""
    X, y = make_data(n_classes, 300)
    X[7, 0], y[7] = 1e9, label
    expected = check(X, y, l1_ratio=l1_ratio)
    truth = Truth(expected, X, y)
    best = truth.evaluate(truth.fitted)[0]
    X[7, 0] = sentinel
    try:
        truth = Truth(LogisticRegression(l1_ratio=l1_ratio).fit(X, y), X, y)
    except ConvergenceWarning as warning:
        assert sentinel > 1e12 and "column 0" in str(warning)
    else:
        assert truth.evaluate(truth.fitted)[0] <= best * (1 + 1e-6)


WEIGHTS = {
    "uneven": lambda rng, y: 10 ** rng.uniform(-3, 4, len(y)),
    "one heavy row": lambda rng, y: np.r_[1e7, np.ones(len(y) - 1)],
    "a light class": lambda rng, y: np.where(y == 0, 1e-6, 1),
    "tiny": lambda rng, y: np.full(len(y), 1e-9),
    "huge": lambda rng, y: np.full(len(y), 1e12),
}


@every_penalty
@two_and_many
@pytest.mark.parametrize("weigh", WEIGHTS.values(), ids=WEIGHTS)
def test_weights(weigh, n_classes, penalty):
    X, y = make_data(n_classes, 300)
    check(X, y, weigh(np.random.default_rng(0), y), **penalty)


@every_penalty
@two_and_many
def test_rows_without_weight_may_hold_anything(n_classes, penalty):
    X, y = make_data(n_classes, 600)
    weights = (np.arange(600) % 3 == 0).astype(float)
    X[weights == 0] *= 1e30
    check(X, y, weights, **penalty)


@every_penalty
@two_and_many
@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_matrix])
def test_messy_sparse(layout, n_classes, penalty):
    """Unsorted, repeated and stored-zero entries, empty rows and columns, and a timestamp."""
    X, y = spoilt(awkward.mostly_zero, n_classes, 600)
    X = np.c_[X, np.zeros(600), 1.7e9 + 60 * np.arange(600)]
    X[::50] = 0
    check(awkward.messy(np.random.default_rng(0), layout(X)), y, **penalty)


@every_penalty
@pytest.mark.parametrize("n_classes", [2, 4])
def test_offsets_factors_and_bounds_together(n_classes, penalty):
    X, y = spoilt(awkward.timestamp, n_classes, n_features=5)
    offset = 3 * np.random.default_rng(0).standard_normal((300, 4) if n_classes > 2 else 300)
    limits = {"lower_bounds": [-np.inf, 0, 0.1, -0.05, 0.2], "upper_bounds": [1, 9, 9, 0.05, 0.2]}
    check(X, y, offset=offset, penalty_factor=[1, 0, 30, 0.01, 1], **limits, **penalty)


@pytest.mark.parametrize("seed", range(60))
def test_random_mixtures(seed):
    rng = np.random.default_rng(seed)
    kinds = [awkward.KINDS[i] for i in sorted(rng.choice(len(awkward.KINDS), 2, replace=False))]
    if kinds == [awkward.timestamp, awkward.polynomial]:  # float64 cannot hold such a cubic.
        kinds = kinds[1:]
    n_rows, n_features = [(30, 3), (500, 4), (200, 12), (25, 30)][seed % 4]
    X, y, options, per_row = awkward.problem(seed, kinds, n_rows, n_features, 2 + seed % 3)
    check(X, y, **options, **per_row)


# Strong penalties, warm starts and paths


@every_method
@two_and_many
@pytest.mark.parametrize(("C", "unit"), [(1e-12, 1), (1e-6, 1e-6), (1, 1e-9)])
def test_a_very_strong_penalty_still_ranks_rows(C, unit, n_classes, solver):
    """In the limit, the coefficients are C times the null model's gradient."""
    X, y = make_data(n_classes)
    own = np.eye(n_classes)[y]
    model = check(X * unit, y, C=C, solver=solver)
    expected = (C * unit * (own - own.mean(axis=0)).T @ X)[-len(model.coef_) :]
    np.testing.assert_allclose(model.coef_, expected, atol=1e-3 * abs(expected).max())


@every_penalty
@two_and_many
@pytest.mark.parametrize("start", ["near", "reversed", "other units", "huge", "other shape"])
def test_a_warm_start_never_changes_the_answer(start, n_classes, penalty):
    X, y = spoilt(awkward.timestamp, n_classes)
    earlier = {"reversed": -X, "other units": X * 1e-6, "other shape": X[:, 1:]}.get(start, X)
    model = LogisticRegression(warm_start=True, **penalty).fit(earlier[:200], y[:200])
    if start == "huge":
        model.coef_ *= 1e200
    assert_promise(model.fit(X, y), X, y)


@two_and_many
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("n_points", [3, 21, 81])
def test_a_path_across_twenty_decades_beside_a_timestamp(n_points, l1_ratio, n_classes):
    X, y = make_data(n_classes, 150, 3)
    X[:, 1] = 1.7e12 + 1e9 * X[:, 1]
    path = regularization_path(X, y, l1_ratio=l1_ratio, Cs=np.logspace(-19, 1, n_points))
    for index in range(n_points):
        assert_promise(path.model(index), X, y)


@two_and_many
@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_tol_tightens_and_loosens(solver, n_classes):
    X, y = make_data(n_classes, 6000, 10)
    models = [LogisticRegression(solver=solver, tol=tol).fit(X, y) for tol in (1e-2, 1e-8)]
    assert models[0].n_iter_ < models[1].n_iter_
    best, best_p = Truth(models[1], X, y).optimum()
    for model in models:
        truth = Truth(model, X, y)
        value, p = truth.evaluate(truth.fitted)
        assert value / best - 1 <= model.tol / 100
        assert abs(p - best_p).max() <= 10 * model.tol


def test_an_optimum_that_float64_cannot_hold_is_reported():
    X, y = make_data()
    X[:, 2] += 4e15
    with pytest.warns(ConvergenceWarning, match="float64 .* column 2"):
        LogisticRegression().fit(X, y)


# Sizes that reach each route of "auto"


@pytest.mark.parametrize("options", [{"C": np.inf}, {"l1_ratio": 0.5}], ids=str)
@pytest.mark.parametrize(
    "kind", [awkward.timestamp, awkward.sentinels, awkward.sorted_rows, awkward.rare_column]
)
@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 30), (3, 4)])
def test_tall_data_is_sampled_for_a_start_and_a_hessian(n_classes, n_features, kind, options):
    check(*spoilt(kind, n_classes, 9000, n_features), **options)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(
    "kind", [awkward.mixed_units, awkward.correlated, awkward.near_twins, awkward.exact_twins]
)
def test_float32_hessians_and_their_retreat_to_float64(kind, l1_ratio):
    check(*spoilt(kind, 2, 2500, 100), C=100, l1_ratio=l1_ratio)


@pytest.mark.parametrize("kind", [awkward.timestamp, awkward.correlated, awkward.heavy_tails])
def test_a_block_for_each_class(kind):
    check(*spoilt(kind, 12, 400, 30))


@pytest.mark.parametrize(
    ("n_classes", "n_features", "options"),
    [
        (2, 700, {}),
        (2, 700, {"C": 1e3}),
        (3, 200, {}),
        (2, 700, {"lower_bounds": 0}),
        (2, 700, {"l1_ratio": 0.01}),
    ],
    ids=str,
)
def test_a_diagonal_and_what_it_hands_over_to(n_classes, n_features, options):
    check(*awkward.word_counts(600 if n_classes == 2 else 300, n_features, n_classes), **options)


@two_and_many
@pytest.mark.parametrize("case", ["plain", "repeats", "weights", "no intercept"])
def test_a_few_long_documents_do_not_slow_a_diagonal(case, n_classes):
    """Some are posted twice, in two classes, so that no fit takes their curvature away."""
    rng = np.random.default_rng(0)
    X, y = awkward.word_counts(1500, 8000, n_classes)
    long = sp.csr_array(
        rng.poisson(3 * rng.random(8000) ** 8, (10, 8000)) * rng.integers(1, 30, 8000)
    )
    X, y = sp.vstack([X, long, long], "csr"), np.r_[y, [0] * 10, [1] * 10]
    weight = np.arange(len(y)) % 3 if case == "weights" else np.ones(len(y))
    given = awkward.messy(rng, X) if case == "repeats" else X
    model, best = (
        LogisticRegression(fit_intercept=case != "no intercept", tol=tol).fit(given, y, weight)
        for tol in (1e-4, 1e-8)
    )
    if best.fit_intercept:
        assert violation(X, y, best.coef_, best.intercept_, 1, weight=weight) < 1e-3
    assert model.loss_curve_[-1] <= best.loss_curve_[-1] * (1 + 1e-6)
    assert abs(model.predict_proba(X) - best.predict_proba(X))[weight > 0].max() <= 1e-3
    assert model.n_iter_[0] < 400


@pytest.mark.parametrize("case", ["dense", "timestamp", "repeats", "weights", "bounds"])
def test_l1_with_too_many_non_zeros_for_a_hessian(case):
    """Sparse X goes to coordinate descent, and dense X to L-BFGS."""
    rng = np.random.default_rng(0)
    X, y = awkward.word_counts(500, 900, 2)
    inputs = {
        "dense": X.toarray(),
        "timestamp": sp.hstack([X, 1.7e9 + 1e4 * rng.random((500, 1))]).tocsr(),
        "repeats": awkward.messy(rng, X),
    }
    options = {
        "weights": {"sample_weight": np.arange(500) % 5 * 10 ** rng.uniform(-1, 1, 500)},
        "bounds": {"lower_bounds": -0.5, "upper_bounds": 1},
    }
    check(inputs.get(case, X), y, C=30, l1_ratio=0.1, **options.get(case, {}))


@pytest.mark.parametrize(
    ("n_rows", "levels", "n_classes", "options"),
    [
        (80_000, [125, 29, 60, 1500, 4], 2, {"l1_ratio": 1}),
        (20_000, [1400, 180], 3, {"C": 10, "l1_ratio": 1}),
        (1200, [30, 60, 130], 10, {"C": 1e4, "l1_ratio": 1}),
        (2500, [5, 100, 400], 10, {"C": 1e4, "l1_ratio": 0.5}),
    ],
    ids=str,
)
def test_l1_along_the_flat_directions_of_one_hot_columns(n_rows, levels, n_classes, options):
    """Too large for the reference, so a tight fit stands in once its optimality is checked."""
    X, y = awkward.one_hot(n_rows, levels, n_classes)
    model, best = (LogisticRegression(tol=tol, **options).fit(X, y) for tol in (1e-4, 1e-6))
    assert violation(X, y, best.coef_, best.intercept_, best.C, best.l1_ratio) < 1e-3
    assert model.loss_curve_[-1] <= best.loss_curve_[-1] * (1 + 1e-6)
    assert abs(model.predict_proba(X) - best.predict_proba(X)).max() <= 1e-3


@two_and_many
def test_a_working_set_grows_past_columns_that_tie(n_classes):
    """Hundreds of columns, each in one row, all have the same slight reason to enter."""
    rng = np.random.default_rng(0)
    X = sp.csr_array((np.ones(1500), (np.arange(1500) // 5, np.arange(1500))), (300, 20_000))
    y = rng.permutation(300) % n_classes
    model = LogisticRegression(C=0.52 / (1 - 1 / n_classes), l1_ratio=0.5).fit(X, y)
    assert np.count_nonzero(model.coef_) == 1500
    assert violation(X, y, model.coef_, model.intercept_, model.C, 0.5) < 1e-3


@two_and_many
@pytest.mark.parametrize("options", [{"C": 0.3}, {"C": 100}, {"lower_bounds": 0}], ids=str)
def test_a_working_set_of_sparse_columns(options, n_classes):
    check(*awkward.word_counts(300, 2000, n_classes), l1_ratio=1, **options)


@two_and_many
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("kind", [awkward.timestamp, awkward.mixed_units, awkward.correlated])
def test_wide_dense_data(kind, l1_ratio, n_classes):
    check(*spoilt(kind, n_classes, 30, 500 if n_classes == 2 else 130), C=10, l1_ratio=l1_ratio)


@two_and_many
@pytest.mark.parametrize("case", ["weights", "repeated rows", "factors", "no intercept", "float32"])
def test_the_row_space_of_wide_ridge(case, n_classes):
    rng = np.random.default_rng(0)
    X, y = make_data(n_classes, 24, 500 if n_classes == 2 else 130)
    X += 20
    if case == "repeated rows":
        X[12:] = X[:12]
    options = {
        "weights": {"sample_weight": np.arange(24) % 4 * 10 ** rng.uniform(-2, 2, 24)},
        "factors": {"penalty_factor": 10 ** rng.uniform(-3, 3, X.shape[1])},
        "no intercept": {"fit_intercept": False},
    }
    check(np.asfortranarray(X, np.float32) if case == "float32" else X, y, **options.get(case, {}))


def test_a_wide_lasso_path_screens_out_nothing_that_matters():
    X, y = spoilt(awkward.timestamp, 2, 50, 600)
    path = regularization_path(X, y, Cs=25)
    for index in range(25):
        assert_promise(path.model(index), X, y)
