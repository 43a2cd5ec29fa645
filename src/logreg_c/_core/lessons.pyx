"""What a fit finds out about its data. Its sample, its parts and its methods all share one."""

cimport cython


@cython.final
cdef class Lessons:
    def __init__(self):
        self.rare_columns = True
