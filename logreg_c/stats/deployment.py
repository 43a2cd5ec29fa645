"""Hand a fitted model over to `LogisticRegression`, which can be saved and exported."""

import numpy as np

from logreg_c._estimator import LogisticRegression
from logreg_c.stats.model import Model
from logreg_c.stats.summary import separation_note


def to_estimator(model: Model) -> LogisticRegression:
    if model.separation is not None:
        raise ValueError(f"This model cannot be deployed. {separation_note(model)}")
    encoder, sample = model.study.encoder, model.study.sample
    first = int(encoder.has_intercept)
    if len(encoder.columns) == first:
        raise ValueError("An estimator needs a column, and this model has only an intercept.")

    classes = np.array(model.study.outcome.classes)
    order = np.argsort(classes)
    rows = sample.by_class(np.nan_to_num(model.spread(model.coefficients)))[order]
    rows = rows[1:] - rows[0] if len(classes) == 2 else rows - rows.mean(axis=0)
    if sample.offsets is not None and order[0] != 0:
        raise ValueError(
            f"The estimator models {classes[0]}, the later class, so the offset would change "
            "sign. Fit a 0/1 outcome, as in I(y == 'label'), and convert that."
        )

    estimator = LogisticRegression(C=np.inf, fit_intercept=encoder.has_intercept)
    names = np.array(encoder.columns[first:], dtype=object) if encoder.has_names else None
    coef, intercept = rows[:, first:].copy(), first * rows[:, 0]
    estimator._set_model(coef, intercept, classes[order], names, sample.offsets is not None)
    estimator.n_samples_seen_ = sample.rows(sample.X).total_weight
    return estimator
