#include "passes/analysis/free_axes.h"

#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"

// What the branches around a load say. Each margin is >= 0 there.
typedef struct {
  TK_LIST(tk_linear) margins;
  tk_axis_set axes;  // that decide whether the load runs
} conditions;

static void add_margins(tk_arena *arena, conditions *c, MlirValue condition, int fuel) {
  MlirOperation op = tk_definer(condition);
  tk_linear margin;
  if (tk_is(op, "arith.andi") && fuel) {
    add_margins(arena, c, tk_operand(op, 0), fuel - 1);
    add_margins(arena, c, tk_operand(op, 1), fuel - 1);
  } else if (tk_inequality_of(arena, condition, &margin)) {
    TK_PUSH(arena, c->margins, margin);
  }
}

static conditions conditions_around(tk_arena *arena, const tk_stage *stage, MlirOperation load) {
  enum { DEEPEST = 8 };
  conditions c = {0};
  for (MlirOperation op = load; tk_parent(op).ptr != stage->op.ptr; op = tk_parent(op)) {
    MlirValue condition = tk_operand(tk_parent(op), 0);
    c.axes |= tk_axes_behind(arena, stage, condition);
    if (mlirOperationGetBlock(op).ptr == tk_body(tk_parent(op)).ptr)
      add_margins(arena, &c, condition, DEEPEST);
  }
  return c;
}

// Whether `bound` is below the extent.
static bool is_below(tk_arena *arena, tk_linear bound, tk_extent extent) {
  if (bound.terms.count == 0) return !extent.value.ptr && bound.constant < extent.constant;
  return bound.terms.count == 1 && bound.constant < 0 && TK_AT(bound.terms, 0).coefficient == 1 &&
         tk_same_extent(tk_extent_of_index(arena, TK_AT(bound.terms, 0).value), extent);
}

static bool is_tested(tk_arena *arena, conditions c, MlirValue index, tk_extent extent) {
  tk_linear form = tk_linear_of(arena, index);
  bool has_floor = false, has_ceiling = false;
  TK_EACH (margin, c.margins) {
    tk_linear floor = tk_linear_add(arena, form, -1, margin);
    has_floor |= floor.terms.count == 0 && floor.constant >= 0;
    has_ceiling |= is_below(arena, tk_linear_add(arena, form, 1, margin), extent);
  }
  return has_floor && has_ceiling && tk_is_tame(index);
}

// A temporary may yet shrink to the part that the stage's own iterations read.
static tk_axis_set axes_relied_on(tk_arena *arena, const tk_stage *stage, MlirOperation load) {
  MlirValue buffer = tk_operand(load, 0);
  conditions c = conditions_around(arena, stage, load);
  bool stays_whole = !tk_is(tk_definer(tk_root_buffer(buffer)), "tk.alloc");
  tk_axis_set axes = stays_whole ? 0 : c.axes;
  for (int d = 0; d < tk_rank(buffer); d++) {
    MlirValue index = tk_operand(load, 1 + d);
    tk_extent extent = tk_extent_of(arena, buffer, d);
    if (stays_whole && is_tested(arena, c, index, extent)) continue;
    int axis = tk_axis_number(stage, index);
    axes |= tk_axes_behind(arena, stage, index);
    // It may be in bounds only in those iterations in which the load runs.
    if (axis < 0 || !tk_same_extent(tk_extent_of_axis(arena, stage, axis), extent)) axes |= c.axes;
  }
  return axes;
}

tk_axis_set tk_free_axes(tk_arena *arena, const tk_stage *stage) {
  if (stage->axis_count > TK_MOST_AXES) return 0;
  tk_ops ops = tk_collect(arena, stage->op, NULL);
  TK_EACH (op, ops) {
    bool is_plain = !tk_region_count(op) && tk_has_no_effects(op) && !tk_is_view(op);
    if (!is_plain && !tk_is(op, "scf.if") && !tk_is(op, "memref.load") && !tk_is(op, "tk.yield"))
      return 0;
  }
  tk_axis_set axes = ~(tk_axis_set)0;
  TK_EACH (op, ops)
    if (tk_is(op, "memref.load")) axes &= ~axes_relied_on(arena, stage, op);
  return axes;
}
