cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.solvers.low_rank cimport LowRank


@cython.final
cdef class CommonFactors(LowRank):
    cdef bint has_looked
    cdef Buffer loadings  # feature by feature, for a total curvature of 1
    cdef Buffer unexplained  # the share of each column's variance that they leave

    cdef object find_variances(self)
    cdef Buffer find_probes(self, const double *inverses)
    cdef double find_loadings(self, Buffer probes) except -1
