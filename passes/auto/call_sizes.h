// The values that a function's indices and extents have in one call.
#ifndef TK_PASSES_AUTO_CALL_SIZES_H
#define TK_PASSES_AUTO_CALL_SIZES_H

#include "passes/analysis/extent.h"

// For each parameter: a tensor's extents, an integer's value, or NULL.
typedef const int64_t *const *tk_call_extents;

// Both give TK_DYNAMIC for what the call's sizes do not settle.
int64_t tk_extent_in_call(tk_arena *arena, MlirOperation function, tk_call_extents call,
                          tk_extent extent);
int64_t tk_value_in_call(tk_arena *arena, MlirOperation function, tk_call_extents call,
                         MlirValue value);

#endif
