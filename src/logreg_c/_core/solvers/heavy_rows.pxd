cimport cython

from logreg_c._core.columns cimport Columns
from logreg_c._core.solvers.low_rank cimport LowRank


@cython.final
cdef class HeavyRows(LowRank):
    cdef Columns columns  # of the heavy rows alone
    cdef double[::1] norms
