// Counts what a blocked product executes and moves.
//   A tile of 6 rows by 2 vectors takes 12 multiply-adds and 8 loads a step. Its strip stays in L1,
//   and 64 bytes of its panel come from L2. One of 14 rows takes half as many for each
//   multiply-add.
#include "base/integers.h"
#include "passes/auto/cpu_nest.h"
#include "passes/auto/cpu_products.h"

#include <math.h>

enum {
  DIVISION_CYCLES = 12,
  MISS_CYCLES = 12,      // of the branch that ends a loop
  PREDICTED_TRIPS = 32,  // the predictor learns the length of a loop up to this
  MASKED_STORE = 5,      // instructions, where there are no masks
  MOST_STREAMS = 24,     // that the prefetchers follow at once
  REPAYING_LENGTH = 48,  // rows or columns that make it worth packing the other side for them
};

// A candidate in one call.
typedef struct {
  const tk_blocking *c;
  const tk_target *target;
  const int64_t *extents;
  double lengths[2], slivers[2], others[2];  // by side
  double batch;
  double main, window;   // the main group of the depth, and the others together
  double blocks, block;  // how many, and the slivers in each
  double passes, k_block;
  double tiles;                   // each counted once for each pass
  double resident;                // bytes that the call touches
  tk_strides_in_call strides[3];  // of the sides, then of the result
} call;

enum { RESULT = 2 };

int64_t tk_least_share(const tk_blocking *c, int side) {
  bool repeats_packing = side != c->blocked && c->sides[!side].packing == TK_PACKED_IN_TURN;
  return repeats_packing ? tk_ceil_div(REPAYING_LENGTH, c->sides[side].width) : 1;
}

static double length_of(const int64_t *extents, tk_integers group) {
  double length = 1;
  for (int i = 0; i < group.count; i++) length *= (double)extents[group.items[i]];
  return length;
}

static void find_strides(const call *k, const tk_walk *walk, tk_strides_in_call *found) {
  int axes = k->c->p->s.stage.axis_count;
  tk_walk_strides(walk, axes, k->extents, found->strides);
  found->count = 0;
  found->bytes = walk->bytes;
  for (int axis = 0; axis < axes; axis++) {
    double stride = found->strides[axis] *= walk->bytes;
    if (!stride) continue;
    int at = found->count++;
    for (; at > 0 && found->strides[found->order[at - 1]] > stride; at--)
      found->order[at] = found->order[at - 1];
    found->order[at] = axis;
  }
}

static void cover(const call *k, tk_integers group, double length, double *covers) {
  for (int i = group.count - 1; i >= 0; i--) {
    double extent = (double)k->extents[group.items[i]];
    covers[group.items[i]] = length < extent ? length : extent;
    length = length < extent ? 1 : length / extent;
  }
}

// What a tensor's source touches for so many rows, columns and steps of the main group.
static tk_footprint footprint(const call *k, int tensor, double rows, double columns,
                              double steps) {
  const tk_blocking *c = k->c;
  double covers[TK_MOST_AXES];
  for (int axis = 0; axis < c->p->s.stage.axis_count; axis++)
    covers[axis] = axis < c->p->s.stage.spatial_count ? 1 : (double)k->extents[axis];
  cover(k, c->sides[TK_ROWS].axes, rows, covers);
  cover(k, c->sides[TK_COLUMNS].axes, columns, covers);
  cover(k, c->depth.items[c->main], steps, covers);
  return tk_footprint_of(&k->strides[tensor], covers);
}

static double whole_bytes(const call *k, const tk_strides_in_call *strides) {
  double covers[TK_MOST_AXES];
  for (int axis = 0; axis < k->c->p->s.stage.axis_count; axis++)
    covers[axis] = (double)k->extents[axis];
  return tk_footprint_of(strides, covers).bytes;
}

