"""Measure the worst wait for Ctrl-C during large fits, and the longest hold on the GIL.

Target: Ctrl-C ends a fit within 0.2 s. A timer sends a signal every 5 ms, so the longest gap
between runs of its handler is the longest that Ctrl-C could go unheard. A fit still running after
a few seconds is interrupted, and the time that it takes to stop is added. Name cases to run only
those.
"""

import signal
import threading
import time
import warnings
from functools import partial

import numpy as np
from _shared import chosen_cases, dense, labelled, shape_of, sparse

import logreg_c
from logreg_c import LogisticRegression, LogisticRegressionCV

SECONDS = 3


def collinear(n_rows, n_features, n_classes=2):
    X, _ = dense(n_rows, n_features, dtype=np.float32)
    X += X[:, :1].copy()
    return labelled(X, n_classes)


def fit(**parameters):
    return LogisticRegression(**parameters).fit


CASES = {
    "dense": (partial(collinear, 5_000_000, 50), fit()),
    "dense-l1": (partial(collinear, 500_000, 500), fit(l1_ratio=1)),
    "newton": (partial(collinear, 20_000, 4_000), fit(solver="newton-cholesky")),
    "wide-l1": (partial(collinear, 2_000, 50_000), fit(l1_ratio=1)),
    "classes": (partial(collinear, 100_000, 500, 100), fit()),
    "classes-l1": (partial(collinear, 50_000, 500, 10), fit(l1_ratio=1)),
    "sparse": (partial(sparse, 1_000_000, 1_000_000, 50), fit()),
    "sparse-l1": (partial(sparse, 1_000_000, 1_000_000, 50), fit(l1_ratio=1)),
    "sparse-classes": (partial(sparse, 100_000, 500_000, 100, 20), fit()),
    "sparse-classes-l1": (partial(sparse, 100_000, 500_000, 100, 20), fit(l1_ratio=1)),
    "path": (partial(collinear, 200_000, 500), logreg_c.regularization_path),
    "cv": (partial(collinear, 1_000_000, 100), LogisticRegressionCV().fit),
    "cv-threads": (
        partial(collinear, 50_000, 500, 10),
        LogisticRegressionCV(n_jobs=2, l1_ratios=[1]).fit,
    ),
    "descent": (partial(collinear, 1_000_000, 50), partial(logreg_c.gradient_descent, n_iter=1000)),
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
    cases = chosen_cases(__doc__, CASES)
    warnings.simplefilter("ignore")
    print(f"{'ms':19}{'X':>24}{'unheard':>9}{'to stop':>9}{'worst':>7}{'GIL':>7}")
    for name in cases:
        make_data, function = CASES[name]
        X, y = make_data()
        unheard, to_stop, held = (1e3 * s for s in measure(partial(function, X, y)))
        shape = shape_of(X)
        print(
            f"{name:19}{shape:>24}{unheard:9.0f}{to_stop:9.0f}{unheard + to_stop:7.0f}{held:7.0f}"
        )


if __name__ == "__main__":
    main()
