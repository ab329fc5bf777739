// Candidates for pooling and depthwise convolutions that run over a copy of the image. Each core
// copies a few rows of one vector of channels, with their padding, and with the channels last:
//
//   parallel: the batch, vectors of channels, blocks of rows
//     H[h, w, c] = the image, or its padding outside;  the weights likewise
//     rows, columns: the window; unrolled pixels; lanes along the channels
//
// The hot loop then has no guard, mask or shuffle, whatever the image's layout, width and stride.
#include "passes/auto/cpu_windows.h"

#include "base/integers.h"
#include "passes/auto/cpu_tiling.h"
#include "passes/auto/rules.h"

#include <math.h>

typedef struct {
  const tk_space *space;  // as the source has it
  const tk_loop_nest *nest;
  int image;    // the walk that is copied
  int channel;  // the axis in the lanes
  int64_t width;
  int task;  // the innermost parallel level
  bool copies_weights;
  int64_t epilogue_cost;
} choices;

static int axis_of(const tk_space *space, int dimension) {
  return (int)TK_AT(TK_AT(space->dimensions, dimension).axes, 0);
}

static bool slides(const tk_space *space, int dimension) {
  return space->s.axes[axis_of(space, dimension)].in_window;
}

static bool is_window(tk_walked_dimension d) { return d.axes & (d.axes - 1); }

// The one walk that reads through windows; else -1.
static int find_image(const tk_space *space) {
  int found = -1;
  TK_EACH (walk, space->walks) {
    bool has_windows = false;
    TK_EACH (d, walk.dimensions) has_windows |= is_window(d);
    if (has_windows && (found >= 0 || walk.count > 1 || walk.irregular)) return -1;
    if (has_windows) found = walk_at;
  }
  return found;
}

// --- Counting ------------------------------------------------------------------------------------

// A copy has only the dimensions that vary within a task, and the channels come last.
static tk_walk walk_of_copy(tk_arena *arena, const tk_space *space, tk_walk walk, int channel,
                            int64_t width) {
  tk_walk copy = walk;
  tk_walked_dimension lanes = {0};
  copy.dimensions = (__typeof__(copy.dimensions)){0};
  copy.guarded = 0;
  TK_EACH (d, walk.dimensions) {
    if (d.axes == tk_only(channel)) lanes = d;
    if (d.axes >> space->s.stage.spatial_count) TK_PUSH(arena, copy.dimensions, d);
  }
  lanes.extent = width;
  TK_PUSH(arena, copy.dimensions, lanes);
  return copy;
}

static bool has_own_dimension(const tk_walk *walk, int axis) {
  int count = 0;
  TK_EACH (d, walk->dimensions)
    if (d.axes & tk_only(axis)) count += d.axes == tk_only(axis) && d.steps[axis] == 1 ? 1 : 2;
  return count == 1;
}

static bool is_weights(const choices *c, int w) {
  const tk_walk *walk = &TK_AT(c->space->walks, w);
  bool is_fixed = walk->op.ptr && has_own_dimension(walk, c->channel);
  for (int axis = 0; axis < c->space->s.stage.spatial_count; axis++)
    is_fixed &= !(c->space->s.axes[axis].in_window && walk->axes & tk_only(axis));
  return is_fixed && tk_static_stride(walk, c->channel) != 1;
}