static void open_call(call *k, const tk_blocking *c, const int64_t *extents) {
  const tk_stage *stage = &c->p->s.stage;
  k->c = c, k->target = c->p->target, k->extents = extents;
  k->batch = k->window = 1;
  for (int axis = 0; axis < stage->axis_count; axis++)
    *(axis < stage->spatial_count ? &k->batch : &k->window) *= (double)extents[axis];
  for (int side = 0; side < 2; side++) {
    double own = 1;
    for (int axis = 0; axis < stage->spatial_count; axis++)
      if (c->sides[side].factor->own >> axis & 1) own *= (double)extents[axis];
    k->batch /= own;
    k->lengths[side] = length_of(extents, c->sides[side].axes);
    k->others[side] = own / k->lengths[side];
    k->slivers[side] = ceil(k->lengths[side] / (double)c->sides[side].width);
    find_strides(k, &c->sides[side].lie.walk, &k->strides[side]);
  }
  find_strides(k, &c->p->result, &k->strides[RESULT]);
  k->main = length_of(extents, c->depth.items[c->main]);
  k->window /= k->main;
  k->blocks = ceil(k->slivers[c->blocked] / (double)c->block);
  k->block = k->slivers[c->blocked] / k->blocks;
  double parts = (double)c->parts;
  k->passes = parts * (c->k_block ? ceil(k->main / parts / (double)c->k_block) : 1);
  k->k_block = fmax(k->main / k->passes, 1);
  k->tiles = k->batch * k->others[0] * k->others[1] * k->slivers[0] * k->slivers[1] * k->passes;
}

// --- Instructions --------------------------------------------------------------------------------

// Takes fused indices apart: by multiplications if the extents are static.
static void count_divisions(const call *k, tk_integers group, double times, tk_counts *counts) {
  if (times == 0) return;
  counts->scalar += 5 * times;
  if (tk_extent_of_group(k->c->p, group) == TK_DYNAMIC) counts->stalls += times * DIVISION_CYCLES;
}

// The share of the tiles that have a tail in their lanes.
static double tails_of(const call *k) {
  double width = (double)k->c->sides[TK_COLUMNS].width;
  return k->slivers[TK_COLUMNS] * width > k->lengths[TK_COLUMNS] ? 1 / k->slivers[TK_COLUMNS] : 0;
}

static void count_steps(const call *k, tk_counts *counts) {
  const tk_blocking *c = k->c;
  const tk_baseline *baseline = k->target->baseline;
  const tk_side *rows = &c->sides[TK_ROWS], *columns = &c->sides[TK_COLUMNS];
  double height = (double)rows->width, vectors = (double)(columns->width / c->p->s.lanes);
  double steps = k->tiles * k->k_block * k->window, reads[] = {height, vectors};
  tk_counts step = {.arithmetic = height * vectors * c->p->work,
                    .chain = k->target->cpu.core->latency};
  for (int side = 0; side < 2; side++) {
    const tk_side *own = &c->sides[side];
    bool is_computed = own->packing == TK_UNPACKED && !own->is_copied;
    step.loads +=
        reads[side] * (is_computed ? own->factor->walks.count : own->factor->part.values.count);
    if (is_computed) step.arithmetic += reads[side] * (double)own->factor->work;
    if (side == TK_ROWS && (!baseline->has_fma || (is_computed && own->factor->work)))
      step.shuffles += height;
  }
  if (columns->packing == TK_UNPACKED) {
    if (columns->lie.step > 1) step.loads += vectors, step.shuffles += 2 * vectors;
    double spare = baseline->vector_registers - (height + 1) * vectors - 1;
    if (!baseline->has_masks) step.loads += tails_of(k) * (vectors + 3 * fmax(vectors - spare, 0));
  }
  tk_add_counts(counts, &step, steps);

  // The innermost loop, and the pointers that each run of it starts from.
  int first = tk_first_unrolled_group(c);
  double unrolled = (double)tk_unrolled_steps(c);
  for (int group = first; group < c->depth.count; group++)
    unrolled *= length_of(k->extents, c->depth.items[group]);
  double trips = first - 1 == c->main ? k->k_block / (double)tk_unrolled_steps(c)
                                      : length_of(k->extents, c->depth.items[first - 1]);
  double entries = steps / unrolled / trips;
  bool is_static = tk_extent_of_group(c->p, c->depth.items[first - 1]) != TK_DYNAMIC;
  counts->scalar += 3 * steps / unrolled;
  counts->stalls += entries * (trips > PREDICTED_TRIPS ? MISS_CYCLES : 0);
  counts->scalar +=
      entries * (is_static ? 4 : 12 + (rows->packing == TK_UNPACKED ? 2 * height : 0));
  if (rows->packing == TK_UNPACKED) {
    double strips = c->blocked == TK_ROWS ? k->tiles : k->tiles / k->block;
    count_divisions(k, rows->axes, strips * height * rows->lie.breaks, counts);
  }
}

