"""Maximise the ordinary likelihood on the compiled core, and take the limit under separation."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logreg_c._core import fit as core
from logreg_c.exceptions import warn
from logreg_c.stats.information import Inverse, find_aliases, invert_information
from logreg_c.stats.sample import Floats, Mask, Sample
from logreg_c.stats.separation import Separation

_TOLERANCE = 1e-8


class Optimum(NamedTuple):
    coefficients: Floats  # finite, even under separation
    value: float  # of the log-likelihood, without its binomial coefficients


class Likelihood:
    """The maximum within bounds, and the maxima with some coefficients held.

    Under separation, `sample` and `optimum` are those of the limit, in which the separated rows
    are fitted perfectly and the rest decide the coefficients that are still finite.
    """

    def __init__(
        self,
        sample: Sample,
        bounds: tuple[Floats, Floats] | None = None,
        start: Floats | None = None,
    ) -> None:
        self._whole, self.sample, self._bounds = sample, sample, bounds
        self.separation: Separation | None = None
        self.optimum, status = _solve(sample, bounds, start)
        if status in (core.SEPARATED, core.STALLED):
            status = self._take_limit()
        if status != core.CONVERGED:
            warn_unconfirmed(
                "float64 cannot hold the coefficients of columns this large and this similar"
                if status == core.IMPRECISE
                else "the solver stopped making progress"
            )

    @property
    def on_bound(self) -> Mask:
        coefficients = self.optimum.coefficients
        if self._bounds is None:
            return np.zeros(len(coefficients), dtype=bool)
        return (coefficients <= self._bounds[0]) | (coefficients >= self._bounds[1])

    @cached_property
    def inverse(self) -> Inverse:
        free = None if self._bounds is None else ~self.on_bound
        return invert_information(self.sample, self.optimum.coefficients, free)

    def hold(self, index: int, value: float, start: Floats) -> Optimum:
        """The maximum with one coefficient held."""
        is_intercept = self._whole.has_intercept and index % self._whole.X.shape[1] == 0
        if is_intercept or self.inverse.null_space[index].any():
            return self._hold_in_orthonormal_columns(index, value, start)
        lower, upper = _unbounded(len(start))
        lower[index] = upper[index] = value
        if self.separation is None:
            return Likelihood(self._whole, (lower, upper), start).optimum
        # The same rows stay separated, so the limit need not be found again.
        idle = self.inverse.dependent
        lower[idle] = upper[idle] = self.optimum.coefficients[idle]
        return _solve(self.sample, (lower, upper), start)[0]

    def quick_limits(self, drop: float) -> Floats:
        """Profile limits (coefficients x 2) that need no search; NaN where one is needed."""
        return np.full((self.sample.n_coefficients, 2), np.nan)

    def _hold_in_orthonormal_columns(self, index: int, value: float, start: Floats) -> Optimum:
        """For fits in which an intercept may be held, and so the core cannot centre."""
        column = index % self._whole.X.shape[1]
        # Turned so that only one of the new columns moves the held coefficient.
        turn = np.linalg.qr(self._orthonormaliser[[column]].T, mode="complete")[0]
        columns = self._orthonormaliser @ np.roll(turn, column, axis=1)
        turned = replace(self._whole, X=self._whole.X @ columns, has_intercept=False)
        basis = np.kron(np.eye(turned.n_classes - 1), columns)
        lower, upper = _unbounded(len(start))
        lower[index] = upper[index] = value / basis[index, index]
        # Far along a separating direction there is no curvature left to steer by.
        hint: np.ndarray | None = None if self.separation else np.linalg.solve(basis, start)
        held = Likelihood(turned, (lower, upper), hint).optimum
        return Optimum(basis @ held.coefficients, held.value)

    @cached_property
    def _orthonormaliser(self) -> Floats:
        return find_aliases(self._whole).factor

    def _take_limit(self) -> int:
        size = self.sample.n_coefficients
        lower, upper = self._bounds or _unbounded(size)
        separation = Separation(self.sample, lower, upper)
        if not separation.rows.any():
            return core.STALLED
        self.separation, self.sample = separation, separation.limit()
        # A coefficient on its way to infinity has left its bound behind.
        lower = np.where(separation.direction, -np.inf, lower)
        upper = np.where(separation.direction, np.inf, upper)
        self._bounds = lower, upper
        reached = self.optimum.coefficients
        if separation.is_complete:
            self.optimum = Optimum(reached, 0.0)
            self.inverse = Inverse(np.zeros((size, 0)), np.ones(size, dtype=bool), np.eye(size))
            return core.CONVERGED
        if self.sample.n_classes > 2:
            # Classes that are ruled out would draw the solver along the directions left idle.
            idle = invert_information(self.sample, np.zeros(size), lower < upper).dependent
            lower, upper = np.where(idle, reached, lower), np.where(idle, reached, upper)
        self.optimum, status = _solve(self.sample, (lower, upper), reached)
        return status


def warn_unconfirmed(reason: str) -> None:
    from sklearn.exceptions import ConvergenceWarning  # a slow import, seldom needed

    warn(
        f"The likelihood's maximum is unconfirmed, so results may be inexact: {reason}. "
        "Centre large columns, as in center(x), or drop columns that nearly repeat others.",
        ConvergenceWarning,
    )


def _unbounded(size: int) -> tuple[Floats, Floats]:
    return np.full(size, -np.inf), np.full(size, np.inf)


def _solve(
    sample: Sample, bounds: tuple[Floats, Floats] | None, start: Floats | None
) -> tuple[Optimum, int]:
    first = int(sample.splits_intercept())
    lower = upper = hint = None
    if bounds is not None and np.isfinite(np.array(bounds)).any():
        # The core bounds columns only, so a held intercept goes in as a column of ones.
        first *= not np.isfinite(np.array(bounds)[:, :: sample.X.shape[1]]).any()
        lower, upper = (sample.by_class(side)[sample.scored, first:].copy() for side in bounds)
    if start is not None:
        rows = sample.by_class(start if bounds is None else np.clip(start, *bounds))[sample.scored]
        hint = rows[:, first:].copy(), first * rows[:, 0]

    problem = core.Problem(sample.rows(sample.X[:, first:]), bool(first), lower=lower, upper=upper)
    result = problem.solve(C=np.inf, tol=_TOLERANCE, start=hint)
    rows = np.concatenate([result.intercept[:, None], result.coef], axis=1)[:, 1 - first :]
    if sample.n_classes > 2:
        rows = rows[1:] - rows[0]
    return Optimum(rows.ravel(), -result.loss), result.status
