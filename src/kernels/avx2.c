#include "kernels.h"

#ifdef LRC_X86_DISPATCH
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define LANES 4
#define NAME "avx2"
#define TABLE lrc_avx2
#include "table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
