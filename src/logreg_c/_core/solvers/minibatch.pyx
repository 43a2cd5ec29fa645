"""Draws rows in a random order, and copies each mini-batch into a small design of its own."""

import numpy as np

from libc.stdint cimport int64_t

from logreg_c._core.dense cimport Dense
from logreg_c._core.design cimport Panel
from logreg_c._core.kernels cimport Csr, index_at, value_at
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.sparse cimport Sparse


cdef class Shuffle:
    """One pass over the rows that have weight. Short runs keep the reads in cache."""

    def __init__(self, Rows rows not None, uint64_t seed):
        self.rows, self.state = rows, seed
        self.runs = np.arange(0, rows.n_rows, RUN, dtype=np.intp)
        self.n_runs_left = self.runs.shape[0]

    cdef Py_ssize_t below(self, Py_ssize_t limit) noexcept nogil:
        """A random index, from the high bits of a congruential generator."""
        self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
        return <Py_ssize_t>(<int64_t>(self.state >> 16) * 2. ** -48 * limit)

    cdef Py_ssize_t draw(self, Py_ssize_t *out, Py_ssize_t count) noexcept nogil:
        """Write the next `count` rows, or those that are left. Returns how many."""
        cdef const double *weights = self.rows.data.weights
        cdef Py_ssize_t i, at, row
        for i in range(count):
            while self.n_runs_left and self.n_waiting <= WINDOW - RUN:
                at = self.below(self.n_runs_left)
                for row in range(self.runs[at], min(self.runs[at] + RUN, self.rows.n_rows)):
                    self.window[self.n_waiting] = row
                    self.n_waiting += weights == NULL or weights[row] > 0
                self.n_runs_left -= 1
                self.runs[at] = self.runs[self.n_runs_left]
            if self.n_waiting == 0:
                return i
            at = self.below(self.n_waiting)
            self.n_waiting -= 1
            out[i] = self.window[at]
            self.window[at] = self.window[self.n_waiting]
        return count


