"""The training data: a design with its targets, weights and offsets, checked once.

Solvers reach the data only through `run` and the cpdef methods. Rows that live elsewhere override
those methods and set `remote`, which makes `run` call `run_remotely`.
"""

import numpy as np

from logreg_c._core.errors import DataError

from libc.float cimport DBL_MAX
from libc.math cimport isfinite, isnan
from libc.string cimport memcpy

from logreg_c._core.design cimport Block, Panel
from logreg_c._core.kernels cimport score_width
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.sweep cimport Lane, sweep

cdef double MOST_CACHED = 2. ** 25  # scores; with more, they are computed again when needed


cdef class Census(Task):
    """Totals: the weight of each class, each score's weighted offset, rows with weight, faults.

    Peak: the inverse of the least weight that is not zero.
    """

    cdef Py_ssize_t n_classes

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t i, k, n_classes = self.n_classes, n_scores = self.n_scores, weighted = 0
        cdef double y, w, offset, positive = 0, negative = 0, lightest = DBL_MAX
        cdef double *offset_totals = lane.totals + n_classes
        cdef RowData rows = data[0]
        cdef bint bad = False
        for i in range(block.start, block.start + block.count):
            y, w = rows.targets[i], rows.weights[i] if rows.weights else 1
            weighted += w > 0
            if rows.weights and w > 0:
                lightest = min(lightest, w)
            bad |= not (0 <= w <= DBL_MAX and 0 <= y <= n_classes - 1)
            if n_scores == 1:
                positive += w * y
                negative += w * (1 - y)
            elif bad or y != <Py_ssize_t>y:
                bad = True
            else:
                lane.totals[<Py_ssize_t>y] += w
            for k in range(n_scores if rows.offsets else 0):
                offset = rows.offsets[i * n_scores + k]
                bad |= not isfinite(offset)
                offset_totals[k] += w * offset
        lane.peaks[0] = max(lane.peaks[0], 1 / lightest if rows.weights else 1)
        lane.totals[0] += negative
        lane.totals[1] += positive
        offset_totals[n_scores] += weighted
        offset_totals[n_scores + 1] += bad


cdef const double *per_row(array, Py_ssize_t length, str name) except? NULL:
    if array is None:
        return NULL
    cdef const double[::1] view = array
    if view.shape[0] != length:
        raise DataError(f"{name} has {view.shape[0]} values, but the rows of X need {length}")
    return &view[0]


cpdef refuse_value(tuple found):
    """Raise for a result of Design.first_unusable, unless it is None."""
    if found is None:
        return
    row, column, value = found
    place = f"at row {row}, column {column}"
    if isnan(value):
        raise DataError(f"Input X contains NaN {place}; drop or impute missing values", column)
    if not isfinite(value):
        raise DataError(f"Input X contains infinity {place}", column)
    raise DataError(
        f"Input X contains {value:g} {place}, too large to compute with; rescale it", column
    )


