// Moves a product's loads out from under its mask, where they are in bounds anyway. Its operands
// can then be packed and tiled as any product's are, and its loops still skip what the mask shuts
// out.
//   scf.if %k <= %i { A[i, k] * B[k, j] } else { 0 }  =>  select %k <= %i, A[i, k] * B[k, j], 0
#include "passes/analysis/extent.h"
#include "passes/analysis/masks.h"
#include "passes/analysis/values.h"
#include "passes/auto/structure.h"
#include "passes/graph/graph.h"
#include "passes/passes.h"
#include "passes/schedule/online/members.h"

// A temporary may be unwritten where the mask is off, unless one stage writes all of it.
static bool is_always_readable(tk_graph *g, const tk_stage *stage, MlirOperation load) {
  MlirValue buffer = tk_operand(load, 0);
  const tk_edge *edge = tk_edge_of(g, buffer);
  if (!tk_same(buffer, edge->root) || (tk_definer(buffer).ptr && !tk_producer_of(g, edge)))
    return false;
  for (int d = 0; d < tk_rank(buffer); d++) {
    MlirValue index = tk_operand(load, 1 + d);
    int axis = tk_axis_number(stage, index);
    if (!tk_fits_statically(index, buffer, d) &&
        (axis < 0 || !tk_same_extent(tk_extent_of_axis(g->arena, stage, axis),
                                     tk_extent_of(g->arena, buffer, d))))
      return false;
  }
  return true;
}

static bool can_lift(tk_graph *g, const tk_stage *stage) {
  bool has_limits = false, has_branches = false;
  tk_ops ops = tk_collect(g->arena, stage->op, NULL);
  TK_EACH (op, ops) {
    has_branches |= tk_is(op, "scf.if");
    if (tk_is(op, "memref.load")
            ? !is_always_readable(g, stage, op)
            : !tk_is(op, "scf.if") && (tk_region_count(op) || !tk_has_no_effects(op)))
      return false;
  }
  for (int axis = stage->spatial_count; has_branches && axis < stage->axis_count; axis++)
    has_limits |= tk_limits_of(g->arena, stage, axis).count > 0;
  // A tile cannot skip by lengths that its rows load, except through tk.online.
  tk_members m;
  return has_limits && (!tk_has_loaded_limits(g->arena, stage, &(tk_axis_set){0}) ||
                        (tk_find_members(g->arena, stage->op, &m) && m.top));
}

static void replace_by_selects(tk_builder *b, MlirOperation branch) {
  tk_values chosen = {0};
  tk_move_before(b, branch);
  for (int side = 0; side < 2 && tk_block(branch, side).ptr; side++)
    tk_take_block(b, tk_block(branch, side));
  for (int i = 0; i < tk_result_count(branch); i++)
    TK_PUSH(b->arena, chosen,
            arith_select(b, tk_operand(branch, 0),
                         tk_operand(mlirBlockGetTerminator(tk_block(branch, 0)), i),
                         tk_operand(mlirBlockGetTerminator(tk_block(branch, 1)), i)));
  tk_replace(b, branch, chosen);
}

// Each load may have had a guard of its own, which the last select makes needless.
static void drop_inner_selects(tk_builder *b, const tk_stage *stage) {
  MlirOperation last = tk_definer(tk_operand(mlirBlockGetTerminator(tk_body(stage->op)), 0));
  if (!tk_is(last, "arith.select") ||
      !tk_is_identity(tk_string_of(stage->op, "reduce"), tk_operand(last, 2)))
    return;
  TK_EACH_OP (op, tk_body(stage->op))
    if (tk_is(op, "arith.select") && op.ptr != last.ptr &&
        tk_same(tk_operand(op, 0), tk_operand(last, 0)))
      tk_replace(b, op, TK_VALUES(tk_operand(op, 1)));
}

static void lift_mask(tk_graph *g, tk_node *node) {
  tk_builder *b = g->b;
  tk_stage stage = tk_stage_of(g->arena, node->op);
  if (stage.combiner.ptr || stage.outputs.count > 1 || stage.axis_count == stage.spatial_count ||
      stage.spatial_count < 2 || !can_lift(g, &stage))
    return;
  tk_move_before(b, node->op);
  MlirOperation copy = tk_clone(b, node->op, &(tk_map){0});
  tk_ops branches = tk_collect_inside_out(g->arena, copy, "scf.if");
  TK_EACH (branch, branches) replace_by_selects(b, branch);
  stage = tk_stage_of(g->arena, copy);
  drop_inner_selects(b, &stage);
  tk_structure s = tk_structure_of(g->arena, g->target, &(tk_plan){.op = copy});
  tk_contraction c;
  bool is_product = tk_is_contraction(g->arena, &s, &c);
  tk_erase(b, is_product ? node->op : copy);
  if (is_product) node->op = copy;
}

static bool is_branch_in_reduction(MlirOperation op) {
  MlirOperation stage = tk_is(op, "scf.if") || tk_is(op, "tk.where")
                            ? tk_enclosing(op, "tk.compute")
                            : (MlirOperation){0};
  return stage.ptr && tk_has(stage, "extents");
}

static bool lift_masks(tk_run *run, MlirOperation function) {
  if (!tk_find(function, is_branch_in_reduction).ptr) return true;
  tk_graphs graphs = tk_graphs_of(run, function);
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage) lift_mask(g, node);
  return true;
}

const tk_pass tk_lift_masks_pass = {
    .name = "tk-lift-masks",
    .summary = "Move a product's loads out from under its mask, where they are in bounds anyway",
    .on_function = lift_masks};
