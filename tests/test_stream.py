"""Stochastic descent, in `fit` and `partial_fit`, against the exact fit."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import logreg_c
from logreg_c import ConvergenceWarning, LogisticRegression


def raw_data(n_classes=2, n_rows=20_000):
    """Columns in wild units, some far from zero, one mostly zero and one constant."""
    X, y = make_data(n_classes, n_rows, 8)
    X[:, 2] *= X[:, 2] > 1.2
    X[:, 7] = 1
    return X * [1e-1, 1e4, 3, 1, 1e6, 1, 1, 7] + [5, 1.7e12, 0, 2000, 0, -40, 0, 0], y


def words(n_classes=2, n_rows=3000, n_features=2000):
    random = np.random.RandomState(0)
    columns = (n_features * random.rand(n_rows * 20) ** 3).astype(int)
    X = sp.csr_array((np.ones(len(columns)), (np.arange(n_rows).repeat(20), columns)))
    X.resize(n_rows, n_features)
    scores = X @ random.standard_normal((n_features, n_classes)) / 2
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def stream(X, y, size, model=None, **options):
    model = model or LogisticRegression(random_state=0, **options)
    classes = None if hasattr(model, "classes_") else np.unique(y)
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], classes)
    return model


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 3, 11])
@pytest.mark.parametrize("batch_size", [1, 32, 200])
@pytest.mark.parametrize("C", [1, np.inf])
def test_one_pass_over_raw_columns_comes_near_the_exact_fit(n_classes, batch_size, C):
    X, y = raw_data(n_classes)
    exact = loss(LogisticRegression(C=C).fit(X, y), X, y)
    assert loss(stream(X, y, 1000, C=C, batch_size=batch_size), X, y) < 1.02 * exact


@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_pass_over_text_predicts_nearly_as_well(n_classes):
    X, y = words(n_classes, 8000)
    exact = LogisticRegression().fit(X[:6000], y[:6000])
    model = stream(X[:6000], y[:6000], 500)
    assert loss(model, X[6000:], y[6000:]) < 1.05 * loss(exact, X[6000:], y[6000:])


def test_rows_can_come_one_at_a_time():
    X, y = raw_data(2, 1500)
    assert loss(stream(X, y, 1), X, y) < 1.05 * loss(LogisticRegression().fit(X, y), X, y)


@pytest.mark.parametrize("batch_size", [1, 8])
def test_a_column_that_turns_out_huge_does_not_wreck_the_model(batch_size):
    X, y = make_data(2, 20_000, 10)
    X = np.exp(3 * X)
    exact = loss(LogisticRegression().fit(X, y), X, y)
    assert loss(stream(X, y, 1000, batch_size=batch_size), X, y) < 1.02 * exact


@parametrize_with_checks(
    [LogisticRegression(solver="sgd")],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "the solver is approximate"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_batch_sorted_by_class_is_shuffled():
    X, y = make_data(3, 20_000)
    order = np.argsort(y)
    model = stream(X[order], y[order], len(y))
    assert loss(model, X, y) < 1.02 * loss(LogisticRegression().fit(X, y), X, y)


@pytest.mark.parametrize("C", [1e-5, 1e-3, 1e-2])
def test_C_applies_to_all_the_rows_seen_so_far(C):
    X, y = make_data(2, 8000)
    exact = LogisticRegression(C=C).fit(X, y).coef_
    assert np.linalg.norm(stream(X, y, 100, C=C).coef_ - exact) < 0.15 * np.linalg.norm(exact)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("make", [words, make_data])
def test_passes_reach_the_objective_of_the_exact_fit(n_classes, fit_intercept, make):
    X, y = make(n_classes, 2000)
    random = np.random.RandomState(1)
    options = {
        "C": 0.05,
        "fit_intercept": fit_intercept,
        "class_weight": {0: 2.0},
        "penalty_factor": random.uniform(0.5, 5, X.shape[1]),
    }
    weight = random.randint(0, 3, len(y))
    offset = random.standard_normal(len(y) if n_classes == 2 else (len(y), n_classes))
    exact = LogisticRegression(**options).fit(X, y, weight, offset=offset)
    model = LogisticRegression(solver="sgd", random_state=0, **options)
    model.fit(X, y, weight, offset=offset)
    assert 1 - 1e-6 < model.loss_curve_[-1] / exact.loss_curve_[-1] < 1.005
    assert len(model.loss_curve_) == model.n_iter_[0] + 1
    assert model.intercept_.any() == fit_intercept


def test_a_mini_batch_may_span_several_blocks():
    X, y = make_data(3, 5000)
    model = LogisticRegression(solver="sgd", batch_size=10**30).fit(X, y)
    assert_allclose(model.coef_, LogisticRegression().fit(X, y).coef_, atol=0.01)


def test_too_few_passes_warn():
    with pytest.warns(ConvergenceWarning, match="sgd failed to converge after 2"):
        model = LogisticRegression(solver="sgd", max_iter=2).fit(*make_data())
    assert model.n_iter_ == [2]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("batch_size", [1, 32])
@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_matrix, np.asfortranarray])
def test_storage_does_not_change_the_result(n_classes, batch_size, form):
    X, y = words(n_classes, 400, 60)
    X = X.toarray()
    X[:, 1] = 1e7 + np.arange(400) % 5
    expected = stream(X, y, 100, batch_size=batch_size).predict_proba(X)
    model = stream(form(X.astype(np.float32)), y, 100, batch_size=batch_size)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_random_state_decides_the_order():
    X, y = make_data()
    first, again, other = (
        LogisticRegression(solver="sgd", random_state=seed).fit(X, y).coef_ for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).all()


def reloaded(model, folder):
    model.save(folder / "model.json")
    return logreg_c.load(folder / "model.json")


@pytest.mark.parametrize("restore", [reloaded, lambda model, _: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("make", [raw_data, words])
def test_a_restored_stream_carries_on_bit_for_bit(restore, make, tmp_path):
    X, y = make(3, 600)
    resumed = stream(X[300:], y[300:], 100, restore(stream(X[:300], y[:300], 100), tmp_path))
    whole = stream(X, y, 100)
    assert_array_equal(resumed.coef_, whole.coef_)
    assert_array_equal(resumed.intercept_, whole.intercept_)
    assert resumed.n_samples_seen_ == 600


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_a_stream_builds_on_an_earlier_fit(solver):
    X, y = make_data(2, 20_100)
    model = LogisticRegression(solver=solver, random_state=0).fit(X[100:], y[100:])
    before = model.coef_
    model.partial_fit(X[:100], y[:100])
    assert 0 < np.abs(model.coef_ - before).max() < 0.05
    assert model.n_samples_seen_ == 20_100
    assert not hasattr(model.fit(X, y), "stream_state_")


def test_a_batch_may_hold_one_class_or_no_weight():
    X, y = make_data(3)
    model = LogisticRegression()
    model.partial_fit(X[:5], ["b"] * 5, classes=["c", "a", "b"], sample_weight=0)
    assert not model.coef_.any()
    model.partial_fit(X[:50], ["b"] * 50)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert set(model.predict(X[:50])) == {"b"}


def spoil(X, value):
    X = X.copy()
    X[150, X[[150]].nonzero()[1][0]] = value
    return X


@pytest.mark.parametrize("width", [40, 200_000], ids=["copied", "in place"])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, X, y: m.partial_fit(X, y + 1), r"not in classes=\[0, 1\]: \[2\]"),
        (lambda m, X, y: m.partial_fit(X, y.astype(str)), "not in classes"),
        (lambda m, X, y: m.partial_fit(X, y, [0, 1, 2]), "not the same as on the last call"),
        (lambda m, X, y: m.partial_fit(spoil(X, np.nan), y), "NaN at row 150"),
        (lambda m, X, y: m.partial_fit(spoil(X, np.inf), y), "infinity at row 150"),
        (lambda m, X, y: m.partial_fit(X * 1e200, y), "too large"),
        (lambda m, X, y: m.partial_fit(X[:, 1:], y), "is expecting"),
        (lambda m, X, y: m.partial_fit(X, y[1:]), "inconsistent numbers"),
        (lambda m, X, y: m.partial_fit(X, y, None, -1), "sample_weight must be"),
        (lambda m, X, y: m.partial_fit(X, y, None, 1e300), "rescale"),
    ],
)
def test_bad_input_changes_nothing(width, call, message):
    X, y = words(2, 200, width)
    X = X.toarray() if width < 100 else X
    model = stream(X, y, 100)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        call(model, X, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({}, None, "classes must be passed on the first call"),
        ({}, [1], "at least 2 classes"),
        ({"class_weight": "balanced"}, [0, 1], "Give a dict"),
        ({"batch_size": 0}, [0, 1], "batch_size"),
    ],
)
def test_a_bad_first_call_leaves_the_model_unfitted(options, classes, message):
    model = LogisticRegression(**options)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*make_data(), classes)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 0.5}, "an L1 penalty"),
        ({"penalty": "l1"}, "an L1 penalty"),
        ({"lower_bounds": 0}, "bounds"),
        ({"standardize": True}, "standardize"),
    ],
)
def test_unsupported_options_are_named(options, message):
    with pytest.raises(AttributeError, match=f"partial_fit does not support {message}"):
        LogisticRegression(**options).partial_fit(*make_data(), [0, 1])
    with pytest.raises(ValueError, match=f"'sgd' does not support {message}"):
        LogisticRegression(solver="sgd", **options).fit(*make_data())


@pytest.mark.parametrize(
    "damage",
    [
        {"history": np.zeros((3, 4))},
        {"centred": np.array([10**6])},
        {"centred": np.array([-1])},
        {"extra": 1},
    ],
)
def test_a_damaged_state_is_refused(damage):
    X, y = words(2, 100)
    model = stream(X, y, 100)
    model.stream_state_.update(damage)
    with pytest.raises(ValueError, match="stream"):
        model.partial_fit(X, y)


def test_a_small_batch_does_not_cost_the_width():
    X, y = words(3, 200, 1_000_000)
    model = stream(X[:100], y[:100], 100)
    batch = X[100:]
    tracemalloc.start()
    model.partial_fit(batch, y[100:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000
    assert_array_equal(np.flatnonzero(model.coef_[0]), np.unique(X.indices))


def test_a_read_only_model_is_not_written():
    X, y = words(2, 200, 200_000)
    model = stream(X[:100], y[:100], 100)
    expected = copy.deepcopy(model).partial_fit(X[100:], y[100:]).coef_
    for array in (model.coef_, model.intercept_, model.stream_state_["history"]):
        array.flags.writeable = False
    assert_array_equal(model.partial_fit(X[100:], y[100:]).coef_, expected)
