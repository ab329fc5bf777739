#include "passes/graph/block_sums.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/auto/structure.h"
#include "passes/graph/codes.h"

enum { MOST_TERMS = 64, MOST_WORK = 128, LEAST_ROWS = 16 };  // work is a term's instructions

static bool is_short(tk_graph *g, const tk_stage *stage) {
  int64_t terms = 1;
  for (int axis = stage->spatial_count; axis < stage->axis_count; axis++) {
    tk_extent extent = tk_extent_of_axis(g->arena, stage, axis);
    if (extent.value.ptr || extent.constant < 1) return false;
    terms = tk_saturating_mul(terms, extent.constant);
  }
  return terms <= MOST_TERMS && tk_cost_of(g->arena, stage->op) <= MOST_WORK;
}

// Whether each iteration of the reader loads another element.
static bool sweeps(tk_graph *g, const tk_stage *reader, MlirOperation load) {
  tk_axis_set seen = 0;
  tk_values indices = tk_operands(g->arena, load, 1);
  TK_EACH (index, indices)
    if (tk_axis_number(reader, index) >= 0) seen |= tk_only(tk_axis_number(reader, index));
  return seen == tk_only(reader->axis_count) - 1;
}

MlirOperation tk_load_of_block_sum(tk_graph *g, const tk_node *node) {
  MlirOperation none = {0};
  const tk_edge *result = tk_own_result(g, node);
  if (g->target->backend != TK_CPU || !result || result->readers.count != 1) return none;
  const tk_node *reader = TK_AT(result->readers, 0);
  if (!reader->op.ptr) return none;
  tk_ops loads = tk_loads_in(g, reader, result);
  if (!reader->is_stage || loads.count != 1 || (node->is_fixed && !reader->is_fixed) ||
      tk_overwriter(node, reader->position, NULL))
    return none;
  MlirOperation load = TK_AT(loads, 0);
  tk_stage own = tk_stage_of(g->arena, node->op), outer = tk_stage_of(g->arena, reader->op);
  bool fits = tk_is(load, "memref.load") && tk_same(tk_operand(load, 0), result->root) &&
              own.reduction == TK_REDUCE_ADD && !own.onto && outer.reduction == TK_REDUCE_ADD &&
              outer.axis_count < TK_MOST_AXES &&
              mlirTypeIsAFloat(tk_element_type(TK_AT(outer.outputs, 0))) &&
              tk_parent(load).ptr == reader->op.ptr && is_short(g, &own) && sweeps(g, &outer, load);
  return fits ? load : none;
}

tk_block_terms tk_terms_of_block(tk_builder *b, const tk_stage *stage, MlirOperation load, int axis,
                                 int64_t extent) {
  tk_block_terms terms = {0};
  TK_PUSH(b->arena, terms, tk_operands(b->arena, load, 1));
  for (int own = stage->spatial_count; own < stage->axis_count; own++) {
    int64_t trips = own == axis ? extent : tk_extent_of_axis(b->arena, stage, own).constant;
    tk_block_terms longer = {0};
    TK_EACH (outer, terms)
      for (int64_t i = 0; i < trips; i++)
        TK_PUSH(b->arena, longer, tk_join(b, outer, TK_VALUES(arith_index(b, i))));
    terms = longer;
  }
  return terms;
}

static bool has_many_rows(tk_graph *g, const tk_stage *stage) {
  MlirOperation codes = tk_find(stage->op, tk_loads_code);
  if (!codes.ptr) return false;
  tk_axis_set own = tk_axes_behind(g->arena, stage, tk_result(codes, 0));
  int64_t rows = 1;
  for (int axis = 0; axis < stage->spatial_count; axis++) {
    tk_extent extent = tk_extent_of_axis(g->arena, stage, axis);
    if (!(own & tk_only(axis)) && !extent.value.ptr)
      rows = tk_saturating_mul(rows, extent.constant);
  }
  return rows >= LEAST_ROWS;
}

void tk_inline_block_sum(tk_graph *g, tk_node *node) {
  tk_builder *b = g->b;
  MlirOperation load = tk_load_of_block_sum(g, node);
  tk_stage stage = tk_stage_of(g->arena, node->op);
  if (!load.ptr || !mlirTypeIsAF32(tk_type(tk_result(load, 0))) || !has_many_rows(g, &stage))
    return;
  tk_move_before(b, load);
  MlirValue sum = arith_zero(b, tk_type(tk_result(load, 0)));
  tk_block_terms terms = tk_terms_of_block(b, &stage, load, -1, 0);
  TK_EACH (axes, terms) {
    tk_map map = {0};
    TK_EACH (index, axes) tk_map_value(b, &map, tk_axis_index(&stage, index_at), index);
    sum = tk_binary(b, "arith.addf", sum, tk_clone_block(b, tk_body(node->op), &map).items[0]);
  }
  TK_EACH (edge, node->reads) tk_add_read(g, TK_AT(tk_own_result(g, node)->readers, 0), edge);
  mlirValueReplaceAllUsesOfWith(tk_result(load, 0), sum);
  tk_erase(b, load);
  tk_erase(b, node->op);
  node->op = (MlirOperation){0};
}
