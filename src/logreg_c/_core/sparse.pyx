"""A design over CSR, whose structure is checked once. Indices may be unsorted or repeated."""

import numpy as np

from logreg_c._core.errors import DataError

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t, uint64_t

from logreg_c._core.design cimport PANEL_ROWS, Array, Block, Panel, describe, put
from logreg_c._core.kernels cimport index_at, matrix_step, simd, value_at
from logreg_c._core.threads cimport interrupted, over_range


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
        # NumPy can crash if it must cast in such an assignment while memory is short.
        slots[columns] = np.arange(columns.shape[0], dtype=np.intc)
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

    cdef object occupied_columns(self):
        """Those with an entry, ascending."""
        cdef unsigned char[::1] seen = np.zeros(self.n_features, np.uint8)
        cdef Csr csr = self.csr
        cdef Py_ssize_t at
        with nogil:
            for at in range(<Py_ssize_t>self.n_entries):
                seen[column_at(&csr, at)] = True
        return np.flatnonzero(np.asarray(seen).view(bool))

    cdef Sparse of_rows(self, rows):
        """A copy of a few rows."""
        data, indices, indptr = map(np.asarray, self.owner)
        spans = [slice(indptr[row], indptr[row + 1]) for row in rows]
        starts = np.cumsum([0] + [span.stop - span.start for span in spans], dtype=indptr.dtype)
        data, indices = (np.concatenate([a[span] for span in spans]) for a in (data, indices))
        return Sparse(data, indices, starts, self.n_features)

    cdef int find_squared_norms(self, double *norms) except -1 nogil:
        """Of each row."""
        cdef Py_ssize_t row, at
        cdef double total
        for row in range(self.n_rows):
            total = 0
            for at in range(row_start(&self.csr, row), row_start(&self.csr, row + 1)):
                total += entry_at(&self.csr, at) ** 2
            norms[row] = total
            if row % 4096 == 0 and interrupted():
                return -1
        return 0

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
        cdef double rows = min(256, 2048 / width, 6000 * self.n_rows / (self.n_entries + 1))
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

    cdef void add_gram(
        self, const Panel *panel, double sign, void *scratch, double *gram
    ) noexcept nogil:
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
            Design.add_gram(self, panel, sign, scratch, gram)
            return
        cdef double *values = <double *>scratch
        cdef Py_ssize_t *slots = <Py_ssize_t *>(values + room)
        cdef double *line
        cdef double value
        cdef bint ascends
        for i in range(p.count):
            used, ascends = 0, True
            for at in range(row_start(&csr, p.rows[i]), row_start(&csr, p.rows[i] + 1)):
                values[used] = p.factors[i] * entry_at(&csr, at)
                slots[used] = p.slots[column_at(&csr, at)] if p.columns else column_at(&csr, at)
                used += slots[used] >= 0
            values[used], slots[used] = p.factors[i] * p.constant, p.n_columns
            for a in range(used):
                ascends &= slots[a] < slots[a + 1]
            for a in range(used + 1):  # only the upper triangle is ever read
                line, value = gram + slots[a] * step, sign * values[a]
                for b in range(a if ascends else 0, used + 1):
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
