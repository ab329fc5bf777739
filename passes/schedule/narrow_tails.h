// Gives the tails of a register tile a narrower copy of its hot loop, so that they do not pay for
// all of the rows or lanes that they lack.
//   for k { for row in 6 unroll {...} }
//     =>  if (4 rows or fewer are left) for k { for row in 4 unroll {...} } else as before
#ifndef TK_PASSES_SCHEDULE_NARROW_TAILS_H
#define TK_PASSES_SCHEDULE_NARROW_TAILS_H

#include "passes/schedule/record.h"

// How many of a tile's `size` rows or vectors the copy has; `size` if no copy would repay its code.
// `across` is the tile's other size, and `extent` counts the rows or vectors of all tiles.
int64_t tk_narrowed_size(const tk_target *target, int64_t size, int64_t across, int64_t extent);

// For a plan whose tile has been unguarded.
void tk_narrow_tails(tk_builder *b, const tk_target *target, const tk_plan *plan);

#endif