cdef class Rows:
    def __init__(
        self, Design design not None, targets, Py_ssize_t n_classes, weights=None, offsets=None
    ):
        if design.n_rows < 1:
            raise DataError("X has no rows")
        if n_classes < 2:
            raise DataError(f"at least 2 classes are needed, got {n_classes}")
        self.design, self.n_rows, self.n_features = design, design.n_rows, design.n_features
        self.n_classes, self.n_scores = n_classes, 1 if n_classes == 2 else n_classes
        self.arrays, self.has_offsets = (targets, weights, offsets), offsets is not None
        self.data.targets = per_row(np.asarray(targets), self.n_rows, "y")
        self.data.weights = per_row(weights, self.n_rows, "sample_weight")
        self.data.offsets = per_row(offsets, self.n_rows * self.n_scores, "offset")
        self.stride, self.space = 1, new_buffer()
        self.take_census()

    cdef int take_census(self) except -1:
        cdef Census task = Census.__new__(Census)
        task.shape(0, self.n_scores)
        task.n_classes, task.n_totals = self.n_classes, self.n_classes + self.n_scores + 2
        task.unpacks, task.block_rows = False, 1024
        self.census = zeros(task.n_totals)
        with nogil:
            memcpy(self.census.data, self.run(task), 8 * task.n_totals)
        if self.census.data[task.n_totals - 1]:
            self.refuse_row_values()
        self.n_weighted, self.total_weight = self.census.data[task.n_totals - 2], 0
        self.lightest = 1 / self.peaks[0]
        for k in range(self.n_classes):
            self.total_weight += self.census.data[k]
        return 0

    def refuse_row_values(self):
        targets, weights, offsets = (None if a is None else np.asarray(a) for a in self.arrays)
        last = self.n_classes - 1
        usable = (targets >= 0) & (targets <= last) & ((targets == np.floor(targets)) | (last == 1))
        checks = [("y", targets, usable, f"from 0 to {last}", 1)]
        if weights is not None:
            usable = (weights >= 0) & np.isfinite(weights)
            checks.append(("sample_weight", weights, usable, "finite and not negative", 1))
        if offsets is not None:
            checks.append(("offset", offsets, np.isfinite(offsets), "finite", self.n_scores))
        for name, values, usable, rule, each in checks:
            at = np.argmin(usable)
            if not usable[at]:
                value = "NaN" if isnan(values[at]) else f"{values[at]:g}"
                raise DataError(f"{name} must be {rule}, but is {value} at row {at // each}")

    def class_totals(self):
        return np.array(self.census)[:self.n_classes]

    cdef double *run(self, Task task) except NULL nogil:
        """Sweep the rows. The totals, and `peaks`, last until the next run."""
        if not self.remote:
            return sweep(task, self.design, &self.data, self.stride, self.space, self.peaks)
        with gil:
            self.space, (self.peaks[0], self.peaks[1]) = self.run_remotely(task)
        return self.space.data

    cdef int keep_scores(self) except -1:
        """Remember each row's scores from one evaluation to the next, if there is room."""
        cdef Py_ssize_t size = self.n_rows * score_width(self.n_scores)
        if not self.remote and self.cache is None and size <= MOST_CACHED:
            self.cache = new_buffer()
            self.data.cache = self.cache.resize(size)
        return 0

    cdef Rows over(self, Design design):
        """The same rows under another design, with working space of their own."""
        cdef Rows other = Rows.__new__(Rows)
        other.design, other.n_rows, other.n_features = design, self.n_rows, design.n_features
        other.n_classes, other.n_scores, other.stride = self.n_classes, self.n_scores, self.stride
        other.arrays, other.has_offsets, other.data = self.arrays, self.has_offsets, self.data
        other.total_weight, other.n_weighted = self.total_weight, self.n_weighted
        other.lightest = self.lightest
        other.census, other.space, other.data.cache = self.census, new_buffer(), NULL
        return other

    cpdef Buffer typical_rows(self, Py_ssize_t count):
        """Evenly spread rows that have weight, dense, each followed by a spare value."""
        cdef Buffer values = zeros(count * (self.n_features + 1))
        cdef Py_ssize_t i, row = 0
        cdef double one = 1
        cdef Panel panel = Panel(&row, &one, 1, NULL, self.n_features, NULL, 0, False)
        for i in range(count):
            row = (2 * i + 1) * self.n_rows // (2 * count)
            while self.data.weights != NULL and self.n_weighted > 0 and self.data.weights[row] == 0:
                row = row + 1 if row + 1 < self.n_rows else 0
            self.design.pack(&panel, values.data + i * (self.n_features + 1), 0)
        return values

    cpdef Rows centred(self, Buffer centre):
        return self.over(self.design.centred(centre))

    cpdef Rows restricted(self, columns):
        return self.over(self.design.restricted(columns))

    cpdef Rows unscored(self):
        """Only the design and the weights."""
        return Rows(self.design, np.zeros(self.n_rows), 2, self.arrays[1])

    cpdef Rows sample(self, Py_ssize_t stride):
        """About one row in `stride`, without a copy."""
        cdef Rows other = self.over(self.design)
        other.stride = stride
        other.take_census()
        return other

    cpdef Rows of_classes(self, kept):
        """The rows as if only the classes `kept` existed. The others must have no weight."""
        targets, weights, offsets = self.arrays
        codes = np.zeros(self.n_classes)
        codes[kept] = np.arange(len(kept))
        if offsets is not None:
            offsets = np.reshape(offsets, (self.n_rows, self.n_scores))[:, kept]
            offsets = (np.diff(offsets) if len(kept) == 2 else offsets).ravel()
        return Rows(self.design, codes[np.asarray(targets, np.intp)], len(kept), weights, offsets)

    cpdef refuse_unusable(self, double limit):
        """Raise if X holds NaN, infinity or a magnitude over the limit."""
        refuse_value(self.design.first_unusable(DBL_MAX) or self.design.first_unusable(limit))
