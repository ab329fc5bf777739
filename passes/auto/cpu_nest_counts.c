// Counts the instructions of a loop nest, as the lowering will generate them.
//   Y[i] = sum of A[i, k] * x[k], 4 rows by 16 lanes of 8: each step is 8 multiply-adds, 8 loads of
//   A and 2 of x. Each 4 results then take 4 additions and 12 shuffles to fold their lanes.
#include "base/integers.h"
#include "passes/auto/cpu_nest.h"

#include <math.h>

enum {
  MOST_SHUFFLED_STRIDE = 8,
  DIVISION_CYCLES = 16,
  MISS_CYCLES = 12,      // of the branch that ends a loop
  PREDICTED_TRIPS = 32,  // the predictor learns the length of a loop up to this
  WINDOW = 96,           // instructions that a core runs ahead of a chain
  MASKED_STORE = 10,     // instructions, where there are no masks
  SHUFFLED_CODE = 6,     // instructions for a vector that is not adjacent in memory, tail and all
  CODE_BUDGET = 2000,    // instructions that would double the cost: this favours small tiles
};

typedef struct {
  const tk_loop_nest *nest;
  const tk_space *space;
  tk_trips trips;
  int tile;                        // its first level
  int reduction;                   // the first level that combines; or the count of levels
  int lanes;                       // the dimension that is vectorized
  double vectors;                  // in the tile's lanes, on average
  double lanes_each;               // in one of those
  double tails;                    // the share of the tiles whose lanes are masked
  double heights[TK_MOST_LEVELS];  // of the unrolled loops, on average
  tk_counts counts;
} tally;

static tk_level level_at(const tally *t, int level) { return t->nest->levels.items[level]; }
static bool reduces(const tally *t, int level) {
  return t->space->dimensions.items[level_at(t, level).dimension].reduces;
}

static void count_trips(tally *t, const int64_t *box) {
  tk_trips *trips = &t->trips;
  int dimensions = t->space->dimensions.count, levels = t->nest->levels.count;
  double reached[TK_MOST_AXES], pieces[TK_MOST_AXES];
  for (int d = 0; d < dimensions; d++) {
    tk_integers axes = t->space->dimensions.items[d].axes;
    double extent = 1;
    for (int i = 0; i < axes.count; i++) extent *= (double)box[axes.items[i]];
    trips->extents[d] = pieces[d] = extent;
    reached[d] = 1;
  }
  // From the innermost loop out. Each leaves its dimension in fewer pieces.
  for (int level = levels - 1; level >= 0; level--) {
    tk_level l = level_at(t, level);
    double extent = trips->extents[l.dimension], runs = 1;
    for (int d = 0; d < dimensions; d++) runs *= pieces[d];
    trips->entries[level + 1] = runs;
    trips->steps[level] = reached[l.dimension];
    double covered = l.trips ? tk_smaller(reached[l.dimension] * (double)l.trips, extent) : extent;
    trips->covers[level] = reached[l.dimension] = covered;
    pieces[l.dimension] = l.trips ? tk_round_up(extent / covered) : 1;
  }
  trips->entries[0] = 1;
}

