/* Matrix products, as tiles of the result held in registers. */

#define TILE_ROWS (LANES == 8 ? 8 : 4)

INLINE void add_doubles(double *c, vec sum, double sign) { store(c, load(c, LANES) + sign * sum, LANES); }

INLINE void add_singles(double *c, single_vec sum, double sign) {
    float lanes[SINGLE_LANES];
    memcpy(lanes, &sum, sizeof sum);
    UNROLLED for (int i = 0; i < SINGLE_LANES; i += LANES) add_doubles(c + i, load_single(lanes + i, LANES), sign);
}

/* c[rows, vectors] += sign * a b. Rows past the last repeat it, and are not stored. */
#define DEFINE_TILE(name, scalar, vector, add)                                                          \
    INLINE void name(ptrdiff_t rows, int vectors, ptrdiff_t depth, const scalar *a, ptrdiff_t a_row,    \
                     ptrdiff_t a_depth, const scalar *b, ptrdiff_t b_step, double sign, double *c,      \
                     ptrdiff_t c_step, uintptr_t stream) {                                              \
        enum { lanes = sizeof(vector) / sizeof(scalar) };                                               \
        vector sums[TILE_ROWS][3], across[3];                                                           \
        ptrdiff_t down[TILE_ROWS];                                                                      \
        UNROLLED for (int i = 0; i < TILE_ROWS; i++) {                                                  \
            down[i] = least(i, rows - 1) * a_row;                                                       \
            UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = (vector){0};                        \
        }                                                                                               \
        for (ptrdiff_t k = 0; k < depth; k++) {                                                         \
            if (stream) PREFETCH(stream + 4 * TILE_ROWS * k);                                           \
            UNROLLED for (int j = 0; j < vectors; j++) memcpy(across + j, b + k * b_step + j * lanes, sizeof(vector)); \
            UNROLLED for (int i = 0; i < TILE_ROWS; i++)                                                \
                UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] += a[k * a_depth + down[i]] * across[j]; \
        }                                                                                               \
        UNROLLED for (int i = 0; i < TILE_ROWS; i++)                                                    \
            if (i < rows) UNROLLED for (int j = 0; j < vectors; j++) add(c + i * c_step + j * lanes, sums[i][j], sign); \
    }

DEFINE_TILE(double_tile, double, vec, add_doubles)
DEFINE_TILE(single_tile, float, single_vec, add_singles)

#define ANY_WIDTH(tile, rows, vectors, ...)                \
    if (vectors == 1) tile(rows, 1, __VA_ARGS__);          \
    else if (vectors == 2) tile(rows, 2, __VA_ARGS__);     \
    else tile(rows, 3, __VA_ARGS__)

/* Three vectors fill the registers; four are faster as two and two than as three and one. */
INLINE ptrdiff_t strip_vectors(ptrdiff_t columns, ptrdiff_t lanes) {
    ptrdiff_t vectors = (columns + lanes - 1) / lanes;
    return vectors == 4 ? 2 : least(vectors, 3);
}

static void multiply(ptrdiff_t m, ptrdiff_t n, ptrdiff_t depth, const double *a, ptrdiff_t a_row,
                     ptrdiff_t a_depth, const double *b, double *c, ptrdiff_t width, const char *stream) {
    for (ptrdiff_t j = 0, vectors; j < n; j += vectors * LANES) {
        vectors = strip_vectors(n - j, LANES);
        for (ptrdiff_t i = 0; i < m; i += TILE_ROWS) {
            ANY_WIDTH(double_tile, m - i, vectors, depth, a + i * a_row, a_row, a_depth, b + j, width, 1,
                      c + i * width + j, width, stream && !j ? (uintptr_t)stream + 4 * i * depth : 0);
        }
    }
}

static void gram(ptrdiff_t first, ptrdiff_t last, ptrdiff_t depth, const void *panel, ptrdiff_t step,
                 int single, double sign, double *c, ptrdiff_t c_step) {
    ptrdiff_t lanes = single ? SINGLE_LANES : LANES;
    for (ptrdiff_t strip = first, end; strip < last; strip = end) {
        end = strip + strip_vectors(last - strip, lanes) * lanes;
        for (ptrdiff_t i = 0; i < least(end, last); i += TILE_ROWS) {
            ptrdiff_t j = i > strip ? strip + (i - strip) / lanes * lanes : strip, vectors = (end - j) / lanes;
            double *corner = c + i * c_step + j;
            /* Rows are padded too, so every tile is whole. */
            if (single) {
                const float *p = panel;
                ANY_WIDTH(single_tile, TILE_ROWS, vectors, depth, p + i, 1, step, p + j, step, sign, corner, c_step, 0);
            } else {
                const double *p = panel;
                ANY_WIDTH(double_tile, TILE_ROWS, vectors, depth, p + i, 1, step, p + j, step, sign, corner, c_step, 0);
            }
        }
    }
}
