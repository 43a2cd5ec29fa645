from logreg_c._core.design cimport Block, Design
from logreg_c._core.memory cimport Buffer

# What one thread works with. Each has totals of its own, which start at zero.
cdef struct Lane:
    double *totals
    double peaks[2]
    double *scores  # four arrays of a block's rows by `width`
    double *residuals
    double *curvatures
    double *earlier
    double *for_loss  # LOSS_ROWS rows
    double *extra  # Task.extra_size values

# The per-row arrays that go with a design. Any may be null.
cdef struct RowData:
    const double *targets
    const double *weights
    const double *offsets
    double *cache  # the scores at the point last evaluated


cdef class Task:
    cdef Py_ssize_t n_features, n_scores, width
    cdef readonly Py_ssize_t n_totals
    cdef public Py_ssize_t first_row  # of this design, among all the rows of a cluster
    cdef Py_ssize_t extra_size, block_rows
    cdef double work_per_row
    cdef bint unpacks
    cdef Buffer coef

    cdef int shape(self, Py_ssize_t n_features, Py_ssize_t n_scores) except -1
    cdef int load(self, Buffer into, const double *theta) except -1 nogil
    cdef void score(
        self, Design design, const RowData *data, Block *block, const double *coef, double *scores
    ) noexcept nogil
    cdef void accumulate(
        self, Design design, Block *block, int transform, const double *factors, double *totals
    ) noexcept nogil
    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil
    cdef void finish(self, Design design, Lane *lane) noexcept nogil


cdef double *sweep(
    Task task, Design design, const RowData *data, Py_ssize_t stride, Buffer space, double *peaks
) except NULL nogil
cdef double pass_work(Design design, Py_ssize_t width) noexcept nogil
cdef void copy_rows(
    const double *source, Py_ssize_t source_step, double *out, Py_ssize_t out_step,
    Py_ssize_t n_rows, Py_ssize_t length,
) noexcept nogil
