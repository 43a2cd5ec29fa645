"""Solve along a grid of C, and keep the fits compactly."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.fit import CONVERGED, Problem, Result
from logreg_c._diagnosis import Shortfall
from logreg_c._input.numbers import Floats
from logreg_c._training import Options, solve


class Point:
    """One fit. Mostly zero coefficients are kept as their non-zeros and the positions of those."""

    __slots__ = (
        "intercept",
        "loss",
        "n_iter",
        "n_nonzero",
        "positions",
        "shape",
        "solver",
        "values",
    )

    def __init__(self, result: Result) -> None:
        self.intercept, self.loss, self.n_iter = result.intercept, result.loss, result.n_iter
        self.shape, self.solver = result.coef.shape, result.solver
        flat = result.coef.ravel(order="F")  # The core's own order, so this does not copy.
        positions = (flat != 0).nonzero()[0]
        self.n_nonzero = len(positions)
        self.positions: NDArray[np.intp] | slice = slice(None)
        self.values = flat
        if 2 * len(positions) < len(flat):
            self.positions, self.values = positions, flat[positions]

    def coef(self) -> Floats:
        """The coefficients in a new dense array, (n_scores, n_features)."""
        coef = np.zeros(self.shape, order="F")
        self.write_coef(coef)
        return coef

    def write_coef(self, zeros: Floats) -> None:
        """Write the coefficients into zeros, touching no more memory than they need."""
        if isinstance(self.positions, slice):
            zeros[...] = self.values.reshape(self.shape, order="F")
        else:
            features, scores = np.divmod(self.positions, self.shape[0])
            zeros[scores, features] = self.values


def trace(
    problem: Problem,
    Cs: Floats,
    l1_ratio: float,
    options: Options,
    after_each: Callable[[int, Result], object],
    callback: Callable[[int, float], object] | None = None,
) -> tuple[list[Point], list[Shortfall]]:
    """Fit at each C, smallest first, so that the core continues each fit from the one before.

    The points come back in the order of `Cs`. `after_each` gets each index and its full result.
    """
    points, shortfalls = {}, []
    for C, index in sorted(zip(Cs.tolist(), range(len(Cs)))):
        result = solve(problem, C, l1_ratio, options, None, callback)
        if result.status != CONVERGED:
            shortfalls.append(Shortfall.of(result, C))
        points[index] = Point(result)
        after_each(index, result)
    return [points[index] for index in range(len(Cs))], shortfalls
