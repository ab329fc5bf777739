// Moves index arithmetic back into the one branch that uses it. --tk-simplify has taken it out of
// the copy for a tile's edges, and so into the path of every whole tile.
//   %n = min(%a, %b); if %whole { ... } else { use %n }  =>  ... else { %n = min(%a, %b); use %n }
#include "passes/analysis/values.h"
#include "passes/passes.h"

// The block of an scf.if beside `op` that holds all its users; or null.
static MlirBlock branch_of_users(tk_arena *arena, MlirOperation op) {
  MlirBlock own = mlirOperationGetBlock(op), found = {0};
  tk_ops users = tk_users(arena, tk_result(op, 0));
  TK_EACH (user, users) {
    MlirOperation branch = tk_ancestor_in(own, user);
    if (!tk_is(branch, "scf.if") || branch.ptr == user.ptr) return (MlirBlock){0};
    MlirBlock block = tk_block(branch, !tk_ancestor_in(tk_body(branch), user).ptr);
    if (found.ptr && found.ptr != block.ptr) return (MlirBlock){0};
    found = block;
  }
  return found;
}

static bool sink_scalars(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CPU) return true;
  tk_ops ops = tk_collect(b->arena, function, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(ops, i);
    if (!tk_operand_count(op) || !tk_starts_with(tk_name(op), "arith.") || !tk_host_computes(op) ||
        !tk_find_around(op, tk_is_block_loop).ptr)
      continue;
    for (MlirBlock to; (to = branch_of_users(b->arena, op)).ptr;)
      mlirOperationMoveBefore(op, tk_first(to));
  }
  return true;
}

const tk_pass tk_sink_scalars_pass = {
    .name = "tk-sink-scalars",
    .summary = "Move a CPU's index arithmetic into the one branch that uses it",
    .on_function = sink_scalars};
