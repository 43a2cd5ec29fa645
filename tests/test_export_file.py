"""`save` and `load`: exact round trips, atomic writes, and damaged files."""

import errno
import json
import os
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import model_selection
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from logreg_c import LogisticRegression, LogisticRegressionCV, load

SAMPLES = Path(__file__).parent / "data"
X, Y = load_iris(return_X_y=True)
FRAME = pd.DataFrame(X, columns=['a "b"', "größe\n", "type", "\\u0041"])
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def assert_identical(a, b):
    assert type(a) is type(b)
    if sparse.issparse(a):
        assert_identical(a.toarray(), b.toarray())
    elif isinstance(a, np.ndarray | np.generic):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert repr(a.tolist()) == repr(b.tolist())
    elif isinstance(a, dict):
        assert_identical(sorted(a.items()), sorted(b.items()))
    elif isinstance(a, list | tuple):
        for left, right in zip(a, b, strict=True):
            assert_identical(left, right)
    elif isinstance(a, np.random.RandomState):
        assert_identical(a.get_state(), b.get_state())
    else:
        assert repr(a) == repr(b)


def public_state(model):
    return {name: value for name, value in vars(model).items() if not name.startswith("_")}


def assert_round_trip(model, path, X, **offset):
    model.save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)  # strict JSON has no Infinity
    loaded = load(path)
    assert type(loaded) is type(model)
    assert_identical(public_state(loaded), public_state(model))
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        assert_identical(getattr(loaded, method)(X, **offset), getattr(model, method)(X, **offset))
    return loaded


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-5, 0, 2**62 + 1]),
        np.array([1, 2, 2**64 - 1], dtype=np.uint64),
        np.array([1, 2, 3], dtype=np.int8),
        np.array([1.0, 2.0, 1e300]),
        np.array([1, 2, 3], dtype=np.float32),
        np.array([False, True, False]),
        np.array(["1", "true", '温度"\n'], dtype="U12"),
        np.array(["inf", "nan", "null"], dtype=object),
        np.array([b"a", b"\xff", b"bc"]),
        np.array(["2020-01-01", "2021-01-01", "1900-01-01"], dtype="datetime64[ns]"),
        pd.Categorical(["low", "mid", "high"]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_label_types(labels, path):
    class_weight = None if labels.dtype.kind == "M" else {labels[1]: 2.0}
    model = LogisticRegression(class_weight=class_weight).fit(X, labels[Y])
    assert_round_trip(model, path, X)


@pytest.mark.parametrize(
    "parameters",
    [
        {"C": np.inf, "lower_bounds": -1, "upper_bounds": 1.0},
        {"C": np.float32(0.1), "max_iter": np.int64(500), "fit_intercept": np.False_},
        {"alpha": 49, "C": "deprecated"},
        {"penalty": "l1", "class_weight": "balanced", "standardize": True},
        {"class_weight": {0: 1, 2: 0.5}, "penalty_factor": {"type": 0.5, "größe\n": 3}},
        {"lower_bounds": np.array([0, -np.inf, 0, -0.0]), "upper_bounds": [np.inf, 1, 2.5, 9]},
        {"lower_bounds": {"type": np.array([0, -np.inf, 0])}, "penalty_factor": (1, 2, 3, 4)},
        {"upper_bounds": np.asfortranarray(np.arange(12.0).reshape(3, 4))},
        {"random_state": np.random.RandomState(3)},
    ],
    ids=lambda parameters: "-".join(parameters),
)
def test_parameters(parameters, path):
    model = LogisticRegression(**parameters).fit(FRAME, Y)
    loaded = assert_round_trip(model, path, FRAME)
    assert_identical(clone(loaded).fit(FRAME, Y).coef_, model.coef_)


@pytest.mark.parametrize(
    "factors",
    [
        pd.Series([1.0, 2, 3, 4], index=FRAME.columns[::-1]),
        pd.Series([1.0, 2, 3, 4], index=[3, 2, 1, 0]),
        range(1, 5),
    ],
)
def test_other_containers_keep_their_meaning(factors, path):
    model = LogisticRegression(penalty_factor=factors).fit(FRAME, Y)
    model.save(path)
    assert_identical(load(path).fit(FRAME, Y).coef_, model.coef_)


@pytest.mark.parametrize("n_classes", [2, 3, 9])
@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array])
def test_wide_models_predict_bit_for_bit(n_classes, container, path):
    rows = container(np.random.default_rng(0).normal(size=(90, 67)))
    model = LogisticRegression(l1_ratio=0.5).fit(rows, np.arange(90) % n_classes)
    assert_round_trip(model, path, rows)
    assert_round_trip(model, path, rows[:1])
    assert sparse.issparse(assert_round_trip(model.sparsify(), path, rows).coef_)


