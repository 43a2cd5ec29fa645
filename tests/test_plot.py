"""What the pictures draw, read back from their artists."""

import io
import subprocess
import sys

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.collections import PathCollection
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import logreg_c
from logreg_c import LogisticRegression, LogisticRegressionCV, plot, regularization_path

# An older matplotlib's use of pyparsing raises deprecations that are UserWarnings too.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "ignore::DeprecationWarning"
)

IRIS = load_iris(as_frame=True)
X, SPECIES = IRIS.data, IRIS.target_names[IRIS.target]
PETALS, WIDTH, VIRGINICA = X.iloc[:, 2:], X.iloc[:, 3:], SPECIES == "virginica"
AWKWARD = [r"$\nonsense{$", "_US$ per_$", "$x^$"]


@pytest.fixture(autouse=True)
def no_screen():
    matplotlib.use("agg")
    yield
    plt.close("all")


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def scatters(ax):
    return [c.get_offsets().data for c in ax.collections if isinstance(c, PathCollection)]


def contours(ax, filled):
    return [c for c in ax.collections if isinstance(c, ContourSet) and c.filled == filled]


def boundary(ax):
    return np.vstack([path.vertices for c in contours(ax, filled=False) for path in c.get_paths()])


def dashed(ax):
    return [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == "--"]


def test_loss_curve():
    model = LogisticRegression().fit(X, SPECIES)
    ax = plot.loss_curve(model)
    assert plot.loss_curve([3, 2, 1.5], ax) is ax
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), model.loss_curve_)
    assert ax.lines[1].get_xydata().tolist() == [[0, 3], [1, 2], [2, 1.5]]


def test_boundary_of_two_classes_is_where_the_score_is_zero():
    model = LogisticRegression().fit(PETALS, VIRGINICA)
    ax = plot.decision_boundary(model, PETALS, VIRGINICA)
    np.testing.assert_allclose(boundary(ax) @ model.coef_[0], -model.intercept_[0])
    np.testing.assert_array_equal(scatters(ax)[1], PETALS[VIRGINICA])
    assert [ax.get_xlabel(), ax.get_ylabel()] == list(PETALS.columns)
    assert legend_of(ax) == ["False", "True"]


@pytest.mark.parametrize("y", [VIRGINICA, SPECIES], ids=["two", "three"])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, np.array, sparse.csr_array])
def test_regions_hold_the_points_predicted_for_them(y, container):
    data = container(PETALS)
    model = LogisticRegression().fit(data, y)
    regions = contours(plot.decision_boundary(model, data, y), filled=True)
    for label, region in zip(model.classes_, regions, strict=True):
        inside = region.get_paths()[0].contains_points(PETALS)
        np.testing.assert_array_equal(inside, model.predict(data) == label)


def test_boundary_of_a_pipeline_curves():
    points = np.random.default_rng(0).uniform(-2, 2, size=(3000, 2))
    y = np.hypot(*points.T) < 1
    model = make_pipeline(PolynomialFeatures(2), LogisticRegression(C=100)).fit(points, y)
    radii = np.hypot(*boundary(plot.decision_boundary(model, points, y)).T)
    np.testing.assert_allclose(radii, 1, atol=0.03)


@pytest.mark.parametrize(
    ("theta", "data"),
    [
        ([-9, 1, 2], np.column_stack([np.ones(150), PETALS])),
        ([1, 2, -9], PETALS.assign(ones=1)),
        ([-9, 1, 2], PETALS),
    ],
)
def test_boundary_of_a_theta(theta, data):
    np.testing.assert_allclose(boundary(plot.decision_boundary(theta, data, VIRGINICA)) @ [1, 2], 9)


def test_a_model_that_predicts_one_class_has_no_line():
    ax = plot.decision_boundary([5, 0, 0], PETALS, VIRGINICA)
    assert (len(contours(ax, filled=True)), len(contours(ax, filled=False))) == (1, 0)


