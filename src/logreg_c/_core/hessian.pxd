from logreg_c._core.design cimport Block, Design, Panel
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport LossTask, Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.sweep cimport Lane, RowData


cdef class Gram(LossTask):
    cdef Buffer layout, columns, slots, quotas
    cdef Py_ssize_t size, cross_start
    cdef double constant
    cdef bint single, coupled
    cdef readonly double rows_needed  # a sample of this many would do

    cdef Py_ssize_t first_of(self, Py_ssize_t score) noexcept nogil
    cdef Py_ssize_t block_start(self, Py_ssize_t score) noexcept nogil
    cdef void aim(self, Panel *panel, Py_ssize_t score) noexcept nogil
    cdef void add_panel(
        self, Design design, const RowData *data, Block *block, Lane *lane, Py_ssize_t score,
        const Py_ssize_t *rows, const double *inflation, Py_ssize_t count,
    ) noexcept nogil


cdef class Hessian:
    cdef Objective objective
    cdef Penalty penalty
    cdef Gram task
    cdef Buffer values, chosen
    cdef Py_ssize_t size
    cdef Py_ssize_t *variables
    cdef bint complete, pins_shared_parts
    cdef bint needs_double  # float32 has proved too coarse
    cdef bint singular  # to rounding, when last factorised
    cdef double damping  # that a factorisation needs to outweigh rounding

    cdef int select(self, const unsigned char *wanted) except -1 nogil
    cdef int build(self, bint coupled, double n_rows, bint single) except -1 nogil
    cdef bint is_precise_enough(self, double weakest_pivot) noexcept nogil
    cdef void couple(self, const double *totals) noexcept nogil
    cdef void pin_shared_part(self, Py_ssize_t feature) noexcept nogil
    cdef double *block(self, Py_ssize_t score) noexcept nogil

cdef double gram_work(Objective objective, double size, double n_rows) noexcept nogil
