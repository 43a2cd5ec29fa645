cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport LossTask, Objective


@cython.final
cdef class RowCurvatures(LossTask):
    cdef Objective objective
    cdef Buffer space
    cdef Py_ssize_t n_rows
    # Class by class. With many, `weighted` is weight times probability; with two, the curvature.
    cdef double *weighted
    cdef double *probabilities

    cdef int update(self) except -1 nogil
    cdef inline double of(self, Py_ssize_t row, Py_ssize_t score) noexcept nogil:
        cdef Py_ssize_t at = score * self.n_rows + row
        return self.weighted[at] * (1 - self.probabilities[at] if self.n_scores > 1 else 1)
