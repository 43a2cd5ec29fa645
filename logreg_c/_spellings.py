"""scikit-learn 1.10 spells the strength of the penalty as alpha, which is 1 / C."""

from typing import Any

import numpy as np
import sklearn

from logreg_c._input.numbers import Floats, as_float64
from logreg_c._parameters import is_unset

SKLEARN_HAS_ALPHA = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)
_DEFAULT_POINTS = 10


def inverse(values: Any) -> Floats:
    """C from alpha, or alpha from C. Zero and infinity stand for each other."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.abs(1 / np.asarray(values, dtype=np.float64))


def requested_grid(Cs: Any, alphas: Any) -> tuple[Any, Floats | None]:
    """`Cs` from either spelling, and the alphas if it was made from a list of them.

    As in scikit-learn, a spelling at its default yields to the other.
    """
    Cs = _DEFAULT_POINTS if is_unset(Cs) else Cs
    if alphas is None or np.array_equal(alphas, _DEFAULT_POINTS):
        return Cs, None
    grid: Any = alphas
    listed = None
    if not (isinstance(alphas, int | np.integer) and alphas >= 1):
        listed = as_float64(alphas, "alphas").copy()
        if listed.ndim != 1 or not listed.size or not ((listed >= 0) & (listed < np.inf)).all():
            raise ValueError(
                "alphas must be a number of points, or a sequence of finite values, 0 or more. "
                f"Got {alphas!r} instead."
            )
        grid = inverse(listed)
    if not np.array_equal(Cs, _DEFAULT_POINTS):
        given = as_float64(Cs, "Cs")
        if np.shape(Cs) != np.shape(grid) or not np.allclose(given, grid, rtol=1e-6, atol=0):
            raise ValueError(
                f"alphas={alphas!r} and Cs={Cs!r} disagree, as alpha is 1 / C. Set only one."
            )
    return grid, listed
