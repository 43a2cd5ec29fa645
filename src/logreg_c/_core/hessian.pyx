"""The Hessian of the loss and the L2 term, over chosen variables, from all rows or a sample.

Variables go class by class, each class ending with its intercept. A coupled Hessian is one matrix;
an uncoupled one is just the block of each class. Only upper triangles are meaningful.
"""

from libc.math cimport INFINITY

from logreg_c._core.kernels cimport matrix_size, matrix_step
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.penalty cimport is_symmetric, l2_of
from logreg_c._core.threads cimport assign, axpy


cdef double gram_work(Objective objective, double size, double n_rows) noexcept nogil:
    """The work of a Gram matrix of `size` variables over `n_rows` rows."""
    cdef double dense = 30 + size * (1.5 + size / 50)
    cdef double entries = objective.rows.design.n_entries / objective.rows.n_rows + 1
    if objective.rows.design.is_sparse:
        dense += 2 * entries
        if size <= objective.n_features + 1:
            dense = min(
                dense, 30 + 2 * entries + 3 * (entries * size / (objective.n_features + 1)) ** 2
            )
    return n_rows * dense + 2 * size * size


cdef void pin_shift(
    double *matrix, Py_ssize_t size, const Py_ssize_t *places, Py_ssize_t count, double share
) noexcept nogil:
    """Add a share of their least curvature along the sum of the variables at ascending places."""
    cdef Py_ssize_t step = matrix_step(size), k, other
    cdef double curvature = INFINITY
    for k in range(count):
        curvature = min(curvature, matrix[places[k] * (step + 1)])
    for k in range(count):
        for other in range(k, count):
            matrix[places[k] * step + places[other]] += share * curvature


