"""Intervals, tests, marginal effects, hard data and the ways out of a logit result."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from scipy.stats import chi2
from sklearn.datasets import load_iris
from stats_data import patients

import logreg_c
from logreg_c import SeparationWarning, logit
from logreg_c.stats.firth import PenalisedLikelihood

pytestmark = pytest.mark.filterwarnings("error")
DATA = patients()
RARE = DATA.assign(rare=(DATA.y == 1) & (DATA.index % 25 == 0))


@pytest.mark.parametrize(("n", "firth"), [(400, False), (40, True)])
def test_intervals_cover_as_often_as_they_claim(n, firth):
    rng, truth = np.random.default_rng(1), np.array([-0.5, 1.0, 0.0, -0.7])
    covered = []
    for _ in range(600):
        X = rng.normal(size=(n, 3))
        y = rng.random(n) < expit(truth[0] + X @ truth[1:])
        lower, upper = logit(X, y, firth=firth).conf_int().to_numpy().T
        covered.append((lower < truth) & (truth < upper))
    assert abs(np.mean(covered) - 0.95) < 0.015


@pytest.mark.parametrize("options", [{}, {"cov": "HC3"}, {"firth": True}])
def test_a_timestamp_changes_no_standard_error(options):
    data = DATA.assign(time=1.7e9 + 60.0 * DATA.age, year=1950 + DATA.age)
    for raw, tame, scale in [
        ("y ~ x + time", "y ~ x + age", 60),
        ("y ~ time * smoke", "y ~ age * smoke", 60),
        ("y ~ year + I(year^2) + I(year^3)", "y ~ age + I(age^2) + I(age^3)", 1),
    ]:
        result, expected = logit(raw, data, **options), logit(tame, data, **options)
        assert_allclose(scale * result.coef.iloc[-1], expected.coef.iloc[-1], rtol=1e-5)
        assert_allclose(scale * result.std_err.iloc[-1], expected.std_err.iloc[-1], rtol=1e-6)
        assert_allclose(result.predict(level=0.9), expected.predict(level=0.9), rtol=1e-5)


def test_a_rescaled_timestamp_is_aliased_despite_its_rounding():
    data = DATA.assign(time=1.7e9 + DATA.x, end=1.7e9 + DATA.x + DATA.known)
    with pytest.warns(UserWarning, match="Aliased"):
        result = logit("y ~ time + I(time / 3600) + end + known", data)
    assert result.aliased == ["I(time / 3600)", "known"]


def test_rare_and_aliased_columns_are_told_apart_among_many_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=70_000), np.arange(70_000) % 2
    rare = np.isin(np.arange(70_000), [1, 2, 3])
    assert logit(np.column_stack([x, rare]), y).aliased == []
    assert logit(np.column_stack([x, x + rare]), y).aliased == []
    with pytest.warns(UserWarning, match="Aliased"):
        assert logit(np.column_stack([x, rare, x - rare]), y).aliased == ["x2"]


def test_the_intercepts_profile_survives_a_timestamp():
    result = logit("y ~ x + I(1.7e9 + age)", DATA)
    limits = result.conf_int(method="profile")
    # The intercept is all but a multiple of the timestamp's slope.
    assert_allclose(limits.iloc[0], -1.7e9 * limits.iloc[2, ::-1], rtol=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_small_samples_give_the_limit_that_a_vanishing_penalty_approaches(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=25), rng.random((25, 2)) < 0.2])
    y = (X @ rng.normal(size=(3, 2 + seed % 2)) + rng.gumbel(size=(25, 2 + seed % 2))).argmax(1)
    with warnings.catch_warnings(action="ignore", category=SeparationWarning):
        result = logit(X * [100, 0.01, 1] + 1000, y)
    ridge = logreg_c.LogisticRegression(C=1e9, tol=1e-8).fit(X, y).predict_proba(X)
    assert_allclose(result.predict(), ridge if seed % 2 else ridge[:, 1], atol=1e-4)
    assert_allclose((result.residuals() ** 2).sum(), result.deviance, atol=1e-6)
    assert bool(result.separated) == (ridge.min() < 1e-7)


def test_an_empty_cell_is_not_predicted():
    with pytest.warns(UserWarning, match="Aliased"):
        result = logit("y ~ x + smoke * group", DATA[(DATA.group != "c") | (DATA.smoke == 0)])
    with pytest.warns(UserWarning, match="cannot predict"):
        predicted = result.predict({"x": [0, 0], "smoke": [0, 1], "group": ["c", "c"]})
    assert predicted.isna().tolist() == [False, True]
    assert result.marginal_effects().effect.isna().tolist() == [False, True, False, True]
    assert result.lr_test("smoke:group").df == 1


def test_quasi_separation_spares_the_other_terms():
    with pytest.warns(SeparationWarning, match="for rare. Pass firth=True"):
        result = logit("y ~ x + age + rare", RARE)
    rest = logit("y ~ x + age", RARE[~RARE.rare])
    assert result.separated == ["rare"]
    assert result.coef["rare"] == np.inf
    assert np.isnan(result.p_value["rare"])
    assert_allclose(result.summary().to_frame()[:3], rest.summary().to_frame(), rtol=1e-6)
    assert_allclose(result.deviance, rest.deviance)
    assert (result.predict(RARE)[RARE.rare] == 1).all()

    limits = result.conf_int(method="profile")
    assert_allclose(limits[:3], rest.conf_int(method="profile"), rtol=1e-5)
    lower, upper = limits.loc["rare"]
    held = logit("y ~ x + age", RARE, offset=lower * RARE.rare)
    assert upper == np.inf
    assert_allclose(held.deviance - result.deviance, chi2.ppf(0.95, 1), rtol=1e-5)
    with pytest.raises(ValueError, match="cannot be deployed"):
        result.to_estimator()


def test_every_separating_direction_is_found():
    data = DATA.assign(
        group=DATA.group.mask(RARE.rare, "A").mask((DATA.y == 0) & (DATA.age < 24), "z")
    )
    with pytest.warns(SeparationWarning):
        result = logit("y ~ x + group", data)
    # The reference level is itself separated, and takes every contrast with it.
    assert result.coef.drop("x").tolist() == [np.inf, -np.inf, -np.inf, -np.inf, -np.inf]
    rest = logit("y ~ x + group", data[data.group.isin(["a", "b", "c"])])
    contrast = result.contrast({"group[T.b]": 1, "group[T.a]": -1}).iloc[0]
    assert_allclose(contrast[:2], [rest.coef["group[T.b]"], rest.std_err["group[T.b]"]], rtol=1e-6)


def test_complete_separation_leaves_nothing_finite():
    with pytest.warns(SeparationWarning):
        result = logit("I(x > 0) ~ x + known", DATA[:40])
    assert result.coef["x"] == np.inf
    assert not np.isfinite(result.summary().to_frame()).any(axis=None)
    assert result.deviance == 0
    assert result.predict().tolist() == (DATA.x[:40] > 0).tolist()


def test_a_separated_class_leaves_the_others_their_fit():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(SeparationWarning):
        result = logit(X, y, reference=1)
    rest = logit(X[y > 0], y[y > 0])
    assert not np.isfinite(result.coef[0]).any()
    assert_allclose(result.coef[2], rest.coef, rtol=1e-5)
    assert_allclose(result.std_err[2], rest.std_err, rtol=1e-5)


def test_a_coefficient_on_its_bound_has_no_standard_error():
    result = logit("y ~ x + age + smoke", DATA, lower_bounds=0, upper_bounds={"x": 0.5})
    expected = logit("y ~ age + offset(0.5 * x)", DATA)
    assert result.on_bound == ["x", "smoke"]
    assert result.coef[result.on_bound].tolist() == [0.5, 0.0]
    assert_allclose(result.std_err.dropna(), expected.std_err, rtol=1e-6)
    with pytest.raises(ValueError, match="bounded"):
        result.lr_test("age")


def test_bounds_decide_whether_a_column_separates():
    with pytest.warns(SeparationWarning):
        assert logit("y ~ x + smoke + rare", RARE, lower_bounds=0).separated == ["rare"]
    assert logit("y ~ x + rare", RARE, upper_bounds=3).on_bound == ["rare"]


def test_multinomial_profile_of_a_saturated_model_is_the_binary_one():
    many = logit("choice ~ smoke", DATA).conf_int(method="profile").loc["car"]
    two = logit("choice ~ smoke", DATA[DATA.choice != "walk"]).conf_int(method="profile")
    assert_allclose(many, two, rtol=1e-5)


def test_multinomial_sandwich_of_a_saturated_model_is_its_own_covariance():
    robust = logit("choice ~ group", DATA, cov="HC0")
    assert_allclose(robust.cov, logit("choice ~ group", DATA).cov, atol=1e-9)
    assert_allclose(robust.leverage.sum(), 6)
    shares = robust.predict({"group": "a"}, level=0.95).xs("car", axis=1, level="class")
    binary = logit("I(choice == 'car') ~ group", DATA).predict({"group": "a"}, level=0.95)
    assert_allclose(shares, binary, rtol=1e-6)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    table = {"exposed": [0, 1], "cases": [0, 7], "n": [12, 10]}
    result = logit("cases ~ exposed", table, trials="n", firth=True)
    assert_allclose(result.odds_ratios().odds_ratio, [0.5 / 12.5, 7.5 / 3.5 * 12.5 / 0.5])


def test_a_firth_result_pickles():
    result = logit("y ~ x + rare", RARE, firth=True)
    assert str(pickle.loads(pickle.dumps(result)).summary()) == str(result.summary())


def test_firths_fallback_search_finds_the_same_limits(monkeypatch):
    expected = logit("y ~ x + rare", RARE, firth=True).conf_int()
    monkeypatch.setattr(PenalisedLikelihood, "quick_limits", lambda *_: np.full((3, 2), np.nan))
    assert_allclose(logit("y ~ x + rare", RARE, firth=True).conf_int(), expected, rtol=1e-5)


@pytest.mark.parametrize("firth", [False, True])
def test_nested_models_agree_with_the_test_of_their_terms(firth):
    large = logit("y ~ x + age + group", DATA, firth=firth)
    small = logit("y ~ I(2 * x + 1)", DATA, firth=firth)
    assert_allclose(small.lr_test(large), large.lr_test(["age", "group"]), rtol=1e-6)
    assert large.lr_test(small).df == 3


def test_likelihoods_that_cannot_be_compared_are_not():
    large = logit("y ~ x + age", DATA)
    for other, message in [
        (logit("y ~ x", DATA[1:]), "different rows"),
        (logit("smoke ~ x", DATA), "outcomes"),
        (logit("y ~ known", DATA), "special case"),
        (logit("y ~ x", DATA, offset="known"), "special case"),
        (logit("y ~ x", DATA, firth=True), "Firth"),
        (logit("y ~ x", DATA, cov="HC0"), "wald_test"),
    ]:
        with pytest.raises(ValueError, match=message):
            large.lr_test(other)


def test_contrasts_and_wald_tests():
    result = logit("y ~ x + group", DATA, cluster="age")
    recoded = logit("y ~ x + C(group, Treatment('c'))", DATA, cluster="age")
    expected = recoded.summary().to_frame().iloc[-1]
    for contrast in ["group[T.b] - group[T.c]", {"group[T.b]": 1, "group[T.c]": -1}, [0, 0, 1, -1]]:
        assert_allclose(result.contrast(contrast).iloc[0], expected, rtol=1e-6)
    assert_allclose(result.contrast("x = 1").estimate, result.coef["x"] - 1)
    b, V = result.coef[2:], result.cov.iloc[2:, 2:]
    assert_allclose(result.wald_test("group")[:2], [b @ np.linalg.solve(V, b), 2])
    with pytest.raises(ValueError, match="too few clusters"):
        logit("y ~ x + age", DATA, cluster="smoke").wald_test()


def test_odds_ratios_per_units():
    result = logit("y ~ x + age", DATA)
    ratio, lower, upper = result.odds_ratios().loc["age"]
    assert_allclose(
        result.odds_ratios(per={"age": -10}).loc["age"], np.array([ratio, upper, lower]) ** -10
    )


@pytest.mark.parametrize(("outcome", "offset"), [("y", "known"), ("choice", None)])
def test_marginal_effects_match_differences_of_predictions(outcome, offset):
    terms = "x * group + log(age) + I(x^2) + smoke:age"
    result = logit(f"{outcome} ~ {terms}", DATA, weights="count", offset=offset)
    data = DATA.assign(age=DATA.age.astype(float))

    def mean_probabilities(coef, **change):
        X = np.column_stack([np.ones(len(data)), result.encode(data.assign(**change))])
        scores = X @ coef.reshape(-1, X.shape[1]).T + (data[[offset]].to_numpy() if offset else 0)
        p = softmax(np.column_stack([np.zeros(len(X)), scores]), axis=1)
        return np.average(p, axis=0, weights=data["count"])[1 if offset else 0 :]

    table, coef = result.marginal_effects(), result.coef.to_numpy()
    for label, high, low, width in [
        ("x", {"x": data.x + 1e-4}, {"x": data.x - 1e-4}, 2e-4),
        ("age", {"age": data.age + 1e-3}, {"age": data.age - 1e-3}, 2e-3),
        ("group[c]", {"group": "c"}, {"group": "a"}, 1),
        ("smoke", {"smoke": 1}, {"smoke": 0}, 1),
    ]:
        points = coef + 1e-6 * np.vstack([np.zeros(len(coef)), np.eye(len(coef))])
        effects = np.array(
            [(mean_probabilities(b, **high) - mean_probabilities(b, **low)) / width for b in points]
        )
        gradient = (effects[1:] - effects[0]) / 1e-6
        rows = table[table.index.get_level_values("variable") == label]
        assert_allclose(rows.effect, effects[0], rtol=1e-5)
        assert_allclose(rows.std_err**2, np.diag(gradient.T @ result.cov @ gradient), rtol=2e-3)


@pytest.mark.parametrize(
    "term",
    [
        "I(age > 50)",
        "I(x > 0.1)",
        "age + C(age // 20)",
        "I(visits > 0)",
        "I(visits < 3)",
        "visits + I(visits == 0)",
        "sqrt(visits)",
        "visits + offset(1.0 * (visits > 0))",
    ],
)
def test_a_step_has_no_slope(term):
    data = DATA.assign(visits=np.arange(len(DATA)) % 4)
    with pytest.warns(UserWarning, match="step"):
        assert logit(f"y ~ {term}", data).marginal_effects().effect.isna().all()


def test_a_date_is_refused_by_name_but_its_parts_are_not():
    data = DATA.assign(born=pd.date_range("2001-01-01", periods=len(DATA), freq="W"))
    with pytest.raises(ValueError, match="'born' holds dates"):
        logit("y ~ x + born", data)
    assert logit("y ~ x + I(born.dt.year)", data).std_err.notna().all()


def test_a_category_answers_to_the_name_of_its_column():
    marked = logit("y ~ x * C(group, Treatment('b'))", DATA)
    plain = logit("y ~ x * group", DATA)
    for terms in (["group", "x:group"], "group:x"):
        assert marked.lr_test(terms) == pytest.approx(plain.lr_test(terms))
    assert marked.contrast({"group[T.a]": -1}).estimate.item() == pytest.approx(
        plain.coef["group[T.b]"]
    )


def test_html_keeps_names_as_text():
    data = pd.DataFrame({"<b>y": DATA.y, "<script>": DATA.group.replace("a", "<img>")})
    html = logit("`<b>y` ~ `<script>`", data).summary()._repr_html_()
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script>", "<img>", "<b>y"))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * group + log(age)", {}),
        ("y ~ 0 + group + x", {"event": 0}),
        ("choice ~ x + group", {"reference": "car"}),
    ],
)
def test_the_estimator_predicts_alike_after_saving(formula, options, tmp_path):
    result = logit(formula, DATA, **options)
    result.to_estimator().save(tmp_path / "model.json")
    model = logreg_c.load(tmp_path / "model.json")
    table = pd.DataFrame(model.predict_proba(result.encode(DATA)), columns=model.classes_)
    wanted = result.classes if len(result.classes) > 2 else result.classes[1]
    assert_allclose(table[wanted], result.predict())
