"""X behind one interface. Storage, precision and index width are settled here.

A design is immutable, and stands for X minus a centre, which starts as zero. Coefficients are laid
out feature by feature and scores row by row, both `width` apart.
"""

import numpy as np

from logreg_c._core.errors import DataError

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from logreg_c._core.kernels cimport (
    PLAIN, index_at, matrix_step, padded, simd, value_at,
)
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.threads cimport interrupted, over_range


cdef struct Array:
    const char *data
    char kind  # the buffer protocol's letter, or 0 unless the array is native and aligned
    Py_ssize_t itemsize
    Py_ssize_t shape[2]
    Py_ssize_t strides[2]


cdef Array describe(array, int ndim) except *:
    cdef Py_buffer view
    cdef Array found
    memset(&found, 0, sizeof(found))
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    try:
        if view.ndim != ndim:
            raise DataError(f"expected an array of {ndim} dimensions, got {view.ndim}")
        found.data, found.itemsize = <char *>view.buf, view.itemsize
        found.kind = view.format[0] if view.format[1] == 0 else 0
        for axis in range(ndim):
            found.shape[axis], found.strides[axis] = view.shape[axis], view.strides[axis]
    finally:
        PyBuffer_Release(&view)
    return found


cdef class Design:
    cdef Py_ssize_t block_rows(self, Py_ssize_t width) noexcept nogil:
        """How many rows stay in cache between their scores and their transposed product."""
        return MOST_BLOCK_ROWS

    cdef Py_ssize_t scratch_size(self, Py_ssize_t rows) noexcept nogil:
        return 0

    cdef void add_scores(self, Block *block, const double *coef, double *scores) noexcept nogil:
        """scores += X coef"""

    cdef void accumulate(
        self, Block *block, int transform, const double *factors, double *totals
    ) noexcept nogil:
        """totals += transform(X)' factors"""

    cdef void pack(self, const Panel *panel, void *out, Py_ssize_t step) noexcept nogil:
        """Write the panel's rows, `step` apart, over zeros."""

    cdef void add_gram(self, const Panel *panel, void *scratch, double *gram) noexcept nogil:
        """The upper triangle of gram += panel' panel. Scratch holds PANEL_ROWS rows of gram."""
        cdef Py_ssize_t size = panel.n_columns + 1, step = matrix_step(size)
        memset(scratch, 0, panel.count * step * (4 if panel.single else 8))
        self.pack(panel, scratch, step)
        simd.gram(0, size, panel.count, scratch, step, panel.single, 1, gram, step)

    cpdef Design centred(self, const double[::1] centre):
        """X minus this centre."""
        raise NotImplementedError

    cpdef Design restricted(self, const Py_ssize_t[::1] columns):
        """A copy of some columns."""
        raise NotImplementedError

    cpdef tuple first_unusable(self, double limit):
        """(row, column, value) of the first NaN or magnitude over the limit, or None."""
        raise NotImplementedError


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

    cpdef Design centred(self, const double[::1] centre):
        cdef Dense other = self.over(self.owner, self.data, self.n_features)
        other.row_step, other.column_step = self.row_step, self.column_step
        other.single, other.by_row = self.single, self.by_row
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


cdef inline Py_ssize_t row_start(const Csr *csr, Py_ssize_t row) noexcept nogil:
    return index_at(csr.indptr, csr.long_indices, row)


cdef inline Py_ssize_t column_at(const Csr *csr, Py_ssize_t at) noexcept nogil:
    return index_at(csr.indices, csr.long_indices, at)


cdef inline double entry_at(const Csr *csr, Py_ssize_t at) noexcept nogil:
    return value_at(csr.data, csr.single, at)


