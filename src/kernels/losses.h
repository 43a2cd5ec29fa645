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
    if (!odds) z = WHERE(w > 0, z, splat(0)), e = WHERE(w > 0, e, splat(1));
    vec likelier = 1 / (1 + e), other = e * likelier, slope = likelier * other;
    vec against = WHERE(z > 0, 1 - y, y); /* the target's share in the less likely class */
    vec excess = w * (against * likelier - (1 - against) * other);
    t->loss += w * WHERE(against > 0, against * magnitude(z), splat(0));
    if (odds) *odds = *odds * (1 + e) + e;
    else t->loss += w * log1p_nonnegative(e);
    t->curvature += w * slope;
    store(b->residuals + at, WHERE(z > 0, excess, -excess), n);
    if (b->curvatures) store(b->curvatures + at, w * slope, n);
    if (b->previous) {
        vec earlier = load(b->previous + at, n);
        note_change(t, z, odds ? earlier : WHERE(w > 0, earlier, z), slope);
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
    vec likelier = logs ? -log1p_nonnegative(e) : 1 / (1 + e);
    vec other = logs ? likelier - magnitude(z) : e / (1 + e);
    store(positive + at, WHERE(z > 0, likelier, other), n);
    if (negative) store(negative + at, WHERE(z > 0, other, likelier), n);
}

static void sigmoid(const double *z, ptrdiff_t count, int logs, double *positive, double *negative) {
#define BODY(at, n) sigmoid_rows(z, logs, positive, negative, at, n)
    EACH_VECTOR(count, BODY);
#undef BODY
}

INLINE vec class_scores(const double *row, ptrdiff_t k, ptrdiff_t n_scores) {
    return WHERE(lane_numbers() < (double)(n_scores - k), load(row + k, LANES), splat(-INFINITY));
}

/* The largest score of each of n rows. */
INLINE vec row_maxima(const double *scores, ptrdiff_t n, ptrdiff_t n_scores, ptrdiff_t width) {
    vec tops[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) tops[i] = splat(-INFINITY);
    for (ptrdiff_t k = 0; k < n_scores; k += LANES)
        UNROLLED for (int i = 0; i < LANES; i++)
            tops[i] = larger(tops[i], class_scores(scores + least(i, n - 1) * width, k, n_scores));
    return fold_each(tops, 1);
}

/* out = exp(score - top) for n rows. Returns each row's sum of them, less that of class own[row]. */
INLINE vec exponentials(const double *scores, ptrdiff_t n, ptrdiff_t n_scores, ptrdiff_t width,
                        const double *tops, const double *own, double *out) {
    vec sums[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) sums[i] = splat(0);
    for (ptrdiff_t i = 0; i < n; i++)
        for (ptrdiff_t k = 0; k < n_scores; k += LANES) {
            vec e = exp_nonpositive(class_scores(scores + i * width, k, n_scores) - tops[i]);
            store(out + i * width + k, e, LANES);
            sums[i] += WHERE(lane_numbers() == own[i] - (double)k, splat(0), e);
        }
    return fold_each(sums, 0);
}

INLINE void softmax_derivatives(const lrc_block *b, tally *t, ptrdiff_t row, double weight, double inverse,
                                double others) {
    ptrdiff_t start = row * b->width, own = (ptrdiff_t)b->targets[row];
    double own_score = b->scores[start + own], own_earlier = b->previous ? b->previous[start + own] : 0;
    for (ptrdiff_t k = 0, at = start; k < b->n_scores; k += LANES, at += LANES) {
        vec residual = inverse * WHERE(lane_numbers() == (double)(own - k), splat(-others), load(b->residuals + at, LANES));
        if (weight == 0) residual = splat(0);
        vec slope = magnitude(residual) * (1 - magnitude(residual));
        store(b->residuals + at, weight * residual, LANES);
        store(b->curvature_totals + k, load(b->curvature_totals + k, LANES) + weight * slope, LANES);
        if (b->curvatures) store(b->curvatures + at, weight * slope, LANES);
        if (b->previous && weight > 0) {
            vec z = load(b->scores + at, LANES), margin = z - own_score;
            vec earlier = load(b->previous + at, LANES) - own_earlier;
            note_change(t, margin, WHERE(lane_numbers() < (double)(b->n_scores - k), earlier, margin), slope);
            store(b->previous + at, z, LANES);
        }
    }
}

static void softmax_loss(const lrc_block *block) {
    lrc_block b = *block;
    tally t = {splat(0), splat(0), splat(0), splat(0)};
    for (ptrdiff_t row = 0; row < b.count; row += LANES) {
        ptrdiff_t n = least(LANES, b.count - row), start = row * b.width;
        double tops[LANES], own_score[LANES] = {0}, own_e[LANES] = {0}, weights[LANES], inverses[LANES], rest[LANES];
        vec top = row_maxima(b.scores + start, n, b.n_scores, b.width), w = row_weights(&b, row, n);
        store(tops, top, LANES);
        vec others = exponentials(b.scores + start, n, b.n_scores, b.width, tops, b.targets + row, b.residuals + start);
        for (ptrdiff_t i = 0; i < n; i++) {
            ptrdiff_t own = start + i * b.width + (ptrdiff_t)b.targets[row + i];
            own_score[i] = b.scores[own], own_e[i] = b.residuals[own];
        }
        vec e = load(own_e, LANES), above_one = larger(splat(0), others + (e - 1));
        t.loss += WHERE(w > 0, w * (log1p_nonnegative(above_one) + (top - load(own_score, LANES))), splat(0));
        store(weights, w, LANES), store(inverses, 1 / (others + e), LANES), store(rest, others, LANES);
        for (ptrdiff_t i = 0; i < n; i++) softmax_derivatives(&b, &t, row + i, weights[i], inverses[i], rest[i]);
    }
    report(&b, &t);
}

static void softmax(double *scores, ptrdiff_t count, ptrdiff_t n_scores, ptrdiff_t width, int logs, double *out) {
    for (ptrdiff_t row = 0; row < count; row += LANES, scores += LANES * width, out += LANES * n_scores) {
        ptrdiff_t n = least(LANES, count - row);
        double tops[LANES], likeliest[LANES], terms[LANES];
        store(tops, row_maxima(scores, n, n_scores, width), LANES);
        /* The log of a probability near 1 needs the sum of the others, apart from its own 1. */
        for (ptrdiff_t i = 0; i < n; i++) {
            likeliest[i] = -1;
            if (logs)
                for (ptrdiff_t k = 0; k < n_scores; k++) {
                    double lead = out[i * n_scores + k] = scores[i * width + k] - tops[i];
                    likeliest[i] = lead == 0 ? (double)k : likeliest[i];
                }
        }
        vec sums = exponentials(scores, n, n_scores, width, tops, likeliest, scores);
        store(terms, logs ? log1p_nonnegative(sums) : 1 / sums, LANES);
#define BODY(at, m) store(to + at, logs ? load(to + at, m) - terms[i] : load(from + at, m) * terms[i], m)
        for (ptrdiff_t i = 0; i < n; i++) {
            double *from = scores + i * width, *to = out + i * n_scores;
            EACH_VECTOR(n_scores, BODY);
        }
#undef BODY
    }
}
