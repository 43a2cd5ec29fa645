"""A model of the curvature for many classes: a matrix for each, blind to what they all share.

A step d costs the least, over shifts u, of the sum of (d[k] - u)' B[k] (d[k] - u). The blocks alone
would resist a shift, which changes no probability. Under L1 many steps are nearly shifts, as when
classes use different ones of a set of correlated columns.

Only variables on the face, which are off their kinks, move. Eliminating those from a block leaves
what a shift costs that class, and the sum of these complements is the shift's own matrix.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memset

from logreg_c._core.cholesky cimport (
    eliminate, factorisation_work, factorise, solve_lower, solve_upper, substitute_down,
    substitute_up,
)
from logreg_c._core.kernels cimport matrix_size, matrix_step, padded, simd
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.penalty cimport is_interior, l2_of
from logreg_c._core.solvers.by_class cimport class_parts, for_each_class
from logreg_c._core.solvers.diagonal cimport REACH
from logreg_c._core.solvers.symmetric cimport mirror
from logreg_c._core.threads cimport over_range

cdef double ROUNDING = 100  # times the Hessian's own damping: enough to keep a block from singular


@cython.final
cdef class ShiftedBlocks:
    def __init__(self, Hessian hessian):
        self.hessian, self.n_scores = hessian, hessian.objective.n_scores
        self.space, self.face_space = new_buffer(), zeros(self.n_scores * sizeof(Face) // 8 + 1)
        self.shift_factor, self.shift, self.diagonals = new_buffer(), new_buffer(), new_buffer()
        self.faces = <Face *>self.face_space.data

    cdef int build(self, double n_rows, bint single) except -1 nogil:
        """At the point last evaluated. The Hessian must hold the same features in every class."""
        self.order = self.hessian.size // self.n_scores
        cdef Py_ssize_t places = padded(self.order + 15, 16), each = matrix_size(places), k
        self.space.resize(self.n_scores * (each + 2 * places))
        self.shift.resize(self.order)
        self.hessian.build(False, n_rows, single)
        self.measure_diagonals()
        for k in range(self.n_scores):
            self.faces[k].factor = self.space.data + k * (each + 2 * places)
            self.faces[k].vector = self.faces[k].factor + each
            self.faces[k].features = <Py_ssize_t *>(self.faces[k].vector + places)
            self.faces[k].current = False
            mirror(self.hessian.block(k), self.order)
        return 0

    cdef int measure_diagonals(self) except -1 nogil:
        """Also the size of each column's values. Both see all rows: a sample can miss a column."""
        cdef Py_ssize_t width = self.hessian.objective.width, step = matrix_step(self.order), k, v
        cdef Py_ssize_t each = (self.hessian.objective.n_features + 1) * width, at, place
        cdef const double *squares = self.hessian.objective.moments(True) + each
        cdef const double *sizes = squares + each
        cdef double *diagonals = self.diagonals.resize(2 * self.hessian.size)
        cdef double *extents = diagonals + self.hessian.size
        for k in range(self.n_scores):
            for v in range(self.order):
                at, place = self.hessian.features[v] * width + k, k * self.order + v
                diagonals[place] = max(self.hessian.block(k)[v * (step + 1)], squares[at] / 2)
                extents[place] = squares[at] / sizes[at] if sizes[at] > 0 else 0
        return 0

    cdef void damp(self, double share, const double *slopes) noexcept nogil:
        """Raise the diagonals by a share, and so that no variable's own step is a leap."""
        cdef Py_ssize_t step = matrix_step(self.order), k, v, place
        cdef const double *diagonals = self.diagonals.data
        cdef const double *extents = diagonals + self.hessian.size
        for k in range(self.n_scores):
            self.faces[k].current = False
            for v in range(self.order):
                place = k * self.order + v
                self.hessian.block(k)[v * (step + 1)] = max(
                    diagonals[place] * (1 + share + ROUNDING * self.hessian.damping),
                    fabs(slopes[self.hessian.variables[place]]) * extents[place] / REACH,
                )

    cdef int follow(self, const double *theta, double stiffness) except -1 nogil:
        """Factorise for the face that theta is on. A shift also pays this share of a mean block."""
        cdef double work = factorisation_work(self.order)
        cdef bint current = stiffness == self.stiffness
        cdef Py_ssize_t k
        for k in range(self.n_scores):
            self.arrange(k, theta)
            current &= self.faces[k].current
        if current:
            return 0
        self.stiffness = -1  # until all is done
        for_each_class(
            factorise_job, <void *>self, self.n_scores, work, class_parts(self.n_scores, work)
        )
        self.shift_factor.zeroed(matrix_size(self.order))
        self.singular = False
        for k in range(self.n_scores):
            self.singular |= self.faces[k].singular
            self.add_cost_of_shift(k, stiffness)
        factorise(self.shift_factor.data, self.order, self.hessian.damping, self.shift.data, True)
        self.stiffness = stiffness
        return 0

    cdef void add_cost_of_shift(self, Py_ssize_t k, double stiffness) noexcept nogil:
        cdef Py_ssize_t step = matrix_step(self.order), a, b
        cdef Face face = self.faces[k]
        cdef const double *source
        cdef double *row
        for a in range(self.order):
            row = self.shift_factor.data + a * (step + 1)
            source = self.hessian.block(k) + a * (step + 1)
            simd.axpy(stiffness / self.n_scores, source, row, self.order - a)
            # The ridge term, unlike the loss, does feel a shift.
            row[0] += l2_of(&self.hessian.penalty.terms, self.variables_of(k)[a])
        for a in range(face.count, face.size):
            row = self.shift_factor.data + face.features[a] * step
            source = face.factor + a * matrix_step(face.size)
            for b in range(a, face.size):
                row[face.features[b]] += source[b]

    cdef const Py_ssize_t *variables_of(self, Py_ssize_t k) noexcept nogil:
        return self.hessian.variables + k * self.order

    cdef void arrange(self, Py_ssize_t k, const double *theta) noexcept nogil:
        cdef Face *face = self.faces + k
        cdef Py_ssize_t count = 0, feature, j, place, on, off
        cdef double *is_on = face.vector
        for feature in range(self.order):
            j = self.variables_of(k)[feature]
            is_on[feature] = is_interior(&self.hessian.penalty.terms, j, theta[j])
            count += is_on[feature] != 0
        on, off = padded(count, 16) - count, padded(count, 16)
        face.current &= face.count == off and face.size == on + self.order
        face.count, face.size = off, on + self.order
        for place in range(on):
            face.features[place] = -1
        for feature in range(self.order):
            if is_on[feature]:
                place, on = on, on + 1
            else:
                place, off = off, off + 1
            face.current = face.current and face.features[place] == feature
            face.features[place] = feature

    cdef int factorise_face(self, Py_ssize_t k, bint alone) except -1 nogil:
        cdef Face *face = self.faces + k
        cdef Py_ssize_t step = matrix_step(face.size), a, b
        cdef const double *row
        if face.current:
            return 0
        memset(face.factor, 0, 8 * matrix_size(face.size))
        for a in range(face.size - self.order, face.size):
            row = self.hessian.block(k) + face.features[a] * matrix_step(self.order)
            for b in range(a, face.size):
                face.factor[a * step + b] = row[face.features[b]]
        face.singular = 3 * ROUNDING * self.hessian.damping > eliminate(
            face.factor, face.size, face.count, self.hessian.damping, face.vector, alone
        )
        face.current = True
        return 0

    cdef double squared_norm(self, const double *vector) noexcept nogil:
        """Its product with its solution. This is also the first half of solving."""
        cdef double total = 0
        cdef double *shift = self.shift.data
        cdef Py_ssize_t k, a
        cdef Face face
        self.operand = <double *>vector
        over_range(down_span, <void *>self, self.n_scores, self.order * self.order / 2.)
        memset(shift, 0, 8 * self.order)
        for k in range(self.n_scores):
            face = self.faces[k]
            total += simd.dot(face.vector, face.vector, face.count)
            for a in range(face.size - self.order, face.count):
                shift[face.features[a]] += vector[self.variables_of(k)[face.features[a]]]
            for a in range(face.count, face.size):
                shift[face.features[a]] -= face.vector[a]
        solve_lower(self.shift_factor.data, self.order, shift)
        return total + simd.dot(shift, shift, self.order)

    cdef void solve(self, double *vector) noexcept nogil:
        """The solution is zero off the face. Its `shift` is kept."""
        self.squared_norm(vector)
        solve_upper(self.shift_factor.data, self.order, self.shift.data)
        over_range(up_span, <void *>self, self.n_scores, self.order * self.order / 2.)


