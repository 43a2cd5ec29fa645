#include "kernels.h"

extern const lrc_kernels lrc_plain, lrc_baseline, lrc_avx2, lrc_avx512;

int lrc_usable_kernels(const lrc_kernels **builds) {
    int count = 0;
    builds[count++] = &lrc_plain;
#ifdef __GNUC__
    builds[count++] = &lrc_baseline;
#endif
#ifdef LRC_X86_DISPATCH
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return count;
    builds[count++] = &lrc_avx2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        builds[count++] = &lrc_avx512;
#endif
    return count;
}
