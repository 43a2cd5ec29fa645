import _thread
import itertools
import pickle
import time
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data, violation
from sklearn import config_context, linear_model
from sklearn.metrics import brier_score_loss, f1_score, get_scorer, log_loss, make_scorer
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logreg_c import LogisticRegression, LogisticRegressionCV

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::sklearn.exceptions.UndefinedMetricWarning"
)

X, y = make_data()
X3, y3 = make_data(3)
WEIGHT = 1.0 + np.arange(200) % 4
CS = [1.0, 0.01, 0.1]
FOLDS = list(KFold(3).split(X))
both = pytest.mark.parametrize("X, y", [(X, y), (X3, y3)], ids=["binary", "multinomial"])


def search(**options):
    defaults = {"Cs": CS, "cv": FOLDS, "tol": 1e-8, "use_legacy_attributes": False}
    return LogisticRegressionCV(**defaults | options)


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"l1_ratios": None, "solver": "newton-cholesky"},
        {"l1_ratios": [0.0], "solver": "newton-cholesky", "refit": False, "fit_intercept": False},
        {"l1_ratios": [0.05, 0.1], "solver": "saga", "class_weight": "balanced"},
    ],
    ids=["ridge", "averaged", "elastic-net"],
)
@both
def test_attributes_are_those_of_scikit_learn(X, y, options, legacy):
    options = options | {"scoring": "neg_log_loss", "use_legacy_attributes": legacy}
    ours = search(**options).fit(X, y)
    with warnings.catch_warnings(action="ignore"):
        theirs = linear_model.LogisticRegressionCV(Cs=CS, cv=FOLDS, tol=1e-9, max_iter=9999)
        theirs.set_params(random_state=0, **options)
        if options["l1_ratios"] is None and "alphas" in theirs.get_params():
            # 1.10 needs a list, and so always has an axis of ratios.
            theirs.set_params(l1_ratios=[0.0])
            ours = search(**options | {"l1_ratios": [0.0]}).fit(X, y)
        if "class_weight" in options and "alphas" in theirs.get_params():
            # 1.10 lets class weights reach the score too.
            theirs.set_params(scoring=lambda m, X, y, **_: -log_loss(y, m.predict_proba(X)))
        theirs.fit(X, y)
        names = ["Cs_", "C_", "scores_", "coefs_paths_", "coef_", "intercept_"]
        names += ["alphas_", "alpha_"] if hasattr(theirs, "alphas") else []
        attributes = {name: getattr(theirs, name) for name in names}
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    for name, expected in attributes.items():
        found = getattr(ours, name)
        if isinstance(expected, dict):
            assert list(found) == list(expected)
            found, expected = list(found.values()), list(expected.values())
        assert_allclose(found, expected, atol=1e-4, strict=True, err_msg=name)


@pytest.mark.parametrize(
    "scoring",
    ["auto", make_scorer(log_loss, greater_is_better=False, response_method="predict_proba")],
)
@pytest.mark.parametrize("hold", [np.asarray, sp.csc_array])
@both
def test_each_fold_is_a_fit_on_its_own_rows(X, y, hold, scoring):
    X = X * [1, 10, 0.1, 1, 1]
    offset = X[::-1, 2:] if y.max() > 1 else X[::-1, 0]
    options = {
        "class_weight": {0: 3},
        "standardize": True,
        "penalty_factor": [0, 1, 2, 1, 1],
        "lower_bounds": -0.4,
    }
    model = search(l1_ratios=[0.5], scoring=scoring, **options)
    model.fit(hold(X), y, WEIGHT, offset=offset)
    for scores, (train, test) in zip(model.scores_[:, 0], FOLDS):
        for score, C in zip(scores, CS):
            alone = LogisticRegression(C=C, l1_ratio=0.5, tol=1e-8, **options)
            alone.fit(X[train], y[train], WEIGHT[train], offset=offset[train])
            p = alone.predict_proba(X[test], offset=offset[test])
            assert -score == pytest.approx(log_loss(y[test], p, sample_weight=WEIGHT[test]), 1e-6)
    whole = alone.set_params(C=model.C_).fit(X, y, WEIGHT, offset=offset)
    assert_allclose(
        model.predict_proba(X, offset=offset), whole.predict_proba(X, offset=offset), 1e-5
    )


@pytest.mark.parametrize("name", ["accuracy", "neg_log_loss"])
@both
def test_the_compiled_scores_are_those_of_the_scorers(X, y, name):
    quick, slow = (search(scoring=s).fit(X, y, WEIGHT) for s in (name, get_scorer(name)))
    assert_allclose(quick.scores_, slow.scores_, rtol=1e-12)
    assert quick.score(X, y, WEIGHT) == pytest.approx(slow.score(X, y, WEIGHT))


def test_score_is_accuracy_unless_scoring_is_given():
    model = search().fit(X, y)
    assert model.score(X, y) == np.mean(model.predict(X) == y)
    assert_array_equal(
        search(scoring=None).fit(X, y).scores_, search(scoring="accuracy").fit(X, y).scores_
    )
    table, offset = pd.DataFrame(X).add_prefix("x"), X[::-1, 0]
    model = search(scoring="neg_brier_score", Cs=[1.0]).fit(X, y, offset=offset)
    loss = brier_score_loss(y, model.predict_proba(X, offset=offset)[:, 1])
    assert model.score(X, y, offset=offset) == pytest.approx(-loss)
    model.fit(table, y, offset=offset)
    assert model.score(table, y, offset=offset) == pytest.approx(-loss)


