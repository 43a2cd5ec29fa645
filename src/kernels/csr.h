/* Products of CSR rows with several scores at once. Up to four vectors of scores stay in registers. */

#define LOOKAHEAD 16 /* entries: the coefficients of a wide model are seldom in cache */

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
            if (j * LANES % 8 == 0) PREFETCH(by_feature + width * later + j * LANES);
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

static void csr_scores(const lrc_csr *x, ptrdiff_t start, ptrdiff_t count, const double *coef,
                       ptrdiff_t n_scores, ptrdiff_t width, double *scores) {
    csr_rows(*x, start, count, 0, LRC_PLAIN, (double *)coef, n_scores, width, scores);
}

static void csr_accumulate(const lrc_csr *x, ptrdiff_t start, ptrdiff_t count, int transform,
                           const double *factors, ptrdiff_t n_scores, ptrdiff_t width, double *out) {
    csr_rows(*x, start, count, 1, transform, out, n_scores, width, (double *)factors);
}
