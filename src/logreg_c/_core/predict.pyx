"""Scores, probabilities and labels, in one sweep."""

import numpy as np

from logreg_c._core.errors import DataError

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.float cimport DBL_MAX
from libc.math cimport isfinite
from libc.string cimport memcpy

from logreg_c._core.dense cimport Dense
from logreg_c._core.design cimport Block, Design
from logreg_c._core.kernels cimport Csr, index_at, simd
from logreg_c._core.memory cimport Buffer, new_buffer
from logreg_c._core.rows cimport refuse_value
from logreg_c._core.sparse cimport Sparse
from logreg_c._core.sweep cimport Lane, RowData, Task, sweep


cdef class Prediction(Task):
    """Total: the number of blocks with a score that is not finite."""

    cdef int output
    cdef void *out

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        cdef Py_ssize_t count = block.count, width = self.width, n_scores = self.n_scores
        cdef Py_ssize_t i, k, best
        cdef bint logs = self.output == LOG_PROBABILITIES
        cdef double *scores = lane.scores
        cdef double *out = <double *>self.out + block.start * n_scores
        cdef Py_ssize_t *labels = <Py_ssize_t *>self.out + block.start
        self.score(design, data, block, self.coef.data, scores)
        if not isfinite(simd.dot(scores, scores, count * width)):
            for i in range(count * width):
                lane.totals[0] += not isfinite(scores[i])
        if self.output == LABELS and width == 1:
            for i in range(count):
                labels[i] = scores[i] >= 0
        elif self.output == LABELS:
            for i in range(count):
                best = 0
                for k in range(1, n_scores):
                    best = k if scores[i * width + k] > scores[i * width + best] else best
                labels[i] = best
        elif self.output == SCORES:
            for i in range(count):
                for k in range(n_scores):
                    out[i * n_scores + k] = scores[i * width + k]
        elif width > 1:
            simd.softmax(scores, count, n_scores, width, logs, lane.for_loss, out)
        elif self.output == POSITIVE_PROBABILITY:
            simd.sigmoid(scores, count, False, out, NULL)
        else:
            simd.sigmoid(scores, count, logs, lane.residuals, lane.curvatures)
            out += block.start
            for i in range(count):
                out[2 * i], out[2 * i + 1] = lane.curvatures[i], lane.residuals[i]


cdef inline double coefficient(Model model, Py_ssize_t score, Py_ssize_t feature) noexcept nogil:
    cdef Py_ssize_t place = score * model.score_step + feature * model.feature_step
    cdef double value
    memcpy(&value, <const char *>model.coef + place, 8)  # a user's array need not be aligned
    return value


cdef int score_rows(
    Design design, Model model, int output, const double *offsets, void *out
) except -1:
    """The caller has checked all the lengths."""
    cdef Py_ssize_t n_scores = model.n_scores, n_features = design.n_features, i, j, k
    cdef RowData data = RowData(NULL, NULL, offsets, NULL)
    if design.n_rows == 0:
        return 0
    cdef Prediction task = Prediction.__new__(Prediction)
    task.shape(n_features, n_scores)
    task.output, task.out, task.n_totals = output, out, 1
    task.unpacks |= type(design) is not Dense  # the designs that convert X need room for a block
    cdef Buffer space = new_buffer()
    cdef double peaks[2]
    cdef double *padded = task.coef.resize((n_features + 1) * task.width)
    cdef double *row
    cdef const double *faults
    # A few sparse rows read few coefficients, so only those are laid out.
    cdef bint few = design.is_sparse and design.n_entries < n_features
    cdef Py_ssize_t n_used = <Py_ssize_t>design.n_entries if few else n_features
    cdef const Csr *csr = &(<Sparse>design).csr if few else NULL
    with nogil:
        for i in range(n_used + 1):
            if i == n_used:
                j = n_features
            else:
                j = index_at(csr.indices, csr.long_indices, i) if few else i
            row = padded + task.width * j
            for k in range(n_scores, task.width):
                row[k] = 0
            for k in range(n_scores):
                row[k] = coefficient(model, k, j) if j < n_features else model.intercept[k]
        faults = sweep(task, design, &data, 1, space, peaks)
    return refuse_scores(design, model, offsets) if faults[0] else 0


cdef int refuse_scores(Design design, Model model, const double *offsets) except -1:
    """Raise, naming what made a score NaN or infinite."""
    cdef Py_ssize_t i, j, k
    refuse_value(design.first_unusable(DBL_MAX))
    for k in range(model.n_scores):
        for j in range(design.n_features):
            if not (isfinite(coefficient(model, k, j)) and isfinite(model.intercept[k])):
                raise DataError("the model's coefficients contain NaN or infinity")
    for i in range(design.n_rows * model.n_scores if offsets else 0):
        if not isfinite(offsets[i]):
            raise DataError(
                f"offset must be finite, but is NaN or infinity at row {i // model.n_scores}"
            )
    raise DataError("a score overflows: X or the coefficients are too large")


cdef int predict_into(
    Design design, const double[:, :] coef, const double[::1] intercept, int output,
    const double[::1] offsets, void *out,
) except -1:
    """`out` must have room for the output. Labels are of type Py_ssize_t."""
    cdef Py_ssize_t n_scores = coef.shape[0], n_features = design.n_features
    if coef.shape[1] != n_features:
        raise ValueError(f"X has {n_features} features, but the model has {coef.shape[1]}")
    if n_scores < 1 or intercept.shape[0] != n_scores:
        raise ValueError(
            f"the model has {n_scores} rows of coefficients and {intercept.shape[0]} intercepts"
        )
    if offsets is not None and offsets.shape[0] != design.n_rows * n_scores:
        raise DataError(
            f"offset has {offsets.shape[0]} values, but X needs {design.n_rows * n_scores}"
        )
    cdef Model model = Model(&coef[0, 0], &intercept[0], n_scores, coef.strides[0], coef.strides[1])
    cdef const double *first_offset = NULL
    if offsets is not None:
        first_offset = &offsets[0]
    return score_rows(design, model, output, first_offset, out)


def predict(
    Design design not None, const double[:, :] coef not None, const double[::1] intercept not None,
    int output, const double[::1] offsets=None,
):
    cdef Py_ssize_t n_rows = design.n_rows, n_scores = coef.shape[0]
    if output == LABELS:
        out = np.empty(n_rows, np.intp)
    elif n_scores == 1 and output in (SCORES, POSITIVE_PROBABILITY):
        out = np.empty(n_rows)
    else:
        out = np.empty((n_rows, max(2, n_scores)))
    predict_into(design, coef, intercept, output, offsets, address(out))
    return out


cdef void *address(array) except? NULL:
    """Of a C-contiguous array. A memoryview would take as long to make as a small prediction."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void *start = view.buf
    PyBuffer_Release(&view)
    return start


globals().update(
    SCORES=<int>SCORES, PROBABILITIES=<int>PROBABILITIES, LOG_PROBABILITIES=<int>LOG_PROBABILITIES,
    LABELS=<int>LABELS, POSITIVE_PROBABILITY=<int>POSITIVE_PROBABILITY,
)
