cdef enum:
    MOST_BLOCK_ROWS = 1024
    PANEL_ROWS = 128

cdef struct Array:
    const char *data
    char kind  # the buffer protocol's letter, or 0 unless the array is native and aligned
    Py_ssize_t itemsize
    Py_ssize_t shape[2]
    Py_ssize_t strides[2]

# Consecutive rows, and the scores that go with them.
cdef struct Block:
    Py_ssize_t start, count
    Py_ssize_t following  # where the next block starts, for prefetching
    bint used_twice  # scores, then a transposed product, which share that prefetching
    Py_ssize_t n_scores, width
    double *scratch
    bint unpacked  # scratch already holds these rows

# Rows, each times a factor, at some of the columns and then a constant one. They must ascend if
# X is in Fortran order.
cdef struct Panel:
    const Py_ssize_t *rows
    const double *factors
    Py_ssize_t count
    const Py_ssize_t *columns  # null means all
    Py_ssize_t n_columns
    const int *slots  # sparse only: each feature's place among `columns`, or -1
    double constant
    bint single


cdef class Design:
    cdef readonly Py_ssize_t n_rows, n_features
    cdef readonly double n_entries
    cdef readonly bint is_sparse

    cdef Py_ssize_t block_rows(self, Py_ssize_t width) noexcept nogil
    cdef Py_ssize_t scratch_size(self, Py_ssize_t rows) noexcept nogil
    cdef void add_scores(self, Block *block, const double *coef, double *scores) noexcept nogil
    cdef void accumulate(
        self, Block *block, int transform, const double *factors, double *totals
    ) noexcept nogil
    cdef void pack(self, const Panel *panel, void *out, Py_ssize_t step) noexcept nogil
    cdef void add_gram(
        self, const Panel *panel, double sign, void *scratch, double *gram
    ) noexcept nogil
    cdef Design arranged(self, double passes)
    cpdef Design centred(self, const double[::1] centre)
    cpdef Design restricted(self, const Py_ssize_t[::1] columns)
    cpdef tuple first_unusable(self, double limit)


cdef Array describe(array, int ndim) except *


cdef inline void put(void *out, Py_ssize_t at, bint single, double value) noexcept nogil:
    if single:
        (<float *>out)[at] = <float>value
    else:
        (<double *>out)[at] = value
