// Folds the lanes of a CPU's tile of accumulators all together, by halves. Each step packs what is
// left of them into whole vectors:
//   [a0 a1 a2 a3] [b0 b1 b2 b3]  =>  [a0+a2 a1+a3 b0+b2 b1+b3]  =>  [a b]
#ifndef TK_PASSES_SCHEDULE_FOLD_TILE_H
#define TK_PASSES_SCHEDULE_FOLD_TILE_H

#include "passes/schedule/combiner.h"

// The buffers have static extents, and their last holds the lanes, of which the first `lanes`
// count: a power of two, from 2 on. Gives buffers like them, with one lane.
tk_values tk_fold_tile(const tk_combiner *combiner, tk_values buffers, int64_t lanes);

#endif
