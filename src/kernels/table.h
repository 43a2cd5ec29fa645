/* One build of the kernels. The including file defines LANES, NAME and TABLE. */
#include "simd.h"

#include "csr.h"
#include "elementary.h"
#include "lines.h"
#include "losses.h"
#include "tiles.h"

const lrc_kernels TABLE = {
    NAME, dot, axpy, dots, combine, roots, unpack, pack_rows, pack_columns, multiply, gram,
    csr_scores, csr_accumulate, binary_loss, softmax_loss, sigmoid, softmax,
};
