from logreg_c._core.design cimport Block, Design
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.row_curvatures cimport RowCurvatures


cdef class LowRank:
    cdef Objective objective
    cdef RowCurvatures curvatures
    cdef Design design  # R's rows, at `features`; None if none stand out
    cdef const Py_ssize_t[::1] features
    cdef Buffer roots  # a factor for each of those rows, in each class
    cdef Buffer factors, shares, by_row, by_feature, scratch
    cdef Block block

    cdef int choose(self, const double *inverses) except -1
    cdef void remove_from(self, double *moments) noexcept nogil
    cdef int multiply(self, const double *inverses, double *products) except -1 nogil
    cdef int adopt(self, Design design, const Py_ssize_t[::1] features) except -1
    cdef int build(self, const double *inverses) except -1 nogil
    cdef double measure(self) noexcept nogil
    cdef double relief(
        self, const double *vector, const double *inverses, const double *means
    ) noexcept nogil
    cdef void correct(
        self, double *vector, const double *inverses, const double *means
    ) noexcept nogil
