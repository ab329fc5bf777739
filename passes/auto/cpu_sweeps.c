// A sweep on a CPU. Cores share out the rows, and each takes its own in one of four ways:
//   along      rows:  for each vector of the row                  a cumulative sum of the last axis
//   across     strips of rows:  for each step:  the strip's vectors     of a leading axis
//   transposed a vector of rows:  for each few steps, unrolled          a fold of the last axis
//   scalar     rows:  for each element                            where lanes would not pay
// Followers run after each step, or each vector of them, on the part that it has made.
#include "base/integers.h"
#include "passes/auto/cpu_tilings.h"
#include "passes/auto/sweeps.h"
#include "passes/schedule/ordered.h"

enum {
  TASK = 1 << 13,         // elements that repay handing them to another core
  BLOCK = 1 << 15,        // of a scan, in elements
  BLOCK_STEPS = 256,      // and across rows, in steps
  FEW_ROWS = 16,          // fewer would leave most cores of a large machine idle
  STRIP = 32,             // vectors: a run of memory that the prefetchers can follow
  IN_REGISTERS = 4,       // vectors of state
  ROWS_FOR_FOLLOWER = 8,  // whose reductions then overlap
  FEW_LANES = 8,
  CHEAP = 8,          // instructions in a body
  CHEAP_SPARSE = 16,  // and in one that also tests its limits and its indices
  SCALAR_STEPS = 4,   // unrolled
  WIDEST = 1024,      // vectors of state: they stay in L1
  UNEVEN_ROWS = 8,    // in a task: small, so that the cores can even out their lengths
};

tk_blocking tk_cpu_blocking(const tk_sweep *w) {
  if (w->is_along) return (tk_blocking){FEW_ROWS, BLOCK, tk_is_exact(w->a->arena, w->s.plan)};
  return (tk_blocking){FEW_ROWS * w->s.lanes, BLOCK_STEPS};
}

typedef struct {
  tk_sweep *w;
  tk_values inner;  // the loops within a row's task, outermost first
  MlirValue site;   // of the followers
  int64_t *part;    // by axis: how much of it is made in one iteration of that; 0 for 1
} nest;

static void add(nest *n, MlirValue loop, tk_loop_kind kind) {
  if (kind != TK_SERIAL) tk_write_kind(n->w->a, loop, kind);
  TK_PUSH(n->w->a->arena, n->inner, loop);
}

static void add_whole_axes(nest *n) {
  tk_values whole = tk_whole_loops(n->w);
  TK_EACH (loop, whole) add(n, loop, TK_SERIAL);
}

// Takes up to `count` iterations of the axis into the task. Its outer loop is then a row's.
static MlirValue take(nest *n, int axis, int64_t count) {
  tk_sweep *w = n->w;
  MlirValue loop = TK_AT(w->loops, axis);
  n->part[axis] = tk_fitted(count, w->s.axes[axis].extent);
  tk_halves halves = tk_is_shorter(w->s.axes[axis].extent, count + 1)
                         ? (tk_halves){.inner = loop}
                         : tk_write_split(w->a, loop, count);
  TK_AT(w->loops, axis) = halves.outer;
  return halves.inner;
}

static void write_along(nest *n) {
  tk_sweep *w = n->w;
  bool is_plain_sum = w->s.plan->ordering.kind == TK_ANY_ORDER && !w->is_uneven;
  n->part[w->axis] = w->s.lanes * (is_plain_sum ? IN_REGISTERS : 1);
  tk_halves halves = tk_write_split(w->a, TK_AT(w->loops, w->axis), n->part[w->axis]);
  add(n, n->site = halves.outer, TK_SERIAL);
  add_whole_axes(n);
  add(n, halves.inner, TK_VECTORIZE);
}

// An integer's step takes one cycle, which a few lanes and their shuffles cannot beat.
static bool is_better_scalar(const tk_sweep *w) {
  return w->is_along && w->s.plan->ordering.keeps_all && w->s.lanes < FEW_LANES &&
         w->s.cost <= CHEAP && !w->s.stage.combiner.ptr &&
         !mlirTypeIsAFloat(tk_element_type(TK_AT(w->s.stage.outputs, 0)));
}

