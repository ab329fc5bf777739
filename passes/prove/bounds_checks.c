// For --bounds-checks: overrides every tk.unchecked, and has the call wait for its device, so that
// a test that fails there is reported by the call that made it.
#include "passes/passes.h"

static bool bounds_checks(tk_run *run, MlirOperation function) {
  tk_ops ops = tk_collect(run->builder.arena, function, NULL);
  TK_EACH (op, ops) tk_unset(op, TK_UNCHECKED);
  tk_unset(function, TK_UNCHECKED);
  tk_set(function, "tk.waits", mlirUnitAttrGet(run->builder.context));
  return true;
}

const tk_pass tk_bounds_checks_pass = {
    .name = "tk-bounds-checks",
    .summary = "Test unchecked indices too, and have the call wait for the result",
    .on_function = bounds_checks};
