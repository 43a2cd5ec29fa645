"""Convert SciPy's sparse formats to CSR that the core can read."""

from typing import Any

import numpy as np

from logreg_c._core.errors import DataError
from logreg_c._core.sparse import Sparse
from logreg_c._input.numbers import FLOAT32, FLOAT64, float_type, require_numeric

_INTEGERS = (np.dtype(np.int32), np.dtype(np.int64))


def as_csr(X: Any, keep_counts: bool = False) -> Any:
    """X itself if it is such CSR already. Its indices are checked when it becomes a design.

    SciPy's conversions trust the structure of their input and can crash on a corrupt one, so
    every other format is checked first. `keep_counts` leaves int32 and int64 data as it is.
    """
    if X.format == "csr":
        return _readable(X, X.shape[0], keep_counts)
    if X.format == "csc":
        X = _readable(X, X.shape[1])
        try:
            Sparse(X.data, X.indices, X.indptr, X.shape[0])
        except DataError as error:
            raise DataError(f"X is a corrupt CSC matrix. Read as its transpose: {error}") from None
    else:
        try:
            X = _checked(X)
        except ValueError as error:
            raise DataError(f"X is a corrupt {X.format.upper()} matrix: {error}") from None
    return _readable(X.tocsr(), X.shape[0])


def _checked(X: Any) -> Any:
    if X.format == "lil":
        lengths = list(map(len, X.rows))
        if len(lengths) != X.shape[0] or lengths != list(map(len, X.data)):
            raise ValueError("its rows and its data differ in length")
        return X
    # A copy goes through the constructor, which checks all but the indices of blocks.
    X = X.copy()
    if X.format == "bsr":
        X.check_format(full_check=True)
    return X


def _readable(X: Any, n_lines: int, keep_counts: bool = False) -> Any:
    """CSR or CSC with contiguous arrays of the core's types, sharing those that need no change."""
    data, indices, indptr = X.data, X.indices, X.indptr
    if indptr.shape != (n_lines + 1,) or data.ndim != 1 or indices.ndim != 1:
        raise DataError(f"X is a corrupt sparse matrix: its arrays do not fit its shape {X.shape}.")
    index_type = indices.dtype
    native_indices = index_type in _INTEGERS and indptr.dtype == index_type
    if (
        native_indices
        and (
            data.dtype is FLOAT64
            or data.dtype is FLOAT32
            or keep_counts
            and data.dtype in _INTEGERS
        )
        and all((flags := a.flags).c_contiguous and flags.aligned for a in (data, indices, indptr))
    ):
        return X
    require_numeric(data.dtype, "X")
    if index_type.kind not in "iu" or indptr.dtype.kind not in "iu":
        raise DataError("X is a corrupt sparse matrix: its indices are not integers.")
    index_type = index_type if native_indices else np.int64
    converted = type(X)(X.shape)
    converted.data = np.require(data, float_type(data.dtype), ["C", "A"])
    converted.indices = np.require(indices, index_type, ["C", "A"])
    converted.indptr = np.require(indptr, index_type, ["C", "A"])
    return converted


def without_repeats(X: Any) -> Any:
    """Valid CSR with one entry for each position; X itself is left as it is."""
    # A new wrapper, since SciPy caches the answer on the object and the cache can be stale.
    if type(X)((X.data, X.indices, X.indptr), shape=X.shape).has_canonical_format:
        return X
    merged = type(X)((X.data, X.indices, X.indptr), shape=X.shape, dtype=FLOAT64, copy=True)
    merged.sum_duplicates()
    return merged
