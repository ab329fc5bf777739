// Lists the loop nests that may suit a stage. Lanes may run along any dimension, spatial or
// reducing, and other dimensions are unrolled around them where that shares loads, turns a tile in
// registers, or hides the combiner's latency:
//
//   parallel: the spatial loops, and with split-K the parts of the reduction
//     [a run of tiles]  the reduction  [or the run here, with its accumulators in L1]
//       unrolled steps and rows; lanes
//
// The tiles are listed first. The order, the runs and split-K are varied for the front runners.
#include "passes/auto/cpu_tilings.h"

#include "base/integers.h"
#include "passes/auto/cpu_shapes.h"
#include "passes/auto/rules.h"

enum {
  MOST_VECTORS = 4,
  MOST_CODE = 512,     // instructions in a tile
  MOST_STEPS = 32,     // of a reduction that is unrolled whole
  LARGEST_SIDE = 16,   // of a tile that is turned
  STREAMS = 4,         // rows that are read side by side
  RUN_ELEMENTS = 4096  // enough to hide the start of a loop, few enough to balance the cores
};

typedef struct {
  int dimension;
  int64_t height;  // 0 if there are none
} rows;

typedef struct {
  const tk_space *space;
  int lanes;
  int64_t width;
  rows rows[2];  // the second is next to the lanes
  int unrolled;  // how many of the innermost reducing dimensions are unrolled whole
  bool streams;  // the run stands inside the reduction
  bool rows_apart, is_nested;
  int inner, second;   // the two innermost spatial loops; -1 for the output's order
  int64_t run, block;  // the most tiles that those take at a time; 0 for no such loop
  int split;           // split-K's dimension
  int64_t part;        // its iterations in a part; 0 for no split-K
} tiling;
typedef TK_LIST(tiling) tilings;

static int64_t extent_of(const tk_space *space, int d) {
  return TK_AT(space->dimensions, d).extent;
}

// --- From a tiling to its nest -------------------------------------------------------------------

typedef struct {
  tk_arena *arena;
  const tk_space *space;
  TK_LIST(tk_level) levels;       // innermost first
  int64_t covered[TK_MOST_AXES];  // 0 once all of the dimension is
} nesting;

// A loop that reaches the end of a static dimension is its last.
static void wrap(nesting *n, int d, int64_t trips, tk_loop_kind kind) {
  if (!n->covered[d] || (trips == 1 && kind != TK_VECTORIZE)) return;
  n->covered[d] = tk_saturating_mul(n->covered[d], trips);
  if (tk_is_shorter(extent_of(n->space, d), tk_saturating_add(n->covered[d], 1))) n->covered[d] = 0;
  TK_PUSH(n->arena, n->levels, (tk_level){d, kind, n->covered[d] ? trips : 0});
}

static void wrap_reduction(nesting *n, const tiling *t) {
  const tk_space *space = t->space;
  for (int i = space->dimensions.count; i >= space->spatial_count; i--) {
    int d = i == space->dimensions.count ? t->lanes : i;
    if (d < space->spatial_count || (i == t->lanes)) continue;
    if (!t->part || d != t->split)
      wrap(n, d, 0, TK_SERIAL);
    else if (n->covered[d])
      wrap(n, d, tk_ceil_div(t->part, n->covered[d]), TK_SERIAL);
  }
}

// The innermost spatial dimension that the tile leaves something of, other than `but`; or -1.
static int next_spatial(const nesting *n, int wanted, int but) {
  if (wanted >= 0 && wanted != but && n->covered[wanted]) return wanted;
  for (int d = n->space->spatial_count - 1; d >= 0; d--)
    if (n->covered[d] && d != but && extent_of(n->space, d) != 1) return d;
  return -1;
}

// A run's own loop goes outside the second, which is then the loop that needs no division.
static void wrap_spatial(nesting *n, const tiling *t, int inner) {
  int second = next_spatial(n, t->second, inner);
  tk_loop_kind kind = t->is_nested ? TK_SERIAL : TK_PARALLEL;
  if (inner >= 0 && (!t->run || t->is_nested)) wrap(n, inner, 0, kind);
  if (second >= 0) wrap(n, second, t->block, kind);
  if (inner >= 0) wrap(n, inner, 0, kind);
  if (second >= 0) wrap(n, second, 0, kind);
  for (int d = n->space->spatial_count - 1; d >= 0; d--) wrap(n, d, 0, kind);
}

