"""Symmetric matrices that are stored whole, so that threads can share them by rows."""

from logreg_c._core.kernels cimport matrix_step, simd
from logreg_c._core.threads cimport in_parallel, over_range, threads_for

cdef enum:
    STRIP = 8  # columns: one line of the cache


cdef struct Job:
    double *matrix
    Py_ssize_t size
    const double *first
    double *second


cdef void mirror_part(void *context, int part, int parts) noexcept nogil:
    cdef Job job = (<Job *>context)[0]
    cdef Py_ssize_t step = matrix_step(job.size), first = part * STRIP, i, j
    while first < job.size:
        for j in range(min(first + STRIP, job.size)):
            for i in range(max(first, j + 1), min(first + STRIP, job.size)):
                job.matrix[i * step + j] = job.matrix[j * step + i]
        first += parts * STRIP


cdef void mirror(double *matrix, Py_ssize_t size) noexcept nogil:
    """Copy the upper triangle to the lower."""
    cdef Job job = Job(matrix, size, NULL, NULL)
    in_parallel(mirror_part, &job, threads_for(2. * size * size))


cdef void product_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Job job = (<Job *>context)[0]
    cdef Py_ssize_t step = matrix_step(job.size), i
    for i in range(start, stop):
        job.second[i] += simd.dot(job.matrix + i * step, job.first, job.size)


cdef void add_product(
    const double *matrix, Py_ssize_t size, const double *vector, double *out, bint threaded
) noexcept nogil:
    cdef Job job = Job(<double *>matrix, size, vector, out)
    over_range(product_span, &job, size, size * threaded)


cdef void exchange_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Job job = (<Job *>context)[0]
    cdef Py_ssize_t step = matrix_step(job.size), i
    for i in range(start, stop):
        simd.axpy(job.first[i], job.first, job.matrix + i * step, job.size)
        simd.axpy(-job.second[i], job.second, job.matrix + i * step, job.size)


cdef void exchange_squares(
    double *matrix, Py_ssize_t size, const double *added, const double *removed
) noexcept nogil:
    """matrix += added added' - removed removed'"""
    cdef Job job = Job(matrix, size, added, <double *>removed)
    over_range(exchange_span, &job, size, 2 * size)
