// Counts what a blocked product executes in one call.
//   With 20 rows and a tile of 6, the last strip has 2, and runs as a tile of 4.
#include "base/integers.h"
#include "passes/auto/cpu_product_call.h"

#include <math.h>

enum {
  DIVISION_CYCLES = 12,
  MISS_CYCLES = 16,      // of the branch that ends a loop
  PREDICTED_TRIPS = 32,  // the predictor learns the length of a loop up to this
  TAIL_STORE = 12,       // instructions, where there are no masks
  PARTIAL_SQUARE = 100,  // instructions that a transposition takes to mask the rows it lacks
  REPAYING_LENGTH = 48,  // rows or columns that make it worth packing the other side for them
  // The shares of both sides come out uneven, unless each worker can have this many of the least.
  SLACK = 4,
  MOST_WORKERS = 96,  // that the model plans for
};

// The share of their time that the tiles lose to prefetched streams which take as long as they do.
// As in any queue, half of that load costs far less than half of this.
static const double hindrance_of_streams = 0.45;

int64_t tk_least_share(const tk_blocking *c, int side) {
  bool repeats_packing = side != c->blocked && c->sides[!side].packing == TK_PACKED_IN_TURN;
  return repeats_packing ? tk_ceil_div(REPAYING_LENGTH, c->sides[side].width) : 1;
}

bool tk_have_same_axes(const tk_blocking *a, const tk_blocking *b) {
  bool is_same = a->depth.items == b->depth.items && a->copies_result == b->copies_result;
  for (int side = 0; side < 2; side++)
    is_same &= a->sides[side].axes.items == b->sides[side].axes.items &&
               a->sides[side].axes.count == b->sides[side].axes.count &&
               a->sides[side].is_copied == b->sides[side].is_copied;
  return is_same;
}

static void measure_axes(tk_product_call *k) {
  const tk_blocking *c = k->c;
  const tk_stage *stage = &c->p->s.stage;
  const int64_t *extents = k->extents;
  k->memo->era++;
  k->target = c->p->target;
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    k->room[level] = tk_room_in(k->target, level);
  k->batch = k->window = 1;
  for (int axis = 0; axis < stage->axis_count; axis++)
    *(axis < stage->spatial_count ? &k->batch : &k->window) *= (double)extents[axis];
  for (int side = 0; side < 2; side++) {
    double own = 1;
    for (int axis = 0; axis < stage->spatial_count; axis++)
      if (c->sides[side].factor->own >> axis & 1) own *= (double)extents[axis];
    k->batch /= own;
    k->lengths[side] = tk_length_in(k, c->sides[side].axes);
    k->others[side] = own / k->lengths[side];
  }
  k->main = tk_length_in(k, c->depth.items[c->main]);
  k->window /= k->main;
  tk_measure_tensors(k);
}

// A problem's shapes stay where they are, so an address stands for one.
static const tk_product_call *open_call(const tk_blocking *c, const int64_t *extents) {
  tk_product_call *k = c->p->last[tk_counter()];
  bool is_alike = k->extents == extents && tk_have_same_axes(k->c, c);
  k->c = c, k->extents = extents;
  if (!is_alike) measure_axes(k);
  for (int side = 0; side < 2; side++)
    k->slivers[side] = tk_round_up(k->lengths[side] / (double)c->sides[side].width);
  k->blocks = tk_round_up(k->slivers[c->blocked] / (double)c->block);
  k->block = k->slivers[c->blocked] / k->blocks;
  double parts = (double)c->parts;
  k->passes = parts * (c->k_block ? tk_round_up(k->main / parts / (double)c->k_block) : 1);
  k->k_block = tk_larger(k->main / k->passes, 1);
  k->tiles = k->batch * k->others[0] * k->others[1] * k->slivers[0] * k->slivers[1] * k->passes;
  k->resident = tk_resident_bytes(k);
  return k;
}

static double cycles_of(const tk_product_call *k, const tk_counts *counts) {
  return tk_cycles_of(k->target->cpu.core, counts);
}

