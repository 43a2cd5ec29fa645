"""`to_sklearn`, and the tools that it and our own class reach."""

import numpy as np
import pytest
import sklearn.linear_model
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logreg_c import LogisticRegression, LogisticRegressionCV

IRIS = load_iris(as_frame=True)
X = IRIS.data
SPECIES = IRIS.target_names[IRIS.target]
each_target = pytest.mark.parametrize(
    "y", [SPECIES, (SPECIES == "virginica").astype(int)], ids=["three", "two"]
)


@each_target
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LogisticRegression(penalty="l1", standardize=True, lower_bounds=-1),
        LogisticRegression(fit_intercept=False, class_weight="balanced"),
        LogisticRegressionCV(Cs=3, cv=2),
        LogisticRegressionCV(Cs=3, cv=2, l1_ratios=[0.5], use_legacy_attributes=False),
    ],
)
def test_same_predictions(model, y):
    model = clone(model).fit(X, y)
    converted = model.to_sklearn()
    assert type(converted) is sklearn.linear_model.LogisticRegression
    assert list(converted.feature_names_in_) == list(X.columns)
    np.testing.assert_allclose(converted.predict_proba(X), model.predict_proba(X), atol=1e-13)
    np.testing.assert_array_equal(converted.predict(X), model.predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "penalty", [{"C": 0.1}, {"penalty": "l1", "C": 0.1}, {"l1_ratio": 0.5}, {"alpha": 5}]
)
def test_a_refit_in_sklearn_has_the_same_optimum(penalty):
    scaled, y = StandardScaler().fit_transform(X), SPECIES == "versicolor"
    model = LogisticRegression(**penalty).fit(scaled, y)
    refit = clone(model.to_sklearn()).set_params(tol=1e-9, max_iter=9999, random_state=0)
    np.testing.assert_allclose(refit.fit(scaled, y).coef_, model.coef_, atol=2e-3)


def test_the_copy_shares_no_memory():
    model = LogisticRegression().fit(X, SPECIES)
    converted = model.to_sklearn()
    for name in ("coef_", "intercept_", "classes_", "feature_names_in_"):
        assert not np.shares_memory(getattr(converted, name), getattr(model, name))


def test_refusals():
    with pytest.raises(NotFittedError):
        LogisticRegression().to_sklearn()
    model = LogisticRegression().fit(X, SPECIES == "virginica", offset=np.linspace(0, 1, 150))
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.to_sklearn()


@each_target
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_onnx(y, in_pipeline):
    skl2onnx, onnxruntime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    rows = X.to_numpy(dtype=np.float32)
    if in_pipeline:
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, y)
        portable = make_pipeline(model[0], model[1].to_sklearn())
    else:
        model = LogisticRegression(l1_ratio=1.0).fit(rows, y).sparsify()
        portable = model.to_sklearn()
    graph = skl2onnx.to_onnx(portable, rows[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    labels, probabilities = session.run(None, {"X": rows})
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), atol=1e-5)
    np.testing.assert_array_equal(labels, model.predict(rows))


@each_target
def test_shap_explains_our_model(y):
    shap = pytest.importorskip("shap")
    model, background = LogisticRegression().fit(X, y), X[::2]
    values = shap.LinearExplainer(model, background)(X).values
    expected = (X - background.mean()).to_numpy()[:, :, None] * model.coef_.T
    np.testing.assert_allclose(values, expected.squeeze(), atol=1e-10)
