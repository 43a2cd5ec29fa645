cimport cython

from logreg_c._core.columns cimport Columns
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.row_curvatures cimport RowCurvatures
from logreg_c._core.sparse cimport Sparse


@cython.final
cdef class HeavyRows:
    cdef Objective objective
    cdef RowCurvatures curvatures
    cdef Columns columns  # of the heavy rows alone; None if no rows stand out
    cdef const Py_ssize_t[::1] features  # that those rows hold
    cdef Sparse design  # those rows, at those features
    cdef double[::1] norms
    cdef Buffer roots, factors, products, shares, by_row, pulls

    cdef int choose(self) except -1
    cdef void remove_from(self, double *moments) noexcept nogil
    cdef int build(self, const double *inverses) except -1 nogil
    cdef double measure(self) noexcept nogil
    cdef double relief(
        self, const double *vector, const double *inverses, const double *means
    ) noexcept nogil
    cdef void correct(
        self, double *vector, const double *inverses, const double *means
    ) noexcept nogil