// In a reduction, a tail repeats the tile's last row. Elsewhere it skips the rows that are missing.
static void measure_tile(tally *t) {
  int last = t->nest->levels.count - 1;
  t->lanes = level_at(t, last).dimension;
  for (t->tile = last; t->tile > 0 && level_at(t, t->tile - 1).kind == TK_UNROLL;) t->tile--;
  while (t->reduction <= last &&
         (!reduces(t, t->reduction) || level_at(t, t->reduction).kind == TK_PARALLEL))
    t->reduction++;
  for (int level = t->tile; level < last; level++) {
    double live = t->trips.entries[level + 1] / t->trips.entries[level];
    bool repeats = t->reduction <= last && !reduces(t, level) && level_at(t, level).trips;
    t->heights[level] = repeats ? (double)level_at(t, level).trips : live;
  }
  double extent = t->trips.extents[t->lanes], lanes = (double)t->space->s.lanes;
  double width = level_at(t, last).trips ? (double)level_at(t, last).trips : extent;
  double pieces = tk_round_up(extent / width);
  bool is_static = t->space->dimensions.items[t->lanes].extent != TK_DYNAMIC;
  t->vectors = is_static ? tk_round_up(extent / lanes) / pieces : tk_round_up(width / lanes);
  t->lanes_each = is_static ? extent / tk_round_up(extent / lanes) : tk_smaller(lanes, width);
  t->vectors = tk_larger(t->vectors, 1);
  if (!tk_is_multiple(extent, is_static ? lanes : width))
    t->tails = 1 / pieces / (is_static ? t->vectors : 1);
  // One masked copy of the tile serves all its edges.
  for (int level = t->tile; level < last && !is_static; level++) {
    tk_level l = level_at(t, level);
    double rows = t->trips.extents[l.dimension] / (double)l.trips;
    bool is_repeated = t->reduction < t->tile && !reduces(t, level);
    if (l.trips && !is_repeated) t->tails = 1 - (1 - t->tails) * floor(rows) / tk_round_up(rows);
  }
}

// How many places in memory the unrolled loops give a walk. The taps of a window share some.
static double places_in_tile(const tally *t, int w, const tk_strides_in_call *strides) {
  const tk_walk *walk = &t->space->walks.items[w];
  double places = walk->count, last_stride = 0, last_height = 1;
  for (int level = t->tile; level < t->nest->levels.count - 1; level++) {
    int d = level_at(t, level).dimension;
    double height = t->heights[level], halo = 0;
    if (!tk_motion_of(t->space, w, d).moves) continue;
    int64_t axis = t->space->dimensions.items[d].axes.items[0];
    TK_EACH (own, walk->dimensions)
      if (own.steps[axis] == 1)
        halo = tk_smaller((double)own.high - (double)own.low, walk->count - 1);
    if (strides->strides[d] == last_stride) halo += last_height - 1;
    places *= (height + halo) / (1 + halo);
    if (!last_stride) last_stride = strides->strides[d], last_height = height;
  }
  return places;
}

// The same, if none were shared.
static double all_places(const tally *t, int w) {
  double places =
      t->space->walks.items[w].count * (tk_motion_of(t->space, w, t->lanes).moves ? t->vectors : 1);
  for (int level = t->tile; level < t->nest->levels.count - 1; level++)
    if (tk_motion_of(t->space, w, level_at(t, level).dimension).moves) places *= t->heights[level];
  return places;
}

// The height of the unrolled loop around the lanes, if the walk runs along that in order.
static double rows_in_order(const tally *t, int w) {
  int level = t->nest->levels.count - 2;
  if (level < t->tile) return 1;
  tk_motion m = tk_motion_of(t->space, w, level_at(t, level).dimension);
  if (m.stride != 1 || m.is_pattern) return 1;
  return t->trips.covers[level] >= (double)level_at(t, level).trips ? t->trips.covers[level] : 1;
}

