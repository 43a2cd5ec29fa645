"""logreg_c.h for Cython, under the same names. The header says what each of them means."""

from libc.stdint cimport int32_t, int64_t


cdef extern from "logreg_c.h" nogil:
    enum:
        LOGREG_C_API_VERSION

    ctypedef enum logreg_c_status:
        LOGREG_C_UNEXPECTED, LOGREG_C_OVERFLOW, LOGREG_C_INTERRUPTED, LOGREG_C_NO_MEMORY
        LOGREG_C_BAD_INPUT, LOGREG_C_OK, LOGREG_C_ITERATION_LIMIT, LOGREG_C_STALLED
        LOGREG_C_SEPARATED, LOGREG_C_IMPRECISE, LOGREG_C_CANCELLED, LOGREG_C_DIVERGED

    enum:
        LOGREG_C_ROW_MAJOR, LOGREG_C_COLUMN_MAJOR, LOGREG_C_CSR
        LOGREG_C_FLOAT64, LOGREG_C_FLOAT32
        LOGREG_C_INT32, LOGREG_C_INT64
        LOGREG_C_AUTO, LOGREG_C_GD, LOGREG_C_LBFGS, LOGREG_C_NEWTON_CHOLESKY

    ctypedef struct logreg_c_report:
        int64_t n_iter
        double objective
        char message[496]

    ctypedef struct logreg_c_matrix:
        int64_t n_rows, n_features
        const void *values
        int32_t layout, value_type
        int64_t stride, n_entries
        const void *indices
        const void *indptr
        int32_t index_type

    ctypedef struct logreg_c_model:
        int64_t n_features, n_classes
        double *coef
        double *intercept

    ctypedef struct logreg_c_options:
        double C, l1_ratio, tol
        int64_t max_iter
        int32_t solver, fit_intercept, warm_start
        const double *penalty_factor
        const double *lower_bounds
        const double *upper_bounds
        int (*progress)(void *context, int64_t iteration, double objective) noexcept nogil
        void *context

    ctypedef struct logreg_c_api:
        int32_t version
        logreg_c_status (*fit)(
            const logreg_c_matrix *X, const int32_t *y, const double *weights,
            const double *offsets, const logreg_c_options *options, logreg_c_model *model,
            logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*predict)(
            const logreg_c_model *model, const logreg_c_matrix *X, const double *offsets,
            int32_t *out, logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*predict_proba)(
            const logreg_c_model *model, const logreg_c_matrix *X, const double *offsets,
            double *out, logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*predict_log_proba)(
            const logreg_c_model *model, const logreg_c_matrix *X, const double *offsets,
            double *out, logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*decision_function)(
            const logreg_c_model *model, const logreg_c_matrix *X, const double *offsets,
            double *out, logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*sigmoid)(
            const double *z, int64_t n, double *out, logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*hypothesis)(
            const logreg_c_matrix *X, const double *theta, double *out, logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*binary_cross_entropy)(
            const logreg_c_matrix *X, const double *y, const double *theta, double *out,
            logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*gradient)(
            const logreg_c_matrix *X, const double *y, const double *theta, double *out,
            logreg_c_report *report,
        ) noexcept nogil
        logreg_c_status (*gradient_descent)(
            const logreg_c_matrix *X, const double *y, int64_t n_iter, double alpha,
            double *theta, double *losses, logreg_c_report *report,
        ) noexcept nogil

    logreg_c_options logreg_c_default_options()
    logreg_c_matrix logreg_c_dense(int64_t n_rows, int64_t n_features, const double *values)
    logreg_c_matrix logreg_c_csr(
        int64_t n_rows, int64_t n_features, int64_t n_entries, const double *values,
        const int32_t *indices, const int32_t *indptr,
    )


cdef extern from "logreg_c.h":
    const logreg_c_api *logreg_c_import() except NULL
