cdef double factorise(
    double *matrix, Py_ssize_t size, double damping, double *scratch, bint threaded
) except -1 nogil
cdef double eliminate(
    double *matrix, Py_ssize_t size, Py_ssize_t count, double damping, double *scratch,
    bint threaded,
) except -1 nogil
cdef bint factorise_hessian(
    double *matrix, Py_ssize_t size, double damping, double *scratch, bint threaded
) except -1 nogil
cdef void solve_factored(const double *factor, Py_ssize_t size, double *vector) noexcept nogil
cdef void solve_lower(const double *factor, Py_ssize_t size, double *vector) noexcept nogil
cdef void solve_upper(const double *factor, Py_ssize_t size, double *vector) noexcept nogil
cdef void substitute_down(
    const double *factor, Py_ssize_t size, Py_ssize_t count, double *vector
) noexcept nogil
cdef void substitute_up(
    const double *factor, Py_ssize_t size, Py_ssize_t count, double *vector
) noexcept nogil
cdef double inverse_entry(
    const double *factor, Py_ssize_t size, Py_ssize_t j, double *scratch
) noexcept nogil
cdef void remove_variable(
    double *factor, Py_ssize_t size, Py_ssize_t j, double *scratch
) noexcept nogil


cdef inline double factorisation_work(double size) noexcept nogil:
    return size * size * (size / 45 + 3)
