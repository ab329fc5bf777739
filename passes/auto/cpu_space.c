// Finds a stage's dimensions, and how its walks move along each.
#include "base/integers.h"
#include "passes/auto/cpu_nest.h"

static int innermost_axis(tk_dimension d) { return (int)TK_AT(d.axes, d.axes.count - 1); }

static tk_dimension joined(tk_arena *arena, tk_dimension outer, tk_dimension inner) {
  bool is_dynamic = outer.extent == TK_DYNAMIC || inner.extent == TK_DYNAMIC;
  tk_dimension both = {.reduces = outer.reduces,
                       .extent =
                           is_dynamic ? TK_DYNAMIC : tk_saturating_mul(outer.extent, inner.extent)};
  TK_EACH (axis, outer.axes) TK_PUSH(arena, both.axes, axis);
  TK_EACH (axis, inner.axes) TK_PUSH(arena, both.axes, axis);
  return both;
}

// How many of the walk's dimensions follow the last that the axis moves; -1 if it moves none.
static int depth_in(const tk_walk *walk, int axis) {
  for (int d = walk->dimensions.count - 1; d >= 0; d--)
    if (TK_AT(walk->dimensions, d).steps[axis]) return walk->dimensions.count - 1 - d;
  return -1;
}

// Spatial axes follow the output, and reducing ones the load that the most axes move.
static int depth_of(const tk_space *space, int axis) {
  if (space->s.axes[axis].extent == 1) return TK_MOST_AXES;
  if (axis < space->s.stage.spatial_count)
    return depth_in(&TK_AT(space->walks, space->walks.count - 1), axis);
  int depth = TK_MOST_AXES, most = 0;
  TK_EACH (walk, space->walks)
    if (walk.axes & tk_only(axis) && __builtin_popcountll(walk.axes) > most) {
      most = __builtin_popcountll(walk.axes);
      depth = depth_in(&walk, axis);
    }
  return depth;
}

static tk_integers axes_by_memory(tk_arena *arena, const tk_space *space, int first, int end) {
  tk_integers axes = {0};
  for (int axis = first; axis < end; axis++) {
    int at = axes.count;
    TK_PUSH(arena, axes, axis);
    for (; at > 0 && depth_of(space, (int)TK_AT(axes, at - 1)) < depth_of(space, axis); at--)
      TK_AT(axes, at) = TK_AT(axes, at - 1);
    TK_AT(axes, at) = axis;
  }
  return axes;
}

static void add_dimensions(tk_arena *arena, tk_space *space, int first, int end,
                           tk_axis_set whole) {
  tk_integers axes = axes_by_memory(arena, space, first, end);
  TK_EACH (axis, axes) {
    int64_t extent = space->s.axes[axis].extent;
    tk_dimension d = {{0},
                      first >= space->s.stage.spatial_count,
                      extent == TK_DYNAMIC ? extent : tk_max(extent, 1)};
    TK_PUSH(arena, d.axes, axis);
    int outer = axis_at ? (int)TK_AT(axes, axis_at - 1) : -1;
    if (outer >= 0 && whole & tk_only((int)axis) && whole & tk_only(outer) &&
        space->s.axes[outer].extent != 1 &&
        tk_are_one_axis(arena, &space->s, space->walks, outer, (int)axis))
      d = joined(arena, space->dimensions.items[--space->dimensions.count], d);
    TK_PUSH(arena, space->dimensions, d);
  }
}

static tk_motion motion_along(tk_arena *arena, const tk_space *space, const tk_walk *walk,
                              tk_dimension d) {
  tk_motion m = {.stride = tk_static_stride(walk, innermost_axis(d))};
  TK_EACH (axis, d.axes) {
    m.moves |= (walk->axes & tk_only((int)axis)) != 0;
    m.is_guarded |= (walk->guarded & tk_only((int)axis)) != 0;
    if (axis_at)
      m.is_pattern |=
          !tk_walks_together(arena, &space->s, walk, (int)TK_AT(d.axes, axis_at - 1), (int)axis);
  }
  return m;
}

static void find_motions(tk_arena *arena, tk_space *space) {
  int count = space->dimensions.count;
  space->motions = TK_NEW(arena, tk_motion, (size_t)space->walks.count * (size_t)count);
  TK_EACH (walk, space->walks)
    TK_EACH (d, space->dimensions)
      space->motions[walk_at * count + d_at] = motion_along(arena, space, &walk, d);
  size_t size = sizeof(tk_space_memo) + (size_t)space->walks.count * sizeof(tk_strides_in_call);
  for (int i = 0; i < TK_MOST_COUNTERS; i++) space->memos[i] = tk_new_memo(arena, size);
}

