"""A classifier with its data, reduced to the one or two features that a picture shows."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

import logreg_c


class Scene:
    """Holds `points`, their `labels` (indices into `classes`) and the features' `names`.

    `model` is a fitted classifier, a pipeline that ends in one, or a textbook theta.
    """

    def __init__(self, model: Any, X: Any, y: ArrayLike, n_features: int) -> None:
        table = _read_table(X, n_features)
        self._shown = _shown_columns(table, n_features)
        self._first_row = table[0]
        self._X = X
        self._model = model
        self._theta = None if hasattr(model, "fit") else _read_theta(model, table.shape[1])
        if self._theta is None and not hasattr(model, "classes_"):
            raise ValueError(f"This {type(model).__name__} is not fitted yet: call fit first.")

        self.points = table[:, self._shown]
        self.classes = np.asarray(model.classes_ if self._theta is None else [0, 1])
        self.labels = _read_labels(y, self.classes, len(table))
        names = _column_names(X, model, table.shape[1])
        self.names = [names[j] for j in self._shown]

    def grid_line(self, feature: int, n_steps: int) -> NDArray[np.float64]:
        """Even steps over a feature's range, with a margin."""
        low, high = self.points[:, feature].min(), self.points[:, feature].max()
        margin = 0.06 * (high - low) or 0.06 * abs(high) or 1.0
        return np.linspace(low - margin, high + margin, n_steps)

    def scores(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """One column a class; the largest wins."""
        if self._theta is None:
            scores = self._call("decision_function", points)
        else:
            scores = self._rows(points) @ self._theta
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores

    def probabilities(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """One column a class."""
        if self._theta is None:
            return self._call("predict_proba", points)
        positive = logreg_c.hypothesis(self._rows(points), self._theta)
        return np.column_stack([1 - positive, positive])

    def _rows(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points as the model takes them, with any constant column put back."""
        rows = np.tile(self._first_row, (len(points), 1))
        rows[:, self._shown] = points
        if self._theta is not None and len(self._theta) > rows.shape[1]:
            return np.column_stack([np.ones(len(rows)), rows])
        return rows

    def _call(self, method: str, points: NDArray[np.float64]) -> NDArray[np.float64]:
        rows: Any = self._rows(points)
        if hasattr(self._X, "columns"):
            rows = type(self._X)(dict(zip(self._X.columns, rows.T)))
        offset = {"offset": 0} if getattr(self._model, "uses_offset_", False) else {}
        with warnings.catch_warnings():
            # The grid is ours: the caller cannot mend its lack of names.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return np.asarray(getattr(self._model, method)(rows, **offset))


def _read_table(X: Any, n_features: int) -> NDArray[np.float64]:
    # Refuse a wide matrix before it is made dense.
    if np.ndim(X) == 2 and np.shape(X)[1] > n_features + 1:
        raise _wrong_width(np.shape(X)[1], n_features)
    try:
        table = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must hold numbers only to be drawn: {error}") from error
    if table.ndim not in (1, 2) or table.size == 0:
        raise ValueError(f"X must be a table with at least one row, but has shape {table.shape}.")
    table = table.reshape(len(table), -1)
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        raise ValueError(f"X holds NaN or infinity at row {row}, column {column}.")
    return table


def _shown_columns(table: NDArray[np.float64], n_features: int) -> list[int]:
    columns = list(range(table.shape[1]))
    constant = np.flatnonzero((table == table[0]).all(axis=0))
    if len(columns) > n_features and len(constant):
        columns.remove(int(constant[0]))
    if len(columns) != n_features:
        raise _wrong_width(table.shape[1], n_features)
    return columns


def _wrong_width(n_columns: int, n_features: int) -> ValueError:
    return ValueError(
        f"This picture shows exactly {n_features} feature(s), besides any column of ones, but X "
        f"has {n_columns} column(s). decision_boundary takes two, and probability_curve one."
    )


def _read_theta(theta: ArrayLike, n_columns: int) -> NDArray[np.float64]:
    try:
        values = np.asarray(theta, dtype=np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"Expected a fitted classifier or a vector theta, not this {type(theta).__name__}."
        ) from error
    if len(values) - n_columns not in (0, 1) or not np.isfinite(values).all():
        raise ValueError(
            f"theta must hold a finite number for each of the {n_columns} column(s) of X, after "
            f"an optional intercept, but is {values}."
        )
    return values


def _read_labels(y: ArrayLike, classes: NDArray[Any], n_rows: int) -> NDArray[np.intp]:
    labels = np.asarray(y).ravel().tolist()
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(labels)} labels.")
    index = {label: k for k, label in enumerate(classes.tolist())}
    try:
        return np.array([index[label] for label in labels])
    except KeyError as error:
        raise ValueError(f"y holds {error}, which is not among the classes {[*index]}.") from None


def _column_names(X: Any, model: Any, n_columns: int) -> list[str]:
    if hasattr(X, "columns"):
        return [str(name) for name in X.columns]
    if getattr(X, "name", None):
        return [str(X.name)]
    names = list(getattr(model, "feature_names_in_", []))
    return names if len(names) == n_columns else [f"x{j}" for j in range(n_columns)]
