#include "passes/analysis/lanes.h"

#include "base/integers.h"
#include "passes/analysis/values.h"

int64_t tk_natural_lanes_along(tk_arena *arena, const tk_target *target, MlirOperation op,
                               MlirValue axis) {
  int64_t widest = 1;
  tk_ops ops = tk_collect(arena, op, NULL);
  TK_EACH (inner, ops)
    for (int i = 0; i < tk_operand_count(inner); i++) {
      MlirValue value = tk_operand(inner, i);
      if (tk_is_index(value) || tk_is_memref(value)) continue;
      if (axis.ptr && !tk_is(inner, "tk.yield") && !tk_depends_on(arena, value, axis)) continue;
      // Small floats are computed in f32.
      bool is_float = mlirTypeIsAFloat(tk_scalar_type(tk_type(value)));
      widest = tk_max(widest, tk_max(tk_byte_size(tk_type(value)), is_float ? 4 : 1));
    }
  return tk_max(target->vector_bytes / tk_power_of_two_above(widest), 1);
}

int64_t tk_natural_lanes(tk_arena *arena, const tk_target *target, MlirOperation op) {
  return tk_natural_lanes_along(arena, target, op, (MlirValue){0});
}
