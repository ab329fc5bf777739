// An attention may find each row's maximum and sum in one stage, with a combiner that rescales.
// That is the running softmax which tk.online writes for itself, so it becomes plain stages again.
//   top, sum = reduce (x, y) init(lowest, 0) by  new = max(a, b);
//                                                p * exp(a - new) + q * exp(b - new)
//     =>  top = max(lowest, max of x);  sum = sum of y * exp(x - top)
#include "passes/analysis/extent.h"
#include "passes/analysis/masks.h"
#include "passes/analysis/values.h"
#include "passes/auto/chains.h"
#include "passes/auto/neighbours.h"
#include "passes/graph/graph.h"
#include "passes/passes.h"

// The operand beside `known`, if the value is a commutative op of that name on it; else null.
static MlirValue other_operand(MlirValue value, const char *name, MlirValue known) {
  MlirOperation op = tk_definer(value);
  for (int side = 0; side < 2 && tk_is(op, name); side++)
    if (tk_same(tk_operand(op, side), known)) return tk_operand(op, !side);
  return (MlirValue){0};
}

static bool is_rescaled(MlirValue value, MlirValue sum, MlirValue old, MlirValue new) {
  MlirValue factor = other_operand(value, "arith.mulf", sum);
  if (!factor.ptr || !tk_is(tk_definer(factor), "math.exp")) return false;
  MlirOperation gap = tk_definer(tk_operand(tk_definer(factor), 0));
  return tk_is(gap, "arith.subf") && tk_same(tk_operand(gap, 0), old) &&
         tk_same(tk_operand(gap, 1), new);
}

// Whether the output `top` is the maximum, and the other one the sum.
static bool is_running_softmax(const tk_stage *stage, int top) {
  MlirOperation yield = mlirBlockGetTerminator(stage->combiner);
  MlirValue tops[2], sums[2], new = tk_operand(yield, top);
  for (int side = 0; side < 2; side++) {
    tops[side] = tk_argument(stage->combiner, 2 * side + top);
    sums[side] = tk_argument(stage->combiner, 2 * side + !top);
  }
  MlirOperation both = tk_definer(tk_operand(yield, !top));
  if (!tk_same(other_operand(new, "arith.maximumf", tops[0]), tops[1]) ||
      !tk_is(both, "arith.addf") || !tk_is_identity("add", TK_AT(stage->initial, !top)))
    return false;
  for (int first = 0; first < 2; first++)
    if (is_rescaled(tk_operand(both, first), sums[0], tops[0], new) &&
        is_rescaled(tk_operand(both, !first), sums[1], tops[1], new))
      return true;
  return false;
}

// Leaves the cursor at the end of a copy of the stage's body, and returns what that yields.
static tk_values open_copy(tk_graph *g, const tk_stage *stage, MlirValue output, const char *kind) {
  tk_builder *b = g->b;
  tk_values extents = {0};
  tk_move_before(b, stage->op);
  for (int axis = stage->spatial_count; axis < stage->axis_count; axis++)
    TK_PUSH(g->arena, extents, tk_emit_extent(b, tk_extent_of_axis(g->arena, stage, axis)));
  MlirOperation op =
      tk_compute(b, tk_free_stage_name(g, stage->op, kind), TK_VALUES(output), extents, stage->op);
  tk_set(op, "reduce", tk_string_attr(b->context, kind));
  tk_map axes = {0};
  for (int axis = 0; axis < stage->axis_count; axis++)
    tk_map_value(b, &axes, tk_axis_index(stage, axis), tk_argument(tk_body(op), axis));
  return tk_clone_block(b, tk_body(stage->op), &axes);
}

static MlirValue load_own_row(tk_builder *b, MlirValue buffer) {
  tk_values axes = tk_arguments(b->arena, b->at.block, 0);
  axes.count = tk_rank(buffer);
  return memref_load(b, buffer, axes);
}

static void split(tk_graph *g, const tk_stage *stage, int top) {
  tk_builder *b = g->b;
  MlirValue tops = TK_AT(stage->outputs, top);
  tk_move_before(b, stage->op);
  MlirValue maxima = tk_alloc(b, NULL, tk_element_type(tops), tk_emit_extents(b, tops));
  tk_values terms = open_copy(g, stage, maxima, "max");
  tk_yield(b, TK_VALUES(TK_AT(terms, top)));

  tk_move_before(b, stage->op);
  tk_compute(b, tk_attribute(stage->op, "name"), TK_VALUES(tops), TK_NO_VALUES, (MlirOperation){0});
  MlirValue value = load_own_row(b, maxima);
  tk_yield(b, TK_VALUES(tk_binary(b, "arith.maximumf", value, TK_AT(stage->initial, top))));

  terms = open_copy(g, stage, TK_AT(stage->outputs, !top), "add");
  value = tk_binary(b, "arith.subf", TK_AT(terms, top), load_own_row(b, tops));
  value = TK_VALUE(b, tk_type(value), "math.exp", TK_VALUES(value));
  tk_yield(b, TK_VALUES(tk_binary(b, "arith.mulf", TK_AT(terms, !top), value)));
  tk_erase(b, stage->op);
}

static int top_of(tk_graph *g, const tk_stage *stage) {
  if (!stage->combiner.ptr || stage->outputs.count != 2 || stage->onto ||
      tk_operand_count(mlirBlockGetTerminator(tk_body(stage->op))) != 2)
    return -1;
  TK_EACH (output, stage->outputs)
    if (!tk_is_own_temporary(g->arena, output, stage->op) || tk_bit_width(tk_type(output)) < 32)
      return -1;
  return is_running_softmax(stage, 0) ? 0 : is_running_softmax(stage, 1) ? 1 : -1;
}

// Whether it stands between two products.
static bool is_in_attention(tk_graph *g, const tk_node *node) {
  TK_EACH (reader, g->nodes) {
    if (reader->position <= node->position || !reader->is_stage || !tk_has(reader->op, "extents"))
      continue;
    tk_links links = tk_links_of(g->arena, reader->op);
    TK_EACH (link, links)
      if (link.stage.op.ptr == node->op.ptr) return tk_is_first_product(TK_AT(links, 0));
    if (reader->position > node->position + TK_MOST_STAGES_TOGETHER) break;
  }
  return false;
}

static bool split_softmax(tk_run *run, MlirOperation function) {
  tk_ops stages = tk_collect(run->builder.arena, function, "tk.compute");
  bool has_combiners = false;
  TK_EACH (stage, stages) has_combiners |= tk_block(stage, 1).ptr != NULL;
  tk_graphs graphs = has_combiners ? tk_graphs_of(run, function) : (tk_graphs){0};
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes) {
      if (!node->is_stage) continue;
      tk_stage stage = tk_stage_of(g->arena, node->op);
      int top = top_of(g, &stage);
      if (top >= 0 && is_in_attention(g, node)) split(g, &stage, top);
    }
  return true;
}

const tk_pass tk_split_softmax_pass = {
    .name = "tk-split-softmax",
    .summary = "Write an attention's running softmax as a maximum and a sum",
    .on_function = split_softmax};
