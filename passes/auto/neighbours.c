#include "passes/auto/neighbours.h"

#include "passes/analysis/extent.h"

static bool belongs_to_ordered(const tk_plan *plan) {
  return plan->is_pinned || (plan->at ? plan->at->plan : plan)->ordering.kind != TK_ANY_ORDER;
}

tk_plans tk_standing_plans(tk_author *a) {
  tk_plans plans = {0};
  TK_EACH (plan, a->record.plans)
    if (plan->op.ptr && !belongs_to_ordered(plan) &&
        !tk_find_around(plan->op, tk_is_unordered_loop).ptr)
      TK_PUSH(a->arena, plans, plan);
  return plans;
}

bool tk_are_neighbours(const tk_plan *first, const tk_plan *second) {
  MlirOperation op = tk_next(first->op);
  while (op.ptr && (tk_has_no_effects(op) || tk_is(op, "tk.alloc"))) op = tk_next(op);
  return op.ptr == second->op.ptr;
}

// Whether the stage reads some of `results`, only at its own position, and writes none of `inputs`.
static bool is_epilogue(tk_arena *arena, const tk_stage *host, const tk_stage *stage,
                        tk_values results, tk_values inputs) {
  if (stage->axis_count != host->spatial_count || stage->spatial_count != host->spatial_count)
    return false;
  for (int axis = 0; axis < stage->axis_count; axis++)
    if (!tk_same_extent(tk_extent_of_axis(arena, host, axis),
                        tk_extent_of_axis(arena, stage, axis)))
      return false;
  bool follows = false;
  tk_touches touches = tk_touches_in(arena, stage->op);
  TK_EACH (touch, touches) {
    bool is_result = tk_position(results, tk_root_buffer(touch.memref)) >= 0;
    if (touch.writes ? !is_result && tk_position(inputs, tk_root_buffer(touch.memref)) >= 0
                     : is_result && !tk_loads_own_position(stage, touch.op))
      return false;
    follows |= is_result && !touch.writes;
  }
  return follows;
}

static void note_touches(tk_arena *arena, MlirOperation op, tk_values *results, tk_values *inputs) {
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches)
    TK_PUSH(arena, *(touch.writes ? results : inputs), tk_root_buffer(touch.memref));
}

tk_plans tk_with_epilogues(tk_arena *arena, tk_plans plans, int first) {
  tk_stage host = tk_stage_of(arena, TK_AT(plans, first)->op);
  tk_values results = {0}, inputs = {0};
  note_touches(arena, host.op, &results, &inputs);
  int end = first + 1;
  for (; end < plans.count && tk_are_neighbours(TK_AT(plans, end - 1), TK_AT(plans, end)); end++) {
    tk_stage stage = tk_stage_of(arena, TK_AT(plans, end)->op);
    if (end - first == TK_MOST_STAGES_TOGETHER ||
        !is_epilogue(arena, &host, &stage, results, inputs))
      break;
    note_touches(arena, stage.op, &results, &inputs);
  }
  return (tk_plans){plans.items + first, end - first, 0};
}
