"""Read tables and columns in which values may be missing."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from logreg_c._input.features import Features, is_dask
from logreg_c._input.numbers import as_array, as_float64
from logreg_c.stats.sample import Floats, Mask

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas frame from one of pandas, polars or Arrow, or from a dict of columns or values."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series | Mapping):
        return pd.DataFrame([data] if all(np.ndim(v) == 0 for _, v in data.items()) else data)
    if hasattr(data, "to_dict") and hasattr(data, "schema"):
        # Polars' own to_pandas needs pyarrow.
        return pd.DataFrame({column.name: _from_polars(column) for column in data})
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    given = "a Dask collection; pass data.compute()" if is_dask(data) else type(data).__name__
    raise TypeError(f"A formula needs a DataFrame or a dict of columns, not {given}.")


def _from_polars(column: Any) -> Any:
    if type(column.dtype).__name__ == "Enum":
        return pd.Categorical(column.to_numpy(), column.dtype.categories.to_list())
    return column.to_numpy()


def require_columns(frame: pd.DataFrame, names: list[str]) -> None:
    labels = frame.columns.tolist()
    for name in names:
        if labels.count(name) > 1:
            raise ValueError(f"The data has more than one column named {name!r}.")
        if name not in labels:
            close = difflib.get_close_matches(name, map(str, labels), n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            if whole := [label for label in labels if name in re.split("[-. ]", str(label))]:
                hint = f" In a formula, put a name such as `{whole[0]}` in backticks."
            raise ValueError(f"The data has no column {name!r}.{hint}")


def plain_column(column: pd.Series) -> Any:
    """A column's values without its index: NumPy numbers or dates, or else a Categorical."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return column.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype) or dtype.kind in "mM":
        return column.array
    kind = None if dtype.kind in "iuf" else "boolean" if dtype.kind == "b" else infer_dtype(column)
    if kind is not None and kind not in _NUMBERS:
        return pd.Categorical(column.array)
    if kind == "boolean" and not column.hasnans:
        return column.to_numpy(dtype=bool)
    if (kind == "integer" or dtype.kind in "iu") and not column.hasnans:
        return column.to_numpy(dtype=np.int64)
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def per_row(values: Any, name: str, n_rows: int, index: pd.Index | None) -> Any:
    """One plain value for each row of the data, which has this `index` if it is a pandas frame."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Categorical):
        column = plain_column(pd.Series(values))
    else:
        column = as_array(values, name)
        column = np.full(n_rows, column) if column.ndim == 0 else column
        column = column[:, 0] if column.shape[1:] == (1,) else column
        if column.ndim != 1:
            raise ValueError(f"{name} must hold one value a row, but has shape {column.shape}.")
        if column.dtype.kind not in "biuf":
            column = plain_column(pd.Series(column))
    if len(column) != n_rows:
        raise ValueError(f"The data has {n_rows} rows, but {name} has {len(column)}.")
    if isinstance(values, pd.Series) and index is not None and not index.equals(values.index):
        raise ValueError(
            f"The index of {name} differs from the data's, so their rows may not match. "
            "Align them, or pass an array to match by position."
        )
    return column


def as_numbers(values: Any, name: str) -> Floats:
    """A float64 array that is ours to keep."""
    return as_float64(values, name).copy()


def require_counts(values: Floats, name: str, advice: str = "") -> None:
    faulty = ~((values >= 0) & (values < np.inf) & (values == np.floor(values)))
    if faulty.any():
        raise ValueError(
            f"{name} must be whole numbers, not negative, but one is {values[faulty][0]:g}.{advice}"
        )


def as_matrix(
    data: Any, expected: list[str] | None = None
) -> tuple[Floats, list[str] | None, Mask, pd.Index | None]:
    """A copy of X after a column of ones, its column names, its complete rows and its index."""
    is_row = isinstance(data, pd.Series) and expected is not None and expected[0] in data.index
    if expected is not None and (is_row or isinstance(data, Mapping) or hasattr(data, "columns")):
        data = as_frame(data)
        require_columns(data, expected)
        data = data[expected]
    features = Features(data.to_frame() if isinstance(data, pd.Series) else data)
    source = features.matrix
    if not isinstance(source, np.ndarray):
        raise TypeError("logit needs a dense X: pass X.toarray(), or use LogisticRegression.")
    # A result reads its rows again when asked, by when the caller's array may have changed.
    X = np.empty_like(source, dtype=np.float64, shape=(len(source), source.shape[1] + 1))
    X[:, 0] = 1.0
    X[:, 1:] = source

    complete = np.ones(len(X), dtype=bool)
    if not np.isfinite(source).all():
        if infinite := np.flatnonzero(np.isinf(source).any(axis=0)).tolist():
            raise ValueError(f"X holds infinity in {features.describe(infinite)}.")
        complete &= ~np.isnan(source).any(axis=1)
    names = features.names()
    index = data.index if isinstance(data, pd.DataFrame | pd.Series) else None
    return X, None if names is None else names.tolist(), complete, index
