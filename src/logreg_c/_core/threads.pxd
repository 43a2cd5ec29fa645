cdef enum:
    MOST_THREADS = 256
    SPAN_SUMS = 4

ctypedef void (*Part)(void *context, int part, int parts) noexcept nogil
ctypedef void (*Span)(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil

cdef struct Sums:
    double of[SPAN_SUMS]

cdef int threads_for(double work) noexcept nogil
cdef void in_parallel(Part function, void *context, int parts) noexcept nogil
cdef Sums over_range(Span function, void *context, Py_ssize_t n, double work_each) noexcept nogil
cdef bint interrupted() noexcept nogil

cdef bint clear(double *values, Py_ssize_t n) noexcept nogil
cdef double dot(const double *a, const double *b, Py_ssize_t n) noexcept nogil
cdef void axpy(double alpha, const double *x, double *y, Py_ssize_t n) noexcept nogil
cdef void assign(double alpha, const double *x, double *y, Py_ssize_t n) noexcept nogil
