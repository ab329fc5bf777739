// Leaves to the threads what was offered to Vulkan's cooperative matrices. Canonicalization then
// removes the other steps, which all stand under this condition.
//   %present = tk.cooperative present  =>  %present = arith.constant false
#include "dialect/cooperative.h"
#include "passes/passes.h"

static bool drop_cooperative(tk_run *run, MlirOperation kernel) {
  tk_builder *b = &run->builder;
  tk_ops steps = tk_collect(b->arena, kernel, "tk.cooperative");
  TK_EACH (op, steps) {
    if (tk_step_of(op) != TK_MATRICES_PRESENT) continue;
    tk_move_before(b, op);
    tk_replace(b, op, TK_VALUES(arith_int(b, b->bool_type, 0)));
  }
  if (steps.count && !tk_run_passes(run, kernel, "canonicalize")) return false;
  MlirOperation left = steps.count ? tk_find(kernel, tk_is_cooperative_step) : (MlirOperation){0};
  return !left.ptr || tk_error(left, "this step must stand under 'tk.cooperative present'");
}

const tk_pass tk_drop_cooperative_pass = {
    .name = "tk-drop-cooperative",
    .summary = "Leave to the threads what was offered to cooperative matrices",
    .on_kernel = drop_cooperative};
