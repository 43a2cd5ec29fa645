"""The one pass over the rows. A task says what to do with each cache-sized block of them."""

from libc.string cimport memcpy, memset

from logreg_c._core.design cimport MOST_BLOCK_ROWS
from logreg_c._core.kernels cimport LOSS_ROWS, padded, score_width, simd
from logreg_c._core.memory cimport new_buffer
from logreg_c._core.threads cimport (
    MOST_THREADS, clear, in_parallel, interrupted, over_range, threads_for,
)

cdef double ONES[MOST_BLOCK_ROWS]
cdef int one
for one in range(MOST_BLOCK_ROWS):
    ONES[one] = 1

cdef double MOST_SPACE = 2. ** 27  # values: fewer threads run where their totals would take more
cdef double SHORT_WORK = 20_000  # a look for Ctrl-C would show; a loop of such sweeps must look
cdef Py_ssize_t SAMPLE_RUN = 32  # a sample takes rows in runs of this many


cdef class Task:
    """Holds no pointer and nothing for each row, so it can be pickled and sent to the rows."""

    cdef int shape(self, Py_ssize_t n_features, Py_ssize_t n_scores) except -1:
        self.n_features, self.n_scores, self.width = n_features, n_scores, score_width(n_scores)
        self.unpacks = n_scores > 1
        self.coef = new_buffer()
        return 0

    cdef int load(self, Buffer into, const double *theta) except -1 nogil:
        """Pad a model, (features + 1) x scores with the intercepts last, to the kernels' width."""
        cdef Py_ssize_t size = (self.n_features + 1) * self.width
        if into.size != size:
            into.zeroed(size)
        copy_rows(theta, self.n_scores, into.data, self.width, self.n_features + 1, self.n_scores)
        return 0

    cdef void score(
        self, Design design, const RowData *data, Block *block, const double *coef, double *scores
    ) noexcept nogil:
        cdef Py_ssize_t i, k, width = self.width, n_scores = self.n_scores
        cdef const double *intercept = coef + self.n_features * width
        cdef double only = intercept[0]
        if width == 1 and only == 0:
            memset(scores, 0, 8 * block.count)
        elif width == 1:
            for i in range(block.count):
                scores[i] = only
        else:
            for i in range(block.count):
                for k in range(0, width, 8):
                    memcpy(scores + i * width + k, intercept + k, 64)
        design.add_scores(block, coef, scores)
        if data.offsets and width == 1:
            simd.axpy(1, data.offsets + block.start, scores, block.count)
        elif data.offsets:
            for i in range(block.count):
                simd.axpy(
                    1, data.offsets + (block.start + i) * n_scores, scores + i * width, n_scores
                )

    cdef void accumulate(
        self, Design design, Block *block, int transform, const double *factors, double *totals
    ) noexcept nogil:
        """totals += [transform(X), 1]' factors"""
        cdef double *last = totals + self.n_features * self.width
        design.accumulate(block, transform, factors, totals)
        if self.width == 1:
            last[0] += simd.dot(ONES, factors, block.count)
        else:
            simd.multiply(
                1, self.n_scores, block.count, ONES, 0, 1, factors, last, self.width, NULL
            )

    cdef void visit(
        self, Design design, const RowData *data, Block *block, Lane *lane
    ) noexcept nogil:
        pass

    cdef void finish(self, Design design, Lane *lane) noexcept nogil:
        """After a thread's last block."""


cdef double pass_work(Design design, Py_ssize_t width) noexcept nogil:
    """The work of one loss and gradient."""
    if width == 1:
        return design.n_entries * (3 if design.is_sparse else 1) + 8. * design.n_rows
    cdef double each_entry = width * (0.75 if design.is_sparse else 0.15)
    return design.n_entries * each_entry + (25. + 4 * width) * design.n_rows


cdef struct Sweep:
    void *task
    void *design
    const RowData *data
    Py_ssize_t block_rows, spacing, n_blocks, block_size, lane_size, run
    double *space
    double peaks[MOST_THREADS][2]
    int parts


cdef extern from *:
    ctypedef int Flag "volatile int"

cdef struct Running:
    Sweep *sweep
    Flag stopped


