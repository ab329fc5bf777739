// What the sizes of one call say about a function: how long its loops are, and which stages run.
#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/auto/tune/draft.h"

bool tk_call_reaches(const tk_draft *d, const tk_plan *plan) {
  for (MlirOperation op = plan->op; tk_parent(op).ptr; op = tk_parent(op)) {
    MlirOperation branch = tk_parent(op);
    if (!tk_is(branch, "scf.if")) continue;
    int64_t condition =
        tk_value_in_call(d->arena, d->record.function, d->call, tk_operand(branch, 0));
    bool is_first_side = mlirOperationGetBlock(op).ptr == tk_body(branch).ptr;
    if (condition != TK_DYNAMIC && (condition != 0) != is_first_side) return false;
  }
  return true;
}

static int64_t trips_of_part(const tk_draft *d, tk_relation split, const tk_loop *part) {
  int64_t whole = tk_trips_in_call(d, split.whole);
  bool has_factor = (split.kind == TK_SPLIT_INTO) == (part == split.outer);
  if (has_factor && split.kind == TK_SPLIT_SPREAD) return whole;
  if (whole == TK_DYNAMIC) return has_factor ? split.factor : TK_DYNAMIC;
  return has_factor ? tk_min(whole, split.factor) : tk_ceil_div(whole, split.factor);
}

// For a placed stage, and for parts that the call sizes, it is an upper bound.
int64_t tk_trips_in_call(const tk_draft *d, const tk_loop *loop) {
  const tk_plan *plan = loop->plan;
  TK_EACH (relation, plan->relations) {
    if (relation.kind != TK_FUSE && (loop == relation.outer || loop == relation.inner))
      return trips_of_part(d, relation, loop);
    if (relation.kind != TK_FUSE || loop != relation.whole) continue;
    int64_t outer = tk_trips_in_call(d, relation.outer);
    int64_t inner = tk_trips_in_call(d, relation.inner);
    return outer == TK_DYNAMIC || inner == TK_DYNAMIC ? TK_DYNAMIC
                                                      : tk_saturating_mul(outer, inner);
  }
  int axis = tk_loop_position(plan->axes, loop);
  if (!plan->op.ptr || axis < 0) return TK_DYNAMIC;
  tk_stage stage = tk_stage_of(d->arena, plan->op);
  if (stage.axis_count != plan->axes.count) return TK_DYNAMIC;
  return tk_extent_in_call(d->arena, d->record.function, d->call,
                           tk_extent_of_axis(d->arena, &stage, axis));
}
