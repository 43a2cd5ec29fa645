"""Measure how a fit scales: from one thread to two, and to ten times the rows or the non-zeros.

Targets: two threads are 1.7 times as fast, on fits of over 100 ms that memory bandwidth does not
bound; ten times the data takes at most 12 times the time and the memory (beyond X and y).
"""

from functools import partial

import numpy as np
from _shared import (
    best_time,
    chosen_cases,
    dense,
    duration,
    fit_memory,
    print_heading,
    print_lead,
    shape_of,
    unit_rows,
    verdict,
)
from threadpoolctl import threadpool_limits

from logreg_c import LogisticRegression

LASSO = {"l1_ratio": 1, "C": 0.05}

THREADED = {
    "embeddings": (partial(dense, 200_000, 384, dtype=np.float32, decay=0.7), {}),
    "20 classes": (partial(dense, 100_000, 50, 20, decay=0.7), {}),
    "L1": (partial(dense, 20_000, 1000, decay=0.7), LASSO),
    "sparse": (partial(unit_rows, 200_000, 50_000, 50), {"C": 10}),
    "sparse, 10 classes": (partial(unit_rows, 30_000, 20_000, 50, 10), {"C": 10}),
    "sparse, L1": (partial(unit_rows, 100_000, 50_000, 50), {"l1_ratio": 1, "C": 2}),
}
# Each makes its data at a scale of 1 or 10.
GROWING = {
    "rows": (lambda k: dense(k * 200_000, 50), {}),
    "rows, 10 classes": (lambda k: dense(k * 50_000, 50, 10, decay=0.7), {}),
    "rows, L1": (lambda k: dense(k * 50_000, 100, decay=0.7), LASSO),
    "sparse rows": (lambda k: unit_rows(k * 100_000, 20_000, 20), {}),
    "non-zeros in a row": (lambda k: unit_rows(100_000, 20_000, k * 20), {}),
}


def threads():
    print_heading("threads", "two", "one")
    for name, (make_data, options) in THREADED.items():
        X, y = make_data()
        seconds = []
        for n_threads in (2, 1):
            with threadpool_limits(n_threads):
                seconds.append(best_time(partial(LogisticRegression(**options).fit, X, y)))
        print_lead(f"{name}, {shape_of(X)}", *seconds, 1.7)


def size():
    print(f"{'ten times the':22}{'from':>18}{'time':>29}{'steps':>9}{'MB':>23}")
    for name, (make_data, options) in GROWING.items():
        shapes, seconds, steps, used = [], [], [], []
        for X, y in map(make_data, (1, 10)):
            shapes.append(shape_of(X))
            model = LogisticRegression(**options)
            seconds.append(best_time(partial(model.fit, X, y)))
            steps.append(model.n_iter_[0])
            used.append(fit_memory(LogisticRegression(**options), X, y) / 1e6)
        slower, larger = seconds[1] / seconds[0], used[1] / used[0]
        print(
            f"  {name:20}{shapes[0]:>18}{duration(seconds[0]):>11}{duration(seconds[1]):>11}"
            f"{slower:6.1f}x{steps[0]:5}{steps[1]:4}{used[0]:8.1f}{used[1]:8.1f}{larger:6.1f}x"
            f"{verdict(max(slower, larger) <= 12)}",
            flush=True,
        )


CASES = {"threads": threads, "size": size}

if __name__ == "__main__":
    for case in chosen_cases(__doc__, CASES):
        CASES[case]()