// What one vector of the walk takes, as loads, or as stores.
static void count_access(const tally *t, int w, double stride, double times, double *accesses,
                         tk_counts *c) {
  const tk_walk *walk = &t->space->walks.items[w];
  tk_motion m = tk_motion_of(t->space, w, t->lanes);
  double lanes = t->lanes_each, rows = rows_in_order(t, w), moved = 1, shuffles = 0;
  bool is_plain = !m.is_pattern && (m.stride == 1 || (m.stride < 0 && stride == 1));
  if (is_plain) {
    double masking = t->space->target->baseline->has_masks ? 1 : walk->op.ptr ? 2 : MASKED_STORE;
    if (t->space->dimensions.items[t->lanes].extent != TK_DYNAMIC) masking = tk_smaller(masking, 2);
    c->scalar += times * t->tails * masking;
  } else if (m.stride >= 0 && stride <= 1) {
    shuffles = 1;
  } else if (m.stride > 1 && m.stride <= MOST_SHUFFLED_STRIDE && !m.is_pattern &&
             (walk->op.ptr || rows >= m.stride)) {
    moved = m.stride / tk_smaller(m.stride, rows * walk->count);
    shuffles = moved + log2(m.stride);
  } else if (rows > 1 && !walk->guarded) {
    double side = exp2(floor(log2(tk_smaller(rows, lanes))));
    moved = lanes / side;
    shuffles = log2(side) + moved - 1;
    c->shuffles += times * t->tails * lanes;
  } else {
    moved = shuffles = lanes;
    c->scalar += times * lanes * ((m.stride < 0 ? 1.5 : 0.5) + 2 * t->tails + 4 * m.is_guarded);
  }
  *accesses += times * moved;
  c->stalls += times * (moved - 1) / 2;  // pieces crowd out the accesses that would start a miss
  c->shuffles += times * shuffles;
  // A tile at either edge is masked.
  double edges = 2 * t->trips.covers[t->nest->levels.count - 1] / t->trips.extents[t->lanes];
  if (m.is_guarded) c->arithmetic += times * 3 * tk_smaller(moved, 3) * tk_smaller(edges, 1);
}

static void count_load(tally *t, int w, const tk_strides_in_call *strides) {
  const tk_space *space = t->space;
  bool is_vector = tk_motion_of(space, w, t->lanes).moves;
  double places = places_in_tile(t, w, strides) * (is_vector ? t->vectors : 1);
  // A few values that the inner loops do not change wait in registers.
  int level = t->tile;
  while (level > 0 && 2 * places <= space->target->baseline->vector_registers &&
         !tk_motion_of(space, w, level_at(t, level - 1).dimension).moves)
    level--;
  double times = places * t->trips.entries[level];
  // A guard that is the same in all lanes is tested for each load, and spread into a mask.
  if (space->walks.items[w].guarded) {
    bool is_uniform = !tk_motion_of(space, w, t->lanes).is_guarded;
    double tests = is_uniform || space->dimensions.items[t->lanes].reduces
                       ? all_places(t, w) * t->trips.entries[level]
                       : times;
    t->counts.scalar += 3 * tests;
    t->counts.arithmetic += is_vector * tests;
  }
  if (is_vector)
    count_access(t, w, strides->strides[t->lanes] / strides->bytes, times, &t->counts.loads,
                 &t->counts);
  else
    t->counts.loads += times;
}

// What the inner loops do not change is computed outside them.
static void count_work(tally *t, tk_work work) {
  double times = work.dimensions & tk_only(t->lanes) ? t->vectors : 1;
  int level = t->nest->levels.count - 1;
  while (level-- > t->tile)
    if (work.dimensions & tk_only(level_at(t, level).dimension)) times *= t->heights[level];
  while (level >= 0 && !(work.dimensions & tk_only(level_at(t, level).dimension))) level--;
  t->counts.arithmetic += work.instructions * times * t->trips.entries[level + 1];
}

// The vectors of one tile that hold different results, and so are different accumulators.
static double accumulators(const tally *t) {
  double count = t->vectors;
  for (int level = t->tile; level < t->nest->levels.count - 1; level++)
    if (!reduces(t, level)) count *= t->heights[level];
  return count;
}

static double tiles_of_results(const tally *t) {
  double tiles = t->trips.entries[t->tile];
  for (int level = t->reduction; level < t->tile; level++)
    if (reduces(t, level)) tiles /= t->trips.entries[level + 1] / t->trips.entries[level];
  return tiles;
}

static void count_store(tally *t, int w, const tk_strides_in_call *strides) {
  tk_counts *c = &t->counts;
  double vectors = accumulators(t) * tiles_of_results(t);
  if (!t->space->dimensions.items[t->lanes].reduces) {
    count_access(t, w, strides->strides[t->lanes] / strides->bytes, vectors, &c->stores, c);
    return;
  }
  double results = vectors / t->vectors, halvings = tk_round_up(log2(t->lanes_each));
  c->shuffles += results * halvings;
  c->arithmetic += results * (halvings + t->vectors) * tk_larger(t->space->latency / 4, 1);
  c->stores += results;
  c->stalls += tiles_of_results(t) * halvings * t->space->latency / 2;
}

