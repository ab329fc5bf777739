// Rearranges lanes, in steps that are each one instruction or two on a CPU.
#ifndef TK_PASSES_LOOPS_LANES_SHUFFLES_H
#define TK_PASSES_LOOPS_LANES_SHUFFLES_H

#include "base/target.h"
#include "capi/ops.h"

// The lanes of the registers that hold a vector: a power of two.
int tk_register_lanes(const tk_target *target, MlirType vector);
// Whether one instruction loads such a vector under a mask.
bool tk_has_masked_loads(const tk_target *target, MlirType vector);

// `count` numbers from `first` on, with -1 for those from `end` on.
tk_integers tk_lane_range(tk_arena *arena, int64_t first, int64_t count, int64_t end);
// Lanes past the vector's end are poison.
MlirValue tk_slice_lanes(tk_builder *b, MlirValue vector, int64_t first, int64_t count);
// The first `count` lanes of vectors of one type, side by side.
MlirValue tk_concatenate(tk_builder *b, tk_values parts, int64_t count);

// The picks count through the lanes of all the sources, which have one type, and -1 gives poison.
// Whether no two of them want the same lane of different sources, so that blends can merge those.
bool tk_can_blend(tk_integers picks, int64_t width);
MlirValue tk_pick_lanes(tk_builder *b, tk_values sources, tk_integers picks);

// Transposes the squares that lie side by side in these vectors, whose count is a power of two.
void tk_transpose_squares(tk_builder *b, tk_values rows);

#endif
