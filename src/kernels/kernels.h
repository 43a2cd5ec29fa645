/* The SIMD kernels, as a table of functions. One source is built once per instruction set. */
#ifndef LOGREG_C_KERNELS_H
#define LOGREG_C_KERNELS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GNUC__)
#define LRC_X86_DISPATCH 1
#endif

/* What is done to each centred value of X before it is multiplied. */
enum { LRC_PLAIN, LRC_ABSOLUTE, LRC_SQUARE };

/* Evenly spaced, contiguous runs of a dense matrix: its rows in C order, its columns in Fortran's. */
typedef struct {
    const char *data;
    ptrdiff_t step; /* bytes from one line to the next */
    ptrdiff_t count, length;
    int single; /* float32 */
    const double *centre;
    int centre_per_line;
    /* Memory is fastest read in order, at an even pace. A block is used twice, so each use prefetches
       half as many bytes as it reads, from `stream`. If that is null, it prefetches `ahead` bytes
       past each read. */
    const char *stream;
    ptrdiff_t ahead;
} lrc_lines;

typedef struct {
    const void *data, *indices, *indptr;
    int single, long_indices;
} lrc_csr;

enum { LRC_LOSS_ROWS = 32 }; /* of `width` values: the scratch that a softmax needs */

/* A block of rows for a loss. Arrays of scores are `width` apart from one row to the next. */
typedef struct {
    ptrdiff_t count, n_scores, width;
    const double *scores, *targets;
    const double *weights;    /* null means 1 */
    double unit;              /* multiplies every weight */
    double *previous;         /* optional: earlier scores, compared with these and then replaced */
    double *residuals;        /* out: the loss's first derivatives */
    double *curvatures;       /* optional out: its second derivatives */
    double *loss;             /* added to */
    double *curvature_totals; /* added to, one a score */
    double *peaks;            /* raised to: the largest change in a probability, and in a margin */
    double *scratch;          /* with many classes: LRC_LOSS_ROWS rows */
} lrc_block;

typedef struct {
    const char *name;
    double (*dot)(const double *a, const double *b, ptrdiff_t n);
    void (*axpy)(double alpha, const double *x, double *y, ptrdiff_t n);
    /* out[line] += (line - centre) . v */
    void (*dots)(const lrc_lines *x, const double *v, double *out);
    /* out += sum of v[line] * (line - centre) */
    void (*combine)(const lrc_lines *x, const double *v, double *out);
    void (*roots)(double *values, ptrdiff_t n);
    /* Contiguous float64 lines of transform(line - centre). */
    void (*unpack)(const lrc_lines *x, int transform, double *out);
    /* Rows of factor * (x - centre), `step` apart, as float32 if `single`: from x->count lines that
       are chosen rows, or that are chosen columns (all, if `columns` is null). */
    void (*pack_rows)(const lrc_lines *x, const ptrdiff_t *rows, const double *factors, void *out,
                      ptrdiff_t step, int single);
    void (*pack_columns)(const lrc_lines *x, const ptrdiff_t *columns, const double *factors, void *out,
                         ptrdiff_t step, int single);
    /* c[m, :n] += a[m, depth] b[depth, :n]. Rows of b and c are `width` long, a multiple of 8. */
    void (*multiply)(ptrdiff_t m, ptrdiff_t n, ptrdiff_t depth, const double *a, ptrdiff_t a_row,
                     ptrdiff_t a_depth, const double *b, double *c, ptrdiff_t width,
                     const char *stream);
    /* Columns first..last of the upper triangle of c += sign * panel' panel. Rows of both are
       padded to a multiple of 16, as is `first`. The lower triangle and padding are left as junk. */
    void (*gram)(ptrdiff_t first, ptrdiff_t last, ptrdiff_t depth, const void *panel,
                 ptrdiff_t panel_step, int single, double sign, double *c, ptrdiff_t c_step);
    void (*csr_scores)(const lrc_csr *x, ptrdiff_t start, ptrdiff_t count, const double *coef,
                       ptrdiff_t n_scores, ptrdiff_t width, double *scores);
    void (*csr_accumulate)(const lrc_csr *x, ptrdiff_t start, ptrdiff_t count, int transform,
                           const double *factors, ptrdiff_t n_scores, ptrdiff_t width, double *out);
    void (*binary_loss)(const lrc_block *block);
    void (*softmax_loss)(const lrc_block *block);
    /* Probabilities, or their logs, of class 1 and, unless `negative` is null, of class 0. */
    void (*sigmoid)(const double *z, ptrdiff_t n, int logs, double *positive, double *negative);
    /* Rows of `out` are n_scores long. */
    void (*softmax)(const double *scores, ptrdiff_t count, ptrdiff_t n_scores, ptrdiff_t width, int logs,
                    double *scratch, double *out);
} lrc_kernels;

/* The builds that this CPU can run, the plainest first. Returns how many there are, at most 4. */
int lrc_usable_kernels(const lrc_kernels **builds);

static inline ptrdiff_t lrc_index_at(const void *indices, int long_indices, ptrdiff_t at) {
    return long_indices ? (ptrdiff_t)((const int64_t *)indices)[at] : ((const int32_t *)indices)[at];
}

static inline double lrc_value_at(const void *data, int single, ptrdiff_t at) {
    return single ? ((const float *)data)[at] : ((const double *)data)[at];
}

static inline double lrc_transformed(double value, int transform) {
    return transform == LRC_PLAIN ? value : transform == LRC_SQUARE ? value * value : fabs(value);
}

#endif
