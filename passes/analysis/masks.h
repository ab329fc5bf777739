// Where a reduction's body yields something other than its identity.
//   %v = scf.if (%lo <= %k && %k < %hi) {...} else { 0.0 }   has the margins %k - %lo, %hi - %k - 1
#ifndef TK_PASSES_ANALYSIS_MASKS_H
#define TK_PASSES_ANALYSIS_MASKS_H

#include "passes/analysis/invariants.h"

// The body counts only where this is >= 0: `margin`, plus `sign` times `bound` unless that is null.
// The margin is too small to overflow. The bound is any integer, and varies with no axis of it that
// is reduced.
typedef struct {
  tk_linear margin;
  MlirValue bound;
  int sign;
  bool is_unsigned;  // the bound is
  bool is_narrow;    // the margin's one axis was compared as an i32
} tk_limit;
typedef TK_LIST(tk_limit) tk_limits;

// Of a built-in reduction, by its name.
bool tk_is_identity(const char *kind, MlirValue value);

// The scf.if that gives all that the body yields, if its other side has nothing to combine; or
// null.
MlirOperation tk_mask_of(tk_arena *arena, const tk_stage *stage);

// If the values are selects of the identity by one condition: replaces them by their other sides,
// and returns the condition. Else null. They may be a copy of what the stage's body yields.
MlirValue tk_take_selects(const tk_stage *stage, tk_values values, bool *is_negated);

// The limits of a reduction axis that can be computed ahead of its loop, from that scf.if or from a
// select of the identity. A short axis has none.
tk_limits tk_limits_of(tk_arena *arena, const tk_stage *stage, int axis);
// The values in a limit, other than that axis.
tk_values tk_terms_of_limit(tk_arena *arena, const tk_stage *stage, tk_limit limit, int axis);

// Whether some limit is loaded. Adds the spatial axes that such limits vary with to `axes`.
bool tk_has_loaded_limits(tk_arena *arena, const tk_stage *stage, tk_axis_set *axes);

#endif
