"""Encode labels of any type as sorted classes and float64 class indices."""

import sys
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.labels import encode_small_integers
from logreg_c._input.numbers import FLOAT64, Floats, as_array
from logreg_c.exceptions import warn

Encoded = tuple[NDArray[Any], Floats]

_SAMPLE_SIZE = 512


def encode_labels(y: Any) -> Encoded:
    """(classes, targets), such that `classes[targets]` is y. No route sorts all of y."""
    if type(y) is not np.ndarray:
        if y is None:
            raise ValueError("This call requires y to be passed, but the target y is None.")
        encoded = _encode_series(y)
        if encoded is not None:
            return encoded
        if isinstance(y, list | tuple) and y and isinstance(y[0], str):
            classes, targets = _encode_objects(y)
            return classes.astype(str), targets
        y = as_array(y, "y")
    if y.ndim != 1:
        y = _only_column(y)
    if y.size == 0:
        raise ValueError("y is empty.")
    kind = y.dtype.kind
    if kind == "O":
        return _encode_objects(y.tolist())
    if kind == "c":
        raise ValueError(f"Complex data not supported: y has dtype {y.dtype}.")
    return (kind in "iubf" and encode_small_integers(y)) or _encode_by_search(y)


def targets_among(y: Any, classes: NDArray[Any]) -> Floats:
    """The position of each label in `classes`, of which y may hold only some."""
    found, targets = encode_labels(y)
    labels, known = found.tolist(), classes.tolist()
    if labels == known:
        return targets
    place_of = {label: float(place) for place, label in enumerate(known)}
    if unknown := [label for label in labels if label not in place_of]:
        raise ValueError(f"y has labels that are not in classes={known}: {unknown[:10]}.")
    return np.array([place_of[label] for label in labels]).take(targets.astype(np.intp))


def _only_column(y: NDArray[Any]) -> NDArray[Any]:
    if y.ndim != 2 or y.shape[1] != 1:
        raise ValueError(
            f"y should be a 1d array of labels, one for each row of X, but has shape {y.shape}."
        )
    from sklearn.exceptions import DataConversionWarning

    warn(
        "A column-vector y was passed when a 1d array was expected. It is read as y.ravel().",
        DataConversionWarning,
    )
    return y[:, 0]


def _encode_series(y: Any) -> Encoded | None:
    """Let pandas or polars find the distinct labels of text and categorical columns."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(y, pandas.Series | pandas.Categorical | pandas.Index):
        if isinstance(y.dtype, np.dtype) and y.dtype.kind != "O":
            return encode_labels(y.to_numpy())
        codes, distinct = y.factorize()
        if len(codes) and codes.min() < 0:
            raise _missing(int(codes.argmin()))
    elif polars and isinstance(y, polars.Series):
        if y.null_count():
            raise _missing(y.is_null().arg_max())
        if y.dtype not in (polars.String, polars.Categorical, polars.Enum):
            return None
        distinct = y.unique().cast(polars.String)
        codes = y.cast(polars.Enum(distinct)).to_physical().to_numpy()
    else:
        return None
    classes, ranks = encode_labels(np.asarray(distinct.to_numpy()))
    return classes, ranks.take(codes)


def _encode_objects(labels: Sequence[Any]) -> Encoded:
    try:
        distinct = list(set(labels))
    except TypeError as error:
        raise ValueError(f"Unknown label type: each label must be one value ({error}).") from None
    if any(map(_is_missing, distinct)):
        raise _missing(next(row for row, label in enumerate(labels) if _is_missing(label)))
    if all(isinstance(label, Number | np.bool_) for label in distinct):
        numbers = np.array(distinct)
        classes, ranks = encode_labels(numbers.astype(FLOAT64) if numbers.dtype == "O" else numbers)
    else:
        try:
            distinct.sort()
        except TypeError:
            kinds = " and ".join(sorted({type(label).__name__ for label in distinct}))
            raise ValueError(
                f"Unknown label type: y holds {kinds}, which cannot be put in order. Use labels "
                "that are all strings, or all whole numbers."
            ) from None
        classes, ranks = np.fromiter(distinct, object), np.arange(len(distinct), dtype=FLOAT64)
    rank_of = dict(zip(distinct, ranks.tolist(), strict=True))
    return classes, np.fromiter(map(rank_of.__getitem__, labels), FLOAT64, len(labels))


def _is_missing(label: Any) -> bool:
    if label is None or type(label).__name__ == "NAType":
        return True
    return bool(label != label or label in (np.inf, -np.inf))


def _encode_by_search(y: NDArray[Any]) -> Encoded:
    """Guess the classes from a sample, then add any that the sample missed."""
    classes = _checked_classes(y[:: max(1, len(y) // _SAMPLE_SIZE)], y)
    if len(classes) == 2:
        second = y == classes[1]
        if np.count_nonzero(second) + np.count_nonzero(y == classes[0]) == len(y):
            return classes, second.astype(FLOAT64)
    codes = np.searchsorted(classes, y)
    missed = classes.take(codes, mode="clip") != y
    if missed.any():
        classes = _checked_classes(np.concatenate([classes, y[missed]]), y)
        codes = np.searchsorted(classes, y)
    return classes, codes.astype(FLOAT64)


def _checked_classes(labels: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    classes: NDArray[Any] = np.unique(labels)
    if y.dtype.kind in "fMm" and not np.isfinite(classes).all():
        raise _missing(int(np.isfinite(y).argmin()))
    if y.dtype.kind == "f" and (fractions := classes[classes != np.floor(classes)]).size:
        raise ValueError(
            f"Unknown label type: continuous. y holds values such as {fractions[0]:g}, but a "
            "classifier needs classes: whole numbers, booleans or strings."
        )
    return classes


def _missing(row: int) -> ValueError:
    return ValueError(f"Input y contains NaN, infinity or a missing label, in row {row}.")
