"""Weights, offsets, penalty factors, bounds and standardisation."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data, probabilities, violation

from logreg_c import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error")

X, y = make_data()
X3, y3 = make_data(3)
TABLE = pd.DataFrame(X, columns=list("abcde"))
COUNTS = np.arange(200) % 4
both = pytest.mark.parametrize("X, y", [(X, y), (X3, y3)], ids=["binary", "multinomial"])


def tight(**options):
    return LogisticRegression(tol=1e-8, **options)


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"standardize": True}])
@both
def test_weights_are_repeats(X, y, options):
    weight = COUNTS.astype(float)
    weighted = tight(**options).fit(X, y, weight)
    repeated = tight(**options).fit(X.repeat(COUNTS, axis=0), y.repeat(COUNTS))
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)
    assert_array_equal(weight, COUNTS)


def test_one_weight_for_all_rows_scales_C():
    assert_allclose(tight().fit(X, y, 3).coef_, tight(C=3).fit(X, y).coef_, atol=1e-7)


@pytest.mark.parametrize(
    "class_weight, by_class",
    [
        ({"1": 4}, [1, 4, 1]),
        ({"0": 2, "1": 3, "2": 4, "absent": 5}, [2, 3, 4]),
        ("balanced", COUNTS.sum() / 3 / np.bincount(y3, COUNTS)),
    ],
)
def test_class_weights_multiply_sample_weights(class_weight, by_class):
    model = tight(class_weight=class_weight).fit(X3, y3.astype(str), COUNTS)
    weight = COUNTS * np.take(by_class, y3)
    assert violation(X3, y3, model.coef_, model.intercept_, 1.0, weight=weight) < 1e-4


@pytest.mark.parametrize("dtype", [bool, float, "M8[ns]"])
def test_class_weights_are_keyed_by_labels_of_any_type(dtype):
    labels = y.astype(dtype)
    model = tight(class_weight={labels.max(): 3}).fit(X, labels)
    assert_array_equal(model.coef_, tight(class_weight={1: 3}).fit(X, y).coef_)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_class_with_no_weight_is_as_if_absent(class_weight):
    rows, labels = make_data(4)
    model = tight(class_weight=class_weight).fit(rows, labels, labels != 1)
    without = tight(class_weight=class_weight).fit(rows[labels != 1], labels[labels != 1])
    assert model.classes_.tolist() == [0, 1, 2, 3] and np.isfinite(model.intercept_).all()
    assert_allclose(model.predict_proba(rows)[:, [0, 2, 3]], without.predict_proba(rows), atol=1e-6)


@pytest.mark.parametrize(
    "class_weight, sample_weight, message",
    [
        (None, np.where(np.arange(200) == 7, -1, 1), "row 7"),
        ({0: 0, 1: 1}, np.where(y == 0, -1, 1), "negative"),
        (None, np.where(np.arange(200) == 7, np.nan, 1), "row 7"),
        (None, np.zeros(200), "zero"),
        ("balanced", np.zeros(200), "zero"),
        (None, np.ones(3), "sample_weight has 3"),
        (None, np.ones((200, 2)), "sample_weight .* shape"),
        ({"1": 2}, None, r"keys \['1'\] are not classes"),
        ({1: -2}, None, "class_weight must be finite and not negative"),
    ],
)
def test_bad_weights_name_their_cause(class_weight, sample_weight, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(class_weight=class_weight).fit(X, y, sample_weight)


@both
def test_offset_reaches_the_fit_and_every_prediction(X, y):
    offset = np.asfortranarray(X[::-1, :3]) if y.max() > 1 else X[::-1, 0]
    model = tight().fit(X, y, offset=offset)
    assert model.uses_offset_
    assert violation(X, y, model.coef_, model.intercept_, 1.0, offset=offset) < 1e-4
    p = probabilities(X, model.coef_, model.intercept_, offset)
    assert_allclose(model.predict_proba(X, offset=offset), p)
    assert_allclose(model.predict_log_proba(X, offset=offset), np.log(p))
    assert_array_equal(model.predict(X, offset=offset), p.argmax(axis=1))
    assert model.score(X, y, offset=offset) == np.mean(p.argmax(axis=1) == y)
    scores = model.decision_function(X, offset=offset) - model.decision_function(X, offset=0)
    assert_allclose(scores, offset, atol=1e-12)
    with pytest.raises(ValueError, match="offset=0"):
        model.predict(X)
    assert not model.fit(X, y).uses_offset_


@pytest.mark.parametrize(
    "labels, offset, message",
    [
        (y, np.ones(3), "offset has 3"),
        (y, np.ones((200, 2)), "offset .* shape"),
        (y, np.where(np.arange(200) == 7, np.nan, 1), "row 7"),
        (y3, np.ones(200), "one column for each class"),
    ],
)
def test_a_bad_offset_names_its_cause(labels, offset, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(X, labels, offset=offset)
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(X, labels).predict(X, offset=offset)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("hold", [np.asarray, sp.csr_array])
@both
def test_factors_and_bounds_meet_the_optimality_conditions(X, y, hold, l1_ratio):
    factor, lower = np.array([0, 0.5, 1, 2, 9]), np.array([-0.3, 0, -np.inf, 0.05, -1])
    options = {"penalty_factor": factor, "lower_bounds": lower, "upper_bounds": 0.3}
    model = tight(C=0.3, l1_ratio=l1_ratio, **options).fit(hold(X), y)
    fit, bounds = (model.coef_, model.intercept_), (lower, 0.3)
    assert violation(X, y, *fit, 0.3, l1_ratio, factor=factor, bounds=bounds) < 1e-4
    assert_array_equal(model.coef_, np.clip(model.coef_, *bounds))


@pytest.mark.parametrize(
    "name, default", [("penalty_factor", 1), ("lower_bounds", -np.inf), ("upper_bounds", np.inf)]
)
def test_options_can_be_keyed_by_column(name, default):
    expected = tight(**{name: [default, 0.5, default, 0, default]}).fit(X, y).coef_
    for rows, keyed in [
        (TABLE, {"d": 0, "b": 0.5}),
        (TABLE, pd.Series({"d": 0, "b": 0.5})),
        (X, {3: 0, 1: 0.5}),
        (pd.DataFrame(X, columns=[4, 3, 2, 1, 0]), {1: 0, 3: 0.5}),
    ]:
        assert_allclose(tight(**{name: keyed}).fit(rows, y).coef_, expected, atol=1e-7)


def test_bounds_for_each_class_can_fix_a_reference_class():
    limit = np.array([[0], [np.inf], [np.inf]]) * np.ones(5)
    model = tight(C=np.inf, lower_bounds=-limit, upper_bounds=limit).fit(X3, y3)
    free = tight(C=np.inf).fit(X3, y3)
    assert_allclose(model.coef_, free.coef_ - free.coef_[0], atol=1e-6)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"penalty_factor": [1, 1]}, r"penalty_factor has shape \(2,\), but X has 5 features"),
        ({"penalty_factor": {"z": 1}}, r"unknown columns: \['z'\]"),
        ({"penalty_factor": {"b": -1}}, "not negative.*column 'b'"),
        ({"penalty_factor": {"b": np.inf}}, "finite.*column 'b'"),
        ({"lower_bounds": {"b": [1, 2]}}, "must be one number"),
        ({"lower_bounds": np.zeros((2, 5))}, "lower_bounds has shape"),
        ({"lower_bounds": {"c": np.nan}}, "lower_bounds.*column 'c'"),
        ({"upper_bounds": "0"}, "upper_bounds holds text"),
        ({"lower_bounds": 0, "upper_bounds": {"c": -1, "e": -1}}, "cross.*columns 'c', 'e'"),
    ],
)
def test_a_bad_option_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit(TABLE, y)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
@pytest.mark.parametrize("hold", [np.asarray, sp.csc_array])
@both
def test_standardize_is_a_fit_on_scaled_columns(X, y, hold, l1_ratio):
    raw = np.c_[X * [1e-4, 1, 1e3, 1e6, 5] + [0, 0, 0, 1.7e9, 0], np.full(200, 0.1)]
    deviations = np.r_[np.sqrt(np.diag(np.cov(raw[:, :5].T, fweights=COUNTS, ddof=0))), 1]
    model = tight(C=0.1, l1_ratio=l1_ratio, standardize=True).fit(hold(raw), y, COUNTS)
    scaled = tight(C=0.1, l1_ratio=l1_ratio).fit(raw / deviations, y, COUNTS)
    assert_allclose(model.coef_ * deviations, scaled.coef_, atol=1e-6)
