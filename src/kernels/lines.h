/* Products of a vector with vectors, and with the lines of a dense matrix. */

static double dot(const double *a, const double *b, ptrdiff_t length) {
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    for (; length >= 4 * LANES; length -= 4 * LANES, a += 4 * LANES, b += 4 * LANES)
        UNROLLED for (int i = 0; i < 4; i++) sums[i] += load(a + i * LANES, LANES) * load(b + i * LANES, LANES);
#define BODY(at, n) sums[0] += load(a + at, n) * load(b + at, n)
    EACH_VECTOR(length, BODY);
#undef BODY
    return fold((sums[0] + sums[1]) + (sums[2] + sums[3]), 0);
}

static void axpy(double alpha, const double *x, double *y, ptrdiff_t length) {
#define BODY(at, n) store(y + at, load(y + at, n) + alpha * load(x + at, n), n)
    EACH_VECTOR(length, BODY);
#undef BODY
}

INLINE vec centred(const lrc_lines *x, ptrdiff_t line, ptrdiff_t at, ptrdiff_t n) {
    const char *p = x->data + line * x->step + at * (x->single ? 4 : 8);
    vec values = x->single ? load_single((const float *)p, n) : load((const double *)p, n);
    return values - (x->centre_per_line ? splat(x->centre[line]) : load(x->centre + at, n));
}

/* Ask for memory while `size` lines are read at `at`. */
INLINE void prefetch(const lrc_lines *x, ptrdiff_t line, int size, ptrdiff_t at) {
    ptrdiff_t item = x->single ? 4 : 8;
    if (x->stream) {
        uintptr_t from = (uintptr_t)x->stream + (line * x->step + size * at * item) / 2;
        UNROLLED for (int i = 0; i < size * LANES * item / 2; i += 64) PREFETCH(from + i);
    } else if (x->ahead) {
        uintptr_t from = (uintptr_t)x->data + x->ahead + line * x->step + at * item;
        UNROLLED for (int i = 0; i < size; i++) PREFETCH(from + i * x->step);
    }
}

/* Expand CALL for each kind of line, with the flags of `x` known to the compiler. */
#define EACH_KIND(CALL)                                           \
    lrc_lines x = *lines;                                         \
    switch (2 * !!x.single + !!x.centre_per_line) {               \
    case 0: x.single = 0, x.centre_per_line = 0; CALL; break;     \
    case 1: x.single = 0, x.centre_per_line = 1; CALL; break;     \
    case 2: x.single = 1, x.centre_per_line = 0; CALL; break;     \
    default: x.single = 1, x.centre_per_line = 1; CALL;           \
    }

/* Several lines at a time share each load of the vector, and hide each other's latency. */
#define EACH_GROUP(GROUP)                                              \
    do {                                                               \
        ptrdiff_t line = 0;                                            \
        for (; line + 8 <= x.count; line += 8) GROUP(&x, line, 8, v, out); \
        for (; line + 3 <= x.count; line += 3) GROUP(&x, line, 3, v, out); \
        for (; line < x.count; line++) GROUP(&x, line, 1, v, out);     \
    } while (0)

INLINE void dot_vector(const lrc_lines *x, ptrdiff_t line, int size, vec v, vec *sums, ptrdiff_t at, ptrdiff_t n) {
    prefetch(x, line, size, at);
    UNROLLED for (int i = 0; i < size; i++) sums[i] += centred(x, line + i, at, n) * v;
}

INLINE void dot_group(const lrc_lines *x, ptrdiff_t line, int size, const double *v, double *out) {
    vec sums[8];
    UNROLLED for (int i = 0; i < 8; i++) sums[i] = splat(0);
    ptrdiff_t done = 0;
#define BODY(at, n) dot_vector(x, line, size, load(v + done + at, n), sums, done + at, n)
    if (size <= 4) { /* too few sums to hide the latency of adding, so each gets a twin */
        for (; done + 2 * LANES <= x->length; done += 2 * LANES) {
            BODY(0, LANES);
            dot_vector(x, line, size, load(v + done + LANES, LANES), sums + 4, done + LANES, LANES);
        }
        UNROLLED for (int i = 0; i < size; i++) sums[i] += sums[4 + i];
    }
    EACH_VECTOR(x->length - done, BODY);
#undef BODY
    UNROLLED for (int i = 0; i < size; i += LANES) {
        ptrdiff_t n = least(LANES, size - i);
        store(out + line + i, load(out + line + i, n) + sum_each(sums + i), n);
    }
}

static void dots(const lrc_lines *lines, const double *v, double *out) { EACH_KIND(EACH_GROUP(dot_group)) }

