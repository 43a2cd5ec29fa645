cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.threads cimport Span


@cython.final
cdef class OneHotGroups:
    cdef Objective objective
    cdef Penalty penalty
    cdef const Py_ssize_t[::1] levels  # group g has the columns levels[starts[g]:starts[g + 1]]
    cdef const Py_ssize_t[::1] starts
    cdef Py_ssize_t count
    cdef Buffer shifts, pulls, kinks

    cdef double visit(
        self, Span function, double *vector, const double *inverses, const double *unrestrained,
        const double *means,
    ) noexcept nogil
    cdef double find_shifts(
        self, const double *vector, const double *inverses, const double *unrestrained,
        const double *means,
    ) noexcept nogil
    cdef void add_shifts(self, double *vector, const double *inverses) noexcept nogil
    cdef void balance(self, double *theta) noexcept nogil