static void count_copy(const choices *c, const int64_t *extents, tk_counts *counts) {
  const tk_space *space = c->space;
  const tk_walk *image = &TK_AT(space->walks, c->image);
  double covers[TK_MOST_AXES], lanes = (double)space->s.lanes, row = 1;
  for (int axis = 0; axis < space->s.stage.axis_count; axis++)
    covers[axis] = axis < space->s.stage.spatial_count ? 1 : (double)extents[axis];
  for (int level = c->task + 1; level < c->nest->levels.count; level++) {
    tk_level l = TK_AT(c->nest->levels, level);
    int axis = axis_of(space, l.dimension);
    if (axis >= space->s.stage.spatial_count) continue;
    covers[axis] =
        tk_smaller(l.trips ? covers[axis] * (double)l.trips : INFINITY, (double)extents[axis]);
  }
  double vectors = counts->tasks * tk_round_up((double)c->width / lanes), elements = 1;
  TK_EACH (d, image->dimensions) {
    double reach = 1, whole = 1;
    for (int axis = 0; axis < space->s.stage.axis_count; axis++) {
      reach += d.steps[axis] * (covers[axis] - 1);
      whole += d.steps[axis] * (double)(extents[axis] - 1);
    }
    elements *= whole;
    if (is_window(d)) vectors *= row = reach;
  }
  bool is_turned = tk_static_stride(image, c->channel) != 1;
  // The tiles at a row's ends go by scalars.
  double scalars = is_turned ? tk_smaller(lanes / row, 1) * lanes : 0;
  counts->loads += vectors * (1 + scalars);
  counts->shuffles += vectors * (is_turned * log2(lanes) + scalars);
  counts->stores += vectors;
  counts->scalar += vectors * (4 + scalars);
  // Only the copy's own instructions overlap with its wait for the image.
  tk_counts stream = {0};
  tk_count_stream(space->target, &stream, elements * image->bytes, 2 * elements * image->bytes);
  counts->stalls += tk_cost_of_launch(space->target, &stream).cycles / 2;
}

static tk_cost count(const void *own, const int64_t *extents) {
  const choices *c = own;
  const tk_space *space = c->space;
  tk_counts counts = tk_count_nest(c->nest, (tk_nest_call){extents, extents});
  count_copy(c, extents, &counts);
  double taps = (double)c->width, results = 1 / (double)space->s.lanes;
  for (int axis = 0; axis < space->s.stage.axis_count; axis++)
    *(axis < space->s.stage.spatial_count ? &results : &taps) *= (double)extents[axis];
  counts.loads += c->copies_weights * counts.tasks * taps;
  counts.shuffles += c->copies_weights * counts.tasks * taps;
  counts.arithmetic += results * (double)c->epilogue_cost;
  tk_cost cost = tk_cost_of_launch(space->target, &counts);
  cost.cycles *= 1 + c->nest->charge_for_code;
  return cost;
}

// --- Writing -------------------------------------------------------------------------------------

// Gives the copy its channels last, and its lanes along them.
static void write_copy(tk_author *a, tk_plan *copy, const tk_invariants *operand, MlirValue channel,
                       MlirValue task) {
  tk_values loops = tk_write_loops(a, copy), others = {0};
  tk_integers order = {0};
  int lanes = -1;
  TK_EACH (sum, operand->dimensions) {
    if (tk_coefficient(sum, channel)) {
      lanes = sum_at;
      continue;
    }
    TK_PUSH(a->arena, order, sum_at);
    TK_PUSH(a->arena, others, TK_AT(loops, sum_at));
  }
  tk_write_compute_at(a, copy, task);
  if (lanes < 0) return;
  MlirValue turned = {0};
  if (lanes < loops.count - 1) {
    TK_PUSH(a->arena, order, lanes);
    tk_write_layout(a, copy, (tk_integers){0}, order);
    tk_structure s = tk_structure_of(a->arena, a->target, copy);
    MlirValue *last = &TK_AT(others, others.count - 1);
    tk_halves steps =
        tk_write_split(a, *last, tk_fitted(tk_max(s.lanes / 2, 2), s.axes[loops.count - 1].extent));
    *last = steps.outer, turned = steps.inner;
  }
  tk_write_reorder(a, tk_join(&a->writer, others, TK_VALUES(turned, TK_AT(loops, lanes))));
  tk_write_kind(a, turned, TK_UNROLL);
  tk_write_kind(a, TK_AT(loops, lanes), TK_VECTORIZE);
}

