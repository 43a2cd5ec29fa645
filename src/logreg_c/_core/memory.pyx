"""Aligned float64 storage that can grow without the GIL."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from logreg_c._core.threads cimport clear

cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #endif
    /* Faulting a buffer in by small pages would cost more than a pass over it. */
    static size_t alignment_for(size_t bytes) { return bytes >= 1 << 20 ? 1 << 21 : 64; }
    static void *aligned_start(void *start, size_t bytes) {
        uintptr_t mask = alignment_for(bytes) - 1;
        start = (void *)(((uintptr_t)start + mask) & ~mask);
    #ifdef MADV_HUGEPAGE
        if (mask > 64) madvise(start, (bytes + mask) & ~mask, MADV_HUGEPAGE);
    #endif
        return start;
    }
    """
    size_t alignment_for(size_t bytes)
    void *aligned_start(void *start, size_t bytes)


@cython.final
cdef class Buffer:
    """A flat float64 array, for memoryviews, NumPy and pickle. Never resize one that is viewed."""

    def __init__(self, bytes content=b""):
        memcpy(self.resize(len(content) // 8), <char *>content, len(content))

    def __reduce__(self):
        return Buffer, (PyBytes_FromStringAndSize(<char *>self.data, 8 * self.size),)

    def __dealloc__(self):
        free(self.allocation)

    def __getbuffer__(self, Py_buffer *view, int flags):
        view.buf, view.obj, view.len, view.readonly = self.data, self, 8 * self.size, False
        view.format, view.itemsize, view.ndim = b"d", 8, 1
        view.shape, view.strides = &self.size, &view.itemsize
        view.suboffsets, view.internal = NULL, NULL

    cdef double *resize(self, Py_ssize_t size) except NULL nogil:
        """The contents are lost if it has to grow."""
        if size > self.capacity or self.allocation == NULL:
            free(self.allocation)
            self.data, self.size, self.capacity = NULL, 0, 0
            self.allocation = NULL
            if 0 <= size < 2. ** 59:
                self.allocation = malloc(8 * size + 2 * alignment_for(8 * size))
            if self.allocation == NULL:
                with gil:
                    raise MemoryError(f"could not allocate {size / 2. ** 17:,.0f} MiB")
            self.data, self.capacity = <double *>aligned_start(self.allocation, 8 * size), size
        self.size = size
        return self.data

    cdef double *zeroed(self, Py_ssize_t size) except NULL nogil:
        self.resize(size)
        return self.data if clear(self.data, size) else NULL

    cdef int append(self, double value) except -1 nogil:
        cdef Py_ssize_t size = self.size
        cdef double *old_data = self.data
        cdef void *old_allocation = self.allocation
        if size == self.capacity:
            self.allocation = NULL
            try:
                self.resize(2 * size + 32)
                if size:
                    memcpy(self.data, old_data, 8 * size)
            finally:
                free(old_allocation)
        self.data[size] = value
        self.size = size + 1
        return 0


cdef Buffer new_buffer():
    return Buffer.__new__(Buffer)


cdef Buffer zeros(Py_ssize_t size):
    cdef Buffer buffer = new_buffer()
    buffer.zeroed(size)
    return buffer
