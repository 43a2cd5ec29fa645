"""Minimises a quadratic plus L1, within bounds.

Coordinate descent finds which variables are off their kinks: the face. A direct solve on the face
then gives what descent would need thousands of sweeps for when columns are correlated.
"""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport copysign
from libc.string cimport memcpy, memset

from logreg_c._core.cholesky cimport (
    factorise_hessian, inverse_entry, remove_variable, solve_factored,
)
from logreg_c._core.hessian cimport pin_shift
from logreg_c._core.kernels cimport matrix_size, matrix_step, padded, simd
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.penalty cimport is_interior, l1_change, l1_of, limit_towards, proximal
from logreg_c._core.solvers.symmetric cimport add_product
from logreg_c._core.threads cimport interrupted

cdef double UNBOUNDED = 1e50  # a gain that shows a slope with no curvature, as a sample can leave


@cython.final
cdef class Quadratic:
    def __init__(self, Py_ssize_t n_scores):
        self.n_scores, self.vectors, self.factor = n_scores, new_buffer(), new_buffer()
        self.alone = True

    cdef int prepare(
        self, const Terms *terms, const Py_ssize_t *variables, Py_ssize_t size
    ) except -1 nogil:
        """Take a Hessian's variables. The caller then fills `position` and `gradient`."""
        cdef Py_ssize_t apart = padded(size, 8), j
        cdef double *l1 = self.vectors.resize(12 * apart)
        cdef double *lower = l1 + apart
        cdef double *upper = l1 + 2 * apart
        self.position, self.gradient = l1 + 3 * apart, l1 + 4 * apart
        self.direction = l1 + 5 * apart
        self.face, self.slopes = <Py_ssize_t *>(l1 + 6 * apart), l1 + 7 * apart
        self.values, self.sides, self.spare = l1 + 8 * apart, l1 + 9 * apart, l1 + 10 * apart
        self.variables, self.size, self.step = variables, size, matrix_step(size)
        for j in range(size):
            l1[j] = terms.l1_factors[variables[j]]
            if terms.lower:
                lower[j], upper[j] = terms.lower[variables[j]], terms.upper[variables[j]]
        self.terms = Terms(terms.l1, 0, l1, NULL, NULL, NULL)
        if terms.lower:
            self.terms.lower, self.terms.upper = lower, upper
        return 0

    cdef int minimise(self, Hessian hessian, bint rough, double negligible) except -1 nogil:
        """Move `position` to the minimum; if `rough`, until a sweep adds little to the gain.

        It stops short if the Hessian proves too coarse, or a round gains a `negligible` amount.
        """
        cdef double gain, before, total = 0
        rough &= self.size > 100
        cdef Py_ssize_t sweep
        self.matrix, self.damping, self.singular = hessian.values.data, hessian.damping, False
        self.kept_face = True
        for attempt in range(50):
            before = total
            for sweep in range(2 + self.size // 12):  # about the cost of a direct solve
                gain = self.descend_coordinates()
                total += gain
                self.kept_face &= not self.face_changed
                if attempt and sweep == 0 and (not self.face_changed or gain <= 1e-14 * total):
                    return 0
                if (rough and gain <= 1e-3 * total) or total > UNBOUNDED:
                    self.kept_face = False
                    return 0
                if not self.face_changed:
                    break
                if self.size > 300 and interrupted():
                    return -1
            self.factorise_face()
            if self.singular and hessian.task.single:
                return 0
            total += self.solve_face()
            if self.singular and total - before <= negligible:  # rounding would feed it for ever
                return 0
        return 0

    cdef int improve(self, const double *factor, Py_ssize_t factor_step) except -1 nogil:
        """Most of the way, for a `matrix` and `damping` already set, given the first face's factor.

        It solves first: a sweep from afar would let in many variables, only to drop them.
        """
        cdef double *own = self.find_face()
        cdef Py_ssize_t size = self.face_size, step = matrix_step(size), a
        for a in range(size):
            memcpy(own + a * (step + 1), factor + a * (factor_step + 1), 8 * (size - a))
        self.solve_face()
        self.descend_coordinates()
        if self.face_changed:
            self.descend_coordinates()
            self.factorise_face()
            self.solve_face()
        return 0

    cdef double descend_coordinates(self) noexcept nogil:
        """One sweep. Returns its gain."""
        cdef Py_ssize_t j
        cdef double curvature, old, new, gain = 0
        self.face_changed = False
        for j in range(self.size):
            old = self.position[j]
            if old == 0 and abs(self.gradient[j]) <= l1_of(&self.terms, j):
                continue
            curvature = self.matrix[j * (self.step + 1)]
            if not curvature > 0:
                curvature = 1e-100
            new = proximal(&self.terms, j, old - self.gradient[j] / curvature, curvature)
            if new != old:
                gain -= (new - old) * (self.gradient[j] + curvature * (new - old) / 2)
                gain -= l1_change(&self.terms, j, old, new)
                self.face_changed |= (
                    is_interior(&self.terms, j, old) != is_interior(&self.terms, j, new)
                    or (old * new < 0 and l1_of(&self.terms, j) > 0)
                )
                simd.axpy(new - old, self.matrix + j * self.step, self.gradient, self.size)
                self.position[j] = new
        return gain

    cdef Py_ssize_t variable_at(self, Py_ssize_t place) noexcept nogil:
        return self.variables[self.face[place]] if place < self.face_size else -1

    cdef void pin_shifts(self, double *matrix) noexcept nogil:
        """The loss is flat along the shift of a feature whose classes are all on the face.

        L1 does want such shifts, so they get just enough curvature to keep the face from singular.
        """
        cdef Py_ssize_t *places = <Py_ssize_t *>self.spare  # where each class has got to
        cdef Py_ssize_t n_scores = self.n_scores, place = 0, first, k
        for k in range(n_scores):
            places[k] = place
            while place < self.face_size and self.variable_at(place) % n_scores == k:
                place += 1
        for place in range(places[1]):
            places[0], first = place, self.variable_at(place)
            for k in range(1, n_scores):
                while 0 <= self.variable_at(places[k]) < first + k and (
                    self.variable_at(places[k]) % n_scores == k
                ):
                    places[k] += 1
                if self.variable_at(places[k]) != first + k:
                    break
            else:
                pin_shift(matrix, self.face_size, places, n_scores, 1000 * self.damping)

    cdef double *find_face(self) except NULL nogil:
        """Returns room for its factor."""
        cdef Py_ssize_t size = 0, j
        for j in range(self.size):
            if is_interior(&self.terms, j, self.position[j]):
                self.face[size] = j
                size += 1
        self.face_size = size
        if self.alone:
            return self.factor.zeroed(matrix_size(size))
        return <double *>memset(self.factor.data, 0, 8 * matrix_size(size))

    cdef int factorise_face(self) except -1 nogil:
        cdef double *factor = self.find_face()
        cdef Py_ssize_t size = self.face_size, step = matrix_step(size), a, b
        for a in range(size):
            for b in range(a, size):
                factor[a * step + b] = self.matrix[self.face[a] * self.step + self.face[b]]
        if self.n_scores > 1:
            self.pin_shifts(factor)
        self.singular |= factorise_hessian(factor, size, self.damping, self.spare, self.alone)
        return 0

    cdef bint crosses_zero(self, Py_ssize_t place, double onward) noexcept nogil:
        """Take a variable past its kink, if it would still go `onward` once L1 pulls it back.

        Along a flat direction most would, and dropping each would leave one to try in each round.
        """
        cdef double side = copysign(DBL_MIN, onward)
        cdef double jump = 2 * l1_of(&self.terms, self.face[place])
        if not is_interior(&self.terms, self.face[place], side):
            return False
        if abs(onward) <= jump * inverse_entry(self.factor.data, self.face_size, place, self.spare):
            return False
        self.slopes[place] += copysign(jump, onward)
        self.sides[place] = side
        return True

    cdef double solve_face(self) except -1 nogil:
        """Take Newton's step on the face, dropping each variable that a kink stops on the way."""
        cdef Py_ssize_t size = self.face_size, crossings = 0, a, j, blocker
        cdef double length, limit, reached = 0, gain = 0
        cdef double *slopes = self.slopes
        cdef double *values = self.values
        cdef double *direction = self.direction
        for a in range(size):
            j = self.face[a]
            values[a] = self.sides[a] = self.position[j]
            slopes[a] = self.gradient[j] + copysign(l1_of(&self.terms, j), values[a])
        while True:
            for a in range(size):
                direction[a] = -slopes[a]
            solve_factored(self.factor.data, size, direction)
            length, blocker = 1, -1
            for a in range(size):
                if direction[a]:
                    limit = limit_towards(&self.terms, self.face[a], self.sides[a], direction[a])
                    if (limit - values[a]) / direction[a] < length:
                        length = max(0, (limit - values[a]) / direction[a])
                        blocker, reached = a, limit
            gain -= simd.dot(slopes, direction, size) * length * (1 - length / 2)
            simd.axpy(length, direction, values, size)
            if blocker < 0:
                break
            for a in range(size):
                slopes[a] *= 1 - length
            values[blocker], self.kept_face = reached, False
            if reached == 0 and crossings < 2 * size and self.crosses_zero(
                blocker, (1 - length) * direction[blocker]
            ):
                crossings += 1
            else:
                slopes[blocker] = 0
                remove_variable(self.factor.data, size, blocker, self.spare)
            if self.alone and size > 300 and interrupted():
                return -1
        memset(direction, 0, 8 * self.size)
        for a in range(size):
            j = self.face[a]
            direction[j], self.position[j] = values[a] - self.position[j], values[a]
        add_product(self.matrix, self.size, direction, self.gradient, self.alone)
        return max(gain, 0)
