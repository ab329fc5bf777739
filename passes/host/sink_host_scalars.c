// Moves the host's arithmetic back into the branches that use it. --tk-simplify has hoisted it, and
// a call would then work out the extents of every variant, one interpreted instruction at a time.
//   %n = divui %a, %b; if %few { launch @few } else { launch @many(%n) }
//     =>  if %few { launch @few } else { %n = divui %a, %b; launch @many(%n) }
#include "passes/analysis/values.h"
#include "passes/passes.h"

// The scf.if beside `op` whose blocks hold all its users; or null.
static MlirOperation branch_of_users(tk_ops users, MlirOperation op) {
  MlirOperation found = {0};
  TK_EACH (user, users) {
    MlirOperation branch = tk_ancestor_in(mlirOperationGetBlock(op), user);
    if (!tk_is(branch, "scf.if") || branch.ptr == user.ptr ||
        (found.ptr && found.ptr != branch.ptr))
      return (MlirOperation){0};
    found = branch;
  }
  return found;
}

// Each side that uses it gets a copy.
static void sink(tk_builder *b, MlirOperation op) {
  tk_ops users = tk_users(b->arena, tk_result(op, 0)), copies = {0};
  MlirOperation branch = branch_of_users(users, op);
  if (!branch.ptr) return;
  for (int side = 0; side < 2; side++) {
    MlirOperation copy = {0};
    TK_EACH (user, users) {
      if (!tk_block(branch, side).ptr || !tk_ancestor_in(tk_block(branch, side), user).ptr)
        continue;
      if (!copy.ptr) {
        tk_move_to_start(b, tk_block(branch, side));
        TK_PUSH(b->arena, copies, copy = tk_clone(b, op, &(tk_map){0}));
      }
      mlirOperationReplaceUsesOfWith(user, tk_result(op, 0), tk_result(copy, 0));
    }
  }
  tk_erase(b, op);
  TK_EACH (copy, copies) sink(b, copy);
}

static bool sink_host_scalars(tk_run *run, MlirOperation module) {
  if (run->target.backend != TK_CPU) return true;
  TK_EACH_OP (function, tk_body(module)) {
    if (!tk_is_host_function(function)) continue;
    tk_ops ops = tk_collect(run->builder.arena, function, NULL);
    for (int i = ops.count - 1; i >= 0; i--) {
      MlirOperation op = TK_AT(ops, i);
      if (tk_starts_with(tk_name(op), "arith.") && tk_result_count(op) == 1)
        sink(&run->builder, op);
    }
  }
  return true;
}

const tk_pass tk_sink_host_scalars_pass = {
    .name = "tk-sink-host-scalars",
    .summary = "Move the arithmetic of a CPU's host into the branches that use it",
    .on_module = sink_host_scalars};
