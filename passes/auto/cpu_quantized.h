// The CPU's rule for a few rows times quantized weights, which it decodes where they lie.
//
// The body takes its index apart, to find a byte, a half of that, and a block's scale. The rule
// splits the loop at the same places, into digits, so that no division is left. For Q4_0, whose
// byte j holds the weights j and j + 16 of a block, with 8 lanes:
//
//   k = 32 * block + 16 * half + 8 * vector + lane
//   block serial;  vector, half unroll;  rows and columns unroll;  lane vectorize
//
// `half` does not move the load: it is a selector, and is always unrolled, so that its shifts are
// constants. With neighbours in one byte, k = 16 * vector + 2 * lane + half. There are then two
// phases below the lanes, and the rows are first copied into that order.
#ifndef TK_PASSES_AUTO_CPU_QUANTIZED_H
#define TK_PASSES_AUTO_CPU_QUANTIZED_H

#include "passes/auto/candidates.h"
#include "passes/auto/cpu_cost.h"

typedef struct {
  int axis;
  int64_t unit;   // what one step adds to the axis
  int64_t trips;  // TK_DYNAMIC only in an axis's highest digit
  double stride;  // through the weights, roughly; 0 for a selector
} tk_digit;
typedef TK_LIST(tk_digit) tk_digits;

typedef struct {
  const tk_target *target;
  tk_structure s;
  int lanes_axis;         // along which the weights lie: reducing for [N, K], spatial for [K, N]
  int64_t lanes, phases;  // the weights of one load are lanes * phases steps of that axis
  int column;             // a spatial axis of the weights; `lanes_axis`, if that is one
  tk_axis_set rows;       // the spatial axes that do not move them
  tk_digits digits;       // of the reducing axes: each axis from its lowest up, the lanes' too
  double bytes;           // of a weight
  double work;            // instructions that decode a vector of them
  bool copies_rows;       // they have to be computed, or do not lie along the lanes
} tk_quantized;

// NULL unless the stage is such a product.
const tk_quantized *tk_open_quantized(tk_author *a, const tk_structure *s);

static inline bool tk_is_lanes_digit(const tk_quantized *q, tk_digit d) {
  return d.axis == q->lanes_axis && d.unit == q->phases;
}

// False, with nothing added, if the first stage is no such product.
bool tk_add_cpu_quantized(tk_problem *p);

#endif
