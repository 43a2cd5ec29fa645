from typing import Any

from numpy.typing import NDArray

from logreg_c._core.design import Design

class Sparse(Design):
    """CSR with contiguous float32 or float64 data, and int32 or int64 indices and indptr.

    Indices may be unsorted or repeated. A corrupt structure raises DataError.
    """

    def __init__(
        self, data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any], n_features: int
    ) -> None: ...