// The core cannot overlap the end of a long tile with the start of the next.
static void count_results(const call *k, tk_counts *counts) {
  const tk_blocking *c = k->c;
  const tk_lie *across = &c->result[TK_COLUMNS];
  double height = k->lengths[TK_ROWS] / k->slivers[TK_ROWS];
  double width = k->lengths[TK_COLUMNS] / k->slivers[TK_COLUMNS];
  double vectors = height * (double)(c->sides[TK_COLUMNS].width / c->p->s.lanes);
  double outputs = c->p->s.stage.outputs.count, again = 1 - (double)c->parts / k->passes;
  tk_counts tile = {.scalar = 12 + 3 * height + vectors};
  if (c->copies_result || (across->step == 1 && !across->breaks)) {
    tile.stores = vectors * outputs;
    if (!k->target->baseline->has_masks) tile.stores += tails_of(k) * tile.stores * MASKED_STORE;
    tile.loads = tile.arithmetic = vectors * outputs * (c->p->s.stage.onto ? 1 : again);
  } else {
    tile.stores = tile.shuffles = height * width * outputs * (1 + again);
    tile.scalar += tile.stores * (1 + 2 * tails_of(k));
    count_divisions(k, c->sides[TK_COLUMNS].axes, width * across->breaks, &tile);
  }
  if (!c->copies_result)
    count_divisions(k, c->sides[TK_ROWS].axes, height * c->result[TK_ROWS].breaks, &tile);
  if (c->parts == 1 && !c->copies_result)
    tile.arithmetic += vectors * c->p->epilogue_work / k->passes;
  counts->stalls += k->tiles * (tk_cost_of_launch(k->target, &tile).cycles -
                                tk_cost_of_launch(k->target, &(tk_counts){0}).cycles);
}

// Of packing the side once.
static tk_counts count_packing(const call *k, int side) {
  const tk_blocking *c = k->c;
  const tk_side *own = &c->sides[side];
  double width = (double)own->width, lanes = (double)c->p->s.lanes, vectors = ceil(width / lanes);
  double slivers = k->batch * k->others[side] * k->slivers[side], depth = k->main * k->window;
  double work = own->is_copied ? 0 : (double)own->factor->work;
  double guards = own->factor->is_guarded && !own->is_copied;
  double tails = k->slivers[side] * width > k->lengths[side] ? 1 / k->slivers[side] : 0;
  tk_counts step = {.arithmetic = vectors * work, .stores = vectors, .scalar = 3}, all = {0};
  double gathered = 0;  // the share of the steps that take an element at a time
  switch (tk_packer_of(c, side)) {
  case TK_BY_VECTORS:
    step.loads = vectors * fmax(own->lie.step, 1);
    step.shuffles = own->lie.step > 1 ? 2 * vectors : 0;
    step.scalar += vectors * (8 * guards + 3 * tails);
    if (fmod(width, lanes)) step.loads++, step.stores++;
    break;
  case TK_BY_TURNS: {
    double run = 1;
    for (int group = own->lie.run_from; group <= own->lie.along; group++)
      run *= group == c->main && own->packing != TK_PACKED_WHOLE
                 ? k->k_block
                 : length_of(k->extents, c->depth.items[group]);
    gathered = fmod(floor(run), fmin(lanes, 8)) / run;
    step.loads = vectors;
    step.shuffles = vectors * log2(lanes);
    break;
  }
  case TK_BY_CHUNKS:
    step.loads = step.stores = width / (double)tk_unrolled_steps(c);
    step.arithmetic = step.loads * work;
    step.scalar = 1 + step.loads / 2;
    break;
  case TK_BY_ELEMENTS: gathered = 1; break;
  }
  step.loads += gathered * width * 1.5;
  step.shuffles += gathered * width;
  step.scalar += gathered * width * (1 + 4 * guards);
  count_divisions(k, c->depth.items[c->main], own->lie.depth_breaks, &step);
  tk_add_counts(&all, &step, slivers * depth);
  double starts = slivers * (own->packing == TK_PACKED_WHOLE ? 1 : k->passes);
  all.scalar += starts * (30 + 2 * width);
  count_divisions(k, own->axes, starts * width * own->lie.breaks, &all);
  all.tasks = slivers * (tk_packer_of(c, side) == TK_BY_VECTORS ? ceil(depth / 8) : 1);
  return all;
}

