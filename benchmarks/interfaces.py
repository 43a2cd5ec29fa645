"""Time each public call, through each kind of input, small and large, beside scikit-learn's.

Targets: `predict_proba` on one row is 20 times as fast for an array, and 5 times for CSR and for a
data frame; `predict` and `predict_proba` on a million rows are twice as fast; nothing is slower.
Both sides fit at their defaults, on columns that scikit-learn's solvers find easy.
"""

import subprocess
import sys
import warnings
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from _shared import chosen_cases, dense, print_heading, race, shape_of, sparse
from scipy.optimize import Bounds, minimize
from scipy.special import expit
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV

from logreg_c import LogisticRegression

N_FEATURES = 20
MILLION = 1_000_000
FIT_ROWS = (200, 200_000)
SIDES = LogisticRegression, linear_model.LogisticRegression


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


def mixed_frame(X):
    table = frame(X)
    for name in table.columns[1::3]:
        table[name] = table[name].round().astype(np.int64)
    for name in table.columns[2::6]:
        table[name] = table[name] > 0
    return table


def polars_frame(X):
    import polars

    return polars.DataFrame({name: column.to_numpy() for name, column in mixed_frame(X).items()})


FORMS = {
    "array": np.asarray,
    "Fortran order": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "int64": lambda X: X.round().astype(np.int64),
    "boolean": lambda X: X > 0,
    "frame": frame,
    "mixed frame": mixed_frame,
    "nullable frame": lambda X: mixed_frame(X).convert_dtypes(),
} | ({"polars frame": polars_frame} if find_spec("polars") else {})

SPARSE_FORMS = {"CSR": lambda X: X, "CSR of int64": lambda X: (3 * X).astype(np.int64)}


@cache
def dense_rows(n_rows, n_classes=2):
    return dense(n_rows, N_FEATURES, n_classes)


@cache
def sparse_rows(n_rows, n_classes=2):
    return sparse(n_rows, 10_000, N_FEATURES, n_classes)


def predictors(n_rows, n_classes, names=(*FORMS, *SPARSE_FORMS)):
    """For each form: its name, new rows and labels, and the same model on both sides."""
    for name in names:
        convert, make = (FORMS | SPARSE_FORMS)[name], dense_rows if name in FORMS else sparse_rows
        X, y = make(1000, n_classes)
        ours = LogisticRegression().fit(convert(X), y)
        peer = ours.to_sklearn()
        if name == "float32":  # as its own fit would leave them
            peer.coef_, peer.intercept_ = np.float32(peer.coef_), np.float32(peer.intercept_)
        X, y = make(max(1000, n_rows))
        yield name, convert(X[:n_rows]), y[:n_rows], (ours, peer)


def race_method(label, models, method, *arguments, target=1):
    race(label, *(partial(getattr(model, method), *arguments) for model in models), target)


def one_row():
    for n_classes in (2, 10):
        for name, X, _, models in predictors(1, n_classes):
            target = 20 if name == "array" else 5
            label = f"predict_proba, {n_classes} classes, {name}"
            race_method(label, models, "predict_proba", X, target=target)


def million_rows(n_classes):
    for name, X, _, models in predictors(MILLION, n_classes):
        for method in ("predict", "predict_proba"):
            race_method(f"{method}, {name}", models, method, X, target=2)


def other_methods():
    for n_rows in (1, MILLION):
        for n_classes in (2, 10):
            for _, X, y, models in predictors(n_rows, n_classes, ["array"]):
                size = f"{shape_of(X)}, {n_classes} classes"
                race_method(f"decision_function, {size}", models, "decision_function", X)
                race_method(f"predict_log_proba, {size}", models, "predict_log_proba", X)
                race_method(f"score, {size}", models, "score", X, y)


def race_fits(label, X, y, sample_weight=None, **options):
    models = [side(**options) for side in SIDES]
    race_method(f"{label}, {shape_of(X)}", models, "fit", X, y, sample_weight)


def fit_input():
    for n_rows in FIT_ROWS:
        X, y = dense_rows(n_rows)
        for name, convert in FORMS.items():
            race_fits(name, convert(X), y)
        words = np.array(["stay", "leave"])[y]
        race_fits("string labels", X, words)
        race_fits("object labels", X, words.astype(object))
        race_fits("labels in a Series", X, pd.Series(words))
        race_fits("categorical labels", X, pd.Series(words, dtype="category"))
        race_fits("sample weights", X, y, np.random.default_rng(0).exponential(size=n_rows))
        race_fits("balanced classes", X, y, class_weight="balanced")


def solvers():
    for n_rows in (200, 50_000):
        for solver in ("lbfgs", "newton-cholesky", "newton-cg", "liblinear", "sag", "saga"):
            race_fits(solver, *dense_rows(n_rows), solver=solver)


def bounded_by_scipy(X, y):
    def objective(theta):
        coef, scores = theta[:-1], X @ theta[:-1] + theta[-1]
        residuals = expit(scores) - y
        loss = np.logaddexp(0, scores).sum() - y @ scores + coef @ coef / 2
        return loss / len(y), np.append(residuals @ X + coef, residuals.sum()) / len(y)

    lower = np.append(np.zeros(X.shape[1]), -np.inf)
    return minimize(objective, np.zeros(len(lower)), jac=True, bounds=Bounds(lower))


def bounds():
    """scikit-learn has no bounds, so the peer is SciPy's L-BFGS-B."""
    for n_rows in FIT_ROWS:
        X, y = dense_rows(n_rows)
        ours = partial(LogisticRegression(lower_bounds=0).fit, X, y)
        race(f"against SciPy, {shape_of(X)}", ours, partial(bounded_by_scipy, X, y))


def grid_search():
    for n_rows in FIT_ROWS:
        X, y = dense_rows(n_rows)
        searches = [GridSearchCV(side(), {"C": [0.01, 1, 100]}, n_jobs=2) for side in SIDES]
        race_method(f"n_jobs=2, {shape_of(X)}", searches, "fit", X, y)


def imports():
    def python(statement):
        return partial(subprocess.run, [sys.executable, "-c", statement], check=True)

    peer = python("from sklearn.linear_model import LogisticRegression")
    for statement in ("import logreg_c", "from logreg_c import LogisticRegression"):
        race(statement, python(statement), peer, budget=8)


CASES = {
    "one-row": one_row,
    "million-rows": partial(million_rows, 2),
    "million-rows-10-classes": partial(million_rows, 10),
    "other-methods": other_methods,
    "fit-input": fit_input,
    "solvers": solvers,
    "bounds": bounds,
    "grid-search": grid_search,
    "imports": imports,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    for case in chosen_cases(__doc__, CASES):
        print_heading(case, peer="scikit-learn")
        CASES[case]()
