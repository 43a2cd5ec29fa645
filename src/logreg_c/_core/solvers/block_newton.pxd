from logreg_c._core.hessian cimport Hessian
from logreg_c._core.memory cimport Buffer
from logreg_c._core.solvers.landing cimport Landing
from logreg_c._core.solvers.loop cimport Solver
from logreg_c._core.solvers.shifted_blocks cimport ShiftedBlocks


cdef class BlockNewton(Solver):
    cdef Hessian hessian
    cdef ShiftedBlocks blocks
    cdef Landing landing
    cdef Buffer flags
    cdef double step_work
    cdef double stiffness  # of a shift: it rises when kinks spoil a step
    cdef double damping  # of the diagonals: it rises when a step overshoots
    cdef double hoped  # the decrement of the step along the face
    cdef double clear_share  # of that step, before kinks make it rise
    cdef bint misled

    cdef Py_ssize_t choose_variables(self) noexcept nogil
    cdef double coupling_work(self) noexcept nogil
    cdef bint deserves_coupling(self) noexcept nogil
    cdef bint deserves_double(self) noexcept nogil
    cdef int follow_point(self) except -1 nogil
    cdef int drop_blockers(self) except -1 nogil
    cdef void extrapolate(self, const double *slopes) noexcept nogil
    cdef double share_before_kinks(self) noexcept nogil
