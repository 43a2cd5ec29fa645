"""Every kernel build that this CPU can run, against extended precision and the plain build.

The sizes leave every remainder of every vector width, tile and block.
"""

import functools

import numpy as np
import pytest
import scipy.sparse as sp
from optimality import make_data

from logreg_c import LogisticRegression, sigmoid
from logreg_c._core import kernels
from logreg_c._core import predict as core
from logreg_c._core.dense import Dense
from logreg_c._core.moments import column_deviations, derivatives
from logreg_c._core.rows import Rows
from logreg_c._core.sparse import Sparse

WIDE = np.longdouble
# (rows, features, classes)
SHAPES = [
    *[(1 + 7 * size % 37, size, 2) for size in range(1, 37)],
    *[(size, 1 + size % 5, 2) for size in range(1, 37)],
    *[(1 + 5 * size % 19, 1 + size % 4, size) for size in range(3, 36)],
    *[(2 + size % 7, size, 3) for size in range(1, 19)],
    *[(1031, 3, 2), (261, 49, 2), (133, 9, 5), (3, 130, 2)],
]


def csr(X, index_type):
    X = sp.csr_array(X)
    return Sparse(X.data, X.indices.astype(index_type), X.indptr.astype(index_type), X.shape[1])


DESIGNS = {
    "rows": Dense,
    "columns": lambda X: Dense(np.asfortranarray(X)),
    "reversed slice": lambda X: Dense(np.c_[X, X * np.nan][::-1].copy()[::-1, : X.shape[1]]),
    "csr32": lambda X: csr(X, np.int32),
    "csr64": lambda X: csr(X, np.int64),
}
every_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
both_precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(params=kernels.instruction_sets())
def build(request):
    chosen = kernels.instruction_set()
    kernels.use_instruction_set(request.param)
    yield request.param
    kernels.use_instruction_set(chosen)


def log_probabilities(scores):
    if scores.shape[1] == 1:
        scores = np.c_[np.zeros_like(scores), scores]
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