// Takes fused indices apart: by multiplications if the extents are static.
static void count_divisions(const tk_product_call *k, tk_integers group, double times,
                            tk_counts *counts) {
  if (times == 0) return;
  counts->scalar += 5 * times;
  if (tk_extent_of_group(k->c->p, group) == TK_DYNAMIC) counts->stalls += times * DIVISION_CYCLES;
}

// The share of the tiles that have a tail in their lanes.
static double tails_of(const tk_product_call *k) {
  double width = (double)k->c->sides[TK_COLUMNS].width;
  return k->slivers[TK_COLUMNS] * width > k->lengths[TK_COLUMNS] ? 1 / k->slivers[TK_COLUMNS] : 0;
}

// Whether the side's last tile runs with fewer rows or vectors.
static bool has_narrowed_tail(const tk_product_call *k, int side) {
  const tk_blocking *c = k->c;
  double width = (double)c->sides[side].width;
  double narrowed = c->costs->narrowed[side] * (side == TK_COLUMNS ? (double)c->p->s.lanes : 1);
  return narrowed < width && k->lengths[side] - (k->slivers[side] - 1) * width <= narrowed;
}

// Each kind of tile has its own bound, so they are counted in cycles.
static void count_steps(const tk_product_call *k, tk_counts *counts) {
  const tk_blocking *c = k->c;
  const tk_tile_costs *costs = c->costs;
  const tk_side *rows = &c->sides[TK_ROWS];
  double last_strip = 1 / k->slivers[TK_ROWS], last_panel = 1 / k->slivers[TK_COLUMNS];
  bool low = has_narrowed_tail(k, TK_ROWS), narrow = has_narrowed_tail(k, TK_COLUMNS);
  bool masked = tails_of(k) > 0;
  double each = (1 - last_strip) * (1 - last_panel) * costs->step_cycles[0][0][0] +
                (1 - last_strip) * last_panel * costs->step_cycles[0][narrow][masked] +
                last_strip * (1 - last_panel) * costs->step_cycles[low][0][0] +
                last_strip * last_panel * costs->step_cycles[low][narrow && !low][masked];
  double steps = k->tiles * k->k_block * k->window;
  counts->chain += steps * each;

  double trips = costs->hot_group == c->main ? k->k_block / costs->unrolled_steps
                                             : tk_length_in(k, c->depth.items[costs->hot_group]);
  double entries = steps / costs->steps_at_a_time / trips;
  counts->stalls += entries * (costs->start_cycles + (trips > PREDICTED_TRIPS ? MISS_CYCLES : 0));
  if (rows->packing == TK_UNPACKED) {
    double strips = c->blocked == TK_ROWS ? k->tiles : k->tiles / k->block;
    count_divisions(k, rows->axes, strips * (double)rows->width * rows->lie.breaks, counts);
  }
}

