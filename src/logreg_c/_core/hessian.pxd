from logreg_c._core.gram cimport Gram, Matrix
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty


cdef class Hessian:
    cdef Objective objective
    cdef Penalty penalty
    cdef Lessons lessons
    cdef Gram task
    cdef Buffer values, chosen, diagonal
    cdef Py_ssize_t size
    cdef Py_ssize_t *variables
    cdef Py_ssize_t *features  # of each variable
    cdef Py_ssize_t *firsts  # the place of each class's first variable
    cdef bint complete, pins_shared_parts, arranged
    cdef bint singular  # to rounding, when last factorised
    cdef double damping  # that a factorisation needs to outweigh rounding

    # The loss's part, and the highest that each diagonal entry has been, while it is revised.
    cdef bint may_revise
    cdef Buffer kept, highest
    cdef Py_ssize_t n_revisions

    cdef int select(self, const unsigned char *wanted) except -1 nogil
    cdef int build(self, bint coupled, double n_rows, bint single) except -1 nogil
    cdef int prepare(self, bint by_pairs, double n_rows, bint single) except -1 nogil
    cdef bint revises(self, double n_rows) noexcept nogil
    cdef bint revise(self) except -1 nogil
    cdef void add_pair(self, const Matrix *pair, const double *products) noexcept nogil
    cdef bint misses_a_slope(self, const double *gradient) noexcept nogil
    cdef bint is_precise_enough(self, bint singular) noexcept nogil
    cdef void pin_shared_part(self, Py_ssize_t feature) noexcept nogil
    cdef double *block(self, Py_ssize_t score) noexcept nogil


cdef double gram_work(Objective objective, double size, double n_rows) noexcept nogil
cdef void pin_shift(
    double *matrix, Py_ssize_t size, const Py_ssize_t *places, Py_ssize_t count, double share
) noexcept nogil
