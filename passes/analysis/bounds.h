// Symbolic bounds on an index over all the iterations of the loops within a scope.
#ifndef TK_PASSES_ANALYSIS_BOUNDS_H
#define TK_PASSES_ANALYSIS_BOUNDS_H

#include "passes/analysis/linear.h"

// The bounds are in terms of values from outside `op`, and of those inside that `fixed` maps to a
// value at the cursor. What else they need is computed there, with ops that the host can run.
typedef struct {
  tk_builder *builder;
  MlirOperation op;
  tk_map fixed;
  tk_ops copies;  // that have been made at the cursor
} tk_scope;

typedef struct {
  bool known;
  tk_linear low, high;  // both included
  int64_t width;        // high - low is at most this; or TK_DYNAMIC
} tk_bounds;

tk_bounds tk_bounds_of(tk_scope *scope, MlirValue index);
// The most that a tk.for's extent can be, and at least 0; null if it is not known.
MlirValue tk_most_trips(tk_scope *scope, MlirOperation loop);
// The most that `index` can be, and at least 0; null if it is not known.
MlirValue tk_upper_bound(tk_scope *scope, MlirValue index);

#endif
