cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.point cimport Point

cdef enum:
    MOST_PAIRS = 16


@cython.final
cdef class Secants:
    cdef Buffer history, partial_sums
    cdef int most_parts
    cdef Py_ssize_t size, capacity, count, newest
    cdef double products[MOST_PAIRS][MOST_PAIRS]  # by age: of a step and a change no older
    cdef double weights[MOST_PAIRS]

    cdef double *step(self, Py_ssize_t age) noexcept nogil
    cdef double *change(self, Py_ssize_t age) noexcept nogil
    cdef bint add(self, Point old, Point new, bint smooth, double least_product) except -1 nogil
    cdef double conjugate(self, double product, double forward, double backward) noexcept nogil
    cdef const double *project(
        self, bint changes, const double *source, const double *probe
    ) noexcept nogil
    cdef double combine(
        self, bint changes, double scale, const double *source, double *out, const double *probe
    ) noexcept nogil
    cdef void unwind(self, const double *slopes, double *out) noexcept nogil
    cdef double rewind(self, double scale, double *vector, const double *slopes) noexcept nogil
