from typing import Any

from numpy.typing import NDArray

class Design:
    """X behind one interface. It is never written, so several fits may share a design."""

    n_rows: int
    n_features: int
    n_entries: float
    is_sparse: bool

class Dense(Design):
    """A native float32 or float64 matrix, read in place unless neither axis has unit stride."""

    def __init__(self, X: NDArray[Any]) -> None: ...

class Sparse(Design):
    """CSR with contiguous float32 or float64 data, and int32 or int64 indices and indptr.

    Indices may be unsorted or repeated. A corrupt structure raises DataError.
    """

    def __init__(
        self, data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any], n_features: int
    ) -> None: ...