// The core cannot overlap the end of a long tile with the start of the next.
static double cycles_of_results(const tk_product_call *k) {
  const tk_blocking *c = k->c;
  const tk_lie *across = &c->result[TK_COLUMNS], *down = &c->result[TK_ROWS];
  double height = k->lengths[TK_ROWS] / k->slivers[TK_ROWS], lanes = (double)c->p->s.lanes;
  double width = k->lengths[TK_COLUMNS] / k->slivers[TK_COLUMNS];
  double rows = (double)c->sides[TK_ROWS].width, outputs = c->p->s.stage.outputs.count;
  double vectors = height * tk_round_up(width / lanes) * outputs,
         elements = height * width * outputs;
  double again = c->p->s.stage.onto ? 1 : 1 - (double)c->parts / k->passes;
  double whole_strips = floor(k->lengths[TK_ROWS] / rows) * rows / k->lengths[TK_ROWS];
  tk_counts tile = {.scalar = 16 + 4 * rows + vectors + (c->k_block ? 4 * rows : 0)};
  if (c->copies_result || (across->step == 1 && !across->breaks)) {
    double tails = 1 - (1 - tails_of(k)) * whole_strips;
    tile.stores = vectors;
    tile.loads = tile.arithmetic = vectors * again;
    tile.scalar += height * (k->target->baseline->has_masks ? 2 * tails
                                                            : 4 * tails + TAIL_STORE * tails_of(k));
  } else {
    bool turns = down->step == 1 && !down->breaks && rows > 1 && !c->k_block && !c->p->epilogues;
    double turned = turns ? whole_strips : 0, side = exp2(floor(log2(tk_smaller(rows, lanes))));
    double squares = turned * vectors * tk_round_up(rows / side) * side / rows;
    tile.stores = squares * lanes / side + (1 - turned) * elements;
    tile.shuffles = squares * (log2(side) + lanes / side) + (1 - turned) * elements * (1 + again);
    tile.stalls = (1 - turned) * elements;  // stores to different lines retire one at a time
    tile.scalar += tile.stores * (2 + 4 * tails_of(k)) + 5 * width * across->breaks;
    count_divisions(k, c->sides[TK_COLUMNS].axes, width / lanes * across->breaks, &tile);
  }
  if (!c->copies_result) count_divisions(k, c->sides[TK_ROWS].axes, height * down->breaks, &tile);
  if (c->parts == 1 && !c->copies_result)
    tile.arithmetic += vectors * c->p->epilogue_work / k->passes;
  if (k->k_block * k->window > PREDICTED_TRIPS) tile.stalls += 4 * k->target->cpu.core->latency;
  return k->tiles * cycles_of(k, &tile);
}

static void count_results(const tk_product_call *k, tk_counts *counts) {
  const tk_blocking *c = k->c;
  if (c->parts > 1) {
    counts->stalls += cycles_of_results(k);
    return;
  }
  tk_known_cycles *known = &k->memo->results[c->k_block > 0];
  if (!tk_recall(k->memo, &known->key, (double)c->sides[TK_ROWS].width,
                 (double)c->sides[TK_COLUMNS].width, k->passes))
    known->cycles = cycles_of_results(k);
  counts->stalls += known->cycles;
}

// Of packing the side once.
static tk_counts count_packing_anew(const tk_product_call *k, int side) {
  const tk_blocking *c = k->c;
  const tk_side *own = &c->sides[side];
  double width = (double)own->width, lanes = (double)c->p->s.lanes,
         vectors = tk_round_up(width / lanes);
  double slivers = k->batch * k->others[side] * k->slivers[side], depth = k->main * k->window;
  double work = own->is_copied ? 0 : (double)own->factor->work;
  double guards = own->factor->is_guarded && !own->is_copied;
  double tails = k->slivers[side] * width > k->lengths[side] ? 1 / k->slivers[side] : 0;
  tk_counts step = {.arithmetic = vectors * work, .stores = vectors, .scalar = 3}, all = {0};
  tk_packer packer = c->costs->packers[side];
  double gathered = 0;  // the share of the steps that take an element at a time
  switch (packer) {
  case TK_BY_VECTORS:
    step.loads = vectors * tk_larger(own->lie.step, 1);
    step.shuffles = own->lie.step > 1 ? 2 * vectors : 0;
    step.scalar += vectors * (8 * guards + 3 * tails);
    if (!tk_is_multiple(width, lanes)) step.loads++, step.stores++;
    break;
  case TK_BY_TURNS: {
    double run = 1;
    for (int group = own->lie.run_from; group <= own->lie.along; group++)
      run *= group == c->main && own->packing != TK_PACKED_WHOLE
                 ? k->k_block
                 : tk_length_in(k, c->depth.items[group]);
    double rows = (double)tk_turned_rows(c, side), padding = tk_round_up(run / rows) * rows / run;
    if (own->lie.breaks) gathered = 1 - exp2(floor(log2(rows))) / rows;
    step.loads = padding * vectors * tk_larger(lanes / rows, 2);
    step.shuffles = padding * vectors * (log2(lanes) + (padding > 1));
    step.scalar += step.loads / 2;
    if (padding > 1) step.scalar += vectors * PARTIAL_SQUARE / run;
    if (!tk_is_multiple(width, lanes)) step.stores++, step.shuffles++;
    break;
  }
  case TK_BY_ROWS:
    step.loads = step.stores = step.scalar = width / lanes;
    step.arithmetic = step.loads * work;
    break;
  case TK_BY_ELEMENTS: gathered = 1; break;
  }
  // Each of the other loads, such as the scales of quantized weights, is gathered too.
  if (!own->is_copied && packer != TK_BY_VECTORS && packer != TK_BY_ROWS)
    TK_EACH (walk, own->factor->walks)
      if (walk_at && walk.axes & tk_set_of_group(own->axes) &&
          walk.axes >> c->p->s.stage.spatial_count)
        gathered++;
  step.loads += gathered * width * 1.5;
  step.shuffles += gathered * width;
  step.scalar += gathered * width * (1 + 4 * guards);
  // Lanes that were fused by run-time extents work out their addresses at every step.
  if (own->lie.breaks && tk_extent_of_group(c->p, own->axes) == TK_DYNAMIC)
    step.stalls += gathered * width * (1 + tails);
  count_divisions(k, c->depth.items[c->main], own->lie.depth_breaks, &step);
  tk_add_counts(&all, &step, slivers * depth);
  double starts = slivers * (own->packing == TK_PACKED_WHOLE ? 1 : k->passes);
  all.scalar += starts * (30 + 2 * width);
  count_divisions(k, own->axes, starts * width * own->lie.breaks, &all);
  all.tasks = slivers * (packer == TK_BY_VECTORS ? tk_round_up(depth / TK_PACKED_ROWS) : 1);
  return all;
}

