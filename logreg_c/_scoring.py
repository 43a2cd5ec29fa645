"""Score fits on the rows that a fold holds out."""

import copy
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from logreg_c._core.predict import LABELS, LOG_PROBABILITIES, predict
from logreg_c._estimator import LogisticRegression
from logreg_c._input.features import Features
from logreg_c._input.numbers import Floats
from logreg_c._training import TrainingSet

# Scores (coef, intercept, C, l1_ratio); greater is better.
Judge = Callable[[Floats, Floats, float, float], float]

# scikit-learn's log loss has this floor too. Without it, one row of a class that training never
# saw could outweigh all the others.
_LEAST_LOG_PROBABILITY = math.log(np.finfo(np.float64).eps)


class OffsetBoundModel(LogisticRegression):
    """A model that supplies its own offset, since a scorer passes it nothing but X."""

    bound_offset: Any = None

    def _predict(self, X: Any, output: int, offset: Any) -> NDArray[Any]:
        return super()._predict(X, output, self.bound_offset if offset is None else offset)


def make_judge(
    data: TrainingSet, held_out: NDArray[np.intp], scoring: Any, params: dict[str, Any]
) -> Judge:
    """Score on the `held_out` rows. `params` go to the scorer, cut to those rows where they fit."""
    n_rows = len(data.targets)
    params = {name: _take_rows(value, held_out, n_rows) for name, value in params.items()}
    weights = params.get("sample_weight")
    if not len(held_out) or (weights is not None and not np.any(weights)):
        return lambda *_: math.nan
    X, targets = data.features.matrix[held_out], data.targets[held_out].astype(np.intp)
    offsets = None if data.offsets is None else data.offsets.reshape(n_rows, -1)[held_out]
    if scoring in ("neg_log_loss", "accuracy"):
        return _compiled_judge(scoring, X, targets, len(data.classes), weights, offsets)

    scorer = scorer_for(scoring, data.classes)
    y = data.classes[targets]
    model = OffsetBoundModel()
    model.bound_offset = offsets

    def judge(coef: Floats, intercept: Floats, C: float, l1_ratio: float) -> float:
        model.C, model.alpha, model.l1_ratio = C, 1 / float(C), l1_ratio
        model._set_model(coef, intercept, data.classes, None, uses_offset=False)
        return float(scorer(model, X, y, **params))

    return judge


def _compiled_judge(
    scoring: str,
    X: Any,
    targets: NDArray[np.intp],
    n_classes: int,
    weights: Floats | None,
    offsets: Floats | None,
) -> Judge:
    """The two usual scores, without scikit-learn's checks, which cost more than a point's fit."""
    design = Features(X).design()
    flat_offsets = None if offsets is None else offsets.ravel()
    shares = np.full(len(targets), 1 / len(targets)) if weights is None else weights / weights.sum()
    own_class = np.arange(len(targets)) * n_classes + targets

    def judge(coef: Floats, intercept: Floats, C: float, l1_ratio: float) -> float:
        if scoring == "accuracy":
            correct = predict(design, coef, intercept, LABELS, flat_offsets) == targets
            # Counted, not summed in shares, so that equal accuracies tie exactly.
            return float(np.average(correct, weights=weights))
        logs = predict(design, coef, intercept, LOG_PROBABILITIES, flat_offsets).take(own_class)
        return float((np.maximum(logs, _LEAST_LOG_PROBABILITY) * shares).sum())

    return judge


def _take_rows(value: Any, rows: NDArray[np.intp], n_rows: int) -> Any:
    per_row = isinstance(value, list | tuple) or np.ndim(value) > 0
    return np.asarray(value)[rows] if per_row and len(value) == n_rows else value


def scorer_for(scoring: Any, classes: NDArray[Any]) -> Any:
    """A scorer whose metric knows every class, since the rows scored may lack a rare one."""
    scorer = get_scorer(scoring)
    # scikit-learn has no public way to read a scorer's metric, or to add to its arguments.
    metric = getattr(scorer, "_score_func", None)
    accepted = inspect.signature(metric).parameters if metric else ()
    if "labels" not in accepted:
        return scorer
    known: dict[str, Any] = {"labels": classes}
    if len(classes) == 2 and "pos_label" in accepted:
        known["pos_label"] = classes[1]
    scorer = copy.copy(scorer)
    scorer._kwargs = known | scorer._kwargs
    return scorer
