from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport LossTask
from logreg_c._core.solvers.loop cimport Solver

# A variable in play, and its part of the quadratic model.
cdef struct Coordinate:
    Py_ssize_t variable, score, start, end  # its column's entries run from start to end
    double position, curvature, damping, mean, gain


cdef class RowCurvatures(LossTask):
    cdef double *out
    cdef double *probabilities
    cdef Py_ssize_t n_rows


cdef class CoordinateNewton(Solver):
    cdef const double[::1] values
    cdef const int[::1] row_numbers
    cdef const Py_ssize_t[::1] starts
    cdef RowCurvatures task
    cdef Buffer row_state, coordinate_space, order_space
    cdef Coordinate *coordinates
    cdef Py_ssize_t n_rows, n_coordinates
    cdef double *curvatures
    cdef double *probabilities
    cdef double *changes
    cdef double *mean_changes
    cdef double centre_slope, total_curvature, work
    cdef bint confirming

    cdef int list_coordinates(self) except -1 nogil
    cdef void measure(self, Coordinate *c) noexcept nogil
    cdef double slope_of(self, const Coordinate *c) noexcept nogil
    cdef void move(self, const Coordinate *c, double distance) noexcept nogil
    cdef double descend(self, Coordinate **order, Py_ssize_t count, int depth) except -1 nogil
