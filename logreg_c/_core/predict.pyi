from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.design import Design

SCORES: int  # (n_rows,) for one score, else (n_rows, n_scores)
PROBABILITIES: int  # (n_rows, n_classes)
LOG_PROBABILITIES: int  # (n_rows, n_classes)
LABELS: int  # (n_rows,) class indices; one score of exactly 0 gives class 1

def predict(
    design: Design,
    coef: NDArray[np.float64],
    intercept: NDArray[np.float64],
    output: int,
    offsets: NDArray[np.float64] | None = None,
) -> NDArray[Any]:
    """Score rows with coef (n_scores, n_features; any strides) and a contiguous intercept.

    Wrong shapes raise ValueError. NaN or infinity in X or the model raises DataError.
    """
