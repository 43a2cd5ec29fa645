from typing import Any

from numpy.typing import NDArray

from logreg_c._core.design import Design

class Dense(Design):
    """A native float32 or float64 matrix, read in place unless neither axis has unit stride."""

    def __init__(self, X: NDArray[Any]) -> None: ...
