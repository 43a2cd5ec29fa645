from libc.stdint cimport uint32_t

cdef extern from "kernels.h" nogil:
    enum:
        PLAIN "LRC_PLAIN"
        ABSOLUTE "LRC_ABSOLUTE"
        SQUARE "LRC_SQUARE"
        LOSS_ROWS "LRC_LOSS_ROWS"

    ctypedef struct Lines "lrc_lines":
        const char *data
        const char *stream
        Py_ssize_t step, count, length, ahead
        bint single, centre_per_line
        const double *centre

    ctypedef struct Csr "lrc_csr":
        const void *data
        const void *indices
        const void *indptr
        bint single, long_indices

    ctypedef struct LossBlock "lrc_block":
        Py_ssize_t count, n_scores, width
        const double *scores
        const double *targets
        const double *weights
        double unit
        double *previous
        double *residuals
        double *curvatures
        double *loss
        double *curvature_totals
        double *peaks
        double *scratch

    ctypedef struct Kernels "lrc_kernels":
        const char *name
        double dot(const double *, const double *, Py_ssize_t) noexcept nogil
        void axpy(double, const double *, double *, Py_ssize_t) noexcept nogil
        void dots(const Lines *, const double *, double *) noexcept nogil
        void combine(const Lines *, const double *, double *) noexcept nogil
        void unpack(const Lines *, int, double *) noexcept nogil
        void roots(double *, Py_ssize_t) noexcept nogil
        void pack_rows(const Lines *, const Py_ssize_t *, const double *, void *, Py_ssize_t,
                       bint) noexcept nogil
        void pack_columns(const Lines *, const Py_ssize_t *, const double *, void *, Py_ssize_t,
                          bint) noexcept nogil
        void multiply(Py_ssize_t, Py_ssize_t, Py_ssize_t, const double *, Py_ssize_t, Py_ssize_t,
                      const double *, double *, Py_ssize_t, const char *) noexcept nogil
        void gram(Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *, Py_ssize_t, bint, double,
                  double *, Py_ssize_t) noexcept nogil
        void csr_scores(const Csr *, Py_ssize_t, Py_ssize_t, const double *, Py_ssize_t,
                        Py_ssize_t, double *) noexcept nogil
        void csr_accumulate(const Csr *, Py_ssize_t, Py_ssize_t, int, const double *, Py_ssize_t,
                            Py_ssize_t, double *) noexcept nogil
        void binary_loss(const LossBlock *) noexcept nogil
        void softmax_loss(const LossBlock *) noexcept nogil
        void sigmoid(const double *, Py_ssize_t, bint, double *, double *) noexcept nogil
        void softmax(const double *, Py_ssize_t, Py_ssize_t, Py_ssize_t, bint, double *,
                     double *) noexcept nogil

    int usable_kernels "lrc_usable_kernels"(const Kernels **)
    Py_ssize_t index_at "lrc_index_at"(const void *, bint, Py_ssize_t)
    double value_at "lrc_value_at"(const void *, bint, Py_ssize_t)

cdef const Kernels *simd


cdef inline Py_ssize_t padded(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return (n + multiple - 1) // multiple * multiple


cdef inline Py_ssize_t score_width(Py_ssize_t n_scores) noexcept nogil:
    """The distance between rows of scores."""
    return 1 if n_scores == 1 else padded(n_scores, 8)


cdef inline Py_ssize_t matrix_step(Py_ssize_t size) noexcept nogil:
    """The distance between rows of a Gram matrix: an odd multiple of 16 spreads over the cache."""
    return padded(size, 16) | 16


cdef inline Py_ssize_t matrix_size(Py_ssize_t size) noexcept nogil:
    return padded(size, 8) * matrix_step(size)


cdef inline double chance(Py_ssize_t number) noexcept nogil:
    """A fixed pseudo-random number in [0, 1)."""
    cdef uint32_t mixed = <uint32_t>(number + 1) * <uint32_t>0x9E3779B1U
    return <uint32_t>((mixed ^ (mixed >> 15)) * <uint32_t>0x85EBCA6BU) * (1 / 4294967296.)
