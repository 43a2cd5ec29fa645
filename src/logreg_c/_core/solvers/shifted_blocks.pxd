cimport cython

from logreg_c._core.hessian cimport Hessian
from logreg_c._core.memory cimport Buffer

# One class's variables in the order of elimination: padding, those on the face, then the others.
cdef struct Face:
    Py_ssize_t *features  # at each place; -1 for padding
    Py_ssize_t count, size  # places up to the end of the face, and in all
    double *factor
    double *vector
    bint current, singular


@cython.final
cdef class ShiftedBlocks:
    cdef Hessian hessian
    cdef Py_ssize_t n_scores, order
    cdef Buffer space, face_space, shift_factor, shift, diagonals
    cdef double stiffness
    cdef Face *faces
    cdef double *operand
    cdef bint singular

    cdef int build(self, double n_rows, bint single) except -1 nogil
    cdef int measure_diagonals(self) except -1 nogil
    cdef void damp(self, double share, const double *slopes) noexcept nogil
    cdef int follow(self, const double *theta, double stiffness) except -1 nogil
    cdef void add_cost_of_shift(self, Py_ssize_t k, double stiffness) noexcept nogil
    cdef const Py_ssize_t *variables_of(self, Py_ssize_t k) noexcept nogil
    cdef void arrange(self, Py_ssize_t k, const double *theta) noexcept nogil
    cdef int factorise_face(self, Py_ssize_t k, bint alone) except -1 nogil
    cdef double squared_norm(self, const double *vector) noexcept nogil
    cdef void solve(self, double *vector) noexcept nogil
