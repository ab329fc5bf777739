// The axes that a set of stages have in common, so that one loop can take each slab of the last
// stage's result through all of them.
//   top[r] = max of X[r, c];  Y[r, c] = X[r, c] - top[r]   share r
#ifndef TK_PASSES_ANALYSIS_SHARED_AXES_H
#define TK_PASSES_ANALYSIS_SHARED_AXES_H

#include "passes/analysis/invariants.h"

typedef struct {
  tk_stage stage;
  int *axis_for;  // its own axis for each shared one
} tk_sharer;

typedef struct {
  TK_LIST(tk_sharer) members;  // from the last stage back
  tk_axis_set shared;          // of the last stage's spatial axes
} tk_shared_axes;

// The stage must have fewer than TK_MOST_AXES.
tk_shared_axes tk_open_shared_axes(tk_arena *arena, MlirOperation last);
// Adds a stage whose results only the members load, and narrows `shared` to the axes that those
// loads pass straight on to it. False, with nothing changed, if it would keep none of `wanted`.
bool tk_share_axes(tk_arena *arena, tk_shared_axes *set, MlirOperation producer,
                   tk_axis_set wanted);

#endif
