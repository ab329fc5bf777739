// The GPU's rule for softmax and normalizations: stages that take the same rows in turn are one
// kernel. This file finds them, and gpu_row_kernels.c schedules them.
#include "passes/auto/gpu_rows.h"

#include "passes/analysis/extent.h"
#include "passes/auto/neighbours.h"

enum { MOST_REPEATED = 64 };  // the cost of an elementwise stage that its readers compute again

static bool is_free(const tk_plan *plan) { return plan->op.ptr && !plan->scheduled && !plan->at; }

// Whether the load's first indices are the stage's first axes.
static bool follows_axes(const tk_stage *stage, MlirOperation load, int count) {
  for (int axis = 0; axis < count; axis++)
    if (!tk_same(tk_operand(load, 1 + axis), tk_axis_index(stage, axis))) return false;
  return true;
}

static bool is_read_by_rows(tk_author *a, const tk_row_group *g, const tk_stage *stage) {
  bool is_read = false;
  TK_EACH (output, stage->outputs) {
    if (!tk_is_own_temporary(a->arena, output, stage->op)) return false;
    tk_ops users = tk_users(a->arena, output);
    TK_EACH (user, users) {
      bool follows = user.ptr == stage->op.ptr || tk_is(user, "tk.dim");
      TK_EACH (reader, g->stages) {
        tk_stage own = tk_stage_of(a->arena, reader->op);
        follows |= tk_contains(own.op, user) && tk_is(user, "memref.load") &&
                   follows_axes(&own, user, g->row_axes);
      }
      if (!follows) return false;
      is_read |= tk_is(user, "memref.load");
    }
  }
  return is_read;
}

static bool reduces_rows(tk_author *a, const tk_structure *s, int row_axes) {
  tk_contraction c;
  int last = s->stage.axis_count - 1;
  bool is_in_order = tk_row_axis(s) == last || (s->axes[last].adjacent && !s->axes[last].scattered);
  return s->stage.spatial_count == row_axes && is_in_order && !tk_is_contraction(a->arena, s, &c);
}

static bool can_join(tk_author *a, const tk_row_group *g, tk_plan *plan) {
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  if (s.stage.onto || s.stage.spatial_count < g->row_axes || s.stage.axis_count >= TK_MOST_AXES)
    return false;
  if (tk_reduces(&s) ? !reduces_rows(a, &s, g->row_axes) : s.cost > MOST_REPEATED) return false;
  tk_touches touches = tk_touches_in(a->arena, plan->op);
  tk_values results = tk_stage_of(a->arena, TK_AT(g->stages, g->stages.count - 1)->op).outputs;
  TK_EACH (touch, touches)
    TK_EACH (result, results)
      if (tk_same(tk_root_buffer(touch.memref), tk_root_buffer(result)) &&
          !(tk_is(touch.op, "memref.load") && tk_same(touch.memref, result) &&
            follows_axes(&s.stage, touch.op, g->row_axes)))
        return false;
  return is_read_by_rows(a, g, &s.stage);
}

// The last stage, and as many before it as can join it. The nearest reduction says what a row is.
static tk_row_group group_ending_at(tk_author *a, tk_plans plans, int last) {
  tk_row_group g = {{plans.items + last, 1, 0}};
  int earliest = last < TK_MOST_STAGES_TOGETHER ? 0 : last + 1 - TK_MOST_STAGES_TOGETHER;
  for (int i = last - 1; i >= earliest && !g.row_axes && is_free(TK_AT(plans, i)); i--)
    if (tk_has(TK_AT(plans, i)->op, "extents"))
      g.row_axes = tk_stage_of(a->arena, TK_AT(plans, i)->op).spatial_count;
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(plans, last));
  if (!g.row_axes || s.stage.axis_count <= g.row_axes || s.stage.axis_count >= TK_MOST_AXES ||
      (tk_reduces(&s) && !reduces_rows(a, &s, g.row_axes)))
    return (tk_row_group){0};
  int reductions = 0;
  for (int i = last - 1; i >= earliest && is_free(TK_AT(plans, i)); i--) {
    if (!tk_are_neighbours(TK_AT(plans, i), TK_AT(plans, i + 1)) ||
        !can_join(a, &g, TK_AT(plans, i)))
      break;
    g.stages = (tk_plans){plans.items + i, last - i + 1, 0};
    reductions += tk_has(TK_AT(plans, i)->op, "extents");
  }
  return reductions ? g : (tk_row_group){0};
}

