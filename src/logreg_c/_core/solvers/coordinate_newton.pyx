"""Newton's method for L1 on sparse data, where too many variables move to form their Hessian.

Each step minimises the quadratic model by coordinate descent on the columns. What converges slowly
is mostly rare columns that nearly coincide. They are cheap, so each sweep is followed by several
over the coordinates that gained most for their cost.
"""

from libc.math cimport fabs
from libc.string cimport memset

from logreg_c._core.kernels cimport Csr, simd
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty, Terms, l1_change, l2_of, proximal, violation
from logreg_c._core.solvers.loop cimport Trust
from logreg_c._core.threads cimport interrupted, over_range

cdef double REACH = 4  # the most that one variable's step should move a score
cdef double OVER_RELAXATION = 1.2
# Shares of its L1 term. A zero with such a slope may move in this step; or in a later one.
cdef double NEARLY = 0.9, LATER = 0.6
cdef double OVERHEAD = 12  # of visiting a coordinate, in entries


cdef void measure_span(
    void *solver, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        (<CoordinateNewton>solver).measure((<CoordinateNewton>solver).coordinates + i)


cdef class CoordinateNewton(Solver):
    """It is outgrown once a run has taken more work than its `budget`."""

    def __init__(self, Objective objective, Penalty penalty, Lessons lessons, double budget):
        Solver.__init__(self, objective, penalty, lessons)
        self.budget, self.has_successor = budget, True
        self.columns = Columns(objective.rows.design)
        self.n_rows, self.trust = objective.rows.n_rows, Trust(True, 0.2, 1e-2, False)
        self.row_state, self.order_space = new_buffer(), new_buffer()
        self.coordinate_space = new_buffer()
        cdef Py_ssize_t each = self.n_rows * objective.n_scores
        self.changes = self.row_state.resize(each + self.n_rows)
        self.mean_changes = self.changes + each
        self.rows = RowCurvatures(objective)

    cdef int gather_columns(self) except -1 nogil:
        cdef Py_ssize_t n_scores = self.objective.n_scores, feature, j
        cdef int *slots = self.columns.slots
        for feature in range(self.objective.n_features):
            slots[feature] = False
            for j in range(feature * n_scores, (feature + 1) * n_scores):
                slots[feature] |= self.is_near(j, LATER)
        return self.columns.gather()

    cdef int list_coordinates(self) except -1 nogil:
        """Class by class, the variables that move or nearly do, each class's intercept first."""
        cdef Py_ssize_t n_scores = self.objective.n_scores, n_features = self.objective.n_features
        cdef const int *slots = self.columns.slots
        cdef Py_ssize_t count = 0, k, i, feature, j
        cdef bint missing = not slots[n_features]
        for j in range(self.size):
            if self.is_near(j, NEARLY):
                count += 1
                missing |= not slots[j // n_scores] and self.is_near(j, 1)
        if missing:
            self.gather_columns()
        cdef const Py_ssize_t *starts = self.columns.starts
        self.coordinates = <Coordinate *>self.coordinate_space.resize(
            count * sizeof(Coordinate) // 8 + 1
        )
        self.n_coordinates = 0
        for k in range(n_scores):
            for i in range(not self.objective.constant, n_features + 1):
                feature = i - 1 if i else n_features
                j = feature * n_scores + k
                if slots[feature] and self.is_near(j, NEARLY):
                    self.coordinates[self.n_coordinates] = Coordinate(
                        j, k, starts[slots[feature]], starts[slots[feature] + 1],
                        self.point.theta[j], 0, 0, 0, 0,
                    )
                    self.n_coordinates += 1
        return 0

    cdef void measure(self, Coordinate *c) noexcept nogil:
        cdef double first = 0, size = 0, second = 0, x, h
        cdef Py_ssize_t at = c.start, row, j = c.variable
        while at < c.end:
            x, row = self.columns.values[at], self.columns.rows[at]
            at += 1
            while at < c.end and self.columns.rows[at] == row:  # repeats add up
                x += self.columns.values[at]
                at += 1
            h = 1e-200 + self.rows.of(row, c.score)
            first, size, second = first + h * x, size + h * fabs(x), second + h * x * x
        # With two classes, a move takes the intercept along, as if the column were centred.
        if self.total_curvature and j < self.size - 1:
            c.mean = first / self.total_curvature
        cdef double variance = max(second - c.mean * first, 1e-12 * second)
        cdef double slope = violation(&self.penalty.terms, j, c.position, self.point.gradient[j])
        c.curvature = max(
            variance + l2_of(&self.penalty.terms, j),
            fabs(slope) * second / (REACH * size + 1e-300), 1e-300,
        )
        c.damping = c.curvature - variance

    cdef double slope_of(self, const Coordinate *c) noexcept nogil:
        """Of the model's loss term, less its slope at the point."""
        cdef const double *changes = self.changes + c.score * self.n_rows
        cdef const double *curvatures = self.rows.weighted + c.score * self.n_rows
        cdef const double *values = self.columns.values
        cdef const int *rows = self.columns.rows
        cdef double slope = 0
        cdef Py_ssize_t at, row
        cdef Csr column = Csr(values + c.start, rows + c.start, NULL, False, False)
        cdef int span[2]
        if self.objective.n_scores == 1:
            span[0], span[1], column.indptr = 0, <int>(c.end - c.start), &span[0]
            simd.csr_scores(&column, 0, 1, changes, 1, 1, &slope)
            return slope
        for at in range(c.start, c.end):
            row = rows[at]
            slope += values[at] * curvatures[row] * (changes[row] - self.mean_changes[row])
        return slope

    cdef void move(self, const Coordinate *c, double distance) noexcept nogil:
        """With two classes, `changes` holds each score's change times its curvature."""
        cdef double *changes = self.changes + c.score * self.n_rows
        cdef double *mean_changes = self.mean_changes
        cdef const double *probabilities = self.rows.probabilities + c.score * self.n_rows
        cdef const double *curvatures = self.rows.weighted
        cdef const double *values = self.columns.values
        cdef const int *rows = self.columns.rows
        cdef Py_ssize_t at, row
        cdef double change
        if self.objective.n_scores == 1:
            for at in range(c.start, c.end):
                changes[rows[at]] += distance * values[at] * curvatures[rows[at]]
            return
        for at in range(c.start, c.end):
            row, change = rows[at], distance * values[at]
            changes[row] += change
            mean_changes[row] += change * probabilities[row]

    cdef double descend(self, Coordinate **order, Py_ssize_t count, int depth) except -1 nogil:
        """A sweep, then more over its most rewarding part. Returns the first's gain."""
        cdef const Terms *terms = &self.penalty.terms
        cdef double[::1] theta = self.point.theta, gradient = self.point.gradient
        cdef double gain = 0, cost = 0, hot_cost = 0, slope, curvature, new, distance
        cdef Py_ssize_t i, n_hot = 0
        cdef Coordinate *c
        for i in range(count):
            c = order[i]
            slope = gradient[c.variable] + self.slope_of(c) - c.mean * self.centre_slope
            slope += c.damping * (c.position - theta[c.variable])
            if self.total_curvature and c.variable == self.size - 1:
                slope = 0  # it follows the others
            curvature = c.curvature / (OVER_RELAXATION if c.position else 1)
            new = proximal(terms, c.variable, c.position - slope / curvature, curvature)
            distance = new - c.position
            c.gain = c.curvature * distance * distance
            gain, cost = gain + c.gain, cost + OVERHEAD + c.end - c.start
            if distance:
                self.move(c, distance)
                self.centre_slope += distance * c.mean * self.total_curvature
                c.position = new
        self.work += (5 if self.objective.n_scores == 1 else 12) * cost
        if cost > 1e5 and interrupted():
            return -1
        cdef Coordinate **hot = order + count
        for i in range(count if depth else 0):
            c = order[i]
            if c.gain * cost > 2 * gain * (OVERHEAD + c.end - c.start):
                hot[n_hot], n_hot, hot_cost = c, n_hot + 1, hot_cost + OVERHEAD + c.end - c.start
        for _ in range(<Py_ssize_t>min(cost / (2 * hot_cost), 20) if n_hot > 1 else 0):
            if self.descend(hot, n_hot, depth - 1) < 1e-3 * gain:
                break
        return gain

    cdef int propose(self) except -1 nogil:
        cdef const Terms *terms = &self.penalty.terms
        cdef double[::1] theta = self.point.theta, gradient = self.point.gradient
        cdef Py_ssize_t intercept = self.size - 1, i, j
        cdef double first = 0, gain
        if self.progress.steps == 0:
            self.work = 0
        self.work += 3 * self.objective.pass_work
        if self.work > self.budget:
            self.outgrown = True
            return 0
        self.rows.update()
        memset(self.changes, 0, 8 * self.n_rows * (self.objective.n_scores + 1))
        self.total_curvature = self.centre_slope = self.drift = 0
        if (
            self.objective.n_scores == 1 and self.objective.constant
            and terms.l2_factors[intercept] == 0
        ):
            self.total_curvature = self.objective.curvature_totals.data[0] + 1e-200
            self.centre_slope = gradient[intercept]
        self.list_coordinates()
        cdef Py_ssize_t count = self.n_coordinates
        over_range(
            measure_span, <void *>self, count, 5 * self.columns.value_space.size / (count + 1.)
        )
        cdef Coordinate **order = <Coordinate **>self.order_space.resize(4 * count + 1)
        for i in range(count):
            order[i] = self.coordinates + i
        # Far from the optimum the model is not worth solving well. And after a small step, the
        # next is likely to serve only to confirm the optimum.
        cdef bint far = self.objective.margin_change > 4
        self.confirming = (
            not self.confirming and self.progress.steps > 0
            and self.objective.probability_change < 2 * self.goal.probability
        )
        for _ in range(1 if far or self.confirming else 30):
            gain = self.descend(order, count, 0 if self.confirming else 1 if far else 2)
            first = first or gain
            if gain <= 0.2 * first:
                break
        self.step[:] = 0
        self.decrement = 0
        for i in range(count):
            j = self.coordinates[i].variable
            self.step[j] = self.coordinates[i].position - theta[j]
            self.decrement -= gradient[j] * self.step[j]
            self.decrement -= l1_change(terms, j, theta[j], self.coordinates[i].position)
        if self.total_curvature:
            self.step[intercept] = -self.centre_slope / self.total_curvature
            self.decrement -= gradient[intercept] * self.step[intercept]
        return 0
