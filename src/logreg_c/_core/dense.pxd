from logreg_c._core.design cimport Block, Design
from logreg_c._core.kernels cimport Lines
from logreg_c._core.memory cimport Buffer


cdef class Dense(Design):
    cdef object owner
    cdef Buffer centre
    cdef const char *data
    cdef Py_ssize_t row_step, column_step
    cdef bint single, by_row

    cdef Lines lines(self, const Block *block, bint second_use) noexcept nogil
    cdef Dense by_columns(self)
    cdef Dense over(self, owner, const char *data, Py_ssize_t n_features)