// What is left are the reductions, the arithmetic on their results, and the last stage.
static void inline_whole_rows(tk_author *a, tk_row_group *g) {
  tk_plans left = {0};
  TK_EACH (plan, g->stages) {
    tk_stage stage = tk_stage_of(a->arena, plan->op);
    if (plan_at == g->stages.count - 1 || stage.spatial_count == g->row_axes ||
        !tk_try_inline(a, plan))
      TK_PUSH(a->arena, left, plan);
  }
  g->stages = left;
}

// --- Groups that their first stage leads ---------------------------------------------------------
//
// A stage that is placed before its reader may write only temporaries, and nothing may overwrite
// what it reads. One that is placed after has neither limit, but must read a result of those before
// it.

static bool is_written_by(tk_arena *arena, tk_plans stages, MlirValue buffer) {
  TK_EACH (plan, stages) {
    tk_values outputs = tk_stage_of(arena, plan->op).outputs;
    TK_EACH (output, outputs)
      if (tk_same(tk_root_buffer(output), tk_root_buffer(buffer))) return true;
  }
  return false;
}

static bool is_output_of(tk_arena *arena, tk_plans stages, MlirValue memref) {
  TK_EACH (plan, stages)
    if (tk_position(tk_stage_of(arena, plan->op).outputs, memref) >= 0) return true;
  return false;
}

static bool can_be_led(tk_arena *arena, tk_plans stages, int row_axes) {
  tk_stage first = tk_stage_of(arena, TK_AT(stages, 0)->op);
  TK_EACH (plan, stages) {
    tk_stage stage = tk_stage_of(arena, plan->op);
    for (int axis = 0; axis < row_axes; axis++)
      if (!tk_same_extent(tk_extent_of_axis(arena, &stage, axis),
                          tk_extent_of_axis(arena, &first, axis)))
        return false;
    bool follows = plan_at == 0;
    tk_touches touches = tk_touches_in(arena, plan->op);
    TK_EACH (touch, touches) {
      if (touch.writes || !is_written_by(arena, stages, touch.memref)) continue;
      if (!tk_is(touch.op, "memref.load") || !is_output_of(arena, stages, touch.memref) ||
          !follows_axes(&stage, touch.op, row_axes))
        return false;
      follows |= is_output_of(arena, (tk_plans){stages.items, plan_at, 0}, touch.memref);
    }
    if (!follows) return false;
  }
  return true;
}

static bool works_in_place(tk_arena *arena, const tk_row_group *g) {
  tk_plans last = {&TK_AT(g->stages, g->stages.count - 1), 1, 0};
  for (int i = 0; i < g->stages.count - 1; i++) {
    tk_touches touches = tk_touches_in(arena, TK_AT(g->stages, i)->op);
    TK_EACH (touch, touches)
      if (is_written_by(arena, last, touch.memref)) return true;
  }
  return false;
}

// `before` may be an elementwise stage whose rows the group reads, though they must be stored.
static void choose_leader(tk_author *a, tk_row_group *g, tk_plan *before) {
  tk_stage first = tk_stage_of(a->arena, TK_AT(g->stages, 0)->op);
  if (first.axis_count == g->row_axes) return;
  if (before && g->stages.count < TK_MOST_STAGES_TOGETHER) {
    tk_structure s = tk_structure_of(a->arena, a->target, before);
    tk_plans all = {0};
    TK_PUSH(a->arena, all, before);
    TK_EACH (plan, g->stages) TK_PUSH(a->arena, all, plan);
    int last = s.stage.axis_count - 1;
    g->is_led_by_first = s.stage.reduction == TK_ELEMENTWISE && last == first.axis_count - 1 &&
                         !s.axes[last].scattered && can_be_led(a->arena, all, g->row_axes);
    if (g->is_led_by_first) g->stages = all;
  }
  g->is_led_by_first |= works_in_place(a->arena, g) && can_be_led(a->arena, g->stages, g->row_axes);
}

void tk_write_gpu_rows(tk_author *a) {
  tk_plans plans = tk_standing_plans(a);
  for (int last = plans.count - 1; last > 0; last--) {
    if (!is_free(TK_AT(plans, last))) continue;
    tk_row_group g = group_ending_at(a, plans, last);
    if (g.stages.count == 0) continue;
    a->writer.loc = tk_loc(TK_AT(plans, last)->op);
    int first = last + 1 - g.stages.count;
    tk_plan *before = first ? TK_AT(plans, first - 1) : NULL;
    if (before && (!is_free(before) || !tk_are_neighbours(before, TK_AT(plans, first))))
      before = NULL;
    inline_whole_rows(a, &g);
    choose_leader(a, &g, before);
    tk_write_row_kernels(a, g);
  }
}
