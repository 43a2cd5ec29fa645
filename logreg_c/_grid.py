"""Choose the values of C for a path, from the data.

Where the penalty matters depends on the units of the columns, and no fixed span of decades suits
all data. So rough fits, a decade apart, find where the loss starts to fall and where it stops.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from logreg_c._core.fit import Problem
from logreg_c._input.numbers import Floats, as_float64

# Shares of the whole fall in loss, from the null model to the unpenalised one.
_LEFT_AT_END = 2e-4
_GAINED_AT_RIDGE_START = 1e-2
_IDLE_DECADE = 5e-4

_SATURATED = 5e-3  # Of the null loss: below this, a fit only sharpens a division already made.
_SLOW_DECADE = 0.2  # Of the loss: gaining no more than this, it is not heading for zero.
_IDLE_DECADE_LENGTH = 0.1  # How much of the grid an idle decade gets, beside another.
_JUST_BEFORE_ENTRY = 0.999
_PROBE: dict[str, Any] = {"tol": 1e-2, "max_iter": 100}
_PROBE_NOISE = 1e-6  # Relative to the null loss.
_LARGEST_EXPONENT = 300

# (log10 of C, loss), by ascending C.
Curve = list[tuple[float, float]]


def as_grid(Cs: Any, l1_ratios: Sequence[float], new_problem: Callable[[], Problem]) -> Floats:
    """`Cs` itself, checked; or if it is an integer, that many values that suit all the ratios."""
    if isinstance(Cs, int | np.integer):
        if Cs >= 1:
            pooled = [_exponents(int(Cs), ratio, new_problem) for ratio in set(l1_ratios)]
            return np.power(10.0, np.quantile(pooled, np.linspace(0, 1, Cs)))
    elif not isinstance(Cs, str):
        grid = as_float64(Cs, "Cs")
        if grid.ndim == 1 and grid.size and (grid > 0).all():
            return grid.copy()
    raise ValueError(
        f"Cs must be a number of points, or a sequence of positive values. Got {Cs!r} instead."
    )


def _exponents(n_points: int, l1_ratio: float, new_problem: Callable[[], Problem]) -> Floats:
    problem = new_problem()
    entry = problem.entry_C(1.0)
    if not 0 < entry < math.inf:  # The penalty changes nothing, so any grid serves.
        return np.linspace(-4, 4, n_points)
    null = problem.solve(_JUST_BEFORE_ENTRY * entry, 1.0)

    def probe(exponent: float) -> tuple[float, float]:
        exponent = min(max(exponent, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
        return exponent, problem.solve(10**exponent, l1_ratio, **_PROBE).loss

    if l1_ratio > 0:
        curve = [(math.log10(_JUST_BEFORE_ENTRY * entry) + math.log10(l1_ratio), null.loss)]
    else:
        # Under a strong ridge the loss falls by C * |gradient|**2, and no entry exceeds 1 / entry.
        least_gain = _GAINED_AT_RIDGE_START * null.loss / null.coef.size
        curve = [probe(2 * math.log10(entry) + math.log10(max(least_gain, 1e-300)))]

    unpenalised = cache(lambda: new_problem().solve(math.inf, **_PROBE).loss)
    floor = _run_until_flat(curve, probe, null.loss, unpenalised)
    fall = null.loss - floor
    if l1_ratio == 0:
        _start_ridge(curve, probe, null.loss, fall)
    return _spread(curve, n_points, fall)


def _run_until_flat(
    curve: Curve,
    probe: Callable[[float], tuple[float, float]],
    null_loss: float,
    unpenalised_loss: Callable[[], float],
) -> float:
    """Extend `curve` until the loss is near its floor, and return that floor.

    A flat stretch proves nothing, since columns in smaller units may yet enter. Only the
    unpenalised loss settles it, and that fit is spared while the loss is heading for zero.
    """
    floor = last_gain = 0.0
    while curve[-1][0] < _LARGEST_EXPONENT:
        curve.append(probe(curve[-1][0] + 1))
        (before, earlier_loss), (after, loss) = curve[-2:]
        gain, noise = earlier_loss - loss, _PROBE_NOISE * null_loss
        if loss > _SATURATED * null_loss and gain <= min(last_gain, _SLOW_DECADE * loss) + noise:
            floor = unpenalised_loss()
            if floor > loss:  # That fit fell short. Suppose each decade gains a tenth of the last.
                floor = loss - max(gain, 0) / 9
        last_gain = gain
        allowed = max(_LEFT_AT_END * (null_loss - floor), _SATURATED * null_loss - floor) + noise
        if loss - floor <= allowed:
            # Near its floor the excess loss follows a power of C; end where it meets the mark.
            if len(curve) > 2 and loss > floor and (excess := earlier_loss - floor) > allowed:
                share = math.log(excess / allowed) / math.log(excess / (loss - floor))
                share = math.ceil(8 * share) / 8  # So that the probes' noise cannot move the grid.
                curve[-1] = before + share * (after - before), loss
            break
    return floor


def _start_ridge(
    curve: Curve, probe: Callable[[float], tuple[float, float]], null_loss: float, fall: float
) -> None:
    """Make `curve` begin at the last decade in which the fit is still close to the null model."""
    mark = null_loss - _GAINED_AT_RIDGE_START * fall - _PROBE_NOISE * null_loss
    while curve[0][1] < mark and curve[0][0] > -_LARGEST_EXPONENT:
        curve.insert(0, probe(curve[0][0] - 1))
    while len(curve) > 2 and curve[1][1] >= mark:
        del curve[0]


def _spread(curve: Curve, n_points: int, fall: float) -> Floats:
    """Even steps in log C, but longer ones over decades in which nothing happens."""
    exponents, losses = np.array(curve).T
    lengths = np.diff(exponents)
    idle = -np.diff(losses) < _IDLE_DECADE * fall
    idle[-1] = False
    lengths[idle] *= _IDLE_DECADE_LENGTH
    distance = np.concatenate([[0], lengths.cumsum()])
    return np.interp(np.linspace(0, distance[-1], n_points), distance, exponents)