def test_probability_curve_of_a_theta():
    ax = plot.probability_curve([-7, 4], WIDTH.squeeze(), VIRGINICA)
    grid, curve = ax.lines[0].get_data()
    np.testing.assert_allclose(curve, expit(4 * grid - 7))
    np.testing.assert_allclose(dashed(ax), [1.75])
    assert [set(points[:, 1]) for points in scatters(ax)] == [{0}, {1}]
    assert ax.get_xlabel() == "petal width (cm)"


def test_probability_curves_of_many_classes():
    model = LogisticRegression().fit(WIDTH.to_numpy(), SPECIES)
    ax = plot.probability_curve(model, WIDTH.to_numpy(), SPECIES)
    curves = np.transpose([line.get_ydata() for line in ax.lines[:3]])
    np.testing.assert_allclose(curves, model.predict_proba(ax.lines[0].get_xdata()[:, None]))
    crossings = -np.diff(model.intercept_) / np.diff(model.coef_[:, 0])
    np.testing.assert_allclose(dashed(ax), crossings)
    assert legend_of(ax) == list(model.classes_)


@pytest.mark.parametrize("data", [WIDTH, WIDTH.squeeze(), WIDTH.to_numpy()], ids=type)
def test_a_named_model_with_an_offset_is_drawn_at_offset_zero(data):
    model = LogisticRegression().fit(WIDTH, VIRGINICA, offset=X.iloc[:, 0])
    ax = plot.probability_curve(model, data, VIRGINICA)
    grid, curve = ax.lines[0].get_data()
    np.testing.assert_allclose(curve, expit(grid * model.coef_[0] + model.intercept_))
    assert ax.get_xlabel() == "petal width (cm)"


def test_path_names_the_first_features_to_enter():
    path = regularization_path(X, VIRGINICA, Cs=30)
    coefs = pd.DataFrame(path.coefs[:, 0], columns=X.columns)
    first = coefs.ne(0).idxmax()[coefs.any()].nsmallest(2).index
    ax = plot.path(path, n_named=2)
    assert set(legend_of(ax)) == set(first)
    for name, line in zip(legend_of(ax), ax.lines[1:], strict=True):
        np.testing.assert_array_equal(line.get_xydata(), np.column_stack([path.Cs, coefs[name]]))
    assert len(ax.collections[0].get_segments()) == coefs.any().sum() - 2
    assert ax.get_xscale() == "log"


def test_path_of_many_classes():
    path = regularization_path(X.to_numpy(), SPECIES, Cs=5, l1_ratio=0.0)
    ax = plot.path(path, n_named=12)
    lines = {line.get_label(): line.get_ydata() for line in ax.lines[1:]}
    assert len(lines) == 12
    np.testing.assert_array_equal(lines["versicolor: x3"], path.coefs[:, 1, 3])
    ax = plot.path(path, label="virginica")
    np.testing.assert_array_equal(ax.lines[1].get_ydata()[-1], path.coefs[-1, 2].max())
    with pytest.raises(ValueError, match="label must be a class"):
        plot.path(path, label="rose")


def test_path_with_nothing_but_zeros():
    assert plot.path(regularization_path(X, VIRGINICA, Cs=[1e-8, 1e-7])).get_legend() is None


@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize("ratios", [[0.0], [0.2, 1.0]])
def test_cross_validation(legacy, ratios):
    model = LogisticRegressionCV(Cs=4, cv=3, l1_ratios=ratios, use_legacy_attributes=legacy)
    ax = plot.cross_validation(model.fit(X, SPECIES))
    scores = model.scores_["setosa"].swapaxes(1, 2) if legacy else model.scores_
    for folds, bars in zip(scores.swapaxes(0, 1), ax.containers, strict=True):
        np.testing.assert_allclose(bars.lines[0].get_xydata().T, [model.Cs_, folds.mean(axis=0)])
        heights = np.ptp(bars.lines[2][0].get_segments(), axis=1)[:, 1]
        np.testing.assert_allclose(heights / 2, folds.std(axis=0, ddof=1) / np.sqrt(3), atol=1e-12)
    assert dashed(ax) == [np.ravel(model.C_)[0]]
    assert ax.get_ylabel() == "held-out negative log loss"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_odds_ratios(n_classes):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=90), "b": rng.normal(size=90)})
    result = logreg_c.logit("y ~ a + b", data=data.assign(y=np.arange(90) % n_classes))
    table = result.odds_ratios(level=0.9).drop(
        index="Intercept", level="term" if n_classes > 2 else None
    )
    ax = plot.odds_ratios(result, level=0.9)
    intervals = np.vstack([c.get_segments() for c in ax.collections])[:, :, 0]
    np.testing.assert_allclose(intervals, table[["lower", "upper"]])
    points = np.hstack([line.get_xdata() for line in ax.lines if line.get_marker() == "s"])
    np.testing.assert_allclose(points, table["odds_ratio"])
    names = ["a", "b"] if n_classes == 2 else ["1: a", "1: b", "2: a", "2: b"]
    assert [text.get_text() for text in ax.get_yticklabels()] == names
    assert "90%" in ax.get_xlabel()


