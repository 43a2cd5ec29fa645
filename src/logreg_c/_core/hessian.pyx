"""The Hessian of the loss and the L2 term, over chosen variables, from all rows or a sample.

Variables go class by class, each class ending with its intercept. A coupled Hessian is one matrix;
an uncoupled one is just the block of each class. Only upper triangles are meaningful.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from logreg_c._core.design cimport PANEL_ROWS
from logreg_c._core.kernels cimport matrix_size, matrix_step, simd
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.penalty cimport is_symmetric, l2_of
from logreg_c._core.threads cimport assign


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


cdef inline double chance(Py_ssize_t row) noexcept nogil:
    """A fixed pseudo-random number in [0, 1) for each row."""
    cdef uint32_t mixed = <uint32_t>row * <uint32_t>0x9E3779B1U
    return <uint32_t>((mixed ^ (mixed >> 15)) * <uint32_t>0x85EBCA6BU) * (1 / 4294967296.)


cdef class Gram(LossTask):
    """Totals: each class's block; if coupled, the products between classes; the loss's sums.

    A row whose curvature is below its quota is taken with that probability, and counts for more.
    """

    cdef Py_ssize_t first_of(self, Py_ssize_t score) noexcept nogil:
        """The place of a class's first variable."""
        return <Py_ssize_t>self.layout.data[2 * score]

    cdef Py_ssize_t block_start(self, Py_ssize_t score) noexcept nogil:
        return <Py_ssize_t>self.layout.data[2 * score + 1]

    cdef void aim(self, Panel *panel, Py_ssize_t score) noexcept nogil:
        panel.n_columns = self.first_of(score + 1) - self.first_of(score) - 1
        panel.columns = <Py_ssize_t *>self.columns.data + self.first_of(score)
        if panel.n_columns == self.n_features:
            panel.columns = NULL
        panel.slots = <int *>self.slots.data + score * self.n_features if self.slots.size else NULL
        panel.constant, panel.single = self.constant, self.single

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t rows[PANEL_ROWS]
        cdef double inflation[PANEL_ROWS]
        cdef Py_ssize_t score, i, k, count, width = self.width
        cdef double quota, curvature
        cdef bint thins
        self.find_curvatures(design, data, block, lane, lane.totals + self.n_totals - width - 1)
        for score in range(1 if self.coupled else self.n_scores):
            quota, count = self.quotas.data[score], 0
            thins = quota > 0
            for i in range(block.count):
                curvature = lane.curvatures[i * width + score]
                for k in range(1, self.n_scores if self.coupled else 1):
                    curvature += lane.curvatures[i * width + k]
                rows[count], inflation[count] = block.start + i, curvature
                if thins:
                    count += curvature > quota * chance(self.first_row + block.start + i + 1)
                else:
                    count += curvature > 0
                if count == PANEL_ROWS or (count and i == block.count - 1):
                    for k in range(count):
                        inflation[k] = max(1, quota / inflation[k]) if thins else 1
                    self.add_panel(design, data, block, lane, score, rows, inflation, count)
                    count = 0

    cdef void add_panel(
        self, Design design, const RowData *data, Block *block, Lane *lane, Py_ssize_t score,
        const Py_ssize_t *rows, const double *inflation, Py_ssize_t count,
    ) noexcept nogil:
        cdef double factors[PANEL_ROWS]
        cdef Py_ssize_t k, i, at, step = matrix_step(self.size), item = 4 if self.single else 8
        cdef double roots[PANEL_ROWS]
        cdef double inverse_weights[PANEL_ROWS]
        cdef double weight, probability, negligible = 1e-9 if self.single else 0
        cdef Panel panel
        panel.rows, panel.factors, panel.count = rows, factors, count
        for k in range(score, self.n_scores if self.coupled else score + 1):
            self.aim(&panel, k)
            for i in range(count):
                at = (rows[i] - block.start) * self.width + k
                factors[i] = inflation[i] * lane.curvatures[at]
                if self.single:  # subnormal products are slow
                    factors[i] = max(factors[i], 1e-32)
            simd.roots(factors, count)
            design.add_gram(&panel, lane.extra, lane.totals + self.block_start(k))
        if not self.coupled:
            return
        # Between classes, the Hessian is minus the Gram matrix of sqrt(weight) * probability * x.
        memset(lane.extra, 0, count * step * item)
        for i in range(count):
            weight = self.unit * (data.weights[rows[i]] if data.weights else 1)
            roots[i], inverse_weights[i] = sqrt(inflation[i] * weight), 1 / weight
        for k in range(self.n_scores):
            self.aim(&panel, k)
            for i in range(count):
                at = (rows[i] - block.start) * self.width + k
                probability = lane.residuals[at] * inverse_weights[i]
                probability += data.targets[rows[i]] == k
                factors[i] = roots[i] * probability if probability > negligible else 0
            design.pack(&panel, <char *>lane.extra + self.first_of(k) * item, step)
        simd.gram(
            0, self.size, count, lane.extra, step, self.single, -1, lane.totals + self.cross_start,
            step,
        )


