cimport cython

from logreg_c._core.memory cimport Buffer
from logreg_c._core.point cimport Point
from logreg_c._core.solvers.quadratic cimport Quadratic
from logreg_c._core.solvers.shifted_blocks cimport ShiftedBlocks
from logreg_c._core.threads cimport MOST_THREADS


@cython.final
cdef class Landing:
    cdef ShiftedBlocks blocks
    cdef const double *theta
    cdef const double *gradient
    cdef list team  # a Quadratic for each thread
    cdef void *members[MOST_THREADS]  # the same, for use without the GIL
    cdef int parts
    # Laid out as theta is.
    cdef Buffer start  # a point on the face that the blocks follow
    cdef Buffer centre  # of the quadratics, from theta
    cdef Buffer pull  # the slope there, less that at theta
    cdef double *step
    cdef double scale  # divides the blocks
    cdef double share  # of the centre and the pull

    cdef int gather_team(self) except -1
    cdef double land(self, Point point, double share, double[::1] step) except? -1 nogil
    cdef int land_class(self, Py_ssize_t k, Quadratic quadratic, bint alone) except -1 nogil