def test_sparsified_model_with_no_coefficient(path):
    assert_round_trip(LogisticRegression(l1_ratio=1, C=1e-6).fit(X, Y).sparsify(), path, X)


def test_a_loaded_model_still_asks_for_its_offset(path):
    model = LogisticRegression().fit(X, Y == 1, offset=X[:, 0])
    with pytest.raises(ValueError, match="offset"):
        assert_round_trip(model, path, X, offset=X[:, 1]).predict(X)


@pytest.mark.parametrize(
    "parameters",
    [
        {"cv": 2},
        {"cv": 2, "l1_ratios": (0, 0.5), "scoring": "accuracy", "use_legacy_attributes": False},
        {"cv": [(np.arange(0, 150, 2), np.arange(1, 150, 2))] * 2, "refit": False},
        {"cv": model_selection.StratifiedKFold(2, shuffle=True, random_state=1)},
        {"cv": model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1)},
        {"cv": model_selection.ShuffleSplit(2, test_size=0.3, random_state=1)},
        {"cv": model_selection.PredefinedSplit(np.arange(150) % 2)},
    ],
)
def test_cross_validated_models(parameters, path):
    y = np.array(["a", "b", "c"])[Y]
    model = LogisticRegressionCV(Cs=np.array([0.1, 1]), **parameters).fit(FRAME, y)
    loaded = assert_round_trip(model, path, FRAME)
    assert_identical(clone(loaded).fit(FRAME, y).scores_, model.scores_)


def test_alphas(path):
    model = LogisticRegressionCV(alphas=[49, 0.3], cv=2).fit(X, Y)
    assert assert_round_trip(model, path, X).alphas_.tolist() == [49, 0.3]


def test_a_parameter_that_is_code_is_named(path):
    model = LogisticRegressionCV(Cs=2, cv=2, scoring=lambda m, X, y: m.score(X, y)).fit(X, Y)
    with pytest.raises(TypeError, match=r"Cannot save scoring.*set_params\(scoring=None\)"):
        model.save(path)
    assert not path.exists()
    assert_round_trip(model.set_params(scoring=None), path, X)