def test_defaults_suit_unscaled_and_imbalanced_data():
    rows, labels = make_data(n_rows=4000)
    keep = (labels == 0) | (np.arange(4000) % 12 == 0)
    rows, labels = rows[keep], labels[keep]
    best = log_loss(labels, LogisticRegression(C=np.inf).fit(rows, labels).predict_proba(rows))
    raw = np.c_[rows * 1e-5, 1.7e9 + 3e7 * np.random.default_rng(0).random(len(rows))]
    for l1_ratios in [None, [1.0], [0.0, 0.5]]:
        model = LogisticRegressionCV(l1_ratios=l1_ratios).fit(raw, labels)
        assert log_loss(labels, model.predict_proba(raw)) < 1.01 * best


def test_one_standard_error_rule():
    best, simple = (search(Cs=30, l1_ratios=[1], selection=s).fit(X, y) for s in ("best", "1se"))
    scores = best.scores_[:, 0]
    means, errors = scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(3)
    assert_allclose(best.mean_scores_[0], means)
    assert_allclose(best.score_errors_[0], errors)
    assert best.Cs_[means.argmax()] == best.C_
    assert simple.C_ == best.Cs_[means >= means.max() - errors[means.argmax()]].min() < best.C_
    assert violation(X, y, simple.coef_, simple.intercept_, simple.C_, 1.0) < 1e-4


@pytest.mark.parametrize("scoring", ["auto", "neg_brier_score", "f1_macro"])
@pytest.mark.parametrize("labels", [np.r_[3, y3[1:]], np.arange(200) == 0], ids=["many", "two"])
def test_a_class_that_a_fold_lacks_keeps_scores_finite(labels, scoring):
    assert np.isfinite(search(scoring=scoring).fit(X3, labels).scores_).all()


def test_a_fold_with_no_weight_to_score_is_left_out():
    model = search().fit(X, y, np.isin(np.arange(200), FOLDS[0][1], invert=True))
    assert np.isnan(model.scores_[0]).all()
    assert_allclose(model.mean_scores_, model.scores_[1:].mean(axis=0))


def test_folds_may_repeat_rows_or_be_masks():
    train, test = np.r_[0:100, 0:50], np.arange(200) >= 100
    path = search(cv=[(train, test)]).fit(X, y).coefs_paths_[0, 0, 0]
    assert violation(X[train], y[train], path[:, :-1], path[:, -1], CS[0]) < 1e-4


@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_arrive(routing):
    groups = np.arange(200) // 7
    expected = search(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y, WEIGHT).scores_
    with config_context(enable_metadata_routing=routing):
        found = search(cv=GroupKFold(3)).fit(X, y, WEIGHT, groups=groups).scores_
    assert_array_equal(found, expected)


@config_context(enable_metadata_routing=True)
def test_routing_through_a_pipeline_and_to_a_scorer():
    scaler = StandardScaler(with_mean=False, with_std=False).set_fit_request(sample_weight=True)
    scores = {}
    for fitted, scored in [(False, False), (True, False), (True, True)]:
        scorer = get_scorer("neg_log_loss").set_score_request(sample_weight=scored)
        model = search(scoring=scorer).set_fit_request(sample_weight=fitted)
        scores[fitted, scored] = (
            make_pipeline(scaler, model).fit(X, y, sample_weight=WEIGHT)[1].scores_
        )
    assert_allclose(scores[False, False], search().fit(X, y).scores_)
    assert_allclose(scores[True, True], search().fit(X, y, WEIGHT).scores_)
    assert not np.allclose(scores[True, False], scores[True, True])


def test_threads_change_nothing_and_pass_errors_on():
    assert_array_equal(search(n_jobs=2).fit(X3, y3).scores_, search().fit(X3, y3).scores_)
    model = search(n_jobs=2, scoring=lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.fit(X, y)
    assert not [name for name in vars(model) if name.endswith("_")]


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_ctrl_c_abandons_the_search(n_jobs):
    calls = itertools.count()

    def interrupt_once(*_):
        if next(calls) == 0:
            _thread.interrupt_main()
        time.sleep(0.02)
        return 0.0

    model = search(Cs=np.logspace(-2, 2, 500), scoring=interrupt_once, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert next(calls) < 500 and not hasattr(model, "coef_")


def test_lasso_paths_are_stored_sparse():
    wide, labels = make_data(3, n_rows=45, n_features=2000)
    model = search(cv=3, Cs=10, l1_ratios=[1], tol=1e-4).fit(wide, labels)
    stored = pickle.dumps(model)
    assert len(stored) < model.coefs_paths_.nbytes / 10
    assert_array_equal(pickle.loads(stored).coefs_paths_, model.coefs_paths_)


def test_verbose_shows_a_bar(capsys):
    search(verbose=1).fit(X, y)
    assert "#] 9/9 fits" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options, message",
    [
        ({"l1_ratios": [2]}, "l1_ratios must be"),
        ({"l1_ratios": 0.5}, "l1_ratios must be"),
        ({"penalty": "elasticnet"}, "l1_ratios must be specified"),
        ({"penalty": None}, "no C to choose"),
        ({"scoring": "acuracy"}, "'scoring' parameter"),
        ({"scoring": lambda *_: np.nan}, "No fold gave a finite score"),
        ({"selection": "2se"}, "'selection' parameter"),
        ({"cv": []}, "no folds"),
        ({"cv": [([], [1])]}, "no training rows"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        search(**options).fit(X, y)


def test_score_takes_the_second_class_as_positive_as_the_search_does():
    X, y = make_data()
    labels = np.array(["no", "yes"])[y]
    model = LogisticRegressionCV(Cs=3, scoring="f1").fit(X, labels)
    assert model.score(X, labels) == pytest.approx(f1_score(y, model.predict(X) == "yes"))
