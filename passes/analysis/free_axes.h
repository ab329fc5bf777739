// The axes along which a stage's body may run past its extent, because it tests its own indices:
//   if 0 <= y + r - 1 < H { X[c, y + r - 1] } else { 0 }   is safe for any y and r, but not any c.
#ifndef TK_PASSES_ANALYSIS_FREE_AXES_H
#define TK_PASSES_ANALYSIS_FREE_AXES_H

#include "passes/analysis/invariants.h"

// Takes it that the stage has at least one iteration.
tk_axis_set tk_free_axes(tk_arena *arena, const tk_stage *stage);

#endif
