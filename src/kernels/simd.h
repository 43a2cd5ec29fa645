/* A vector of LANES doubles, and the few operations on it that C's operators do not give. */
#include <math.h>
#include <string.h>

#include "kernels.h"

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")
#define PREFETCH(address) __builtin_prefetch((const void *)(address), 0, 2)
#define PREFETCH_NEAR(address) __builtin_prefetch(address, 0, 3) /* into the first cache */
#else
#define INLINE static __forceinline
#define UNROLLED
#define PREFETCH(address) ((void)0)
#define PREFETCH_NEAR(address) ((void)0)
#endif

#if LANES == 1
#define SINGLE_LANES 1
typedef double vec;
typedef float single_vec;
typedef uint64_t bits;
#define WHERE(condition, a, b) ((condition) ? (a) : (b))
#else
#define SINGLE_LANES (2 * LANES)
typedef double vec __attribute__((vector_size(8 * LANES)));
typedef float single_vec __attribute__((vector_size(8 * LANES)));
typedef uint64_t bits __attribute__((vector_size(8 * LANES)));
#if LANES == 8
#define WHERE(condition, a, b) ((vec)_mm512_mask_blend_pd(condition, b, a))
#elif LANES == 4
#define WHERE(condition, a, b) ((vec)_mm256_blendv_pd(b, a, (vec)(condition)))
#else
#define WHERE(condition, a, b) blend((bits)(condition), a, b)
INLINE vec blend(bits mask, vec a, vec b) { return (vec)((mask & (bits)a) | (~mask & (bits)b)); }
#endif
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (bits){__VA_ARGS__})
#endif
#endif

/* Conditions for WHERE, on a vector and a vector or a number. Plain C would miss AVX-512's masks. */
#if LANES == 8
#define COMPARE(a, b, operator, predicate) _mm512_cmp_pd_mask(a, (b) - (vec){0}, predicate)
#else
#define COMPARE(a, b, operator, predicate) ((a) operator (b))
#endif
#define ABOVE(a, b) COMPARE(a, b, >, _CMP_GT_OQ)
#define BELOW(a, b) COMPARE(a, b, <, _CMP_LT_OQ)
#define EQUAL(a, b) COMPARE(a, b, ==, _CMP_EQ_OQ)

INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
INLINE vec splat(double value) { return value - (vec){0}; }
INLINE bits to_bits(vec v) { bits b; memcpy(&b, &v, sizeof b); return b; }
INLINE vec from_bits(bits b) { vec v; memcpy(&v, &b, sizeof v); return v; }
INLINE vec magnitude(vec v) { return from_bits(to_bits(v) & 0x7fffffffffffffff); }
INLINE double first_lane(vec v) { double lane; memcpy(&lane, &v, sizeof lane); return lane; }

