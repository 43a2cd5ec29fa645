"""Firth's penalised likelihood: the likelihood times the root of the information's determinant."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from logreg_c._core.firth import Firth
from logreg_c.stats.diagnostics import leverages
from logreg_c.stats.information import Inverse, invert_information
from logreg_c.stats.likelihood import Optimum, warn_unconfirmed
from logreg_c.stats.sample import Floats, Mask, Sample, or_ones


class PenalisedLikelihood:
    """The counterpart of `Likelihood`. Held coefficients stay in the penalty, as in logistf.

    The solver sees the orthonormal columns `X @ basis`, so units and offsets cannot hurt it.
    """

    separation = None

    def __init__(self, sample: Sample, basis: Floats) -> None:
        self.sample, self._basis = sample, basis
        self.on_bound = np.zeros(len(basis), dtype=bool)
        self._columns = sample.X @ basis
        self._rescaling = -float(np.log(np.abs(basis.diagonal())).sum())  # it is triangular
        self._position = np.zeros(len(basis))
        self.optimum = self._maximise(self._position, basis[:0])

    @cached_property
    def inverse(self) -> Inverse:
        """As logistf's: each row counts for its weight plus its leverage."""
        sample, coefficients = self.sample, self.optimum.coefficients
        factor = invert_information(sample, coefficients).factor
        each = leverages(sample, softmax(sample.scores(coefficients), axis=1), factor)
        weights = or_ones(sample.weights, len(each)) + or_ones(sample.frequencies, len(each)) * each
        return invert_information(replace(sample, frequencies=weights, trials=None), coefficients)

    def hold(self, index: int, value: float, start: Floats) -> Optimum:
        """The maximum with one coefficient held."""
        row = self._basis[index]
        position = np.linalg.solve(self._basis, start)
        position += row * (value - row @ position) / (row @ row)
        return self._maximise(position, row[None] / np.linalg.norm(row))

    def without(self, chosen: Mask) -> Optimum:
        """The maximum with some coefficients held at zero."""
        return self._maximise(np.zeros(len(chosen)), np.linalg.qr(self._basis[chosen].T)[0].T)

    def within(self, origin: Floats, directions: Floats) -> Optimum:
        """The maximum over `origin` plus any mix of the columns of `directions`."""
        axes, _ = np.linalg.qr(np.linalg.solve(self._basis, directions), mode="complete")
        normals = axes[:, directions.shape[1] :]
        position = normals @ (np.linalg.solve(self._basis, origin) @ normals)
        return self._maximise(position, normals.T)

    def quick_limits(self, drop: float) -> Floats:
        """Profile limits (coefficients x 2) that need no search; NaN where one is needed."""
        return self._solver().limits(self._position, np.ascontiguousarray(self._basis), drop)

    def _solver(self) -> Firth:
        """A new one each time, so that a result pickles and can be shared between threads."""
        return Firth(self.sample.rows(self._columns))

    def _maximise(self, position: np.ndarray, normals: np.ndarray) -> Optimum:
        value, converged = self._solver().maximise(position, np.ascontiguousarray(normals))
        if not converged:
            warn_unconfirmed("Firth's iteration stopped making progress")
        return Optimum(self._basis @ position, value + self._rescaling)