// A gather loads its lanes one by one anyway, and most sparse rows would be all tail.
static bool gathers_along(const tk_sweep *w) {
  return w->is_along && w->is_uneven && w->s.axes[w->axis].scattered && w->s.cost <= CHEAP_SPARSE;
}

static void write_scalar(nest *n) {
  tk_sweep *w = n->w;
  n->site = TK_AT(w->loops, w->axis);
  if ((w->is_along && !gathers_along(w)) || w->is_short) {
    n->part[w->axis] = SCALAR_STEPS;
    tk_halves halves = tk_write_split(w->a, n->site, SCALAR_STEPS);
    add(n, n->site = halves.outer, TK_SERIAL);
    add_whole_axes(n);
    add(n, halves.inner, TK_UNROLL);
  } else {
    add(n, n->site, TK_SERIAL);
  }
}

static void add_vectors(nest *n, MlirValue loop, int64_t extent) {
  int64_t lanes = n->w->s.lanes;
  if (tk_is_shorter(extent, IN_REGISTERS * lanes + 1)) {
    add(n, loop, TK_VECTORIZE);
    return;
  }
  tk_halves halves = tk_write_split(n->w->a, loop, lanes);
  add(n, halves.outer, TK_SERIAL);
  add(n, halves.inner, TK_VECTORIZE);
}

// The rows' axes that run through memory as one become one, so that a short last one fills lanes.
static void join_last_axes(tk_sweep *w) {
  int first = (int)tk_max(w->s.flat_from, w->s.plan->ordering.keeps_all ? w->axis + 1 : 0);
  int end = w->s.stage.spatial_count;
  if (w->stages.count > 1 || first >= w->across || w->across != end - 1) return;
  w->s.axes[w->across].extent = tk_extent_product(&w->s, first, end);
  MlirValue joined = tk_write_fuse(w->a, tk_slice_of_loops(w->loops, first, end));
  for (int axis = first; axis < end; axis++)
    TK_AT(w->loops, axis) = axis == w->across ? joined : (MlirValue){0};
}

// The last axis that followers do not need whole; or -1.
static int last_row_axis(const tk_sweep *w) {
  int axis = w->s.stage.spatial_count - 1;
  while (axis >= 0 && (axis == w->axis || w->followers.whole & tk_only(axis))) axis--;
  return axis;
}

// Memory is read fastest in whole rows, so the strips are as wide as the cores allow.
static void write_wide_strips(nest *n) {
  tk_sweep *w = n->w;
  tk_halves vectors = tk_write_split(w->a, TK_AT(w->loops, w->across), w->s.lanes);
  tk_halves strips = tk_write_split_as(w->a, vectors.outer, STRIP, "spread");
  tk_halves runs = tk_write_split_as(w->a, strips.inner, WIDEST, "balanced");
  TK_AT(w->loops, w->across) = strips.outer;
  n->part[w->across] = TK_DYNAMIC;
  n->inner = tk_join(&w->a->writer, TK_VALUES(runs.outer), n->inner);
  add(n, runs.inner, TK_SERIAL);
  add(n, vectors.inner, TK_VECTORIZE);
}

static void write_across(nest *n) {
  tk_sweep *w = n->w;
  add(n, n->site = TK_AT(w->loops, w->axis), TK_SERIAL);
  join_last_axes(w);
  MlirValue lanes = TK_AT(w->loops, w->across);
  int64_t extent = w->s.axes[w->across].extent;
  if (w->followers.whole & tk_only(w->across)) {
    int rows = last_row_axis(w);
    if (rows >= 0) add(n, take(n, rows, ROWS_FOR_FOLLOWER), TK_SERIAL);
    TK_AT(w->loops, w->across) = (MlirValue){0};
  } else if (w->is_cut && extent == TK_DYNAMIC) {
    // There may be just one vector of rows, whose state must not wait for memory. A block is in L2.
    lanes = take(n, w->across, extent = w->s.lanes);
  } else if (w->is_uneven && !w->s.plan->ordering.keeps_all && !w->followers.whole) {
    // Rows are short, or gathered from anywhere, so it is their sums that should stay in registers.
    lanes = take(n, w->across, IN_REGISTERS * w->s.lanes);
    extent = n->part[w->across];
  } else if (!w->followers.whole && !tk_is_shorter(extent, STRIP * w->s.lanes + 1)) {
    write_wide_strips(n);
    return;
  } else {
    lanes = take(n, w->across, (w->followers.whole ? IN_REGISTERS : STRIP) * w->s.lanes);
    extent = n->part[w->across];
  }
  add_whole_axes(n);
  add_vectors(n, lanes, extent);
}

