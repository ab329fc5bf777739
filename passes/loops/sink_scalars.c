// Moves index arithmetic back into the one branch that uses it. --tk-simplify has taken it out of
// the copy for a tile's edges, and so into the path of every whole tile.
//   %n = min(%a, %b); if %whole { ... } else { use %n }  =>  ... else { %n = min(%a, %b); use %n }
#include "passes/analysis/values.h"
#include "passes/passes.h"

static MlirBlock block_around(MlirBlock block) {
  return mlirOperationGetBlock(mlirBlockGetParentOperation(block));
}

// The innermost block that holds all the op's users, with only branches between it and the op.
static MlirBlock branch_of_users(tk_arena *arena, MlirOperation op) {
  MlirBlock own = mlirOperationGetBlock(op), common = own;
  tk_ops users = tk_users(arena, tk_result(op, 0));
  int common_depth = 0;
  TK_EACH (user, users) {
    MlirBlock block = mlirOperationGetBlock(user);
    int depth = 0;
    for (MlirBlock at = block; at.ptr != own.ptr; at = block_around(at)) depth++;
    if (user_at == 0) common = block, common_depth = depth;
    for (; depth > common_depth; depth--) block = block_around(block);
    for (; block.ptr != common.ptr; common = block_around(common), common_depth--)
      if (depth == common_depth) block = block_around(block), depth--;
    if (common_depth == 0) return own;
  }
  MlirBlock found = common;
  for (MlirBlock at = common; at.ptr != own.ptr; at = block_around(at))
    if (!tk_is(mlirBlockGetParentOperation(at), "scf.if")) found = block_around(at);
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
    MlirBlock to = branch_of_users(b->arena, op);
    if (to.ptr != mlirOperationGetBlock(op).ptr) mlirOperationMoveBefore(op, tk_first(to));
  }
  return true;
}

const tk_pass tk_sink_scalars_pass = {
    .name = "tk-sink-scalars",
    .summary = "Move a CPU's index arithmetic into the one branch that uses it",
    .on_function = sink_scalars};
