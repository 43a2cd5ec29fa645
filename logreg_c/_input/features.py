"""X, in whatever form it came, as a matrix that the core can read and the labels of its columns."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.conversion import Counts, Unconverted
from logreg_c._core.dense import Dense
from logreg_c._core.design import Design
from logreg_c._core.errors import DataError
from logreg_c._core.sparse import Sparse
from logreg_c._input.frames import from_pandas, from_polars
from logreg_c._input.numbers import (
    FLOAT32,
    FLOAT64,
    as_array,
    float_type,
    is_readable,
    objects_to_floats,
    require_numeric,
)
from logreg_c._input.sparse import as_csr

_MOST_LISTED = 8
# With fewer, NumPy's conversion is over before the core's is set up.
_MANY_VALUES = 2**16
_MANY_ROWS = 1000


class Features:
    """A non-empty float32 or float64 `matrix` (an array, or CSR), copied only if it must be.

    `columns` holds the labels of a frame's columns, and is None for other input. With
    `predicting`, a large matrix of other numbers stays `Unconverted`, and CSR keeps its integers.
    """

    __slots__ = ("columns", "matrix")

    def __init__(self, X: Any, predicting: bool = False) -> None:
        self.columns: list[Any] | None = None
        if type(X) is not np.ndarray:
            X, self.columns = _unwrap(X)
        shape = X.shape
        if len(shape) != 2 or 0 in shape:
            raise shape_error(shape)
        if type(X) is np.ndarray:
            if not ((X.dtype is FLOAT64 or X.dtype is FLOAT32) and X.flags.aligned):
                X = _as_floats(X)
        elif type(X) is not Unconverted:
            X = as_csr(X, predicting)
        self.matrix: Any = X.to_array() if type(X) is Unconverted and not predicting else X

    def design(self) -> Design:
        """The matrix as the core reads it. This checks the structure of CSR."""
        X = self.matrix
        if type(X) is np.ndarray:
            return Dense(X)
        if isinstance(X, Design):
            return X
        storage = Counts if X.data.dtype.kind == "i" else Sparse
        return storage(X.data, X.indices, X.indptr, X.shape[1])

    def names(self) -> NDArray[np.object_] | None:
        """The labels as scikit-learn's `feature_names_in_`, if they are strings."""
        if self.columns is None:
            return None
        are_text = {issubclass(kind, str) for kind in set(map(type, self.columns))}
        if len(are_text) > 1:
            raise TypeError(
                "Feature names are only supported if all input features have string names, but "
                "X mixes strings with other labels. Use X.columns = X.columns.astype(str)."
            )
        return np.array(self.columns, dtype=object) if True in are_text else None

    def describe(self, positions: list[int]) -> str:
        """Name columns for a message: "column 3", or "columns 'age', 'income'"."""
        shown = positions[:_MOST_LISTED]
        labels = [repr(self.columns[j]) if self.columns else str(j) for j in shown]
        rest = f" and {len(positions) - len(shown)} more" if len(positions) > len(shown) else ""
        return f"column{'s' * (len(positions) > 1)} {', '.join(labels)}{rest}"

    def name_column(self, error: DataError) -> None:
        """Add the label of the column at fault to an error from the core."""
        if error.column is not None and self.columns is not None:
            sentence = str(error).rstrip(".")
            error.args = (f"{sentence}. Column {error.column} is {self.columns[error.column]!r}.",)
            error.column = None


def is_dask(X: Any) -> bool:
    return type(X) is not np.ndarray and type(X).__module__.startswith("dask.")


def _unwrap(X: Any) -> tuple[Any, list[Any] | None]:
    """A dense or sparse matrix, and the labels of its columns."""
    modules = sys.modules
    if "scipy.sparse" in modules and modules["scipy.sparse"].issparse(X):
        return X, None
    if (arrow := modules.get("pyarrow")) and isinstance(X, arrow.Table | arrow.RecordBatch):
        X = X.to_pandas()
    if "pandas" in modules and isinstance(X, modules["pandas"].DataFrame):
        return from_pandas(X), X.columns.tolist()
    if "polars" in modules and isinstance(X, modules["polars"].DataFrame):
        return from_polars(X), X.columns
    if is_dask(X):
        raise TypeError(
            "X is a Dask collection, which only LogisticRegression.fit, regularization_path and "
            "the predict methods take. Pass X.compute(), if that fits in memory."
        )
    return as_array(X, "X"), None


def _as_floats(X: NDArray[Any]) -> NDArray[Any] | Unconverted:
    if X.dtype.kind == "O":
        columns = [objects_to_floats(column, f"Column {j} of X") for j, column in enumerate(X.T)]
        return np.array(columns).T
    require_numeric(X.dtype, "X")
    dtype = float_type(X.dtype)
    # An unpickled array has an equal dtype that is not the same object; a view mends that.
    if X.dtype == dtype and X.flags.aligned:
        return X.view(dtype)
    if X.size >= _MANY_VALUES and is_readable(X):
        if X.flags.c_contiguous:
            return Unconverted(X, dtype)
        if X.flags.f_contiguous and len(X) >= _MANY_ROWS:
            return Unconverted(list(X.T), dtype)
    return X.astype(dtype)


def shape_error(shape: tuple[float, ...]) -> ValueError:
    if len(shape) != 2:
        return ValueError(
            f"X must have two dimensions, rows by features, but has shape {shape}. Reshape your "
            "data with X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
    lacking = "sample" if shape[0] == 0 else "feature"
    return ValueError(
        f"X is empty: it has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required."
    )
