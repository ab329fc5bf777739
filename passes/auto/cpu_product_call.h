// A blocked product's loops in one call, for the files that count them. Candidates are counted
// one after another on the same call, and each finds there what it shares with those before it.
#ifndef TK_PASSES_AUTO_CPU_PRODUCT_CALL_H
#define TK_PASSES_AUTO_CPU_PRODUCT_CALL_H

#include "passes/auto/cpu_nest.h"
#include "passes/auto/cpu_products.h"

enum { TK_RESULT = 2 };  // among the tensors, after the two sides

struct tk_tile_costs {
  double narrowed[2];           // the rows and the vectors of a tail that is short enough
  double step_cycles[2][2][2];  // by whether the rows are narrowed, the vectors are, and are masked
  int hot_group;                // of the depth: the innermost that is a loop
  double unrolled_steps, steps_at_a_time;
  double start_cycles;  // of each run of that loop
  double least_share;   // of the side that is not blocked
  bool has_static_results;
  tk_packer packers[2];
};

// A part of the count is known again by the few numbers that it depends on, besides the axes.
typedef struct {
  uint64_t era;
  double numbers[3];
} tk_memo_key;

typedef struct {
  tk_memo_key key;
  tk_footprint print;
} tk_known_footprint;

typedef struct {
  tk_memo_key key;
  tk_counts counts;
} tk_known_counts;

typedef struct {
  tk_memo_key key;
  double cycles;
} tk_known_cycles;

enum { TK_FOOTPRINT_BITS = 5 };

typedef struct {
  uint64_t era;  // advances when the extents or the axes change
  tk_known_footprint footprints[TK_RESULT + 1][1 << TK_FOOTPRINT_BITS];
  tk_known_counts packings[2][2];  // by side, and by whether it is packed whole
  tk_known_cycles results[2];      // by whether there are K blocks
} tk_product_memo;

// True if the entry that `key` starts is for these numbers. If not, the caller fills it for them.
static inline bool tk_recall(const tk_product_memo *memo, tk_memo_key *key, double x, double y,
                             double z) {
  if (key->era == memo->era && key->numbers[0] == x && key->numbers[1] == y && key->numbers[2] == z)
    return true;
  *key = (tk_memo_key){memo->era, {x, y, z}};
  return false;
}

typedef struct tk_product_call {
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
  double room[TK_CACHE_LEVELS];
  tk_product_memo *memo;
} tk_product_call;

static inline double tk_length_in(const tk_product_call *k, tk_integers group) {
  double length = 1;
  for (int i = 0; i < group.count; i++) length *= (double)k->extents[group.items[i]];
  return length;
}

// --- cpu_product_traffic.c -----------------------------------------------------------------------

// Fills in the strides and the sizes, which depend on the axes alone.
void tk_measure_tensors(tk_product_call *k);
double tk_resident_bytes(const tk_product_call *k);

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
