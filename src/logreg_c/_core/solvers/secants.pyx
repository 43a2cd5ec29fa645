"""L-BFGS's memory: past steps, and the change that each made in the gradient.

A step is `unwind`, then any approximate inverse Hessian, then `rewind`.
"""

cimport cython
from libc.string cimport memcpy, memset

from logreg_c._core.kernels cimport padded, simd
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.threads cimport Sums, axpy, in_parallel, interrupted, over_range, threads_for

cdef enum:
    RUN = 1024  # values that stay in the nearest cache from one operation to the next


# Work on a vector and all of the history at once, so that each is read from memory only once.
cdef struct Visit:
    const double *vectors[MOST_PAIRS]
    double weights[MOST_PAIRS]
    Py_ssize_t count, size
    const double *source
    const double *probe  # or null
    double scale
    double *out


cdef void project_part(void *context, int part, int parts) noexcept nogil:
    """Each part's share of `out` gets the vectors' products with `source`, then with `probe`."""
    cdef const Visit *v = <Visit *>context
    cdef Py_ssize_t start = v.size * part // parts, stop = v.size * (part + 1) // parts, count, age
    cdef double *sums = v.out + 2 * MOST_PAIRS * part
    memset(sums, 0, 16 * MOST_PAIRS)
    while start < stop:
        count = min(<Py_ssize_t>RUN, stop - start)
        for age in range(v.count):
            sums[age] += simd.dot(v.vectors[age] + start, v.source + start, count)
            if v.probe and age:
                sums[MOST_PAIRS + age] += simd.dot(v.vectors[age] + start, v.probe + start, count)
        start += count


cdef void combine_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    """out = scale * source + the weighted vectors. Sums probe . out."""
    cdef const Visit *v = <Visit *>context
    cdef const double *source = v.source
    cdef double *out = v.out
    cdef double scale = v.scale
    cdef Py_ssize_t count, j, age
    while start < stop:
        count = min(<Py_ssize_t>RUN, stop - start)
        for j in range(start, start + count):
            out[j] = scale * source[j]
        for age in range(v.count):
            simd.axpy(v.weights[age], v.vectors[age] + start, out + start, count)
        if v.probe:
            sums[0] += simd.dot(v.probe + start, out + start, count)
        start += count


cdef struct Pair:
    const double *old_theta
    const double *new_theta
    const double *old_gradient
    const double *new_gradient
    double *step
    double *change
    const double *last_step  # or null
    const double *last_change
    bint smooth


cdef void pair_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Pair p = (<Pair *>context)[0]
    cdef Py_ssize_t count, j
    while start < stop:
        count = min(<Py_ssize_t>RUN, stop - start)
        for j in range(start, start + count):
            p.step[j] = p.new_theta[j] - p.old_theta[j]
        for j in range(start, start + count):
            p.change[j] = p.new_gradient[j] - p.old_gradient[j]
        for j in range(start, start if p.smooth else start + count):
            p.change[j] = p.change[j] if p.step[j] else 0  # learn only about what can move
        sums[0] += simd.dot(p.step + start, p.change + start, count)
        if p.last_step:
            sums[1] += simd.dot(p.step + start, p.last_change + start, count)
            sums[2] += simd.dot(p.last_step + start, p.change + start, count)
        start += count


