cimport cython

from logreg_c._core.design cimport Block, Design
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport LossTask
from logreg_c._core.sweep cimport Lane, RowData


# One of a task's matrices: over the features that either of two classes holds, and the ones.
cdef struct Matrix:
    Py_ssize_t score, partner  # the same, for the block of one class
    Py_ssize_t n_columns, first_column
    Py_ssize_t start  # among the totals


@cython.final
cdef class Gram(LossTask):
    cdef Buffer matrices, columns, slots, quotas
    cdef Buffer ranked  # the classes by rising quota, and then the inverses of those quotas
    cdef Buffer held  # see `revise`; empty unless the task revises
    cdef Py_ssize_t n_matrices, n_values, largest, capacity
    cdef double constant, held_unit
    cdef double least_chance  # of being in a sample, however faint a row's curvature
    cdef bint single, by_pairs, holds_nothing
    cdef readonly double rows_needed  # a sample of this many would do

    cdef Matrix *matrix(self, Py_ssize_t number) noexcept nogil
    cdef int arrange(
        self, const Py_ssize_t *features, const Py_ssize_t *firsts, bint by_pairs, bint is_sparse
    ) except -1 nogil
    cdef void set_quotas(self, const double *totals, double n_terms) noexcept nogil
    cdef void add_class(
        self, Design design, const Block *block, Lane *lane, Py_ssize_t score
    ) noexcept nogil
    cdef void revise(self, Design design, const Block *block, Lane *lane) noexcept nogil
    cdef void add_pairs(
        self, Design design, const RowData *data, const Block *block, Lane *lane
    ) noexcept nogil
    cdef void draw_pairs(
        self, Design design, Lane *lane, Py_ssize_t row, const double *shares, double inverse
    ) noexcept nogil
    cdef void add_pair(
        self, Design design, Lane *lane, Py_ssize_t row, Py_ssize_t low, Py_ssize_t high,
        double weight,
    ) noexcept nogil
    cdef void enqueue(
        self, Design design, Lane *lane, Py_ssize_t number, Py_ssize_t row, double weight
    ) noexcept nogil
    cdef void flush(self, Design design, Lane *lane, Py_ssize_t number) noexcept nogil
