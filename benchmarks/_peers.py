"""Other libraries' solvers, each set to minimise the same objective as ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse as sp
from _shared import log_probabilities

Fit = tuple[np.ndarray, np.ndarray]
MANY = 100_000  # iterations: the tolerance or the clock ends a fit, never the count


@dataclass
class Problem:
    X: Any
    y: np.ndarray  # 0 .. n_classes - 1
    C: float = 1.0
    l1_ratio: float = 0.0

    @property
    def alpha(self) -> float:
        """The penalty's weight beside the mean loss."""
        return 1 / (self.C * len(self.y))

    def fit(self, model: Any) -> Fit:
        model.fit(self.X, self.y)
        return model.coef_, model.intercept_

    def objective(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        coef = np.atleast_2d(coef).astype(np.float64)
        logs = log_probabilities(self.X, coef, intercept)
        penalty = self.l1_ratio * np.abs(coef).sum() + (1 - self.l1_ratio) * (coef**2).sum() / 2
        return penalty / self.C - logs[np.arange(len(logs)), self.y].sum()


Solver = Callable[[Problem, float], Fit]


def scikit_learn(solver: str, problem: Problem, tol: float) -> Fit:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=problem.C, l1_ratio=problem.l1_ratio, solver=solver, tol=tol)
    # liblinear penalises the intercept, which the scaling makes negligible. L1 needs more of it.
    scaling = 1000 if problem.l1_ratio else 100
    return problem.fit(model.set_params(max_iter=MANY, intercept_scaling=scaling, random_state=0))


def intelex(problem: Problem, tol: float) -> Fit:
    from sklearnex.linear_model import LogisticRegression

    return problem.fit(LogisticRegression(C=problem.C, tol=tol, max_iter=MANY))


def liblinear(problem: Problem, tol: float) -> Fit:
    from liblinear.liblinearutil import train

    options = f"-s {6 if problem.l1_ratio else 0} -c {problem.C} -e {tol} -B 1 -R -q"
    model = train(2.0 * problem.y - 1, sp.csr_matrix(problem.X, dtype=np.float64), options)
    coef, intercept = model.get_decfun(model.get_labels().index(1))
    return np.array(coef), np.array(intercept)


def glum(problem: Problem, tol: float) -> Fit:
    from glum import GeneralizedLinearRegressor

    options = {"alpha": problem.alpha, "l1_ratio": problem.l1_ratio, "max_iter": MANY}
    return problem.fit(GeneralizedLinearRegressor(family="binomial", gradient_tol=tol, **options))


def skglm(problem: Problem, tol: float) -> Fit:
    from skglm import SparseLogisticRegression

    model = SparseLogisticRegression(problem.alpha, problem.l1_ratio, tol=tol, max_iter=MANY)
    return problem.fit(model)


def cyanure(problem: Problem, tol: float) -> Fit:
    from cyanure.estimators import LogisticRegression

    penalty = "l1" if problem.l1_ratio else "l2"
    model = LogisticRegression(penalty=penalty, lambda_1=problem.alpha, tol=tol, max_iter=MANY)
    coef, intercept = problem.fit(model)
    return np.reshape(coef, (problem.X.shape[1], -1)).T, np.ravel(intercept)


def peers_for(problem: Problem) -> dict[str, Solver]:
    """Those that are installed and take this problem, with the likely leaders first."""
    n_features, last_class = problem.X.shape[1], problem.y.max()
    binary, ridge, one_term = last_class == 1, problem.l1_ratio == 0, problem.l1_ratio in (0, 1)
    in_sklearn = [
        ("newton-cholesky", ridge and n_features * last_class < 4000),
        ("newton-cg", ridge),
        ("lbfgs", ridge),
        ("liblinear", binary and one_term),
    ]
    others = [
        ("liblinear", liblinear, binary and one_term),
        ("glum", glum, binary and n_features < 16_000),
        ("skglm", skglm, binary and not ridge),
        ("sklearnex", intelex, ridge and not sp.issparse(problem.X)),
        ("cyanure", cyanure, one_term),
    ]
    return (
        {f"scikit-learn {name}": partial(scikit_learn, name) for name, fits in in_sklearn if fits}
        | {module: solver for module, solver, fits in others if fits and find_spec(module)}
        | {"scikit-learn saga": partial(scikit_learn, "saga")}
    )
