import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data, probabilities, violation
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from logreg_c import LogisticRegression, SeparationWarning

pytestmark = pytest.mark.filterwarnings("error")

X, y = make_data()
X3, y3 = make_data(3)
both = pytest.mark.parametrize("X, y", [(X, y), (X3, y3)], ids=["binary", "multinomial"])


def test_known_values_on_blobs():
    model = LogisticRegression().fit(*make_blobs(1000, 2, centers=2, random_state=0))
    assert_allclose(model.coef_, [[0.780365, -2.991922]], atol=1e-4)
    assert_allclose(model.intercept_, [6.638932], atol=1e-4)


def test_known_values_on_iris():
    flowers, species = load_iris(return_X_y=True)
    model = LogisticRegression().fit(flowers[:, 3:], species == 2)
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [4.333079, -7.194701], atol=1e-4)
    assert model.predict([[1.7], [1.5]]).tolist() == [True, False]
    lasso = LogisticRegression(penalty="l1", random_state=0).fit(flowers, species)
    assert (lasso.coef_ == 0).any() and lasso.score(flowers, species) > 0.95


@both
def test_attributes_and_predictions_agree(X, y):
    model = LogisticRegression(C=0.5).fit(X, y)
    p = probabilities(X, model.coef_, model.intercept_)
    assert_allclose(model.predict_proba(X), p, rtol=1e-12)
    assert_allclose(model.predict_log_proba(X), np.log(p), rtol=1e-11)
    assert_allclose(model.decision_function(X), (X @ model.coef_.T + model.intercept_).squeeze())
    assert_array_equal(model.predict(X), p.argmax(axis=1))
    assert model.n_iter_.dtype == np.int32 and model.n_iter_.shape == (1,)
    assert len(model.loss_curve_) == model.n_iter_[0] + 1
    objective = -np.log(p[np.arange(len(y)), y]).sum() + (model.coef_**2).sum() / 2 / 0.5
    assert model.loss_curve_[-1] == pytest.approx(objective / len(y), rel=1e-9)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize(
    "solver", ["auto", "gd", "lbfgs", "newton-cholesky", "newton-cg", "sag", "saga"]
)
@both
def test_every_solver_name_takes_every_penalty(X, y, solver, l1_ratio):
    model = LogisticRegression(C=0.1, l1_ratio=l1_ratio, solver=solver, tol=1e-7).fit(X, y)
    assert violation(X, y, model.coef_, model.intercept_, 0.1, l1_ratio) < 1e-3


def test_liblinear_penalises_the_intercept():
    options = {"C": 0.05, "tol": 1e-8}
    model = LogisticRegression(solver="liblinear", intercept_scaling=2, **options).fit(X + 1, y)
    plain = LogisticRegression(fit_intercept=False, **options).fit(np.c_[X + 1, [2] * 200], y)
    assert_allclose(np.c_[model.coef_, model.intercept_ / 2], plain.coef_, atol=1e-6)
    with pytest.raises(ValueError, match="OneVsRestClassifier"):
        model.fit(X3, y3)