cdef int factorise_job(void *blocks, Py_ssize_t k, int part, bint alone) except -1 nogil:
    return (<ShiftedBlocks>blocks).factorise_face(k, alone)


cdef void down_span(void *blocks, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef const double *operand = (<ShiftedBlocks>blocks).operand
    cdef const Py_ssize_t *variables
    cdef Py_ssize_t k, a
    cdef Face face
    for k in range(start, stop):
        face, variables = (<ShiftedBlocks>blocks).faces[k], (<ShiftedBlocks>blocks).variables_of(k)
        memset(face.vector, 0, 8 * face.size)
        for a in range(face.size - (<ShiftedBlocks>blocks).order, face.count):
            face.vector[a] = operand[variables[face.features[a]]]
        substitute_down(face.factor, face.size, face.count, face.vector)


cdef void up_span(void *blocks, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef double *operand = (<ShiftedBlocks>blocks).operand
    cdef const double *shift = (<ShiftedBlocks>blocks).shift.data
    cdef const Py_ssize_t *variables
    cdef Py_ssize_t k, a
    cdef Face face
    for k in range(start, stop):
        face, variables = (<ShiftedBlocks>blocks).faces[k], (<ShiftedBlocks>blocks).variables_of(k)
        for a in range(face.count, face.size):
            face.vector[a] = -shift[face.features[a]]
        substitute_up(face.factor, face.size, face.count, face.vector)
        for a in range(face.size - (<ShiftedBlocks>blocks).order, face.size):
            operand[variables[face.features[a]]] = face.vector[a] + shift[face.features[a]]
