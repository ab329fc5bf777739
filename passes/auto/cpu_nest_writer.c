// Writes a loop nest as directives: fuses each dimension's axes, splits it into its loops, and
// orders those.
#include "passes/auto/cpu_nest.h"
#include "passes/auto/rules.h"

// Gives a loop for each dimension from `first` below `end`.
static void fuse_dimensions(tk_author *a, const tk_space *space, tk_values axes, int first, int end,
                            MlirValue *loops) {
  tk_values order = {0};
  for (int d = first; d < end; d++)
    TK_EACH (axis, TK_AT(space->dimensions, d).axes)
      TK_PUSH(a->arena, order, TK_AT(axes, (int)axis));
  tk_write_reorder(a, order);
  for (int d = first, taken = 0; d < end; d++) {
    int count = TK_AT(space->dimensions, d).axes.count;
    loops[d] = tk_write_fuse(a, tk_slice_of_loops(order, taken, taken + count));
    taken += count;
  }
}

// Moves the body into a stage of partial results, and leaves that stage's loops in the arguments.
// Returns its loop over the parts.
static MlirValue write_parts(tk_author *a, const tk_loop_nest *nest, int split, tk_values *axes,
                             MlirValue *loops) {
  const tk_space *space = nest->space;
  int64_t part = 1;
  TK_EACH (l, nest->levels)
    if (l.dimension == split && l.trips) part *= l.trips;
  tk_halves halves = part > 1 ? tk_write_split(a, loops[split], part) : (tk_halves){loops[split]};
  loops[split] = halves.inner;
  tk_plan *parts = tk_write_rfactor(a, halves.outer, "parts");
  int spatial = space->s.stage.spatial_count, next = spatial + 1;
  tk_integers order = {0};
  for (int d = 0; d <= spatial; d++) TK_PUSH(a->arena, order, d ? d - 1 : spatial);
  if (spatial) tk_write_layout(a, parts, (tk_integers){0}, order);
  *axes = tk_write_loops(a, parts);
  for (int d = space->spatial_count; d < space->dimensions.count; d++)
    if (loops[d].ptr) loops[d] = TK_AT(*axes, next++);
  return TK_AT(*axes, spatial);
}

// Splits the level's loop off what is left of its dimension.
static MlirValue take_loop(tk_author *a, const tk_loop_nest *nest, int level, MlirValue *rest) {
  tk_level l = TK_AT(nest->levels, level);
  MlirValue taken = *rest;
  bool is_outermost = true;
  for (int outer = 0; outer < level; outer++)
    is_outermost &=
        TK_AT(nest->levels, outer).dimension != l.dimension || outer == tk_split_k_level(nest);
  if (is_outermost || !taken.ptr) return taken;
  bool is_apart = nest->rows_apart && l.kind == TK_UNROLL;
  // Runs of equal length keep the cores' shares even. Accumulators need one that is static.
  bool is_run = l.kind != TK_UNROLL && l.kind != TK_VECTORIZE;
  for (int outer = 0; outer <= level; outer++) {
    tk_level around = TK_AT(nest->levels, outer);
    is_run &=
        around.kind == TK_PARALLEL || !TK_AT(nest->space->dimensions, around.dimension).reduces;
  }
  tk_halves halves = is_apart ? tk_write_split_into(a, taken, l.trips)
                              : tk_write_split_as(a, taken, l.trips, is_run ? "balanced" : "");
  *rest = is_apart ? halves.inner : halves.outer;
  return is_apart ? halves.outer : halves.inner;
}

tk_values tk_write_nest(tk_author *a, const tk_loop_nest *nest, tk_plan *plan, tk_values loops) {
  const tk_space *space = nest->space;
  MlirValue *rest = TK_NEW(a->arena, MlirValue, space->dimensions.count);
  tk_values order = {TK_NEW(a->arena, MlirValue, nest->levels.count), nest->levels.count, 0};
  int split = tk_split_k_level(nest), parallel = 0;
  fuse_dimensions(a, space, loops, space->spatial_count, space->dimensions.count, rest);
  if (split >= 0)
    TK_AT(order, split) = write_parts(a, nest, TK_AT(nest->levels, split).dimension, &loops, rest);
  fuse_dimensions(a, space, loops, 0, space->spatial_count, rest);
  for (int level = nest->levels.count - 1; level >= 0; level--)
    if (level != split)
      TK_AT(order, level) = take_loop(a, nest, level, &rest[TK_AT(nest->levels, level).dimension]);
  tk_write_reorder(a, order);
  TK_EACH (l, nest->levels) parallel += l.kind == TK_PARALLEL;
  // The innermost parallel loop stays one, so that its iterations need no division.
  if (parallel > 1)
    tk_write_kind(a, tk_write_fuse(a, tk_slice_of_loops(order, 0, parallel - 1)), TK_PARALLEL);
  TK_EACH (l, nest->levels)
    if (l.kind != TK_SERIAL && l_at >= parallel - 1) tk_write_kind(a, TK_AT(order, l_at), l.kind);
  if (split >= 0) tk_write_rule(a, plan);
  return order;
}
