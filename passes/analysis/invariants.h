// The part of a stage's body that stays the same along some of its axes, and the smallest tensor
// that can hold it.
#ifndef TK_PASSES_ANALYSIS_INVARIANTS_H
#define TK_PASSES_ANALYSIS_INVARIANTS_H

#include "passes/analysis/linear.h"

typedef uint64_t tk_axis_set;  // a bit for each axis of a stage
enum { TK_MOST_AXES = 64 };
static inline tk_axis_set tk_only(int axis) {
  assert(axis >= 0 && axis < TK_MOST_AXES);
  return UINT64_C(1) << axis;
}

typedef struct {
  tk_values values;  // each comes from memory, and is used by the rest of the body
  tk_ops ops;        // those of the body that compute them, in order
  // Each is an axis, or a window such as 2 * y + r that takes every value in its range. They are in
  // the order of the memory that the ops read.
  TK_LIST(tk_linear) dimensions;
} tk_invariants;

tk_invariants tk_invariants_of(tk_arena *arena, const tk_stage *stage, tk_axis_set along);
// What the body loads through windows of these axes, as `2 * y + r` is one of r, with the padding
// that its guards give. It too is the same for many iterations.
tk_invariants tk_windows_of(tk_arena *arena, const tk_stage *stage, tk_axis_set axes);

// The stage's axes that `value` varies with.
tk_axis_set tk_axes_behind(tk_arena *arena, const tk_stage *stage, MlirValue value);
// -1 for a value that is no axis of the stage.
int tk_axis_number(const tk_stage *stage, MlirValue value);

#endif
