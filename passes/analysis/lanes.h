// How wide to vectorize where nobody has said.
#ifndef TK_PASSES_ANALYSIS_LANES_H
#define TK_PASSES_ANALYSIS_LANES_H

#include "base/target.h"
#include "dialect/dialect.h"

// How many of the widest values that `op` computes fill one of the target's vectors.
int64_t tk_natural_lanes(tk_arena *arena, const tk_target *target, MlirOperation op);
// Of a stage's values, this counts only the yields and those that vary with the axis, if given.
int64_t tk_natural_lanes_along(tk_arena *arena, const tk_target *target, MlirOperation op,
                               MlirValue axis);

#endif