static void write_transposed(nest *n) {
  tk_sweep *w = n->w;
  int64_t steps = tk_fitted(tk_min(w->s.lanes, 8), w->s.axes[w->axis].extent);
  n->part[w->axis] = steps;
  tk_halves halves = tk_write_split(w->a, TK_AT(w->loops, w->axis), steps);
  add(n, n->site = halves.outer, TK_SERIAL);
  int rows = last_row_axis(w);
  MlirValue lanes = rows < 0 ? (MlirValue){0} : take(n, rows, w->s.lanes);
  add_whole_axes(n);
  add(n, halves.inner, TK_UNROLL);
  if (lanes.ptr) add(n, lanes, TK_VECTORIZE);
}

static void write_followers(const nest *n) {
  const tk_sweep *w = n->w;
  for (int i = 1; i < w->stages.count; i++) {
    tk_plan *plan = TK_AT(w->stages, i);
    tk_structure s = tk_structure_of(w->a->arena, w->a->target, plan);
    for (int axis = 0; axis < w->s.stage.spatial_count; axis++) {
      int own = TK_AT(w->followers.members, i).axis_for[axis];
      if (own >= 0 && !(w->followers.whole & tk_only(axis)))
        s.axes[own].extent = n->part[axis] ? n->part[axis] : 1;
    }
    for (int axis = s.stage.spatial_count; axis < s.stage.axis_count; axis++)
      if (s.axes[axis].extent == TK_DYNAMIC) s.axes[axis].extent = s.lanes;  // states are few
    tk_place_follower(w, i, n->site);
    tk_write_cpu_rule(w->a, &s, TK_NESTED);
  }
}

// How many rows, or strips of them, make a task.
static int64_t rows_in_task(const nest *n, int64_t length) {
  if (length == TK_DYNAMIC || n->w->followers.whole) return 1;
  for (int axis = 0; axis < n->w->s.stage.spatial_count; axis++)
    if (axis != n->w->axis)
      length =
          tk_saturating_mul(length, n->part[axis] == TK_DYNAMIC ? STRIP : tk_max(n->part[axis], 1));
  return tk_max(TASK / tk_max(length, 1), 1);
}

void tk_write_cpu_sweep(tk_sweep *w) {
  tk_author *a = w->a;
  nest n = {w, .part = TK_NEW(a->arena, int64_t, w->s.stage.axis_count)};
  if (w->is_short || is_better_scalar(w) || gathers_along(w) || (!w->is_along && w->across < 0))
    write_scalar(&n);
  else if (w->is_along)
    write_along(&n);
  else if (w->s.plan->ordering.keeps_all
               ? w->across < w->axis
               : w->s.axes[w->across].scattered && !w->is_uneven && w->s.axes[w->axis].adjacent)
    write_transposed(&n);
  else
    write_across(&n);

  tk_values rows = tk_row_loops(w);
  tk_write_reorder(a, tk_join(&a->writer, rows, n.inner));
  MlirValue tasks = tk_write_fuse(a, rows);
  if (tasks.ptr && w->is_uneven)
    tasks = tk_write_split(a, tasks, w->is_along ? UNEVEN_ROWS : 1).outer;
  else if (tasks.ptr)
    tasks =
        tk_write_split_as(a, tasks, rows_in_task(&n, w->s.axes[w->axis].extent), "spread").outer;
  tk_write_kind(a, tasks, TK_PARALLEL);
  write_followers(&n);
}