def test_an_unfitted_model_is_refused(path):
    with pytest.raises(NotFittedError):
        LogisticRegression().save(path)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(failure, path, monkeypatch):
    def fail(_):
        raise failure

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        LogisticRegression().fit(X, Y).save(str(path))
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_missing_directory_is_reported_under_the_given_name(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.json"):
        LogisticRegression().fit(X, Y).save(tmp_path / "absent" / "model.json")


@posix_only
def test_saving_keeps_permissions_and_links(path):
    model, ordinary, link = LogisticRegression().fit(X, Y), path.with_name("a"), path.with_name("b")
    ordinary.touch()
    model.save(path)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    model.set_params(C=5).save(link)
    assert link.is_symlink()
    assert load(path).C == 5
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix_only
def test_saving_never_replaces_a_special_file(path):
    os.mkfifo(path)
    with pytest.raises(ValueError, match="not a regular file"):
        LogisticRegression().fit(X, Y).save(path)


@pytest.mark.parametrize("name", ["format_1.json", "format_1_cv.json"])
def test_format_1_samples_still_load(name):
    model = load(SAMPLES / name)
    stored = json.loads((SAMPLES / name).read_text())["attributes"]
    rows = pd.DataFrame([[30.0, 2.0, -1.0], [55.0, 0.0, 0.5]], columns=["age", "debt", "noise"])
    if name == "format_1.json":
        assert model.classes_.tolist() == ["bad", "good"]
        assert model.upper_bounds == {"age": np.inf, "debt": 0}
        assert model.class_weight == {"bad": 2.0}
        coef = stored["coef_"]["data"]["values"] + [0]
    else:
        assert model.classes_.tolist() == [1, 2, 3]
        assert model.cv.get_n_splits() == 2
        coef = np.reshape(stored["coef_"]["values"], (3, 3)).T
    expected = rows.to_numpy() @ coef + stored["intercept_"]["values"]
    np.testing.assert_allclose(model.decision_function(rows), expected, rtol=1e-13)


def edited(name, keys, value):
    """A sample with one node replaced, or deleted if `value` is the ellipsis."""
    node = document = json.loads((SAMPLES / name).read_text())
    for key in keys[:-1]:
        node = node[key]
    if value is ...:
        del node[keys[-1]]
    else:
        node[keys[-1]] = value
    return json.dumps(document)


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["version"], 2, "version 2, is newer"),
        (["version"], "1", "not valid"),
        (["format"], ..., "not a logreg_c model"),
        (["estimator"], "sigmoid", "unknown estimator"),
        (["parameters", "colour"], 1, "unknown parameters.*colour"),
        (["parameters", "C"], {"type": "os.system", "command": "true"}, "C is malformed"),
        (["attributes", "coef_"], ..., "lacks.*coef_"),
        (["attributes", "uses_offset_"], ..., "lacks.*uses_offset_"),
        (["attributes", "uses_offset_"], "no", "uses_offset_"),
        (["attributes", "predict"], 1, "not a fitted attribute"),
        (["attributes", "__class__"], 1, "not a fitted attribute"),
        (["attributes", "n_features_in_"], 4, "shape"),
        (["attributes", "n_features_in_"], None, "n_features_in_"),
        (["attributes", "intercept_", "values"], [], "intercept_ is malformed"),
        (["attributes", "intercept_", "values"], ["1.5"], "intercept_ is malformed"),
        (["attributes", "intercept_", "values"], [float("nan")], "finite"),
        (["attributes", "classes_", "values"], ["bad", "bad"], "different labels"),
        (["attributes", "classes_", "dtype"], "U1", "do not fit"),
        (["attributes", "feature_names_in_"], ["age"], "3 strings"),
        (["attributes", "coef_", "indices", "values"], [0, 3], "coef_ is malformed"),
        (["attributes", "coef_", "indptr", "values"], [0, 1], "coef_ is malformed"),
    ],
)
def test_inconsistent_files_get_a_clear_error(keys, value, message, path):
    path.write_text(edited("format_1.json", keys, value))
    with pytest.raises(ValueError, match=rf"Cannot load .*model\.json.*{message}"):
        load(path)


def test_truncated_and_foreign_files(path):
    content = (SAMPLES / "format_1.json").read_bytes().rstrip()
    for damaged in [*(content[:n] for n in range(0, len(content), 7)), b"\x80\x04\x95 a pickle"]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="truncated, or is not JSON"):
            load(path)
    path.write_text("[" * 100_000)
    with pytest.raises(ValueError, match="Cannot load"):
        load(path)


def positions(node, keys=()):
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, child in children:
        yield (*keys, key)
        if isinstance(child, dict | list):
            yield from positions(child, (*keys, key))


@st.composite
def mutated_files(draw):
    name = draw(st.sampled_from(["format_1.json", "format_1_cv.json"]))
    text = (SAMPLES / name).read_text()
    if draw(st.integers(0, 3)) == 0:
        start = draw(st.integers(0, len(text)))
        return text[:start] + draw(st.text('0123456789-e.,"[]', max_size=3)) + text[start + 1 :]
    words = st.sampled_from(["array", "scalar", "dict", "splitter", "object", "U3", "int64", "T"])
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | words
    values = st.recursive(
        leaves, lambda v: st.lists(v, max_size=3) | st.dictionaries(st.just("type"), v)
    )
    keys = draw(st.sampled_from(list(positions(json.loads(text)))))
    return edited(name, keys, draw(st.just(...) | values))


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(text=mutated_files())
def test_a_mutated_file_is_refused_or_gives_a_working_model(text, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "mutated.json"
    path.write_text(text)
    try:
        model = load(path)
    except ValueError as error:
        assert str(error).startswith("Cannot load")
        return
    rows = pd.DataFrame(np.zeros((1, 3)), columns=getattr(model, "feature_names_in_", None))
    assert model.predict_proba(rows, offset=0).sum() == pytest.approx(1)
    assert model.predict(rows, offset=0)[0] in list(model.classes_)
