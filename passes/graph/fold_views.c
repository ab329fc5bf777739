// Sees through views, so that stages meet in one shape however their source spelled it. Axes of
// extent 1 go, a stage takes the shape of the one that it reads, and loads pass the views.
//   P[128, 384] = ...;  V = expand P to 1x128x12x32;  Y[b, t, h, d] = V[b, t, h, d] + 1
//     =>  Y[t, c] = P[t, c] + 1
#include "dialect/order.h"
#include "passes/analysis/values.h"
#include "passes/graph/domains.h"
#include "passes/passes.h"

// The load of a temporary through a reshape, and of those the one that was produced last.
static MlirOperation leading_load(tk_graph *g, const tk_node *node, const tk_node **producer) {
  tk_ops loads = tk_plain_loads(g, node);
  MlirOperation found = {0};
  TK_EACH (load, loads) {
    MlirValue memref = tk_operand(load, 0);
    if (!tk_is_view(tk_definer(memref)) || !tk_is_whole_and_packed(g, memref)) continue;
    const tk_node *own = tk_producer_of(g, tk_edge_of(g, memref));
    if (!own || (found.ptr && own->position < (*producer)->position)) continue;
    found = load;
    *producer = own;
  }
  return found;
}

// The spatial axis that is the load's index in a dimension, and sweeps all of it; or -1.
static int axis_at(tk_graph *g, const tk_stage *stage, MlirOperation load, int64_t dimension) {
  int axis = tk_axis_number(stage, tk_operand(load, 1 + (int)dimension));
  if (axis < 0 || axis >= stage->spatial_count) return -1;
  tk_length own = tk_lengths_of(g, TK_AT(stage->outputs, 0)).items[axis];
  return tk_same_length(g, own, tk_lengths_of(g, tk_operand(load, 0)).items[dimension]) ? axis : -1;
}

static int next_long_axis(tk_lengths shape, int axis) {
  do axis++;
  while (axis < shape.count && tk_is_unit(TK_AT(shape, axis)));
  return axis;
}

// Where other loads take the axes apart, each row pays for a division. No lane does.
static bool can_merge(tk_graph *g, const tk_stage *stage, int outer, int inner) {
  tk_lengths shape = tk_lengths_of(g, TK_AT(stage->outputs, 0));
  if (outer < 0 || inner != next_long_axis(shape, outer)) return false;
  return tk_axes_run_together(g, stage, outer, inner) ||
         (stage->reduction == TK_ELEMENTWISE && next_long_axis(shape, inner) < shape.count);
}

// The axes that run through one dimension of the producer's result with the axis before them.
static tk_axis_set axes_to_merge(tk_graph *g, const tk_stage *stage, MlirOperation load,
                                 tk_run_pairs pairs) {
  tk_axis_set joined = 0;
  TK_EACH (pair, pairs) {
    tk_axis_set own = 0;
    bool fits = pair.to.count == 1;
    for (int i = 1; fits && i < pair.from.count; i++) {
      int inner = axis_at(g, stage, load, TK_AT(pair.from, i));
      fits = can_merge(g, stage, axis_at(g, stage, load, TK_AT(pair.from, i - 1)), inner);
      if (fits) own |= tk_only(inner);
    }
    if (fits) joined |= own;
  }
  return joined;
}

// An epilogue has to have its product's shape, even if that is the finer one.
static bool wants_finer_shape(tk_graph *g, const tk_stage *stage, MlirOperation load,
                              const tk_node *producer, tk_run_pairs pairs) {
  bool is_finer = stage->reduction == TK_ELEMENTWISE &&
                  (producer->is_product || producer->is_epilogue) &&
                  tk_loads_own_position(stage, load) &&
                  tk_same_lengths(g, tk_lengths_of(g, tk_operand(load, 0)),
                                  tk_lengths_of(g, TK_AT(stage->outputs, 0)));
  TK_EACH (pair, pairs) is_finer &= pair.from.count == 1;
  return is_finer;
}

