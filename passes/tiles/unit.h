// What a target has for products of small matrices, and for copies that run in the background.
#ifndef TK_PASSES_TILES_UNIT_H
#define TK_PASSES_TILES_UNIT_H

#include "base/instructions.h"

// One instruction adds a product whose factors are this many bytes deep to this many rows.
enum { TK_MMA_ROWS = 16, TK_MMA_DEPTH_BYTES = 32 };
// It leaves each row's results with this many lanes.
enum { TK_LANES_PER_ROW = 4 };

// The target's instruction for f16, which every matrix unit has. NULL if it has none that tk uses.
const tk_matrix_instruction *tk_matrix_unit_of(const tk_target *target);
// The instruction whose layout a tile takes, also on a target that lacks it.
const tk_matrix_instruction *tk_tile_layout_of(const tk_target *target);
// Whether its instructions for small floats take denormal factors as zero.
bool tk_matrix_unit_flushes(const tk_target *target);
// Whether it can copy from device memory to shared storage without waiting.
bool tk_copies_in_background(const tk_target *target);

#endif
