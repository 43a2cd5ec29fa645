"""Where Dask collections become rows that a solver can use."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from logreg_c._core.dense import Dense
from logreg_c._core.remote import Count, count_of
from logreg_c._core.rows import Rows
from logreg_c._dask.blocks import (
    Split,
    aligned,
    as_split,
    attempt,
    block_length,
    call,
    can_keep,
    compute,
    constant,
    named_columns,
    persist,
    persist_together,
    raise_first,
    recut,
    split,
    starts_of,
    with_whole_rows,
)
from logreg_c._dask.rows import Block, DaskRows, PerRow, Recipe, one_thread
from logreg_c._input.features import Features, shape_error
from logreg_c._input.labels import encode_labels, targets_among
from logreg_c._input.numbers import Floats
from logreg_c._input.per_row import as_offsets, as_weights, class_weights, weigh_by_class
from logreg_c._input.sparse import without_repeats
from logreg_c._training import Options, TrainingSet, check_class_count


class Survey(NamedTuple):
    """What the client needs to know of a block of X."""

    n_features: int
    n_entries: float
    is_sparse: bool
    is_copied: bool  # Reading it takes a conversion, which is better made once.


class DaskTrainingSet(TrainingSet):
    """Data on the workers. `features` is an empty row, which only names the columns."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, offset: Any, options: Options) -> None:
        X = with_whole_rows(X)
        self.features = named_columns(X)
        self.feature_names = self.features.names()
        n_features, keep = self.features.matrix.shape[1], can_keep(X)
        X, y, sample_weight, offset = split(X, y, sample_weight, offset)
        held, y, sample_weight, offset = persist_together(
            X if keep else None, y, sample_weight, offset
        )
        X = held or X
        if not isinstance(y, Split):
            classes, targets = encode_labels(y)
            y = as_split(classes.take(targets.astype(np.intp)), "y", X.lengths())
        matrices, labels = X.blocks, y.blocks

        found = compute(
            [call(_measured, _survey, matrix, options.standardize) for matrix in matrices]
            + [call(_measured, _distinct, block) for block in labels]
        )
        lengths, surveys = _checked(found[: len(matrices)])
        if not surveys:
            raise shape_error((0, n_features))
        if widths := {survey.n_features for survey in surveys} - {n_features}:
            raise ValueError(f"X should have {n_features} columns, but a block has {min(widths)}.")
        y_lengths, distinct = _checked(found[len(matrices) :])
        labels = recut(labels, y_lengths, lengths, "y")
        self.classes = encode_labels(np.concatenate(distinct))[0]
        n_classes = len(self.classes)
        check_class_count(self.classes, sum(lengths), options.solver)

        if any(survey.is_copied for survey in surveys):
            matrices = [call(_converted, matrix, options.standardize) for matrix in matrices]
            matrices = persist(matrices) if keep else matrices
        weights = aligned(sample_weight, "sample_weight", lengths)
        offsets = aligned(offset, "offset", lengths)
        filled = np.flatnonzero(lengths).tolist()
        starts = np.take(starts_of(lengths), filled).tolist()
        known = constant(self.classes)
        per_row = [
            call(attempt, _per_row, known, labels[i], weights[i], offsets[i]) for i in filled
        ]
        per_row, counts = _counted(per_row, starts, n_classes)
        if options.class_weight is not None:
            totals = np.sum([count.class_totals for count in counts], axis=0)
            by_class = class_weights(options.class_weight, self.classes, totals)
            per_row = [call(_reweighted, values, by_class) for values in per_row]
            per_row, counts = _counted(per_row, starts, n_classes)

        blocks = [
            Block(matrices[i], values, start, lengths[i], int(count.n_weighted))
            for i, values, start, count in zip(filled, per_row, starts, counts)
        ]
        n_entries = sum(survey.n_entries for survey in surveys)
        sparse = any(survey.is_sparse for survey in surveys)
        self._rows = DaskRows(blocks, Recipe(n_classes), n_features, n_entries, sparse)
        self._rows.add_up(counts)
        self.has_offsets = bool(counts[0].has_offsets)

    def rows(self, repeats: NDArray[Any] | None = None) -> Rows:
        assert repeats is None, "cross-validation does not take Dask collections"
        return self._rows


def _measured(function: Any, block: Any, *arguments: Any) -> tuple[int, Any]:
    length = block_length(block)
    return length, attempt(function, block, *arguments) if length else None


def _checked(found: list[tuple[int, Any]]) -> tuple[list[int], list[Any]]:
    """The length of every block, and what was found in those that have rows."""
    lengths, results = [length for length, _ in found], [result for _, result in found]
    raise_first(results, starts_of(lengths))
    return lengths, [result for result in results if result is not None]


def _survey(block: Any, standardize: bool) -> Survey:
    with one_thread():
        matrix = _converted(block, standardize)
        design = Features(matrix).design()
    if design.is_sparse:
        copied = not (sp.issparse(block) and np.may_share_memory(matrix.data, block.data))
    else:
        copied = not isinstance(block, np.ndarray) or not np.may_share_memory(matrix, block)
    return Survey(design.n_features, design.n_entries, design.is_sparse, copied)


def _converted(block: Any, standardize: bool) -> Any:
    if block_length(block) == 0:
        return None
    features = Features(block)
    if isinstance(features.matrix, np.ndarray):
        has_unit_stride = features.matrix.itemsize in features.matrix.strides
        return features.matrix if has_unit_stride else np.ascontiguousarray(features.matrix)
    features.design()  # Checks the structure, before SciPy walks it.
    return without_repeats(features.matrix) if standardize else features.matrix


def _distinct(labels: Any) -> NDArray[Any]:
    with one_thread():
        return encode_labels(labels)[0]


def _per_row(classes: NDArray[Any], labels: Any, weights: Any, offsets: Any) -> PerRow:
    with one_thread():
        targets = targets_among(labels, classes)
    n_rows = len(targets)
    return targets, as_weights(weights, n_rows), as_offsets(offsets, n_rows, len(classes))


def _reweighted(per_row: PerRow, by_class: Floats) -> PerRow:
    targets, weights, offsets = per_row
    return targets, weigh_by_class(by_class, targets, weights), offsets


def _counted(
    per_row: list[Any], starts: list[int], n_classes: int
) -> tuple[list[Any], list[Count]]:
    """Keep the values on the workers, and check them."""
    per_row = persist(per_row)
    counts = compute([call(attempt, _count, values, n_classes) for values in per_row])
    raise_first(counts, starts)
    return per_row, counts


def _count(per_row: Any, n_classes: int) -> Count:
    raise_first([per_row], [0])
    targets, weights, offsets = per_row
    with one_thread():
        rows = Rows(Dense(targets[:, None]), targets, n_classes, weights, offsets)
    return count_of(rows)
