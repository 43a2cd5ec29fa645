"""Penalty factors and bounds: one value for each feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._input.features import Features
from logreg_c._input.numbers import Floats, as_float64


def as_penalty_factors(penalty_factor: Any, features: Features) -> Floats | None:
    if penalty_factor is None:
        return None
    factors = _spread(penalty_factor, "penalty_factor", features, 1.0, features.matrix.shape[1:])
    _refuse(
        ~np.isfinite(factors) | (factors < 0),
        "penalty_factor must be finite and not negative, but is not",
        features,
    )
    return factors


def as_bounds(
    lower_bounds: Any, upper_bounds: Any, features: Features, n_scores: int
) -> tuple[Floats, Floats] | tuple[None, None]:
    """(lower, upper), each in the shape of the coefficients."""
    if lower_bounds is None and upper_bounds is None:
        return None, None
    shape = (n_scores, features.matrix.shape[1])
    lower = _spread(lower_bounds, "lower_bounds", features, -np.inf, shape)
    upper = _spread(upper_bounds, "upper_bounds", features, np.inf, shape)
    _refuse(~(lower < np.inf), "lower_bounds must be a number or -inf, but is not", features)
    _refuse(~(upper > -np.inf), "upper_bounds must be a number or inf, but is not", features)
    _refuse(lower > upper, "The bounds cross: lower_bounds exceeds upper_bounds", features)
    return lower, upper


def _refuse(faulty: NDArray[np.bool_], complaint: str, features: Features) -> None:
    if faulty.any():
        positions = np.flatnonzero(np.atleast_2d(faulty).any(axis=0)).tolist()
        raise ValueError(f"{complaint} for {features.describe(positions)}.")


def _spread(
    option: Any, name: str, features: Features, default: float, shape: tuple[int, ...]
) -> Floats:
    """Fill `shape` from one number, one for each feature, a full array, or a dict by column."""
    values = np.full(shape, default)
    if _is_keyed(option, features):
        _fill_by_label(values, option, name, features)
    elif option is not None:
        given = as_float64(option, name)
        if given.shape not in ((), shape[-1:], shape):
            raise ValueError(
                f"{name} has shape {given.shape}, but X has {shape[-1]} features. Give one "
                "number, one for each feature, or a dict keyed by column name."
            )
        values[...] = given
    return values


def _is_keyed(option: Any, features: Features) -> bool:
    """A pandas Series counts as a dict when both it and the columns of X have names."""
    if not hasattr(option, "items"):
        return False
    if not hasattr(option, "index"):
        return True
    return features.columns is not None and any(isinstance(key, str) for key in option.index)


def _fill_by_label(values: Floats, option: Any, name: str, features: Features) -> None:
    positions: dict[Any, list[int]] = {}
    for position, label in enumerate(features.columns or range(values.shape[-1])):
        positions.setdefault(label, []).append(position)
    if unknown := [label for label, _ in option.items() if label not in positions]:
        hint = "" if features.columns else " X has no column names, so the keys must be positions."
        raise ValueError(f"{name} names unknown columns: {unknown}.{hint}")
    for label, value in option.items():
        given = as_float64(value, f"{name}[{label!r}]")
        if given.shape not in ((), values.shape[:-1]):
            raise ValueError(f"{name}[{label!r}] must be one number, but has shape {given.shape}.")
        values[..., positions[label]] = given[..., None]
