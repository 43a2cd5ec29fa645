from logreg_c._core.design cimport Design
from logreg_c._core.memory cimport Buffer
from logreg_c._core.sweep cimport RowData, Task


cdef class Rows:
    cdef readonly Design design
    cdef readonly Py_ssize_t n_rows, n_features, n_classes, n_scores, stride
    cdef readonly bint has_offsets, remote
    cdef readonly double total_weight, n_weighted
    cdef readonly double lightest  # the least weight that is not zero
    cdef Buffer census, space, cache
    cdef readonly tuple arrays
    cdef RowData data
    cdef double peaks[2]

    cdef double *run(self, Task task) except NULL nogil
    cdef int keep_scores(self) except -1
    cdef int take_census(self) except -1
    cdef Rows over(self, Design design)
    cpdef Buffer typical_rows(self, Py_ssize_t count)
    cpdef Rows centred(self, Buffer centre)
    cpdef Rows restricted(self, columns)
    cpdef Rows unscored(self)
    cpdef Rows sample(self, Py_ssize_t stride)
    cpdef Rows of_classes(self, kept)
    cpdef refuse_unusable(self, double limit)

cpdef refuse_value(tuple found)
