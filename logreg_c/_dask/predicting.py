"""The predict methods, block by block."""

import copy
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed

from logreg_c._core.predict import LABELS, SCORES
from logreg_c._dask.blocks import (
    aligned,
    attempt,
    block_length,
    call,
    compute,
    constant,
    is_one_value,
    named_columns,
    raise_first,
    renumbered,
    split,
    starts_of,
    with_whole_rows,
)
from logreg_c._dask.rows import one_thread
from logreg_c._input.features import shape_error
from logreg_c._input.per_row import as_weights


def predict_lazily(model: Any, X: Any, output: int, offset: Any) -> Any:
    """A Dask array with a block for each block of rows. LABELS gives the labels themselves."""
    snapshot = _snapshot(model, X, offset)
    X, offset = split(X, offset)
    lengths: list[Any] = X.known_lengths or [np.nan] * len(X.blocks)
    if not is_one_value(offset):
        lengths = X.lengths()
    n_classes = len(model.classes_)
    flat = output == LABELS or (output == SCORES and n_classes == 2)
    dtype = np.asarray(model.classes_).dtype if output == LABELS else np.float64
    empty = np.empty(0 if flat else (0, n_classes), dtype)
    parts = zip(X.blocks, aligned(offset, "offset", lengths), starts_of(lengths), lengths)
    return da.concatenate(
        [
            da.from_delayed(
                call(_predict, snapshot, block, output, offsets, start, empty),
                (length, *empty.shape[1:]),
                meta=empty,
            )
            for block, offsets, start, length in parts
        ],
        allow_unknown_chunksizes=True,
    )


def accuracy(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> float:
    snapshot = _snapshot(model, X, offset)
    X, y, sample_weight, offset = split(X, y, sample_weight, offset)
    lengths = X.lengths()
    if sum(lengths) == 0:
        raise shape_error((0, model.n_features_in_))
    if is_one_value(y):
        raise ValueError(f"This call requires y to hold a label for each row, but y is {y}.")
    given = {"y": y, "sample_weight": sample_weight, "offset": offset}
    columns = [aligned(values, name, lengths) for name, values in given.items()]
    sums = compute([call(attempt, _score, snapshot, *part) for part in zip(X.blocks, *columns)])
    raise_first(sums, starts_of(lengths))
    correct, total = np.sum(sums, axis=0)
    if total == 0:
        raise ValueError("sample_weight must not be all zero.")
    return float(correct / total)


def _snapshot(model: Any, X: Any, offset: Any) -> Delayed:
    """Check what needs no rows. The copy of the model is safe from later fits."""
    coef, intercept = model._coefficients()
    features = named_columns(with_whole_rows(X))
    model._check_input(features, coef.shape[1], offset)
    snapshot = copy.copy(model)
    vars(snapshot).pop("stream_state_", None)
    classes = np.array(model.classes_)
    snapshot._set_model(coef.copy(), intercept.copy(), classes, features.names(), False)
    return constant(snapshot)


def _predict(model: Any, block: Any, output: int, offset: Any, start: float, empty: Any) -> Any:
    if block_length(block) == 0:
        return empty
    try:
        with one_thread():
            if output == LABELS:
                return model.predict(block, offset=offset)
            return model._predict(block, output, offset)
    except ValueError as error:
        if np.isnan(start):
            error.add_note("Rows are counted within their block, as the chunk sizes are unknown.")
            raise
        raise renumbered(error, int(start)) from None


def _score(model: Any, block: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[float, float]:
    """The weight of the rows that are classified correctly, and of all."""
    length = block_length(block)
    weights = as_weights(sample_weight, length)
    if length == 0 or (weights is not None and not weights.any()):
        return 0.0, 0.0
    total = length if weights is None else weights.sum()
    with one_thread():
        return total * model.score(block, y, weights, offset=offset), total
