"""L-BFGS's memory: past steps, and the change that each made in the gradient.

A step is `unwind`, then any approximate inverse Hessian, then `rewind`.
"""

cimport cython

from logreg_c._core.kernels cimport padded, simd
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.threads cimport interrupted, over_range

cdef enum:
    RUN = 1024  # values that stay in the nearest cache from one operation to the next


cdef struct Update:
    double scale, weight
    const double *source
    const double *addend  # or null
    const double *probe  # or null
    double *out


cdef void update_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Update u = (<Update *>context)[0]
    cdef Py_ssize_t count, j
    while start < stop:
        count = min(<Py_ssize_t>RUN, stop - start)
        for j in range(start, start if u.source == u.out and u.scale == 1 else start + count):
            u.out[j] = u.scale * u.source[j]
        if u.addend:
            simd.axpy(u.weight, u.addend + start, u.out + start, count)
        if u.probe:
            sums[0] += simd.dot(u.probe + start, u.out + start, count)
        start += count


cdef double update(Update job, Py_ssize_t size) noexcept nogil:
    """out = scale * source + weight * addend. Returns probe . out."""
    return over_range(update_span, &job, size, 6).of[0]


cdef struct Pair:
    const double *old_theta
    const double *new_theta
    const double *old_gradient
    const double *new_gradient
    double *step
    double *change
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
        start += count


@cython.final
cdef class Secants:
    def __init__(self, Py_ssize_t size, double pass_work):
        # Reading the history should cost less than a pass.
        self.capacity = <Py_ssize_t>min(max((pass_work + 1e5) / (8. * size), 5), MOST_PAIRS)
        self.size, self.history = size, new_buffer()

    cdef double *step(self, Py_ssize_t age) noexcept nogil:
        return self.history.data + (self.newest - age) % self.capacity * 2 * padded(self.size, 8)

    cdef double *change(self, Py_ssize_t age) noexcept nogil:
        return self.step(age) + padded(self.size, 8)

    cdef double product(self, Py_ssize_t age) noexcept nogil:
        return self.products[(self.newest - age) % self.capacity]

    cdef bint add(self, Point old, Point new, bint smooth, double least_product) except -1 nogil:
        """Keep a step, unless the curvature along it is too slight to tell from rounding."""
        self.history.resize(2 * self.capacity * padded(self.size, 8))
        self.newest = self.newest + 1 if self.count else 0
        cdef Pair pair = Pair(
            &old.theta[0], &new.theta[0], &old.gradient[0], &new.gradient[0], self.step(0),
            self.change(0), smooth,
        )
        cdef double product = over_range(pair_span, &pair, self.size, 6).of[0]
        if interrupted():
            return -1
        if not product > least_product:
            self.newest -= 1
            self.count = min(self.count, self.capacity - 1)
            return False
        self.products[self.newest % self.capacity] = product
        self.count = min(self.count + 1, self.capacity)
        return True

    cdef void unwind(self, const double *slopes, double *out) noexcept nogil:
        cdef Update job = Update(-1, 0, slopes, NULL, NULL, out)
        cdef Py_ssize_t age
        for age in range(self.count):
            job.probe = self.step(age)
            self.weights[age] = update(job, self.size) / self.product(age)
            job = Update(1, -self.weights[age], out, self.change(age), NULL, out)
        update(job, self.size)

    cdef double rewind(self, double scale, double *vector, const double *slopes) noexcept nogil:
        """Returns the decrement."""
        cdef Update job = Update(scale, 0, vector, NULL, NULL, vector)
        cdef Py_ssize_t age
        cdef double weight
        for age in range(self.count - 1, -1, -1):
            job.probe = self.change(age)
            weight = self.weights[age] - update(job, self.size) / self.product(age)
            job = Update(1, weight, vector, self.step(age), NULL, vector)
        job.probe = slopes
        return -update(job, self.size)
