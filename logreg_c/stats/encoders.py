"""What turns the user's rows into model columns, and its form for a plain matrix."""

from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from logreg_c.stats.frames import as_matrix
from logreg_c.stats.sample import Floats, Indices, Mask

INTERCEPT = "Intercept"


class Encoded(NamedTuple):
    """Model columns and formula offsets, for the rows that are `complete`."""

    X: Floats
    offsets: Floats | None
    complete: Mask
    index_labels: pd.Index


class Variable(NamedTuple):
    """An input column. `levels` starts with the reference; `columns` are those that it moves."""

    name: str
    kind: Literal["continuous", "binary", "category"]
    values: Any
    levels: list[Any]
    columns: Indices


class Encoder(Protocol):
    columns: list[str]
    has_intercept: bool
    has_names: bool  # False if we made the names up
    terms: dict[str, list[int]]  # the columns of each term
    references: dict[str, str]  # for each category, what its coefficients are compared with

    def encode(self, data: Any) -> Encoded:
        """Encode new rows as the training rows were."""

    def variables(self) -> list[Variable]:
        """The inputs, as they were in training."""

    def vary(self, variable: Variable, values: Any) -> tuple[Floats, Floats | None]:
        """The variable's columns and the formula's offsets, had training held these values."""


class MatrixEncoder:
    """Each column of a numeric matrix is a term; an intercept goes in front."""

    has_intercept = True

    def __init__(self, X: Floats, names: list[str] | None) -> None:
        self._X = X
        self._names = names
        self.has_names = names is not None
        self.columns = [INTERCEPT, *(names or (f"x{j}" for j in range(X.shape[1] - 1)))]
        self.terms = {name: [j] for j, name in enumerate(self.columns)}
        self.references: dict[str, str] = {}
        if len(self.terms) != len(self.columns):
            raise ValueError(
                f"The columns of X need distinct names, and none may be {INTERCEPT!r}: "
                "the intercept is added for you."
            )

    def encode(self, data: Any) -> Encoded:
        X, _, complete, index = as_matrix(data, self._names)
        if X.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {X.shape[1] - 1} columns, but the model has {len(self.columns) - 1}."
            )
        return Encoded(
            X[complete], None, complete, pd.RangeIndex(len(X)) if index is None else index
        )

    def variables(self) -> list[Variable]:
        return [
            numeric_variable(name, self._X[:, j], np.array([j]))
            for j, name in enumerate(self.columns[1:], start=1)
        ]

    def vary(self, variable: Variable, values: Any) -> tuple[Floats, None]:
        return np.full(len(self._X), values, dtype=np.float64)[:, None], None


def numeric_variable(name: str, values: Floats, columns: Indices) -> Variable:
    """A variable that is binary if it holds only 0 and 1."""
    if ((values == 0) | (values == 1)).all():
        return Variable(name, "binary", values, [0, 1], columns)
    return Variable(name, "continuous", values, [], columns)