static tk_lengths choose_shape(tk_graph *g, const tk_node *node, const tk_stage *stage) {
  const tk_node *producer = NULL;
  MlirOperation load = leading_load(g, node, &producer);
  tk_axis_set joined = 0;
  tk_run_pairs pairs;
  if (load.ptr) {
    tk_lengths source = tk_lengths_of(g, tk_root_buffer(tk_operand(load, 0)));
    if (tk_pair_runs(g, tk_lengths_of(g, tk_operand(load, 0)), source, &pairs)) {
      if (wants_finer_shape(g, stage, load, producer, pairs)) return source;
      joined = axes_to_merge(g, stage, load, pairs);
    }
  }
  tk_move_before(g->b, node->op);
  return tk_merged_shape(g, stage, joined);
}

// One stays, if all have extent 1: a sum of one term is not quite that term, if it is -0.
static void drop_unit_reductions(tk_graph *g, MlirOperation op) {
  tk_stage stage = tk_stage_of(g->arena, op);
  tk_values operands = tk_join(g->b, stage.outputs, TK_NO_VALUES);
  tk_integers literals = {0};
  int next = 0;
  TK_EACH (literal, stage.reduction_literals) {
    MlirValue value =
        literal == TK_DYNAMIC ? TK_AT(stage.reduction_values, next++) : (MlirValue){0};
    bool is_needed = literals.count == 0 && literal_at == stage.reduction_literals.count - 1;
    if (is_needed || (literal != 1 && !tk_is_constant_equal(value, 1))) {
      TK_PUSH(g->arena, literals, literal);
      if (value.ptr) TK_PUSH(g->arena, operands, value);
      continue;
    }
    int axis = stage.spatial_count + literals.count;
    tk_move_before(g->b, op);
    mlirValueReplaceAllUsesOfWith(tk_axis_index(&stage, axis), arith_index(g->b, 0));
    mlirBlockEraseArgument(tk_body(op), (unsigned)axis);
  }
  if (literals.count == stage.reduction_literals.count) return;
  operands = tk_join(g->b, operands, stage.initial);
  mlirOperationSetOperands(op, operands.count, operands.items);
  tk_set(op, "extents", mlirDenseI64ArrayGet(g->b->context, literals.count, literals.items));
}

// A scan or a fold keeps its axes apart, and loses only those of extent 1 that it does not go
// along.
static void drop_unit_rows(tk_graph *g, tk_node *node, const tk_stage *stage, tk_order order) {
  tk_lengths old = tk_lengths_of(g, TK_AT(stage->outputs, 0)), shape = tk_merged_shape(g, stage, 0);
  if (shape.count == old.count || tk_is_unit(TK_AT(old, order.axis))) return;
  for (int axis = order.axis - 1; axis >= 0; axis--) order.axis -= tk_is_unit(TK_AT(old, axis));
  tk_reshape_stage(g, node, shape);
  tk_set_order(node->op, order);
}

static void fold_stage(tk_graph *g, tk_node *node) {
  drop_unit_reductions(g, node->op);
  tk_fold_loads(g, node, tk_plain_loads(g, node), TK_NO_ARITHMETIC);
  tk_stage stage = tk_stage_of(g->arena, node->op);
  tk_order order = tk_order_of(node->op);
  bool can_reshape = tk_can_reshape_stage(g, node);
  if (can_reshape && order.keeps_all) {
    drop_unit_rows(g, node, &stage, order);
  } else if (can_reshape) {
    tk_lengths shape = choose_shape(g, node, &stage);
    if (!tk_same_lengths(g, shape, tk_lengths_of(g, TK_AT(stage.outputs, 0))))
      tk_reshape_stage(g, node, shape);
  }
  tk_ops loads = tk_plain_loads(g, node);
  tk_fold_loads(g, node, loads, TK_MULTIPLYING);
  tk_separate_indices(g, node, loads);
  node->is_epilogue = tk_follows_product(g, node);
}

static bool fold_views(tk_run *run, MlirOperation function) {
  tk_graphs graphs = tk_graphs_of(run, function);
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage) fold_stage(g, node);
  if (graphs.count) tk_erase_unused_values(&run->builder, function);
  return true;
}

const tk_pass tk_fold_views_pass = {
    .name = "tk-fold-views",
    .summary = "See through views, and give stages the shapes of the stages that they read",
    .on_function = fold_views};
