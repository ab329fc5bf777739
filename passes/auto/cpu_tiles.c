// Lists the tiles of registers that may suit a stage. Lanes may run along any dimension, spatial or
// reducing. Others are unrolled around them where that shares loads, turns a tile in registers, or
// hides the combiner's latency.
#include "base/integers.h"
#include "passes/auto/cpu_tiling.h"
#include "passes/auto/rules.h"

enum {
  MOST_VECTORS = 4,
  MOST_CODE = 512,     // instructions in a tile
  MOST_STEPS = 32,     // of a reduction that is unrolled whole
  LARGEST_SIDE = 16,   // of a tile that is turned
  STREAMS = 4,         // rows that are read side by side
  STEPS = 8,           // the same, onto accumulators in L1
  RUN_ELEMENTS = 4096  // enough to hide the start of a loop, few enough to balance the cores
};

static int64_t vectors_in(const tk_tiling *t) { return tk_ceil_div(t->width, t->space->s.lanes); }

static int64_t rows_in(const tk_tiling *t) {
  return tk_max(t->rows[0].height, 1) * tk_max(t->rows[1].height, 1);
}

// Each operand needs a register besides the accumulators.
static bool fits_registers(const tk_tiling *t) {
  const tk_space *space = t->space;
  int64_t shared = t->rows[0].height ? t->rows[1].height : t->rows[1].height ? vectors_in(t) : 0;
  // A math function's copies also share the registers with its constants.
  if (!tk_reduces(&space->s))
    return vectors_in(t) <= 2 ||
           vectors_in(t) * space->s.cost <= 4 * (int64_t)space->target->baseline->vector_registers;
  return vectors_in(t) * rows_in(t) * space->s.stage.outputs.count + shared + 1 <=
         space->target->baseline->vector_registers;
}

