"""Sums of weight * x x' over the rows, from which a Hessian is put together.

A row's Hessian is a sum over pairs of classes, of p[j] p[k] x x' along the difference of the two.
So many classes take a small matrix for each pair, to which only the rows that confuse those two
add much. Without the coupling, there is one matrix for each class.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

from logreg_c._core.design cimport PANEL_ROWS, Panel
from logreg_c._core.kernels cimport chance, matrix_size, matrix_step, simd

cdef int32_t NOTICED = 200_000  # a change of about 14% in a weight, in units of its `upper_half`


# Rows that wait until there are enough to multiply efficiently.
cdef struct Queue:
    Py_ssize_t *rows
    double *weights
    double *count


cdef inline Queue queue_of(Gram task, Lane *lane, Py_ssize_t number) noexcept nogil:
    cdef double *start = lane.extra + 2 * task.capacity * number
    return Queue(<Py_ssize_t *>start, start + task.capacity, lane.totals + task.n_values + number)


cdef inline double sampled(
    double weight, double quota, double least_chance, Py_ssize_t row
) noexcept nogil:
    """A weight below its quota is taken with that probability, and counts for the whole quota."""
    if least_chance:
        quota = min(quota, weight * (1 / least_chance))
    return max(weight, quota) * (weight > quota * chance(row)) if quota else weight


cdef inline int32_t upper_half(double value) noexcept nogil:
    """Six digits over float64's whole range. As an integer, it is nearly a logarithm."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return <int32_t>(bits >> 32)


cdef inline double from_upper_half(int32_t half) noexcept nogil:
    cdef uint64_t bits = <uint64_t>half << 32
    cdef double value
    memcpy(&value, &bits, 8)
    return value


