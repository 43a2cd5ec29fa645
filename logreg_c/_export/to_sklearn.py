"""A fitted model as scikit-learn's own class."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg_c._export.fitted import read_fitted
from logreg_c._parameters import penalty_of
from logreg_c._spellings import SKLEARN_HAS_ALPHA

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression


def convert(model: Any) -> LogisticRegression:
    """Copy the fit, with the settings under which scikit-learn would use the same penalty."""
    # Importing scikit-learn's linear models is slow, and nothing else of ours needs them.
    from sklearn.linear_model import LogisticRegression

    fitted = read_fitted(model)
    if fitted.uses_offset:
        raise ValueError(
            "This model was fitted with an offset, which scikit-learn's LogisticRegression cannot "
            "take, so its probabilities would differ. Use save() or to_c() instead."
        )
    C, l1_ratio = _penalty(model)
    converted = LogisticRegression(
        **({"alpha": 1 / C} if SKLEARN_HAS_ALPHA else {"C": C}),
        l1_ratio=l1_ratio,
        solver="saga" if l1_ratio > 0 else "lbfgs",
        fit_intercept=model.fit_intercept,
        class_weight=copy.deepcopy(model.class_weight),
    )
    converted.coef_ = fitted.coef.copy()
    converted.intercept_ = fitted.intercept.copy()
    converted.classes_ = fitted.classes.copy()
    converted.n_features_in_ = fitted.coef.shape[1]
    converted.n_iter_ = np.array([np.max(getattr(model, "n_iter_", 0))], dtype=np.int32)
    if SKLEARN_HAS_ALPHA:
        converted.solver_ = converted.solver
    if fitted.feature_names is not None:
        converted.feature_names_in_ = fitted.feature_names.copy()
    return converted


def _penalty(model: Any) -> tuple[float, float]:
    if hasattr(model, "C_"):
        return float(np.ravel(model.C_)[0]), float(np.ravel(model.l1_ratio_)[0] or 0.0)
    return penalty_of(model)
