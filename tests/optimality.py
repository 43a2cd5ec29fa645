"""Generated data, and the optimality conditions in plain NumPy.

The conditions suit well-scaled columns and a tight `tol`. `reference.py` judges any other fit.
"""

import numpy as np
from scipy.special import softmax


def make_data(n_classes=2, n_rows=200, n_features=5, seed=0, steepness=1):
    """Overlapping classes, from a generator whose stream NumPy has frozen."""
    random = np.random.RandomState(seed)
    X = random.standard_normal((n_rows, n_features))
    slopes = random.standard_normal((n_features, n_classes)) / np.arange(1, n_features + 1)[:, None]
    scores = steepness * X @ slopes + random.gumbel(size=(n_rows, n_classes))
    return X, scores.argmax(axis=1)


def probabilities(X, coef, intercept, offset=0.0):
    scores = X @ coef.T + intercept
    if len(coef) == 1:
        scores = np.c_[np.zeros(len(scores)), scores[:, 0] + offset]
        return softmax(scores, axis=1)
    return softmax(scores + offset, axis=1)


def violation(
    X, y, coef, intercept, C, l1_ratio=0.0, weight=1.0, offset=0.0, factor=1.0, bounds=None
):
    """How far a proximal gradient step moves the fit: 0 at the optimum, and only there."""
    p = probabilities(X, coef, intercept, offset)
    residual = ((p - np.eye(p.shape[1])[y]) * np.reshape(weight, (-1, 1)))[:, -len(coef) :]
    moved = coef - residual.T @ X - (1 - l1_ratio) * factor * coef / C
    moved = np.sign(moved) * np.maximum(np.abs(moved) - l1_ratio * factor / C, 0)
    if bounds is not None:
        moved = np.clip(moved, *bounds)
    return max(np.abs(moved - coef).max(), np.abs(residual.sum(axis=0)).max())
