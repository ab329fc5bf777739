// Vectors of indices as scalars and constants, so that the passes after --tk-vectorize can see
// where each lane points.
//   (broadcast %i + step) * 2 + 1     is  2 * %i + 1 + [0, 2, 4, 6]
//   (broadcast (4 * %o) + step) / 2   is  2 * %o + [0, 0, 1, 1]
//   (broadcast %i + step) * %n        is  %i * %n + %n * [0, 1, 2, 3]
#ifndef TK_PASSES_LOOPS_LANES_INDICES_H
#define TK_PASSES_LOOPS_LANES_INDICES_H

#include "passes/analysis/linear.h"

// `scale` times a number for each lane, which is in `pattern` or, if that is empty, in `vector`.
typedef struct {
  MlirValue scale;
  tk_integers pattern;
  MlirValue vector;
  int64_t most;       // of a vector of i32 that counts from 0 and never falls; 0 for any other
  MlirValue is_zero;  // of such a vector: an i1 that says that all its lanes are 0
  tk_values each;     // the vector's lanes, if scalars can compute them
} tk_lane_term;

// Lane l is base + offsets[l] + its terms. The first offset is 0.
typedef struct {
  MlirValue base;
  tk_integers offsets;
  TK_LIST(tk_lane_term) terms;
} tk_lane_index;

// What is known so far. A query leaves the cursor alone, and emits the scalars of each vector in
// front of that vector. The pass erases those that stay unused.
typedef struct {
  tk_builder *b;
  tk_map indices, masks;
} tk_lane_forms;

tk_lane_index tk_lane_index_of(tk_lane_forms *forms, MlirValue vector);
// Whether some lanes come from a vector that has no form.
bool tk_is_opaque(tk_lane_index index);
bool tk_are_same_numbers(tk_integers x, tk_integers y);
// An i1 that says that all its terms are 0; null if that cannot be told, or it has none.
MlirValue tk_emit_has_no_carry(tk_builder *b, tk_lane_index index);
// Whether the two differ in their bases alone.
bool tk_have_same_lanes(tk_lane_index x, tk_lane_index y);
// A quotient or a remainder, of the kinds that may have a form.
bool tk_is_division(MlirOperation op);
// Empty unless the value is a constant vector of indices or of i1.
tk_integers tk_constant_lanes(tk_arena *arena, MlirValue vector);

// All of one lane but the base.
MlirValue tk_emit_lane_offset(tk_builder *b, tk_lane_index index, int lane);
MlirValue tk_emit_lane_index(tk_builder *b, tk_lane_index index);

#endif