cdef class MiniBatch:
    """Some rows as `design` and `data`. Column j of that design is `columns[j]` of X."""

    def __init__(self, Rows rows):
        self.rows, self.row_values, self.values = rows, new_buffer(), new_buffer()
        self.column_space, self.indices = new_buffer(), new_buffer()

    cdef int gather(self, const Py_ssize_t *rows, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t i, k, n_scores = self.rows.n_scores
        cdef double *values = self.row_values.resize(count * (2 + n_scores))
        cdef RowData given = self.rows.data
        for i in range(count):
            values[i] = given.targets[rows[i]]
            values[count + i] = given.weights[rows[i]] if given.weights else 1
            for k in range(n_scores if given.offsets else 0):
                values[2 * count + i * n_scores + k] = given.offsets[rows[i] * n_scores + k]
        self.data.targets, self.data.weights = values, values + count
        self.data.offsets = values + 2 * count if given.offsets else NULL
        self.n_rows = count
        return self.gather_features(rows)

    cdef int gather_features(self, const Py_ssize_t *rows) except -1 nogil:
        return 0

    cdef void keep(self, const double *wanted) noexcept nogil:
        """Hold these of the present columns in the next mini-batch too, even if it lacks them."""

    cdef void add_moments(
        self, const double *curvatures, double *first, double *second, double *counts
    ) noexcept nogil:
        """Add each column's curvature * x, curvature * x squared, and number of non-zeros."""


cdef class DenseBatch(MiniBatch):
    """Holds every column."""

    cdef Buffer ones

    def __init__(self, Rows rows, Py_ssize_t size):
        cdef Py_ssize_t step = rows.n_features + 1
        cdef Dense design = Dense.__new__(Dense)
        MiniBatch.__init__(self, rows)
        design.data, design.centre = <char *>self.values.resize(size * step), zeros(step)
        design.row_step, design.column_step, design.by_row = 8 * step, 8, True
        design.n_features = self.n_columns = rows.n_features
        self.design, self.ones = design, zeros(size)
        self.columns = <Py_ssize_t *>self.column_space.resize(step)
        for j in range(step):
            self.columns[j] = j
        for i in range(size):
            self.ones.data[i] = 1

    cdef int gather_features(self, const Py_ssize_t *rows) except -1 nogil:
        # From X stored by column, the rows of one panel would have to ascend.
        cdef Py_ssize_t each = self.n_rows if (<Dense>self.rows.design).by_row else 1
        cdef Py_ssize_t i, step = self.n_columns + 1
        cdef Panel panel = Panel(rows, self.ones.data, each, NULL, self.n_columns, NULL, 0, False)
        for i in range(self.n_rows // each):
            panel.rows = rows + i
            self.rows.design.pack(&panel, self.values.data + i * step, step)
        return 0

    cdef void add_moments(
        self, const double *curvatures, double *first, double *second, double *counts
    ) noexcept nogil:
        cdef Py_ssize_t i, j, n_columns = self.n_columns
        cdef const double *x
        cdef double curvature, value
        for i in range(self.n_rows):
            x, curvature = self.values.data + i * (n_columns + 1), curvatures[i]
            for j in range(n_columns):
                value = x[j]
                first[j] += curvature * value
                second[j] += curvature * value * value
                counts[j] += 1. if value != 0 else 0.


cdef class SparseBatch(MiniBatch):
    """Holds only the columns that its rows use, so that nothing costs the width of X."""

    cdef int gather_features(self, const Py_ssize_t *rows) except -1 nogil:
        cdef Csr csr = (<Sparse>self.rows.design).csr
        cdef Py_ssize_t i, at, column, used = 0, n_columns = self.n_columns
        cdef Py_ssize_t *columns = self.columns
        cdef Column *history = self.history
        cdef uint64_t slot, is_new, first_ticket = self.first_ticket
        for i in range(self.n_rows):
            used += index_at(csr.indptr, csr.long_indices, rows[i] + 1)
            at = index_at(csr.indptr, csr.long_indices, rows[i])
            used -= at
            prefetch(<const char *>csr.data + at * (4 if csr.single else 8))
            prefetch(<const char *>csr.indices + at * (8 if csr.long_indices else 4))
        cdef double *values = self.values.resize(used)
        cdef int64_t *starts = <int64_t *>self.indices.resize(self.n_rows + 1 + used)
        cdef int64_t *slots = starts + self.n_rows + 1
        used = starts[0] = 0
        for i in range(self.n_rows):
            for at in range(
                index_at(csr.indptr, csr.long_indices, rows[i]),
                index_at(csr.indptr, csr.long_indices, rows[i] + 1),
            ):
                values[used] = value_at(csr.data, csr.single, at)
                slots[used] = index_at(csr.indices, csr.long_indices, at)
                used += 1
            starts[i + 1] = used
        for at in range(used):
            prefetch(history + slots[min(at + 16, used - 1)])
            # Always written, and kept by moving on: a branch would mispredict.
            column = columns[n_columns] = slots[at]
            slot = history[column].ticket - first_ticket  # an old ticket wraps round
            is_new = slot >= <uint64_t>n_columns
            slots[at] = slot = min(slot, <uint64_t>n_columns)
            history[column].ticket = first_ticket + slot
            n_columns += is_new
        (<Sparse>self.design).csr = Csr(values, slots, starts, False, True)
        self.n_columns = n_columns
        history[self.rows.n_features].ticket = first_ticket + n_columns
        return 0

    cdef void keep(self, const double *wanted) noexcept nogil:
        cdef Py_ssize_t slot, n_kept = 0
        for slot in range(self.n_columns):
            if wanted[slot]:
                self.columns[n_kept] = self.columns[slot]
                n_kept += 1
        self.begin(n_kept)

    cdef void begin(self, Py_ssize_t n_kept) noexcept nogil:
        """Void every ticket, then issue the first ones. The history ends with the last issued."""
        cdef Py_ssize_t slot
        self.first_ticket, self.n_columns = self.history[self.rows.n_features].ticket + 1, n_kept
        self.history[self.rows.n_features].ticket = self.first_ticket + n_kept
        for slot in range(n_kept):
            self.history[self.columns[slot]].ticket = self.first_ticket + slot

    cdef void add_moments(
        self, const double *curvatures, double *first, double *second, double *counts
    ) noexcept nogil:
        cdef const int64_t *starts = <int64_t *>self.indices.data
        cdef const int64_t *slots = starts + self.n_rows + 1
        cdef Py_ssize_t i, at
        cdef double value
        for i in range(self.n_rows):
            for at in range(starts[i], starts[i + 1]):
                value = self.values.data[at]
                first[slots[at]] += curvatures[i] * value
                second[slots[at]] += curvatures[i] * value * value
                counts[slots[at]] += value != 0


cdef MiniBatch new_minibatch(Rows rows, Column *history, Py_ssize_t size, kept):
    """Room for `size` rows. The first mini-batch holds the columns `kept`."""
    if not rows.design.is_sparse:
        return DenseBatch(rows, size)
    cdef SparseBatch batch = SparseBatch(rows)
    cdef const Py_ssize_t[::1] columns = kept
    batch.design, batch.history = Sparse.__new__(Sparse), history
    batch.columns = <Py_ssize_t *>batch.column_space.resize(
        columns.shape[0] + 1 + <Py_ssize_t>min(rows.n_features, rows.design.n_entries)
    )
    for slot in range(columns.shape[0]):
        batch.columns[slot] = columns[slot]
    batch.begin(columns.shape[0])
    return batch
