"""Formulas, outcomes, missing values and refused options of logit."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from stats_data import patients

from logreg_c import logit

pytestmark = pytest.mark.filterwarnings("error")
DATA = patients()


def with_arrow_types(data):
    pytest.importorskip("pyarrow")
    return data.convert_dtypes(dtype_backend="pyarrow")


def same_fit(first, second):
    assert_allclose(first.coef, second.coef, rtol=1e-6, atol=1e-9)
    assert_allclose(first.std_err, second.std_err, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "meant"),
    [
        ("y ~ I(age^2)", "y ~ square"),
        ("y ~ I(x + age^2 / 100)", "y ~ I(x + square / 100)"),
        ("y ~ I(small**2)", "y ~ square"),
        ("y ~ factor(count)", "y ~ C(count)"),
        ("y ~ as.factor(count)", "y ~ C(count)"),
        ("y ~ (x + age)^2", "y ~ x * age"),
        ("y ~ sqrt(`the age`)", "y ~ np.sqrt(age)"),
        ("y ~ Q('the age')", "y ~ age"),
        ("y ~ poly(age, 2, raw=TRUE)", "y ~ age + square"),
        ("I(y > 0.5) ~ x", "y ~ x"),
    ],
)
def test_spellings_mean_what_they_do_in_r(formula, meant):
    data = DATA.assign(square=DATA.age**2, small=DATA.age.astype("int8"), **{"the age": DATA.age})
    same_fit(logit(formula, data), logit(meant, data))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ age + age^2", r"write I\(age\*\*2\)"),
        ("y ~ relevel(group, 'b')", "Treatment"),
        ("y ~ ns(age, 3)", r"cr\(x"),
        ("y ~ ifelse(x > 0, 1, 0)", "np.where"),
        ("y ~ x + (1 | group)", "cluster="),
        ("y ~ x:offset(known)", "term of its own"),
        ("y ~ agee", "no column 'agee'. Did you mean 'age'"),
        ("y ~ scale", "no column 'scale'"),
        ("y ~ log(x)", r"log\(x\) is nan"),
        ("y ~ C(group, levels=['a', 'b'])", "level 'c'"),
        ("y ~ C(age > 0)", "only the level"),
        ("y ~ age + I(x * 1e-200)", r"Rescale I\(x"),
        ("y ~ age + I(x * 1e200)", r"Rescale I\(x"),
        ("y ~ np.where(x > 0, 'u', 'v')", r"C\(\)"),
        ("y ~ x +", "Cannot read"),
        ("x + age", "one outcome"),
        ("x ~ age", "fractions"),
        ("I(age > 0) ~ x", "in every row"),
    ],
)
def test_bad_formulas_name_their_cause(formula, message):
    with pytest.raises(ValueError, match=message), warnings.catch_warnings(action="ignore"):
        logit(formula, DATA)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"firth": True, "cov": "HC0"}, "no valid sandwich"),
        ("y ~ x", {"firth": True, "cluster": "group"}, "no valid sandwich"),
        ("y ~ x", {"firth": True, "lower_bounds": 0}, "under bounds"),
        ("y ~ x", {"cluster": "group", "cov": "HC3"}, "cannot be combined"),
        ("y ~ x", {"cluster": np.ones(400)}, "two clusters"),
        ("y ~ x", {"cov": "robust"}, "cov must be"),
        ("y ~ x", {"weights": "known"}, "whole numbers"),
        ("y ~ x", {"weights": np.zeros(400)}, "no rows"),
        ("y ~ x", {"weights": np.ones(3)}, "400 rows"),
        ("y ~ x", {"offset": DATA.known[::-1]}, "index"),
        ("y ~ x", {"event": 2}, "not among"),
        ("y ~ x", {"lower_bounds": {"Intercept": 0}}, "intercept"),
        ("y ~ x", {"lower_bounds": {"z": 0}}, "no term 'z'"),
        ("count ~ x", {"trials": 2}, "3 successes in 2 trials"),
        ("choice ~ x", {"firth": True}, "two classes"),
        ("choice ~ x", {"offset": "known"}, "two classes"),
        ("choice ~ x", {"event": "car"}, "reference="),
    ],
)
def test_options_without_a_meaning_are_refused(formula, options, message):
    with pytest.raises(ValueError, match=message):
        logit(formula, DATA, **options)


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.convert_dtypes(),
        with_arrow_types,
        lambda data: data.astype(object),
        lambda data: data.astype({"y": bool, "smoke": bool}),
        lambda data: data.assign(group=pd.Categorical(data.group, ["unused", "a", "b", "c"])),
        lambda data: data.set_index(np.zeros(len(data))),
        lambda data: data.to_dict("list"),
        lambda data: pl.DataFrame(data.to_dict("list")),
    ],
)
def test_data_as_users_hold_it(convert):
    formula = "y ~ x + log(age) + smoke + group + C(count)"
    result, expected = logit(formula, convert(DATA)), logit(formula, DATA)
    same_fit(result, expected)
    assert_allclose(result.predict(DATA), expected.predict(convert(DATA)))


def test_matrices_match_formulas_and_are_not_read_again():
    expected = logit("y ~ x + age", DATA)
    assert logit(DATA[["x", "age"]], DATA.y).coef.index.tolist() == ["Intercept", "x", "age"]
    X = DATA[["x", "age"]].to_numpy(copy=True)
    result = logit(X, DATA.y.tolist())
    assert_allclose(result.predict(X), expected.predict())
    X[:] = 0
    same_fit(result, expected)
    assert_allclose(result.marginal_effects().effect, expected.marginal_effects().effect)
    reordered = logit(DATA[["x", "age"]], DATA.y).predict(DATA[["age", "group", "x"]])
    assert_allclose(reordered, expected.predict())


def test_the_event_and_the_references_are_chosen_and_stated():
    data = DATA.assign(state=np.where(DATA.y, "well", "ill"))
    result = logit("state ~ x + C(group, Treatment('b'))", data, event="ill")
    assert_allclose(result.coef["x"], -logit("y ~ x + group", data).coef["x"])
    assert "event state = ill" in str(result.summary())
    assert "reference level b" in str(result.summary())
    first, last = logit("choice ~ x", data), logit("choice ~ x", data, reference="walk")
    assert_allclose(last.coef["bus"], -first.coef["walk"])


def test_missing_values_leave_every_input_together():
    data = DATA.assign(weight=DATA["count"] + 1.0, site=DATA.age // 5, unused=np.nan)
    for row, name in enumerate(["y", "x", "group", "weight", "known", "site"]):
        data[name] = data[name].mask(data.index == row)
    options = {"weights": "weight", "offset": "known", "cluster": "site"}
    with pytest.warns(UserWarning, match="Dropped 6 of 400"):
        result = logit("y ~ scale(x) + group", data, **options)
    same_fit(result, logit("y ~ scale(x) + group", data[6:], **options))
    assert result.n_dropped == 6
    assert result.residuals().index[0] == 6
    assert result.predict(data[:6]).isna().tolist() == [False, True, True, False, True, False]
    assert logit("smoke ~ I(x.fillna(0))", data).n_obs == 400


def test_weights_are_repeats_even_for_knots_and_levels():
    data = DATA.assign(group=DATA.group.mask(DATA["count"] == 0, "never"))
    repeated = data.loc[data.index.repeat(data["count"])]
    formula = "y ~ bs(x, df=5) + scale(age) + group"
    weighted, expected = logit(formula, data, weights="count"), logit(formula, repeated)
    same_fit(weighted, expected)
    assert_allclose([weighted.bic, weighted.pseudo_r2], [expected.bic, expected.pseudo_r2])
    columns = ["effect", "std_err"]
    assert_allclose(
        weighted.marginal_effects()[columns], expected.marginal_effects()[columns], 1e-4
    )


def test_a_dot_leaves_out_the_columns_that_options_name():
    result = logit("y ~ .", DATA[["y", "x", "age", "known"]], offset="known")
    assert result.coef.index.tolist() == ["Intercept", "x", "age"]


def test_new_rows_get_the_training_transforms():
    knots = [40, 60]
    result = logit("y ~ bs(age, knots=knots) + scale(x) * group + pd.cut(known, [-9, 0, 9])", DATA)
    knots = None  # noqa: F841
    result = pickle.loads(pickle.dumps(result))
    assert_allclose(result.predict(DATA[5:8]), result.predict()[5:8])
    assert_allclose(result.predict(DATA.iloc[5].to_dict()), result.predict()[5])
    assert result.predict(DATA[:0]).empty


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("y ~ group", {"group": "z"}, "level 'z', which was not seen"),
        ("y ~ C(count)", {"count": 7}, "level 7, which was not seen"),
        ("y ~ C(count)", {"count": 1.5}, "level 1.5, which was not seen"),
        ("y ~ x", {"x": "high"}, "text"),
        ("y ~ I(x - x.mean())", {}, r"center\(x\)"),
    ],
)
def test_new_rows_that_the_model_cannot_read(formula, change, message):
    with pytest.raises(ValueError, match=message):
        logit(formula, DATA).predict(DATA[:3].assign(**change))


def test_prediction_asks_for_what_the_fit_had():
    with pytest.raises(ValueError, match="no column 'age'"):
        logit("y ~ x + age", DATA).predict(DATA[["x"]])
    result = logit("y ~ x", DATA, offset=DATA.known)
    with pytest.raises(ValueError, match="offset="):
        result.predict(DATA)
    assert_allclose(result.predict(DATA, offset=DATA.known), result.predict())


def test_a_loose_array_does_not_stand_in_for_a_column():
    dose = DATA.x.to_numpy()  # noqa: F841
    with pytest.raises(ValueError, match="no column 'dose'"):
        logit("y ~ I(2 * dose)", DATA)
