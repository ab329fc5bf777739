// What a schedule may do with the loops of a scan or a fold. Those of the ordered axis keep their
// order among themselves, and run one iteration after another. A scan's innermost one may be lanes
// or threads. The other loops are as free as any stage's.
#include "passes/schedule/ordered.h"

bool tk_carries_state(const tk_loop *loop) {
  const tk_plan *plan = loop->plan;
  if (plan->ordering.kind == TK_ANY_ORDER || loop == plan->blocks) return false;
  TK_EACH (r, plan->relations)
    if (r.kind != TK_FUSE && (r.outer == loop || r.inner == loop)) return tk_carries_state(r.whole);
  return loop == TK_AT(plan->axes, plan->ordering.axis);
}

bool tk_is_exact(tk_arena *arena, const tk_plan *plan) {
  tk_stage stage = tk_stage_of(arena, plan->op);
  if (stage.reduction == TK_REDUCE_MAX || stage.reduction == TK_REDUCE_MIN) return true;
  TK_EACH (output, stage.outputs)
    if (mlirTypeIsAFloat(tk_scalar_type(tk_type(output)))) return false;
  return true;
}

static const char *noun(const tk_plan *plan) {
  return plan->ordering.kind == TK_FOLD ? "fold" : "scan";
}

static bool check_reorder(MlirOperation op, const tk_plan *plan, tk_loops loops) {
  int next = 0, last = -1;
  TK_EACH (old, plan->order) {
    const tk_loop *loop = tk_loop_position(loops, old) >= 0 ? TK_AT(loops, next++) : old;
    if (!tk_carries_state(loop)) continue;
    if (tk_loop_position(plan->order, loop) < last)
      return tk_error(op, "the loops along which \"%s\" is a %s must keep their order", plan->name,
                      noun(plan));
    last = tk_loop_position(plan->order, loop);
  }
  return true;
}

static bool check_kind(MlirOperation op, const tk_loop *loop) {
  const tk_plan *plan = loop->plan;
  const char *axis = tk_string_of(op, "axis");
  if (plan->ordering.kind == TK_FOLD)
    return tk_error(op,
                    "each step of the fold \"%s\" needs the one before, so this loop runs in "
                    "order; share out another",
                    plan->name);
  if (!tk_is(op, "tk.vectorize") && !tk_is_thread_kind(tk_kind_named(axis)))
    return tk_error(op,
                    "this loop carries the state of the scan \"%s\"; vectorize it, bind it to "
                    "threads, or split it and use tk.rfactor",
                    plan->name);
  TK_EACH (other, plan->order)
    if (tk_carries_state(other) && other_at > tk_loop_position(plan->order, loop))
      return tk_error(op, "only the innermost loop along the scan \"%s\" can be lanes or threads",
                      plan->name);
  return true;
}

static bool check_loop(tk_arena *arena, MlirOperation op, const tk_loop *loop, tk_loops loops) {
  const tk_plan *plan = loop->plan;
  assert(plan);
  if (tk_is(op, "tk.reorder")) return check_reorder(op, plan, loops);
  if (tk_is(op, "tk.parallel") || tk_is(op, "tk.bind") || tk_is(op, "tk.vectorize"))
    return check_kind(op, loop);
  if (tk_is(op, "tk.fuse"))
    return tk_error(op, "tk.fuse cannot take a loop that carries the state of the %s \"%s\"",
                    noun(plan), plan->name);
  return !tk_has(op, "spread") || tk_is_exact(arena, plan) ||
         tk_error(op,
                  "'spread' cannot take this loop: the rounding of \"%s\" must not depend on the "
                  "cores",
                  plan->name);
}

bool tk_check_keeps_order(tk_record *record, MlirOperation op, tk_loops loops) {
  const tk_plan *plan = tk_is(op, "tk.tensorize")
                            ? TK_AT(loops, 0)->plan
                            : tk_map_get(&record->by_name, tk_string_of(op, "stage"));
  if (plan && plan->ordering.kind != TK_ANY_ORDER &&
      (tk_is(op, "tk.inline") || tk_is(op, "tk.cache_write") || tk_is(op, "tk.tensorize")))
    return tk_error(op, "%s cannot take \"%s\", which is a %s", tk_name(op), plan->name,
                    noun(plan));
  TK_EACH (loop, loops)
    if (tk_carries_state(loop)) return check_loop(record->builder->arena, op, loop, loops);
  return true;
}
