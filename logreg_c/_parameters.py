"""Check the parameters of the estimators and the path.

scikit-learn's own checker costs more than a whole small fit, so the rules are plain predicates.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from logreg_c.exceptions import warn

# Each name that is accepted, and the method of the core that serves it.
SOLVERS = {
    "auto": "auto",
    "gd": "gd",
    "lbfgs": "lbfgs",
    "newton-cholesky": "newton-cholesky",
    "sgd": "sgd",  # Served by _stream.py.
    "liblinear": "auto",
    "newton-cd": "auto",
    "newton-cd-gram": "auto",
    "newton-cg": "auto",
    "sag": "auto",
    "saga": "auto",
}

# "deprecated" is scikit-learn's default, which arrives with a copy of its `get_params()`.
PENALTY_FROM_RATIO = ("auto", "deprecated")
RATIO_OF_PENALTY = {"l1": 1.0, "l2": 0.0}

# The parameters for which scikit-learn 1.10's `get_params()` gives "deprecated".
_MAY_BE_UNSET = ("C", "dual", "intercept_scaling", "use_legacy_attributes")

_INTEGER = (int, np.integer)
_REAL = (float, int, np.floating, np.integer)
_BOOLEAN = (bool, np.bool_)

Rule = tuple[Callable[[Any], Any], str]

_FLAG: Rule = (lambda v: isinstance(v, _BOOLEAN), "True or False")
_RULES: dict[str, Rule] = {
    "C": (lambda v: isinstance(v, _REAL) and v > 0, "a positive number, or inf for no penalty"),
    "alpha": (
        lambda v: v is None or (isinstance(v, _REAL) and 0 <= v < math.inf),
        "None or a finite number, 0 or more",
    ),
    "l1_ratio": (lambda v: v is None or (isinstance(v, _REAL) and 0 <= v <= 1), "from 0 to 1"),
    "penalty": (
        lambda v: (
            v is None
            or (isinstance(v, str) and v in ("auto", "deprecated", "l1", "l2", "elasticnet"))
        ),
        "'auto', 'l1', 'l2', 'elasticnet' or None",
    ),
    "solver": (lambda v: isinstance(v, str) and v in SOLVERS, f"one of {list(SOLVERS)}"),
    "tol": (lambda v: isinstance(v, _REAL) and 0 <= v < math.inf, "a finite number, 0 or more"),
    "max_iter": (
        lambda v: v is None or (isinstance(v, _INTEGER) and v >= 0),
        "None or an integer, 0 or more",
    ),
    "batch_size": (lambda v: isinstance(v, _INTEGER) and v >= 1, "an integer, 1 or more"),
    "intercept_scaling": (
        lambda v: isinstance(v, _REAL) and 0 < v < math.inf,
        "a finite, positive number",
    ),
    "class_weight": (
        lambda v: v is None or (v == "balanced" if isinstance(v, str) else isinstance(v, Mapping)),
        "None, 'balanced' or a dict",
    ),
    "random_state": (
        lambda v: v is None or isinstance(v, (*_INTEGER, np.random.RandomState)),
        "None, an integer or a RandomState",
    ),
    "verbose": (lambda v: isinstance(v, (int, np.integer, np.bool_)) and v >= 0, "0 or more"),
    "n_jobs": (lambda v: v is None or isinstance(v, _INTEGER), "None or an integer"),
    "selection": (lambda v: isinstance(v, str) and v in ("best", "1se"), "'best' or '1se'"),
    "use_legacy_attributes": (
        lambda v: isinstance(v, _BOOLEAN) or v in (None, "warn"),
        "None, True or False",
    ),
    "dual": _FLAG,
    "fit_intercept": _FLAG,
    "refit": _FLAG,
    "standardize": _FLAG,
    "warm_start": _FLAG,
}


def check_parameters(owner: str, parameters: Mapping[str, Any]) -> None:
    """Check those that have a rule. The others are checked where they meet the data."""
    for name, value in parameters.items():
        if name in _RULES and not _RULES[name][0](value):
            if name in _MAY_BE_UNSET and is_unset(value):
                continue
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {_RULES[name][1]}. "
                f"Got {value!r} instead."
            )


def is_unset(value: Any) -> bool:
    return isinstance(value, str) and value == "deprecated"


def penalty_of(model: Any) -> tuple[float, float]:
    """An estimator's (C, l1_ratio), whether it was given C or its inverse, alpha.

    As in scikit-learn 1.10, a spelling at its default of 1 yields to the other.
    """
    C = 1.0 if is_unset(model.C) else model.C
    if model.alpha is not None and model.alpha != 1:
        inverse = 1 / float(model.alpha) if model.alpha else math.inf
        if C != 1 and not math.isclose(C, inverse, rel_tol=1e-6):
            raise ValueError(
                f"alpha={model.alpha} and C={C} disagree, as alpha is 1 / C. Set only one."
            )
        C = inverse
    return resolve_penalty(model.penalty, C, model.l1_ratio)


def resolve_penalty(penalty: str | None, C: float, l1_ratio: float | None) -> tuple[float, float]:
    """(C, l1_ratio) from either of scikit-learn's spellings. A named `penalty` prevails."""
    if penalty in PENALTY_FROM_RATIO:
        return C, l1_ratio or 0.0
    if penalty is None:
        if C not in (1.0, math.inf) or l1_ratio:
            warn("Setting penalty=None will ignore the C and l1_ratio parameters.")
        return math.inf, 0.0
    if penalty == "elasticnet":
        if l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is 'elasticnet'.")
        return C, l1_ratio
    if l1_ratio and l1_ratio != RATIO_OF_PENALTY[penalty]:
        warn(
            f"Inconsistent values: penalty={penalty} with l1_ratio={l1_ratio}, which is ignored. "
            "The l1_ratio parameter is only used when penalty is 'elasticnet'. Got "
            f"(penalty={penalty})."
        )
    return C, RATIO_OF_PENALTY[penalty]


def resolve_l1_ratios(penalty: str | None, l1_ratios: Any) -> tuple[list[float], bool]:
    """The ratios that cross-validation tries, and whether the user listed any."""
    if penalty is None:
        raise ValueError("With penalty=None there is no C to choose. Use LogisticRegression.")
    if l1_ratios is None or (isinstance(l1_ratios, str) and l1_ratios == "warn"):
        if penalty == "elasticnet":
            raise ValueError("l1_ratios must be specified when penalty is 'elasticnet'.")
        return [RATIO_OF_PENALTY.get(penalty, 0.0)], False
    ratios = np.asarray(l1_ratios)
    numbers = ratios.dtype.kind in "fiu" and ratios.ndim == 1 and ratios.size
    if not (numbers and ((ratios >= 0) & (ratios <= 1)).all()):
        raise ValueError(
            f"l1_ratios must be a sequence of numbers from 0 to 1. Got {l1_ratios!r} instead."
        )
    return [float(resolve_penalty(penalty, 1.0, ratio)[1]) for ratio in ratios.tolist()], True
