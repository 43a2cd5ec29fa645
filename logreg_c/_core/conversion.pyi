from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.design import Design
from logreg_c._core.sparse import Sparse

READABLE: frozenset[np.dtype[Any]]

class Unconverted(Design):
    """A matrix, or a list of its columns: aligned, not empty, and of READABLE types.

    It can be predicted from as it is. For a fit, use `to_array`.
    """

    shape: tuple[int, int]
    def __init__(
        self, values: NDArray[Any] | Sequence[NDArray[Any]], dtype: np.dtype[Any]
    ) -> None: ...
    def to_array(self) -> NDArray[Any]:
        """A copy of type `dtype`, float32 or float64; in Fortran order, if made from columns."""

class Counts(Sparse):
    """CSR whose data is int32 or int64. It can only be predicted from."""