/* Loads and stores touch n lanes, 1 to LANES. The other lanes load as zero. */
#if LANES == 8
#define MASK(n) ((__mmask8)((1u << (n)) - 1))
INLINE vec load(const double *p, ptrdiff_t n) { return n == 8 ? _mm512_loadu_pd(p) : _mm512_maskz_loadu_pd(MASK(n), p); }
INLINE vec load_single(const float *p, ptrdiff_t n) { return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(MASK(n), p)); }
INLINE void store(double *p, vec v, ptrdiff_t n) { if (n == 8) _mm512_storeu_pd(p, v); else _mm512_mask_storeu_pd(p, MASK(n), v); }
INLINE void store_single(float *p, vec v, ptrdiff_t n) { _mm256_mask_storeu_ps(p, MASK(n), _mm512_cvtpd_ps(v)); }
INLINE vec root(vec v) { return _mm512_sqrt_pd(v); }
INLINE vec larger(vec a, vec b) { return _mm512_max_pd(a, b); }
INLINE vec smaller(vec a, vec b) { return _mm512_min_pd(a, b); }
#else
INLINE void store(double *p, vec v, ptrdiff_t n) {
    double lanes[LANES];
    memcpy(n == LANES ? p : lanes, &v, sizeof v);
    if (n < LANES) UNROLLED for (int i = 0; i < LANES - 1; i++) if (i < n) p[i] = lanes[i];
}
INLINE void store_single(float *p, vec v, ptrdiff_t n) {
    double lanes[LANES];
    memcpy(lanes, &v, sizeof v);
    UNROLLED for (int i = 0; i < LANES; i++) if (i < n) p[i] = (float)lanes[i];
}
#if LANES == 4
#define MASK(n) _mm_cmpgt_epi32(_mm_set1_epi32((int)(n)), _mm_setr_epi32(0, 1, 2, 3))
INLINE vec load(const double *p, ptrdiff_t n) { return n == 4 ? _mm256_loadu_pd(p) : _mm256_maskload_pd(p, _mm256_cvtepi32_epi64(MASK(n))); }
INLINE vec load_single(const float *p, ptrdiff_t n) { return _mm256_cvtps_pd(n == 4 ? _mm_loadu_ps(p) : _mm_maskload_ps(p, MASK(n))); }
INLINE vec root(vec v) { return _mm256_sqrt_pd(v); }
INLINE vec larger(vec a, vec b) { return _mm256_max_pd(a, b); }
INLINE vec smaller(vec a, vec b) { return _mm256_min_pd(a, b); }
#else
#if LANES == 2
INLINE vec root(vec v) { return (vec){sqrt(v[0]), sqrt(v[1])}; }
INLINE vec load(const double *p, ptrdiff_t n) { return (vec){p[0], n == 2 ? p[1] : 0}; }
INLINE vec load_single(const float *p, ptrdiff_t n) { return (vec){p[0], n == 2 ? p[1] : 0}; }
#else
INLINE vec root(vec v) { return sqrt(v); }
INLINE vec load(const double *p, ptrdiff_t n) { (void)n; return *p; }
INLINE vec load_single(const float *p, ptrdiff_t n) { (void)n; return *p; }
#endif
INLINE vec larger(vec a, vec b) { return WHERE(ABOVE(a, b), a, b); }
INLINE vec smaller(vec a, vec b) { return WHERE(BELOW(a, b), a, b); }
#endif
#endif

/* Run BODY(at, n) over `length` elements: whole vectors, then what is left. */
#define EACH_VECTOR(length, BODY)                                       \
    do {                                                                \
        ptrdiff_t at_ = 0;                                              \
        for (; at_ + LANES <= (length); at_ += LANES) BODY(at_, LANES); \
        if (at_ < (length)) BODY(at_, (length) - at_);                  \
    } while (0)

/* The even and the odd lanes of two vectors, side by side. */
#if LANES == 8
#define EVENS(a, b) SHUFFLE(a, b, 0, 2, 4, 6, 8, 10, 12, 14)
#define ODDS(a, b) SHUFFLE(a, b, 1, 3, 5, 7, 9, 11, 13, 15)
#elif LANES == 4
#define EVENS(a, b) SHUFFLE(a, b, 0, 2, 4, 6)
#define ODDS(a, b) SHUFFLE(a, b, 1, 3, 5, 7)
#elif LANES == 2
#define EVENS(a, b) SHUFFLE(a, b, 0, 2)
#define ODDS(a, b) SHUFFLE(a, b, 1, 3)
#else
#define EVENS(a, b) (a)
#define ODDS(a, b) (b)
#endif

/* Lane i of the result is the sum of v[i]. The LANES vectors are overwritten. */
INLINE vec sum_each(vec *v) {
    UNROLLED for (int n = LANES / 2; n > 0; n /= 2)
        UNROLLED for (int i = 0; i < n; i++) v[i] = EVENS(v[2 * i], v[2 * i + 1]) + ODDS(v[2 * i], v[2 * i + 1]);
    return v[0];
}

INLINE double fold(vec v, int maximum) {
    UNROLLED for (int n = LANES / 2; n > 0; n /= 2)
        v = maximum ? larger(EVENS(v, v), ODDS(v, v)) : EVENS(v, v) + ODDS(v, v);
    return first_lane(v);
}
