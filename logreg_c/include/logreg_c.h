/* logreg_c: logistic regression for C99 and C++, in a process that runs Python.
 *
 * There is nothing to link: logreg_c_import() returns a table of functions. They may be called
 * from any thread, several at once, with or without the GIL. They keep no pointer, print nothing
 * and leave no Python exception. The caller owns every buffer.
 */
#ifndef LOGREG_C_H
#define LOGREG_C_H

#include <Python.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever a program built with an older header could no longer use the table. */
#define LOGREG_C_API_VERSION 1

typedef enum {
    /* Negative: the call failed, and there is no result. */
    LOGREG_C_UNEXPECTED = -5,  /* any other exception, as from a Python signal handler */
    LOGREG_C_OVERFLOW = -4,    /* gradient_descent: the steps grew beyond float64 */
    LOGREG_C_INTERRUPTED = -3, /* Ctrl-C */
    LOGREG_C_NO_MEMORY = -2,
    LOGREG_C_BAD_INPUT = -1,
    LOGREG_C_OK = 0,
    /* Positive: there is a finite result, but it is not a confirmed optimum. */
    LOGREG_C_ITERATION_LIMIT = 1,
    LOGREG_C_STALLED = 2,
    LOGREG_C_SEPARATED = 3, /* no optimum exists without a penalty */
    LOGREG_C_IMPRECISE = 4, /* float64 coefficients cannot hold the optimum */
    LOGREG_C_CANCELLED = 5, /* by options.progress */
    LOGREG_C_DIVERGED = 6   /* gradient_descent: the loss rises */
} logreg_c_status;

/* What a call has to say. Every function accepts NULL in its place. */
typedef struct {
    int64_t n_iter;    /* fit: the number of iterations */
    double objective;  /* fit: the last objective, over C and the total weight */
    char message[496]; /* the cause of any status but LOGREG_C_OK, else empty */
} logreg_c_report;

enum { LOGREG_C_ROW_MAJOR, LOGREG_C_COLUMN_MAJOR, LOGREG_C_CSR };
enum { LOGREG_C_FLOAT64, LOGREG_C_FLOAT32 };
enum { LOGREG_C_INT32, LOGREG_C_INT64 };

/* X, read in place. Zero is the default of every field after `values`. */
typedef struct {
    int64_t n_rows, n_features;
    const void *values;
    int32_t layout, value_type;
    int64_t stride;      /* dense: values from one row (or column) to the next; 0 if packed */
    int64_t n_entries;   /* CSR: the length of `values` and `indices` */
    const void *indices; /* CSR: the column of each value */
    const void *indptr;  /* CSR: where each row starts, and then where the last one ends */
    int32_t index_type;  /* CSR: of `indices` and `indptr` */
} logreg_c_matrix;

/* The classes are 0 .. n_classes - 1. A row has one score if there are two, else one a class. */
typedef struct {
    int64_t n_features, n_classes;
    double *coef;      /* n_features values for each score in turn */
    double *intercept; /* one for each score */
} logreg_c_model;

enum { LOGREG_C_AUTO, LOGREG_C_GD, LOGREG_C_LBFGS, LOGREG_C_NEWTON_CHOLESKY };

/* As the parameters of logreg_c.LogisticRegression. Start from logreg_c_default_options(). */
typedef struct {
    double C;         /* INFINITY for no penalty */
    double l1_ratio;  /* 0 is ridge, 1 is the lasso */
    double tol;
    int64_t max_iter; /* negative for no limit */
    int32_t solver, fit_intercept;
    int32_t warm_start;                        /* start from the model's values, if they help */
    const double *penalty_factor;              /* NULL, or one for each feature */
    const double *lower_bounds, *upper_bounds; /* NULL, or laid out as `coef` */
    /* NULL, or run after each iteration, on the fit's thread, without the GIL. Non-zero cancels. */
    int (*progress)(void *context, int64_t iteration, double objective);
    void *context;
} logreg_c_options;

