"""Weights and offsets: one value, or one row of values, for each row of X."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._input.numbers import Floats, as_float64


def length_error(name: str, length: int, n_rows: int) -> ValueError:
    return ValueError(
        "Found input variables with inconsistent numbers of samples: "
        f"X has {n_rows} rows, but {name} has {length}."
    )


def as_column(values: Any, name: str, n_rows: int) -> Floats:
    """One float64 for each row, from a flat sequence or a single column."""
    array = as_float64(values, name)
    if array.ndim != 1:
        if array.shape[1:] != (1,):
            raise ValueError(
                f"{name} must hold one number for each row of X, but has shape {array.shape}."
            )
        array = array.ravel()
    if len(array) != n_rows:
        raise length_error(name, len(array), n_rows)
    return array


def as_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Sample weights; one number serves every row."""
    if sample_weight is None:
        return None
    weights = as_float64(sample_weight, "sample_weight")
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    return as_column(weights, "sample_weight", n_rows)


def count_scores(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def as_offsets(offset: Any, n_rows: int, n_classes: int) -> Floats | None:
    """Offsets as the core reads them, flat and row by row; None for None or the number 0."""
    if offset is None:
        return None
    offsets, n_scores = as_float64(offset, "offset"), count_scores(n_classes)
    if offsets.ndim == 0:
        return np.full(n_rows * n_scores, offsets) if offsets else None
    if n_scores == 1:
        return as_column(offsets, "offset", n_rows)
    if offsets.shape != (n_rows, n_scores):
        raise ValueError(
            f"With {n_scores} classes, offset needs one column for each class, so shape "
            f"{(n_rows, n_scores)}, but has shape {offsets.shape}."
        )
    return offsets.ravel()


def class_weights(class_weight: Any, classes: NDArray[Any], class_totals: Floats) -> Floats:
    """A weight for each class, from "balanced" or a dict."""
    if class_weight == "balanced":
        return _balanced_weights(class_totals)
    return _listed_weights(class_weight, classes)


def weigh_by_class(by_class: Floats, targets: Floats, weights: Floats | None) -> Floats:
    """Each row's weight times that of its class, in a new array."""
    by_row = by_class.take(targets.astype(np.intp))
    if weights is not None:
        by_row *= weights
    return by_row


def _balanced_weights(class_totals: Floats) -> Floats:
    """A weight for each class that evens out their totals. A class with no weight is left out."""
    present = class_totals > 0
    weights = np.zeros(len(class_totals))
    weights[present] = class_totals.sum() / (np.count_nonzero(present) * class_totals[present])
    return weights


def _listed_weights(class_weight: Mapping[Any, Any], classes: NDArray[Any]) -> Floats:
    """A weight for each class from a dict, 1 where it gives none."""
    labels = list(classes) if classes.dtype.kind in "Mm" else classes.tolist()
    unlisted = [label for label in labels if label not in class_weight]
    # A spare key alone is harmless: a resample or a fold may lack one of the classes.
    if unlisted and (unknown := set(class_weight).difference(labels)):
        raise ValueError(
            f"The classes, {unlisted}, are not in class_weight, and its keys "
            f"{sorted(unknown, key=str)} are not classes of y."
        )
    weights = as_float64([class_weight.get(label, 1.0) for label in labels], "class_weight")
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, but is {class_weight}.")
    return weights