// --- Traffic -------------------------------------------------------------------------------------

static void count_bytes(const call *k, tk_counts *counts, double bytes, double run_bytes,
                        double working_set, bool writes) {
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    if (working_set > tk_room_in(k->target, level))
      tk_count_fills(counts, level, bytes, run_bytes, writes);
}

// What the tiles read of `count` slivers in one pass.
static tk_footprint slivers_of(const call *k, int side, double count) {
  const tk_side *own = &k->c->sides[side];
  double length = count * (double)own->width;
  if (own->packing == TK_UNPACKED) return footprint(k, side, length, length, k->k_block);
  double bytes = length * k->k_block * k->window * own->factor->bytes;
  return (tk_footprint){bytes, bytes, 1, bytes};
}

static double packed_bytes(const call *k, int side) {
  const tk_side *own = &k->c->sides[side];
  return k->batch * k->others[side] * k->slivers[side] * (double)own->width * k->main * k->window *
         own->factor->bytes;
}

// Reads all of a side's source once, `count` slivers by `steps` at a time.
static void count_source(const call *k, int side, double count, double steps, double times,
                         double working_set, tk_counts *counts) {
  double length = count * (double)k->c->sides[side].width, all = k->lengths[side];
  tk_footprint piece = footprint(k, side, length, length, steps);
  tk_footprint sweep = footprint(k, side, all, all, steps);
  double bytes = whole_bytes(k, &k->strides[side]);
  if (!k->c->sides[side].factor->has_windows)
    bytes = sweep.bytes * k->batch * k->others[side] * k->main / steps;
  double run = piece.runs <= MOST_STREAMS ? sweep.run_bytes : piece.run_bytes;
  count_bytes(k, counts, times * bytes, run, working_set, false);
}

// From wherever the side lies, to the tiles or to its packing in turn.
static void count_fetches(const call *k, int side, double times, double working_set,
                          tk_counts *counts) {
  const tk_blocking *c = k->c;
  const tk_side *own = &c->sides[side];
  bool by_blocks = side == c->blocked && own->packing == TK_PACKED_IN_TURN &&
                   tk_packer_of(c, side) == TK_BY_VECTORS;
  if (own->packing == TK_PACKED_WHOLE)
    count_bytes(k, counts, times * packed_bytes(k, side), INFINITY, working_set, false);
  else
    count_source(k, side, by_blocks ? k->block : 1, k->k_block, times, working_set, counts);
}

static tk_footprint results_of(const call *k, double rows, double columns) {
  if (!k->c->copies_result) return footprint(k, RESULT, rows, columns, 1);
  double run = columns * k->strides[RESULT].bytes;
  return (tk_footprint){rows * run, rows * run, rows, run};
}