typedef struct {
    int32_t version;

    /* Writes model->coef and model->intercept, unless it fails. `weights` has one value for each
     * row, and `offsets` one for each score of each row. Those two and `options` may be NULL. */
    logreg_c_status (*fit)(const logreg_c_matrix *X, const int32_t *y, const double *weights,
                           const double *offsets, const logreg_c_options *options,
                           logreg_c_model *model, logreg_c_report *report);

    /* For each row in turn, these write its class; a value for each class; or its scores. */
    logreg_c_status (*predict)(const logreg_c_model *model, const logreg_c_matrix *X,
                               const double *offsets, int32_t *out, logreg_c_report *report);
    logreg_c_status (*predict_proba)(const logreg_c_model *model, const logreg_c_matrix *X,
                                     const double *offsets, double *out, logreg_c_report *report);
    logreg_c_status (*predict_log_proba)(const logreg_c_model *model, const logreg_c_matrix *X,
                                         const double *offsets, double *out,
                                         logreg_c_report *report);
    logreg_c_status (*decision_function)(const logreg_c_model *model, const logreg_c_matrix *X,
                                         const double *offsets, double *out,
                                         logreg_c_report *report);

    /* The textbook's functions. `theta` has a value for each column, and `y` is from 0 to 1. */
    logreg_c_status (*sigmoid)(const double *z, int64_t n, double *out, logreg_c_report *report);
    logreg_c_status (*hypothesis)(const logreg_c_matrix *X, const double *theta, double *out,
                                  logreg_c_report *report);
    logreg_c_status (*binary_cross_entropy)(const logreg_c_matrix *X, const double *y,
                                            const double *theta, double *out,
                                            logreg_c_report *report);
    logreg_c_status (*gradient)(const logreg_c_matrix *X, const double *y, const double *theta,
                                double *out, logreg_c_report *report);
    /* `losses` is NULL, or has room for n_iter values. */
    logreg_c_status (*gradient_descent)(const logreg_c_matrix *X, const double *y, int64_t n_iter,
                                        double alpha, double *theta, double *losses,
                                        logreg_c_report *report);
} logreg_c_api;

/* Call this with the GIL. The table lasts as long as the interpreter. On failure, and only here,
 * a Python exception is set, and the result is NULL. */
static inline const logreg_c_api *logreg_c_import(void) {
    PyObject *module = PyImport_ImportModule("logreg_c._core.capi");
    if (module == NULL) return NULL;
    Py_DECREF(module);
    const logreg_c_api *api = (const logreg_c_api *)PyCapsule_Import("logreg_c._core.capi.API", 0);
    if (api != NULL && api->version != LOGREG_C_API_VERSION) {
        PyErr_Format(PyExc_ImportError,
                     "this code was compiled for version %d of logreg_c's C API, but the installed "
                     "logreg_c has version %d; compile it again",
                     LOGREG_C_API_VERSION, (int)api->version);
        return NULL;
    }
    return api;
}

static inline logreg_c_options logreg_c_default_options(void) {
    logreg_c_options options = {1.0, 0.0, 1e-4, -1, LOGREG_C_AUTO, 1, 0,
                                NULL, NULL, NULL, NULL, NULL};
    return options;
}

/* Packed rows of float64. */
static inline logreg_c_matrix logreg_c_dense(int64_t n_rows, int64_t n_features,
                                             const double *values) {
    logreg_c_matrix X = {n_rows, n_features, values, LOGREG_C_ROW_MAJOR, LOGREG_C_FLOAT64,
                         0,      0,          NULL,   NULL,               LOGREG_C_INT32};
    return X;
}

/* CSR of float64, with 32-bit indices. */
static inline logreg_c_matrix logreg_c_csr(int64_t n_rows, int64_t n_features, int64_t n_entries,
                                           const double *values, const int32_t *indices,
                                           const int32_t *indptr) {
    logreg_c_matrix X = {n_rows, n_features, values,  LOGREG_C_CSR, LOGREG_C_FLOAT64,
                         0,      n_entries,  indices, indptr,       LOGREG_C_INT32};
    return X;
}

#ifdef __cplusplus
}
#endif
#endif
