"""The part of an estimator that predicts, checked for every way in or out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._input.numbers import Floats


@dataclass(frozen=True)
class Fitted:
    """Finite numbers of matching shapes, which may share memory with the model."""

    coef: Floats
    intercept: Floats
    classes: NDArray[Any]
    feature_names: NDArray[Any] | None
    uses_offset: bool


def read_fitted(model: Any) -> Fitted:
    """Collect a model's predicting attributes, which a user or a file may have set wrongly."""
    coef, intercept = model._coefficients()
    for name, values in (("coef_", coef), ("intercept_", intercept)):
        if not np.isfinite(values).all():
            raise ValueError(f"{name} must hold finite numbers only.")
    classes = np.asarray(model.classes_)
    if classes.ndim != 1 or len(classes) < 2 or len(set(classes.tolist())) != len(classes):
        raise ValueError("classes_ must list two or more different labels.")

    n_features = coef.shape[1]
    if n_features == 0 or getattr(model, "n_features_in_", n_features) != n_features:
        raise ValueError(f"n_features_in_ does not match the {n_features} columns of coef_.")
    names = None
    if hasattr(model, "feature_names_in_"):
        names = np.asarray(model.feature_names_in_, dtype=object)
        if names.shape != (n_features,) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"feature_names_in_ must be {n_features} strings.")
    uses_offset = getattr(model, "uses_offset_", False)
    if not isinstance(uses_offset, bool | np.bool_):
        raise ValueError(f"uses_offset_ must be True or False, not {uses_offset!r}.")
    return Fitted(coef, intercept, classes, names, bool(uses_offset))
