// The choices that make one nest of the CPU's general rule:
//
//   parallel: the spatial loops, and with split-K the parts of the reduction
//     [a run of tiles]  the reduction  [or the run here, with its accumulators in L1]
//       unrolled steps and rows; lanes
#ifndef TK_PASSES_AUTO_CPU_TILING_H
#define TK_PASSES_AUTO_CPU_TILING_H

#include "passes/auto/cpu_nest.h"

typedef struct {
  int dimension;
  int64_t height;  // 0 if there are none
} tk_unrolled_rows;

typedef struct {
  const tk_space *space;
  int lanes;
  int64_t width;
  tk_unrolled_rows rows[2];  // the second is next to the lanes
  int unrolled;              // how many of the innermost reducing dimensions are unrolled whole
  // With the run inside the reduction: the steps that a tile takes before its accumulators go back
  // to L1. Otherwise 0.
  int64_t steps;
  int64_t unrolled_steps;  // of the innermost reduction that is not unrolled whole; or 0
  bool rows_apart, is_nested;
  int inner, second;   // the two innermost spatial loops; -1 for the output's order
  int64_t run, block;  // the most tiles that those take at a time; 0 for no such loop
  int split;           // split-K's dimension
  int64_t part;        // its iterations in a part; 0 for no split-K
} tk_tiling;
typedef TK_LIST(tk_tiling) tk_tilings;

static inline int64_t tk_extent_along(const tk_space *space, int d) {
  return TK_AT(space->dimensions, d).extent;
}

// One for each tile of registers that may suit the stage, with its loops in the plainest order. A
// nested stage runs within one core's share of another.
tk_tilings tk_list_tiles(tk_arena *arena, const tk_space *space, bool is_nested);
const tk_loop_nest *tk_nest_of(tk_arena *arena, const tk_tiling *t);

#endif
