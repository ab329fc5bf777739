// A subview that fails its test has been moved to offset 0, where a stage would overwrite elements
// that are not its own. A stage cannot skip its write, but its loops can.
//   %v = subview %A[select %ok, %at, 0];  store %x, %v[%i]  =>  ...;  if %ok { store %x, %v[%i] }
#include "passes/passes.h"

static bool is_under(MlirOperation op, MlirValue condition) {
  for (op = tk_enclosing(op, "scf.if"); op.ptr; op = tk_enclosing(op, "scf.if"))
    if (tk_same(tk_operand(op, 0), condition)) return true;
  return false;
}

static void skip_write(tk_builder *b, MlirOperation write) {
  for (MlirOperation view = tk_definer(tk_access_of(write).memref); tk_is_view(view);
       view = tk_definer(tk_operand(view, 0)))
    for (int i = 1; i < tk_operand_count(view); i++) {
      MlirValue ok = tk_clamping_test(tk_operand(view, i));
      if (ok.ptr && !is_under(write, ok)) scf_guard(b, write, ok);
    }
}

static bool skip_writes(tk_run *run, MlirOperation function) {
  if (!tk_find(function, tk_is_expectation).ptr) return true;
  if (!tk_check_no_stages(run->builder.arena, function)) return false;
  tk_ops ops = tk_collect(run->builder.arena, function, NULL);
  TK_EACH (op, ops)
    if (tk_access_of(op).writes) skip_write(&run->builder, op);
  return true;
}

const tk_pass tk_skip_writes_pass = {.name = "tk-skip-writes",
                                     .summary =
                                         "Skip the writes through a view that fails its test",
                                     .on_function = skip_writes};
