from libc.stdint cimport uint64_t

from logreg_c._core.design cimport Design
from logreg_c._core.memory cimport Buffer
from logreg_c._core.rows cimport Rows
from logreg_c._core.sweep cimport RowData

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define lrc_prefetch(address) __builtin_prefetch(address)
    #else
    #define lrc_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "lrc_prefetch"(const void *address)

cdef enum:
    RUN = 8  # rows that are drawn together: a cache line, in a column of float64
    WINDOW = 2048  # rows that are then mixed

# Sums over a column's non-zeros, each times its row's curvature.
cdef struct Column:
    double first, second
    double count  # of the non-zeros
    uint64_t ticket  # numbers the columns of sparse mini-batches, in order of appearance


cdef class Shuffle:
    cdef Rows rows
    cdef uint64_t state
    cdef Py_ssize_t[::1] runs
    cdef Py_ssize_t window[WINDOW]
    cdef Py_ssize_t n_runs_left, n_waiting

    cdef Py_ssize_t below(self, Py_ssize_t limit) noexcept nogil
    cdef Py_ssize_t draw(self, Py_ssize_t *out, Py_ssize_t count) noexcept nogil


cdef class MiniBatch:
    cdef Rows rows
    cdef Design design
    cdef RowData data
    cdef Column *history
    cdef uint64_t first_ticket
    cdef Py_ssize_t n_rows, n_columns
    cdef Py_ssize_t *columns
    cdef Buffer column_space, row_values, values, indices

    cdef int gather(self, const Py_ssize_t *rows, Py_ssize_t count) except -1 nogil
    cdef int gather_features(self, const Py_ssize_t *rows) except -1 nogil
    cdef void keep(self, const double *wanted) noexcept nogil
    cdef void add_moments(
        self, const double *curvatures, double *first, double *second, double *counts
    ) noexcept nogil


cdef MiniBatch new_minibatch(Rows rows, Column *history, Py_ssize_t size, kept)
