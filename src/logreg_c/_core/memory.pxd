cimport cython


@cython.final
cdef class Buffer:
    cdef double *data
    cdef Py_ssize_t size, capacity
    cdef void *allocation

    cdef double *resize(self, Py_ssize_t size) except NULL nogil
    cdef double *zeroed(self, Py_ssize_t size) except NULL nogil
    cdef int append(self, double value) except -1 nogil

cdef Buffer new_buffer()
cdef Buffer zeros(Py_ssize_t size)
