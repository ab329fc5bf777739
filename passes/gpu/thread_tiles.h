// A thread's tile: the unrolled and vectorized loops around an op. Local storage with a cell for
// each of its points is indexed by constants in the end, and so lives in registers.
#ifndef TK_PASSES_GPU_THREAD_TILES_H
#define TK_PASSES_GPU_THREAD_TILES_H

#include "dialect/dialect.h"

// An unrolled or vectorized loop of static length.
bool tk_is_tile_loop(MlirOperation op);
// Those between the op and `limit`, outermost first.
tk_ops tk_tile_around(tk_arena *arena, MlirOperation op, MlirOperation limit);
int64_t tk_tile_size(tk_ops tile);

MlirValue tk_allocate_for_tile(tk_builder *b, MlirType element, tk_ops tile);
// The cell for the loops' indices.
MlirValue tk_place_in_tile(tk_builder *b, tk_ops tile);

#endif
