import subprocess
import sys
import warnings
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data
from scipy.special import expit
from sklearn.datasets import make_blobs

import logreg_c
from logreg_c import (
    DivergenceWarning,
    binary_cross_entropy,
    gradient,
    gradient_descent,
    hypothesis,
    sigmoid,
)

pytestmark = pytest.mark.filterwarnings("error")

X, y = make_data()
THETA = np.linspace(-1, 1, X.shape[1])


def test_sigmoid_is_within_four_ulp():
    z = np.r_[np.linspace(-700, 40, 500), np.random.default_rng(0).normal(0, 3, 500)]
    with localcontext(prec=40):
        exact = np.array([float(1 / (1 + (-Decimal(value)).exp())) for value in z])
    assert (np.abs(sigmoid(z) - exact) <= 4 * np.spacing(exact)).all()
    assert (np.abs([sigmoid(value) for value in z.tolist()] - exact) <= 4 * np.spacing(exact)).all()


def test_sigmoid_at_the_extremes():
    z, expected = [-np.inf, -1e308, 0.0, 1e308, np.inf, np.nan], [0, 0, 0.5, 1, 1, np.nan]
    assert_array_equal(sigmoid(z), expected)
    assert_array_equal([sigmoid(value) for value in z], expected)


@pytest.mark.parametrize(
    "z", [X, X.T, X[::2, ::2], np.arange(8).reshape(2, 2, 2), np.empty((0, 3))]
)
def test_sigmoid_keeps_the_shape(z):
    assert_allclose(sigmoid(z), expit(z), rtol=1e-14, strict=True)


@pytest.mark.parametrize("z", [1, 1.0, True, np.float32(1), np.array(1.0)])
def test_sigmoid_of_a_scalar_is_a_float(z):
    assert type(sigmoid(z)) is float
    assert sigmoid(z) == pytest.approx(0.7310585786300049, rel=1e-15)


@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, list, pd.DataFrame, sp.csc_array])
def test_functions_match_their_formulas(hold):
    p = expit(X @ THETA)
    labels, theta = pd.Series(y), THETA.tolist()
    assert_allclose(hypothesis(hold(X), theta), p, rtol=1e-13)
    loss = -np.mean(np.log(np.where(y, p, 1 - p)))
    assert binary_cross_entropy(hold(X), labels, theta) == pytest.approx(loss, rel=1e-13)
    assert_allclose(gradient(hold(X), labels, theta), X.T @ (p - y) / len(y), rtol=1e-11)


def test_columns_are_read_as_vectors():
    assert_array_equal(gradient(X, y[:, None], THETA[:, None]), gradient(X, y, THETA))


def test_gradient_is_the_derivative_of_the_loss_at_fractional_targets():
    shares = np.random.default_rng(0).random(len(X))
    differences = [
        binary_cross_entropy(X, shares, THETA + step)
        - binary_cross_entropy(X, shares, THETA - step)
        for step in 1e-6 * np.eye(len(THETA))
    ]
    assert_allclose(gradient(X, shares, THETA), np.divide(differences, 2e-6), atol=1e-8)


def test_loss_is_exact_for_huge_scores():
    assert binary_cross_entropy([[1e5]], [0], [1e5]) == 1e10
    assert binary_cross_entropy([[100.0]], [1], [1.0]) == pytest.approx(np.exp(-100), 1e-14, 0)


def test_descent_on_blobs():
    points, labels = make_blobs(1000, 2, centers=2, random_state=0)
    points = np.c_[np.ones(1000), points]
    theta, losses = gradient_descent(points, labels, 10000)
    assert_allclose(theta, [6.40438387, 0.85948565, -2.95962436], rtol=0, atol=1e-8)
    assert losses.shape == (10000,)
    assert losses[-1] == pytest.approx(0.104641933, abs=1e-9)
    assert np.mean((hypothesis(points, theta) >= 0.5) == labels) == 0.957


@pytest.mark.parametrize("n_iter", [0, 1, 5])
def test_each_loss_is_taken_before_its_step(n_iter):
    theta, losses = np.zeros(X.shape[1]), []
    for _ in range(n_iter):
        losses.append(binary_cross_entropy(X, y, theta))
        theta -= 0.3 * gradient(X, y, theta)
    found = gradient_descent(X, y, n_iter, alpha=0.3)
    assert_allclose(found[0], theta, rtol=1e-12)
    assert_allclose(found[1], losses, rtol=1e-12)


@pytest.mark.parametrize("hold", [np.asarray, sp.csr_array, pd.DataFrame])
def test_divergence_names_the_column_and_a_step_that_works(hold):
    raw = X * [1, 1, 500, 1, 1]
    with pytest.warns(DivergenceWarning, match="alpha=0.1 is too large.*column 2") as caught:
        gradient_descent(hold(raw), y)
    assert caught[0].filename == __file__
    safe = float(str(caught[0].message).split("lower alpha (")[1].split()[0])
    assert (np.diff(gradient_descent(raw, y, alpha=safe)[1]) < 0).all()


def test_overflow_is_an_error_with_its_cause():
    with pytest.raises(OverflowError, match="alpha=1e\\+300 is too large"):
        gradient_descent(X * 1e20, y, alpha=1e300)


def test_rounding_at_the_optimum_is_not_divergence():
    with warnings.catch_warnings(action="error"):
        theta, _ = gradient_descent(X, y, 5000, alpha=2.0)
    assert np.abs(gradient(X, y, theta)).max() < 1e-14


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: sigmoid(["1"]), "z holds text"),
        (lambda: sigmoid(1j), "Complex"),
        (lambda: hypothesis(X, np.ones(6)), "column of ones"),
        (lambda: hypothesis(X[0], THETA), "Reshape"),
        (lambda: hypothesis(X, THETA * np.nan), "NaN"),
        (lambda: hypothesis(pd.DataFrame({"age": [1, np.nan]}), [1]), "'age'"),
        (lambda: gradient(X, y[1:], THETA), "X has 200 rows, but y has 199"),
        (lambda: gradient(X, 2 * y - 1, THETA), "0 (to|and) 1"),
        (lambda: gradient(X, y, THETA + np.inf), "infinit"),
        (lambda: gradient_descent(pd.DataFrame({"age": [1, np.inf]}), [0, 1]), "'age'"),
        (lambda: gradient_descent(X, y, n_iter=-1), "n_iter"),
        (lambda: gradient_descent(X, y, n_iter=0.1), "n_iter"),
        (lambda: gradient_descent(X, y, alpha=0), "alpha"),
        (lambda: gradient_descent(X, y, alpha=np.nan), "alpha"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_textbook_functions_load_no_heavy_library():
    program = (
        "import sys, logreg_c; logreg_c.gradient_descent([[1, 90], [1, 70], [1, 80]], [0, 0, 1]);"
        "print([name for name in ('sklearn', 'scipy', 'pandas') if name in sys.modules])"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert run.stdout.strip() == "[]"
    assert "DivergenceWarning" in run.stderr


def test_every_export_resolves():
    assert all(callable(getattr(logreg_c, name)) for name in logreg_c.__all__)
    assert set(logreg_c.__all__) <= set(dir(logreg_c))
    assert not hasattr(logreg_c, "LogisticRegresion")


def test_show_config(capsys):
    logreg_c.show_config()
    facts = dict(line.split(":", 1) for line in capsys.readouterr().out.splitlines())
    assert facts["instruction set"].split()[0] in facts["instruction set"].partition("(")[2]
    assert int(facts["threads"].split()[0]) >= 1
