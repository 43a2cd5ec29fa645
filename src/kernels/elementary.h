/* exp and log1p on the ranges that the losses need, to about one ulp. NaN stays NaN. */

#define LN2_HIGH 0.693147180369123816490 /* its product with any exponent is exact */
#define LN2_LOW 1.90821492927058770002e-10
#define ROUNDER 6755399441055744.0 /* 1.5 * 2^52: adding it leaves a whole number in the low bits */

INLINE vec exp_nonpositive(vec argument) {
    vec x = larger(splat(-746), argument);
    vec shifted = x * 1.44269504088896340736 + ROUNDER, k = shifted - ROUNDER;
    vec r = (x - k * LN2_HIGH) - k * LN2_LOW, r2 = r * r, r4 = r2 * r2;
    /* Taylor's series, economised to degree 11 with Chebyshev polynomials. It errs by under 2e-17. */
    vec low = (0.5000000000000001 + r * 0.1666666666666667) + r2 * (0.04166666666662403 + r * 0.008333333333326119);
    vec middle = (0.0013888888917260632 + r * 0.0001984126987487566) + r2 * (2.4801521223491958e-05 + r * 2.7557255330683724e-06);
    vec high = 2.762012275502573e-07 + r * 2.5105245845597674e-08;
    vec rest = r + r2 * (low + r4 * (middle + r4 * high));
#if LANES == 8
    return _mm512_maskz_scalef_pd(~BELOW(argument, -745.2), 1 + rest, k);
#else
    /* Scaling in two steps lets the result be subnormal. A plain zero is much quicker to reach. */
    vec power = WHERE(BELOW(argument, -745.2), splat(0), from_bits((to_bits(shifted) + (1023 + 64)) << 52));
    return (power + power * rest) * 0x1p-64;
#endif
}

INLINE vec log1p_nonnegative(vec x) {
    /* 1 + x = 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). */
    bits exponent = to_bits((1 + x) * 1.41421356237309504880) >> 52;
    vec k = from_bits(exponent | to_bits(splat(ROUNDER))) - (ROUNDER + 1023);
    vec shrink = from_bits((2046 - exponent) << 52), f = x * shrink + (shrink - 1);
    /* log(1 + f) = 2 atanh(s) = f - s (f - 2 s^2 / 3 - 2 s^4 / 5 - ...) */
    vec s = f / (2 + f), t = s * s, t2 = t * t, t4 = t2 * t2;
    vec low = (2 / 3. + t * (2 / 5.)) + t2 * (2 / 7. + t * (2 / 9.));
    vec high = (2 / 11. + t * (2 / 13.)) + t2 * (2 / 15. + t * (2 / 17.));
    vec tail = t * (low + t4 * (high + t4 * (2 / 19.)));
    return k * 0.693147180559945309417 + (f - s * (f - tail));
}
