"""X behind one interface. Storage, precision and index width are settled here.

A design is immutable, and stands for X minus a centre, which starts as zero. Coefficients are laid
out feature by feature and scores row by row, both `width` apart.
"""

from logreg_c._core.errors import DataError

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.string cimport memset

from logreg_c._core.kernels cimport matrix_step, simd


cdef Array describe(array, int ndim) except *:
    cdef Py_buffer view
    cdef Array found
    memset(&found, 0, sizeof(found))
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    try:
        if view.ndim != ndim:
            raise DataError(f"expected an array of {ndim} dimensions, got {view.ndim}")
        found.data, found.itemsize = <char *>view.buf, view.itemsize
        found.kind = view.format[0] if view.format[1] == 0 else 0
        for axis in range(ndim):
            found.shape[axis], found.strides[axis] = view.shape[axis], view.strides[axis]
    finally:
        PyBuffer_Release(&view)
    return found


cdef class Design:
    cdef Py_ssize_t block_rows(self, Py_ssize_t width) noexcept nogil:
        """How many rows stay in cache between their scores and their transposed product."""
        return MOST_BLOCK_ROWS

    cdef Py_ssize_t scratch_size(self, Py_ssize_t rows) noexcept nogil:
        return 0

    cdef void add_scores(self, Block *block, const double *coef, double *scores) noexcept nogil:
        """scores += X coef"""

    cdef void accumulate(
        self, Block *block, int transform, const double *factors, double *totals
    ) noexcept nogil:
        """totals += transform(X)' factors"""

    cdef void pack(self, const Panel *panel, void *out, Py_ssize_t step) noexcept nogil:
        """Write the panel's rows, `step` apart, over zeros."""

    cdef void add_gram(
        self, const Panel *panel, double sign, void *scratch, double *gram
    ) noexcept nogil:
        """The upper triangle of gram += sign * panel' panel. Scratch holds PANEL_ROWS rows."""
        cdef Py_ssize_t size = panel.n_columns + 1, step = matrix_step(size)
        memset(scratch, 0, panel.count * step * (4 if panel.single else 8))
        self.pack(panel, scratch, step)
        simd.gram(0, size, panel.count, scratch, step, panel.single, sign, gram, step)

    cdef Design arranged(self, double passes):
        """Itself, or a small copy that will repay its cost in this many passes."""
        return self

    cpdef Design centred(self, const double[::1] centre):
        """X minus this centre."""
        raise NotImplementedError

    cpdef Design restricted(self, const Py_ssize_t[::1] columns):
        """A copy of some columns."""
        raise NotImplementedError

    cpdef tuple first_unusable(self, double limit):
        """(row, column, value) of the first NaN or magnitude over the limit, or None."""
        raise NotImplementedError
