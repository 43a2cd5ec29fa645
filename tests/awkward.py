"""Random problems that mix the ways in which real data is awkward."""

import numpy as np
import scipy.sparse as sp
from optimality import make_data
from sklearn.preprocessing import OneHotEncoder


def mixed_units(rng, X, y):
    return X * 10.0 ** rng.uniform(-6, 9, X.shape[1]), y


def timestamp(rng, X, y):
    X[:, 0] = np.floor((1.7e9 + X[:, 0] * 10 ** rng.uniform(1, 7)) * 10 ** rng.choice([0, 3, 9]))
    return X, y


def polynomial(rng, X, y):
    year = np.round(2000 + 8 * X[:, 0])
    return np.c_[year, year**2, year**3, X[:, 1:]], y


def near_twins(rng, X, y):
    X[:, 1] = X[:, 0] + 10 ** rng.uniform(-9, -2) * X[:, 1]
    return X, y


def exact_twins(rng, X, y):
    levels = np.eye(3)[rng.integers(3, size=len(X))]
    return np.c_[X, X[:, 0], levels, np.full(len(X), 7.0), np.zeros(len(X))], y


def sentinels(rng, X, y):
    rows = rng.choice(len(X), rng.choice([1, 3, len(X) // 10]), replace=False)
    X[rows, 0] = rng.choice([-1, 1]) * 10 ** rng.uniform(3, 12)
    return X, y


def heavy_tails(rng, X, y):
    return np.exp(2 * X), y


def correlated(rng, X, y):
    rotation = np.linalg.qr(rng.standard_normal((X.shape[1],) * 2))[0]
    return (X * np.geomspace(1, 10 ** rng.uniform(-4, -1), X.shape[1])) @ rotation, y


def mostly_zero(rng, X, y):
    return X * (rng.random(X.shape) < np.geomspace(1, 0.03, X.shape[1])), y


def sorted_rows(rng, X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def rare_column(rng, X, y):
    """Set in two rows of each class, which a sample is likely to miss."""
    rows = [rng.choice(np.flatnonzero(y == label), 2, replace=False) for label in np.unique(y)]
    return np.c_[X, np.isin(np.arange(len(y)), rows)], y


KINDS = [
    heavy_tails, correlated, near_twins, mixed_units, timestamp, polynomial, exact_twins,
    sentinels, mostly_zero, sorted_rows,
]  # fmt: skip
STORAGES = [np.ascontiguousarray, np.asfortranarray, sp.csr_array, sp.csc_array]


def messy(rng, matrix):
    """The same CSR or CSC matrix, with each entry split in three, one of them 0, and shuffled."""
    lines = np.repeat(np.arange(len(matrix.indptr) - 1), 3 * np.diff(matrix.indptr))
    order = np.lexsort([rng.random(len(lines)), lines])
    data, indices = np.outer(matrix.data, [2, 0, -1]).ravel(), np.repeat(matrix.indices, 3)
    return type(matrix)((data[order], indices[order], 3 * matrix.indptr), matrix.shape)


def word_counts(n_rows, n_words, n_classes):
    """Documents of 30 words, from a Zipf law that each class tilts."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    rates = np.exp(0.5 * rng.standard_normal((n_classes, n_words))) / np.arange(3, n_words + 3)
    return sp.csr_array(rng.multinomial(30, (rates / rates.sum(axis=1)[:, None])[y]) * 1.0), y


def one_hot(n_rows, levels, n_classes):
    """Each group of columns sums to one, as the intercept does. Most levels are rare."""
    rng = np.random.default_rng(0)
    X = OneHotEncoder().fit_transform((rng.random((n_rows, len(levels))) ** 2 * levels).astype(int))
    scores = 0.5 * X @ rng.standard_normal((X.shape[1], n_classes))
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def problem(seed, kinds, n_rows, n_features, n_classes):
    """X, y, the estimator's options, and those of `fit`."""
    rng = np.random.default_rng(seed)
    X, y = make_data(n_classes, n_rows, n_features, seed, steepness=rng.choice([0.5, 2, 6]))
    y[: 2 * n_classes] = np.arange(2 * n_classes) % n_classes
    for kind in kinds:
        X, y = kind(rng, X, y)
    options = {"C": 10 ** rng.uniform(-4, 4), "l1_ratio": rng.choice([0, 0, 0.5, 1])}
    per_row = {}
    if n_rows >= 40 * n_features * n_classes and rng.random() < 0.3:
        options["C"] = rng.choice([1e12, np.inf])
    if rng.random() < 0.1:
        options["fit_intercept"] = False
    if rng.random() < 0.15:
        options["penalty_factor"] = 10 ** rng.uniform(-2, 2, X.shape[1])
    if rng.random() < 0.15:
        options["lower_bounds"] = np.where(rng.random(X.shape[1]) < 0.5, 0, -np.inf)
    if rng.random() < 0.3:
        weights = 10 ** rng.uniform(0, rng.choice([1, 5]), n_rows) * (rng.random(n_rows) < 0.9)
        weights[np.unique(y, return_index=True)[1]] = 1
        per_row["sample_weight"] = weights
    if rng.random() < 0.15:
        per_row["offset"] = 2 * rng.standard_normal(
            (n_rows, n_classes) if n_classes > 2 else n_rows
        )
    return STORAGES[rng.integers(len(STORAGES))](X), y, options, per_row
