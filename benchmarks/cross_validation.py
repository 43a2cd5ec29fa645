"""Time LogisticRegressionCV beside scikit-learn's, on the same grid and folds, for L2 and L1.

Target: 5 times as fast. scikit-learn runs at its default tolerance and iteration limit, with lbfgs
for L2, and for L1 the faster choice that it has: liblinear for two classes, else saga. Its fits
are often short of the optimum, so each side's best cross-validated log loss is shown too.

With --memory, only our L1 search runs, at its defaults, and the process's peak memory is shown.
Target: below 1 GB on 20 Newsgroups.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from _shared import best_time, datasets, make_parser, peak_memory
from sklearn import linear_model
from sklearn.model_selection import StratifiedKFold

from logreg_c import LogisticRegressionCV, regularization_path


def timed_fit(model: Any, X: Any, y: np.ndarray) -> tuple[float, str]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.simplefilter("ignore", FutureWarning)  # scikit-learn 1.10 prefers alpha to C
        seconds, C = best_time(partial(model.fit, X, y)), model.C_
    loss = -model.scores_.mean(axis=0).max()
    return seconds, f"C {C:.3g}, log loss {loss:.5f}{', warned' * bool(caught)}"


def compare(X: Any, y: np.ndarray, l1_ratio: float, n_points: int) -> None:
    options = {
        "Cs": regularization_path(X, y, l1_ratio, Cs=n_points).Cs,
        "l1_ratios": [l1_ratio],
        "cv": list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)),
        "scoring": "neg_log_loss",
        "use_legacy_attributes": False,
        "random_state": 0,
    }
    penalty = "L1" if l1_ratio else "L2"
    solver = "lbfgs" if not l1_ratio else "liblinear" if y.max() == 1 else "saga"
    ours, outcome = timed_fit(LogisticRegressionCV(**options), X, y)
    print(f"  {penalty} logreg_c  {ours:8.3f} s  {outcome}", flush=True)
    theirs, outcome = timed_fit(linear_model.LogisticRegressionCV(solver=solver, **options), X, y)
    print(f"  {penalty} {solver:<9} {theirs:8.3f} s  {outcome}; {theirs / ours:.1f}x", flush=True)


def measure_memory(X: Any, y: np.ndarray, n_points: int) -> None:
    model = LogisticRegressionCV(Cs=n_points, l1_ratios=[1.0], use_legacy_attributes=False)
    seconds, outcome = timed_fit(model, X, y)
    print(f"  {seconds:.1f} s, {outcome}; peak memory {peak_memory() / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--points", type=int, default=10, help="the number of values of C")
    parser.add_argument("--l1-ratios", type=float, nargs="+", default=[0.0, 1.0], choices=[0, 1])
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    for label, X, y in datasets(arguments):
        print(label)
        if arguments.memory:
            measure_memory(X, y, arguments.points)
        else:
            for l1_ratio in arguments.l1_ratios:
                compare(X, y, l1_ratio, arguments.points)
