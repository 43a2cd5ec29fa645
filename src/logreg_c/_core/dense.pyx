"""A design over a dense matrix of either precision and order, which it centres as it reads."""

import numpy as np

from libc.math cimport fabs
from libc.string cimport memcpy

from logreg_c._core.design cimport MOST_BLOCK_ROWS, Array, Panel, describe, put
from logreg_c._core.kernels cimport PLAIN, padded, simd, value_at
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.threads cimport over_range


cdef class Dense(Design):
    def __init__(self, X):
        cdef Array array = describe(X, 2)
        if array.kind not in b"df" or array.itemsize not in (array.strides[0], array.strides[1]):
            X = np.array(X, np.float32 if X.dtype.char == "f" else np.float64, order="C")
            array = describe(X, 2)
        self.owner, self.data, self.single = X, array.data, array.itemsize == 4
        self.n_rows, self.n_features = array.shape[0], array.shape[1]
        self.n_entries = <double>self.n_rows * self.n_features
        self.row_step, self.column_step = array.strides[0], array.strides[1]
        self.by_row = self.column_step == array.itemsize and (
            self.row_step != array.itemsize or self.n_rows < self.n_features
        )
        self.centre = zeros(self.n_features)

    cdef Dense over(self, owner, const char *data, Py_ssize_t n_features):
        """A design with as many rows, whose layout and centre the caller sets."""
        cdef Dense other = Dense.__new__(Dense)
        other.owner, other.data, other.centre = owner, data, zeros(n_features)
        other.n_rows, other.n_features = self.n_rows, n_features
        other.n_entries = <double>self.n_rows * n_features
        return other

    cdef Design arranged(self, double passes):
        cdef bint narrow = self.by_row and self.n_features <= 12  # a row wastes most of a vector
        cdef bint small = self.n_entries <= min(3000 * passes, 2 ** 17)
        if narrow and small and self.n_rows * passes >= 3000:
            return self.by_columns()
        return self

    cdef Dense by_columns(self):
        """A float64 copy, each column aligned. It has no centre."""
        cdef Buffer values = new_buffer()
        cdef Py_ssize_t step = padded(self.n_rows, 8), i, j
        cdef double *out = values.resize(step * self.n_features)
        cdef Py_ssize_t row_step = self.row_step
        cdef const char *column
        for j in range(self.n_features):
            column = self.data + j * self.column_step
            for i in range(self.n_rows):
                out[j * step + i] = value_at(column + i * row_step, self.single, 0)
        cdef Dense other = self.over(values, <char *>out, self.n_features)
        other.row_step, other.column_step = 8, 8 * step
        return other

    cpdef Design centred(self, const double[::1] centre):
        cdef Dense source = self.arranged(10)
        cdef Dense other = self.over(source.owner, source.data, self.n_features)
        other.row_step, other.column_step = source.row_step, source.column_step
        other.single, other.by_row = source.single, source.by_row
        memcpy(other.centre.data, &centre[0], 8 * self.n_features)
        return other

    cpdef Design restricted(self, const Py_ssize_t[::1] columns):
        cdef Buffer values = new_buffer()
        cdef Py_ssize_t step = padded(columns.shape[0] + 1, 8)
        cdef Selection job = Selection(
            <void *>self, &columns[0], columns.shape[0], values.resize(self.n_rows * step), step
        )
        with nogil:
            over_range(copy_columns, &job, self.n_rows, 4 * step)
        cdef Dense other = self.over(values, <char *>values.data, columns.shape[0])
        other.row_step, other.column_step, other.by_row = 8 * step, 8, True
        return other

    cdef Py_ssize_t block_rows(self, Py_ssize_t width) noexcept nogil:
        cdef Py_ssize_t row_bytes = max(1, self.n_features) * (4 if self.single else 8)
        if not self.by_row:  # each column must be read in runs long enough to stream
            return max(
                32, min(<Py_ssize_t>MOST_BLOCK_ROWS, 400_000 // (row_bytes + 16 * width)) // 8 * 8
            )
        if width == 1:
            return max(8, min(256, 20_000 // row_bytes) // 8 * 8)
        return max(32, min(128, 20_000 // (row_bytes + 16 * width)) // 8 * 8)

    cdef Py_ssize_t scratch_size(self, Py_ssize_t rows) noexcept nogil:
        return rows * self.n_features

    cdef Lines lines(self, const Block *block, bint second_use) noexcept nogil:
        cdef Lines lines
        lines.data = self.data + block.start * self.row_step
        lines.step = self.row_step if self.by_row else self.column_step
        lines.count = block.count if self.by_row else self.n_features
        lines.length = self.n_features if self.by_row else block.count
        lines.single, lines.centre_per_line = self.single, not self.by_row
        lines.centre = self.centre.data
        lines.ahead, lines.stream = (block.following - block.start) * self.row_step, NULL
        if block.used_twice and self.by_row and 0 < self.row_step <= 8 * self.n_features + 64:
            lines.stream = lines.data + lines.ahead + second_use * block.count * self.row_step // 2
        elif block.used_twice and not second_use:
            lines.ahead = 0
        return lines

    cdef void add_scores(self, Block *block, const double *coef, double *scores) noexcept nogil:
        cdef Lines lines = self.lines(block, False)
        if block.width > 1:
            simd.unpack(&lines, PLAIN, block.scratch)
            block.unpacked = True
            simd.multiply(
                block.count, block.n_scores, self.n_features, block.scratch,
                lines.length if self.by_row else 1, 1 if self.by_row else lines.length,
                coef, scores, block.width, lines.stream,
            )
        elif self.by_row:
            simd.dots(&lines, coef, scores)
        else:
            simd.combine(&lines, coef, scores)

    cdef void accumulate(
        self, Block *block, int transform, const double *factors, double *totals
    ) noexcept nogil:
        cdef Lines lines = self.lines(block, True)
        if block.width == 1 and transform == PLAIN:
            if self.by_row:
                simd.combine(&lines, factors, totals)
            else:
                simd.dots(&lines, factors, totals)
            return
        if transform != PLAIN or not block.unpacked:
            simd.unpack(&lines, transform, block.scratch)
            block.unpacked = transform == PLAIN
        cdef Py_ssize_t line
        if block.width > 1:
            simd.multiply(
                self.n_features, block.n_scores, block.count, block.scratch,
                1 if self.by_row else lines.length, lines.length if self.by_row else 1,
                factors, totals, block.width, lines.stream,
            )
        elif self.by_row:
            for line in range(lines.count):
                simd.axpy(factors[line], block.scratch + line * lines.length, totals, lines.length)
        else:
            for line in range(lines.count):
                totals[line] += simd.dot(block.scratch + line * lines.length, factors, lines.length)

    cdef void pack(self, const Panel *panel, void *out, Py_ssize_t step) noexcept nogil:
        cdef Panel p = panel[0]
        cdef Py_ssize_t i, j, column, first, row_step = self.row_step
        cdef const char *values
        cdef double centre, value
        cdef bint single = self.single
        cdef Lines lines = Lines(
            data=self.data, stream=NULL, step=row_step, count=p.count, length=p.n_columns, ahead=0,
            single=single, centre_per_line=False, centre=self.centre.data,
        )
        if self.by_row and p.columns == NULL:
            simd.pack_rows(&lines, p.rows, p.factors, out, step, p.single)
        elif not self.by_row and p.count > 1 and p.rows[p.count - 1] - p.rows[0] == p.count - 1:
            lines.data, lines.step = self.data + p.rows[0] * row_step, self.column_step
            lines.count, lines.length = p.n_columns, p.count
            simd.pack_columns(&lines, p.columns, p.factors, out, step, p.single)
        else:  # a few rows at a time, so that neither the reads nor the writes leave the cache
            for first in range(0, p.count, 16):
                for j in range(p.n_columns):
                    column = p.columns[j] if p.columns else j
                    values, centre = self.data + column * self.column_step, lines.centre[column]
                    for i in range(first, min(first + 16, p.count)):
                        value = value_at(values + p.rows[i] * row_step, single, 0)
                        put(out, i * step + j, p.single, p.factors[i] * (value - centre))
        for i in range(p.count):
            put(out, i * step + p.n_columns, p.single, p.factors[i] * p.constant)

    cpdef tuple first_unusable(self, double limit):
        cdef Py_ssize_t i, j
        cdef double value
        for i in range(self.n_rows):
            for j in range(self.n_features):
                value = value_at(
                    self.data + i * self.row_step + j * self.column_step, self.single, 0
                )
                if not fabs(value) <= limit:
                    return i, j, value


cdef struct Selection:
    void *design
    const Py_ssize_t *columns
    Py_ssize_t n_columns
    double *out
    Py_ssize_t step


cdef void copy_columns(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Selection *job = <Selection *>context
    cdef Py_ssize_t rows[16]
    cdef double ones[16]
    cdef Panel panel = Panel(&rows[0], &ones[0], 0, job.columns, job.n_columns, NULL, 0, False)
    cdef Py_ssize_t first, i
    for first in range(start, stop, 16):
        panel.count = min(16, stop - first)
        for i in range(panel.count):
            rows[i], ones[i] = first + i, 1
        (<Design>job.design).pack(&panel, job.out + first * job.step, job.step)