static void add_work(tk_arena *arena, tk_space *space, tk_axis_set axes, double instructions) {
  uint64_t dimensions = 0;
  TK_EACH (d, space->dimensions)
    TK_EACH (axis, d.axes)
      if (axes & tk_only((int)axis)) dimensions |= tk_only(d_at);
  int at = 0;
  while (at < space->work.count && TK_AT(space->work, at).dimensions != dimensions) at++;
  if (at == space->work.count) TK_PUSH(arena, space->work, (tk_work){dimensions});
  TK_AT(space->work, at).instructions += instructions;
}

// Loads and the conditions on indices are counted with the walks.
static double instructions_in(tk_arena *arena, MlirOperation op) {
  double count = 0;
  if (tk_is(op, "scf.if")) {
    for (int side = 0; side < 2; side++)
      TK_EACH_OP (inner, tk_block(op, side)) count += instructions_in(arena, inner);
    return count;
  }
  if (tk_is(op, "memref.load") || !tk_result_count(op) ||
      (tk_bit_width(tk_type(tk_result(op, 0))) == 1 && !tk_is(op, "arith.cmpf")))
    return 0;
  return (double)tk_cost_of(arena, op);
}

static double instructions_of_combiner(tk_arena *arena, const tk_space *space) {
  const tk_stage *stage = &space->s.stage;
  MlirOperation fused;
  double count = 0;
  switch (stage->reduction) {
  case TK_ELEMENTWISE: return 0;
  case TK_REDUCE_ADD:
    count = tk_cost_of_adding(space->target, stage, &fused);
    return count - (fused.ptr != NULL);
  case TK_REDUCE_MAX:
  case TK_REDUCE_MIN: return space->merges_steps ? 5 : 1;
  case TK_REDUCE_CUSTOM:
    TK_EACH_OP (op, stage->combiner) count += (double)tk_cost_of(arena, op);
    return count;
  default: return 1;
  }
}

static void count_body(tk_arena *arena, tk_space *space) {
  const tk_stage *stage = &space->s.stage;
  tk_map known = {0};                     // from an op to the axes that it varies with
  int depth = tk_factors_in_word(stage);  // which are computed side by side
  space->work = (__typeof__(space->work)){0};
  TK_EACH_OP (op, tk_body(stage->op)) {
    tk_axis_set *axes = TK_NEW(arena, tk_axis_set, 1);
    tk_values inputs = tk_inputs(arena, op);
    TK_EACH (input, inputs) {
      const tk_axis_set *own =
          tk_definer(input).ptr ? tk_map_get(&known, tk_definer(input).ptr) : NULL;
      if (own) *axes |= *own;
      if (tk_axis_number(stage, input) >= 0) *axes |= tk_only(tk_axis_number(stage, input));
    }
    tk_map_put(arena, &known, op.ptr, axes);
    add_work(arena, space, *axes, instructions_in(arena, op) / (tk_is(op, "tk.dot") ? 1 : depth));
  }
  bool is_float = mlirTypeIsAFloat(tk_scalar_type(tk_type(TK_AT(stage->outputs, 0))));
  space->merges_steps = is_float && !space->target->baseline->max_keeps_nan &&
                        (stage->reduction == TK_REDUCE_MAX || stage->reduction == TK_REDUCE_MIN);
  add_work(arena, space, ~(tk_axis_set)0, instructions_of_combiner(arena, space));
  space->latency =
      is_float || stage->combiner.ptr || depth > 1 ? space->target->cpu.core->latency : 1;
}

tk_space *tk_open_space(tk_author *a, const tk_structure *s, tk_axis_set whole) {
  tk_space *space = TK_NEW(a->arena, tk_space, 1);
  *space = (tk_space){a->target, *s, tk_walks_of(&a->record, s)};
  add_dimensions(a->arena, space, 0, s->stage.spatial_count, whole);
  space->spatial_count = space->dimensions.count;
  add_dimensions(a->arena, space, s->stage.spatial_count, s->stage.axis_count, whole);
  find_motions(a->arena, space);
  count_body(a->arena, space);
  return space;
}

tk_space *tk_space_with_walks(tk_arena *arena, const tk_space *space, tk_walks walks) {
  tk_space *other = TK_NEW(arena, tk_space, 1);
  *other = *space;
  other->walks = walks;
  find_motions(arena, other);
  return other;
}

tk_space *tk_join_last_dimensions(tk_arena *arena, const tk_space *space) {
  tk_space *other = TK_NEW(arena, tk_space, 1);
  *other = *space;
  other->dimensions = (__typeof__(other->dimensions)){0};
  other->spatial_count--;
  TK_EACH (d, space->dimensions) {
    if (d_at == other->spatial_count)
      TK_AT(other->dimensions, d_at - 1) = joined(arena, TK_AT(space->dimensions, d_at - 1), d);
    else
      TK_PUSH(arena, other->dimensions, d);
  }
  find_motions(arena, other);
  count_body(arena, other);
  return other;
}
