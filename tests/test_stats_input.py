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
        ("I(small * small > 2500) ~ x", "I(age > 50) ~ x"),
        ("y ~ I(1 * (x > 0) + (age > 50))", "y ~ I((x > 0) * 1.0 + (age > 50) * 1.0)"),
        ("y ~ I(((x > 0) & (age > 50)) == 1)", "y ~ I(x > 0):I(age > 50)"),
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
        ("y ~ . - agee", "no column 'agee'"),
        ("y ~ I((x > 0) + (age > 50) + (known > 0))", r"write 1 \* \(x > 0\)"),
        ("y ~ I((x > 0) - group.isin(['a']))", r"write 1 \* \(x > 0\)"),
        ("y ~ I(-(x > 0))", r"write 1 \* \(x > 0\)"),
        ("I((x > 0) + (age > 50) > 1) ~ known", r"write 1 \* \(x > 0\)"),
        ("y ~ I(x > 0 & age > 50)", "in parentheses"),
        ("y ~ I((x > 0) | age > 50)", "in parentheses"),
        ("I(age > 50 & smoke) ~ x", "in parentheses"),
        ("choice == 'car' ~ x", r"comparison in I\(\)"),
        ("y ~ is.na(x)", "isna"),
        ("y ~ I(age %in% c(20, 30))", "isin"),
        ("y ~ I(!smoke)", r"I\(x == 0\)"),
        ("y ~ pd.cut(age, [30, 50, 90])", "gives no level"),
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


def test_no_column_is_lost_without_a_word():
    data = DATA[["y", "x", "age"]].assign(**{"age-group": DATA.age // 10})
    with pytest.raises(ValueError, match="`age-group` in backticks"):
        logit("y ~ x + age-group", data)
    assert logit("y ~ x + `age-group`", data).coef.index[-1] == "age-group"
    with pytest.raises(ValueError, match="named by strings, but one is 0"):
        logit("y ~ .", data.rename(columns={"age": 0}))


def test_arithmetic_does_not_depend_on_the_storage():
    flags = DATA.assign(smoke=DATA.smoke == 1, old=DATA.age > 50)
    with pytest.raises(ValueError, match=r"write 1 \* \(smoke\)"):
        logit("y ~ I(smoke + old)", flags)
    same_fit(logit("y ~ I(1 * smoke + old)", flags), logit("y ~ I(smoke + (age > 50))", DATA))
    unsigned = DATA.assign(n=2).astype({"count": "uint8", "n": "uint8"})
    with pytest.raises(ValueError, match="3 successes in 2 trials"):
        logit("cbind(count, n - count) ~ x", unsigned)


@pytest.mark.parametrize("dtype", [object, "string"])
def test_text_can_be_filled_and_merged_in_a_formula(dtype):
    data = DATA.assign(gaps=DATA.group.mask(DATA.group == "c")).astype({"gaps": dtype})
    filled = logit("y ~ x + C(gaps.fillna('c'))", data)
    same_fit(filled, logit("y ~ x + group", data))
    assert_allclose(filled.predict(data[:9]), filled.predict()[:9])
    merged = logit("y ~ x + group.replace({'a': 'rare', 'c': 'rare'})", data)
    same_fit(merged, logit("y ~ x + I(group != 'b')", data))


def test_the_estimator_knows_the_weight_behind_it():
    model = logit("y ~ x", DATA, weights="count").to_estimator()
    assert model.n_samples_seen_ == DATA["count"].sum()


def test_one_row_can_be_given_by_name_to_a_model_of_X():
    result = logit(DATA[["x", "age"]], DATA.y)
    for row in (DATA.iloc[5], DATA.iloc[5].to_dict()):
        assert_allclose(result.predict(row), result.predict()[5])


@pytest.mark.parametrize("seed", range(5))
def test_a_term_that_depends_on_other_rows_is_found_among_many(seed):
    noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(400, 20))).add_prefix("z")
    result = logit("y ~ . + I(z0 > z0.quantile(0.95))", noise.assign(y=DATA.y))
    with pytest.raises(ValueError, match="cannot be applied to other rows"):
        result.predict(noise[:3])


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