cdef void visit_blocks(void *context, int part, int parts) noexcept nogil:
    cdef Running *running = <Running *>context
    cdef Sweep *job = running.sweep
    cdef Py_ssize_t n_rows = (<Design>job.design).n_rows, n_totals = (<Task>job.task).n_totals
    cdef Py_ssize_t number, first = part * job.run
    cdef bint slow_blocks = job.block_rows * n_totals > 2_000_000
    cdef Lane lane
    cdef Block block
    lane.totals = job.space + part * job.lane_size
    if not clear(lane.totals, n_totals):
        running.stopped = True
    lane.peaks[0] = lane.peaks[1] = 0
    lane.scores = lane.totals + padded(n_totals, 8)
    lane.residuals = lane.scores + job.block_size
    lane.curvatures = lane.residuals + job.block_size
    lane.earlier = lane.curvatures + job.block_size
    lane.for_loss = lane.earlier + job.block_size
    lane.extra = lane.for_loss + LOSS_ROWS * (<Task>job.task).width
    block.scratch = lane.extra + padded((<Task>job.task).extra_size, 8)
    block.n_scores, block.width = (<Task>job.task).n_scores, (<Task>job.task).width
    # Threads take turns at runs of blocks, which evens out rows that are sorted by their cost.
    while first < job.n_blocks:
        for number in range(first, min(first + job.run, job.n_blocks)):
            if running.stopped:
                return
            if part == 0 and (number % 16 == 15 or slow_blocks) and interrupted():
                running.stopped = True
                return
            block.start = number * job.spacing
            block.count = min(job.block_rows, n_rows - block.start)
            block.following = block.start + job.spacing
            block.unpacked = block.used_twice = False
            (<Task>job.task).visit(<Design>job.design, job.data, &block, &lane)
        first += parts * job.run
    (<Task>job.task).finish(<Design>job.design, &lane)
    job.peaks[part][0], job.peaks[part][1] = lane.peaks[0], lane.peaks[1]


cdef void add_totals(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Sweep *job = <Sweep *>context
    cdef int part
    for part in range(1, job.parts):
        simd.axpy(1, job.space + part * job.lane_size + start, job.space + start, stop - start)


cdef double *sweep(
    Task task, Design design, const RowData *data, Py_ssize_t stride, Buffer space, double *peaks
) except NULL nogil:
    """Run a task on about one row in `stride`. Its totals last until `space` is next used."""
    cdef Sweep job
    cdef Running running = Running(&job, 0)
    cdef double work = (pass_work(design, task.width) + task.work_per_row * design.n_rows) / stride
    cdef Py_ssize_t parts = threads_for(work)
    job.task, job.design, job.data = <void *>task, <void *>design, data
    job.block_rows = task.block_rows or design.block_rows(task.width)
    if stride > 1:
        job.block_rows = SAMPLE_RUN
    job.block_rows = max(8, min(job.block_rows, padded((design.n_rows + parts - 1) // parts, 8)))
    job.spacing = job.block_rows * stride
    job.n_blocks = (design.n_rows + job.spacing - 1) // job.spacing
    job.block_size = job.block_rows * task.width
    job.lane_size = 8 + padded(task.n_totals, 8) + 4 * job.block_size + padded(task.extra_size, 8)
    job.lane_size += LOSS_ROWS * task.width
    if task.unpacks:
        job.lane_size += padded(design.scratch_size(job.block_rows), 8)
    # Every further thread has totals to clear and to add.
    parts = min(
        parts, job.n_blocks, <Py_ssize_t>min(MOST_SPACE / job.lane_size, work / (1 + task.n_totals))
    )
    job.parts = <int>max(1, parts)
    job.run = max(1, job.n_blocks // (16 * job.parts))
    job.space = space.resize(job.parts * job.lane_size)

    in_parallel(visit_blocks, &running, job.parts)
    if running.stopped or (work > SHORT_WORK and interrupted()):
        return NULL
    if job.parts > 1:
        over_range(add_totals, &job, task.n_totals, job.parts)
    peaks[0] = peaks[1] = 0
    for part in range(job.parts):
        peaks[0], peaks[1] = max(peaks[0], job.peaks[part][0]), max(peaks[1], job.peaks[part][1])
    return job.space


cdef struct Copy:
    const double *source
    double *out
    Py_ssize_t source_step, out_step, length


cdef void copy_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Copy c = (<Copy *>context)[0]
    cdef Py_ssize_t row, k
    if c.source_step == c.out_step == c.length:
        memcpy(c.out + start * c.length, c.source + start * c.length, 8 * (stop - start) * c.length)
        return
    for row in range(start, stop):
        for k in range(c.length):
            c.out[row * c.out_step + k] = c.source[row * c.source_step + k]


cdef void copy_rows(
    const double *source, Py_ssize_t source_step, double *out, Py_ssize_t out_step,
    Py_ssize_t n_rows, Py_ssize_t length,
) noexcept nogil:
    cdef Copy job = Copy(source, out, source_step, out_step, length)
    over_range(copy_span, &job, n_rows, 2 * length)
