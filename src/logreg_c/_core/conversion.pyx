"""Integers, booleans and the separate columns of a frame, converted by all threads.

Writing a float copy of X takes several times as long as predicting from it, so a prediction
converts one cache-sized block at a time, and never makes the copy.
"""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from logreg_c._core.dense cimport Dense
from logreg_c._core.design cimport Block, Design, MOST_BLOCK_ROWS
from logreg_c._core.kernels cimport Csr, Lines, index_at, simd
from logreg_c._core.memory cimport Buffer, zeros
from logreg_c._core.sparse cimport Sparse
from logreg_c._core.threads cimport over_range

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define prefetch(address) __builtin_prefetch((const void *)(address))
    #else
    #define prefetch(address) ((void)0)
    #endif
    """
    void prefetch(size_t address)

ctypedef fused number:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double

ctypedef fused real:
    float
    double

# Evenly spaced numbers of one type: a column, or all of a matrix in C order.
cdef struct Run:
    const char *data
    Py_ssize_t step, itemsize  # bytes
    char kind  # NumPy's letter

cdef struct Copy:
    const Run *runs
    Py_ssize_t n_runs, length
    void *out
    bint single

cdef Py_ssize_t FURTHEST_AHEAD = 8192  # bytes
cdef dict FLOAT_OF_SIZE = {4: np.dtype(np.float32), 8: np.dtype(np.float64)}

READABLE = frozenset(map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()))


cdef inline void cast(
    const number *values, Py_ssize_t step, Py_ssize_t count, real *out
) noexcept nogil:
    """Meanwhile, ask for as many values again, which the next block will need."""
    cdef Py_ssize_t line = 64 // sizeof(number), i, first
    cdef Py_ssize_t n_lines = count // line if step == sizeof(number) else 0
    for first in range(n_lines):
        prefetch(<size_t>(values + first * line) + min(count * step, FURTHEST_AHEAD))
        for i in range(first * line, (first + 1) * line):
            out[i] = <real>values[i]
    for i in range(n_lines * line, count):
        out[i] = <real>(<const number *>(<const char *>values + i * step))[0]


cdef void convert(const Run *run, Py_ssize_t start, Py_ssize_t count, real *out) noexcept nogil:
    cdef const char *first = run.data + start * run.step
    cdef Py_ssize_t step = run.step, size = run.itemsize, i
    if run.kind == b"b":  # any byte but zero is true
        for i in range(count):
            out[i] = first[i * step] != 0
    elif run.kind == b"f":
        if size == 4:
            cast(<const float *>first, step, count, out)
        else:
            cast(<const double *>first, step, count, out)
    elif run.kind == b"i":
        if size == 1:
            cast(<const int8_t *>first, step, count, out)
        elif size == 2:
            cast(<const int16_t *>first, step, count, out)
        elif size == 4:
            cast(<const int32_t *>first, step, count, out)
        else:
            cast(<const int64_t *>first, step, count, out)
    elif size == 1:
        cast(<const uint8_t *>first, step, count, out)
    elif size == 2:
        cast(<const uint16_t *>first, step, count, out)
    elif size == 4:
        cast(<const uint32_t *>first, step, count, out)
    else:
        cast(<const uint64_t *>first, step, count, out)


cdef void copy_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Copy *job = <Copy *>context
    cdef Py_ssize_t j
    for j in range(job.n_runs):
        if job.single:
            convert(job.runs + j, start, stop - start, <float *>job.out + j * job.length + start)
        else:
            convert(job.runs + j, start, stop - start, <double *>job.out + j * job.length + start)


cdef Run describe(array, Py_ssize_t length) except *:
    if array.shape != (length,) or array.dtype not in READABLE or not array.flags.aligned:
        raise ValueError(f"expected {length} aligned, native numbers")
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    cdef Run run = Run(<char *>view.buf, view.strides[0], view.itemsize, ord(array.dtype.kind))
    PyBuffer_Release(&view)
    return run


cdef class Unconverted(Design):
    cdef readonly tuple shape
    cdef object dtype
    cdef tuple arrays
    cdef Buffer run_space, no_centre
    cdef Run *runs
    cdef Py_ssize_t run_length
    cdef bint by_row

    def __init__(self, values, dtype):
        self.by_row = isinstance(values, np.ndarray)
        self.shape = values.shape if self.by_row else (len(values[0]), len(values))
        self.arrays = (values.ravel(),) if self.by_row else tuple(values)
        self.n_rows, self.n_features = self.shape
        self.n_entries = <double>self.n_rows * self.n_features
        self.dtype, self.run_length = np.dtype(dtype), len(self.arrays[0])
        self.no_centre = zeros(self.n_features)
        self.run_space = zeros(len(self.arrays) * sizeof(Run) // 8 + 1)
        self.runs = <Run *>self.run_space.data
        for j, array in enumerate(self.arrays):
            self.runs[j] = describe(array, self.run_length)

    def to_array(self):
        matrix = np.empty(self.shape, self.dtype, order="C" if self.by_row else "F")
        cdef uint8_t[::1] out = matrix.ravel("K").view(np.uint8)
        cdef Copy job = Copy(
            self.runs, len(self.arrays), self.run_length, &out[0], matrix.itemsize == 4
        )
        with nogil:
            over_range(copy_span, &job, job.length, 2 * job.n_runs)
        return matrix

    cdef Py_ssize_t block_rows(self, Py_ssize_t width) noexcept nogil:
        cdef Py_ssize_t values = 2_500 if self.by_row else 50_000
        cdef Py_ssize_t rows = values // (self.n_features + width) // 8 * 8
        return max(32, min(<Py_ssize_t>MOST_BLOCK_ROWS, rows))

    cdef Py_ssize_t scratch_size(self, Py_ssize_t rows) noexcept nogil:
        return rows * self.n_features

    cdef void add_scores(self, Block *block, const double *coef, double *scores) noexcept nogil:
        cdef Py_ssize_t count = block.count, n_features = self.n_features, j
        cdef double *values = block.scratch
        cdef Lines rows
        if self.by_row:
            convert(self.runs, block.start * n_features, count * n_features, values)
        else:
            for j in range(n_features):
                if block.width > 1:
                    convert(self.runs + j, block.start, count, values + j * count)
                else:
                    convert(self.runs + j, block.start, count, values)
                    simd.axpy(coef[j], values, scores, count)
        if block.width > 1:
            simd.multiply(
                count, block.n_scores, n_features, values, n_features if self.by_row else 1,
                1 if self.by_row else count, coef, scores, block.width, NULL,
            )
        elif self.by_row:
            rows = Lines(
                data=<char *>values, stream=NULL, step=8 * n_features, count=count,
                length=n_features, ahead=0, single=False, centre_per_line=False,
                centre=self.no_centre.data,
            )
            simd.dots(&rows, coef, scores)

    cpdef tuple first_unusable(self, double limit):
        return Dense(self.to_array()).first_unusable(limit)


cdef class Counts(Sparse):
    cdef Run values
    cdef Py_ssize_t longest_row

    def __init__(self, data, indices, indptr, Py_ssize_t n_features):
        cdef Py_ssize_t row
        self.values = describe(data, len(data))
        Sparse.__init__(self, data.view(FLOAT_OF_SIZE[data.itemsize]), indices, indptr, n_features)
        for row in range(self.n_rows):
            self.longest_row = max(self.longest_row, self.start_of(row + 1) - self.start_of(row))

    @cython.final
    cdef inline Py_ssize_t start_of(self, Py_ssize_t row) noexcept nogil:
        return index_at(self.csr.indptr, self.csr.long_indices, row)

    cdef Py_ssize_t scratch_size(self, Py_ssize_t rows) noexcept nogil:
        return min(<Py_ssize_t>self.n_entries, rows * self.longest_row)

    cdef void add_scores(self, Block *block, const double *coef, double *scores) noexcept nogil:
        cdef Py_ssize_t first = self.start_of(block.start)
        cdef Py_ssize_t count = self.start_of(block.start + block.count) - first
        cdef Csr csr = self.csr
        convert(&self.values, first, count, block.scratch)
        # The kernel counts entries from the start of the matrix.
        csr.data, csr.single = <void *>(<size_t>block.scratch - first * sizeof(double)), False
        simd.csr_scores(&csr, block.start, block.count, coef, block.n_scores, block.width, scores)

    cpdef tuple first_unusable(self, double limit):
        return None
