"""Convert pandas and polars frames to matrices."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._input.numbers import FLOAT32, FLOAT64, as_float64, float_type, not_numbers


def from_pandas(frame: Any) -> Any:
    """An array, which is a view if the frame is one block of floats; or CSC, if it is sparse."""
    dtypes = set(frame.dtypes.to_numpy())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        narrow = all(float_type(dtype) is FLOAT32 for dtype in dtypes)
        return frame.to_numpy(dtype=FLOAT32 if narrow else FLOAT64)
    if any(map(_omits_zeros, dtypes)):
        return _sparse_from_pandas(frame)
    if all(dtype.kind in "fiub" for dtype in dtypes):
        return frame.to_numpy(dtype=FLOAT64, na_value=np.nan)
    matrix = np.empty(frame.shape, order="F")
    for position, (label, column) in enumerate(frame.items()):
        matrix[:, position] = _pandas_column(label, column)
    return matrix


def _omits_zeros(dtype: Any) -> bool:
    pandas = sys.modules["pandas"]
    if not isinstance(dtype, pandas.SparseDtype) or dtype.subtype.kind not in "fiub":
        return False
    return not pandas.isna(dtype.fill_value) and bool(dtype.fill_value == 0)


def _pandas_column(label: Any, column: Any) -> NDArray[np.float64]:
    name = f"Column {label!r} of X"
    if column.dtype.kind in "fiub":
        return np.asarray(column.to_numpy(dtype=FLOAT64, na_value=np.nan))
    if column.dtype.kind in "Mm":
        raise not_numbers(name, "dates or times")
    return as_float64(np.where(column.isna(), np.nan, column.to_numpy(dtype=object)), name)


def _sparse_from_pandas(frame: Any) -> Any:
    from scipy.sparse import csc_array

    rows, values = [], []
    for label, column in frame.items():
        if _omits_zeros(column.dtype):
            rows.append(column.array.sp_index.to_int_index().indices)
            values.append(column.array.sp_values)
        else:
            dense = _pandas_column(label, column)
            rows.append(np.flatnonzero(dense))
            values.append(dense[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    parts = np.concatenate(values, dtype=FLOAT64), np.concatenate(rows), starts
    return csc_array(parts, shape=frame.shape)


def from_polars(frame: Any) -> NDArray[Any]:
    """An array in which nulls are NaN."""
    polars = sys.modules["polars"]
    dtypes = frame.dtypes
    distinct = set(dtypes)
    if distinct not in ({polars.Float32}, {polars.Float64}):
        for label, dtype in zip(frame.columns, dtypes, strict=True):
            if not (dtype.is_numeric() or dtype == polars.Boolean):
                raise not_numbers(f"Column {label!r} of X", f"values of type {dtype}")
        frame = frame.cast(polars.Float64)
    return np.asarray(frame.to_numpy())