@cython.final
cdef class Secants:
    def __init__(self, Py_ssize_t size, double pass_work):
        # Reading the history should cost less than a pass.
        self.capacity = <Py_ssize_t>min(max((pass_work + 1e5) / (8. * size), 5), MOST_PAIRS)
        self.size, self.history, self.partial_sums = size, new_buffer(), new_buffer()

    cdef double *step(self, Py_ssize_t age) noexcept nogil:
        return self.history.data + (self.newest - age) % self.capacity * 2 * padded(self.size, 8)

    cdef double *change(self, Py_ssize_t age) noexcept nogil:
        return self.step(age) + padded(self.size, 8)

    cdef bint add(self, Point old, Point new, bint smooth, double least_product) except -1 nogil:
        """Keep a step, unless the curvature along it is too slight to tell from rounding."""
        self.history.resize(2 * self.capacity * padded(self.size, 8))
        self.most_parts = threads_for(2. * self.size * self.capacity)
        self.partial_sums.resize(2 * MOST_PAIRS * self.most_parts)
        cdef Py_ssize_t age
        self.newest = self.newest + 1 if self.count else 0
        cdef Pair pair = Pair(
            &old.theta[0], &new.theta[0], &old.gradient[0], &new.gradient[0], self.step(0),
            self.change(0), NULL, NULL, smooth,
        )
        if smooth and self.count:
            pair.last_step, pair.last_change = self.step(1), self.change(1)
        cdef Sums sums = over_range(pair_span, &pair, self.size, 8)
        cdef double product = sums.of[0]
        if interrupted():
            return -1
        if not product > least_product:
            self.newest -= 1
            self.count = min(self.count, self.capacity - 1)
            return False
        if pair.last_step:
            product = self.conjugate(product, sums.of[1], sums.of[2])
        self.count = min(self.count + 1, self.capacity)
        for age in range(self.count - 1, 0, -1):
            memcpy(&self.products[age][1], &self.products[age - 1][0], 8 * age)
        self.products[0][0] = product
        return True

    cdef double conjugate(self, double product, double forward, double backward) noexcept nogil:
        """Take from the newest pair its part along the one before, and return its new product.

        On a quadratic, that gives the pairs of exact line searches, and so the pace of conjugate
        gradients, at no cost in passes. The two cross products agree where the loss is like one.
        """
        cdef double last = self.products[0][0], share = forward / last
        cdef double left = product - share * backward
        if not (left > 1e-3 * product and (forward - backward) ** 2 < 0.01 * left * last):
            return product
        axpy(-share, self.step(1), self.step(0), self.size)
        axpy(-share, self.change(1), self.change(0), self.size)
        return left

    cdef const double *project(
        self, bint changes, const double *source, const double *probe
    ) noexcept nogil:
        cdef Visit job
        cdef int part, parts = min(threads_for(2. * self.size * self.count), self.most_parts)
        cdef Py_ssize_t age
        job.count, job.size, job.source, job.probe = self.count, self.size, source, probe
        job.out = self.partial_sums.data
        for age in range(self.count):
            job.vectors[age] = self.change(age) if changes else self.step(age)
        in_parallel(project_part, &job, parts)
        for part in range(1, parts):
            simd.axpy(1, job.out + 2 * MOST_PAIRS * part, job.out, 2 * MOST_PAIRS)
        return job.out

    cdef double combine(
        self, bint changes, double scale, const double *source, double *out, const double *probe
    ) noexcept nogil:
        cdef Visit job
        cdef Py_ssize_t age
        job.count, job.scale, job.source, job.out, job.probe = self.count, scale, source, out, probe
        for age in range(self.count):
            job.vectors[age] = self.change(age) if changes else self.step(age)
            job.weights[age] = -self.weights[age] if changes else self.weights[age]
        return over_range(combine_span, &job, self.size, 3 + 2 * self.count).of[0]

    cdef void unwind(self, const double *slopes, double *out) noexcept nogil:
        """It must follow each `add`, whose products it completes."""
        cdef const double *sums = NULL
        cdef Py_ssize_t age, newer
        cdef double along
        if self.count:
            sums = self.project(False, slopes, self.change(0))
        for age in range(self.count):
            if age:
                self.products[age][0] = sums[MOST_PAIRS + age]
            along = -sums[age]
            for newer in range(age):
                along -= self.weights[newer] * self.products[age][newer]
            self.weights[age] = along / self.products[age][age]
        self.combine(True, -1, slopes, out, NULL)

    cdef double rewind(self, double scale, double *vector, const double *slopes) noexcept nogil:
        """Returns the decrement."""
        cdef const double *sums = self.project(True, vector, NULL) if self.count else NULL
        cdef Py_ssize_t age, older
        cdef double along
        for age in range(self.count - 1, -1, -1):
            along = scale * sums[age]
            for older in range(age + 1, self.count):
                along += self.weights[older] * self.products[older][age]
            self.weights[age] -= along / self.products[age][age]
        return -self.combine(False, scale, vector, vector, slopes)
