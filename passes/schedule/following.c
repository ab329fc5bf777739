#include "passes/schedule/following.h"

#include "passes/analysis/extent.h"

enum { WAITS = -1 };  // for an axis: the stage has none that keeps step with its host's

bool tk_conflict(tk_touch a, tk_touch b) {
  return tk_same(tk_root_buffer(a.memref), tk_root_buffer(b.memref)) && (a.writes || b.writes);
}

// The spatial axis of the stage that is the touch's index in a dimension.
static int axis_at(tk_arena *arena, const tk_plan *plan, tk_touch touch, int dimension) {
  if (touch.op.ptr == plan->op.ptr) return dimension;
  if (!tk_is(touch.op, "memref.load")) return WAITS;
  tk_values axes = tk_arguments(arena, tk_body(plan->op), 0);
  axes.count = tk_stage_of(arena, plan->op).spatial_count;
  return tk_position(axes, tk_operand(touch.op, 1 + dimension));
}

int tk_axis_in_step(const tk_plan *plan, const tk_plan *host, int hosts) {
  if (plan == host) return hosts;
  int outer = tk_axis_in_step(plan->at->plan, host, hosts);
  return outer == WAITS || outer >= plan->steps.count ? WAITS : TK_AT(plan->steps, outer).axis;
}

// The consumer keeps step where the leader's index is the host's axis and its own is one of its
// own.
static int axis_to_follow(tk_arena *arena, const tk_plan *consumer, tk_step need, tk_touch led,
                          int hosts) {
  const tk_plan *host = consumer->at->plan;
  int leading = tk_axis_in_step(need.leader, host, hosts), axis = WAITS;
  if (leading == WAITS || !tk_same(need.touch.memref, led.memref)) return WAITS;
  for (int d = 0; d < tk_rank(led.memref) && axis == WAITS; d++)
    if (axis_at(arena, need.leader, led, d) == leading)
      axis = axis_at(arena, consumer, need.touch, d);
  TK_EACH (other, consumer->steps)
    if (other_at != hosts && other.axis == axis) return WAITS;
  if (axis == WAITS || axis == consumer->ordering.axis) return WAITS;
  tk_stage own = tk_stage_of(arena, consumer->op), outer = tk_stage_of(arena, host->op);
  tk_extent extent = tk_extent_of_axis(arena, &own, axis);
  return tk_same_extent(extent, tk_extent_of_axis(arena, &outer, hosts)) ? axis : WAITS;
}

static void add_steps(tk_arena *arena, tk_plan *consumer, tk_step need, tk_touch led) {
  int count = tk_stage_of(arena, consumer->at->plan->op).spatial_count;
  for (int hosts = 0; hosts < count; hosts++) {
    need.axis = axis_to_follow(arena, consumer, need, led, hosts);
    if (hosts == consumer->steps.count) TK_PUSH(arena, consumer->steps, need);
    tk_step *known = &TK_AT(consumer->steps, hosts);
    if (known->axis != WAITS && known->axis != need.axis)
      *known = (tk_step){WAITS, need.touch, need.leader};
  }
}

bool tk_follow(tk_arena *arena, tk_plan *consumer, tk_touch touch, tk_plan *leader) {
  if (!consumer->at || !consumer->consumes) return false;
  tk_plan *host = consumer->at->plan, *sibling = NULL;
  if (tk_runs_on_demand(host) && host->flush != consumer) return false;
  for (tk_plan *plan = leader; plan != host; plan = plan->at->plan) {
    if (!plan->at || !plan->consumes) return false;
    sibling = plan;
  }
  if (sibling) TK_PUSH(arena, consumer->awaits, sibling);

  bool is_output = tk_position(tk_stage_of(arena, leader->op).outputs, touch.memref) >= 0;
  tk_touches touches = tk_touches_in(arena, leader->op);
  TK_EACH (led, touches) {
    // A stage's outputs do not overlap, even as views of one buffer.
    bool apart = is_output && led.op.ptr == leader->op.ptr && !tk_same(led.memref, touch.memref);
    if (!apart && tk_conflict(led, touch))
      add_steps(arena, consumer, (tk_step){WAITS, touch, leader}, led);
  }
  return true;
}

bool tk_take_part(tk_nest *consumer, const tk_interval *finished) {
  TK_EACH (step, consumer->plan->steps) {
    if (step.axis != WAITS)
      consumer->box[step.axis] = finished[step_at];
    else if (!finished[step_at].whole)
      return tk_refuse_overtaking(consumer->plan->placed_by, consumer->plan, step.touch,
                                  step.leader);
  }
  return true;
}

bool tk_refuse_overtaking(MlirOperation directive, const tk_plan *plan, tk_touch touch,
                          const tk_plan *leader) {
  if (touch.writes)
    return tk_error_with_note(directive, touch.op, "it is written here",
                              "\"%s\" would overwrite what \"%s\" has yet to read or write",
                              plan->name, leader->name);
  return tk_error_with_note(directive, touch.op, "it reads here",
                            "\"%s\" would read elements of \"%s\" that may not be finished",
                            plan->name, leader->name);
}