@pytest.mark.parametrize(
    "named, plain",
    [
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": None, "dual": True, "n_jobs": 2}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": "deprecated", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
)
def test_both_spellings_of_the_penalty(named, plain):
    coefs = [LogisticRegression(**options).fit(X, y).coef_ for options in (named, plain)]
    assert_array_equal(*coefs)


@pytest.mark.parametrize("options", [{"penalty": "l2", "l1_ratio": 1}, {"penalty": None, "C": 2}])
def test_an_overridden_parameter_gives_a_warning(options):
    with pytest.warns(UserWarning, match="ignore"):
        LogisticRegression(**options).fit(X, y)


@pytest.mark.parametrize(
    "name, value",
    [
        *[("C", value) for value in (0, -1, np.nan, "1", None)],
        *[("l1_ratio", value) for value in (-0.1, 1.1, np.nan, [0.5])],
        *[("max_iter", value) for value in (-1, 1.5)],
        *[("class_weight", value) for value in ("even", [1, 2], np.ones(2))],
        ("penalty", "l3"),
        ("solver", "adam"),
        ("tol", -1),
        ("fit_intercept", "no"),
        ("intercept_scaling", 0),
        ("standardize", None),
        ("verbose", -1),
        ("random_state", "seed"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"The '{name}' parameter of LogisticRegression must be"):
        LogisticRegression(**{name: value}).fit(X, y)


def test_a_tie_is_positive_and_extreme_scores_keep_their_logarithm():
    model = LogisticRegression()
    model.classes_, model.coef_, model.intercept_ = ["no", "yes"], [[1]], 0
    assert model.predict([[0.0], [-1e-300]]).tolist() == ["yes", "no"]
    expected = [[-1e5, 0], [-np.exp(-50), -50]]
    assert_allclose(model.predict_log_proba([[1e5], [-50]]), expected, rtol=1e-14)


@both
def test_score_is_weighted_accuracy(X, y):
    model, weight = LogisticRegression().fit(X, y), np.arange(len(y))
    for labels in (y, np.ones_like(y), np.where(y == 0, 7, y)):
        correct = model.predict(X) == labels
        assert model.score(X, labels) == correct.mean()
        assert model.score(X, labels, weight) == pytest.approx(np.average(correct, weights=weight))
    with pytest.raises(ValueError, match="strings and numbers"):
        model.score(X, y.astype(str))
    with pytest.raises(ValueError, match="sample_weight"):
        model.score(X, y, -weight)


@both
def test_sparsify_pickle_and_densify_keep_the_predictions(X, y):
    model = LogisticRegression(C=0.05, l1_ratio=1).fit(X, y)
    expected = model.predict_proba(X)
    model = pickle.loads(pickle.dumps(model.sparsify()))
    assert sp.issparse(model.coef_)
    assert_allclose(model.predict_proba(X), expected, rtol=1e-14)
    assert isinstance(model.densify().coef_, np.ndarray)
    assert_allclose(model.predict_proba(X), expected, rtol=1e-14)


@pytest.mark.parametrize("hold", [np.asarray, np.float32, np.int64, list, sp.coo_array])
def test_an_edited_model_is_used(hold):
    model, coef = LogisticRegression().fit(X3, y3), np.arange(15.0).reshape(3, 5) % 4
    model.predict(X3)
    model.coef_ = hold(coef)
    model.intercept_[:] = [1, 2, 3]
    assert_allclose(model.decision_function(X3), X3 @ coef.T + [1, 2, 3], atol=1e-12)


def corrupt_row():
    row = sp.csr_matrix(np.ones((1, 5)))
    row.indices += 10**6
    return row


@pytest.mark.parametrize(
    "name, value",
    [
        *[("coef_", np.ones(shape)) for shape in [(), (5,), (1, 4), (2, 5), (1, 5, 1)]],
        ("coef_", np.full((1, 5), "1")),
        ("coef_", np.ones((1, 5), complex)),
        ("coef_", None),
        ("coef_", corrupt_row()),
        ("intercept_", np.ones(2)),
        ("intercept_", np.ones(0)),
    ],
)
def test_a_broken_model_is_refused_and_is_no_warm_start(name, value):
    model = LogisticRegression(warm_start=True).fit(X, y)
    expected = model.coef_
    setattr(model, name, value)
    with pytest.raises(ValueError, match=name):
        model.predict(X)
    assert_array_equal(model.fit(X, y).coef_, expected)


def test_an_unfitted_model_says_so():
    model = LogisticRegression()
    for call in (model.sparsify, model.densify, lambda: model.score(X, y)):
        with pytest.raises(NotFittedError):
            call()


@pytest.mark.parametrize(
    "arguments, options",
    [
        ((X3 * np.nan, y3), {}),
        ((X3, y3, -np.ones(200)), {}),
        ((X3, y3), {"lower_bounds": [0]}),
        ((X3, y3), {"max_iter": 0}),  # Its warning is an error here.
    ],
)
def test_a_failed_fit_leaves_the_estimator_as_it_was(arguments, options):
    model = LogisticRegression().fit(pd.DataFrame(X[:, :2], columns=["a", "b"]), y)
    before = pickle.dumps(model.set_params(**options))
    with pytest.raises((ValueError, ConvergenceWarning)):
        model.fit(*arguments)
    assert pickle.dumps(model) == before


def test_a_warm_start_saves_iterations():
    model = LogisticRegression(solver="lbfgs", warm_start=True).fit(X3, y3)
    n_iter, p = model.n_iter_[0], model.predict_proba(X3)
    assert model.fit(X3, y3).n_iter_[0] < n_iter
    assert_allclose(model.predict_proba(X3), p, atol=1e-3)


def test_max_iter_is_obeyed_and_the_warning_points_at_the_caller():
    with pytest.warns(ConvergenceWarning, match="after 1 iteration.*max_iter") as caught:
        model = LogisticRegression(solver="lbfgs", max_iter=1).fit(X3, y3)
    assert model.n_iter_ == 1 and caught[0].filename == __file__


def test_separation_names_the_column_and_the_remedies():
    table = pd.DataFrame(X).add_prefix("x").assign(leak=(y == 1) & (np.arange(200) < 30))
    with pytest.warns(SeparationWarning, match="by column 'leak'.*finite C.*firth"):
        model = LogisticRegression(penalty=None).fit(table, y)
    assert np.isfinite(model.coef_).all()
    with pytest.warns(SeparationWarning, match="by column 'leak'"):
        LogisticRegression(penalty_factor={"leak": 0}).fit(table, y)
    with warnings.catch_warnings(action="error"):
        LogisticRegression().fit(table, y)


def test_verbose_prints_progress_and_changes_nothing(capsys):
    quiet = LogisticRegression().fit(X, y)
    assert capsys.readouterr().out == ""
    loud = LogisticRegression(verbose=2).fit(X, y)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == loud.n_iter_[0] + 1 and "converged" in lines[-1]
    assert_array_equal(loud.coef_, quiet.coef_)
