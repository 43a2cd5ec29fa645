from logreg_c._core.hessian cimport Hessian
from logreg_c._core.memory cimport Buffer
from logreg_c._core.solvers.costs cimport Sampling
from logreg_c._core.solvers.loop cimport Solver
from logreg_c._core.solvers.quadratic cimport Quadratic


cdef class ProximalNewton(Solver):
    cdef Hessian hessian
    cdef Quadratic quadratic
    cdef Sampling sampling
    cdef Buffer flags
    cdef double model_decrement
    cdef double discount  # on its work, in judging whether to hand over

    cdef Py_ssize_t choose_variables(self) except -1 nogil
    cdef bint misses_a_variable(self) noexcept nogil
    cdef int correct_step(self) except -1 nogil
    cdef double work_of(self, Py_ssize_t size) noexcept nogil
    cdef bint sample_is_too_small(self) noexcept nogil
