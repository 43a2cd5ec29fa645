from logreg_c._core.hessian cimport Hessian
from logreg_c._core.memory cimport Buffer
from logreg_c._core.solvers.loop cimport Solver
from logreg_c._core.solvers.quadratic cimport Quadratic


cdef class ProximalNewton(Solver):
    cdef Hessian hessian
    cdef Quadratic quadratic
    cdef Buffer flags
    cdef double model_decrement
    cdef bint exact  # asked for by name

    cdef Py_ssize_t choose_variables(self) except -1 nogil
    cdef bint keeps_variables(self, Py_ssize_t size) noexcept nogil
    cdef int correct_step(self) except -1 nogil
    cdef double work_of(self, Py_ssize_t size) noexcept nogil
