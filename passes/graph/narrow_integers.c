// NumPy's rules and torch-mlir widen small integers to 64 bits, which no dot instruction or matrix
// unit takes. Sums of products, and codes that become floats, go back to 32 bits where that is
// exact.
//   Y = sum over k < 64 of extsi X[k] * extsi W[k] : i64  =>  Y = the same in i32;
//                                                             Y.wide = extsi Y
//   sitofp ((extui W[k] >> s) & 15 : i64)                 =>  sitofp ((extui W[k] >> s) & 15 : i32)
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/graph/graph.h"
#include "passes/graph/low_bits.h"
#include "passes/passes.h"

static bool is_wide(MlirValue value) {
  return tk_same_type(tk_type(value), mlirIntegerTypeGet(mlirValueGetContext(value), 64));
}

static bool cannot_overflow(tk_arena *arena, const tk_stage *stage, MlirValue term) {
  int64_t count = 1;
  for (int axis = stage->spatial_count; axis < stage->axis_count; axis++) {
    tk_extent extent = tk_extent_of_axis(arena, stage, axis);
    int64_t most = extent.value.ptr ? tk_range_of(extent.value).high : extent.constant;
    count = tk_saturating_mul(count, tk_max(most, 1));
  }
  return tk_fits_in_bits(tk_product_of_ranges(tk_range_of_integer(term), (tk_range){0, count}), 32);
}

static bool only_low_bits_are_read(tk_graph *g, const tk_node *node) {
  const tk_edge *result = tk_own_result(g, node);
  if (!result) return false;
  tk_touches touches = tk_touches_of(g->arena, result->root);
  TK_EACH (touch, touches) {
    if (touch.op.ptr == node->op.ptr) continue;
    if (!tk_is(touch.op, "memref.load")) return false;
    tk_ops users = tk_users(g->arena, tk_result(touch.op, 0));
    TK_EACH (user, users)
      if (!tk_is(user, "arith.trunci")) return false;
  }
  return true;
}

static bool narrow_sum(tk_graph *g, const tk_node *node) {
  tk_builder *b = g->b;
  tk_stage stage = tk_stage_of(g->arena, node->op);
  if (stage.reduction != TK_REDUCE_ADD || stage.outputs.count != 1 || stage.onto) return false;
  MlirOperation yield = mlirBlockGetTerminator(tk_body(node->op));
  MlirValue term = tk_operand(yield, 0), output = TK_AT(stage.outputs, 0), product = term;
  if (tk_starts_with(tk_name(tk_definer(term)), "arith.ext"))
    product = tk_operand(tk_definer(term), 0);
  if (!is_wide(term) || !tk_is(tk_definer(product), "arith.muli") ||
      tk_loads_in(g, node, tk_edge_of(g, output)).count ||
      !(cannot_overflow(g->arena, &stage, term) || only_low_bits_are_read(g, node)))
    return false;
  MlirType word = tk_integer_type(b, 32);
  tk_move_before(b, yield);
  mlirOperationSetOperand(yield, 0, tk_low_bits(b, term, word));
  MlirValue sum = tk_open_epilogue(g, node->op, word, "wide");
  tk_yield(b, TK_VALUES(tk_convert(b, "arith.extsi", sum, tk_type(term))));
  return true;
}

static bool narrow_conversion(tk_builder *b, MlirOperation op) {
  if (!tk_is(op, "arith.sitofp") || !is_wide(tk_operand(op, 0)) ||
      !tk_fits_in_bits(tk_range_of_integer(tk_operand(op, 0)), 32))
    return false;
  tk_move_before(b, op);
  mlirOperationSetOperand(op, 0, tk_low_bits(b, tk_operand(op, 0), tk_integer_type(b, 32)));
  return true;
}

static bool is_wide_arithmetic(MlirOperation op) {
  return (tk_is(op, "arith.sitofp") || tk_is(op, "tk.yield")) && tk_operand_count(op) == 1 &&
         is_wide(tk_operand(op, 0));
}

static bool narrow_integers(tk_run *run, MlirOperation function) {
  if (!tk_find(function, is_wide_arithmetic).ptr) return true;
  tk_graphs graphs = tk_graphs_of(run, function);
  bool changed = false;
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes) {
      if (!node->is_stage) continue;
      tk_ops ops = tk_collect(g->arena, node->op, NULL);
      TK_EACH (op, ops) changed |= narrow_conversion(g->b, op);
      changed |= narrow_sum(g, node);
    }
  if (changed) tk_erase_unused_values(&run->builder, function);
  return !changed || tk_run_passes(run, function, "cse");
}

const tk_pass tk_narrow_integers_pass = {
    .name = "tk-narrow-integers",
    .summary = "Sum products and decode weights in 32 bits instead of 64, where that is exact",
    .on_function = narrow_integers};
