// Stores a math function that a reduction and the stage after it both compute. The two share rows,
// so on a CPU the new temporary holds one slab at a time, in the cache.
//   sum[r] = sum of exp(X[r, c]);  Y[r, c] = exp(X[r, c]) / sum[r]
//     =>  E[r, c] = exp(X[r, c]);  sum[r] = sum of E[r, c];  Y[r, c] = E[r, c] / sum[r]
#include "passes/analysis/extent.h"
#include "passes/analysis/invariants.h"
#include "passes/analysis/values.h"
#include "passes/graph/graph.h"
#include "passes/passes.h"

enum { MOST_STEPS = 64 };  // of a comparison

typedef struct {
  tk_arena *arena;
  tk_stage first, second;
  int axis_for[TK_MOST_AXES];  // the first's, for each of the second's; or -1
  tk_axis_set taken;           // of the first's
  int steps;
} match;

static bool match_axes(match *m, int first, int second) {
  if (m->axis_for[second] >= 0 || m->taken & tk_only(first)) return m->axis_for[second] == first;
  m->axis_for[second] = first;
  m->taken |= tk_only(first);
  return tk_same_extent(tk_extent_of_axis(m->arena, &m->first, first),
                        tk_extent_of_axis(m->arena, &m->second, second));
}

static bool are_alike(match *m, MlirValue x, MlirValue y) {
  if (tk_same(x, y)) return true;
  int first = tk_axis_number(&m->first, x), second = tk_axis_number(&m->second, y);
  if (first >= 0 && second >= 0) return match_axes(m, first, second);
  MlirOperation p = tk_definer(x), q = tk_definer(y);
  if (!p.ptr || !q.ptr || ++m->steps > MOST_STEPS || tk_parent(p).ptr != m->first.op.ptr ||
      tk_parent(q).ptr != m->second.op.ptr || !tk_is(p, tk_name(q)) || tk_region_count(p) ||
      tk_result_count(p) != 1 || !(tk_has_no_effects(p) || tk_is(p, "memref.load")) ||
      !tk_same_type(tk_type(x), tk_type(y)) || tk_operand_count(p) != tk_operand_count(q) ||
      !tk_have_same_attributes(p, q))
    return false;
  for (int i = 0; i < tk_operand_count(p); i++)
    if (!are_alike(m, tk_operand(p, i), tk_operand(q, i))) return false;
  return true;
}

// These take a dozen instructions or more.
static bool is_costly(MlirOperation op) {
  static const char *const names[] = {"math.exp",   "math.exp2", "math.expm1", "math.log",
                                      "math.log1p", "math.tanh", "math.erf",   "math.powf"};
  for (int i = 0; i < TK_COUNT(names); i++)
    if (tk_is(op, names[i])) return !tk_lanes(tk_type(tk_result(op, 0)));
  return false;
}

static void store(tk_graph *g, const match *m, MlirValue first, MlirValue second) {
  tk_builder *b = g->b;
  tk_values extents = {0}, indices = {0};
  tk_move_before(b, m->first.op);
  for (int axis = 0; axis < m->second.axis_count; axis++) {
    TK_PUSH(g->arena, extents,
            tk_emit_extent(b, tk_extent_of_axis(g->arena, &m->first, m->axis_for[axis])));
    TK_PUSH(g->arena, indices, tk_axis_index(&m->first, m->axis_for[axis]));
  }
  MlirValue stored = tk_alloc(b, NULL, tk_type(first), extents);
  MlirOperation stage = tk_compute(b, tk_free_stage_name(g, m->first.op, "terms"),
                                   TK_VALUES(stored), TK_NO_VALUES, (MlirOperation){0});
  tk_map axes = {0};
  TK_EACH (index, indices) tk_map_value(b, &axes, index, tk_argument(tk_body(stage), index_at));
  tk_yield(b, TK_VALUES(tk_recompute(b, first, m->first.op, &axes)));
  tk_move_before(b, tk_definer(first));
  mlirValueReplaceAllUsesOfWith(first, memref_load(b, stored, indices));
  tk_move_before(b, tk_definer(second));
  mlirValueReplaceAllUsesOfWith(
      second, memref_load(b, stored, tk_arguments(g->arena, tk_body(m->second.op), 0)));
}

// The value must vary with every axis, or a loop would compute it less often than the stage would.
static void store_one_repeat(tk_graph *g, const tk_stage *first, const tk_stage *second) {
  TK_EACH_OP (x, tk_body(first->op))
    TK_EACH_OP (y, tk_body(second->op)) {
      if (!is_costly(x)) break;
      match m = {g->arena, *first, *second};
      for (int axis = 0; axis < TK_MOST_AXES; axis++) m.axis_for[axis] = -1;
      if (!is_costly(y) || !are_alike(&m, tk_result(x, 0), tk_result(y, 0)) ||
          m.taken != tk_only(first->axis_count) - 1)
        continue;
      store(g, &m, tk_result(x, 0), tk_result(y, 0));
      return;
    }
}

static void consider(tk_graph *g, const tk_node *node) {
  const tk_edge *result = tk_own_result(g, node);
  if (!result || result->readers.count != 1 || node->is_product) return;
  const tk_node *reader = TK_AT(result->readers, 0);
  if (!reader->is_stage || tk_overwriter(node, reader->position - 1, NULL)) return;
  tk_stage first = tk_stage_of(g->arena, node->op), second = tk_stage_of(g->arena, reader->op);
  if (first.reduction != TK_ELEMENTWISE && second.reduction == TK_ELEMENTWISE &&
      first.spatial_count && first.axis_count == second.axis_count &&
      first.axis_count < TK_MOST_AXES)
    store_one_repeat(g, &first, &second);
}

static bool store_repeats(tk_run *run, MlirOperation function) {
  tk_graphs graphs = run->target.backend == TK_CPU ? tk_graphs_of(run, function) : (tk_graphs){0};
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes)
      if (node->is_stage) consider(g, node);
  if (graphs.count) tk_erase_unused_values(&run->builder, function);
  return true;
}

const tk_pass tk_store_repeats_pass = {
    .name = "tk-store-repeats",
    .summary = "Store a math function that a reduction and the stage after it both compute",
    .default_target = "cpu",
    .on_function = store_repeats};
