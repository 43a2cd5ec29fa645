"""Measure the worst wait for Ctrl-C during large fits, and the longest hold on the GIL.

Target: Ctrl-C ends a fit within 0.2 s. A timer sends a signal every 5 ms, so the longest gap
between runs of its handler is the longest that Ctrl-C could go unheard. A fit still running after
a few seconds is interrupted, and the time that it takes to stop is added. Name cases to run only
those.
"""

import signal
import sys
import threading
import time
import warnings
from functools import partial

import numpy as np
import scipy.sparse as sp

import logreg_c
from logreg_c import LogisticRegression, LogisticRegressionCV

SECONDS = 3


def labelled(X, n_classes, rng):
    scores = X @ rng.normal(size=(X.shape[1], n_classes)).astype(X.dtype)
    return X, (2 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)


def dense(n_rows, n_features, n_classes=2):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features), np.float32)
    X += X[:, :1].copy()
    return labelled(X, n_classes, rng)


def sparse(n_rows, n_features, row_entries, n_classes=2):
    rng = np.random.default_rng(0)
    columns = (n_features * rng.random(n_rows * row_entries) ** 3).astype(np.int32)
    starts = np.arange(n_rows + 1, dtype=np.int32) * row_entries
    X = sp.csr_array((rng.random(len(columns)), columns, starts), (n_rows, n_features))
    return labelled(X, n_classes, rng)


def fit(**parameters):
    return LogisticRegression(**parameters).fit


CASES = {
    "dense": (partial(dense, 5_000_000, 50), fit()),
    "dense-l1": (partial(dense, 500_000, 500), fit(l1_ratio=1)),
    "newton": (partial(dense, 20_000, 4_000), fit(solver="newton-cholesky")),
    "wide-l1": (partial(dense, 2_000, 50_000), fit(l1_ratio=1)),
    "classes": (partial(dense, 100_000, 500, 100), fit()),
    "classes-l1": (partial(dense, 50_000, 500, 10), fit(l1_ratio=1)),
    "sparse": (partial(sparse, 1_000_000, 1_000_000, 50), fit()),
    "sparse-l1": (partial(sparse, 1_000_000, 1_000_000, 50), fit(l1_ratio=1)),
    "sparse-classes": (partial(sparse, 100_000, 500_000, 100, 20), fit()),
    "sparse-classes-l1": (partial(sparse, 100_000, 500_000, 100, 20), fit(l1_ratio=1)),
    "path": (partial(dense, 200_000, 500), logreg_c.regularization_path),
    "cv": (partial(dense, 1_000_000, 100), LogisticRegressionCV().fit),
    "cv-threads": (
        partial(dense, 50_000, 500, 10),
        LogisticRegressionCV(n_jobs=2, l1_ratios=[1]).fit,
    ),
    "descent": (partial(dense, 1_000_000, 50), partial(logreg_c.gradient_descent, n_iter=1000)),
}


def measure(work):
    """Seconds: the longest without a signal handler, to stop, and without the GIL."""
    heard, ticks, done = [time.perf_counter()], [], threading.Event()

    def handler(*_):
        heard.append(time.perf_counter())
        if heard[-1] - heard[0] > SECONDS:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            raise KeyboardInterrupt

    def tick():
        while not done.wait(0.002):
            ticks.append(time.perf_counter())

    ticker = threading.Thread(target=tick)
    ticker.start()
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        work()
    except KeyboardInterrupt:
        pass
    finally:
        ended = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, 0)
        done.set()
    ticker.join()
    return np.diff(heard).max(), ended - heard[-1], np.diff(ticks).max()


def main():
    warnings.simplefilter("ignore")
    print(f"{'ms':19}{'X':>24}{'unheard':>9}{'to stop':>9}{'worst':>7}{'GIL':>7}")
    for name in sys.argv[1:] or CASES:
        make_data, function = CASES[name]
        X, y = make_data()
        unheard, to_stop, held = (1e3 * s for s in measure(partial(function, X, y)))
        shape = f"{X.shape[0]:,} x {X.shape[1]:,}"
        print(
            f"{name:19}{shape:>24}{unheard:9.0f}{to_stop:9.0f}{unheard + to_stop:7.0f}{held:7.0f}"
        )


if __name__ == "__main__":
    main()