static const tk_loop_nest *nest_of(tk_arena *arena, const tiling *t) {
  const tk_space *space = t->space;
  int last = space->dimensions.count - 1;
  nesting n = {arena, space};
  for (int d = 0; d <= last; d++) n.covered[d] = 1;
  wrap(&n, t->lanes, t->width, TK_VECTORIZE);
  for (int i = 1; i >= 0; i--)
    if (t->rows[i].height) wrap(&n, t->rows[i].dimension, t->rows[i].height, TK_UNROLL);
  for (int i = 0; i < t->unrolled; i++) wrap(&n, last - i, 0, TK_UNROLL);
  int inner = next_spatial(&n, t->inner, -1);
  if (t->streams) wrap(&n, last, STREAMS, TK_UNROLL);
  if (t->streams && inner >= 0) {
    int64_t tiles = tk_ceil_div(extent_of(space, inner), n.covered[inner]);
    wrap(&n, inner, t->run, TK_SERIAL);
    if (!n.covered[inner]) TK_AT(n.levels, n.levels.count - 1).trips = tiles;
  }
  wrap_reduction(&n, t);
  if (!t->streams && t->run && inner >= 0 && !t->is_nested) wrap(&n, inner, t->run, TK_SERIAL);
  // Parts of a row follow each other.
  if (t->part && t->split == t->lanes) wrap(&n, t->split, 0, TK_PARALLEL);
  wrap_spatial(&n, t, inner);
  if (t->part) wrap(&n, t->split, 0, TK_PARALLEL);
  tk_loop_nest *nest = TK_NEW(arena, tk_loop_nest, 1);
  *nest = (tk_loop_nest){space, .rows_apart = t->rows_apart};
  for (int i = n.levels.count - 1; i >= 0; i--) TK_PUSH(arena, nest->levels, TK_AT(n.levels, i));
  return nest;
}

// --- Tiles ---------------------------------------------------------------------------------------

static int64_t vectors_in(const tiling *t) { return tk_ceil_div(t->width, t->space->s.lanes); }

static int64_t rows_in(const tiling *t) {
  return tk_max(t->rows[0].height, 1) * tk_max(t->rows[1].height, 1);
}

// Each operand needs a register besides the accumulators.
static bool fits_registers(const tiling *t) {
  const tk_space *space = t->space;
  int64_t shared = t->rows[0].height   ? tk_min(t->rows[0].height, t->rows[1].height)
                   : t->rows[1].height ? vectors_in(t)
                                       : 0;
  return !tk_reduces(&space->s) ||
         vectors_in(t) * rows_in(t) * space->s.stage.outputs.count + shared + 1 <=
             space->target->baseline->vector_registers;
}

static void add_tile(tk_arena *arena, tilings *all, tiling t) {
  const tk_space *space = t.space;
  int64_t copies = vectors_in(&t) * rows_in(&t), code = copies * space->s.cost, steps = 1;
  if (copies > 1 && (code > MOST_CODE || !fits_registers(&t))) return;
  for (int d = space->dimensions.count - 1; d >= space->spatial_count; d--, t.unrolled++) {
    if (!tk_is_shorter(extent_of(space, d), MOST_STEPS)) break;
    steps *= d == t.lanes ? tk_ceil_div(extent_of(space, d), t.width) : extent_of(space, d);
    if (steps >= MOST_STEPS || steps * code > MOST_CODE) break;
  }
  // Where a tile is quickly done, a loop of its own takes its tail's test out of the way.
  bool is_quick = t.unrolled == space->dimensions.count - space->spatial_count;
  if (is_quick) t.run = tk_max(RUN_ELEMENTS / (t.width * rows_in(&t) * steps), 4);
  TK_PUSH(arena, *all, t);
  if (is_quick || t.lanes >= space->spatial_count || t.is_nested || vectors_in(&t) > 2) return;
  t.streams = true, t.unrolled = 0, t.inner = t.lanes;
  t.run = tk_max(RUN_ELEMENTS / 4 / t.width / rows_in(&t), 1);
  if (code * STREAMS <= MOST_CODE && rows_in(&t) <= STREAMS) TK_PUSH(arena, *all, t);
}

// Whether some load that varies within the tile stays the same along the dimension.
static bool shares_loads(const tk_space *space, int d) {
  TK_EACH (walk, space->walks)
    if (walk.op.ptr && walk.axes && !tk_motion_of(space, walk_at, d).moves) return true;
  tk_axis_use use = space->s.axes[TK_AT(TK_AT(space->dimensions, d).axes, 0)];
  return use.in_window || use.shifted;
}

// Whether some walk runs along the dimension in order, and across the lanes.
static bool turns_walk(const tk_space *space, int d, int lanes) {
  for (int w = 0; w < space->walks.count; w++)
    if (tk_motion_of(space, w, d).stride == 1 && tk_motion_of(space, w, lanes).moves &&
        lanes < space->spatial_count)
      return true;
  return false;
}