INLINE void combine_vector(const lrc_lines *x, ptrdiff_t line, int size, const vec *factors, double *out,
                           ptrdiff_t at, ptrdiff_t n) {
    prefetch(x, line, size, at);
    vec sum = factors[0] * centred(x, line, at, n);
    UNROLLED for (int i = 1; i < size; i++) sum += factors[i] * centred(x, line + i, at, n);
    store(out, load(out, LANES) + sum, LANES);
}

INLINE void combine_group(const lrc_lines *x, ptrdiff_t line, int size, const double *v, double *out[2]) {
    vec factors[8];
    ptrdiff_t at = 0;
    UNROLLED for (int i = 0; i < size; i++) factors[i] = splat(v[line + i]);
    for (; at + LANES <= x->length; at += LANES) combine_vector(x, line, size, factors, out[0] + at, at, LANES);
    if (at < x->length) combine_vector(x, line, size, factors, out[1], at, x->length - at);
}

static void combine(const lrc_lines *lines, const double *v, double *totals) {
    /* The last, partial vector is summed apart: a masked store would stall the next load. */
    double rest[LANES] = {0}, *out[2] = {totals, rest};
    ptrdiff_t whole = lines->length / LANES * LANES;
    EACH_KIND(EACH_GROUP(combine_group))
    for (ptrdiff_t at = whole; at < lines->length; at++) totals[at] += rest[at - whole];
}

INLINE vec transformed(vec v, int transform) {
    return transform == LRC_PLAIN ? v : transform == LRC_SQUARE ? v * v : magnitude(v);
}

static void unpack(const lrc_lines *lines, int transform, double *out) {
#define BODY(at, n) store(out + line * x.length + at, transformed(centred(&x, line, at, n), transform), n)
    EACH_KIND(for (ptrdiff_t line = 0; line < x.count; line++) EACH_VECTOR(x.length, BODY))
#undef BODY
}

INLINE void store_as(void *out, ptrdiff_t at, int single, vec v, ptrdiff_t n) {
    if (single) store_single((float *)out + at, v, n);
    else store((double *)out + at, v, n);
}

INLINE void pack_rows_as(lrc_lines x, const ptrdiff_t *rows, const double *factors, void *out, ptrdiff_t step,
                         int single) {
    x.centre_per_line = 0;
    for (ptrdiff_t i = 0; i < x.count; i++) {
        const char *later = x.data + rows[least(i + 1 + 256 / (x.length + 1), x.count - 1)] * x.step;
#define BODY(at, n) (PREFETCH(later + at * (x.single ? 4 : 8)), store_as(out, i * step + at, single, factors[i] * centred(&x, rows[i], at, n), n))
        EACH_VECTOR(x.length, BODY);
#undef BODY
    }
}

static void pack_rows(const lrc_lines *x, const ptrdiff_t *rows, const double *factors, void *out, ptrdiff_t step,
                      int single) {
    if (single) pack_rows_as(*x, rows, factors, out, step, 1);
    else pack_rows_as(*x, rows, factors, out, step, 0);
}

INLINE void transpose(vec *v) {
    UNROLLED for (int round = 1; round < LANES; round *= 2) {
        vec mixed[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++)
            mixed[i] = EVENS(v[2 * i], v[2 * i + 1]), mixed[i + LANES / 2] = ODDS(v[2 * i], v[2 * i + 1]);
        UNROLLED for (int i = 0; i < LANES; i++) v[i] = mixed[i];
    }
}

static void pack_columns(const lrc_lines *lines, const ptrdiff_t *columns, const double *factors, void *out,
                         ptrdiff_t step, int single) {
    lrc_lines x = *lines;
    x.centre_per_line = 1;
    for (ptrdiff_t j = 0; j < x.count; j += LANES)
        for (ptrdiff_t at = 0; at < x.length; at += LANES) {
            ptrdiff_t n_rows = least(LANES, x.length - at), n_columns = least(LANES, x.count - j);
            vec square[LANES];
            UNROLLED for (int i = 0; i < LANES; i++) {
                ptrdiff_t place = j + least(i, n_columns - 1);
                square[i] = load(factors + at, n_rows) * centred(&x, columns ? columns[place] : place, at, n_rows);
            }
            transpose(square);
            UNROLLED for (int i = 0; i < LANES; i++)
                if (i < n_rows) store_as(out, (at + i) * step + j, single, square[i], n_columns);
        }
}

static void roots(double *values, ptrdiff_t length) {
#define BODY(at, n) store(values + at, root(load(values + at, n)), n)
    EACH_VECTOR(length, BODY);
#undef BODY
}
