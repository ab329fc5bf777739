// Orders the dimensions of temporaries so that a CPU's lanes run along memory. A product with
// constant weights wants its output channels last, and the stages after it follow their inputs, so
// a chain of NCHW convolutions runs channels-last throughout.
//   C[f, y, x] = sum of X[c, y + r, x + s] * W[f, c, r, s];  R[f, y, x] = max(C[f, y, x], 0)
//     =>  C[y, x, f] = ...;  R[y, x, f] = max(C[y, x, f], 0)
#include "passes/analysis/values.h"
#include "passes/auto/structure.h"
#include "passes/graph/reshapes.h"
#include "passes/passes.h"

static tk_values with_last(tk_builder *b, tk_values values, int moved) {
  tk_values ordered = {0};
  TK_EACH (value, values)
    if (value_at != moved) TK_PUSH(b->arena, ordered, value);
  TK_PUSH(b->arena, ordered, TK_AT(values, moved));
  return ordered;
}

static bool is_only_loaded(tk_graph *g, const tk_node *node, MlirValue temporary) {
  tk_ops users = tk_users(g->arena, temporary);
  TK_EACH (user, users)
    if (user.ptr != node->op.ptr && !tk_is(user, "memref.load") && !tk_is(user, "tk.dim"))
      return false;
  return true;
}

// Makes `axis` the stage's last spatial one, and returns the temporary that it now writes.
static MlirValue move_axis_last(tk_builder *b, const tk_stage *stage, int axis) {
  MlirValue old = TK_AT(stage->outputs, 0);
  MlirBlock body = tk_body(stage->op);
  tk_move_before(b, stage->op);
  MlirValue ordered =
      tk_alloc(b, NULL, tk_element_type(old), with_last(b, tk_emit_extents(b, old), axis));
  mlirOperationSetOperand(stage->op, 0, ordered);
  MlirValue index = mlirBlockInsertArgument(body, stage->spatial_count, b->index_type, b->loc);
  mlirValueReplaceAllUsesOfWith(tk_argument(body, axis), index);
  mlirBlockEraseArgument(body, (unsigned)axis);
  return ordered;
}

static void redirect_loads(tk_builder *b, MlirValue old, MlirValue ordered, int axis) {
  tk_ops loads = tk_users(b->arena, old);
  TK_EACH (load, loads) {
    if (tk_is(load, "tk.dim")) continue;
    tk_values indices = with_last(b, tk_operands(b->arena, load, 1), axis);
    tk_values operands = tk_join(b, TK_VALUES(ordered), indices);
    mlirOperationSetOperands(load, operands.count, operands.items);
  }
}

// For readers that need the order that the source gave.
static void copy_back(tk_graph *g, const tk_stage *stage, MlirValue ordered, int axis) {
  tk_builder *b = g->b;
  tk_move_after(b, stage->op);
  MlirAttribute name = tk_free_stage_name(g, stage->op, "ordered");
  MlirOperation copy = tk_compute(b, name, stage->outputs, TK_NO_VALUES, (MlirOperation){0});
  tk_values indices = with_last(b, tk_arguments(b->arena, tk_body(copy), 0), axis);
  tk_yield(b, TK_VALUES(memref_load(b, ordered, indices)));
}

static int axis_for_product(tk_graph *g, const tk_node *node) {
  tk_structure s = tk_structure_of(g->arena, g->target, &(tk_plan){.op = node->op});
  tk_contraction c;
  if (!tk_is_contraction(g->arena, &s, &c)) return -1;
  TK_EACH (op, c.column_operand.ops) {
    tk_touches touches = tk_touches_in(g->arena, op);
    TK_EACH (touch, touches)
      if (!tk_edge_of(g, touch.memref)->is_fixed) return -1;
  }
  return c.column;
}

// The axis along which most of the stage's large inputs lie. One that a product has ordered counts
// most, since others are likely to be read in its order too. A parameter alone decides nothing.
static int axis_of_inputs(tk_graph *g, const tk_node *node, const tk_stage *stage,
                          const tk_map *reordered) {
  int *votes = TK_NEW(g->arena, int, stage->spatial_count), best = stage->spatial_count - 1;
  tk_ops loads = tk_collect(g->arena, node->op, "memref.load");
  TK_EACH (load, loads) {
    const tk_edge *edge = tk_edge_of(g, tk_operand(load, 0));
    if (edge->is_fixed || tk_rank(tk_operand(load, 0)) < stage->spatial_count) continue;
    tk_linear last = tk_linear_of(g->arena, tk_operand(load, tk_operand_count(load) - 1));
    const tk_node *producer = tk_producer_of(g, edge);
    bool leads = tk_map_get(reordered, edge) ||
                 (producer && (producer->is_product || producer->is_epilogue));
    for (int axis = 0; axis < stage->spatial_count; axis++)
      if (tk_coefficient(last, tk_axis_index(stage, axis)) == 1)
        votes[axis] += leads ? 3 : edge->is_local ? 2 : 1;
  }
  for (int axis = 0; axis < stage->spatial_count; axis++)
    if (votes[axis] > votes[best] && votes[axis] > 1) best = axis;
  return best;
}

static void choose_layout(tk_graph *g, tk_node *node, tk_map *reordered) {
  tk_stage stage = tk_stage_of(g->arena, node->op);
  MlirValue old = TK_AT(stage.outputs, 0);
  TK_EACH (edge, node->reads)
    if (edge == tk_edge_of(g, old)) return;
  if (stage.spatial_count < 2 || stage.outputs.count > 1 || node->is_fixed ||
      tk_is_ordered(node->op))
    return;
  tk_edge *result = tk_own_result(g, node);
  bool is_free = result && is_only_loaded(g, node, old);
  if (!is_free && !node->is_product) return;
  int axis =
      node->is_product ? axis_for_product(g, node) : axis_of_inputs(g, node, &stage, reordered);
  if (axis < 0 || axis == stage.spatial_count - 1) return;
  MlirValue ordered = move_axis_last(g->b, &stage, axis);
  if (!is_free) {
    copy_back(g, &stage, ordered, axis);
    return;
  }
  redirect_loads(g->b, old, ordered, axis);
  tk_replace_root(g, result, ordered);
  tk_map_put(g->arena, reordered, result, result);
}

static bool choose_layouts(tk_run *run, MlirOperation function) {
  tk_graphs graphs = run->target.backend == TK_CPU ? tk_graphs_of(run, function) : (tk_graphs){0};
  tk_map reordered = {0};
  if (graphs.count == 0) return true;
  // A temporary can be reordered only if no view of it is left.
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage) tk_fold_loads(g, node, tk_plain_loads(g, node), TK_MULTIPLYING);
  tk_erase_unused_values(&run->builder, function);
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage) choose_layout(g, node, &reordered);
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage) tk_separate_indices(g, node, tk_plain_loads(g, node));
  tk_erase_unused_values(&run->builder, function);
  return true;
}

const tk_pass tk_choose_layouts_pass = {
    .name = "tk-choose-layouts",
    .summary = "Order the dimensions of temporaries, so that convolutions run channels-last",
    .default_target = "cpu",
    .on_function = choose_layouts};