// `fetches` are by side: those of one that is packed in turn do not overlap with the tiles.
static void count_traffic(const call *k, tk_counts *tiles, tk_counts *const *fetches) {
  const tk_blocking *c = k->c;
  int x = c->blocked, y = !x;
  tk_footprint block = slivers_of(k, x, k->block), one = slivers_of(k, x, 1);
  tk_footprint passing = slivers_of(k, y, 1);
  double sizes[2];
  sizes[x] = k->block * (double)c->sides[x].width, sizes[y] = (double)c->sides[y].width;
  tk_footprint sweep = results_of(k, sizes[0], sizes[1]);
  sizes[y] = k->lengths[y];
  tk_footprint results = results_of(k, sizes[0], sizes[1]);

  double sweeps = k->tiles / k->block;
  double again = 1 - 1 / k->slivers[y], staying = passing.pressure + one.pressure;
  count_bytes(k, tiles, sweeps * again * block.bytes,
              one.runs > MOST_STREAMS ? one.run_bytes : INFINITY,
              block.pressure + 2 * passing.bytes + sweep.bytes, false);
  count_bytes(k, tiles, (k->tiles - sweeps) * passing.bytes, passing.run_bytes, staying, false);

  double all_passing = slivers_of(k, y, k->slivers[y]).bytes,
         pass = all_passing + block.bytes + results.bytes;
  count_fetches(k, x, 1, k->resident, fetches[x]);
  count_fetches(k, x, c->sides[x].packing == TK_PACKED_IN_TURN ? k->others[y] - 1 : 0,
                pass * k->passes, fetches[x]);
  count_fetches(k, y, 1, k->resident, fetches[y]);
  count_fetches(k, y, k->others[x] * k->blocks - 1, pass * k->passes * k->others[y], fetches[y]);

  double visits = k->batch * k->others[0] * k->others[1] * k->blocks, parts = (double)c->parts;
  double run = sweep.runs <= MOST_STREAMS ? results.run_bytes : sweep.run_bytes;
  count_bytes(k, tiles, visits * parts * results.bytes, run, k->resident, true);
  count_bytes(k, tiles, visits * (k->passes - parts) * results.bytes, run, pass, true);
}

// --- Launches ------------------------------------------------------------------------------------

// A stage of the general rule that reads `sources` elements for each that it writes.
static tk_cost cost_of_copy(const call *k, double bytes, double sources, double work, double run) {
  double lanes = (double)k->c->p->s.lanes, elements = bytes / k->target->vector_bytes * lanes;
  bool is_turned = run == 0;
  double vectors = is_turned ? elements / lanes : elements / run * ceil(run / lanes);
  tk_counts counts = {.arithmetic = vectors * work,
                      .loads = vectors * sources,
                      .stores = vectors,
                      .scalar = 2 * vectors + (is_turned ? 0 : 12 * elements / run),
                      .shuffles = is_turned ? elements * 0.75 : 0,
                      .tasks = ceil(vectors / 64)};
  count_bytes(k, &counts, bytes * sources, is_turned ? 256 : INFINITY, k->resident, false);
  count_bytes(k, &counts, bytes, is_turned ? 256 : INFINITY, k->resident, true);
  return tk_cost_of_launch(k->target, &counts);
}

// How many elements lie in order in both; 0 if they step by 1 along different axes.
static double common_run(const call *k, const tk_strides_in_call *from,
                         const tk_strides_in_call *to) {
  double run = 1;
  for (int i = 0, j = 0; i < from->count && j < to->count; i++, j++) {
    while (i + 1 < from->count && k->extents[from->order[i]] == 1) i++;
    while (j + 1 < to->count && k->extents[to->order[j]] == 1) j++;
    if (from->order[i] != to->order[j]) break;
    run *= (double)k->extents[from->order[i]];
  }
  return run > 1 ? run : 0;
}

static tk_cost cost_of_side_copy(const call *k, int side) {
  const tk_factor *f = k->c->sides[side].factor;
  tk_strides_in_call source;
  find_strides(k, &f->walks.items[0], &source);
  double run = common_run(k, &source, &k->strides[side]);
  if (f->is_guarded && run) run = (double)k->extents[source.order[0]];
  double bytes = whole_bytes(k, &k->strides[side]);
  return cost_of_copy(k, bytes, f->walks.count, (double)f->work + 2 * f->is_guarded, run);
}

static tk_cost cost_of_epilogues(const tk_product *p, const int64_t *extents) {
  if (!p->epilogues) return (tk_cost){0};
  double elements = 1;
  for (int axis = 0; axis < p->s.stage.spatial_count; axis++) elements *= (double)extents[axis];
  double vectors = ceil(elements / (double)p->s.lanes), bytes = elements * p->result.bytes;
  tk_counts counts = {.arithmetic = vectors * p->epilogue_work,
                      .loads = vectors * p->epilogues,
                      .stores = vectors * p->epilogues,
                      .scalar = vectors,
                      .tasks = vectors};
  tk_count_stream(p->target, &counts, 3 * bytes * p->epilogues, 2 * bytes);
  return tk_cost_of_launch(p->target, &counts);
}

