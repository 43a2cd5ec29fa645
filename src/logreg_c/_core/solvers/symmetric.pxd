cdef void mirror(double *matrix, Py_ssize_t size) noexcept nogil
cdef void add_product(
    const double *matrix, Py_ssize_t size, const double *vector, double *out, bint threaded
) noexcept nogil
cdef void exchange_squares(
    double *matrix, Py_ssize_t size, const double *added, const double *removed
) noexcept nogil