cdef void count_bad_rows(
    void *design, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Csr csr = (<Sparse>design).csr
    cdef Py_ssize_t row
    cdef int bad = 0
    for row in range(start, stop):
        bad |= row_start(&csr, row) > row_start(&csr, row + 1)
    sums[0] = bad


cdef void count_bad_columns(
    void *design, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Csr csr = (<Sparse>design).csr
    cdef uint64_t limit = (<Sparse>design).n_features
    cdef uint32_t short_limit = <uint32_t>limit
    cdef Py_ssize_t at
    cdef int bad = 0
    if csr.long_indices:
        for at in range(start, stop):
            bad |= (<const uint64_t *>csr.indices)[at] >= limit
    else:
        for at in range(start, stop):
            bad |= (<const uint32_t *>csr.indices)[at] >= short_limit
    sums[0] = bad


cdef struct Rewrite:
    Csr source
    const int *slots
    const double *centre
    const Py_ssize_t *shifted  # the ascending columns whose centre is not zero
    Py_ssize_t n_shifted, first
    int64_t *starts
    double *values
    Array columns


cdef void count_kept(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Rewrite r = (<Rewrite *>context)[0]
    cdef Py_ssize_t row, at, slot, kept
    for row in range(r.first + start, r.first + stop):
        kept = r.n_shifted
        for at in range(row_start(&r.source, row), row_start(&r.source, row + 1)):
            slot = r.slots[column_at(&r.source, at)]
            kept += r.centre[slot] == 0 if r.n_shifted else slot >= 0
        r.starts[row + 1] = kept


cdef void copy_kept(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Rewrite r = (<Rewrite *>context)[0]
    cdef Py_ssize_t row, at, j, slot, used, end
    for row in range(r.first + start, r.first + stop):
        at, used, end = row_start(&r.source, row), r.starts[row], r.starts[row + 1] - r.n_shifted
        while used < end:  # always written, and kept by moving on: a branch would mispredict
            slot = r.slots[column_at(&r.source, at)]
            r.values[used] = entry_at(&r.source, at)
            put_index(&r.columns, used, slot)
            used += r.centre[slot] == 0 if r.n_shifted else slot >= 0
            at += 1
        for j in range(r.n_shifted):
            r.values[end + j] = -r.centre[r.shifted[j]]
            put_index(&r.columns, end + j, r.shifted[j])
        for at in range(
            row_start(&r.source, row), row_start(&r.source, row + 1) if r.n_shifted else 0
        ):
            slot = column_at(&r.source, at)
            if r.centre[slot]:
                r.values[end + place_of(slot, r.shifted, r.n_shifted)] += entry_at(&r.source, at)


cdef inline Py_ssize_t place_of(
    Py_ssize_t value, const Py_ssize_t *ascending, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t place = 0
    while n > 1:
        place += n // 2 if ascending[place + n // 2] <= value else 0
        n -= n // 2
    return place


cdef class Sparse(Design):
    def __init__(self, data, indices, indptr, Py_ssize_t n_features):
        if indices.dtype != indptr.dtype:
            indices, indptr = np.asarray(indices, np.int64), np.asarray(indptr, np.int64)
        cdef Array values = describe(data, 1), columns = describe(indices, 1)
        cdef Array starts = describe(indptr, 1)
        if (
            values.kind not in b"df" or columns.kind not in b"ilq" or starts.kind not in b"ilq"
            or values.strides[0] != values.itemsize or columns.strides[0] != columns.itemsize
            or starts.strides[0] != starts.itemsize
        ):
            raise DataError("sparse X needs contiguous float data, and int32 or int64 indices")
        if not 0 <= n_features < 2 ** 31:
            raise DataError(f"sparse X has {n_features} columns; the limit is {2 ** 31 - 1}")
        self.owner, self.is_sparse = (data, indices, indptr), True
        self.csr = Csr(
            values.data, columns.data, starts.data, values.itemsize == 4, columns.itemsize == 8
        )
        self.n_rows, self.n_features = starts.shape[0] - 1, n_features
        if (
            self.n_rows < 0 or row_start(&self.csr, 0) != 0
            or row_start(&self.csr, self.n_rows) > min(values.shape[0], columns.shape[0])
            or over_range(count_bad_rows, <void *>self, self.n_rows, 1).of[0]
        ):
            raise DataError(
                "sparse X is corrupt: its indptr must rise from 0 to at most the number of entries"
            )
        self.n_entries = row_start(&self.csr, self.n_rows)
        if over_range(count_bad_columns, <void *>self, <Py_ssize_t>self.n_entries, 0.5).of[0]:
            raise DataError(f"sparse X is corrupt: it has indices outside 0 .. {n_features - 1}")

    cpdef Design centred(self, const double[::1] centre):
        if not np.any(centre):
            return self
        return self.rewritten(np.arange(self.n_features, dtype=np.intc), self.n_features, centre)

    cpdef Design restricted(self, const Py_ssize_t[::1] columns):
        slots = np.full(self.n_features, -1, np.intc)
        slots[columns] = np.arange(columns.shape[0])
        return self.rewritten(slots, columns.shape[0], np.zeros(columns.shape[0]))

    cdef Sparse rewritten(
        self, const int[::1] slots, Py_ssize_t n_features, const double[::1] centre
    ):
        """A copy with column j at slots[j], unless that is -1. Centred columns fill in."""
        cdef const Py_ssize_t[::1] shifted = np.flatnonzero(centre)
        cdef Rewrite job
        job.source, job.slots, job.centre = self.csr, &slots[0], &centre[0]
        job.shifted, job.n_shifted = &shifted[0], shifted.shape[0]
        starts = np.zeros(self.n_rows + 1, np.int64)
        job.starts = <int64_t *>describe(starts, 1).data
        self.visit_rows(count_kept, &job)
        np.cumsum(starts, out=starts)
        index_type = np.int64 if starts[self.n_rows] >= 2 ** 31 else np.int32
        values, columns = np.empty(starts[self.n_rows]), np.empty(starts[self.n_rows], index_type)
        job.values, job.columns = <double *>describe(values, 1).data, describe(columns, 1)
        self.visit_rows(copy_kept, &job)
        return Sparse(values, columns, starts.astype(index_type), n_features)

    cdef int visit_rows(self, Span function, void *rewrite) except -1:
        cdef double each = 4 * self.n_entries / max(1, self.n_rows) + 10
        cdef Py_ssize_t batch = <Py_ssize_t>(4e7 / each) + 1, first = 0
        with nogil:
            while first < self.n_rows:
                (<Rewrite *>rewrite).first = first
                over_range(function, rewrite, min(batch, self.n_rows - first), each)
                first += batch
                if interrupted():
                    return -1
        return 0

    cdef Py_ssize_t block_rows(self, Py_ssize_t width) noexcept nogil:
        cdef double rows = min(256, 2048 / width, 2000 * self.n_rows / (self.n_entries + 1))
        return max(8, <Py_ssize_t>rows // 8 * 8)

    cdef void add_scores(self, Block *block, const double *coef, double *scores) noexcept nogil:
        simd.csr_scores(
            &self.csr, block.start, block.count, coef, block.n_scores, block.width, scores
        )

    cdef void accumulate(
        self, Block *block, int transform, const double *factors, double *totals
    ) noexcept nogil:
        simd.csr_accumulate(
            &self.csr, block.start, block.count, transform, factors, block.n_scores, block.width,
            totals
        )

    cdef void pack(self, const Panel *panel, void *out, Py_ssize_t step) noexcept nogil:
        cdef Csr csr = self.csr
        cdef Panel p = panel[0]
        cdef Py_ssize_t i, at, slot
        for i in range(p.count):
            for at in range(row_start(&csr, p.rows[i]), row_start(&csr, p.rows[i] + 1)):
                slot = p.slots[column_at(&csr, at)] if p.columns else column_at(&csr, at)
                if slot >= 0:
                    slot += i * step
                    put(
                        out, slot, p.single,
                        value_at(out, p.single, slot) + p.factors[i] * entry_at(&csr, at),
                    )
            put(out, i * step + p.n_columns, p.single, p.factors[i] * p.constant)

    cdef void add_gram(self, const Panel *panel, void *scratch, double *gram) noexcept nogil:
        """Rows with few entries are cheaper as outer products than as a dense panel."""
        cdef Csr csr = self.csr
        cdef Panel p = panel[0]
        cdef Py_ssize_t step = matrix_step(p.n_columns + 1), room = PANEL_ROWS // 2 * step
        cdef Py_ssize_t i, at, a, b, used, longest = 0
        cdef double products = 0, share = <double>p.n_columns / max(1, self.n_features)
        for i in range(p.count):
            used = row_start(&csr, p.rows[i] + 1) - row_start(&csr, p.rows[i])
            longest = max(longest, used)
            products += (1 + share * used) ** 2
        if longest >= room or products > p.count * step * (1 + step / (80. if p.single else 40.)):
            Design.add_gram(self, panel, scratch, gram)
            return
        cdef double *values = <double *>scratch
        cdef Py_ssize_t *slots = <Py_ssize_t *>(values + room)
        cdef double *line
        cdef double value
        for i in range(p.count):
            values[0], slots[0], used = p.factors[i] * p.constant, p.n_columns, 1
            for at in range(row_start(&csr, p.rows[i]), row_start(&csr, p.rows[i] + 1)):
                values[used] = p.factors[i] * entry_at(&csr, at)
                slots[used] = p.slots[column_at(&csr, at)] if p.columns else column_at(&csr, at)
                used += slots[used] >= 0
            for a in range(used):
                line, value = gram + slots[a] * step, values[a]
                for b in range(used):
                    line[slots[b]] += value * values[b]

    cpdef tuple first_unusable(self, double limit):
        cdef Py_ssize_t row, at
        for row in range(self.n_rows):
            for at in range(row_start(&self.csr, row), row_start(&self.csr, row + 1)):
                if not fabs(entry_at(&self.csr, at)) <= limit:
                    return row, column_at(&self.csr, at), entry_at(&self.csr, at)


cdef inline void put_index(const Array *array, Py_ssize_t at, Py_ssize_t value) noexcept nogil:
    if array.itemsize == 8:
        (<int64_t *>array.data)[at] = value
    else:
        (<int *>array.data)[at] = <int>value
