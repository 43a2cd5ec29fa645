"""Convert dense input to floating point, refusing what is not a number."""

import datetime
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.conversion import READABLE

Floats = NDArray[np.float64]

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

_TEXT = (str, bytes)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 if that holds every value of a numeric `dtype` exactly, else float64."""
    return FLOAT32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else FLOAT64


def is_readable(array: NDArray[Any]) -> bool:
    """Whether the core can convert it."""
    return array.dtype in READABLE and array.flags.aligned


def as_array(values: Any, name: str) -> NDArray[Any]:
    """A plain array, in which masked entries are NaN and numbers beside text are still numbers."""
    if type(values) is np.ndarray:
        return values
    if hasattr(values, "filled") and np.ma.is_masked(values):
        return np.asarray(values.astype(object).filled(np.nan))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows differ in length.") from error
    if array.ndim == 0 and array.dtype.kind == "O" and not isinstance(values, Number):
        raise ValueError(f"{name} must be array-like, but is of type {type(values).__name__}.")
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def require_numeric(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {dtype}.")
    if dtype.kind not in "fiub":
        held = {"U": "text", "S": "text", "T": "text", "M": "dates", "m": "durations"}
        raise not_numbers(name, held.get(dtype.kind, f"values of dtype {dtype}"))


def not_numbers(name: str, held: str) -> ValueError:
    return ValueError(f"{name} holds {held}, not numbers. Encode it as numbers, or leave it out.")


def objects_to_floats(values: NDArray[Any], name: str) -> Floats:
    """NumPy alone would parse text and count the days in a date, without a word."""
    for kind in set(map(type, values.flat)):
        if kind.__name__ == "NAType":  # pandas leaves these in the values of a nullable frame
            missing = np.reshape([type(value) is kind for value in values.flat], values.shape)
            values = np.where(missing, np.nan, values)
        if issubclass(kind, _TEXT + _TIMES):
            raise not_numbers(name, "text" if issubclass(kind, _TEXT) else "dates or times")
    try:
        return values.astype(FLOAT64)
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"{name} holds a value that is not a real number: {error}") from None


def as_float64(values: Any, name: str) -> Floats:
    """A C-contiguous float64 array of the same shape; not a copy if it is one already."""
    array = values if type(values) is np.ndarray else as_array(values, name)
    if array.dtype is FLOAT64 and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if array.dtype.kind == "O":
        array = objects_to_floats(array, name)
    require_numeric(array.dtype, name)
    return np.array(array, dtype=FLOAT64, order="C")
