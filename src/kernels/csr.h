/* Products of CSR rows. With several scores, up to four vectors of them stay in registers. */

#define COLUMN(at) lrc_index_at(x.indices, x.long_indices, at)
#define ENTRY(at) lrc_transformed(lrc_value_at(x.data, x.single, at), transform)

/* One score. Each use of a block prefetches its half of the next, as dense lines do. */
INLINE void csr_scalar_rows(lrc_csr x, ptrdiff_t start, ptrdiff_t count, int accumulate, int transform,
                            double *by_feature, double *by_row) {
    ptrdiff_t at = lrc_index_at(x.indptr, x.long_indices, start);
    ptrdiff_t last = lrc_index_at(x.indptr, x.long_indices, start + count);
    ptrdiff_t twice_ahead = 2 * last - at + (accumulate ? last - at : 0);
    for (ptrdiff_t i = 0; i < count; i++) {
        ptrdiff_t end = lrc_index_at(x.indptr, x.long_indices, start + i + 1);
        double factor = by_row[i], sums[4] = {factor, 0, 0, 0};
        for (; at + 4 <= end; at += 4) {
            PREFETCH((uintptr_t)x.data + (twice_ahead + at) * (x.single ? 2 : 4));
            PREFETCH((uintptr_t)x.indices + (twice_ahead + at) * (x.long_indices ? 4 : 2));
            UNROLLED for (int j = 0; j < 4; j++) {
                if (accumulate) by_feature[COLUMN(at + j)] += factor * ENTRY(at + j);
                else sums[j] += ENTRY(at + j) * by_feature[COLUMN(at + j)];
            }
        }
        UNROLLED for (int j = 1; j < 4 && at < end; j++, at++) {
            if (accumulate) by_feature[COLUMN(at)] += factor * ENTRY(at);
            else sums[j] += ENTRY(at) * by_feature[COLUMN(at)];
        }
        if (!accumulate) by_row[i] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

/* Expand CALL for each storage, with the flags of `x` known to the compiler. */
#define EACH_STORAGE(CALL)                                     \
    switch (2 * !!x.single + !!x.long_indices) {               \
    case 0: x.single = 0, x.long_indices = 0; CALL; break;     \
    case 1: x.single = 0, x.long_indices = 1; CALL; break;     \
    case 2: x.single = 1, x.long_indices = 0; CALL; break;     \
    default: x.single = 1, x.long_indices = 1; CALL;           \
    }

#define LOOKAHEAD 96 /* entries: the coefficients of a wide model are seldom in cache */

INLINE void csr_row(const lrc_csr *x, ptrdiff_t row, ptrdiff_t end_of_block, int vectors, int accumulate,
                    int transform, double *by_feature, ptrdiff_t width, double *by_row) {
    ptrdiff_t end = lrc_index_at(x->indptr, x->long_indices, row + 1);
    vec held[4];
    UNROLLED for (int j = 0; j < vectors; j++) held[j] = load(by_row + j * LANES, LANES);
    for (ptrdiff_t at = lrc_index_at(x->indptr, x->long_indices, row); at < end; at++) {
        double value = lrc_transformed(lrc_value_at(x->data, x->single, at), transform);
        double *feature = by_feature + width * lrc_index_at(x->indices, x->long_indices, at);
        ptrdiff_t later = lrc_index_at(x->indices, x->long_indices, least(at + LOOKAHEAD, end_of_block - 1));
        UNROLLED for (int j = 0; j < vectors; j++) {
            if (j * LANES % 8 == 0) PREFETCH_NEAR(by_feature + width * later + j * LANES);
            vec current = load(feature + j * LANES, LANES);
            if (accumulate) store(feature + j * LANES, current + value * held[j], LANES);
            else held[j] += value * current;
        }
    }
    if (!accumulate) UNROLLED for (int j = 0; j < vectors; j++) store(by_row + j * LANES, held[j], LANES);
}

INLINE void csr_rows(lrc_csr x, ptrdiff_t start, ptrdiff_t count, int accumulate, int transform,
                     double *by_feature, ptrdiff_t n_scores, ptrdiff_t width, double *by_row) {
    ptrdiff_t end = lrc_index_at(x.indptr, x.long_indices, start + count);
#define ROW(vectors) csr_row(&x, start + i, end, vectors, accumulate, transform, by_feature + k, width, by_row + i * width + k)
    for (ptrdiff_t i = 0; i < count; i++)
        for (ptrdiff_t k = 0; k < n_scores; k += 4 * LANES)
            switch ((n_scores - k + LANES - 1) / LANES) {
            case 1: ROW(1); break;
            case 2: ROW(2); break;
            case 3: ROW(3); break;
            default: ROW(4);
            }
}

INLINE void csr_product(lrc_csr x, ptrdiff_t start, ptrdiff_t count, int accumulate, int transform,
                        double *by_feature, ptrdiff_t n_scores, ptrdiff_t width, double *by_row) {
    if (width == 1) csr_scalar_rows(x, start, count, accumulate, transform, by_feature, by_row);
    else csr_rows(x, start, count, accumulate, transform, by_feature, n_scores, width, by_row);
}

static void csr_scores(const lrc_csr *csr, ptrdiff_t start, ptrdiff_t count, const double *coef,
                       ptrdiff_t n_scores, ptrdiff_t width, double *scores) {
    lrc_csr x = *csr;
    EACH_STORAGE(csr_product(x, start, count, 0, LRC_PLAIN, (double *)coef, n_scores, width, scores))
}

static void csr_accumulate(const lrc_csr *csr, ptrdiff_t start, ptrdiff_t count, int transform,
                           const double *factors, ptrdiff_t n_scores, ptrdiff_t width, double *out) {
    lrc_csr x = *csr;
#define AS(transform) EACH_STORAGE(csr_product(x, start, count, 1, transform, out, n_scores, width, (double *)factors))
    if (transform == LRC_PLAIN) AS(LRC_PLAIN)
    else if (transform == LRC_SQUARE) AS(LRC_SQUARE)
    else AS(LRC_ABSOLUTE)
}
