"""The numbers that a model is fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.dense import Dense
from logreg_c._core.rows import Rows

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    """Encoded rows. Class 0 is the reference, and has no coefficients.

    Coefficients are one flat vector: class by class, and within a class in the order of X.
    """

    X: Floats  # the first column is ones, if there is an intercept
    has_intercept: bool
    targets: Floats  # the share of events, or for more than two classes the class's number
    n_classes: int
    frequencies: Floats | None = None
    trials: Floats | None = None
    offsets: Floats | None = None  # one a row, or for more than two classes one a row and class

    @property
    def n_coefficients(self) -> int:
        return (self.n_classes - 1) * self.X.shape[1]

    @cached_property
    def weights(self) -> Floats | None:
        """The number of outcomes that each row stands for; None if always one."""
        if self.frequencies is None or self.trials is None:
            return self.trials if self.frequencies is None else self.frequencies
        return self.frequencies * self.trials

    @property
    def n_observations(self) -> int:
        return len(self.X) if self.frequencies is None else int(self.frequencies.sum())

    @cached_property
    def centre(self) -> Floats:
        """A typical value of each column, which the intercept absorbs; 0 for the intercept."""
        if not self.has_intercept:
            return np.zeros(self.X.shape[1])
        # The median of a few rows: no outlier moves it, and it is exact for a constant column.
        some = np.sort(self.X[:: len(self.X) // 64 + 1], axis=0)
        centre = some[len(some) // 2].copy()
        centre[0] = 0.0
        return centre

    @property
    def scored(self) -> slice:
        """The classes that the core scores: the second of two, or all of more."""
        return slice(1 if self.n_classes == 2 else 0, None)

    def splits_intercept(self) -> bool:
        """Whether the core can treat the intercept as its own, and X as the other columns."""
        return self.has_intercept and self.X.shape[1] > 1

    def rows(self, X: Floats) -> Rows:
        """These rows, with the given columns, for the compiled core."""
        offsets = None if self.offsets is None else self.offsets.ravel()
        return Rows(Dense(X), self.targets, self.n_classes, self.weights, offsets)

    def with_columns(self, keep: Mask) -> Sample:
        if keep.all():
            return self
        return replace(self, X=self.X[:, keep], has_intercept=self.has_intercept and bool(keep[0]))

    def by_class(self, coefficients: Floats) -> Floats:
        """A flat vector as one row a class, with zeros for the reference."""
        rows = np.zeros((self.n_classes, self.X.shape[1]))
        rows[1:] = coefficients.reshape(self.n_classes - 1, -1)
        return rows

    def scores(self, coefficients: Floats) -> Floats:
        """One column a class, offsets included."""
        return add_offsets(self.X @ self.by_class(coefficients).T, self.offsets)

    def indicators(self) -> Floats:
        """Each row's share of outcomes in each class."""
        if self.n_classes == 2:
            return np.column_stack([1 - self.targets, self.targets])
        return np.eye(self.n_classes)[self.targets.astype(np.intp)]


def add_offsets(scores: Floats, offsets: Floats | None) -> Floats:
    """Add offsets, in place, to scores that have one column a class."""
    if offsets is not None:
        scores[:, 1 if offsets.ndim == 1 else slice(None)] += offsets
    return scores


def or_ones(values: Floats | None, length: int) -> Floats:
    return np.ones(length) if values is None else values
