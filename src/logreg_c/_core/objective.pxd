from logreg_c._core.design cimport Block, Design
from logreg_c._core.memory cimport Buffer
from logreg_c._core.rows cimport Rows
from logreg_c._core.sweep cimport Lane, RowData, Task


cdef class LossTask(Task):
    cdef double unit
    cdef bint from_cache

    cdef void apply_loss(
        self, const RowData *data, const Block *block, Lane *lane, double *previous, double *sums
    ) noexcept nogil
    cdef void find_curvatures(
        self, Design design, const RowData *data, Block *block, Lane *lane, double *sums
    ) noexcept nogil


cdef class Gradient(LossTask):
    cdef Buffer earlier
    cdef bint compares, is_first, has_intercept


cdef class Moments(LossTask):
    cdef bint with_sizes


cdef class Sizes(Task):
    pass


cdef class Objective:
    cdef Rows rows
    cdef Py_ssize_t n_features, n_scores, width, size
    cdef double constant, unit, pass_work
    cdef Gradient gradient_task
    cdef Moments moments_task
    cdef Sizes sizes_task
    cdef bint tracks_change, evaluated

    cdef double loss, probability_change, margin_change
    cdef double largest_margin_change  # ever: a wall or a separation outlasts the solve that met it
    cdef Buffer curvature_totals

    cdef int evaluate(self, const double *theta, double *gradient) except -1 nogil
    cdef void borrow_scores(self, Objective other) noexcept nogil
    cdef int prepare(self, LossTask task) except -1 nogil
    cdef const double *moments(self, bint with_sizes) except NULL nogil
    cdef double find_extents(self, double *extents) except -1 nogil
    cdef double *evaluated_point(self) noexcept nogil
