"""Encodes the commonest labels, small whole numbers, without the sort that np.unique makes."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from logreg_c._core.memory cimport Buffer, new_buffer
from logreg_c._core.threads cimport over_range

ctypedef fused label:
    uint8_t
    int32_t
    int64_t
    double


cdef struct Labels:
    const void *values
    double *targets
    int kind
    uint8_t seen[257]  # the last is for any other value


cdef inline void copy_labels(
    const label *values, Labels *job, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef uint8_t seen[257]
    cdef double *targets = job.targets
    cdef Py_ssize_t i
    cdef label value
    for i in range(257):
        seen[i] = 0
    for i in range(start, stop):
        value = values[i]
        targets[i] = value
        seen[<int>value if 0 <= value <= 255 and value == <int>value else 256] = 1
    for i in range(257):
        if seen[i]:
            job.seen[i] = 1


cdef void copy_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Labels *job = <Labels *>context
    if job.kind == 1:
        copy_labels(<const uint8_t *>job.values, job, start, stop)
    elif job.kind == 4:
        copy_labels(<const int32_t *>job.values, job, start, stop)
    elif job.kind == 8:
        copy_labels(<const int64_t *>job.values, job, start, stop)
    else:
        copy_labels(<const double *>job.values, job, start, stop)


cdef dict KINDS = {
    np.dtype(t): kind for t, kind in (("?", 1), ("u1", 1), ("i4", 4), ("i8", 8), ("f8", 0))
}


def encode_small_integers(y):
    cdef Py_ssize_t n = len(y), i
    if n == 0:
        return None
    values = np.ascontiguousarray(y, y.dtype if y.dtype in KINDS else np.float64)
    if not values.flags.aligned:
        values = values.copy()
    cdef Buffer space = new_buffer()
    space.resize(n)
    targets = np.asarray(space)
    cdef const uint8_t[::1] raw = values.view(np.uint8)
    cdef double[::1] out = targets
    cdef double codes[256]
    cdef Labels job
    job.values, job.targets, job.kind = &raw[0], &out[0], KINDS[values.dtype]
    for i in range(257):
        job.seen[i] = 0
    over_range(copy_span, &job, n, 4)
    if job.seen[256]:
        return None
    classes = []
    for i in range(256):
        if job.seen[i]:
            codes[i] = len(classes)
            classes.append(i)
    if classes[len(classes) - 1] != len(classes) - 1:
        for i in range(n):
            out[i] = codes[<int>out[i]]
    return np.array(classes, y.dtype), targets
