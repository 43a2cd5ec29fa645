"""Agreement with fits recorded from R's glmnet at a tight threshold, for each option."""

import json

import numpy as np
import pytest
from glmnet_cases import RECORD, make_cases
from numpy.testing import assert_allclose
from optimality import probabilities

from logreg_c import LogisticRegression, regularization_path

CASES = make_cases()
FITS = json.loads(RECORD.read_text())

pytestmark = pytest.mark.filterwarnings("error")


def objective(case, C, coef, intercept):
    X, y, ratio = case["X"], case["y"], case["l1_ratio"]
    weight = case.get("sample_weight", np.ones(len(y)))
    p = probabilities(X, coef, intercept, case.get("offset", 0.0))
    if case.get("standardize"):
        coef = coef * np.sqrt(np.diag(np.cov(X.T, aweights=weight, ddof=0)))
    penalty = case.get("penalty_factor", 1) * (ratio * abs(coef) + (1 - ratio) * coef**2 / 2)
    return penalty.sum() / C - weight @ np.log(p[np.arange(len(y)), y])


def recorded(name, index):
    fit = FITS[name]
    return np.array(fit["coefs"])[:, :, index], np.array(fit["intercepts"])[:, index]


@pytest.mark.parametrize("name", CASES)
def test_path_at_default_tolerance_keeps_the_promise(name):
    case = CASES[name]
    path = regularization_path(**case)
    for index, C in enumerate(path.Cs):
        ours, theirs = (path.coefs[index], path.intercepts[index]), recorded(name, index)
        assert objective(case, C, *ours) == pytest.approx(objective(case, C, *theirs), rel=1e-6)
        p, q = (probabilities(case["X"], *fit, case.get("offset", 0.0)) for fit in (ours, theirs))
        assert_allclose(p, q, rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_coefficients_of_a_tight_fit(name):
    options = dict(CASES[name])
    X, y, C = options.pop("X"), options.pop("y"), options.pop("Cs")[1]
    weight, offset = options.pop("sample_weight", None), options.pop("offset", None)
    coef = LogisticRegression(C=C, tol=1e-8, **options).fit(X, y, weight, offset=offset).coef_
    expected = recorded(name, 1)[0]
    if len(coef) > 1 and "penalty_factor" in options:
        # The free column's coefficients are unique only up to a shift of every class.
        coef[:, 0] += (expected - coef)[:, 0].mean()
    assert_allclose(coef, expected, rtol=0, atol=1e-5)
