/* Two lanes, which every 64-bit CPU has: SSE2 or NEON. */
#include "kernels.h"

#ifdef __GNUC__
#define LANES 2
#define NAME "baseline"
#define TABLE lrc_baseline
#include "table.h"
#endif
