"""Python values as strict JSON, and back.

None, booleans, integers, finite floats, strings and lists are themselves. Any other value is an
object whose "type" names one of `_DECODERS`. Decoding builds those types and nothing else.
"""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|object|T|[US]\d{1,6}|[Mm]8\[\w+\]")
# For each kind of dtype, the Python types of its elements. Times are stored as integers.
_ELEMENT_TYPES: dict[str, set[type]] = {
    "b": {bool},
    "f": {float, int},
    "S": {bytes},
    **{kind: {str} for kind in "UT"},
    **{kind: {int} for kind in "iuMm"},
}
_SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)


def _splitters() -> dict[str, type]:
    from sklearn import model_selection  # only a saved search needs it, and it is slow to import

    return {name: getattr(model_selection, name) for name in _SPLITTERS}


def encode(value: Any) -> Any:
    """Turn a value into what `json.dumps` can write. Raises TypeError if it is not data."""
    if isinstance(value, np.generic):
        return {**_encode_array(np.asarray(value)), "type": "scalar"}
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    # A range is spelt out: as a type of its own, a few bytes of it could hang the reader.
    if isinstance(value, list | range):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"type": "tuple", "items": encode(list(value))}
    if isinstance(value, bytes):
        return {"type": "bytes", "hex": value.hex()}
    if sparse.issparse(value):
        return _encode_sparse(value)
    if isinstance(value, Mapping) or _is_labelled_series(value):
        # JSON's own keys can only be strings, and class labels need not be.
        return {"type": "dict", "items": [[encode(k), encode(v)] for k, v in value.items()]}
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value))
    if isinstance(value, np.random.RandomState):
        return {"type": "RandomState", "state": encode(value.get_state())}
    if type(value) in _splitters().values():
        return _encode_splitter(value)
    raise TypeError(f"a value of type {type(value).__name__} is not plain data")


def decode(node: Any) -> Any:
    """The inverse of `encode`."""
    if isinstance(node, list):
        return [decode(item) for item in node]
    if not isinstance(node, dict):
        return node
    fields = {key: decode(item) for key, item in node.items()}
    kind = fields.pop("type", None)
    if kind not in _DECODERS:
        raise ValueError(f"unknown type of value {kind!r}")
    return _DECODERS[kind](**fields)


def _is_labelled_series(value: Any) -> bool:
    """A pandas Series indexed by name, which means what a dict does."""
    return hasattr(value, "items") and all(isinstance(key, str) for key, _ in value.items())


def _encode_array(array: NDArray[Any]) -> dict[str, Any]:
    kind = array.dtype.kind
    dtype = "T" if kind == "T" else array.dtype.str[1:] if kind in "USMm" else array.dtype.name
    if not _DTYPE.fullmatch(dtype):
        raise TypeError(f"an array of dtype {array.dtype} is not plain data")
    values = (array.astype(np.int64) if kind in "Mm" else array).ravel().tolist()
    if kind in "OS" or (kind == "f" and not np.isfinite(array).all()):
        values = encode(values)
    return {"type": "array", "dtype": dtype, "shape": list(array.shape), "values": values}


def _decode_array(dtype: str, shape: list[int], values: list[Any]) -> NDArray[Any]:
    if not _DTYPE.fullmatch(dtype):
        raise ValueError(f"unknown dtype {dtype!r}")
    if not isinstance(values, list) or len(values) != math.prod(map(int, shape)):
        raise ValueError(f"an array's values do not fill its shape {shape}")
    kind = np.dtype(dtype).kind
    if kind == "O":
        return np.fromiter(values, dtype=object, count=len(values)).reshape(shape)
    # NumPy would turn 1.5 into an integer, or cut a string short, without a word.
    if set(map(type, values)) <= _ELEMENT_TYPES[kind]:
        array = np.array(values, dtype=dtype)
        if kind not in "USiu" or array.tolist() == values:
            return array.reshape(shape)
    raise ValueError(f"an array's values do not fit its dtype {dtype}")


def _encode_sparse(matrix: Any) -> dict[str, Any]:
    rows = matrix.tocsr()
    return {
        "type": "csr_matrix" if sparse.isspmatrix(matrix) else "csr_array",
        "shape": [int(size) for size in rows.shape],
        **{part: encode(getattr(rows, part)) for part in ("data", "indices", "indptr")},
    }


def _decode_sparse(container: type, shape: list[int], data: Any, indices: Any, indptr: Any) -> Any:
    indices, indptr = np.asarray(indices), np.asarray(indptr)
    # SciPy's own check rounds indices, drops spare values, and skips indptr if it ends in 0.
    if (
        not indices.dtype.kind == indptr.dtype.kind == "i"
        or indptr[-1] != len(data)
        or (indptr[1:] < indptr[:-1]).any()
    ):
        raise ValueError("a sparse matrix's indices do not match its values")
    matrix = container((data, indices, indptr), shape=tuple(shape))
    matrix.check_format(full_check=True)
    return matrix


def _encode_splitter(splitter: Any) -> dict[str, Any]:
    # The repeated splitters keep some of their arguments in `cvargs`.
    held = vars(splitter) | getattr(splitter, "cvargs", {})
    arguments = {name: held[name] for name in inspect.signature(type(splitter)).parameters}
    return {"type": "splitter", "name": type(splitter).__name__, "arguments": encode(arguments)}


def _decode_random_state(state: Any) -> np.random.RandomState:
    # NumPy reads its table at this position unchecked.
    if not 0 <= state[2] <= len(state[1]) == 624:
        raise ValueError("a random state is corrupt")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


_DECODERS: dict[str, Callable[..., Any]] = {
    "array": _decode_array,
    "bytes": lambda hex: bytes.fromhex(hex),
    "csr_array": lambda **fields: _decode_sparse(sparse.csr_array, **fields),
    "csr_matrix": lambda **fields: _decode_sparse(sparse.csr_matrix, **fields),
    "dict": lambda items: dict(items),
    "float": lambda value: float(value),
    "RandomState": _decode_random_state,
    "scalar": lambda **fields: _decode_array(**fields)[()],
    "splitter": lambda name, arguments: _splitters()[name](**arguments),
    "tuple": lambda items: tuple(items),
}
