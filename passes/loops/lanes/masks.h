// Masks as constants and tests of scalars. With %x = broadcast %i + step:
//   0 <= %x && %x < %n  is  [0, -1, -2, -3] < %i + 1  and  [0, 1, 2, 3] < %n - %i
#ifndef TK_PASSES_LOOPS_LANES_MASKS_H
#define TK_PASSES_LOOPS_LANES_MASKS_H

#include "passes/loops/lanes/indices.h"

// Holds in the lanes whose number in `pattern` is below `limit`.
typedef struct {
  tk_integers pattern;
  MlirValue limit;
  MlirValue clamped;  // the same, but from the least number to just above the greatest
} tk_lane_test;

// A lane is live if it may be, and all the rest holds. Null values hold.
typedef struct {
  tk_integers may;
  TK_LIST(tk_lane_test) tests;
  MlirValue uniform;  // an i1
  MlirValue other;    // a vector of them
} tk_lane_mask;

tk_lane_mask tk_lane_mask_of(tk_lane_forms *forms, MlirValue vector);

static inline bool tk_is_constant_mask(tk_lane_mask mask) {
  return !mask.tests.count && !mask.uniform.ptr && !mask.other.ptr;
}
// Whether the two differ in their uniform parts alone.
bool tk_have_same_tests(tk_lane_mask x, tk_lane_mask y);
// Whether `lane` is live whenever `follower` is.
bool tk_lane_leads(tk_lane_mask mask, int lane, int follower);
// A lane that is live whenever any is; or -1.
int tk_leading_lane(tk_lane_mask mask);
// Whether the live lanes are always the first so many.
bool tk_is_prefix_mask(tk_lane_mask mask);

// How many lanes of a prefix are live.
MlirValue tk_emit_live_count(tk_builder *b, tk_lane_mask mask);
// Null if it is always live.
MlirValue tk_emit_is_live(tk_builder *b, tk_lane_mask mask, int lane);
// A mask for data of `bits`, whose lanes are those that `picks` names, or dead for -1.
MlirValue tk_emit_picked_mask(tk_builder *b, tk_lane_mask mask, tk_integers picks, int bits);

#endif