// Where a spatial loop stands inside the reduction, the accumulators wait in L1 for its next turn.
// Each waits for its last update, unless the core can already start on the next tile.
static void count_accumulators(tally *t, double copies) {
  tk_counts *c = &t->counts;
  double steps = t->trips.entries[t->tile], own = accumulators(t);
  double cells = own * t->space->s.stage.outputs.count;
  int run = t->tile - 1;
  while (run > t->reduction && reduces(t, run)) run--;
  double tiles = tiles_of_results(t);
  if (run > t->reduction) {
    double all = (double)level_at(t, run).trips * t->trips.entries[t->reduction];
    tiles = t->trips.entries[run + 1];
    c->loads += cells * (tiles + all);
    c->stores += cells * (tiles + all);
  }
  double updates = steps / tiles * copies / own;
  if (t->space->merges_steps && copies >= 3 * own) {
    c->arithmetic -= 2 * steps * (copies - own);
    updates = steps / tiles;
  }
  double each = (c->arithmetic + c->loads + c->shuffles + c->scalar) / tiles;
  c->chain += tiles * updates * t->space->latency * tk_smaller(each / WINDOW, 1);
}

// A load waits for an earlier store whose address is the same within its page. So do the unrolled
// rows of a tile, where they lie whole pages apart, as long dynamic ones often do.
static bool rows_alias(const tally *t, const tk_strides_in_call *strides) {
  bool is_static = t->space->dimensions.items[t->lanes].extent != TK_DYNAMIC;
  for (int level = t->tile; level < t->nest->levels.count - 1; level++) {
    double pitch = strides->strides[level_at(t, level).dimension];
    if (pitch >= TK_PAGE_BYTES && (!is_static || tk_is_multiple(pitch, TK_PAGE_BYTES))) return true;
  }
  return false;
}

// The instructions of one copy of the body mostly wait for each other. The vectors of a row are
// interleaved, and the core looks ahead to some later rows and iterations.
static void count_latency_of_body(tally *t, double copies, bool looks_ahead) {
  double each = t->counts.arithmetic / (t->trips.entries[t->tile] * copies);
  double at_once = t->vectors + looks_ahead * WINDOW / (2 * each + 8);
  t->counts.chain += t->counts.arithmetic * 0.6 * t->space->latency / at_once;
}

static void count_loops(tally *t) {
  tk_counts *c = &t->counts;
  const double *entries = t->trips.entries;
  int parallel = 0, walks = t->space->walks.count;
  while (parallel < t->tile && level_at(t, parallel).kind == TK_PARALLEL) parallel++;
  c->tasks = entries[parallel];
  // All but the last of the parallel loops are fused, and are taken apart by division.
  for (int level = 0; level < parallel - 1; level++) {
    bool is_static = t->space->dimensions.items[level_at(t, level).dimension].extent != TK_DYNAMIC;
    c->scalar += entries[parallel - 1] * (3 + 2 * walks);
    if (!is_static) c->stalls += entries[parallel - 1] * DIVISION_CYCLES;
  }
  for (int level = parallel ? parallel - 1 : 0; level < t->tile; level++) {
    bool is_static = t->space->dimensions.items[level_at(t, level).dimension].extent != TK_DYNAMIC;
    c->scalar += entries[level + 1] * (level < parallel && !is_static ? 4 : 2);
    c->scalar += entries[level] * (is_static ? 1 + walks : 6 + 2 * walks);
    if (entries[level + 1] > PREDICTED_TRIPS * entries[level])
      c->stalls += entries[level] * MISS_CYCLES;
  }
}

