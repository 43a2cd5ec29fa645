"""Some columns of sparse X, and a column of ones, copied so that each can be read alone."""

cimport cython

from logreg_c._core.kernels cimport Csr, index_at, value_at
from logreg_c._core.memory cimport new_buffer, zeros
from logreg_c._core.threads cimport in_parallel, interrupted, threads_for

cdef double BATCH = 4e6  # entries for each thread, between looks for Ctrl-C


cdef struct Transposition:
    Csr csr
    const int *slots
    Py_ssize_t *ends  # for each thread and place
    double *values  # null while the entries are only counted
    int *rows
    Py_ssize_t n_rows, n_places, batch, n_batches


cdef void transpose_part(void *context, int part, int parts) noexcept nogil:
    """Entries of other columns all land on one spare entry: a branch would mispredict."""
    cdef Transposition t = (<Transposition *>context)[0]
    cdef Py_ssize_t *ends = t.ends + part * t.n_places
    cdef Py_ssize_t share = part * t.n_batches + t.batch, shares = parts * t.n_batches
    cdef Py_ssize_t row, at, slot, end
    cdef bint wide = t.csr.long_indices
    for row in range(t.n_rows * share // shares, t.n_rows * (share + 1) // shares):
        for at in range(index_at(t.csr.indptr, wide, row), index_at(t.csr.indptr, wide, row + 1)):
            slot = t.slots[index_at(t.csr.indices, wide, at)]
            end = ends[slot]
            if t.values:
                t.values[end], t.rows[end] = value_at(t.csr.data, t.csr.single, at), <int>row
            ends[slot] = end + (slot != 0)


cdef int transpose(Transposition *job, int parts) except -1 nogil:
    cdef Py_ssize_t batch
    for batch in range(job.n_batches):
        job.batch = batch
        in_parallel(transpose_part, job, parts)
        if interrupted():
            return -1
    return 0


@cython.final
cdef class Columns:
    def __init__(self, Sparse design):
        self.design, self.slot_space = design, zeros(design.n_features // 2 + 1)
        self.slots = <int *>self.slot_space.data
        self.start_space, self.value_space = new_buffer(), new_buffer()
        self.row_space = new_buffer()

    cdef int gather(self) except -1 nogil:
        """Copy the features whose slots are not 0, and number those slots."""
        cdef Py_ssize_t n_rows = self.design.n_rows, n_features = self.design.n_features
        cdef Py_ssize_t n_places = 1, feature, slot, row, count
        self.slots[n_features] = True
        for feature in range(n_features + 1):
            if self.slots[feature]:
                self.slots[feature] = <int>n_places
                n_places += 1
        cdef int part, parts = threads_for(self.design.n_entries / (1 + n_places / 20_000.))
        self.starts = <Py_ssize_t *>self.start_space.zeroed((parts + 1) * (n_places + 1))
        cdef Transposition job = Transposition(
            self.design.csr, self.slots, self.starts + n_places + 1, NULL, NULL, n_rows, n_places,
            0, <Py_ssize_t>(self.design.n_entries / (parts * BATCH)) + 1,
        )
        transpose(&job, parts)
        cdef Py_ssize_t used = 16 * parts
        for part in range(parts):
            job.ends[part * n_places] = 16 * part  # spare entries, a cache line apart
        for slot in range(1, n_places):
            self.starts[slot] = used
            for part in range(parts):
                count = job.ends[part * n_places + slot]
                job.ends[part * n_places + slot] = used
                used += count
        self.starts[n_places] = used + n_rows
        self.values = job.values = self.value_space.resize(used + n_rows)
        self.rows = job.rows = <int *>self.row_space.resize((used + n_rows) // 2 + 1)
        transpose(&job, parts)
        for row in range(n_rows):
            self.values[used + row], self.rows[used + row] = 1, <int>row
        return 0
