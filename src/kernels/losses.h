/* The log loss of a block of scores, its derivatives, and probabilities. Nothing here subtracts
   nearly equal numbers, so tiny losses and residuals keep all their digits. */

/* Beyond this margin a row has no curvature left, so its moving further is of no interest. */
INLINE vec clamped(vec margin) { return smaller(larger(margin, splat(-500)), splat(500)); }

typedef struct { vec loss, curvature, probability_change, margin_change; } tally;

INLINE void note_change(tally *t, vec margin, vec earlier, vec slope) {
    vec change = magnitude(clamped(margin) - clamped(earlier));
    t->margin_change = larger(t->margin_change, change);
    t->probability_change = larger(t->probability_change, change * slope);
}

INLINE void report(const lrc_block *b, const tally *t) {
    *b->loss += fold(t->loss, 0);
    if (!b->previous) return;
    b->peaks[0] = fold(larger(t->probability_change, splat(b->peaks[0])), 1);
    b->peaks[1] = fold(larger(t->margin_change, splat(b->peaks[1])), 1);
}

INLINE vec row_weights(const lrc_block *b, ptrdiff_t at, ptrdiff_t n) {
    static const double ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    return b->unit * load(b->weights ? b->weights + at : ones, n);
}

/* Rows of equal weight share one logarithm: `odds` gathers the product of their 1 + e, less 1. */
INLINE void binary_rows(const lrc_block *b, tally *t, vec *odds, ptrdiff_t at, ptrdiff_t n) {
    vec w = odds ? splat(b->unit) : row_weights(b, at, n), y = load(b->targets + at, n);
    vec z = load(b->scores + at, n), e = load(b->residuals + at, n);
    if (!odds) z = WHERE(ABOVE(w, 0), z, splat(0)), e = WHERE(ABOVE(w, 0), e, splat(1));
    vec likelier = 1 / (1 + e), other = e * likelier, slope = likelier * other;
    vec against = WHERE(ABOVE(z, 0), 1 - y, y); /* the target's share in the less likely class */
    vec excess = w * (against * likelier - (1 - against) * other);
    t->loss += w * WHERE(ABOVE(against, 0), against * magnitude(z), splat(0));
    if (odds) *odds = *odds * (1 + e) + e;
    else t->loss += w * log1p_nonnegative(e);
    t->curvature += w * slope;
    store(b->residuals + at, WHERE(ABOVE(z, 0), excess, -excess), n);
    if (b->curvatures) store(b->curvatures + at, w * slope, n);
    if (b->previous) {
        vec earlier = load(b->previous + at, n);
        note_change(t, z, odds ? earlier : WHERE(ABOVE(w, 0), earlier, z), slope);
        store(b->previous + at, z, n);
    }
}

static void binary_loss(const lrc_block *block) {
    lrc_block b = *block;
    tally t = {splat(0), splat(0), splat(0), splat(0)};
    /* Two short loops overlap their iterations better than one long one. */
#define BODY(at, n) store(b.residuals + at, exp_nonpositive(-magnitude(load(b.scores + at, n))), n)
    EACH_VECTOR(b.count, BODY);
#undef BODY
    ptrdiff_t done = 0;
    while (!b.weights && done + LANES <= b.count) {
        vec odds = splat(0); /* each row at most doubles it */
        for (int i = 0; i < 512 && done + LANES <= b.count; i++, done += LANES) binary_rows(&b, &t, &odds, done, LANES);
        t.loss += b.unit * log1p_nonnegative(odds);
    }
#define BODY(at, n) binary_rows(&b, &t, NULL, done + at, n)
    EACH_VECTOR(b.count - done, BODY);
#undef BODY
    *b.curvature_totals += fold(t.curvature, 0);
    report(&b, &t);
}

INLINE void sigmoid_rows(const double *scores, int logs, double *positive, double *negative, ptrdiff_t at,
                         ptrdiff_t n) {
    vec z = load(scores + at, n), e = exp_nonpositive(-magnitude(z));
    vec likelier = splat(logs ? 0 : 1), other = logs ? -magnitude(z) : e, total = logs ? log1p_nonnegative(e) : 1 + e;
    vec for_1 = WHERE(ABOVE(z, 0), likelier, other), for_0 = WHERE(ABOVE(z, 0), other, likelier);
    store(positive + at, logs ? for_1 - total : for_1 / total, n);
    if (negative) store(negative + at, logs ? for_0 - total : for_0 / total, n);
}

static void sigmoid(const double *z, ptrdiff_t count, int logs, double *positive, double *negative) {
#define BODY(at, n) sigmoid_rows(z, logs, positive, negative, at, n)
    EACH_VECTOR(count, BODY);
#undef BODY
}

/* With many classes, LANES rows are turned so that a vector holds one class of them all. Then no lane
   is wasted on padding, and sums over the classes need no shuffles. */
INLINE void turn_in(const double *rows, ptrdiff_t n, ptrdiff_t n_scores, ptrdiff_t width, double *classes) {
    for (ptrdiff_t k = 0; k < n_scores; k += LANES) {
        vec square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = load(rows + least(i, n - 1) * width + k, LANES);
        transpose(square);
        UNROLLED for (int i = 0; i < LANES; i++) store(classes + (k + i) * LANES, square[i], LANES);
    }
}

