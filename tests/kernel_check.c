/* Checks every build of the kernels that this CPU runs against the plain one, with no Python, so
   that it can be cross-compiled. `.ci/prove kernels` builds and runs it. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "kernels.h"

enum { SIDE = 48, ROOM = SIDE * SIDE, TRIALS = 600 };

/* The same input for every build; sizes leave every remainder of every vector width. */
static ptrdiff_t count, length, n_scores, width;
static int single, flag, transform;
static double a[ROOM], b[ROOM], scores[ROOM], weights[SIDE], shares[SIDE], labels[SIDE];
static double scratch[LRC_LOSS_ROWS * SIDE];
static float a_single[ROOM];
static int32_t indices[ROOM], indptr[SIDE + 1];
static int64_t long_indices[ROOM], long_indptr[SIDE + 1];

static double uniform(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) / 0x1p53;
}

static int below(ptrdiff_t limit) { return (int)(uniform() * (double)limit); }

static void draw_input(void) {
    double reach = pow(10, below(4));
    count = 1 + below(40), length = 1 + below(40), n_scores = 3 + below(38);
    width = (n_scores + 7) / 8 * 8;
    single = below(2), flag = below(2), transform = below(3);
    for (int i = 0; i < ROOM; i++) {
        /* Products and sums of these are exact in float32 too, so no build may differ. */
        a_single[i] = (float)(a[i] = (below(65) - 32) / 16.);
        b[i] = 2 * uniform() - 1, scores[i] = reach * (2 * uniform() - 1);
        long_indices[i] = indices[i] = below(length);
    }
    for (int i = 0; i < SIDE; i++) {
        weights[i] = below(4), shares[i] = below(3) / 2., labels[i] = below(n_scores);
        long_indptr[i + 1] = indptr[i + 1] = indptr[i] + below(30);
    }
}

static const void *values(void) { return single ? (const void *)a_single : a; }

static lrc_lines lines(int centre_per_line) {
    ptrdiff_t step = SIDE * (single ? 4 : 8);
    return (lrc_lines){values(), step, count, length, single, b, centre_per_line, NULL, 0};
}

static lrc_csr csr(void) {
    return flag ? (lrc_csr){values(), long_indices, long_indptr, single, 1}
                : (lrc_csr){values(), indices, indptr, single, 0};
}

/* Padding may hold anything. */
static void clear_padding(double *out) {
    for (int i = 0; i < ROOM; i++) out[i] = i % width < n_scores ? out[i] : 0;
}

/* `out` has room for four results, and starts as zeros. */
#define CHECK(name) static void name(const lrc_kernels *k, double *out)

CHECK(dot) { out[0] = k->dot(a, b, count * length); }
CHECK(axpy) { k->axpy(0.3, b, out, count * length); }
CHECK(dots) { lrc_lines x = lines(flag); k->dots(&x, b + SIDE, out); }
CHECK(combine) { lrc_lines x = lines(flag); k->combine(&x, b + SIDE, out); }
CHECK(unpack) { lrc_lines x = lines(flag); k->unpack(&x, transform, out); }

CHECK(roots) { k->roots(memcpy(out, weights, sizeof weights), length); }

static void pack(const lrc_kernels *k, double *out, int by_row) {
    lrc_lines x = lines(!by_row);
    float narrow[ROOM] = {0};
    ptrdiff_t chosen[SIDE];
    for (int i = 0; i < SIDE; i++) chosen[i] = 7 * i % SIDE;
    (by_row ? k->pack_rows : k->pack_columns)(&x, chosen, weights, flag ? (void *)narrow : out, SIDE, flag);
    for (int i = 0; flag && i < ROOM; i++) out[i] = narrow[i];
}

CHECK(pack_rows) { pack(k, out, 1); }
CHECK(pack_columns) { pack(k, out, 0); }

CHECK(multiply) {
    k->multiply(count, n_scores, length, a, flag ? SIDE : 1, flag ? 1 : SIDE, b, out, width, NULL);
    clear_padding(out);
}

