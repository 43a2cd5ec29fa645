"""The two ends of a sweep over rows that live elsewhere."""

from collections import namedtuple

import numpy as np

from logreg_c._core.design cimport Design
from logreg_c._core.memory cimport Buffer, new_buffer
from logreg_c._core.rows cimport Rows
from logreg_c._core.sweep cimport Task

Count = namedtuple(
    "Count", "n_classes n_scores has_offsets census class_totals total_weight n_weighted lightest",
    module=__name__,
)


cdef class RemoteRows(Rows):
    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_features, double n_entries, bint is_sparse):
        self.design = Design()
        self.design.n_rows = self.n_rows = n_rows
        self.design.n_features = self.n_features = n_features
        self.design.n_entries, self.design.is_sparse = n_entries, is_sparse
        self.remote, self.stride, self.space = True, 1, new_buffer()

    def count(self, Py_ssize_t n_classes, bint has_offsets):
        self.n_classes, self.n_scores = n_classes, 1 if n_classes == 2 else n_classes
        self.has_offsets = has_offsets
        self.take_census()

    def add_up(self, counts):
        first = counts[0]
        self.n_classes, self.n_scores = first.n_classes, first.n_scores
        self.has_offsets = first.has_offsets
        self.census = Buffer(sum([count.census for count in counts]).tobytes())
        self.total_weight = sum([count.total_weight for count in counts])
        self.n_weighted = sum([count.n_weighted for count in counts])
        self.lightest = min([count.lightest for count in counts])

    def run_remotely(self, Task task):
        totals, peaks = self.sum_blocks(task)
        cdef Buffer out = new_buffer()
        out.resize(task.n_totals)
        np.asarray(out)[:] = totals
        return out, tuple(peaks)


cdef class BlockRows(Rows):
    cdef int take_census(self) except -1:
        return 0


def count_of(Rows rows not None):
    return Count(
        rows.n_classes, rows.n_scores, rows.has_offsets, np.array(rows.census), rows.class_totals(),
        rows.total_weight, rows.n_weighted, rows.lightest,
    )


def sweep_block(Rows rows not None, Task task not None):
    cdef double *totals
    with nogil:
        totals = rows.run(task)
    return np.array(<double[:task.n_totals]>totals), np.array([rows.peaks[0], rows.peaks[1]])
