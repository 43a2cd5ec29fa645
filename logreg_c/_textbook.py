"""The textbook's functions. X holds its own column of ones if an intercept is wanted."""

from math import exp, inf, sqrt
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from logreg_c._core import textbook
from logreg_c._core.errors import DataError
from logreg_c._core.rows import Rows
from logreg_c._input.features import Features
from logreg_c._input.numbers import Floats, as_float64
from logreg_c._input.per_row import as_column
from logreg_c.exceptions import DivergenceWarning, warn

_SCALARS = {float, int, np.float64}


@overload
def sigmoid(z: float) -> float: ...  # type: ignore[overload-overlap]
@overload
def sigmoid(z: ArrayLike) -> Floats: ...
def sigmoid(z: Any) -> float | Floats:
    """Compute ``1 / (1 + exp(-z))`` without overflow.

    Parameters
    ----------
    z : float or array of any shape
        Scores. NaN stays NaN.

    Returns
    -------
    float or ndarray
        float64, in the shape of `z`.

    Examples
    --------
    >>> sigmoid(0.0)
    0.5
    """
    if type(z) in _SCALARS:  # Making arrays would take ten times as long as this.
        return 1.0 / (1.0 + exp(-z)) if z > -700.0 else exp(z)
    probabilities = textbook.sigmoid(as_float64(z, "z"))
    return probabilities if probabilities.ndim else float(probabilities)


def hypothesis(X: Any, theta: Any) -> Floats:
    """Compute ``sigmoid(X @ theta)``, the probability of class 1 for each row.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_rows, n_features)
        With a column of ones, if an intercept is wanted.
    theta : array of shape (n_features,)
        The coefficients.

    Returns
    -------
    ndarray of shape (n_rows,)
    """
    if design := textbook.ready_design(X, theta):
        return textbook.hypothesis(design, theta)
    features = Features(X, predicting=True)
    try:
        return textbook.hypothesis(features.design(), _as_theta(theta, features))
    except DataError as error:
        features.name_column(error)
        raise


def binary_cross_entropy(X: Any, y: ArrayLike, theta: ArrayLike) -> float:
    """Compute the mean log loss, finite and exact however large the scores.

    Parameters
    ----------
    X, theta
        As for `hypothesis`.
    y : array of shape (n_rows,)
        0 or 1, or a probability between them.

    Returns
    -------
    float
    """
    return _loss_and_gradient(X, y, theta)[0]


def gradient(X: Any, y: ArrayLike, theta: ArrayLike) -> Floats:
    """Compute ``X.T @ (hypothesis(X, theta) - y) / n_rows``, the gradient of the mean log loss.

    Parameters
    ----------
    X, y, theta
        As for `binary_cross_entropy`.

    Returns
    -------
    ndarray of shape (n_features,)
    """
    return _loss_and_gradient(X, y, theta)[1]


def gradient_descent(
    X: Any, y: ArrayLike, n_iter: int = 100, alpha: float = 0.1
) -> tuple[Floats, Floats]:
    """Start from zeros, and repeat ``theta -= alpha * gradient(X, y, theta)``.

    Parameters
    ----------
    X, y
        As for `binary_cross_entropy`.
    n_iter : int, default=100
        The number of steps.
    alpha : float, default=0.1
        The step size.

    Returns
    -------
    theta : ndarray of shape (n_features,)
        The coefficients after the last step.
    losses : ndarray of shape (n_iter,)
        The mean log loss before each step.

    Raises
    ------
    OverflowError
        If the steps are so large that the numbers overflow.

    Warns
    -----
    DivergenceWarning
        If the steps are so large that the loss does not settle.
    """
    if not isinstance(n_iter, int | np.integer) or n_iter < 0:
        raise ValueError(f"n_iter must be an integer, 0 or more. Got {n_iter!r} instead.")
    if not isinstance(alpha, float | int | np.floating | np.integer) or not 0 < alpha < inf:
        raise ValueError(f"alpha must be a finite, positive number. Got {alpha!r} instead.")
    features = Features(X)
    try:
        theta, losses = textbook.gradient_descent(_rows(features, y), n_iter, alpha)
    except DataError as error:
        features.name_column(error)
        raise
    except OverflowError:
        raise OverflowError(_explain_divergence("the numbers overflow", features, alpha)) from None
    if _diverges(losses):
        symptom = f"the loss rises, and reaches {losses[1:].max():.3g}"
        warn(_explain_divergence(symptom, features, alpha), DivergenceWarning)
    return theta, losses


def _loss_and_gradient(X: Any, y: Any, theta: Any) -> tuple[float, Floats]:
    if design := textbook.ready_design(X, theta, y):
        return textbook.loss_and_gradient(Rows(design, y, 2), theta)
    features = Features(X)
    try:
        return textbook.loss_and_gradient(_rows(features, y), _as_theta(theta, features))
    except DataError as error:
        features.name_column(error)
        raise


def _rows(features: Features, y: ArrayLike) -> Rows:
    return Rows(features.design(), as_column(y, "y", features.matrix.shape[0]), 2)


def _as_theta(theta: ArrayLike, features: Features) -> Floats:
    values, n_features = as_float64(theta, "theta"), features.matrix.shape[1]
    if values.shape == (n_features,):
        return values
    if values.shape != (n_features, 1):
        hint = " For an intercept, give X a column of ones." * (values.size == n_features + 1)
        raise ValueError(f"theta has shape {values.shape}, but X has {n_features} columns.{hint}")
    return values.ravel()


def _diverges(losses: Floats) -> bool:
    """A small enough step always lowers the loss. Early rises that die out are forgiven."""
    if len(losses) < 2:
        return False
    late = losses[(len(losses) - 1) // 2 :]
    rounding = 1 + 1e-9
    return bool(losses[-1] > losses[0] * rounding or (late[1:] > late[:-1] * rounding).any())


def _explain_divergence(symptom: str, features: Features, alpha: float) -> str:
    X = features.matrix
    with np.errstate(over="ignore"):
        if isinstance(X, np.ndarray):
            squares = np.einsum("ij,ij->j", X, X, dtype=np.float64)
        else:
            squares = np.ravel(X.copy().astype(np.float64).multiply(X).sum(axis=0))
        # The curvature of the loss is at most a quarter of the mean squared length of a row.
        safe_step = 4 * X.shape[0] / squares.sum()
    largest = int(squares.argmax())
    return (
        f"Gradient descent diverges: {symptom}. The step size alpha={alpha:g} is too large for "
        f"the scale of X, above all of {features.describe([largest])} (root mean square "
        f"{sqrt(squares[largest] / X.shape[0]):.3g}). Standardise the columns, lower alpha "
        f"({safe_step:.1g} is safe), or use LogisticRegression, which needs neither."
    )