cdef class Hessian:
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons):
        self.objective, self.penalty, self.lessons = objective, penalty, lessons
        self.values, self.chosen, self.diagonal = new_buffer(), new_buffer(), new_buffer()
        self.kept, self.highest = new_buffer(), new_buffer()
        self.task = Gram.__new__(Gram)
        self.task.shape(objective.n_features, objective.n_scores)
        self.task.matrices, self.task.quotas = new_buffer(), zeros(objective.n_scores)
        self.task.columns, self.task.slots = new_buffer(), new_buffer()
        self.task.held, self.task.ranked = new_buffer(), zeros(2 * objective.n_scores)
        self.task.constant, self.pins_shared_parts = objective.constant, True

    cdef int select(self, const unsigned char *wanted) except -1 nogil:
        """Choose the intercepts and the variables that are `wanted`; null means all of them."""
        cdef Py_ssize_t n_features = self.objective.n_features, n_scores = self.objective.n_scores
        cdef Py_ssize_t j, k, size = self.objective.size
        for j in range(n_features * n_scores if wanted else 0):
            size -= not wanted[j]
        self.size, self.complete, self.arranged = size, size == self.objective.size, False
        self.variables = <Py_ssize_t *>self.chosen.resize(3 * size + n_scores + 1)
        self.features, self.firsts = self.variables + size, self.variables + 2 * size
        size = 0
        for k in range(n_scores):
            self.firsts[k] = size
            for j in range(n_features + 1):
                if wanted == NULL or j == n_features or wanted[j * n_scores + k]:
                    self.features[size], self.variables[size] = j, j * n_scores + k
                    size += 1
        self.firsts[n_scores] = size
        return 0

    cdef int build(self, bint coupled, double n_rows, bint single) except -1 nogil:
        """At the point last evaluated, from about `n_rows` rows each; `single` allows float32."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, k, v, first, order
        cdef const double *totals
        cdef double *diagonal
        cdef double least = INFINITY, total = 0
        coupled, single = coupled and n_scores > 1, single and not self.lessons.needs_double
        self.damping = 2e-7 if single else 1e-13
        self.prepare(coupled, n_rows, single)
        if self.task.held.size:
            if not self.revise():
                self.revise()
            totals = self.kept.data
        else:
            totals = self.objective.rows.run(self.task)
        if coupled:
            self.values.zeroed(matrix_size(self.size))
            for k in range(self.task.n_matrices):
                self.add_pair(self.task.matrix(k), totals + self.task.matrix(k).start)
        else:
            assign(1, totals, self.values.resize(self.task.n_values), self.task.n_values)

        self.diagonal.resize(self.size)
        # Blocks leave out much, and steps go better if their weakest directions are stiffened.
        cdef double ridge_share = 3 if n_scores > 1 and not coupled else 1
        for k in range(n_scores):
            first, order = self.firsts[k], self.firsts[k + 1] - self.firsts[k]
            for v in range(first, first + order):
                if coupled:
                    diagonal = self.values.data + v * (matrix_step(self.size) + 1)
                else:
                    diagonal = self.block(k) + (v - first) * (matrix_step(order) + 1)
                diagonal[0] += l2_of(&self.penalty.terms, self.variables[v]) * ridge_share
                total += diagonal[0]
                self.diagonal.data[v] = diagonal[0]
                if self.task.constant or v + 1 < first + order:
                    least = min(least, diagonal[0])
        if single and not (least > 1e-20 and total < 1e30):  # beyond float32's range
            self.lessons.needs_double = True
            return self.build(coupled, n_rows, False)
        if coupled and self.pins_shared_parts:
            for v in range(
                0 if self.complete else self.objective.n_features, self.objective.n_features + 1
            ):
                self.pin_shared_part(v)
        return 0

    cdef int prepare(self, bint by_pairs, double n_rows, bint single) except -1 nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores
        cdef double each_row = self.objective.rows.n_weighted, terms = n_rows
        if not self.arranged or by_pairs != self.task.by_pairs or single != self.task.single:
            self.task.arrange(
                self.features, self.firsts, by_pairs, self.objective.rows.design.is_sparse
            )
            self.arranged, self.n_revisions = True, 0
        terms *= n_scores - 1 if by_pairs else 1
        self.task.set_quotas(
            self.objective.curvature_totals.data, terms if n_rows < each_row else INFINITY
        )
        # With no penalty, even faint rows may hold all the curvature that some direction has.
        self.task.least_chance = 0.25 * n_rows / each_row * self.penalty.leaves_features_free()
        self.objective.prepare(self.task)
        self.task.rows_needed, self.task.single = terms, single
        self.task.unpacks = n_scores > 1 and not self.task.from_cache
        self.task.block_rows = max(32, 128 // self.task.width * 8) if self.task.from_cache else 0
        self.task.work_per_row = self.task.n_matrices * min(1, n_rows / each_row) * (
            gram_work(self.objective, self.task.largest, 1)
            - gram_work(self.objective, self.task.largest, 0)
        )
        if self.task.work_per_row * self.task.block_rows > 1e8:  # Ctrl-C is heard between blocks
            self.task.block_rows = min(self.task.block_rows, 128)
        if self.revises(n_rows):
            self.task.held.resize(self.objective.rows.n_rows // 2 + 1)
        else:
            self.task.held.size = self.n_revisions = 0
        return 0

    cdef bint revises(self, double n_rows) noexcept nogil:
        """Whether builds from this many rows cost enough that each should start from the last."""
        return (
            self.may_revise and self.objective.n_scores == 1 and self.objective.rows.stride == 1
            and self.objective.rows.data.cache != NULL
            and self.objective.curvature_totals.data[0] > 1e-100
            and gram_work(self.objective, self.size, n_rows)
            > 5e5 + 5. * self.objective.rows.n_rows + 10. * self.size * self.size
        )

    cdef bint revise(self) except -1 nogil:
        """Bring `kept` up to date. False if so much cancelled that it must be started afresh."""
        cdef Py_ssize_t count = self.task.n_values, step = matrix_step(self.size), v
        cdef double total = self.objective.curvature_totals.data[0], growth = 0, entry
        cdef bint sound = True
        self.task.holds_nothing = self.n_revisions % 32 == 0  # rounding builds up
        if not self.task.holds_nothing:
            growth = total / self.task.held_unit
        self.task.held_unit = total
        cdef Py_ssize_t n_done = self.n_revisions
        self.n_revisions = 0  # an interrupted sweep leaves nothing to revise
        cdef const double *changes = self.objective.rows.run(self.task)
        self.n_revisions = n_done + 1
        if self.task.holds_nothing:
            assign(1, changes, self.kept.resize(count), count)
            self.highest.zeroed(self.size)
        else:
            assign(growth, self.kept.data, self.kept.data, count)
            axpy(1, changes, self.kept.data, count)
        for v in range(self.size):
            entry = self.kept.data[v * (step + 1)]
            self.highest.data[v] = max(growth * self.highest.data[v], entry)
            entry += l2_of(&self.penalty.terms, self.variables[v])
            sound &= self.highest.data[v] <= (30 if self.task.single else 1000) * entry
        if not sound:
            self.n_revisions = 0
        return sound or self.task.holds_nothing

    cdef void add_pair(self, const Matrix *pair, const double *products) noexcept nogil:
        """Add a pair's matrix to the block of each class, and subtract it between them."""
        cdef Py_ssize_t step = matrix_step(self.size), apart = matrix_step(pair.n_columns + 1)
        cdef Py_ssize_t first = self.firsts[pair.score], stop = self.firsts[pair.score + 1]
        cdef Py_ssize_t second = self.firsts[pair.partner], end = self.firsts[pair.partner + 1]
        cdef Py_ssize_t a = first, b = second, place
        cdef const Py_ssize_t *features = self.features
        cdef Py_ssize_t *places = self.firsts + self.objective.n_scores + 1  # in the pair's matrix
        cdef double *values = self.values.data
        for place in range(pair.n_columns + 1):
            places[a] = places[b] = place
            a, b = a + (features[a] <= features[b]), b + (features[b] <= features[a])
        for a in range(first, stop):
            for b in range(a, stop):
                values[a * step + b] += products[places[a] * apart + places[b]]
            for b in range(second, end):
                values[a * step + b] = -products[
                    min(places[a], places[b]) * apart + max(places[a], places[b])
                ]
        for a in range(second, end):
            for b in range(a, end):
                values[a * step + b] += products[places[a] * apart + places[b]]

    cdef bint misses_a_slope(self, const double *gradient) noexcept nogil:
        """Whether some variable has a slope, but the last build gave it no curvature at all."""
        cdef Py_ssize_t v
        for v in range(self.size):
            if gradient[self.variables[v]] and not self.diagonal.data[v] > 0:
                return True
        return False

    cdef bint is_precise_enough(self, bint singular) noexcept nogil:
        """Judge the last build by its factor. If the answer is no, the next uses float64."""
        self.singular = singular
        self.lessons.needs_double |= self.singular
        return not (self.singular and self.task.single)

    cdef void pin_shared_part(self, Py_ssize_t feature) noexcept nogil:
        """Give curvature to a shift of one feature in all classes, which no Newton step makes."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, k
        cdef Py_ssize_t *places = self.firsts + n_scores + 1
        if is_symmetric(&self.penalty.terms, feature * n_scores, n_scores):
            for k in range(n_scores):
                places[k] = self.firsts[k + 1] - (self.objective.n_features + 1 - feature)
            pin_shift(self.values.data, self.size, places, n_scores, 1)

    cdef double *block(self, Py_ssize_t score) noexcept nogil:
        """A class's matrix, of an uncoupled Hessian."""
        return self.values.data + self.task.matrix(score).start
