"""Rows on the workers, behind the interface that the solvers use in memory."""

import pickle
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from dask.delayed import Delayed
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from logreg_c._core.dense import Dense
from logreg_c._core.remote import BlockRows, RemoteRows, count_of, sweep_block
from logreg_c._core.rows import Rows
from logreg_c._dask.blocks import attempt, call, compute, constant, raise_first
from logreg_c._input.features import Features
from logreg_c._input.numbers import Floats

Sums = tuple[Floats, Floats]
# The targets, weights and offsets of a block.
PerRow = tuple[Floats, Floats | None, Floats | None]

_USUAL_SAMPLE = 2**23  # values of X
_LARGEST_SAMPLE = 2**24
_MOST_VALUES_ADDED = 2**20  # by one task, or by the client


class Block(NamedTuple):
    matrix: Delayed
    per_row: Delayed
    start: int
    length: int
    n_weighted: int


class Recipe(NamedTuple):
    """How a worker makes `Rows` of a block: the class count, then calls of their methods."""

    n_classes: int
    steps: tuple[tuple[Any, ...], ...] = ()

    def then(self, *step: Any) -> Recipe:
        return Recipe(self.n_classes, (*self.steps, step))

    def rows(self, matrix: Any, per_row: PerRow, kind: type[Rows] = BlockRows) -> Rows:
        # Arrays that came over the network may be unaligned.
        rest = [None if values is None else np.require(values, None, "A") for values in per_row[1:]]
        rows = kind(
            Features(matrix).design(), np.require(per_row[0], None, "A"), self.n_classes, *rest
        )
        for method, *arguments in self.steps:
            rows = getattr(rows, method)(*arguments)
        return rows


class DaskRows(RemoteRows):
    """Each sweep is one round of tasks. They keep no state, so Dask can run any of them again."""

    def __init__(
        self, blocks: list[Block], recipe: Recipe, n_features: int, n_entries: float, sparse: bool
    ) -> None:
        super().__init__(sum(block.length for block in blocks), n_features, n_entries, sparse)
        self.blocks, self.recipe = blocks, recipe
        self._sample: Rows | None = None

    def sum_blocks(self, task: Any) -> Sums:
        # A Hessian from no more rows than the sample has needs no round.
        if self._sample and getattr(task, "rows_needed", np.inf) <= self._sample.n_rows:
            return sweep_block(self._sample, task)
        order = constant(pickle.dumps((self.recipe, task)))
        sums = [call(_sweep, order, b.matrix, b.per_row, b.start) for b in self.blocks]
        # A fixed tree, so the sum does not depend on which worker finishes first.
        fan = min(max(_MOST_VALUES_ADDED // task.n_totals, 4), 64)
        while len(sums) > fan:
            sums = [call(_add, *sums[at : at + fan]) for at in range(0, len(sums), fan)]
        return _add(*compute(sums))

    def centred(self, centre: Any) -> Rows:
        if not np.any(centre):
            return self
        rows = self._then("centred", centre)
        rows.add_up([count_of(self)])
        return rows

    def restricted(self, columns: NDArray[np.intp]) -> Rows:
        n_entries = self.design.n_entries * len(columns) / self.n_features
        recipe = self.recipe.then("restricted", np.asarray(columns))
        rows = DaskRows(self.blocks, recipe, len(columns), n_entries, self.design.is_sparse)
        rows.add_up([count_of(self)])
        return rows

    def unscored(self) -> Rows:
        rows = self._then("unscored")
        rows.count(2, False)
        return rows

    def of_classes(self, kept: NDArray[np.intp]) -> Rows:
        rows = self._then("of_classes", kept)
        rows.count(len(kept), self.has_offsets)
        return rows

    def typical_rows(self, count: int) -> Any:
        return self._fetch(count).typical_rows(count)

    def sample(self, stride: int) -> Rows:
        """Rows in memory, where a fit takes no rounds; fewer than asked for if that is many."""
        row_size = self.design.n_entries / self.n_rows + 1
        needed = 15 * (self.n_features + 1) * self.total_weight / self.class_totals().min()
        count = min(self.n_weighted / stride, max(_USUAL_SAMPLE / row_size, needed))
        if count * row_size > _LARGEST_SAMPLE:  # A sample without weight is not used.
            nothing = np.zeros(1)
            return Rows(Dense(np.zeros((1, self.n_features))), nothing, self.n_classes, nothing)
        self._sample = self._fetch(int(count))
        return self._sample

    def refuse_unusable(self, limit: float) -> None:
        for bound in (sys.float_info.max, limit):  # NaN first, as in memory.
            check = attempt, _refuse_unusable, constant(self.recipe), bound
            found = compute([call(*check, block.matrix, block.per_row) for block in self.blocks])
            raise_first(found, [block.start for block in self.blocks])

    def _then(self, *step: Any) -> DaskRows:
        design, recipe = self.design, self.recipe.then(*step)
        return DaskRows(self.blocks, recipe, self.n_features, design.n_entries, design.is_sparse)

    def _fetch(self, count: int) -> Rows:
        """`count` rows that have weight, one from each stretch, weighted to stand for it."""
        sizes = np.array([block.n_weighted for block in self.blocks])
        ends = np.cumsum(sizes)
        # Evenly spaced rows could all share one class of data that is sorted in a cycle.
        spots = (np.arange(count) + np.random.default_rng(0).random(count)) * (ends[-1] / count)
        places = np.minimum(spots.astype(np.int64), ends[-1] - 1)
        groups = np.split(places, np.searchsorted(places, ends[:-1]))
        taken = compute(
            [
                call(_take, block.matrix, block.per_row, group - first)
                for block, group, first in zip(self.blocks, groups, ends - sizes)
                if len(group)
            ]
        )
        matrices, *columns = zip(*taken)
        targets, weights, offsets = (None if c[0] is None else np.concatenate(c) for c in columns)
        assert targets is not None
        weights = (np.ones(count) if weights is None else weights) * (ends[-1] / count)
        return self.recipe.rows(_stack(matrices), (targets, weights, offsets), Rows)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def one_thread() -> Any:
    """Dask runs blocks side by side, so each gets one thread, whichever worker has it."""
    return _thread_pools().limit(limits=1)


def _sweep(order: bytes, matrix: Any, per_row: PerRow, start: int) -> Sums:
    recipe, task = pickle.loads(order)  # Our own bytes; each block needs a task to itself.
    task.first_row = start
    with one_thread():
        return sweep_block(recipe.rows(matrix, per_row), task)


def _add(*sums: Sums) -> Sums:
    totals = sums[0][0].copy()
    with np.errstate(all="ignore"):  # The solver looks into totals that are not finite.
        for more, _ in sums[1:]:
            totals += more
    return totals, np.fmax.reduce([peaks for _, peaks in sums])


def _refuse_unusable(recipe: Recipe, limit: float, matrix: Any, per_row: PerRow) -> None:
    recipe.rows(matrix, per_row).refuse_unusable(limit)


def _take(matrix: Any, per_row: PerRow, places: NDArray[np.int64]) -> tuple[Any, ...]:
    targets, weights, offsets = per_row
    rows = places if weights is None else np.flatnonzero(weights)[places]
    return (
        Features(matrix).matrix[rows],
        targets[rows],
        None if weights is None else weights[rows],
        None if offsets is None else offsets.reshape(len(targets), -1)[rows].ravel(),
    )


def _stack(matrices: Sequence[Any]) -> Any:
    if any(map(sp.issparse, matrices)):
        return sp.vstack([sp.csr_array(matrix) for matrix in matrices], format="csr")
    return np.concatenate(matrices)
