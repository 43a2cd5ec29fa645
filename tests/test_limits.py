"""Extreme values, work that cannot fit, and too little memory: a right answer or a refusal."""

import os

import c_api
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from optimality import make_data, violation
from reference import assert_promise
from routes import by_cv, by_estimator, by_path, every_route, only_linux, run_script
from scipy.special import expit

import logreg_c
from logreg_c import LogisticRegression, LogisticRegressionCV

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_data()
SCALES = [10.0**power for power in (-300, -200, -160, -130, -110, -50, 50, 110, 130, 160, 200, 300)]
stores = pytest.mark.parametrize("store", [np.asarray, sp.csr_array])


def scaled(X, scale):
    return X * [scale, 1, 1, 1, 1]


@stores
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("options", [{"C": np.inf}, {}, {"l1_ratio": 1}, {"solver": "gd"}], ids=str)
def test_a_column_in_any_units_is_fitted_or_named(store, n_classes, scale, options):
    X, y = make_data(n_classes)
    extreme = store(scaled(X, scale))
    try:
        model = LogisticRegression(**options).fit(extreme, y)
    except ValueError as error:
        assert not 1e-110 <= scale <= 1e110
        assert "column 0" in str(error)
        assert "rescale" in str(error)
        assert c_api.fit(extreme, y, **options).message == str(error)
        return
    # In units this far out, the penalty either vanishes or removes the column.
    if scale < 1 and "C" not in options:
        X, factor = scaled(X, 0), 1
    else:
        factor = [0, 1, 1, 1, 1]
    expected = LogisticRegression(**options, penalty_factor=factor).fit(X, y)
    assert_allclose(model.predict_proba(extreme), expected.predict_proba(X), atol=2e-3)


@stores
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("solver", ["auto", "lbfgs", "gd"])
def test_the_largest_penalty_factor_leaves_a_column_out(solver, l1_ratio, n_classes, store):
    X, y = make_data(n_classes=n_classes)
    options = {"C": 1e-4, "l1_ratio": l1_ratio, "solver": solver}
    factor = [np.finfo(float).max, 1e-4, 1e-4, 1e-4, 1e-4]
    model = LogisticRegression(**options, penalty_factor=factor).fit(store(X), y)
    expected = LogisticRegression(l1_ratio=l1_ratio).fit(X[:, 1:], y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X[:, 1:]), atol=2e-3)


@pytest.mark.parametrize("route", [by_path, by_cv])
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("columns", [[0], [0, 1, 2, 3, 4]], ids=["one", "all"])
def test_paths_in_any_units_are_finite_or_refused(route, scale, columns):
    extreme = X.copy()
    extreme[:, columns] *= scale
    try:
        assert np.isfinite(route(extreme, y)).all()
    except ValueError as error:
        assert not 1e-110 <= scale <= 1e110
        assert "rescale" in str(error)


@stores
@pytest.mark.parametrize("scale", SCALES)
def test_the_textbook_functions_take_any_units(store, scale):
    theta = np.linspace(-1, 1, 5)
    p, extreme = expit(X @ theta), store(X * scale)
    assert_allclose(logreg_c.hypothesis(extreme, theta / scale), p)
    assert_allclose(logreg_c.gradient(extreme, y, theta / scale) / scale, X.T @ (p - y) / len(y))
    loss = np.logaddexp(0, (1 - 2 * y) * (X @ theta) * scale).mean()
    assert_allclose(logreg_c.binary_cross_entropy(extreme, y, theta), loss)


@stores
def test_scores_are_exact_or_refused(store):
    model = LogisticRegression().fit(X, y)
    assert_allclose(model.predict_proba(store(X * 1e300))[:, 1], X @ model.coef_[0] > 0)
    model.coef_ *= 1e300
    with pytest.raises(ValueError, match="overflows"):
        model.predict_proba(store(X * 1e300))
    with pytest.raises(ValueError, match="overflows"):
        logreg_c.binary_cross_entropy(store(X * 1e300), y, model.coef_[0])


