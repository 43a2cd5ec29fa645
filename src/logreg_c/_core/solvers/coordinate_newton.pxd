from logreg_c._core.columns cimport Columns
from logreg_c._core.memory cimport Buffer
from logreg_c._core.row_curvatures cimport RowCurvatures
from logreg_c._core.solvers.loop cimport Solver

# A variable in play, and its part of the quadratic model.
cdef struct Coordinate:
    Py_ssize_t variable, score, start, end  # its column's entries run from start to end
    double position, curvature, damping, mean, gain


cdef class CoordinateNewton(Solver):
    cdef Columns columns
    cdef RowCurvatures rows
    cdef Buffer row_state, coordinate_space, order_space
    cdef Coordinate *coordinates
    cdef Py_ssize_t n_rows, n_coordinates
    cdef double *changes
    cdef double *mean_changes
    cdef double centre_slope, total_curvature, work, budget
    cdef bint confirming

    cdef int gather_columns(self) except -1 nogil
    cdef int list_coordinates(self) except -1 nogil
    cdef void measure(self, Coordinate *c) noexcept nogil
    cdef double slope_of(self, const Coordinate *c) noexcept nogil
    cdef void move(self, const Coordinate *c, double distance) noexcept nogil
    cdef double descend(self, Coordinate **order, Py_ssize_t count, int depth) except -1 nogil
