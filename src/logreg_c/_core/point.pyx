"""A model, with the objective and the gradient of its smooth part there."""

cimport cython

from logreg_c._core.memory cimport zeros


@cython.final
cdef class Point:
    def __init__(self, Py_ssize_t size):
        cdef double[::1] both = zeros(2 * size)
        self.theta, self.gradient = both[:size], both[size:]

    cdef int evaluate(self, Objective objective, Penalty penalty) except -1 nogil:
        objective.evaluate(&self.theta[0], &self.gradient[0])
        self.loss = objective.loss
        self.value = self.loss + penalty.apply(&self.theta[0], &self.gradient[0])
        return 0

    cdef void swap(self, Point other) noexcept nogil:
        cdef double[::1] theta = self.theta, gradient = self.gradient
        self.theta = other.theta
        self.gradient = other.gradient
        other.theta = theta
        other.gradient = gradient
        self.value, other.value = other.value, self.value
        self.loss, other.loss = other.loss, self.loss
