"""Convert pandas and polars frames to matrices."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.conversion import Unconverted
from logreg_c._input.numbers import (
    FLOAT32,
    FLOAT64,
    Floats,
    as_float64,
    float_type,
    is_readable,
    not_numbers,
)

# Fetching a column from a frame takes about as long as copying this many of its values.
_LONG_COLUMN = 2**14
# polars gives this many as Python numbers sooner than it starts its own conversion.
_FEW_VALUES = 300
_POLARS_TYPES_IN_NUMPY = {"Boolean", "Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def from_pandas(frame: Any) -> Any:
    """A view if the frame is one block; CSC if it is sparse; else a copy, or its columns."""
    dtypes = set(frame.dtypes.to_numpy())
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
    if not plain and any(map(_omits_zeros, dtypes)):
        return _sparse_from_pandas(frame)
    narrow = plain and all(float_type(dtype) is FLOAT32 for dtype in dtypes)
    target = FLOAT32 if narrow else FLOAT64
    if dtypes and len(frame) >= _LONG_COLUMN:
        if plain and len(dtypes) == 1 and _is_one_block(frame):
            return frame.to_numpy()
        return Unconverted([_readable_pandas_column(*item) for item in frame.items()], target)
    if plain or all(dtype.kind in "fiub" for dtype in dtypes):
        return frame.to_numpy(dtype=target)
    matrix = np.empty(frame.shape, order="F")
    for position, (label, column) in enumerate(frame.items()):
        matrix[:, position] = _pandas_column(label, column)
    return matrix


def _is_one_block(frame: Any) -> bool:
    return np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:1, 0].to_numpy())


def _readable_pandas_column(label: Any, column: Any) -> NDArray[Any]:
    """A view, even of a nullable column, if it holds numbers and none is missing."""
    if column.dtype.kind in "fiub" and is_readable(values := column.to_numpy()):
        return values
    return as_float64(_pandas_column(label, column), "X")


def _omits_zeros(dtype: Any) -> bool:
    pandas = sys.modules["pandas"]
    if not isinstance(dtype, pandas.SparseDtype) or dtype.subtype.kind not in "fiub":
        return False
    return not pandas.isna(dtype.fill_value) and bool(dtype.fill_value == 0)


def _pandas_column(label: Any, column: Any) -> Floats:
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


def from_polars(frame: Any) -> NDArray[Any] | Unconverted:
    """An array, or the columns of a long frame. Nulls become NaN."""
    dtypes = frame.dtypes
    kinds = {kind.__name__ for kind in set(map(type, dtypes))}
    if not kinds <= _POLARS_TYPES_IN_NUMPY:
        for label, dtype in zip(frame.columns, dtypes, strict=True):
            if not dtype.is_numeric() and type(dtype).__name__ != "Boolean":
                raise not_numbers(f"Column {label!r} of X", f"values of type {dtype}")
    n_rows, n_features = frame.shape
    target = FLOAT32 if kinds == {"Float32"} else FLOAT64
    if n_rows * n_features <= _FEW_VALUES:
        return np.array(frame.rows(), target).reshape(n_rows, n_features)
    all_floats = kinds in ({"Float32"}, {"Float64"})
    if n_rows < _LONG_COLUMN:
        return np.asarray((frame if all_floats else frame.cast(float)).to_numpy())
    if all_floats:
        with suppress(RuntimeError):  # raised unless the columns lie end to end
            return np.asarray(frame.to_numpy(allow_copy=False))
    return Unconverted([_readable_polars_column(column) for column in frame], target)


def _readable_polars_column(column: Any) -> NDArray[Any]:
    if column.null_count() or type(column.dtype).__name__ not in _POLARS_TYPES_IN_NUMPY:
        column = column.cast(float)
    return np.require(column.to_numpy(), requirements="A")
