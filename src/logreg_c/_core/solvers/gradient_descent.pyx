"""Gradient descent: with the textbook's fixed step, and with a step size that sets itself."""

import numpy as np

from libc.math cimport isfinite

from logreg_c._core.lessons cimport Lessons
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty, l1_change, proximal
from logreg_c._core.rows cimport Rows
from logreg_c._core.solvers.loop cimport BLIND, Trust
from logreg_c._core.threads cimport interrupted


cdef int check_signals() except -1 nogil:
    return -1 if interrupted() else 0


def fixed_step_descent(Rows rows not None, Py_ssize_t n_iter, double alpha):
    """The textbook's loop. Returns theta, and the loss before each step while that is finite."""
    cdef Objective objective = Objective(rows, fit_intercept=False, tracks_change=False)
    cdef double[::1] theta = np.zeros(objective.size), gradient = np.zeros(objective.size)
    cdef double[::1] losses = np.empty(n_iter)
    cdef Py_ssize_t done = 0, j
    with nogil:
        while done < n_iter:
            objective.evaluate(&theta[0], &gradient[0])
            if not isfinite(objective.loss):
                break
            losses[done] = objective.loss
            for j in range(theta.shape[0]):
                theta[j] -= alpha * gradient[j]
            done += 1
            if done % 64 == 0:
                check_signals()
    return np.asarray(theta)[:rows.n_features], np.asarray(losses)[:done]


cdef class GradientDescent(Solver):
    """The same loop on standardised columns, with a proximal step for L1 and bounds.

    Each step size is Barzilai and Borwein's: the inverse of the curvature met by the last step.
    """

    def __init__(self, Objective objective, Penalty penalty, Lessons lessons):
        Solver.__init__(self, objective, penalty, lessons)
        self.diagonal = Diagonal(objective, penalty)
        self.trust, self.most_steps = Trust(False, 0.1, BLIND, False), 100_000

    cdef int rebuild(self) except -1 nogil:
        self.rate = 1
        return self.diagonal.build(False, True)

    cdef bint rebuild_is_due(self) noexcept nogil:
        return self.drift > 1 and self.work_since_build > self.work_before_build

    cdef int propose(self) except -1 nogil:
        cdef double[::1] theta = self.point.theta, gradient = self.point.gradient
        cdef double alpha, moved
        cdef Py_ssize_t j
        self.decrement = 0
        self.diagonal.restrain(self.find_slopes(), NULL)
        for j in range(self.size):
            alpha = self.rate * self.diagonal.inverses.data[j]
            moved = proximal(&self.penalty.terms, j, theta[j] - alpha * gradient[j], 1 / alpha)
            self.step[j] = moved - theta[j]
            self.decrement -= gradient[j] * self.step[j]
            self.decrement -= l1_change(&self.penalty.terms, j, theta[j], moved)
        return 0

    cdef double plain_decrement(self) noexcept nogil:
        return self.decrement / min(self.rate, 1)

    cdef int learn(self) except -1 nogil:
        cdef double along = 0, across = 0, change
        cdef Py_ssize_t j
        for j in range(self.size):
            if self.step[j]:
                change = self.point.gradient[j] - self.trial.gradient[j]
                along += change * self.length * self.step[j]
                across += change * change * self.diagonal.inverses.data[j]
        self.rate = along / across if along > 0 and across > 0 else 1
        return 0
