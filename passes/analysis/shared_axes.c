#include "passes/analysis/shared_axes.h"

static tk_sharer new_member(tk_arena *arena, MlirOperation stage, bool is_last) {
  tk_sharer member = {tk_stage_of(arena, stage), TK_NEW(arena, int, TK_MOST_AXES)};
  for (int axis = 0; axis < TK_MOST_AXES; axis++) member.axis_for[axis] = is_last ? axis : -1;
  return member;
}

tk_shared_axes tk_open_shared_axes(tk_arena *arena, MlirOperation last) {
  tk_sharer member = new_member(arena, last, true);
  tk_shared_axes set = {.shared = tk_only(member.stage.spatial_count) - 1};
  TK_PUSH(arena, set.members, member);
  return set;
}

static const tk_sharer *member_around(const tk_shared_axes *set, MlirOperation op) {
  for (int i = 0; i < set->members.count; i++)
    if (tk_contains(TK_AT(set->members, i).stage.op, op)) return &TK_AT(set->members, i);
  return NULL;
}

// Every load must pass an axis on to one and the same dimension.
static void match_axes(tk_arena *arena, const tk_sharer *reader, MlirOperation load,
                       tk_sharer *joining, tk_axis_set *shared) {
  tk_values indices = tk_operands(arena, load, 1);
  for (int axis = 0; *shared >> axis; axis++) {
    if (!(*shared & tk_only(axis))) continue;
    int found = tk_position(indices, tk_axis_index(&reader->stage, reader->axis_for[axis]));
    if (joining->axis_for[axis] < 0) joining->axis_for[axis] = found;
    if (found < 0 || found != joining->axis_for[axis]) *shared &= ~tk_only(axis);
  }
}

bool tk_share_axes(tk_arena *arena, tk_shared_axes *set, MlirOperation producer,
                   tk_axis_set wanted) {
  tk_sharer joining = new_member(arena, producer, false);
  tk_axis_set shared = set->shared;
  bool is_read = false;
  TK_EACH (output, joining.stage.outputs) {
    tk_ops users = tk_users(arena, output);
    TK_EACH (user, users) {
      if (user.ptr == producer.ptr || tk_is(user, "tk.dim")) continue;
      if (!tk_is(user, "memref.load") || !member_around(set, user)) return false;
      match_axes(arena, member_around(set, user), user, &joining, &shared);
      is_read = true;
    }
  }
  // A slab is one element thick along these axes, which would leave such a stage a single lane.
  int last = joining.stage.spatial_count - 1,
      lanes = TK_AT(set->members, 0).stage.spatial_count - 1;
  for (int axis = 0; axis < lanes && last >= __builtin_popcountll(shared); axis++)
    if (joining.axis_for[axis] == last) shared &= ~tk_only(axis);
  if (!(shared & wanted) || !is_read) return false;
  set->shared = shared;
  TK_PUSH(arena, set->members, joining);
  return true;
}
