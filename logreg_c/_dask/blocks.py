"""Collections as lists of blocks of whole rows, and the running of work on them."""

import re
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import scipy.sparse as sp
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from logreg_c._input.features import Features, is_dask, shape_error
from logreg_c._input.numbers import as_array
from logreg_c._input.per_row import length_error

# Local schedulers cannot spill to disk, so a larger array is computed afresh in each round.
_MOST_BYTES_KEPT = 2**30
# A wide model has to travel in the graph: scattered data would not outlive its worker.
_LARGE_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "1TB"}


class Failure(NamedTuple):
    """Bad input, returned rather than raised, so that the first block at fault is reported."""

    error: Exception


@dataclass
class Split:
    """A collection as blocks of whole rows."""

    blocks: list[Delayed]
    known_lengths: list[int] | None

    def lengths(self) -> list[int]:
        return self.known_lengths or compute([call(block_length, block) for block in self.blocks])


def call(function: Callable[..., Any], *arguments: Any) -> Delayed:
    return dask.delayed(function, pure=False)(*arguments)


def constant(value: Any) -> Delayed:
    """A value that is put in the graph once, as it is, however many tasks use it."""
    return dask.delayed(value, traverse=False, pure=False)


def compute(values: Sequence[Any]) -> list[Any]:
    with dask.config.set(_LARGE_GRAPHS):
        return list(dask.compute(*values, optimize_graph=False))


def persist(values: Sequence[Any]) -> list[Any]:
    with dask.config.set(_LARGE_GRAPHS):
        return list(dask.persist(*values, optimize_graph=False))


def persist_together(*values: Any) -> list[Any]:
    """Persist each `Split`, such that what they share is computed once."""
    held = iter(persist([b for value in values if isinstance(value, Split) for b in value.blocks]))
    return [
        Split([next(held) for _ in value.blocks], value.known_lengths)
        if isinstance(value, Split)
        else value
        for value in values
    ]


def can_keep(X: Any) -> bool:
    """Whether to hold the blocks of X between rounds."""
    on_cluster = hasattr(dask.base.get_scheduler(), "__self__")  # A method of a Client.
    if on_cluster or not isinstance(X, da.Array) or not isinstance(X._meta, np.ndarray):
        return True
    return not X.nbytes > _MOST_BYTES_KEPT  # NaN if the size is unknown.


def with_whole_rows(values: Any) -> Any:
    if not isinstance(values, da.Array) or values.ndim != 2:
        return values
    if np.isnan(values.shape[1]):
        values = values.copy().compute_chunk_sizes()
    return values.rechunk({1: -1})


def named_columns(X: Any) -> Features:
    """One empty row, with the columns of X."""
    if X.ndim != 2:
        raise shape_error(X.shape if isinstance(X, da.Array) else (np.nan,))
    features = Features(sp.csr_array((1, X.shape[1])))
    if not isinstance(X, da.Array):
        features.columns = X.columns.tolist()
    return features


def split(*values: Any) -> list[Any]:
    """Each Dask collection as a `Split`, and anything else as it is."""
    frames = [value for value in values if is_dask(value) and not isinstance(value, da.Array)]
    parts = iter(_split_frames(frames) if frames else [])
    return [
        _split_array(value)
        if isinstance(value, da.Array)
        else next(parts)
        if is_dask(value)
        else value
        for value in values
    ]


def _split_array(array: da.Array) -> Split:
    # Optimising would drop the futures that keep a persisted array alive.
    blocks = list(with_whole_rows(array).to_delayed(optimize_graph=False).ravel())
    return Split(blocks, None if np.isnan(array.shape[0]) else list(array.chunks[0]))


def _split_frames(frames: list[Any]) -> list[Split]:
    """Optimised apart, X and y would each get a shuffle of their own, and lose their pairing."""
    plan = dask.base.collections_to_expr(frames).optimize()
    layer = f"frames-{uuid.uuid4().hex}"
    graph = HighLevelGraph.from_collections(layer, plan.__dask_graph__())
    return [
        Split([Delayed(key, graph, layer=layer) for key in keys], None)
        for keys in plan.__dask_keys__()
    ]


def starts_of(lengths: Sequence[int]) -> list[int]:
    return [0, *accumulate(lengths)][:-1]


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (ValueError, TypeError) as error:
        return Failure(error)


def renumbered(error: Exception, first_row: int) -> Exception:
    """An error about a block, with its row counted from the start of the collection."""
    message = re.sub(r"\brow (\d+)", lambda row: f"row {first_row + int(row[1])}", str(error))
    error.args = (message,)
    return error


def raise_first(results: Sequence[Any], starts: Sequence[int]) -> None:
    for result, start in zip(results, starts):
        if isinstance(result, Failure):
            raise renumbered(result.error, start)


def is_one_value(values: Any) -> bool:
    """Whether this is None or a number, which serves every row."""
    return values is None or np.isscalar(values) or getattr(values, "ndim", None) == 0


def block_length(block: Any) -> int:
    return int(block.shape[0])


def recut(
    blocks: Sequence[Delayed], given: Sequence[int], wanted: Sequence[int], name: str
) -> list[Delayed]:
    """The same rows, in blocks of the `wanted` lengths."""
    if sum(given) != sum(wanted):
        raise length_error(name, sum(given), sum(wanted))
    if list(given) == list(wanted):
        return list(blocks)
    starts, ends = starts_of(given), list(accumulate(given))
    result = []
    for start, length in zip(starts_of(wanted), wanted):
        first = min(bisect_right(ends, start), len(blocks) - 1)
        last = max(first, bisect_left(ends, start + length))
        result.append(call(_join, start - starts[first], length, *blocks[first : last + 1]))
    return result


def _join(skipped: int, length: int, *blocks: Any) -> Any:
    pieces = []
    for block in blocks:
        pieces.append(np.asarray(block)[skipped : skipped + length])
        skipped, length = 0, length - len(pieces[-1])
    return np.concatenate([piece for piece in pieces if len(piece)] or pieces)


def aligned(values: Any, name: str, lengths: Sequence[int]) -> list[Any]:
    """What goes with each block of X, given None, one number, or a value for each row."""
    if is_one_value(values):
        return [values] * len(lengths)
    parts = as_split(values, name, lengths)
    return recut(parts.blocks, parts.lengths(), lengths, name)


def as_split(values: Any, name: str, lengths: Sequence[int]) -> Split:
    """Values in memory are cut to these lengths."""
    [values] = split(values)
    if isinstance(values, Split):
        return values
    array = as_array(values, name)
    if len(array) != sum(lengths):
        raise length_error(name, len(array), sum(lengths))
    return Split(list(map(constant, np.split(array, starts_of(lengths)[1:]))), list(lengths))
