cimport cython

from logreg_c._core.hessian cimport Hessian
from logreg_c._core.memory cimport Buffer
from logreg_c._core.penalty cimport Terms


@cython.final
cdef class Quadratic:
    cdef Terms terms
    cdef const double *matrix
    cdef Py_ssize_t size, step, face_size, n_scores
    cdef const Py_ssize_t *variables
    cdef Buffer vectors, factor
    cdef double *position
    cdef double *gradient
    cdef double *spare
    cdef double *direction
    cdef Py_ssize_t *face
    # For each place on the face. Only the sign of a side counts: it is that of the L1 term.
    cdef double *slopes
    cdef double *values
    cdef double *sides
    cdef double damping
    cdef bint singular, face_changed
    cdef bint alone  # not one of a team, so it may start threads and look for Ctrl-C
    cdef bint kept_face  # from start to end, so that `factor` is that of the start's face

    cdef int prepare(
        self, const Terms *terms, const Py_ssize_t *variables, Py_ssize_t size
    ) except -1 nogil
    cdef int minimise(self, Hessian hessian, bint rough, double negligible) except -1 nogil
    cdef int improve(self, const double *factor, Py_ssize_t factor_step) except -1 nogil
    cdef double descend_coordinates(self) noexcept nogil
    cdef Py_ssize_t variable_at(self, Py_ssize_t place) noexcept nogil
    cdef void pin_shifts(self, double *matrix) noexcept nogil
    cdef double *find_face(self) except NULL nogil
    cdef int factorise_face(self) except -1 nogil
    cdef bint crosses_zero(self, Py_ssize_t place, double onward) noexcept nogil
    cdef double solve_face(self) except -1 nogil