static void add_rows(tk_arena *arena, tilings *all, tiling t, int d) {
  static const int64_t heights[] = {2, 3, 4, 6, 8, LARGEST_SIDE};
  const tk_space *space = t.space;
  bool reduces = tk_reduces(&space->s), shares = shares_loads(space, d);
  bool turns = turns_walk(space, d, t.lanes) && vectors_in(&t) <= 2;
  bool is_next = d == space->spatial_count - 1 - (t.lanes == space->spatial_count - 1);
  int64_t extent = extent_of(space, d);
  for (int i = 0; i < TK_COUNT(heights); i++) {
    int64_t height = heights[i];
    bool is_whole = tk_is_shorter(extent, height + 1);
    if (!(shares && (reduces ? height < LARGEST_SIDE : height == STREAMS)) &&
        !(turns && (is_whole || (height & (height - 1)) == 0) && height <= space->s.lanes) &&
        !(is_next && reduces && height == STREAMS))
      continue;
    t.rows[1] = (rows){d, tk_fitted(height, extent)};
    add_tile(arena, all, t);
    // Dot products share loads both ways.
    for (int other = 0; other < d && t.lanes >= space->spatial_count && vectors_in(&t) == 1;
         other++)
      for (int64_t across = 2; across <= STREAMS && shares && shares_loads(space, other);
           across++) {
        tiling both = t;
        both.rows[0] = (rows){other, across};
        if (!tk_is_shorter(extent_of(space, other), across) && height <= 6)
          add_tile(arena, all, both);
      }
    if (is_whole) break;
  }
}

static void add_tiles_along(tk_arena *arena, tilings *all, tiling t) {
  const tk_space *space = t.space;
  int64_t extent = extent_of(space, t.lanes), done = 0;
  for (int64_t vectors = 1; vectors <= MOST_VECTORS && done != extent; vectors++) {
    t.width = tk_fitted(tk_min(vectors * space->s.lanes, TK_MAX_LANES), extent);
    if (t.width == done || (vectors == 3 && extent == TK_DYNAMIC)) continue;
    done = t.width;
    add_tile(arena, all, t);
    for (int d = 0; d < space->spatial_count; d++)
      if (d != t.lanes && extent_of(space, d) != 1) add_rows(arena, all, t, d);
  }
}

static tilings list_tiles(tk_arena *arena, const tk_space *space, bool is_nested) {
  tilings all = {0};
  tiling t = {space, .is_nested = is_nested, .inner = -1, .second = -1};
  for (t.lanes = space->dimensions.count - 1; t.lanes >= 0; t.lanes--)
    if (extent_of(space, t.lanes) != 1 || (t.lanes == 0 && all.count == 0))
      add_tiles_along(arena, &all, t);
  return all;
}

// Lanes across a short last dimension and the one before it, in whole periods of the short one.
static void add_joined_tiles(tk_arena *arena, tilings *all, const tk_space *space) {
  int last = space->spatial_count - 1;
  if (last < 1 || !tk_is_shorter(extent_of(space, last), space->s.lanes)) return;
  int64_t width = space->s.lanes;
  while (width % extent_of(space, last)) width += space->s.lanes;
  tiling t = {tk_join_last_dimensions(arena, space), last - 1, .inner = -1, .second = -1};
  t.width = tk_fitted(width, extent_of(t.space, t.lanes));
  if (width <= TK_MAX_LANES && extent_of(space, last) > 1) add_tile(arena, all, t);
}

tk_loop_nests tk_list_inner_nests(tk_arena *arena, const tk_space *space) {
  tk_loop_nests nests = {0};
  tilings all = list_tiles(arena, space, true);
  TK_EACH (t, all) TK_PUSH(arena, nests, nest_of(arena, &t));
  return nests;
}

// --- Candidates ----------------------------------------------------------------------------------

typedef struct {
  tiling t;
  const tk_loop_nest *nest;
  int stages_after;
} choices;

// A later stage reads the results again, and writes as many.
static tk_cost count(const void *own, const int64_t *extents) {
  const choices *c = own;
  const tk_space *space = c->t.space;
  tk_cost cost = tk_cost_of_nest(c->nest, (tk_nest_call){extents, extents});
  if (c->t.is_nested) cost.idle = 0;
  if (!c->stages_after) return cost;
  double vectors = 1 / (double)space->s.lanes;
  for (int axis = 0; axis < space->s.stage.spatial_count; axis++) vectors *= (double)extents[axis];
  tk_counts pass = {.loads = vectors, .stores = vectors, .tasks = vectors};
  double bytes = 2 * vectors * space->target->vector_bytes;
  tk_count_stream(space->target, &pass, bytes, bytes);
  return tk_add_costs(cost, tk_cost_of_launch(space->target, &pass));
}

