"""What the benchmarks share: clocks, the memory gauge, tables, and data."""

import argparse
import multiprocessing
import pickle
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from timeit import timeit
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import log_softmax
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

Data = tuple[Any, np.ndarray]
Call = Callable[[], object]

# Children of a fork server start with no threads, and with no peak memory, of this process's.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["__main__", "sklearn.linear_model"])


def timings(call: Call, budget: float = 0.3) -> list[float]:
    """Seconds a call, for about `budget` seconds. Calls too short to time are run in batches."""
    time.sleep(0.1)  # lets the threads of whatever ran last stop spinning
    first = timeit(call, number=1)
    if first > 2:
        return [first]
    batch = max(1, int(1e-3 / timeit(call, number=1))) if first < 1e-3 else 1
    totals: list[float] = []
    while len(totals) < 3 or sum(totals) < budget:
        totals.append(timeit(call, number=batch))
    return [total / batch for total in totals]


def best_time(call: Call, budget: float = 0.3) -> float:
    return min(timings(call, budget))


def peak_memory() -> int:
    """The most bytes that this process has had resident. tracemalloc would miss the core's."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def fit_memory(model: Any, X: Any, y: np.ndarray) -> int:
    """The bytes that a fit adds to the peak of a new process, which holds X and y already."""
    with tempfile.NamedTemporaryFile() as file, PROCESSES.Pool(1) as pool:
        pickle.dump((model, first_rows(X, y), X, y), file, protocol=5)  # loads without a copy
        file.flush()
        return pool.apply(_fit_from_file, [file.name])


def _fit_from_file(path: str) -> int:
    with open(path, "rb") as file:
        model, (few_X, few_y), X, y = pickle.load(file)
    model.fit(few_X[:, :5], few_y)  # loads the code
    before = peak_memory()
    model.fit(X, y)
    return peak_memory() - before


def chosen_cases(description: str | None, cases: Iterable[str]) -> list[str]:
    return case_parser(description, cases).parse_args().cases


def case_parser(description: str | None, cases: Iterable[str]) -> argparse.ArgumentParser:
    names = list(cases)

    def case(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(names)}")
        return name

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", type=case, default=names, help=", ".join(names))
    return parser


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{seconds / size:.{2 if seconds < 10 * size else 1}f} {unit}"


def verdict(met: bool) -> str:
    return "" if met else "  MISSED"


def print_heading(title: str, ours: str = "ours", peer: str = "peer") -> None:
    print(f"{title:48}{ours:>10}{peer:>14}{'ratio':>9}{'target':>8}")


def print_lead(label: str, ours: float, peer: float, target: float, note: str = "") -> None:
    print(
        f"  {label:46}{duration(ours):>10}{duration(peer):>14}{peer / ours:8.2f}x{target:7.3g}x"
        f"{note and '  ' + note}{verdict(peer / ours >= target)}",
        flush=True,
    )


def race(label: str, ours: Call, peer: Call, target: float = 1, budget: float = 0.1) -> None:
    print_lead(label, best_time(ours, budget), best_time(peer, budget), target)


def shape_of(X: Any) -> str:
    return f"{X.shape[0]:,} x {X.shape[1]:,}"


def log_probabilities(X: Any, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    scores = X @ coef.T + intercept
    return log_softmax(np.c_[0 * scores, scores] if len(coef) == 1 else scores, axis=1)


def first_rows(X: Any, y: np.ndarray) -> Data:
    """A few rows, with every class among them."""
    rows = np.r_[np.unique(y, return_index=True)[1], : min(60, len(y))]
    return X[rows], y[rows]


def labelled(X: Any, n_classes: int = 2, n_informative: int | None = None) -> Data:
    """Labels drawn from a logistic model of the first `n_informative` columns, or of all."""
    rng = np.random.default_rng(1)
    informative = X if n_informative is None else X[:, :n_informative]
    coef = rng.standard_normal((informative.shape[1], n_classes)).astype(X.dtype)
    scores = informative @ coef
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std()
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def dense(
    n_rows: int,
    n_features: int,
    n_classes: int = 2,
    *,
    dtype: type = np.float64,
    decay: float = 0.0,
    n_informative: int | None = None,
) -> Data:
    """Normal columns of unit variance, whose k-th singular value falls as k ** -decay."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features), dtype)
    if decay:
        mixing = np.linalg.qr(rng.standard_normal((n_features, n_features)))[0]
        mixing *= np.arange(1, n_features + 1)[:, None] ** -decay
        X = X @ (mixing / np.linalg.norm(mixing, axis=0)).astype(dtype)
    return labelled(X, n_classes, n_informative)


def sparse(n_rows: int, n_features: int, row_entries: int, n_classes: int = 2) -> Data:
    """CSR in which the first columns are the commonest. A row may name a column twice."""
    rng = np.random.default_rng(0)
    columns = (n_features * rng.random((n_rows, row_entries), np.float32) ** 3).astype(np.int32)
    columns.sort()
    starts = np.arange(n_rows + 1, dtype=np.int32) * row_entries
    X = sp.csr_array((rng.random(columns.size), columns.ravel(), starts), (n_rows, n_features))
    return labelled(X, n_classes)


def unit_rows(n_rows: int, n_features: int, row_entries: int, n_classes: int = 2) -> Data:
    """Like tf-idf, so that longer rows do not also mean a weaker penalty."""
    X, y = sparse(n_rows, n_features, row_entries, n_classes)
    return normalize(X, copy=False), y


def word_counts(n_rows: int, n_words: int, length: int = 60) -> Any:
    rng = np.random.default_rng(0)
    rows, words = np.arange(n_rows).repeat(length), (rng.zipf(1.2, n_rows * length) - 1) % n_words
    return sp.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(n_rows, n_words))


def tf_idf(counts: Any) -> Any:
    return TfidfTransformer().fit_transform(counts)


def correlated(n_rows: int, n_features: int, n_classes: int = 2) -> Data:
    """Scaled columns that share five factors. Twenty of them matter."""
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((n_rows, 5)) @ rng.standard_normal((5, n_features))
    return labelled(scale(0.4 * shared + rng.standard_normal(shared.shape)), n_classes, 20)


def _digits() -> Data:
    X, y = load_digits(return_X_y=True)
    return scale(X), y


GENERATED = {
    "tall": lambda: correlated(20_000, 50),
    "wide": lambda: correlated(100, 5000),
    "words": lambda: labelled(tf_idf(word_counts(3000, 10_000)), n_informative=20),
    "digits": _digits,
}


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """For the benchmarks that also take data from files."""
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
        yield f"{Path(name).stem} {shape_of(X)}, {y.max() + 1} classes", X, y


def _read(path: str, raw: bool) -> Data:
    file = np.load(path)
    if "X" in file:
        X = file["X"].astype(float)
        return X if raw else scale(X), file["y"]
    parts = file["data"].astype(float), file["indices"], file["indptr"]
    counts = sp.csr_matrix(parts, shape=tuple(file["shape"]))
    return counts if raw else tf_idf(counts), file["y"]
