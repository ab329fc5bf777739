// Computes an integer in a narrower type, from as far back in its arithmetic as that is exact.
#ifndef TK_PASSES_GRAPH_LOW_BITS_H
#define TK_PASSES_GRAPH_LOW_BITS_H

#include "passes/analysis/linear.h"

// The integer or index truncated to `type`, or sign-extended if that is wider. Built at the cursor.
MlirValue tk_low_bits(tk_builder *b, MlirValue value, MlirType type);

// Whether all of the range is among the signed integers of so many bits, which are fewer than 64.
static inline bool tk_fits_in_bits(tk_range range, int bits) {
  return range.low >= -(INT64_C(1) << (bits - 1)) && range.high < INT64_C(1) << (bits - 1);
}

#endif
