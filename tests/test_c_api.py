"""The C API gives the estimator's numbers to the bit, and a status for everything else."""

import ctypes
import subprocess
import sys
from pathlib import Path

import c_api
import numpy as np
import pytest
import scipy.sparse as sp
from c_api import call, matrix, model, options
from numpy.testing import assert_allclose, assert_array_equal

import logreg_c
from logreg_c import LogisticRegression


def make_data(n_classes=2, n_rows=300, n_features=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.7)
    scores = X @ rng.normal(size=(n_features, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return X, scores.argmax(axis=1).astype(np.int32)


def with_long_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


STORAGES = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "padded rows": lambda X: np.hstack([X, X * np.nan])[:, : X.shape[1]],
    "padded columns": lambda X: np.asfortranarray(np.vstack([X, X * np.nan]))[: len(X)],
    "csr": sp.csr_array,
    "csr float32 int64": lambda X: with_long_indices(X.astype(np.float32)),
}
every_storage = pytest.mark.parametrize("store", STORAGES.values(), ids=STORAGES)


def assert_same_fit(result, expected):
    assert (result.status, result.message) == ("OK", "")
    assert_array_equal(result.coef, expected.coef_)
    assert_array_equal(result.intercept, expected.intercept_)
    assert (result.n_iter, result.objective) == (expected.n_iter_[0], expected.loss_curve_[-1])


@every_storage
@pytest.mark.parametrize("n_classes", [2, 4])
def test_default_fit_and_predictions_are_the_estimators(store, n_classes):
    X, y = make_data(n_classes)
    X = store(X)
    expected, result = LogisticRegression().fit(X, y), c_api.fit(X, y)
    assert_same_fit(result, expected)
    for name in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        values = getattr(expected, name)(X)
        padded = np.full(values.size + 1, 99, values.dtype)
        report = call(name, model(result.coef, result.intercept), matrix(X), None, padded)
        assert (report.status, report.message) == ("OK", "")
        assert_array_equal(padded, [*values.ravel(), 99])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {"C": np.inf},
        {"C": 0.05, "l1_ratio": 1.0},
        {"C": 0.1, "l1_ratio": 0.5, "tol": 1e-8},
        {"fit_intercept": False},
        {"C": 0.01, "penalty_factor": np.arange(6.0)},
        *({"solver": solver} for solver in c_api.SOLVERS),
    ],
    ids=str,
)
def test_options_weights_and_offsets(n_classes, parameters):
    X, y = make_data(n_classes)
    rng = np.random.default_rng(1)
    weights = rng.integers(0, 3, len(y)).astype(float)
    offsets = rng.normal(size=len(y) if n_classes == 2 else (len(y), n_classes))
    expected = LogisticRegression(**parameters).fit(X, y, weights, offset=offsets)
    result = c_api.fit(X, y, weights, offsets, **parameters)
    assert_same_fit(result, expected)
    out = np.empty((len(y), n_classes))
    call("predict_proba", model(result.coef, result.intercept), matrix(X), offsets, out)
    assert_array_equal(out, expected.predict_proba(X, offset=offsets))


@pytest.mark.parametrize("side", ["lower_bounds", "upper_bounds"])
def test_bounds_are_laid_out_as_coef(side):
    X, y = make_data(3)
    bounds = {side: np.linspace(-0.5, 0.5, 18).reshape(3, 6)}
    assert_same_fit(c_api.fit(X, y, **bounds), LogisticRegression(**bounds).fit(X, y))


@pytest.mark.parametrize("shape", [(60_000, 20), (150, 2000)])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_auto_takes_the_estimators_route_on_tall_and_wide_data(shape, l1_ratio):
    X, y = make_data(2, *shape)
    expected = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert_same_fit(c_api.fit(X, y, l1_ratio=l1_ratio), expected)


def test_warm_start_reads_the_model_and_ignores_rubbish():
    X, y = make_data()
    cold = c_api.fit(X, y)
    coef, intercept = cold.coef.copy(), cold.intercept.copy()
    warm = call("fit", matrix(X), y, None, None, options(warm_start=True), model(coef, intercept))
    assert warm.status == "OK"
    assert warm.n_iter < cold.n_iter
    from_nan = c_api.fit(X, y, warm_start=True)
    assert from_nan.status == "OK"
    assert_allclose(from_nan.coef, cold.coef, rtol=1e-7)


def test_a_class_without_rows_gets_no_probability():
    X, y = make_data(3)
    result, out = c_api.fit(X, y, n_classes=4), np.empty((len(y), 4))
    call("predict_proba", model(result.coef, result.intercept), matrix(X), None, out)
    assert_allclose(out[:, :3], LogisticRegression().fit(X, y).predict_proba(X), atol=1e-9)


