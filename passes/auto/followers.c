#include "passes/auto/followers.h"

#include "base/integers.h"
#include "passes/analysis/extent.h"
#include "passes/auto/neighbours.h"
#include "passes/auto/structure.h"

// States that one thread can keep for each of its rows.
enum { FEW_STATES = 64, UNSEEN = -2 };

tk_followers tk_open_followers(tk_arena *arena, MlirOperation ordered) {
  tk_followers set = {0};
  tk_sharer leader = {tk_stage_of(arena, ordered), TK_NEW(arena, int, TK_MOST_AXES)};
  for (int axis = 0; axis < TK_MOST_AXES; axis++) leader.axis_for[axis] = axis;
  TK_PUSH(arena, set.members, leader);
  return set;
}

static void match_load(tk_arena *arena, const tk_sharer *writer, MlirOperation load, int axes,
                       tk_sharer *joining) {
  for (int axis = 0; axis < axes; axis++) {
    int dimension = writer->axis_for[axis], *own = &joining->axis_for[axis];
    int found =
        dimension < 0 ? -1 : tk_axis_number(&joining->stage, tk_operand(load, 1 + dimension));
    if (found >= joining->stage.spatial_count ||
        (found >= 0 && !tk_same_extent(tk_extent_of_axis(arena, &joining->stage, found),
                                       tk_extent_of_axis(arena, &writer->stage, dimension))))
      found = -1;
    *own = *own == UNSEEN || *own == found ? found : -1;
  }
}

// False if the stage touches what the member does in any way but to load its result.
static bool match_member(tk_arena *arena, const tk_sharer *member, int axes, tk_sharer *joining) {
  tk_touches own = tk_touches_in(arena, joining->stage.op);
  tk_touches theirs = tk_touches_in(arena, member->stage.op);
  TK_EACH (touch, own)
    TK_EACH (other, theirs) {
      if (!tk_same(tk_root_buffer(touch.memref), tk_root_buffer(other.memref)) ||
          !(touch.writes || other.writes))
        continue;
      if (!tk_is(touch.op, "memref.load") || !tk_same(touch.memref, other.memref)) return false;
      match_load(arena, member, touch.op, axes, joining);
    }
  return true;
}

// Axes that are needed whole stay within one thread, so others must be left to share out.
static bool leaves_parallelism(tk_arena *arena, const tk_stage *leader, tk_axis_set whole) {
  int64_t states = 1;
  int ordered = tk_order_of(leader->op).axis, weight = 0;
  for (int axis = 0; axis < leader->spatial_count; axis++) {
    tk_extent extent = tk_extent_of_axis(arena, leader, axis);
    if (whole & tk_only(axis))
      states = extent.value.ptr ? INT64_MAX : tk_saturating_mul(states, extent.constant);
    else if (axis != ordered)
      weight += axis > ordered ? 2 : 1;  // a lone axis before it is likely a small batch
  }
  return states <= FEW_STATES || weight >= 2;
}

bool tk_add_follower(tk_arena *arena, const tk_target *target, tk_followers *set,
                     MlirOperation op) {
  const tk_stage *leader = &TK_AT(set->members, 0).stage;
  tk_order order = tk_order_of(leader->op);
  tk_structure s = tk_structure_of(arena, target, &(tk_plan){.op = op});
  tk_contraction c;
  if (!order.keeps_all || tk_is_ordered(op) || s.stage.axis_count > leader->axis_count ||
      s.is_ragged || set->members.count == TK_MOST_STAGES_TOGETHER ||
      tk_is_contraction(arena, &s, &c))
    return false;
  tk_sharer joining = {s.stage, TK_NEW(arena, int, TK_MOST_AXES)};
  for (int axis = 0; axis < TK_MOST_AXES; axis++) joining.axis_for[axis] = UNSEEN;
  TK_EACH (member, set->members)
    if (!match_member(arena, &member, leader->spatial_count, &joining)) return false;
  tk_axis_set whole = set->whole, taken = 0;
  for (int axis = 0; axis < leader->spatial_count; axis++) {
    int own = joining.axis_for[axis];
    if (own >= 0 && taken & tk_only(own)) return false;
    if (own >= 0) taken |= tk_only(own);
    if (own < 0) whole |= tk_only(axis);
  }
  if (whole & tk_only(order.axis) || !leaves_parallelism(arena, leader, whole)) return false;
  set->whole = whole;
  TK_PUSH(arena, set->members, joining);
  return true;
}