static void write(const void *own, tk_author *a, tk_plans stages) {
  const choices *c = own;
  tk_plan *plan = TK_AT(stages, 0);
  tk_values loops = tk_write_nest(a, c->nest, plan, tk_write_loops(a, plan));
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  MlirValue task = TK_AT(loops, c->task), channel = tk_axis_index(&stage, c->channel);
  int sliding = c->task + 1;
  while (!slides(c->space, TK_AT(c->nest->levels, sliding).dimension)) sliding++;
  tk_axis_set along = tk_only(axis_of(c->space, TK_AT(c->nest->levels, sliding).dimension));
  tk_invariants operand = tk_windows_of(a->arena, &stage, along);
  write_copy(a, tk_write_hoist(a, TK_AT(loops, sliding), "local", "window", "image"), &operand,
             channel, task);
  if (c->copies_weights) {
    operand = tk_invariants_of(a->arena, &stage, along);
    write_copy(a, tk_write_hoist(a, TK_AT(loops, sliding), "local", "", "weights"), &operand,
               channel, task);
  }
  for (int i = 1; i < stages.count; i++)
    tk_write_compute_at(a, TK_AT(stages, i), TK_AT(loops, loops.count - 1));
}

// --- Listing -------------------------------------------------------------------------------------

// A task takes `block` steps of the first dimension that slides, and all of the others that do.
static void add_candidate(tk_problem *p, choices c, const tk_loop_nest *plain, int64_t block) {
  tk_arena *arena = p->a->arena;
  const tk_space *space = plain->space;
  tk_loop_nest *nest = TK_NEW(arena, tk_loop_nest, 1);
  TK_LIST(tk_level) inner = {0};
  bool is_outer = true;
  TK_EACH (l, plain->levels) {
    is_outer &= l.kind == TK_SERIAL && l.dimension < space->spatial_count;
    bool is_cut = is_outer && slides(space, l.dimension) && inner.count == 0 &&
                  !tk_is_shorter(tk_extent_along(space, l.dimension), 2 * block);
    if (is_cut || (is_outer && !slides(space, l.dimension)))
      TK_PUSH(arena, nest->levels, (tk_level){l.dimension, TK_PARALLEL});
    if (is_cut) l.trips = block;
    if (!is_outer || slides(space, l.dimension)) TK_PUSH(arena, inner, l);
  }
  c.task = nest->levels.count - 1;
  if (c.task < 0 || TK_AT(inner, 0).dimension >= space->spatial_count) return;
  TK_EACH (l, inner) TK_PUSH(arena, nest->levels, l);
  nest->space = space;
  nest->charge_for_code = tk_charge_for_code(nest);
  c.nest = nest;
  choices *kept = TK_NEW(arena, choices, 1);
  *kept = c;
  tk_add_candidate(p, (tk_candidate){kept, count, write});
}

static void add_along(tk_problem *p, choices c, int lanes) {
  tk_arena *arena = p->a->arena;
  tk_walks walks = {0};
  TK_EACH (walk, c.space->walks) {
    c.copies_weights |= is_weights(&c, walk_at);
    if (walk_at == c.image || is_weights(&c, walk_at))
      walk = walk_of_copy(arena, c.space, walk, c.channel, c.width);
    TK_PUSH(arena, walks, walk);
  }
  tk_tilings tiles = tk_list_tiles(arena, tk_space_with_walks(arena, c.space, walks), true);
  TK_EACH (t, tiles) {
    if (t.lanes != lanes || t.width != c.width || !t.rows[1].height ||
        !slides(c.space, t.rows[1].dimension))
      continue;
    t.inner = t.second = -1;
    for (int64_t block = 4; block <= 64; block *= 4)
      add_candidate(p, c, tk_nest_of(arena, &t), block);
  }
}

void tk_add_cpu_windows(tk_problem *p) {
  tk_author *a = p->a;
  if (!a->may_place || !tk_reduces(&p->s) || p->s.is_ragged || p->s.plan->made_by.ptr) return;
  choices c = {tk_open_space(a, &p->s, 0)};
  c.image = find_image(c.space);
  for (int i = 1; i < p->stages.count; i++)
    c.epilogue_cost += 1 + tk_cost_of(a->arena, TK_AT(p->stages, i)->op);
  for (int d = 0; d < c.space->spatial_count && c.image >= 0; d++) {
    int64_t extent = tk_extent_along(c.space, d), done = 1;
    c.channel = axis_of(c.space, d);
    if (!has_own_dimension(&TK_AT(c.space->walks, c.image), c.channel)) continue;
    for (int64_t vectors = 1; vectors <= 2; vectors++) {
      c.width = tk_fitted(vectors * p->s.lanes, extent);
      if (c.width != done) add_along(p, c, d);
      done = c.width;
    }
  }
}