@cython.final
cdef class Gram(LossTask):
    """Totals: the matrices, the length of each queue, and the loss's sums."""

    cdef Matrix *matrix(self, Py_ssize_t number) noexcept nogil:
        return <Matrix *>self.matrices.data + number

    cdef int arrange(
        self, const Py_ssize_t *features, const Py_ssize_t *firsts, bint by_pairs, bint is_sparse
    ) except -1 nogil:
        """Class k holds features[firsts[k]:firsts[k + 1]], which ascend and end with the ones."""
        cdef Py_ssize_t n_scores = self.n_scores, size = firsts[n_scores], number = 0, used = 0
        cdef Py_ssize_t k, partner, a, b, first
        cdef Py_ssize_t *columns = <Py_ssize_t *>self.columns.resize(size * n_scores)
        cdef bint needs_slots = is_sparse and size < n_scores * (self.n_features + 1)
        self.by_pairs, self.n_values, self.largest = by_pairs, 0, 0
        self.n_matrices = n_scores * (n_scores - 1) // 2 if by_pairs else n_scores
        self.matrices.resize(self.n_matrices * sizeof(Matrix) // 8 + 1)
        self.slots.resize(needs_slots * (self.n_matrices * self.n_features // 2 + 1))
        cdef int *slots = <int *>self.slots.data
        memset(slots, -1, 8 * self.slots.size)
        for k in range(n_scores):
            for partner in range(k + by_pairs, n_scores if by_pairs else k + 1):
                a, b, first = firsts[k], firsts[partner], used
                while min(features[a], features[b]) < self.n_features:
                    columns[used] = min(features[a], features[b])
                    if needs_slots:
                        slots[number * self.n_features + columns[used]] = <int>(used - first)
                    a += features[a] == columns[used]
                    b += features[b] == columns[used]
                    used += 1
                self.matrix(number)[0] = Matrix(k, partner, used - first, first, self.n_values)
                self.n_values += matrix_size(used - first + 1)
                self.largest = max(self.largest, used - first + 1)
                number += 1
        self.capacity = max(8, min(<Py_ssize_t>PANEL_ROWS, 2 ** 15 // self.n_matrices // 8 * 8))
        self.n_totals = self.n_values + self.n_matrices + 1 + self.width + 1
        self.extra_size = 2 * self.capacity * (self.n_matrices + 1)
        self.extra_size += PANEL_ROWS * matrix_step(self.largest)
        return 0

    cdef void set_quotas(self, const double *totals, double n_terms) noexcept nogil:
        """Take about `n_terms` for each class's total curvature. Infinity takes them all."""
        cdef Py_ssize_t *ranked = <Py_ssize_t *>self.ranked.data
        cdef double *quotas = self.quotas.data
        cdef Py_ssize_t k, place
        cdef double largest = 0
        for k in range(self.n_scores):
            largest = max(largest, totals[k])
        for k in range(self.n_scores):
            quotas[k], place = max(totals[k], 1e-9 * largest) / n_terms * (largest > 1e-200), k
            while place and quotas[ranked[place - 1]] > quotas[k]:
                ranked[place] = ranked[place - 1]
                place -= 1
            ranked[place] = k
        for k in range(self.n_scores):
            self.ranked.data[self.n_scores + k] = 1 / quotas[ranked[k]]

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t score
        self.find_curvatures(
            design, data, block, lane, lane.totals + self.n_totals - self.width - 1
        )
        if self.by_pairs:
            self.add_pairs(design, data, block, lane)
        elif self.held.size:
            self.revise(design, block, lane)
        else:
            for score in range(self.n_scores):
                self.add_class(design, block, lane, score)

    cdef void add_class(
        self, Design design, const Block *block, Lane *lane, Py_ssize_t score
    ) noexcept nogil:
        cdef Queue queue = queue_of(self, lane, score)
        cdef Py_ssize_t count = <Py_ssize_t>queue.count[0], first = self.first_row + block.start, i
        cdef double quota = self.quotas.data[score], least = self.least_chance, weight
        for i in range(block.count):
            weight = sampled(lane.curvatures[i * self.width + score], quota, least, first + i)
            queue.rows[count], queue.weights[count] = block.start + i, weight
            count += weight > 0
            if count == self.capacity:
                queue.count[0], count = count, 0
                self.flush(design, lane, score)
        queue.count[0] = count

    cdef void revise(self, Design design, const Block *block, Lane *lane) noexcept nogil:
        """For two classes: sum only the changes from the weights `held`, where they are noticed."""
        cdef int32_t *held = <int32_t *>self.held.data + block.start
        cdef int32_t *new = <int32_t *>lane.earlier
        cdef int32_t *changed = new + block.count
        cdef double quota = self.quotas.data[0], unit = self.held_unit, inverse = 1 / unit, change
        cdef double least = self.least_chance
        cdef Py_ssize_t i, at, count = 0, n_rows = block.count, first = block.start
        for i in range(n_rows):
            new[i] = upper_half(inverse * sampled(lane.curvatures[i], quota, least, first + i))
        if self.holds_nothing:
            memset(held, 0, 4 * n_rows)
        for i in range(n_rows):
            changed[count] = <int32_t>i
            count += max(new[i] - held[i], held[i] - new[i]) > NOTICED
        for at in range(count):
            i = changed[at]
            change = from_upper_half(new[i]) - from_upper_half(held[i])
            held[i] = new[i]
            self.enqueue(design, lane, change < 0, first + i, unit * fabs(change))

    cdef void add_pairs(
        self, Design design, const RowData *data, const Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t n_scores = self.n_scores, i, row, k, partner
        cdef const double *quotas = self.quotas.data
        cdef double *shares
        cdef double weight, product
        for i in range(block.count):
            row, shares = block.start + i, lane.residuals + i * self.width
            weight = self.unit * (data.weights[row] if data.weights else 1)
            if weight == 0:
                continue
            shares[<Py_ssize_t>data.targets[row]] += weight  # now weight * probability
            if quotas[0]:
                self.draw_pairs(design, lane, row, shares, 1 / weight)
                if not chance(~(self.first_row + row)) < self.least_chance:
                    continue
            for k in range(n_scores):
                for partner in range(k + 1, n_scores):
                    product = shares[k] / weight * shares[partner]
                    if quotas[0]:  # only the faint pairs are left
                        product /= self.least_chance
                        product *= product < min(quotas[k], quotas[partner])
                    self.add_pair(design, lane, row, k, partner, product)

    cdef void draw_pairs(
        self, Design design, Lane *lane, Py_ssize_t row, const double *shares, double inverse
    ) noexcept nogil:
        """Lay the pairs end to end, in quotas of their rarer class, and draw at whole numbers."""
        cdef const Py_ssize_t *ranked = <Py_ssize_t *>self.ranked.data
        cdef const double *inverse_quotas = self.ranked.data + self.n_scores
        cdef double *tails = lane.earlier  # the sum of the shares after each rank
        cdef Py_ssize_t last = self.n_scores - 1, rank, other, drawn, k, j
        cdef double ahead = chance(self.first_row + row), tail = 0, factor, scale, product, quota
        for rank in range(last, -1, -1):
            tails[rank] = tail
            tail += shares[ranked[rank]]
        for rank in range(last):
            k, drawn = ranked[rank], rank
            factor = shares[k] * inverse
            scale = factor * inverse_quotas[rank]
            ahead -= scale * tails[rank]
            while ahead < 0 and drawn < last:
                other = drawn + 1
                for j in range(drawn + 1, last):
                    other += scale * tails[j] > -ahead
                product, quota = factor * shares[ranked[other]], self.quotas.data[k]
                if product >= self.least_chance * quota:
                    self.add_pair(
                        design, lane, row, min(k, ranked[other]), max(k, ranked[other]),
                        max(product, quota),
                    )
                ahead += 1 + <Py_ssize_t>(-ahead - scale * tails[other])
                drawn = other

    cdef void add_pair(
        self, Design design, Lane *lane, Py_ssize_t row, Py_ssize_t low, Py_ssize_t high,
        double weight,
    ) noexcept nogil:
        if weight > 0:
            self.enqueue(
                design, lane, low * (2 * self.n_scores - low - 3) // 2 + high - 1, row, weight
            )

    cdef void enqueue(
        self, Design design, Lane *lane, Py_ssize_t number, Py_ssize_t row, double weight
    ) noexcept nogil:
        cdef Queue queue = queue_of(self, lane, number)
        cdef Py_ssize_t place = <Py_ssize_t>queue.count[0]
        queue.rows[place], queue.weights[place], queue.count[0] = row, weight, place + 1
        if place + 1 == self.capacity:
            self.flush(design, lane, number)

    cdef void flush(self, Design design, Lane *lane, Py_ssize_t number) noexcept nogil:
        """Queue m adds to matrix m. One more queue subtracts from the first."""
        cdef Queue queue = queue_of(self, lane, number)
        cdef bint subtracts = number == self.n_matrices
        cdef const Matrix *matrix = self.matrix(0 if subtracts else number)
        cdef Panel panel = Panel(
            queue.rows, queue.weights, <Py_ssize_t>queue.count[0], NULL, matrix.n_columns, NULL,
            self.constant, self.single,
        )
        cdef Py_ssize_t i
        if matrix.n_columns < self.n_features:
            panel.columns = <Py_ssize_t *>self.columns.data + matrix.first_column
            if self.slots.size:
                panel.slots = <int *>self.slots.data + (matrix - self.matrix(0)) * self.n_features
        for i in range(panel.count if self.single else 0):  # subnormal products are slow
            queue.weights[i] = max(queue.weights[i], 1e-32)
        simd.roots(queue.weights, panel.count)
        design.add_gram(
            &panel, -1 if subtracts else 1, lane.extra + 2 * self.capacity * (self.n_matrices + 1),
            lane.totals + matrix.start,
        )
        queue.count[0] = 0

    cdef void finish(self, Design design, Lane *lane) noexcept nogil:
        cdef Py_ssize_t number
        for number in range(self.n_matrices + 1):
            if queue_of(self, lane, number).count[0]:
                self.flush(design, lane, number)
