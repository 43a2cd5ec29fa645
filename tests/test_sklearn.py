"""The estimators among scikit-learn's tools, and beside its own classes."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data
from sklearn import config_context, linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import logreg_c
from logreg_c import LogisticRegression, LogisticRegressionCV

X, y = make_data(3)


@parametrize_with_checks(
    [
        LogisticRegression(),
        LogisticRegression(solver="liblinear", l1_ratio=0.5),
        LogisticRegressionCV(cv=3),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV"])
def test_column_names_are_checked_as_in_scikit_learn(name):
    check_dataframe_column_names_consistency(name, getattr(logreg_c, name)())


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV"])
def test_the_parameters_of_scikit_learns_class_are_accepted(name):
    theirs, ours = getattr(linear_model, name), getattr(logreg_c, name)
    for position, (label, parameter) in enumerate(inspect.signature(theirs).parameters.items()):
        if parameter.kind is not parameter.KEYWORD_ONLY:
            assert list(inspect.signature(ours).parameters)[position] == label
    assert ours(**theirs().get_params()).fit(X, y).score(X, y) > 0.5


@pytest.mark.parametrize(("alpha", "C"), [(4, 0.25), (0, np.inf)])
def test_alpha_is_the_inverse_of_c(alpha, C):
    model = LogisticRegression(alpha=alpha).fit(X, y)
    assert_array_equal(model.coef_, LogisticRegression(C=C).fit(X, y).coef_)
    assert_array_equal(model.coef_, LogisticRegression(C=C, alpha=alpha).fit(X, y).coef_)
    assert_array_equal(model.coef_, LogisticRegression(C=C, alpha=1.0).fit(X, y).coef_)
    assert model.solver_ in ("lbfgs", "newton-cholesky")
    theirs = model.to_sklearn().get_params()
    assert theirs["alpha"] == alpha if "alpha" in theirs else theirs["C"] == C
    with pytest.raises(ValueError, match="disagree"):
        model.set_params(C=2).fit(X, y)


def test_alphas_are_the_inverses_of_cs():
    search = LogisticRegressionCV(alphas=[8, 0, 0.5], cv=3).fit(X, y)
    by_C = LogisticRegressionCV(Cs=[0.125, np.inf, 2], cv=3, use_legacy_attributes=False).fit(X, y)
    assert_array_equal(search.scores_, by_C.scores_)
    assert_array_equal(search.alphas_, [8, 0, 0.5])
    assert search.alpha_ == 1 / by_C.C_
    assert len(search.set_params(alphas=4).fit(X, y).alphas_) == 4
    for options in [{"alphas": [1, -1]}, {"alphas": 0}, {"alphas": [2], "Cs": [2]}]:
        with pytest.raises(ValueError, match="alphas"):
            LogisticRegressionCV(**options).fit(X, y)
    assert LogisticRegressionCV(alphas=[49], Cs=[1 / 49]).fit(X, y).alpha_ == 49
    assert LogisticRegressionCV(alphas=10, Cs=[4]).fit(X, y).alpha_ == 0.25


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_default_layout_is_that_of_the_installed_scikit_learn():
    theirs, ours = linear_model.LogisticRegressionCV(Cs=2), LogisticRegressionCV(Cs=2)
    for name in ("C_", "scores_", "n_iter_"):
        found, expected = getattr(ours.fit(X, y), name), getattr(theirs.fit(X, y), name)
        assert (type(found), np.shape(found)) == (type(expected), np.shape(expected))


@pytest.mark.skipif(not hasattr(linear_model.LogisticRegression(), "alpha"), reason="before 1.10")
@pytest.mark.parametrize("refit", [False, True])
def test_alphas_give_what_they_give_in_scikit_learn(refit):
    options = {"alphas": [0.3, 49, 3, 1], "scoring": "neg_log_loss", "refit": refit, "tol": 1e-9}
    ours, theirs = (
        module.LogisticRegressionCV(solver="newton-cholesky", **options).fit(X, y, 1.0 + y)
        for module in (logreg_c, linear_model)
    )
    for name in ("alphas_", "alpha_", "scores_", "coefs_paths_", "coef_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5, strict=True)


TOOLS = {
    "pipeline": lambda model: make_pipeline(StandardScaler(), model).fit(X, y).predict_proba(X),
    "grid": lambda model: (
        GridSearchCV(model, {"C": [0.01, 1]}, scoring="neg_log_loss", cv=3).fit(X, y).best_score_
    ),
    "cross_val_score": lambda model: cross_val_score(model, X, y, cv=3),
    "calibration": lambda model: CalibratedClassifierCV(model, cv=2).fit(X, y).predict_proba(X),
    "one-vs-rest": lambda model: OneVsRestClassifier(model).fit(X, y).predict_proba(X),
    "selection": lambda model: SelectFromModel(model).fit_transform(X, y),
    "rfe": lambda model: RFE(model, n_features_to_select=2).fit(X, y).ranking_,
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("tool", TOOLS)
def test_tools_give_what_they_give_with_scikit_learns_class(tool, routing):
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10)
    with config_context(enable_metadata_routing=routing):
        assert_allclose(TOOLS[tool](LogisticRegression(tol=1e-8)), TOOLS[tool](theirs), atol=1e-5)


@pytest.mark.parametrize("options", [{"penalty": "l1"}, {"l1_ratio": 1}])
def test_select_from_model_keeps_the_support_of_the_lasso(options):
    selector = SelectFromModel(LogisticRegression(C=0.1, **options)).fit(X, y)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_.any(axis=0))


@config_context(enable_metadata_routing=True)
def test_weights_and_offsets_are_routed():
    weight, offset = np.arange(200) % 3, X[::-1, :3]
    model = LogisticRegression().set_fit_request(sample_weight=True, offset=True)
    model.set_score_request(sample_weight=False, offset=True)
    fold = np.arange(150), np.arange(150, 200)
    params = {"sample_weight": weight, "offset": offset}
    [score] = cross_val_score(model, X, y, cv=[fold], params=params)
    model.fit(X[:150], y[:150], weight[:150], offset=offset[:150])
    assert score == model.score(X[150:], y[150:], offset=offset[150:])
    pipeline = make_pipeline(model.set_predict_proba_request(offset=True))
    assert_array_equal(
        pipeline.predict_proba(X, offset=offset), model.predict_proba(X, offset=offset)
    )
