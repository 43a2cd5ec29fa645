"""Data for the benchmarks of paths and cross-validation: generated, or read from files."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

Data = tuple[Any, np.ndarray]


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data",
        nargs="*",
        default=list(GENERATED),
        help=f"any of {list(GENERATED)}, or .npz files with y and either X or the data, indices, "
        "indptr and shape of CSR counts. Dense columns are scaled, and counts become tf-idf.",
    )
    parser.add_argument("--raw", action="store_true", help="leave the files' columns as they are")
    parser.add_argument("--two-classes", action="store_true", help="merge the classes into two")
    return parser


def datasets(arguments: argparse.Namespace) -> Iterator[tuple[str, Any, np.ndarray]]:
    for name in arguments.data:
        X, y = GENERATED[name]() if name in GENERATED else _read(name, arguments.raw)
        y = np.unique(y, return_inverse=True)[1]
        if arguments.two_classes:
            y = (y > y.max() / 2).astype(int)
        yield f"{Path(name).stem} {X.shape[0]}x{X.shape[1]}, {y.max() + 1} classes", X, y


def _read(path: str, raw: bool) -> Data:
    file = np.load(path)
    if "X" in file:
        X = file["X"].astype(float)
        return X if raw else scale(X), file["y"]
    parts = file["data"].astype(float), file["indices"], file["indptr"]
    counts = sp.csr_matrix(parts, shape=tuple(file["shape"]))
    return counts if raw else TfidfTransformer().fit_transform(counts), file["y"]


def _with_labels(X: Any, rng: np.random.Generator) -> Data:
    scores = X[:, :20] @ rng.standard_normal(20)
    scores = 3 * (scores - scores.mean()) / scores.std()
    return X, scores + rng.logistic(size=len(scores)) > 0


def _correlated(n_rows: int, n_features: int) -> Data:
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((n_rows, 5)) @ rng.standard_normal((5, n_features))
    return _with_labels(scale(0.4 * shared + rng.standard_normal(shared.shape)), rng)


def _words() -> Data:
    rng = np.random.default_rng(0)
    rows, words = np.arange(3000).repeat(60), (rng.zipf(1.2, 3000 * 60) - 1) % 10_000
    counts = sp.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(3000, 10_000))
    return _with_labels(TfidfTransformer().fit_transform(counts), rng)


def _digits() -> Data:
    X, y = load_digits(return_X_y=True)
    return scale(X), y


GENERATED = {
    "tall": lambda: _correlated(20_000, 50),
    "wide": lambda: _correlated(100, 5000),
    "words": _words,
    "digits": _digits,
}