static void write(const void *own, tk_author *a, tk_plans stages) {
  const choices *c = own;
  tk_write_nest(a, c->nest, TK_AT(stages, 0), tk_write_loops(a, TK_AT(stages, 0)));
}

static bool is_same_nest(const tk_loop_nest *x, const tk_loop_nest *y) {
  if (x->space != y->space || x->rows_apart != y->rows_apart || x->levels.count != y->levels.count)
    return false;
  TK_EACH (l, x->levels) {
    tk_level other = y->levels.items[l_at];
    if (l.dimension != other.dimension || l.kind != other.kind || l.trips != other.trips)
      return false;
  }
  return true;
}

static void offer(tk_problem *p, tiling t) {
  choices *c = TK_NEW(p->a->arena, choices, 1);
  *c = (choices){t, nest_of(p->a->arena, &t), p->stages.count - 1};
  TK_EACH (other, p->candidates)
    if (other.count == count && is_same_nest(((const choices *)other.choices)->nest, c->nest))
      return;
  tk_add_candidate(p, (tk_candidate){c, count, write});
}

// Any loop may be the innermost, or the one around that.
static void vary_order(tk_problem *p, tiling t) {
  for (int d = 0; d < t.space->spatial_count; d++) {
    tiling other = t;
    other.second = d;
    offer(p, other);
    other = t, other.inner = d;
    if (!t.streams) offer(p, other);
  }
}

// Short runs, and blocks of them, keep lines in the cache for the next rows to use.
static void vary_runs(tk_problem *p, tiling t) {
  const tk_space *space = t.space;
  tiling other = t;
  other.rows_apart = t.lanes >= space->spatial_count && !t.rows[0].height && !t.unrolled &&
                     t.rows[1].height &&
                     extent_of(space, t.rows[1].dimension) >= 16 * t.rows[1].height;
  offer(p, other);
  if (t.streams) {
    other = t, other.run = tk_max(t.run / 4, 1);
    offer(p, other);
    other.run = t.run * 4;
    offer(p, other);
    return;
  }
  for (int64_t run = 2; run <= 32 && space->spatial_count > 1; run *= 4) {
    other = t, other.run = run;
    offer(p, other);
    other.block = 2 * run;
    offer(p, other);
  }
}

// The parts have a fixed size, so that a sum does not depend on the cores.
static void vary_split_k(tk_problem *p, tiling t) {
  const tk_space *space = t.space;
  for (t.split = space->spatial_count; t.split < space->dimensions.count - t.unrolled; t.split++) {
    bool is_last = t.split == space->dimensions.count - 1 || t.split == t.lanes;
    int64_t extent = extent_of(space, t.split), growth = extent == TK_DYNAMIC ? 4 : 2;
    for (t.part = is_last ? 64 : 1; t.part <= 1 << 15 && !tk_is_shorter(extent, 2 * t.part);
         t.part *= growth)
      offer(p, t);
  }
}

static void vary(tk_problem *p, int first, void (*how)(tk_problem *, tiling)) {
  tk_candidates runners = tk_front_runners(p, first);
  TK_EACH (c, runners) how(p, ((const choices *)c.choices)->t);
}

void tk_add_cpu_tilings(tk_problem *p) {
  tk_author *a = p->a;
  int first = p->candidates.count;
  const tk_space *space = tk_open_space(a, &p->s, ~(tk_axis_set)0);
  TK_EACH (d, space->dimensions) {
    tk_axis_set axes = 0;
    TK_EACH (axis, d.axes) axes |= tk_only((int)axis);
    if (d.axes.count > 1) TK_PUSH(a->arena, p->deciders, axes);
  }
  tilings tiles = list_tiles(a->arena, space, false);
  add_joined_tiles(a->arena, &tiles, space);
  TK_EACH (t, tiles) offer(p, t);
  vary(p, first, vary_order);
  vary(p, first, vary_runs);
  if (!p->s.is_ragged && !p->s.plan->scheduled) vary(p, first, vary_split_k);
}

const tk_loop_nest *tk_best_nest_for(tk_author *a, const tk_structure *s, const int64_t *extents) {
  tk_problem p = {a, TK_PLANS(s->plan), *s};
  TK_PUSH(a->arena, p.shapes, extents);
  tk_add_cpu_tilings(&p);
  return ((const choices *)tk_cheapest(&p).choices)->nest;
}

void tk_write_inner_nest(tk_author *a, const tk_structure *s, tk_values loops) {
  tk_problem p = {a, TK_PLANS(s->plan), *s};
  tk_sample_shapes(&p);
  tilings tiles = list_tiles(a->arena, tk_open_space(a, s, 0), true);
  TK_EACH (t, tiles) offer(&p, t);
  tk_write_nest(a, ((const choices *)tk_cheapest(&p).choices)->nest, s->plan, loops);
}
