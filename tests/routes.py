"""Every way in to a fit, as a function from X and y to an array, for the tests of faults."""

import os
import subprocess
import sys
from pathlib import Path

import c_api
import numpy as np
import pytest

import logreg_c

FAILURES = {"BAD_INPUT": ValueError, "NO_MEMORY": MemoryError, "INTERRUPTED": KeyboardInterrupt}


def by_estimator(X, y, **options):
    return logreg_c.LogisticRegression(**options).fit(X, y).coef_


def by_path(X, y, Cs=3, **options):
    return logreg_c.regularization_path(X, y, Cs=Cs, **options).coefs


def by_cv(X, y, **options):
    return logreg_c.LogisticRegressionCV(Cs=[0.1, 1], cv=2, **options).fit(X, y).coef_


def by_threaded_cv(X, y, **options):
    return by_cv(X, y, n_jobs=2, **options)


def by_descent(X, y, n_iter=5):
    return logreg_c.gradient_descent(X, y > 0, n_iter, alpha=1e-3)[0]


def by_c(X, y, **options):
    result = c_api.fit(X, y, **options)
    if result.status in FAILURES:
        raise FAILURES[result.status](result.message)
    assert result.status == "OK"
    return result.coef


ROUTES = [by_estimator, by_path, by_cv, by_threaded_cv, by_descent, by_c]
every_route = pytest.mark.parametrize("route", ROUTES)
only_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run_script(script, **variables):
    """What a new interpreter prints. It can import these tests' modules; a hang fails the test."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OMP_")}
    prelude = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
    return subprocess.check_output(
        [sys.executable, "-c", prelude + script],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        text=True,
        timeout=300,
    ).split()


def threaded_data(n_classes=2):
    """Large enough for a sweep to use several threads."""
    random = np.random.RandomState(0)
    X = random.standard_normal((12_000, 30))
    return X, (X[:, :n_classes] + random.gumbel(size=(len(X), n_classes))).argmax(axis=1)