static const tk_counts *count_packing(const tk_product_call *k, int side) {
  const tk_side *own = &k->c->sides[side];
  tk_known_counts *known = &k->memo->packings[side][own->packing == TK_PACKED_WHOLE];
  if (!tk_recall(k->memo, &known->key, (double)own->width, k->passes, 0))
    known->counts = count_packing_anew(k, side);
  return &known->counts;
}

tk_cost tk_count_blocking(const void *blocking, const int64_t *extents) {
  const tk_blocking *c = blocking;
  const tk_product_call *k = open_call(c, extents);
  tk_cost cost = tk_cost_of_copies(k);
  tk_product_counts counts = {0};
  for (int side = 0; side < 2; side++) {
    const tk_side *own = &c->sides[side];
    if (own->packing == TK_UNPACKED || (own->packing == TK_PACKED_WHOLE && own->factor->is_fixed))
      continue;
    if (own->packing == TK_PACKED_IN_TURN) {
      double times = k->others[!side] * (side == c->blocked ? 1 : k->blocks);
      tk_add_counts(&counts.in_turn, count_packing(k, side), times);
      continue;
    }
    tk_counts packing = *count_packing(k, side);
    tk_count_whole_packing(k, side, &packing);
    cost = tk_add_costs(cost, tk_cost_of_launch(k->target, &packing));
  }
  tk_counts *tiles = &counts.tiles;
  count_steps(k, tiles);
  count_results(k, tiles);
  tk_count_product_traffic(k, &counts);
  double streams = cycles_of(k, &counts.steady), busy = cycles_of(k, tiles);
  double load = tk_smaller(streams / busy, 1);
  tiles->stalls += streams - load * busy + hindrance_of_streams * load * load * load * busy;
  tiles->stalls += cycles_of(k, &counts.in_turn);

  double outer = k->batch * k->others[0] * k->others[1] * (double)c->parts;
  tiles->stalls +=
      outer * k->blocks * (c->costs->has_static_results ? 20 : 40 + 3 * DIVISION_CYCLES);
  int other = !c->blocked;
  double shares = tk_larger(floor(k->slivers[other] / c->costs->least_share), 1);
  tiles->tasks = tk_smaller(outer * tk_round_up(k->slivers[!other] * shares / SLACK), MOST_WORKERS);
  return tk_add_costs(cost, tk_cost_of_launch(k->target, tiles));
}
