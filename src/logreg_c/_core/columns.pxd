cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.sparse cimport Sparse


@cython.final
cdef class Columns:
    cdef Sparse design
    cdef Buffer slot_space, start_space, value_space, row_space
    cdef int *slots  # each feature's place, or 0 if it is not held. The ones come last.
    cdef Py_ssize_t *starts  # of each place's entries
    cdef double *values
    cdef int *rows

    cdef int gather(self) except -1 nogil
