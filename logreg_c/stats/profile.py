"""Profile-likelihood intervals."""

import numpy as np
from scipy.special import ndtri

from logreg_c.stats.model import Model
from logreg_c.stats.sample import Floats

_MOST_FITS = 100
# Of the search's unit. The secant step that follows a step this small is far smaller again.
_SETTLED = 1e-4


def normal_quantile(level: float) -> float:
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does; got {level!r}.")
    return float(ndtri(0.5 + level / 2))


def require_likelihood_theory(model: Model, what: str, instead: str) -> None:
    if model.cov is not None:
        raise ValueError(
            f"{what} trust the likelihood, which a robust or clustered covariance says not to do. "
            f"Use {instead}."
        )
    if model.is_bounded:
        raise ValueError(
            f"{what} have no chi-squared theory when coefficients are bounded. Use {instead}."
        )


def profile_limits(model: Model, level: float) -> Floats:
    """The lower and upper limit of each coefficient; infinite on a side that separation opens."""
    require_likelihood_theory(model, "Profile intervals", "method='wald'")
    z = normal_quantile(level)
    limits = model.likelihood.quick_limits(z * z / 2)
    for j, end in zip(*np.nonzero(np.isnan(limits))):
        side, estimate = 2 * end - 1, model.estimates[j]
        if np.isnan(estimate) or estimate == side * np.inf:
            limits[j, end] = side * np.inf
        else:
            limits[j, end] = _search(model, int(j), int(side), z)
    return limits


def _search(model: Model, j: int, side: int, z: float) -> float:
    """Find where the root of the rise in deviance, which is nearly linear, reaches z.

    Distances are from `origin`, in steps of `unit`, so that the root rises with them.
    """
    likelihood = model.likelihood
    inside, outside = -np.inf, np.inf
    start, last = model.coefficients, None
    if np.isfinite(model.estimates[j]):
        origin, unit = start[j], side * model.std_errors[j]
        trend = side * (model.factor @ model.factor[j]) / model.std_errors[j]
        distance, inside, last = z, 0.0, (0.0, -z)
    else:
        columns = np.tile(model.aliases.factor[model.kept_columns], (model.sample.n_classes - 1, 1))
        origin, unit = 0.0, side * np.linalg.norm(columns[j]) * np.sqrt(len(model.sample.X)) / 2
        distance, trend = 0.0, np.zeros_like(start)

    for _ in range(_MOST_FITS):
        guess = start + trend * (distance - last[0]) if last else start
        optimum = likelihood.hold(j, origin + unit * distance, guess)
        excess = np.sqrt(2 * max(likelihood.optimum.value - optimum.value, 0.0)) - z
        inside, outside = (distance, outside) if excess < 0 else (inside, distance)
        proposal = np.nan
        if last and excess != last[1]:
            proposal = distance - excess * (distance - last[0]) / (excess - last[1])
            trend = (optimum.coefficients - start) / (distance - last[0])
            if abs(proposal - distance) < _SETTLED and abs(excess) < 10 * _SETTLED:
                return float(origin + unit * proposal)
        reach = 1 + 2 * abs(distance)
        low, high = max(inside, distance - reach), min(outside, distance + reach)
        if not low < proposal < high:
            bracketed = np.isfinite(outside - inside)
            proposal = (inside + outside) / 2 if bracketed else high if excess < 0 else low
        if outside - inside < 1e-12:
            return float(origin + unit * proposal)
        start, last, distance = optimum.coefficients, (distance, excess), proposal
    raise ArithmeticError(f"The profile of {model.labels[model.kept][j]} never reached its limit.")