static void add_tile(tk_arena *arena, tk_tilings *all, tk_tiling t) {
  const tk_space *space = t.space;
  int64_t copies = vectors_in(&t) * rows_in(&t), code = copies * space->s.cost, steps = 1;
  if (copies > 1 && (code > MOST_CODE || !fits_registers(&t))) return;
  for (int d = space->dimensions.count - 1; d >= space->spatial_count; d--, t.unrolled++) {
    if (!tk_is_shorter(tk_extent_along(space, d), MOST_STEPS)) break;
    steps *=
        d == t.lanes ? tk_ceil_div(tk_extent_along(space, d), t.width) : tk_extent_along(space, d);
    if (steps >= MOST_STEPS || steps * code > MOST_CODE) break;
  }
  // Where a tile is quickly done, a loop of its own takes its tail's test out of the way.
  bool is_quick = t.unrolled == space->dimensions.count - space->spatial_count;
  if (is_quick) t.run = tk_max(RUN_ELEMENTS / t.width, 4);
  TK_PUSH(arena, *all, t);
  if (space->merges_steps && !is_quick && steps == 1 && copies <= 2) {
    tk_tiling merged = t;
    merged.unrolled_steps = STREAMS;
    TK_PUSH(arena, *all, merged);
  }
  if (is_quick || t.lanes >= space->spatial_count || t.is_nested ||
      tk_is_shorter(tk_extent_along(space, space->dimensions.count - 1), STEPS))
    return;
  t.steps = STEPS, t.unrolled = 0, t.inner = t.lanes;
  t.run = tk_max(RUN_ELEMENTS / 4 / t.width / rows_in(&t), 1);
  if (copies >= MOST_VECTORS) TK_PUSH(arena, *all, t);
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

// Its iterations have ranges of their own, and a tile of them would run over all of those.
static bool is_uneven(const tk_space *space, int d) {
  TK_EACH (axis, TK_AT(space->dimensions, d).axes)
    if (space->s.uneven & tk_only((int)axis)) return true;
  return false;
}

static void add_rows(tk_arena *arena, tk_tilings *all, tk_tiling t, int d) {
  static const int64_t heights[] = {2, 3, 4, 6, 8, LARGEST_SIDE};
  const tk_space *space = t.space;
  if (is_uneven(space, d)) return;
  bool reduces = tk_reduces(&space->s), shares = shares_loads(space, d);
  bool turns = turns_walk(space, d, t.lanes) && vectors_in(&t) <= 2;
  bool is_next = d == space->spatial_count - 1 - (t.lanes == space->spatial_count - 1);
  int64_t extent = tk_extent_along(space, d);
  for (int i = 0; i < TK_COUNT(heights); i++) {
    int64_t height = heights[i];
    bool is_whole = tk_is_shorter(extent, height + 1);
    if (!(shares && (reduces ? height < LARGEST_SIDE : height == STREAMS)) &&
        !(turns && (is_whole || (height & (height - 1)) == 0) && height <= space->s.lanes) &&
        !(is_next && reduces && height == STREAMS))
      continue;
    t.rows[1] = (tk_unrolled_rows){d, tk_fitted(height, extent)};
    add_tile(arena, all, t);
    // Dot products share loads both ways.
    for (int other = 0; other < d && t.lanes >= space->spatial_count && vectors_in(&t) == 1;
         other++)
      for (int64_t across = 2; across <= STREAMS && shares && shares_loads(space, other);
           across++) {
        tk_tiling both = t;
        both.rows[0] = (tk_unrolled_rows){other, across};
        if (!tk_is_shorter(tk_extent_along(space, other), across) && height <= 6 &&
            !is_uneven(space, other))
          add_tile(arena, all, both);
      }
    if (is_whole) break;
  }
}

static void add_tiles_along(tk_arena *arena, tk_tilings *all, tk_tiling t) {
  const tk_space *space = t.space;
  int64_t extent = tk_extent_along(space, t.lanes), done = 0;
  for (int64_t vectors = 1; vectors <= MOST_VECTORS && done != extent; vectors++) {
    t.width = tk_fitted(tk_min(vectors * space->s.lanes, TK_MAX_LANES), extent);
    // Lanes are folded by halves.
    bool may_be_odd = extent != TK_DYNAMIC && (t.lanes < space->spatial_count || t.width == extent);
    if (t.width == done || (vectors == 3 && !may_be_odd)) continue;
    done = t.width;
    add_tile(arena, all, t);
    for (int d = 0; d < space->spatial_count; d++)
      if (d != t.lanes && tk_extent_along(space, d) != 1) add_rows(arena, all, t, d);
  }
}

// Lanes across a short last dimension and the one before it, in whole periods of the short one.
static void add_joined_tiles(tk_arena *arena, tk_tilings *all, const tk_space *space) {
  int last = space->spatial_count - 1;
  if (last < 1 || !tk_is_shorter(tk_extent_along(space, last), space->s.lanes)) return;
  int64_t width = space->s.lanes;
  while (width % tk_extent_along(space, last)) width += space->s.lanes;
  tk_tiling t = {tk_join_last_dimensions(arena, space), last - 1, .inner = -1, .second = -1};
  if (width > TK_MAX_LANES || tk_extent_along(space, last) < 2) return;
  do {
    t.width = tk_fitted(width, tk_extent_along(t.space, t.lanes));
    add_tile(arena, all, t);
    width *= 2;
  } while (width <= tk_min(MOST_VECTORS * space->s.lanes, TK_MAX_LANES));
}

tk_tilings tk_list_tiles(tk_arena *arena, const tk_space *space, bool is_nested) {
  tk_tilings all = {0};
  tk_tiling t = {space, .is_nested = is_nested, .inner = -1, .second = -1};
  for (t.lanes = space->dimensions.count - 1; t.lanes >= 0; t.lanes--)
    if ((tk_extent_along(space, t.lanes) != 1 && !is_uneven(space, t.lanes)) ||
        (t.lanes == 0 && all.count == 0))
      add_tiles_along(arena, &all, t);
  if (!is_nested) add_joined_tiles(arena, &all, space);
  return all;
}
