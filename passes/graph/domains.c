#include "passes/graph/domains.h"

bool tk_can_reshape_stage(tk_graph *g, const tk_node *node) {
  tk_stage stage = tk_stage_of(g->arena, node->op);
  TK_EACH (written, node->writes)
    TK_EACH (read, node->reads)
      if (read == written) return false;
  tk_lengths shape = tk_lengths_of(g, TK_AT(stage.outputs, 0));
  TK_EACH (output, stage.outputs)
    if (!tk_is_whole_and_packed(g, output) || !tk_same_lengths(g, shape, tk_lengths_of(g, output)))
      return false;
  // Merged axes are matched with the old ones by their products.
  tk_polynomial count = tk_polynomial_number(g->arena, 1);
  TK_EACH (length, shape) count = tk_polynomial_mul(g->arena, count, length.value);
  tk_run_pairs pairs;
  return stage.axis_count < TK_MOST_AXES && !count.is_too_large &&
         tk_pair_runs(g, shape, shape, &pairs);
}

static int count_of(tk_values values, MlirValue value) {
  int count = 0;
  TK_EACH (other, values) count += tk_same(other, value);
  return count;
}

static bool takes_side_by_side(tk_graph *g, MlirOperation load, MlirValue outer, MlirValue inner,
                               tk_length length) {
  if (!tk_is(load, "memref.load") || !tk_is_whole_and_packed(g, tk_operand(load, 0))) return false;
  tk_values indices = tk_operands(g->arena, load, 1);
  tk_lengths shape = tk_lengths_of(g, tk_operand(load, 0));
  if (count_of(indices, outer) != 1 || count_of(indices, inner) != 1) return false;
  int first = tk_position(indices, outer), next = first + 1;
  while (next < shape.count && tk_is_unit(TK_AT(shape, next))) next++;
  return next == tk_position(indices, inner) && !tk_is_unit(TK_AT(shape, first)) &&
         tk_same_length(g, TK_AT(shape, next), length);
}

bool tk_axes_run_together(tk_graph *g, const tk_stage *stage, int outer, int inner) {
  tk_length length = tk_lengths_of(g, TK_AT(stage->outputs, 0)).items[inner];
  tk_values axes = TK_VALUES(tk_axis_index(stage, outer), tk_axis_index(stage, inner));
  TK_EACH (axis, axes) {
    tk_ops users = tk_users(g->arena, axis);
    TK_EACH (user, users)
      if (!takes_side_by_side(g, user, TK_AT(axes, 0), TK_AT(axes, 1), length)) return false;
  }
  return true;
}

tk_lengths tk_merged_shape(tk_graph *g, const tk_stage *stage, tk_axis_set joined) {
  tk_lengths old = tk_lengths_of(g, TK_AT(stage->outputs, 0)), shape = {0};
  TK_EACH (length, old) {
    if (tk_is_unit(length)) continue;
    if (joined & tk_only(length_at)) {
      length = tk_multiply_lengths(g, TK_AT(shape, shape.count - 1), length);
      shape.count--;
    }
    TK_PUSH(g->arena, shape, length);
  }
  return shape;
}

static bool is_first_user(tk_graph *g, MlirOperation stage, MlirValue temporary) {
  tk_ops users = tk_users(g->arena, temporary);
  TK_EACH (user, users)
    if (tk_parent(user).ptr == tk_parent(stage).ptr && mlirOperationIsBeforeInBlock(user, stage))
      return false;
  return true;
}

static MlirValue reshape_output(tk_graph *g, tk_node *node, MlirValue output, tk_lengths shape) {
  tk_builder *b = g->b;
  tk_edge *edge = tk_edge_of(g, output);
  tk_move_before(b, node->op);
  if (tk_producer_of(g, edge) != node || !is_first_user(g, node->op, output))
    return tk_reshape_view(g, output, shape);
  tk_values extents = {0};
  TK_EACH (length, shape) TK_PUSH(g->arena, extents, tk_emit_extent(b, length.extent));
  b->loc = tk_loc(tk_definer(output));
  tk_replace_root(g, edge, tk_alloc(b, NULL, tk_element_type(output), extents));
  mlirValueReplaceAllUsesOfWith(output, tk_reshaped_like(b, edge->root, tk_definer(output)));
  return edge->root;
}

void tk_reshape_stage(tk_graph *g, tk_node *node, tk_lengths shape) {
  tk_builder *b = g->b;
  tk_stage stage = tk_stage_of(g->arena, node->op);
  tk_lengths old = tk_lengths_of(g, TK_AT(stage.outputs, 0));
  MlirBlock body = tk_body(node->op);
  tk_values indices = {0};
  TK_EACH (output, stage.outputs)
    mlirOperationSetOperand(node->op, output_at, reshape_output(g, node, output, shape));
  for (int d = 0; d < shape.count; d++)
    TK_PUSH(g->arena, indices, mlirBlockInsertArgument(body, d, b->index_type, tk_loc(node->op)));
  b->loc = tk_loc(node->op);
  tk_move_to_start(b, body);
  bool fits = tk_reindex(g, node->op, shape, old, TK_DIVIDING, &indices);
  assert(fits);
  TK_EACH (index, indices) {
    mlirValueReplaceAllUsesOfWith(tk_argument(body, shape.count), index);
    mlirBlockEraseArgument(body, (unsigned)shape.count);
  }
}