/* Rows are `step` apart, and get `length` values each. */
INLINE void turn_out(const double *classes, ptrdiff_t n, ptrdiff_t length, ptrdiff_t step, double *rows) {
    for (ptrdiff_t k = 0; k < length; k += LANES) {
        vec square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = load(classes + (k + i) * LANES, LANES);
        transpose(square);
        UNROLLED for (int i = 0; i < LANES; i++)
            if (i < n) store(rows + i * step + k, square[i], least(LANES, length - k));
    }
}

#define OF_CLASS(classes) load(classes + k * LANES, LANES)

INLINE void softmax_rows(const lrc_block *b, tally *t, ptrdiff_t row, ptrdiff_t n, int compares) {
    ptrdiff_t n_scores = b->n_scores, width = b->width, whole = (n_scores + LANES - 1) / LANES * LANES;
    double *totals = b->scratch, *scores = totals + LANES * width, *shares = scores + LANES * width;
    double *earlier = shares + LANES * width, *slopes = earlier;
    vec w = row_weights(b, row, n), y = load(b->targets + row, n), top = splat(-INFINITY);
    vec own = splat(0), own_earlier = splat(0), own_share = splat(0), others = splat(0), label = splat(0);
    turn_in(b->scores + row * width, n, n_scores, width, scores);
    if (compares) turn_in(b->previous + row * width, n, n_scores, width, earlier);
    for (ptrdiff_t k = 0; k < n_scores; k++, label += 1) {
        vec z = WHERE(ABOVE(w, 0), OF_CLASS(scores), splat(0));
        store(scores + k * LANES, z, LANES);
        top = larger(top, z), own = WHERE(EQUAL(y, label), z, own);
        if (compares) own_earlier = WHERE(EQUAL(y, label), OF_CLASS(earlier), own_earlier);
    }
    label = splat(0);
    for (ptrdiff_t k = 0; k < n_scores; k++, label += 1) {
        vec e = exp_nonpositive(OF_CLASS(scores) - top);
        store(shares + k * LANES, e, LANES);
        own_share = WHERE(EQUAL(y, label), e, own_share), others += WHERE(EQUAL(y, label), splat(0), e);
    }
    vec inverse = 1 / (others + own_share);
    t->loss += w * (log1p_nonnegative(larger(splat(0), others + (own_share - 1))) + (top - own));
    label = splat(0);
    for (ptrdiff_t k = 0; k < n_scores; k++, label += 1) {
        vec residual = inverse * WHERE(EQUAL(y, label), -others, OF_CLASS(shares));
        vec slope = magnitude(residual) * (1 - magnitude(residual));
        if (compares) note_change(t, OF_CLASS(scores) - own, WHERE(ABOVE(w, 0), OF_CLASS(earlier) - own_earlier, splat(0)), slope);
        store(shares + k * LANES, w * residual, LANES);
        store(slopes + k * LANES, w * slope, LANES);
        store(totals + k * LANES, OF_CLASS(totals) + w * slope, LANES);
    }
    for (ptrdiff_t k = n_scores; k < whole; k++) store(slopes + k * LANES, splat(0), LANES);
    turn_out(shares, n, whole, width, b->residuals + row * width);
    if (b->curvatures) turn_out(slopes, n, whole, width, b->curvatures + row * width);
}

static void softmax_loss(const lrc_block *block) {
    lrc_block b = *block;
    tally t = {splat(0), splat(0), splat(0), splat(0)};
    memset(b.scratch, 0, 3 * LANES * b.width * sizeof(double));
#define BODY(at, n) (b.previous ? softmax_rows(&b, &t, at, n, 1) : softmax_rows(&b, &t, at, n, 0))
    EACH_VECTOR(b.count, BODY);
#undef BODY
    if (b.previous) memcpy(b.previous, b.scores, b.count * b.width * sizeof(double));
    for (ptrdiff_t k = 0; k < b.n_scores; k++) b.curvature_totals[k] += fold(OF_CLASS(b.scratch), 0);
    report(&b, &t);
}

INLINE void softmax_of_rows(const double *rows, ptrdiff_t n, ptrdiff_t n_scores, ptrdiff_t width, int logs,
                            double *classes, double *out) {
    vec top = splat(-INFINITY), ties = splat(0), below = splat(0);
    turn_in(rows, n, n_scores, width, classes);
    for (ptrdiff_t k = 0; k < n_scores; k++) top = larger(top, OF_CLASS(classes));
    /* The log of a probability near 1 needs the sum of the others, apart from its own 1. */
    for (ptrdiff_t k = 0; k < n_scores; k++) {
        vec lead = OF_CLASS(classes) - top, e = exp_nonpositive(lead);
        ties += WHERE(EQUAL(lead, 0), e, splat(0)), below += WHERE(EQUAL(lead, 0), splat(0), e);
        store(classes + k * LANES, logs ? lead : e, LANES);
    }
    vec term = logs ? log1p_nonnegative(below + (ties - 1)) : 1 / (below + ties);
    for (ptrdiff_t k = 0; k < n_scores; k++)
        store(classes + k * LANES, logs ? OF_CLASS(classes) - term : OF_CLASS(classes) * term, LANES);
    turn_out(classes, n, n_scores, n_scores, out);
}

static void softmax(const double *scores, ptrdiff_t count, ptrdiff_t n_scores, ptrdiff_t width, int logs,
                    double *scratch, double *out) {
#define BODY(at, n) softmax_of_rows(scores + at * width, n, n_scores, width, logs, scratch, out + at * n_scores)
    EACH_VECTOR(count, BODY);
#undef BODY
}
