// Moves what a stage computes from weights alone into a stage of its own, which then runs once for
// all calls. Weights that the stage would have to gather are copied into the order that it reads.
//   Y[y, x, c] = X[y, x, c] * rsqrt(V[c] + e)  =>  S[c] = rsqrt(V[c] + e);  Y = X[y, x, c] * S[c]
// A product's operand is left to its schedule, which packs it.
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"
#include "passes/auto/structure.h"
#include "passes/graph/graph.h"
#include "passes/passes.h"

// What is known of a value in a stage's body.
typedef struct {
  bool is_fixed, loads;
  bool gains;  // it takes arithmetic, or a gather
  tk_axis_set axes;
} facts;

typedef struct {
  tk_graph *g;
  tk_stage stage;
  tk_map known;
} folder;

static facts facts_of(const folder *f, MlirValue value) {
  const facts *found = tk_map_get(&f->known, value.ptr);
  if (found) return *found;
  int axis = tk_axis_number(&f->stage, value);
  if (axis >= 0)
    return (facts){!tk_extent_of_axis(f->g->arena, &f->stage, axis).value.ptr,
                   .axes = tk_only(axis)};
  if (tk_is_memref(value))
    return (facts){tk_edge_of(f->g, value)->is_fixed && !tk_defined_inside(value, f->stage.op) &&
                   (!tk_is_view(tk_definer(value)) || tk_operand_count(tk_definer(value)) == 1)};
  return (facts){tk_is(tk_definer(value), "arith.constant")};
}

// Whether lanes along the stage's last axis would be scattered, and those of no reduction would
// not.
static bool gathers(const folder *f, MlirOperation load) {
  int count = tk_operand_count(load);
  if (f->g->target->backend != TK_CPU || f->stage.spatial_count < 2) return false;
  MlirValue lanes = tk_axis_index(&f->stage, f->stage.spatial_count - 1);
  int position = tk_position(tk_operands(f->g->arena, load, 1), lanes);
  return position >= 0 && position < count - 2;
}

static void study(folder *f, MlirOperation op) {
  bool is_load = tk_is(op, "memref.load");
  facts *own = TK_NEW(f->g->arena, facts, 1);
  *own = (facts){!tk_region_count(op) && (is_load || tk_has_no_effects(op)), is_load};
  for (int i = 0; i < tk_operand_count(op); i++) {
    facts input = facts_of(f, tk_operand(op, i));
    *own = (facts){own->is_fixed && input.is_fixed, own->loads || input.loads,
                   own->gains || input.gains, own->axes | input.axes};
  }
  for (int i = 0; i < tk_result_count(op); i++) {
    MlirValue result = tk_result(op, i);
    own->gains |= is_load ? gathers(f, op) : own->loads && tk_cost_of(f->g->arena, op) > 1;
    tk_map_put(f->g->arena, &f->known, result.ptr, own);
  }
}

// The value's axes in the order of its new dimensions: the stage's lanes last.
static tk_integers order_axes(const folder *f, tk_axis_set axes) {
  tk_integers order = {0};
  int lanes = f->stage.spatial_count - 1;
  for (int axis = 0; axis < f->stage.axis_count; axis++)
    if (axes & tk_only(axis) && axis != lanes) TK_PUSH(f->g->arena, order, axis);
  if (lanes >= 0 && axes & tk_only(lanes)) TK_PUSH(f->g->arena, order, lanes);
  return order;
}

static void move_out(folder *f, MlirValue value, tk_axis_set axes) {
  tk_builder *b = f->g->b;
  tk_integers order = order_axes(f, axes);
  tk_values extents = {0}, indices = {0};
  tk_move_before(b, f->stage.op);
  TK_EACH (axis, order) {
    TK_PUSH(b->arena, extents,
            tk_emit_extent(b, tk_extent_of_axis(b->arena, &f->stage, (int)axis)));
    TK_PUSH(b->arena, indices, tk_axis_index(&f->stage, (int)axis));
  }
  MlirValue table = tk_alloc(b, NULL, tk_type(value), extents);
  MlirOperation stage = tk_compute(b, tk_free_stage_name(f->g, f->stage.op, "folded"),
                                   TK_VALUES(table), TK_NO_VALUES, (MlirOperation){0});
  tk_map map = {0};
  TK_EACH (index, indices) tk_map_value(b, &map, index, tk_argument(tk_body(stage), index_at));
  tk_yield(b, TK_VALUES(tk_recompute(b, value, f->stage.op, &map)));
  tk_move_after_value(b, value);
  mlirValueReplaceAllUsesOfWith(value, memref_load(b, table, indices));
}

static bool has_varying_user(const folder *f, MlirValue value) {
  tk_ops users = tk_users(f->g->arena, value);
  TK_EACH (user, users)
    if (!tk_result_count(user) || !facts_of(f, tk_result(user, 0)).is_fixed) return true;
  return false;
}

// A stage with no iteration loads nothing, and has not been checked for what it would load.
static bool is_safe(const folder *f, MlirValue value) {
  bool is_plain = true;
  tk_values sources = tk_sources(f->g->arena, value);
  TK_EACH (source, sources)
    is_plain &=
        !tk_is(tk_definer(source), "memref.load") || tk_loads_within_bounds(tk_definer(source));
  return is_plain;
}

static void fold_stage(tk_graph *g, const tk_node *node) {
  folder f = {g, tk_stage_of(g->arena, node->op)};
  if (f.stage.axis_count >= TK_MOST_AXES) return;
  tk_values values = {0};
  TK_EACH_OP (op, tk_body(node->op)) {
    study(&f, op);
    if (tk_result_count(op) == 1) TK_PUSH(g->arena, values, tk_result(op, 0));
  }
  tk_values chosen = {0};
  TK_EACH (value, values) {
    facts own = facts_of(&f, value);
    if (own.is_fixed && own.gains && !tk_is_index(value) && !tk_lanes(tk_type(value)) &&
        has_varying_user(&f, value) && own.axes != tk_only(f.stage.axis_count) - 1 &&
        is_safe(&f, value))
      TK_PUSH(g->arena, chosen, value);
  }
  // Last first, so that none is made from the table of another.
  for (int i = chosen.count - 1; i >= 0; i--)
    move_out(&f, TK_AT(chosen, i), facts_of(&f, TK_AT(chosen, i)).axes);
}

static bool fold_constants(tk_run *run, MlirOperation function) {
  tk_graphs graphs = tk_graphs_of(run, function);
  TK_EACH (g, graphs)
    TK_EACH (node, g->nodes) {
      bool has_weights = false;
      TK_EACH (edge, node->reads) has_weights |= edge->is_fixed;
      if (has_weights && node->is_stage && !node->is_fixed && !node->is_product)
        fold_stage(g, node);
    }
  if (graphs.count) tk_erase_unused_values(&run->builder, function);
  return true;
}

const tk_pass tk_fold_constants_pass = {.name = "tk-fold-constants",
                                        .summary =
                                            "Give what depends only on weights a stage of its own",
                                        .on_function = fold_constants};
