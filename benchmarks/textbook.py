"""Time the textbook functions beside the same formulas in NumPy, which check nothing.

Targets: `gradient_descent` on 1,000 x 3 is 15 times as fast; nothing is slower; and one sweep for
the loss and gradient of 1M x 48 takes at most 1.5 times as long as reading X once, on all threads.
"""

from functools import partial

import numpy as np
from _shared import best_time, chosen_cases, dense, print_heading, print_lead, race, shape_of
from scipy.special import expit

import logreg_c

# Rows, columns, steps, and the target.
DESCENTS = [
    (1_000, 3, 2000, 15),
    (100, 10, 2000, 1),
    (10_000, 20, 200, 1),
    (1_000, 1_000, 100, 1),
    (1_000_000, 50, 10, 1),
]


def mean_loss(scores, y):
    """Exact for any score, and quicker than np.logaddexp."""
    return np.mean(np.log1p(np.exp(-np.abs(scores))) + np.maximum(scores, 0) - y * scores)


def mean_gradient(X, scores, y):
    return (expit(scores) - y) @ X / len(y)


def descend(X, y, n_iter, alpha=0.1):
    theta, losses = np.zeros(X.shape[1]), np.empty(n_iter)
    for step in range(n_iter):
        scores = X @ theta
        losses[step] = mean_loss(scores, y)
        theta -= alpha * mean_gradient(X, scores, y)
    return theta, losses


def make_data(n_rows, n_features):
    X, y = dense(n_rows, n_features)
    X[:, 0] = 1
    return X, y.astype(float), np.full(n_features, 0.1)


def compare(label, ours, peer, *arguments, target=1):
    ours, peer = partial(ours, *arguments), partial(peer, *arguments)
    answers = [np.hstack(a) if isinstance(a, tuple) else a for a in (ours(), peer())]
    np.testing.assert_allclose(*answers, rtol=1e-9, atol=1e-12)
    race(label, ours, peer, target)


def descent():
    print_heading("gradient_descent", peer="NumPy")
    for n_rows, n_features, n_iter, target in DESCENTS:
        X, y, _ = make_data(n_rows, n_features)
        label = f"{shape_of(X)}, {n_iter} steps"
        compare(label, logreg_c.gradient_descent, descend, X, y, n_iter, target=target)


def sweep():
    print_heading("one loss and gradient", peer="reading X")
    X, y, theta = make_data(1_000_000, 48)
    values = X.ravel()
    read = best_time(lambda: values @ values)  # BLAS's dot product is threaded
    ours = best_time(partial(logreg_c.gradient, X, y, theta))
    note = f"{ours / read:.2f} reads, at {X.nbytes / read / 1e9:.0f} GB/s"
    print_lead(shape_of(X), ours, read, 1 / 1.5, note)


def functions():
    print_heading("other functions", peer="NumPy")
    compare("sigmoid, a number", logreg_c.sigmoid, expit, 0.3)
    for shape in [(100, 3), (1_000, 3), (1_000_000, 20)]:
        X, y, theta = make_data(*shape)
        compare(f"sigmoid, {len(y):,}", logreg_c.sigmoid, expit, X @ theta)
        for ours, peer, arguments in [
            (logreg_c.hypothesis, lambda X, t: expit(X @ t), (X, theta)),
            (logreg_c.binary_cross_entropy, lambda X, y, t: mean_loss(X @ t, y), (X, y, theta)),
            (logreg_c.gradient, lambda X, y, t: mean_gradient(X, X @ t, y), (X, y, theta)),
        ]:
            compare(f"{ours.__name__}, {shape_of(X)}", ours, peer, *arguments)


CASES = {"descent": descent, "sweep": sweep, "functions": functions}

if __name__ == "__main__":
    for case in chosen_cases(__doc__, CASES):
        CASES[case]()
