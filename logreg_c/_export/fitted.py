"""The part of an estimator that predicts, checked once for every way in or out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted


@dataclass(frozen=True)
class Fitted:
    """Finite numbers of matching shapes. `coef` is dense or CSR, (n_scores, n_features)."""

    coef: Any
    intercept: NDArray[np.float64]
    classes: NDArray[Any]
    feature_names: NDArray[Any] | None
    uses_offset: bool


def read_fitted(model: Any) -> Fitted:
    """Collect a model's predicting attributes, which a user or a file may have set wrongly."""
    check_is_fitted(model)
    classes = np.asarray(model.classes_)
    if classes.ndim != 1 or len(classes) < 2 or len(set(classes.tolist())) != len(classes):
        raise ValueError("classes_ must list two or more different labels.")
    n_scores = 1 if len(classes) == 2 else len(classes)
    n_features = model.n_features_in_
    if not isinstance(n_features, int | np.integer) or n_features < 1:
        raise ValueError(f"n_features_in_ must be a positive integer, not {n_features!r}.")

    coef = model.coef_.tocsr() if sparse.issparse(model.coef_) else np.asarray(model.coef_)
    coef = _checked("coef_", coef, (n_scores, int(n_features)))
    intercept = _checked("intercept_", np.atleast_1d(model.intercept_), (n_scores,))

    names = getattr(model, "feature_names_in_", None)
    if names is not None:
        names = np.asarray(names, dtype=object)
        if names.shape != (n_features,) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"feature_names_in_ must be {n_features} strings.")
    uses_offset = getattr(model, "uses_offset_", False)
    if not isinstance(uses_offset, bool | np.bool_):
        raise ValueError(f"uses_offset_ must be True or False, not {uses_offset!r}.")
    return Fitted(coef, intercept, classes, names, bool(uses_offset))


def _checked(name: str, numbers: Any, shape: tuple[int, ...]) -> Any:
    """A float64 copy of a dense or CSR array."""
    if numbers.shape != shape:
        raise ValueError(
            f"{name} has shape {numbers.shape}, but the classes and features call for {shape}."
        )
    if sparse.issparse(numbers):
        numbers.check_format(full_check=True)
    values = numbers.data if sparse.issparse(numbers) else numbers
    if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise ValueError(f"{name} must hold finite numbers only.")
    return numbers.astype(np.float64)