class Case:
    """A small problem, and its derivatives from their definitions."""

    def __init__(self, n_rows, n_features, n_classes):
        rng = np.random.default_rng([n_rows, n_features, n_classes])
        n_scores = 1 if n_classes == 2 else n_classes
        X = rng.standard_normal((n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.7)
        self.X, self.n_classes = X.astype(np.float32), n_classes
        self.y = rng.integers(n_classes, size=n_rows).astype(float)
        if n_classes == 2:
            self.y[::3] = 0.25
        self.own = (
            np.c_[1 - self.y, self.y] if n_scores == 1 else np.eye(n_classes)[self.y.astype(int)]
        )
        self.weights = np.r_[1, rng.integers(3, size=n_rows - 1) * 0.7]
        self.offsets = rng.standard_normal((n_rows, n_scores))
        self.centre = rng.standard_normal(n_features) * (rng.random(n_features) < 0.5)
        self.theta = rng.standard_normal((n_scores, n_features + 1)) / np.sqrt(n_features)
        self.Z = np.c_[self.X.astype(WIDE) - self.centre, np.ones(n_rows)]

    def rows(self, design, dtype):
        X = design(self.X.astype(dtype))
        return Rows(X, self.y, self.n_classes, self.weights, self.offsets.ravel())

    def loss_and_gradient(self, theta):
        logs = log_probabilities(self.Z @ theta.T + self.offsets)
        residuals = (np.exp(logs) - self.own)[:, -len(theta) :]
        gradient = (residuals.T * self.weights) @ self.Z
        return -self.weights @ (self.own * logs).sum(axis=1), gradient.ravel()

    @functools.cached_property
    def truth(self):
        """The loss, the gradient, and the Hessian by central differences of the gradient."""
        steps = 1e-5 * np.eye(self.theta.size, dtype=WIDE).reshape(-1, *self.theta.shape)
        ahead, behind = (
            np.array([self.loss_and_gradient(self.theta + sign * step)[1] for step in steps])
            for sign in (1, -1)
        )
        exact = *self.loss_and_gradient(self.theta), (ahead - behind) / 2e-5
        return [np.asarray(value, float) for value in exact]


CASES = {shape: Case(*shape) for shape in SHAPES}


def assert_close(found, expected, tolerance, shape):
    assert np.shape(found) == np.shape(expected), shape
    assert np.max(abs(found - expected)) <= tolerance * max(1, np.max(abs(expected))), shape


def test_the_widest_build_is_the_default():
    assert kernels.instruction_sets()[0] == "plain"
    assert kernels.instruction_set() == kernels.instruction_sets()[-1]


@both_precisions
@every_design
def test_loss_gradient_and_hessian(build, design, dtype):
    for shape, case in CASES.items():
        model = case.theta[:, :-1], case.theta[:, -1]
        found = derivatives(case.rows(design, dtype), *model, case.centre)
        for value, exact, tolerance in zip(found, case.truth, [1e-13, 1e-13, 1e-8], strict=True):
            assert_close(value, exact, tolerance, shape)


@both_precisions
@every_design
def test_predictions(build, design, dtype):
    for shape, case in CASES.items():
        coef, intercept = case.theta[:, :-1], case.theta[:, -1].copy()
        scores = case.X.astype(WIDE) @ coef.T + intercept + case.offsets
        logs = log_probabilities(scores)
        X = design(case.X.astype(dtype))
        for output, exact in [
            (core.SCORES, scores if case.n_classes > 2 else scores[:, 0]),
            (core.LOG_PROBABILITIES, logs),
            (core.PROBABILITIES, np.exp(logs)),
            (core.LABELS, logs.argmax(axis=1)),
        ]:
            found = core.predict(X, coef, intercept, output, case.offsets.ravel())
            assert_close(found, exact, 1e-14, shape)


@both_precisions
@every_design
def test_column_deviations(build, design, dtype):
    for shape, case in CASES.items():
        X = case.X.astype(float)
        X -= np.average(X, axis=0, weights=case.weights)
        exact = np.average(X**2, axis=0, weights=case.weights)
        assert_close(column_deviations(case.rows(design, dtype)) ** 2, exact, 1e-13, shape)


def test_sigmoid_is_within_four_ulp(build):
    z = np.r_[np.linspace(-745, 745, 20_001), -np.geomspace(1e-300, 40, 3000)]
    small = np.exp(-abs(z).astype(WIDE))
    exact = (np.where(z > 0, 1, small) / (1 + small)).astype(float)
    assert (abs(sigmoid(z) - exact) <= 4 * np.spacing(exact)).all()
    np.testing.assert_array_equal(sigmoid([-np.inf, np.inf, np.nan, 0]), [0, 1, np.nan, 0.5])


@pytest.mark.parametrize("n_classes", [2, 3, 9])
@pytest.mark.parametrize("margin", [-1e300, -800, -40, 1e-9, 40, 300, 700])
def test_tiny_and_huge_losses_keep_their_digits(build, margin, n_classes):
    """One row, whose own class leads each of the others by `margin`."""
    coef = margin * np.eye(n_classes)[-1 if n_classes == 2 else 0 :, -1:]
    X, intercept = Dense(np.ones((1, 1))), np.zeros(len(coef))
    exact = np.logaddexp(0, np.log(n_classes - 1) - WIDE(margin))
    rows = Rows(X, np.array([n_classes - 1.0]), n_classes)
    loss, gradient, _ = derivatives(rows, coef, intercept, np.zeros(1))
    logs = core.predict(X, coef, intercept, core.LOG_PROBABILITIES)
    found = [loss, -logs[0, -1], gradient[-1]]
    np.testing.assert_allclose(found, np.array([exact, exact, np.expm1(-exact)], float), rtol=1e-12)


@pytest.mark.parametrize("storage", [np.ascontiguousarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 7), (2, 101), (3, 33), (11, 30)])
def test_every_build_takes_the_plain_builds_steps(n_classes, n_features, l1_ratio, storage):
    """A wrong float32 Gram matrix or Cholesky factor shows only in the steps of a fit."""
    X, y = make_data(n_classes, 1500, n_features)
    curves = []
    for name in kernels.instruction_sets():  # The default is the last.
        kernels.use_instruction_set(name)
        model = LogisticRegression(l1_ratio=l1_ratio).fit(storage(X), y)
        curves.append(model.loss_curve_[[0, 1, 2, -1]])
    np.testing.assert_allclose(curves, [curves[0]] * len(curves), rtol=1e-6)
