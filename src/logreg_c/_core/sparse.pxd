from logreg_c._core.design cimport Design
from logreg_c._core.kernels cimport Csr
from logreg_c._core.threads cimport Span


cdef class Sparse(Design):
    cdef object owner
    cdef Csr csr

    cdef Sparse rewritten(
        self, const int[::1] slots, Py_ssize_t n_features, const double[::1] centre
    )
    cdef object occupied_columns(self)
    cdef Sparse of_rows(self, rows)
    cdef int find_squared_norms(self, double *norms) except -1 nogil
    cdef int visit_rows(self, Span function, void *rewrite) except -1
