from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.design import Design

class Rows:
    """A design with its targets, weights and offsets: contiguous float64, never copied or written.

    Two classes have one score and targets from 0 to 1, fractions included. More classes have one
    score each, and targets 0 .. n_classes - 1. Offsets are flat, row by row: n_rows * n_scores.
    Wrong lengths, no rows, and bad targets, weights or offsets raise DataError. A row of zero
    weight has no effect.
    """

    n_rows: int
    n_features: int
    n_classes: int
    n_scores: int
    arrays: tuple[Any, Any, Any]  # targets, weights, offsets
    design: Design
    has_offsets: bool
    remote: bool
    total_weight: float
    n_weighted: float  # the number of rows with weight
    def __init__(
        self,
        design: Design,
        targets: NDArray[np.float64],
        n_classes: int,
        weights: NDArray[np.float64] | None = None,
        offsets: NDArray[np.float64] | None = None,
    ) -> None: ...
    def class_totals(self) -> NDArray[np.float64]:
        """The summed weight of each class."""

    def typical_rows(self, count: int) -> Any: ...
    def centred(self, centre: Any) -> Rows: ...
    def refuse_unusable(self, limit: float) -> None: ...