static void count_instructions(tally *t, const tk_loop_nest *nest, const int64_t *box,
                               const tk_strides_in_call *strides) {
  const tk_space *space = nest->space;
  assert(nest->levels.count > 0 && nest->levels.count <= TK_MOST_LEVELS);
  t->nest = nest, t->space = space, t->reduction = 0, t->tails = 0, t->counts = (tk_counts){0};
  count_trips(t, box);
  measure_tile(t);
  double copies = t->vectors;  // of the body, in the tile
  for (int level = t->tile; level < nest->levels.count - 1; level++) copies *= t->heights[level];
  TK_EACH (work, space->work) count_work(t, work);
  bool looks_ahead = true;
  for (int w = 0; w < space->walks.count; w++) {
    const tk_strides_in_call *own = &strides[w];
    if (space->walks.items[w].op.ptr) {
      count_load(t, w, own);
      continue;
    }
    count_store(t, w, own);
    if (own->strides[t->lanes] == own->bytes && rows_alias(t, own)) looks_ahead = false;
  }
  count_loops(t);
  if (tk_reduces(&space->s))
    count_accumulators(t, copies);
  else
    count_latency_of_body(t, copies, looks_ahead);
}

tk_counts tk_count_instructions(const tk_loop_nest *nest, tk_nest_call call) {
  tally t;
  count_instructions(&t, nest, call.box, tk_strides_of_walks(nest->space, call.extents));
  return t.counts;
}

tk_counts tk_count_nest(const tk_loop_nest *nest, tk_nest_call call) {
  const tk_strides_in_call *strides = tk_strides_of_walks(nest->space, call.extents);
  tally t;
  count_instructions(&t, nest, call.box, strides);
  tk_count_traffic(nest, call, &t.trips, strides, &t.counts);
  return t.counts;
}

// The parts are written once and read once.
static tk_cost cost_of_combining(const tk_space *space, const int64_t *extents, double parts) {
  double results = 1;
  for (int axis = 0; axis < space->s.stage.spatial_count; axis++) results *= (double)extents[axis];
  double vectors = tk_round_up(results / (double)space->s.lanes);
  double bytes = results * parts * space->target->vector_bytes / (double)space->s.lanes;
  tk_counts c = {.arithmetic = vectors * parts,
                 .loads = vectors * parts,
                 .stores = vectors,
                 .scalar = vectors * parts,
                 .tasks = tk_round_up(vectors / 4)};
  tk_count_stream(space->target, &c, 3 * bytes, 2 * bytes);
  return tk_add_costs(tk_cost_of_launch(space->target, &c),
                      tk_cost_of_launch(space->target, &(tk_counts){0}));
}

double tk_charge_for_code(const tk_loop_nest *nest) {
  double code = (double)nest->space->s.cost;
  int lanes = TK_AT(nest->levels, nest->levels.count - 1).dimension;
  TK_EACH (walk, nest->space->walks) {
    tk_motion m = tk_motion_of(nest->space, walk_at, lanes);
    if (m.moves && m.stride != 1) code += walk.count * SHUFFLED_CODE;
  }
  TK_EACH (l, nest->levels) {
    double trips = (double)(l.trips ? l.trips : nest->space->dimensions.items[l.dimension].extent);
    if (l.kind == TK_UNROLL) code *= trips;
    if (l.kind == TK_VECTORIZE) code *= tk_round_up(trips / (double)nest->space->s.lanes);
  }
  return code / CODE_BUDGET;
}

tk_cost tk_cost_of_nest(const tk_loop_nest *nest, tk_nest_call call) {
  const tk_space *space = nest->space;
  tk_counts counts = tk_count_nest(nest, call);
  tk_cost cost = tk_cost_of_launch(space->target, &counts);
  if (tk_split_k_level(nest) >= 0) {
    int split = TK_AT(nest->levels, tk_split_k_level(nest)).dimension;
    double parts = 1;
    TK_EACH (axis, TK_AT(space->dimensions, split).axes) parts *= (double)call.extents[axis];
    TK_EACH (inner, nest->levels)
      if (inner.dimension == split && inner.trips) parts /= (double)inner.trips;
    cost = tk_add_costs(cost, cost_of_combining(space, call.extents, tk_round_up(parts)));
  }
  cost.cycles *= 1 + nest->charge_for_code;
  return cost;
}
