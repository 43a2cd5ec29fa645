cimport cython


@cython.final
cdef class Lessons:
    cdef bint rare_columns  # a small sample might miss some column
    cdef bint needs_all_rows  # a sample has missed some curvature
    cdef bint huge_values  # and they cut steps short
    cdef bint needs_double  # float32 has proved too coarse for the Hessian
    cdef bint needs_newton, needs_coordinates  # L-BFGS has proved slow
    cdef Py_ssize_t blocks_outgrown_at  # variables; only a larger problem may try them again