def test_odds_ratios_say_what_they_cannot_draw():
    rows = [[2, 1, 4], [np.inf, 3, np.inf], [np.nan] * 3, [1, np.nan, np.nan]]
    rows.append([1.00002, 1.00001, 1.00003])
    table = pd.DataFrame(rows, columns=["odds_ratio", "lower", "upper"], index=[*AWKWARD, "d", "e"])
    ax = plot.odds_ratios(table)
    ax.figure.savefig(io.BytesIO())
    assert [text.get_text() for text in ax.texts] == [
        "2.00 (1.00 to 4.00)",
        "no finite estimate",
        "no finite estimate",
        "1 (no interval)",
        "1.000020 (1.000010 to 1.000030)",
    ]
    drawn = {line.get_marker(): list(line.get_ydata()) for line in ax.lines[1:]}
    assert drawn == {"s": [0, 3, 4], "<": [], ">": [1]}


def test_names_are_never_read_as_formulas():
    data, y = PETALS.set_axis(AWKWARD[:2], axis=1), np.array(AWKWARD)[IRIS.target]
    one, two_classes = data.iloc[:, :1], np.array(AWKWARD)[VIRGINICA.astype(int)]
    panels = Figure().subplots(3)
    plot.decision_boundary(LogisticRegression().fit(data, y), data, y, panels[0])
    plot.probability_curve(LogisticRegression().fit(one, two_classes), one, two_classes, panels[1])
    plot.path(regularization_path(data, two_classes, Cs=3, l1_ratio=0.0), panels[2])
    panels[0].figure.savefig(io.BytesIO())  # Each name is a formula that would fail to parse.
    assert legend_of(panels[0]) == sorted(AWKWARD)
    assert set(legend_of(panels[2])) == set(AWKWARD[:2])
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (plot.decision_boundary, ([1] * 4, X, VIRGINICA), "exactly 2 feature.*has 4"),
        (plot.probability_curve, ([1, 1], PETALS, VIRGINICA), "exactly 1 feature.*has 2"),
        (plot.decision_boundary, ([1], PETALS, VIRGINICA), "theta must hold"),
        (plot.decision_boundary, ([1, 1], PETALS, VIRGINICA[1:]), "150 rows, but y has 149"),
        (plot.decision_boundary, ([1, 1], PETALS, SPECIES), "setosa"),
        (plot.decision_boundary, ([1, 1], [[0, 1], [np.nan, 2]], [0, 1]), "row 1, column 0"),
        (plot.decision_boundary, (LogisticRegression(), PETALS, SPECIES), "not fitted"),
        (plot.loss_curve, (LogisticRegression(),), "not fitted"),
        (plot.loss_curve, ((np.zeros(2), np.zeros(9)),), "theta, losses ="),
        (plot.loss_curve, ([],), "non-empty"),
        (plot.cross_validation, (LogisticRegressionCV(),), "not fitted"),
        (plot.cross_validation, (LogisticRegression(),), "Expected a LogisticRegressionCV"),
        (plot.path, (LogisticRegression(),), "regularization_path"),
        (plot.odds_ratios, (LogisticRegression(),), "logreg_c.logit"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(function, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(*arguments)
    assert plt.get_fignums() == []


def test_missing_matplotlib_is_explained():
    code = "import sys; sys.modules['matplotlib'] = None; import logreg_c.plot"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install matplotlib" in run.stderr
