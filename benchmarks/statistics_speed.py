"""Time `logit` beside statsmodels, and its Firth fit with profile intervals beside firthmodels.

    python benchmarks/statistics_speed.py [FILE.csv "y ~ formula"]

Without arguments the data is generated. Each time is the best of several runs.
"""

import argparse
import sys

import formulaic
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from _shared import best_time
from firthmodels import FirthLogisticRegression
from scipy.special import expit

from logreg_c import logit

FIRTH_SHAPES = [(100, 4), (250, 6), (1_000, 10), (1_000, 30), (10_000, 20)]


def generated_table(n_rows=300_000):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_rows, 7))
    table = pd.DataFrame(numbers * 10.0 ** np.arange(-1, 2.5, 0.5) + 5).add_prefix("x")
    table["firm"] = rng.choice(list("abcdefghijklmnop"), n_rows)
    table["place"] = rng.choice(["north", "south", "west"], n_rows)
    scores = -1.5 + numbers @ rng.normal(size=7) / 2 + 0.4 * (table.firm == "b")
    table["y"] = (rng.random(n_rows) < expit(scores)).astype(int)
    return table, "y ~ " + " + ".join(table.columns[:-1])


def race(name, ours, theirs, target, tolerance):
    """Print both times and how far the answers differ; return whether the target is met."""
    answers = [np.asarray(run()) for run in (ours, theirs)]
    best = [best_time(run) for run in (ours, theirs)]
    difference = np.abs(answers[0] - answers[1]).max() / np.abs(answers[1]).max()
    met = best[1] / best[0] >= target and difference < tolerance
    print(
        f"{name:<26}{1e3 * best[0]:10.2f}{1e3 * best[1]:10.2f}{best[1] / best[0]:8.1f}x"
        f"{target:7}x{difference:12.0e}  {'ok' if met else 'MISSED'}"
    )
    return met


def race_statsmodels(table, formula):
    y, with_ones = formulaic.model_matrix(formula, table)
    y, with_ones = y.to_numpy(float).ravel(), np.ascontiguousarray(with_ones, dtype=float)
    X = with_ones[:, 1:].copy()
    yield race(
        f"arrays {X.shape[0]} x {X.shape[1]}",
        lambda: logit(X, y).std_err,
        lambda: sm.Logit(y, with_ones).fit(disp=False).bse,
        target=10,
        tolerance=1e-5,
    )
    yield race(
        "formula",
        lambda: logit(formula, data=table).std_err.sort_values(),
        lambda: smf.logit(formula, data=table).fit(disp=False).bse.sort_values(),
        target=3,
        tolerance=1e-5,
    )


def race_firthmodels(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = (rng.random(n_rows) < expit(X[:, 0] - X[:, 1] / 2 - 1)).astype(int)
    X[:, -1] = y * (np.arange(n_rows) % 10 == 0)  # separates some rows
    peer = FirthLogisticRegression(backend="numba", max_iter=100)
    return race(
        f"Firth profiles {n_rows} x {n_columns}",
        lambda: logit(X, y, firth=True).conf_int(),
        lambda: np.roll(peer.fit(X, y).conf_int(method="pl", max_iter=100), 1, axis=0),
        target=2,
        tolerance=1e-3,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a CSV file with a 0/1 outcome")
    parser.add_argument("formula", nargs="?", help="by default, the last column on all the others")
    arguments = parser.parse_args()
    if arguments.file:
        table = pd.read_csv(arguments.file)
        formula = arguments.formula or f"{table.columns[-1]} ~ {' + '.join(table.columns[:-1])}"
    else:
        table, formula = generated_table()
    print(f"{'':<26}{'ours ms':>10}{'peer ms':>10}{'ratio':>9}{'target':>8}{'difference':>12}")
    met = [*race_statsmodels(table, formula), *(race_firthmodels(*shape) for shape in FIRTH_SHAPES)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
