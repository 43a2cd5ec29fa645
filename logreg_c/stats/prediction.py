"""Probabilities for new rows, with confidence limits."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from logreg_c.exceptions import warn
from logreg_c.stats.frames import as_frame, as_numbers, per_row, require_columns
from logreg_c.stats.information import moves
from logreg_c.stats.model import Model
from logreg_c.stats.profile import normal_quantile
from logreg_c.stats.sample import Floats, Mask


def predict(model: Model, data: Any, offset: Any, level: float | None) -> pd.Series | pd.DataFrame:
    if data is None:
        if offset is not None:
            raise ValueError("offset= goes with new data; the training rows keep their own.")
        X, offsets, index = model.sample.X, model.sample.offsets, model.study.row_labels
        usable = np.ones(len(X), dtype=bool)
    else:
        X, offsets, usable, index = _new_rows(model, data, offset)

    scores = model.scores(X, offsets)
    tables = {"probability": softmax(scores, axis=1)}
    if level is not None:
        tables["lower"], tables["upper"] = _limits(model, X, scores, normal_quantile(level))
    classes = model.study.outcome.classes
    values = np.full((len(index), len(tables), len(classes)), np.nan)
    values[usable] = np.stack(list(tables.values()), axis=1)

    if len(classes) == 2:
        frame = pd.DataFrame(values[:, :, 1], index, list(tables))
    else:
        columns = pd.MultiIndex.from_product([list(tables), classes], names=[None, "class"])
        frame = pd.DataFrame(values.reshape(len(index), len(columns)), index, columns)
    return frame["probability"] if level is None else frame


def _new_rows(model: Model, data: Any, offset: Any) -> tuple[Floats, Floats | None, Mask, pd.Index]:
    option = model.study.offset_option
    if offset is None and option is True:
        raise ValueError(
            "The model was fitted with an offset, so give offset= for the new rows "
            "(offset=0 leaves it out)."
        )
    X, offsets, usable, index = model.study.encoder.encode(data)
    known = ~moves(X, model.aliases.null_space)
    if not known.all():
        warn(
            f"{np.count_nonzero(~known)} row(s) break a relation between columns that held in "
            "training (see aliased), so the model cannot predict them; they get NaN."
        )
    offset = option if offset is None else offset
    if offset is not None:
        if isinstance(offset, str):
            frame = as_frame(data)
            require_columns(frame, [offset])
            offset = frame[offset]
        own_index = index if isinstance(data, pd.DataFrame) else None
        given = as_numbers(per_row(offset, "offset", len(index), own_index), "offset")[usable]
        if np.isinf(given).any():
            raise ValueError("offset must be finite.")
        known &= ~np.isnan(given)
        offsets = given if offsets is None else offsets + given
    usable[usable] = known
    return (
        X[known][:, model.kept_columns],
        None if offsets is None else offsets[known],
        usable,
        index,
    )


def _limits(model: Model, X: Floats, scores: Floats, z: float) -> tuple[Floats, Floats]:
    """Wald limits on each class's log odds against the rest, so that they stay within 0 and 1."""
    n_classes = scores.shape[1]
    lower, upper = np.full((2, *scores.shape), np.nan)
    possible = np.isfinite(scores)
    for k in range(1 if n_classes == 2 else 0, n_classes):
        rows = possible[:, k] & (possible.sum(axis=1) > 1)
        rivals = np.where(np.arange(n_classes) == k, -np.inf, scores[rows])
        log_odds = scores[rows, k] - logsumexp(rivals, axis=1)
        slopes = np.eye(n_classes)[k] - softmax(rivals, axis=1)
        gradient = (slopes[:, 1:, None] * X[rows, None, :]).reshape(-1, len(model.coefficients))
        errors = np.linalg.norm(gradient @ model.factor, axis=1)
        errors[model.is_undetermined(gradient)] = np.nan
        lower[rows, k], upper[rows, k] = expit(log_odds - z * errors), expit(log_odds + z * errors)
    return lower, upper