CHECK(gram) {
    k->gram(0, length, count, values(), SIDE, single, flag ? 1 : -1, out, SIDE);
    for (int i = 0; i < ROOM; i++) out[i] = i / SIDE <= i % SIDE && i % SIDE < length ? out[i] : 0;
}

CHECK(csr_scores) {
    lrc_csr x = csr();
    k->csr_scores(&x, 1, count, b, n_scores, width, out);
    clear_padding(out);
}

CHECK(csr_accumulate) {
    lrc_csr x = csr();
    k->csr_accumulate(&x, 1, count, transform, b, n_scores, width, out);
    clear_padding(out);
}

static lrc_block block(double *out, const double *targets, ptrdiff_t n, ptrdiff_t step) {
    double *previous = memcpy(out + 2 * ROOM, b, sizeof b), *sums = out + 3 * ROOM;
    return (lrc_block){
        .count = count, .n_scores = n, .width = step, .scores = scores, .targets = targets,
        .weights = flag ? weights : NULL, .unit = 0.5, .previous = previous, .residuals = out,
        .curvatures = out + ROOM, .loss = sums, .peaks = sums + 1, .curvature_totals = sums + width,
        .scratch = scratch,
    };
}

CHECK(binary_loss) {
    lrc_block rows = block(out, shares, 1, 1);
    k->binary_loss(&rows);
}

CHECK(softmax_loss) {
    lrc_block rows = block(out, labels, n_scores, width);
    k->softmax_loss(&rows);
    for (int part = 0; part < 4; part++) clear_padding(out + part * ROOM);
}

CHECK(sigmoid) { k->sigmoid(scores, count * length, flag, out, out + ROOM); }

CHECK(softmax) {
    k->softmax(scores, count, n_scores, width, flag, scratch, out);
}

/* The plain build shares its exp and log with the others, so those are checked against libm. */
CHECK(sigmoid_by_libm) {
    (void)k;
    for (int i = 0; i < 2 * count * length; i++) {
        double z = i % 2 ? -scores[i / 2] : scores[i / 2], e = exp(-fabs(z));
        out[i % 2 * ROOM + i / 2] = flag ? fmin(z, 0) - log1p(e) : (z > 0 ? 1 : e) / (1 + e);
    }
}

typedef void Check(const lrc_kernels *, double *);

/* Sums may cancel, and so get a floor under their tolerance. Probabilities get none. */
static const struct { const char *name; Check *run, *reference; double floor; } checks[] = {
#define SUM(name) {#name, name, name, 1}
    SUM(dot), SUM(axpy), SUM(dots), SUM(combine), SUM(unpack), SUM(roots), SUM(multiply),
    SUM(pack_rows), SUM(pack_columns),
    SUM(gram), SUM(csr_scores), SUM(csr_accumulate), SUM(binary_loss), SUM(softmax_loss),
    {"softmax", softmax, softmax, 1e-290}, {"sigmoid", sigmoid, sigmoid_by_libm, 1e-290},
};

static int agrees(const lrc_kernels *build, const lrc_kernels *plain, size_t check) {
    double got[4 * ROOM] = {0}, expected[4 * ROOM] = {0};
    checks[check].run(build, got);
    checks[check].reference(plain, expected);
    for (int i = 0; i < 4 * ROOM; i++)
        if (!(fabs(got[i] - expected[i]) <= 1e-13 * (fabs(expected[i]) + checks[check].floor))) {
            printf("%s: %s gives %.17g at %d, not %.17g\n", build->name, checks[check].name, got[i],
                   i, expected[i]);
            return 0;
        }
    return 1;
}

int main(void) {
    const lrc_kernels *builds[4];
    int n_builds = lrc_usable_kernels(builds);
    for (int trial = 0; trial < TRIALS; trial++) {
        draw_input();
        for (int build = 0; build < n_builds; build++)
            for (size_t check = 0; check < sizeof checks / sizeof *checks; check++)
                if (!agrees(builds[build], builds[0], check)) return 1;
    }
    for (int build = 0; build < n_builds; build++) printf("%s agrees\n", builds[build]->name);
    return 0;
}