@every_storage
def test_textbook_functions(store):
    X, y = make_data()
    X, y, theta = store(X), y.astype(float), np.linspace(-1, 1, 6)
    for name, arguments, expected in [
        ("hypothesis", [theta], logreg_c.hypothesis(X, theta)),
        ("binary_cross_entropy", [y, theta], logreg_c.binary_cross_entropy(X, y, theta)),
        ("gradient", [y, theta], logreg_c.gradient(X, y, theta)),
    ]:
        out = np.empty(np.shape(expected))
        assert call(name, matrix(X), *arguments, out).status == "OK"
        assert_array_equal(out, expected)
    expected = logreg_c.gradient_descent(X, y, 50, 0.5)
    for losses in (None, np.empty(50)):
        theta = np.empty(6)
        assert call("gradient_descent", matrix(X), y, 50, 0.5, theta, losses).status == "OK"
        assert_array_equal(theta, expected[0])
    assert_array_equal(losses, expected[1])


@pytest.mark.parametrize("n", [0, 1, 1003])
def test_sigmoid_in_place(n):
    z = np.linspace(-800, 800, n)
    expected = logreg_c.sigmoid(z)
    assert call("sigmoid", z, n, z).status == "OK"
    assert_array_equal(z, expected)


def test_too_large_a_step_is_reported():
    X, y = make_data()
    arguments = y.astype(float), 30
    report = call("gradient_descent", matrix(X), *arguments, 1e3, np.empty(6), None)
    assert (report.status, "lower alpha" in report.message) == ("DIVERGED", True)
    report = call("gradient_descent", matrix(X * 1e200), *arguments, 1e200, np.empty(6), None)
    assert report.status == "OVERFLOW"


def test_progress_sees_every_iteration_and_may_call_the_api():
    X, y = make_data()
    seen = []

    def progress(context, iteration, objective):
        seen.append((context, iteration, objective, c_api.fit(X[:50], y[:50]).status))
        return 0

    expected = LogisticRegression().fit(X, y)
    assert_same_fit(c_api.fit(X, y, progress=progress, context=1234), expected)
    assert seen == [(1234, i, loss, "OK") for i, loss in enumerate(expected.loss_curve_) if i]


@pytest.mark.parametrize("solver", c_api.SOLVERS)
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_progress_cancels(solver, l1_ratio):
    result = c_api.fit(
        *make_data(), solver=solver, l1_ratio=l1_ratio, progress=lambda _, i, __: i == 2
    )
    assert (result.status, result.n_iter) == ("CANCELLED", 2)
    assert np.isfinite(result.coef).all()


def test_unconfirmed_fits_have_a_positive_status_and_a_result():
    X, y = make_data()
    separating, offset = X.copy(), X.copy()
    separating[:, 4] = y
    offset[:, 2] = 1e15 + np.round(X[:, 2])
    for result, status, words in [
        (c_api.fit(X, y, max_iter=1), "ITERATION_LIMIT", "max_iter"),
        (c_api.fit(separating, y, C=np.inf), "SEPARATED", "4"),
        (c_api.fit(offset, y), "IMPRECISE", "(columns 2)"),
    ]:
        assert result.status == status
        assert words in result.message
        assert np.isfinite(result.coef).all()


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


X, y = make_data()
CSR = sp.csr_array(X)
ONES = np.ones(len(y))
BAD_MATRICES = {
    "X is a null pointer": None,
    "X.values is a null pointer": matrix(X, values=None),
    "X.indices is a null pointer": matrix(CSR, indices=None),
    "X.indptr is a null pointer": matrix(CSR, indptr=None),
    "X.values is not aligned": matrix(X, values=X.ctypes.data + 1),
    "0 rows": matrix(X, n_rows=0),
    "-6 columns": matrix(X, n_features=-6),
    "X.values cannot have": matrix(X, n_rows=2**62),
    "cannot have -1 values": matrix(CSR, n_entries=-1),
    "X.stride is 5": matrix(X, stride=5),
    "X.stride is -6": matrix(X, stride=-6),
    "X.layout is 3": matrix(X, layout=3),
    "X.value_type is 2": matrix(X, value_type=2),
    "X.index_type is -1": matrix(CSR, index_type=-1),
    "NaN at row 7, column 2": matrix(changed(X, (7, 2), np.nan)),
    "infinity at row 0": matrix(CSR, values=changed(CSR.data, 0, np.inf)),
    "indices outside": matrix(CSR, indices=changed(CSR.indices, 9, 6)),
    "outside 0 .. 5": matrix(CSR, indices=changed(CSR.indices, 9, -1)),
    "indptr must rise": matrix(CSR, indptr=changed(CSR.indptr, 9, 10**6)),
    "at most the number of entries": matrix(CSR, n_entries=CSR.nnz - 1),
}


