from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.rows import Rows

Sums = tuple[NDArray[np.float64], NDArray[np.float64]]

class Count(NamedTuple):
    """The census of some rows, in a form that can travel."""

    n_classes: int
    n_scores: int
    has_offsets: bool
    census: NDArray[np.float64]
    class_totals: NDArray[np.float64]
    total_weight: float
    n_weighted: float
    lightest: float

class RemoteRows(Rows):
    """Rows that hold only their shape and their census.

    A subclass supplies `sum_blocks`, overrides every method of `Rows` that reads the design, and
    calls `count` or `add_up` before it is used.
    """

    def __init__(self, n_rows: int, n_features: int, n_entries: float, is_sparse: bool) -> None: ...
    def count(self, n_classes: int, has_offsets: bool) -> None:
        """Take the census, which is one sweep."""

    def add_up(self, counts: list[Count]) -> None:
        """Take the census from those of the blocks, without a sweep."""

    def sum_blocks(self, task: Any) -> Sums:
        """`sweep_block` on every block: the sum of the totals, and the largest of each peak."""

class BlockRows(Rows):
    """Rows that take no census: they can be swept, but their values must be known to be valid."""

def count_of(rows: Rows) -> Count: ...
def sweep_block(rows: Rows, task: Any) -> Sums:
    """The totals and the two peaks of a task."""
