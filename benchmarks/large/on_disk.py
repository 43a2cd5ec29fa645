"""Fit and score a memmap with the process's own allocations capped at 1 GB. Linux only.

The default is an 8 GB float64 file. `--dtype float32 --rows 21600000` has over 2^31 elements.
NumPy then checks the fit, piece by piece, from the exact gradient and Hessian.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import expit

from logreg_c import LogisticRegression

CAP = 10**9
PIECE = 20_000


def pieces(n_rows: int) -> Iterator[slice]:
    return (slice(start, start + PIECE) for start in range(0, n_rows, PIECE))


def write(path: Path, n_rows: int, n_features: int, dtype: str) -> np.ndarray:
    """Returns the labels. The last 0.5% of rows follow another rule, so a fit must read them."""
    random = np.random.default_rng(0)
    slopes = 7 * random.standard_normal(n_features) / np.sqrt(n_features)
    y = np.empty(n_rows, np.int8)
    with path.open("wb") as file:
        for piece in pieces(n_rows):
            X = random.random((len(y[piece]), n_features), dtype)
            scores = (X @ slopes - slopes.sum() / 2) * (1 if piece.start < 0.995 * n_rows else -1)
            y[piece] = scores + random.logistic(size=len(X)) > 0
            X.tofile(file)
    return y


def check(X: np.ndarray, y: np.ndarray, model: LogisticRegression) -> None:
    """The gap that a Newton step would close. Every tenth piece serves for the Hessian."""
    theta = np.append(model.coef_, model.intercept_)
    ridge = np.append(np.ones(X.shape[1]), 0)
    objective, gradient, hessian = ridge @ theta**2 / 2, ridge * theta, np.diag(ridge)
    for number, piece in enumerate(pieces(len(y))):
        rows = np.c_[X[piece], np.ones(len(y[piece]))]
        scores = rows @ theta
        p = expit(scores)
        objective += np.logaddexp(0, np.where(y[piece], -scores, scores)).sum()
        gradient += (p - y[piece]) @ rows
        if number % 10 == 0:
            hessian += 10 * (rows.T * (p * (1 - p))) @ rows
    gap = gradient @ np.linalg.solve(hessian, gradient) / 2 / objective
    error = np.abs(model.decision_function(X)[piece] - scores).max()
    print(f"relative gap {gap:.0e}; the last rows' scores differ from NumPy's by {error:.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--features", type=int, default=100)
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float64")
    parser.add_argument("--folder", help="for the file, which is deleted afterwards")
    arguments = parser.parse_args()
    shape = arguments.rows, arguments.features
    # This counts the heap and private mappings, libraries' included, but not a shared file's.
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        path = Path(folder) / "X.bin"
        y = write(path, *shape, arguments.dtype)
        X = np.memmap(path, arguments.dtype, "r", shape=shape)
        print(f"{X.nbytes / 1e9:.1f} GB, {X.size / 2**31:.3f} x 2^31 elements", flush=True)
        for label in ("first fit, which maps the pages", "second fit"):
            start = time.perf_counter()
            model = LogisticRegression().fit(X, y)
            fitted = time.perf_counter()
            print(f"{label}: {fitted - start:.2f} s, {model.n_iter_[0]} iterations")
        accuracy = model.score(X, y)
        print(f"score: {time.perf_counter() - fitted:.2f} s, accuracy {accuracy:.4f}", flush=True)
        check(X, y, model)


if __name__ == "__main__":
    main()
