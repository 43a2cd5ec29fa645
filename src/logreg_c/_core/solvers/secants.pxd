cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.point cimport Point

cdef enum:
    MOST_PAIRS = 16


@cython.final
cdef class Secants:
    cdef Buffer history
    cdef Py_ssize_t size, capacity, count, newest
    cdef double products[MOST_PAIRS]
    cdef double weights[MOST_PAIRS]

    cdef double *step(self, Py_ssize_t age) noexcept nogil
    cdef double *change(self, Py_ssize_t age) noexcept nogil
    cdef double product(self, Py_ssize_t age) noexcept nogil
    cdef bint add(self, Point old, Point new, bint smooth, double least_product) except -1 nogil
    cdef void unwind(self, const double *slopes, double *out) noexcept nogil
    cdef double rewind(self, double scale, double *vector, const double *slopes) noexcept nogil
