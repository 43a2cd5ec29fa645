cimport cython

from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty


@cython.final
cdef class Point:
    cdef double[::1] theta, gradient
    cdef double value, loss

    cdef int evaluate(self, Objective objective, Penalty penalty) except -1 nogil
    cdef void swap(self, Point other) noexcept nogil