def valid_calls():
    fitted, theta, out = model(np.ones((1, 6)), np.ones(1)), np.ones(6), np.empty(2 * len(y))
    scoring = {"model": fitted, "X": matrix(X), "offsets": None, "out": out}
    loss = {"X": matrix(X), "y": y.astype(float), "theta": theta, "out": out}
    training = {"X": matrix(X), "y": y, "weights": None, "offsets": None, "options": None}
    descent = {"X": matrix(X), "y": y.astype(float), "n_iter": 3, "alpha": 0.1, "theta": theta}
    return {
        "fit": training | {"model": fitted},
        "predict": scoring,
        "predict_proba": scoring,
        "predict_log_proba": scoring,
        "decision_function": scoring,
        "sigmoid": {"z": theta, "n": 6, "out": out},
        "hypothesis": {"X": matrix(X), "theta": theta, "out": out},
        "binary_cross_entropy": loss,
        "gradient": loss,
        "gradient_descent": descent | {"losses": None},
    }


def assert_refused(name, words, **changes):
    report = call(name, *(valid_calls()[name] | changes).values())
    assert report.status == "BAD_INPUT"
    assert words in report.message


@pytest.mark.parametrize("words", BAD_MATRICES)
def test_every_function_refuses_a_bad_matrix(words, capfd):
    for name in valid_calls().keys() - {"sigmoid"}:
        assert_refused(name, words, X=BAD_MATRICES[words])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", valid_calls())
def test_required_pointers_may_not_be_null_but_the_report_may(name):
    arguments = valid_calls()[name]
    function = getattr(c_api.table, name)
    assert function(*map(c_api.plain, arguments.values()), None) == 0
    for key, value in arguments.items():
        if isinstance(value, np.ndarray | ctypes.Structure):
            assert_refused(name, f"{key} is a null pointer", **{key: None})
            assert function(*map(c_api.plain, (arguments | {key: None}).values()), None) == -1


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("y must be from 0 to 1, but is 2 at row 5", {"y": changed(y, 5, 2)}),
        ("but is -1 at row 5", {"y": changed(y, 5, -1)}),
        ("only class 0", {"y": y * 0}),
        ("not negative, but is -1 at row 3", {"weights": changed(ONES, 3, -1)}),
        ("every sample weight is zero", {"weights": ONES * 0}),
        ("offset must be finite", {"offsets": changed(ONES, 3, np.nan)}),
        ("'C' parameter", {"options": c_api.Options()}),
        ("'l1_ratio' parameter", {"options": options(l1_ratio=np.nan)}),
        ("'tol' parameter", {"options": options(tol=np.inf)}),
        ("options.solver is 9", {"options": options(solver=9)}),
        ("penalty factors", {"options": options(penalty_factor=-ONES)}),
        ("lower bound", {"options": options(lower_bounds=ONES, upper_bounds=-ONES)}),
    ],
)
def test_a_refused_fit_leaves_the_model_alone(words, changes):
    coef, intercept = np.full((1, 6), 7.0), np.full(1, 7.0)
    assert_refused("fit", words, model=model(coef, intercept), **changes)
    assert (coef == 7).all()
    assert intercept == 7


@pytest.mark.parametrize("name", ["fit", "predict_proba"])
@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("model.coef is a null", {"coef": None}),
        ("model.intercept is a null", {"intercept": None}),
        ("model.n_classes", {"n_classes": 1}),
        ("model.n_classes", {"n_classes": 2**40}),
        ("X has 6 features, but the model has 5", {"n_features": 5}),
    ],
)
def test_a_bad_model_is_refused(name, words, changes):
    assert_refused(name, words, model=model(np.ones((1, 6)), np.ones(1), **changes))


def test_other_bad_arguments():
    assert_refused("predict", "NaN", model=model(np.full((1, 6), np.nan), np.ones(1)))
    assert_refused("gradient", "theta contains NaN", theta=np.full(6, np.nan))
    assert_refused("gradient", "y must be from 0 to 1", y=2 * ONES)
    assert_refused("gradient_descent", "n_iter", n_iter=-1)
    assert_refused("gradient_descent", "alpha", alpha=0.0)
    assert_refused("sigmoid", "cannot have -1 values", n=-1)


def test_sparse_rows_without_entries_need_no_arrays():
    empty, out = matrix(sp.csr_array((3, 6)), values=None, indices=None), np.empty(3)
    call("decision_function", model(np.ones((1, 6)), np.array([0.25])), empty, None, out)
    assert_array_equal(out, 0.25)


def test_it_needs_neither_scikit_learn_nor_scipy():
    script = """
import sys
sys.modules["sklearn"] = sys.modules["scipy"] = None
sys.path.append(sys.argv[1])
import c_api, numpy
print(c_api.fit(numpy.eye(3), [0, 1, 2]).status, c_api.fit(numpy.eye(2), [0, 1], max_iter=0).status)
"""
    command = [sys.executable, "-c", script, Path(__file__).parent]
    assert subprocess.check_output(command, text=True).split() == ["OK", "ITERATION_LIMIT"]
