"""Put into words why a fit could not confirm its optimum."""

from collections.abc import Sequence
from typing import NamedTuple

from sklearn.exceptions import ConvergenceWarning

from logreg_c._core.fit import IMPRECISE, ITERATION_LIMIT, SEPARATED, Result
from logreg_c._input.features import Features
from logreg_c.exceptions import SeparationWarning, warn


class Shortfall(NamedTuple):
    """What a warning needs of a fit that did not converge; it keeps no coefficients alive."""

    status: int
    solver: str
    n_iter: int
    columns: list[int]
    C: float

    @classmethod
    def of(cls, result: Result, C: float) -> Shortfall:
        return cls(result.status, result.solver, result.n_iter, result.columns, C)


def report(shortfalls: Sequence[Shortfall], features: Features, n_fits: int = 1) -> None:
    """Warn once for each kind of shortfall among `n_fits` fits."""
    for status in dict.fromkeys(shortfall.status for shortfall in shortfalls):
        alike = [shortfall for shortfall in shortfalls if shortfall.status == status]
        message = _explain(alike[0], features)
        if n_fits > 1:
            message += f" This affects {len(alike)} of {n_fits} fits, first at C={alike[0].C:.3g}."
        warn(message, SeparationWarning if status == SEPARATED else ConvergenceWarning)


def _explain(shortfall: Shortfall, features: Features) -> str:
    columns = features.describe(shortfall.columns) if shortfall.columns else "the columns of X"
    if shortfall.status == SEPARATED:
        return (
            f"The classes are separated, in all rows or in some, by {columns}. Without a penalty "
            "there is no optimum: the loss keeps falling as the coefficients grow, so their size "
            "here is arbitrary. Penalise them (a finite C, and a penalty_factor above 0), drop or "
            "merge those columns, or use logreg_c.logit(..., firth=True)."
        )
    if shortfall.status == IMPRECISE:
        return (
            f"float64 coefficients cannot hold the optimum: the values in {columns} are huge "
            "beside the differences that matter. Subtract a typical value from them, or drop "
            "columns that nearly repeat others."
        )
    failure = f"{shortfall.solver} failed to converge after {shortfall.n_iter} iteration(s)"
    if shortfall.status == ITERATION_LIMIT:
        return f"{failure}: max_iter cut it short. Raise max_iter, or leave it at None."
    if shortfall.columns:
        return (
            f"{failure}: a few values in {columns} are so far beyond the rest that float64 "
            "cannot weigh both. If they stand for missing data, replace them; else clip them."
        )
    if shortfall.solver == "gd":
        return (
            f"{failure}: plain gradient descent is too slow on columns this correlated, or "
            "classes this well divided. Use solver='auto'."
        )
    return (
        f"{failure}: it stopped making progress before it could confirm the optimum. Rounding "
        "does this when tol is very small, or when columns nearly repeat each other under a weak "
        "penalty. Raise tol, lower C, or drop such columns."
    )