@pytest.mark.parametrize("weight", [1e-300, 1e-150, 1e150, 1e300])
def test_weights_of_any_size_only_scale_C(weight):
    model = LogisticRegression(C=1 / weight).fit(X, y, np.full(len(y), weight))
    assert_allclose(model.coef_, by_estimator(X, y), rtol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("C", [1e-300, 1e-12, 1e12, 1e20])
def test_extreme_C(n_classes, l1_ratio, C):
    X, y = make_data(n_classes)
    model = LogisticRegression(C=C, l1_ratio=l1_ratio).fit(X, y)
    if C > 1e-300:
        assert_promise(model, X, y)
    if C < 1 and l1_ratio == 0:  # The coefficients are tiny, but still rank the rows.
        own = np.eye(n_classes)[y]
        assert_allclose(model.coef_ / C, ((own - own.mean(0)).T @ X)[-len(model.coef_) :], 1e-3)


@pytest.mark.parametrize(
    "fit",
    [
        LogisticRegression().fit,
        LogisticRegressionCV().fit,
        logreg_c.regularization_path,
    ],
)
@pytest.mark.parametrize(
    ("labels", "weights", "message"),
    [
        (np.arange(5000) % 2, 0, "every sample weight is zero"),
        (np.arange(5000) % 2, 1e308, "weights sum to inf"),
        (np.arange(5000) / 7, None, "continuous"),
        (np.arange(5000), None, "identifiers"),
        (np.arange(5000).astype(str), None, "identifiers"),
    ],
)
def test_mistaken_targets_and_weights_are_refused(fit, labels, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(np.tile(X, (25, 1)), labels, sample_weight=weights)


@every_route
@pytest.mark.parametrize(("part", "value"), [("indices", 5), ("indices", -1), ("indptr", 10**9)])
def test_a_corrupt_sparse_matrix_is_refused_on_every_route(route, part, value):
    corrupt = sp.csr_array(X)
    getattr(corrupt, part)[100] = value
    with pytest.raises(ValueError, match="corrupt"):
        route(corrupt, y)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_newton_takes_another_route_for_a_million_columns(l1_ratio):
    rng = np.random.default_rng(0)
    columns = rng.choice(10**6, 5, replace=False)
    wide = sp.csr_array((X.ravel(), np.tile(columns, 200), np.arange(201) * 5), (200, 10**6))
    model = LogisticRegression(solver="newton-cholesky", l1_ratio=l1_ratio, tol=1e-7).fit(wide, y)
    assert violation(wide, y, model.coef_, model.intercept_, 1, l1_ratio) < 1e-3


@only_linux
@pytest.mark.parametrize("route", [by_estimator, by_path, by_cv])
def test_a_model_larger_than_memory_is_refused_with_its_size(route):
    with pytest.raises(MemoryError, match="1,000,000,000 columns and 1,000 classes need about"):
        route(sp.eye_array(4000, 10**9, format="csr"), np.arange(4000) % 1000)


@only_linux
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan needs address space")
def test_under_a_memory_cap_each_failed_allocation_raises_memory_error():
    script = """
import functools, resource, numpy as np, scipy.sparse as sp
from routes import by_c, by_cv, by_descent, by_estimator, by_path

rng = np.random.default_rng(0)
wide = sp.random(60, 20_000, 0.005, "csr", random_state=rng), np.arange(60) % 3
tall = rng.normal(size=(40_000, 8)), np.arange(40_000) % 2
square = rng.normal(size=(600, 200)), np.arange(600) % 2
lasso = functools.partial(by_estimator, l1_ratio=1)
newton = functools.partial(by_estimator, solver="newton-cholesky")
path = functools.partial(by_path, Cs=[1, 10])
unlimited = resource.getrlimit(resource.RLIMIT_AS)
for route, data in [
    (by_estimator, wide), (by_estimator, tall), (lasso, wide), (lasso, square), (newton, square),
    (path, wide), (by_cv, wide), (by_c, wide), (by_descent, wide),
]:
    expected, failures = route(*data), 0
    while True:
        pages = int(open("/proc/self/statm").read().split()[0])
        cap = pages * resource.getpagesize() + int(100_000 * 1.3**failures)
        resource.setrlimit(resource.RLIMIT_AS, (cap, unlimited[1]))
        try:
            result = route(*data)
            break
        except MemoryError:
            failures += 1
        finally:
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
    print(failures > 0 and np.array_equal(result, expected))
"""
    # With no spare memory kept by malloc, each larger cap fails at a later allocation.
    printed = run_script(script, MALLOC_MMAP_THRESHOLD_="16384", MALLOC_TRIM_THRESHOLD_="0")
    assert printed == ["True"] * 9
