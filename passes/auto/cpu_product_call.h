// A blocked product's loops in one call, for the files that count them.
#ifndef TK_PASSES_AUTO_CPU_PRODUCT_CALL_H
#define TK_PASSES_AUTO_CPU_PRODUCT_CALL_H

#include "passes/auto/cpu_nest.h"
#include "passes/auto/cpu_products.h"

enum { TK_RESULT = 2 };  // among the tensors, after the two sides

typedef struct {
  const tk_blocking *c;
  const tk_target *target;
  const int64_t *extents;
  double lengths[2], slivers[2], others[2];  // by side
  double batch;
  double main, window;   // the main group of the depth, and the others together
  double blocks, block;  // how many, and the slivers in each
  double passes, k_block;
  double tiles;                   // each counted once for each pass
  tk_strides_in_call strides[3];  // by tensor, and by axis
  double bytes[3];                // of each tensor
  double resident;                // all that the call touches
} tk_product_call;

static inline double tk_length_in(const tk_product_call *k, tk_integers group) {
  double length = 1;
  for (int i = 0; i < group.count; i++) length *= (double)k->extents[group.items[i]];
  return length;
}

// --- cpu_product_traffic.c -----------------------------------------------------------------------

// Fills in the strides and the sizes, from the loops.
void tk_measure_tensors(tk_product_call *k);

// Where the bytes of the product's own launch are counted.
typedef struct {
  tk_counts tiles;
  tk_counts in_turn;  // packing, which does not overlap with the tiles
  tk_counts steady;   // streams that are prefetched, and so hardly hinder the tiles
} tk_product_counts;
void tk_count_product_traffic(const tk_product_call *k, tk_product_counts *counts);
void tk_count_whole_packing(const tk_product_call *k, int side, tk_counts *counts);
// The launches that copy the operands and the result, and add up split-K's parts.
tk_cost tk_cost_of_copies(const tk_product_call *k);

#endif
