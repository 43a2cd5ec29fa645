#include "kernels.h"

#ifdef LRC_X86_DISPATCH
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx2,fma")
#endif

#define LANES 8
#define NAME "avx512"
#define TABLE lrc_avx512
#include "table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