static tk_cost cost_of_finishing(const call *k, double bytes) {
  const tk_blocking *c = k->c;
  tk_cost cost = {0};
  double parts = (double)c->parts, elements = bytes / k->strides[RESULT].bytes;
  tk_integers columns = c->sides[TK_COLUMNS].axes;
  double run = (double)k->extents[columns.items[columns.count - 1]];
  if (c->copies_result)
    cost = cost_of_copy(k, bytes * parts, 1, 0, c->result[TK_COLUMNS].step == 1 ? run : 0);
  if (c->parts > 1) cost = tk_add_costs(cost, cost_of_copy(k, bytes, parts, parts, elements));
  if (c->parts > 1 || c->copies_result)
    cost = tk_add_costs(cost, cost_of_epilogues(c->p, k->extents));
  return cost;
}

tk_cost tk_count_blocking(const void *blocking, const int64_t *extents) {
  const tk_blocking *c = blocking;
  call k;
  open_call(&k, c, extents);
  double result_bytes = whole_bytes(&k, &k.strides[RESULT]);
  k.resident = result_bytes * (double)((c->parts > 1) + c->parts * (1 + c->copies_result));
  for (int side = 0; side < 2; side++) {
    const tk_side *own = &c->sides[side];
    bool is_whole = own->packing == TK_PACKED_WHOLE;
    if (is_whole) k.resident += packed_bytes(&k, side);
    if (!is_whole || !own->factor->is_fixed)
      k.resident += whole_bytes(&k, &k.strides[side]) * (1 + own->is_copied);
    // The other layers' weights will have pushed these out since the last call.
    if (own->factor->is_fixed) k.resident += (double)k.target->cpu.cache_bytes[TK_L2];
  }

  tk_cost cost = cost_of_finishing(&k, result_bytes);
  tk_counts tiles = {0}, in_turn = {0}, *fetches[2] = {&tiles, &tiles};
  for (int side = 0; side < 2; side++) {
    const tk_side *own = &c->sides[side];
    if (own->is_copied && !own->factor->is_fixed)
      cost = tk_add_costs(cost, cost_of_side_copy(&k, side));
    if (own->packing == TK_UNPACKED || (own->packing == TK_PACKED_WHOLE && own->factor->is_fixed))
      continue;
    tk_counts packing = count_packing(&k, side);
    if (own->packing == TK_PACKED_WHOLE) {
      bool by_rows = tk_packer_of(c, side) == TK_BY_VECTORS;
      count_source(&k, side, by_rows ? k.slivers[side] : 1, k.main, 1, k.resident, &packing);
      count_bytes(&k, &packing, packed_bytes(&k, side),
                  by_rows ? 8.0 * (double)own->width * own->factor->bytes : INFINITY, k.resident,
                  true);
      cost = tk_add_costs(cost, tk_cost_of_launch(k.target, &packing));
      continue;
    }
    double times = k.others[!side] * (side == c->blocked ? 1 : k.blocks);
    double room = slivers_of(&k, side, side == c->blocked ? k.block : 1).bytes;
    tk_add_counts(&in_turn, &packing, times);
    count_bytes(&k, &in_turn, times * packed_bytes(&k, side), INFINITY, room, true);
    fetches[side] = &in_turn;
  }
  count_steps(&k, &tiles);
  count_results(&k, &tiles);
  count_traffic(&k, &tiles, fetches);
  if (fetches[0] == &in_turn || fetches[1] == &in_turn)
    tiles.stalls += tk_cost_of_launch(k.target, &in_turn).cycles;
  double outer = k.batch * k.others[0] * k.others[1] * (double)c->parts;
  tiles.scalar += 40 * outer * k.blocks;
  if (tk_extent_product(&c->p->s, 0, c->p->s.stage.spatial_count) == TK_DYNAMIC)
    tiles.stalls += 4 * DIVISION_CYCLES * outer * k.blocks;
  tiles.tasks = outer * k.slivers[c->blocked] *
                fmax(floor(k.slivers[!c->blocked] / (double)tk_least_share(c, !c->blocked)), 1);
  cost = tk_add_costs(cost, tk_cost_of_launch(k.target, &tiles));
  return cost;
}