cdef class Hessian:
    def __init__(self, Objective objective, Penalty penalty):
        self.objective, self.penalty = objective, penalty
        self.values, self.chosen = new_buffer(), new_buffer()
        self.task = Gram.__new__(Gram)
        self.task.shape(objective.n_features, objective.n_scores)
        self.task.layout = zeros(2 * objective.n_scores + 2)
        self.task.quotas = zeros(objective.n_scores)
        self.task.columns, self.task.slots = new_buffer(), new_buffer()
        self.task.constant, self.pins_shared_parts = objective.constant, True

    cdef int select(self, const unsigned char *wanted) except -1 nogil:
        """Choose the intercepts and the variables that are `wanted`; null means all of them."""
        cdef Py_ssize_t n_features = self.objective.n_features, n_scores = self.objective.n_scores
        cdef Py_ssize_t j, k, first, size = self.objective.size, start = 0
        cdef int *slots = NULL
        cdef bint taken
        for j in range(n_features * n_scores if wanted else 0):
            size -= not wanted[j]
        self.size = self.task.size = size
        self.complete = size == self.objective.size
        self.variables = <Py_ssize_t *>self.chosen.resize(size)
        cdef Py_ssize_t *columns = <Py_ssize_t *>self.task.columns.resize(size)
        if not self.complete and self.objective.rows.design.is_sparse:
            slots = <int *>self.task.slots.resize(n_features * n_scores // 2 + 1)
        size = 0
        for k in range(n_scores):
            first = size
            self.task.layout.data[2 * k], self.task.layout.data[2 * k + 1] = first, start
            for j in range(n_features + 1):
                taken = wanted == NULL or j == n_features or wanted[j * n_scores + k]
                if slots and j < n_features:
                    slots[k * n_features + j] = <int>(size - first) if taken else -1
                if taken:
                    columns[size], self.variables[size] = j, j * n_scores + k
                    size += 1
            start += matrix_size(size - first)
        self.task.layout.data[2 * n_scores], self.task.cross_start = size, start
        return 0

    cdef int build(self, bint coupled, double n_rows, bint single) except -1 nogil:
        """At the point last evaluated, from about `n_rows` rows each; `single` allows float32."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, k, v, first, order, size
        cdef double share = 1 / n_rows
        cdef double *quotas = self.task.quotas.data
        cdef double *diagonal
        cdef double least = INFINITY, total = 0
        coupled, single = coupled and n_scores > 1, single and not self.needs_double
        self.damping = 2e-7 if single else 1e-13
        if n_rows >= self.objective.rows.n_weighted:
            share = 0
        for k in range(n_scores):
            quotas[k] = share * self.objective.curvature_totals.data[k]
            if coupled and k:
                quotas[0] += quotas[k]
        size = self.size if coupled else min(self.size, self.objective.n_features + 1)
        self.objective.prepare(self.task)
        self.task.rows_needed = n_rows
        self.task.coupled, self.task.single = coupled, single
        self.task.unpacks = n_scores > 1 and not self.task.from_cache
        self.task.n_totals = self.task.cross_start + coupled * matrix_size(size)
        self.task.n_totals += self.task.width + 1
        self.task.extra_size = PANEL_ROWS * matrix_step(size)
        self.task.work_per_row = gram_work(self.objective, size, 1) - 2. * size * size
        # A block should fill a panel or two, however few of its rows are taken.
        self.task.block_rows = 8 * <Py_ssize_t>min(
            32 * max(1, self.objective.rows.n_weighted / n_rows), max(32, 16_384 / self.task.width),
            max(32, 2. ** 18 / (self.objective.n_features + 1)) if self.task.unpacks else INFINITY,
        )
        # Blocks leave out much, and steps go better if their weakest directions are stiffened.
        cdef double ridge_share = 3 if n_scores > 1 and not coupled else 1
        cdef const double *totals = self.objective.rows.run(self.task)
        if coupled:
            self.values.resize(matrix_size(size))
            self.couple(totals)
        else:
            assign(1, totals, self.values.resize(self.task.cross_start), self.task.cross_start)
        for k in range(n_scores):
            first = self.task.first_of(k)
            order = self.task.first_of(k + 1) - first
            for v in range(first, first + order):
                if coupled:
                    diagonal = self.values.data + v * (matrix_step(size) + 1)
                else:
                    diagonal = self.block(k) + (v - first) * (matrix_step(order) + 1)
                diagonal[0] += l2_of(&self.penalty.terms, self.variables[v]) * ridge_share
                total += diagonal[0]
                if self.task.constant or v + 1 < first + order:
                    least = min(least, diagonal[0])
        if single and not (least > 1e-20 and total < 1e30):  # beyond float32's range
            self.needs_double = True
            return self.build(coupled, n_rows, False)
        if coupled and self.pins_shared_parts:
            for v in range(
                0 if self.complete else self.objective.n_features, self.objective.n_features + 1
            ):
                self.pin_shared_part(v)
        return 0

    cdef bint is_precise_enough(self, double weakest_pivot) noexcept nogil:
        """Judge the last build by its factor. If the answer is no, the next uses float64."""
        self.singular = weakest_pivot < 50 * self.damping
        self.needs_double |= self.singular
        return not (self.singular and self.task.single)

    cdef void couple(self, const double *totals) noexcept nogil:
        cdef Py_ssize_t step = matrix_step(self.size), k, first, size, i
        assign(1, totals + self.task.cross_start, self.values.data, matrix_size(self.size))
        for k in range(self.objective.n_scores):
            first = self.task.first_of(k)
            size = self.task.first_of(k + 1) - first
            for i in range(size):
                memcpy(
                    self.values.data + (first + i) * (step + 1),
                    totals + self.task.block_start(k) + i * (matrix_step(size) + 1),
                    8 * (size - i),
                )

    cdef void pin_shared_part(self, Py_ssize_t feature) noexcept nogil:
        """Give curvature to a shift of one feature in all classes, which no Newton step makes."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, step = matrix_step(self.size), k, other
        cdef Py_ssize_t from_end = self.objective.n_features + 1 - feature
        cdef double curvature = INFINITY
        cdef double *row
        if not is_symmetric(&self.penalty.terms, feature * n_scores, n_scores):
            return
        for k in range(n_scores):
            curvature = min(
                curvature, self.values.data[(self.task.first_of(k + 1) - from_end) * (step + 1)]
            )
        for k in range(n_scores):
            row = self.values.data + (self.task.first_of(k + 1) - from_end) * step
            for other in range(k, n_scores):
                row[self.task.first_of(other + 1) - from_end] += curvature

    cdef double *block(self, Py_ssize_t score) noexcept nogil:
        """A class's matrix, of an uncoupled Hessian."""
        return self.values.data + self.task.block_start(score)
