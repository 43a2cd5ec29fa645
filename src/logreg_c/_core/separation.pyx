"""Proof that no optimum exists: an unpenalised direction that raises a margin and lowers none."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from logreg_c._core.design cimport Block, Design
from logreg_c._core.kernels cimport ABSOLUTE, PLAIN
from logreg_c._core.memory cimport zeros
from logreg_c._core.penalty cimport Terms, l1_of, l2_of, lower_of, upper_of
from logreg_c._core.sweep cimport Lane, RowData, Task

cdef double ROUNDING = 1e-8  # a fall this small, beside the terms that sum to it, is no fall


cdef class Margins(Task):
    """Totals: |X|' falls, then the sum of squared falls. Peak: the largest rise of a margin."""

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef RowData without_offsets = RowData(data.targets, data.weights, NULL, NULL)
        cdef Py_ssize_t i, k, own, width = self.width
        cdef double y, change, fall
        cdef double *falls = <double *>memset(lane.residuals, 0, 8 * block.count * width)
        self.score(design, &without_offsets, block, self.coef.data, lane.scores)
        for i in range(block.count):
            if data.weights and data.weights[block.start + i] == 0:
                continue
            y = data.targets[block.start + i]
            own = i * width + (<Py_ssize_t>y if width > 1 else 0)
            for k in range(i * width, i * width + self.n_scores):
                if width > 1:
                    change = lane.scores[own] - lane.scores[k]
                else:  # a fractional target belongs to both classes
                    change = min(
                        lane.scores[k] if y > 0 else INFINITY,
                        -lane.scores[k] if y < 1 else INFINITY,
                    )
                fall = max(-change, 0)
                falls[k] += fall
                falls[own] += fall
                lane.totals[self.coef.size] += fall * fall
                lane.peaks[0] = max(lane.peaks[0], change)
        self.accumulate(design, block, ABSOLUTE, falls, lane.totals)


cdef bint separates(Objective objective, const double[::1] direction) except -1:
    cdef Margins task = Margins.__new__(Margins)
    cdef const double *totals
    cdef double terms = 0
    cdef Py_ssize_t j
    task.shape(objective.n_features, objective.n_scores)
    task.load(task.coef, &direction[0])
    task.n_totals, task.unpacks = task.coef.size + 1, True
    with nogil:
        totals = objective.rows.run(task)
    for j in range(task.coef.size):
        terms += totals[j] * fabs(task.coef.data[j])
    return objective.rows.peaks[0] > 1e-3 and totals[task.coef.size] <= ROUNDING * terms


cdef class Agreement(Task):
    """Totals, over weighted rows: x times +1 in a variable's own class, else -1; then |x|."""

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t i, k, at, width = self.width
        cdef double y, used
        for i in range(block.count):
            y = data.targets[block.start + i]
            used = data.weights[block.start + i] > 0 if data.weights else 1
            for k in range(width):
                at = i * width + k
                lane.scores[at] = used * (2 * y - 1 if width == 1 else 1 if y == k else -1)
                lane.residuals[at] = used
        self.accumulate(design, block, PLAIN, lane.scores, lane.totals)
        self.accumulate(design, block, ABSOLUTE, lane.residuals, lane.totals + self.n_totals // 2)


cdef double[::1] one_sided_columns(Objective objective):
    """A direction made of the columns whose sign always agrees with one class, or never does."""
    cdef Agreement task = Agreement.__new__(Agreement)
    cdef double[::1] direction = zeros(objective.size)
    cdef Py_ssize_t j, at, half = (objective.n_features + 1) * objective.width
    cdef const double *totals
    task.shape(objective.n_features, objective.n_scores)
    task.n_totals, task.unpacks = 2 * half, True
    with nogil:
        totals = objective.rows.run(task)
    for j in range(objective.size - objective.n_scores):
        at = j // objective.n_scores * objective.width + j % objective.n_scores
        if fabs(totals[at]) >= (1 - 1e-12) * totals[half + at] > 0:
            direction[j] = objective.rows.n_weighted / totals[at]
    return direction


cdef bint is_open(const Terms *terms, Py_ssize_t j, double direction) noexcept nogil:
    """Whether a variable can go on for ever at no cost."""
    cdef double end = upper_of(terms, j) if direction > 0 else -lower_of(terms, j)
    return end == INFINITY and l1_of(terms, j) == 0 and l2_of(terms, j) == 0


cdef list separating_features(Objective objective, Penalty penalty, const double[::1] direction):
    """The features of a separating direction near this one, or an empty list."""
    cdef Py_ssize_t j, n_scores = objective.n_scores, n_kept, n_tried = -1
    cdef double[::1] effects = zeros(objective.size), cleaned = zeros(objective.size)
    cdef double[::1] extents = zeros(objective.n_features + 1)
    cdef double largest = 0, share
    with nogil:
        objective.find_extents(&extents[0])
    for j in range(objective.size):
        if is_open(&penalty.terms, j, direction[j]):
            effects[j] = fabs(direction[j]) * extents[j // n_scores]
            largest = max(largest, effects[j])
    # A solver's direction also holds small corrections to the part that has an optimum.
    for share in (1e-6, 1e-3, 0.1):
        n_kept = 0
        for j in range(objective.size):
            cleaned[j] = direction[j] if effects[j] > share * largest else 0
            n_kept += cleaned[j] != 0
        if n_kept not in (0, n_tried) and separates(objective, cleaned):
            return sorted({j // n_scores for j in range(objective.size - n_scores) if cleaned[j]})
        n_tried = n_kept
    return []
