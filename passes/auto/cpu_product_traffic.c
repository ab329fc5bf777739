// Counts the bytes that a blocked product brings into each cache. What is read again comes from the
// first cache that holds all that was touched in between:
//   a sliver that passes over the block     one sliver of each side
//   the block                               itself, and a sliver that passes
//   a tile of results, in the next K block  the whole pass
#include "base/integers.h"
#include "passes/auto/cpu_product_call.h"

#include <math.h>

enum {
  MOST_STREAMS = 24,  // that the prefetchers follow at once
  TURNED_RUN = 256,   // bytes, in a copy that transposes
};

// An axis that has one iteration in this call ties with the next one out.
static bool is_outside(const tk_product_call *k, const tk_strides_in_call *found, int axis,
                       int other) {
  double stride = found->strides[axis], others = found->strides[other];
  return stride > others || (stride == others && k->extents[other] == 1);
}

static void find_strides(const tk_product_call *k, const tk_walk *walk, tk_strides_in_call *found) {
  int axes = k->c->p->s.stage.axis_count;
  tk_walk_strides(walk, axes, k->extents, found->strides);
  found->count = 0;
  found->bytes = walk->bytes;
  for (int axis = 0; axis < axes; axis++) {
    found->strides[axis] *= walk->bytes;
    if (!found->strides[axis] || k->c->p->s.axes[axis].extent == 1) continue;
    int at = found->count++;
    for (; at > 0 && is_outside(k, found, found->order[at - 1], axis); at--)
      found->order[at] = found->order[at - 1];
    found->order[at] = axis;
  }
}

static void cover(const tk_product_call *k, tk_integers group, double length, double *covers) {
  for (int i = group.count - 1; i >= 0; i--) {
    double extent = (double)k->extents[group.items[i]];
    covers[group.items[i]] = length < extent ? length : extent;
    length = length < extent ? 1 : length / extent;
  }
}

static tk_footprint find_footprint(const tk_product_call *k, int tensor, double rows,
                                   double columns, double steps) {
  const tk_blocking *c = k->c;
  double covers[TK_MOST_AXES];
  for (int axis = 0; axis < c->p->s.stage.axis_count; axis++)
    covers[axis] = axis < c->p->s.stage.spatial_count ? 1 : (double)k->extents[axis];
  cover(k, c->sides[TK_ROWS].axes, rows, covers);
  cover(k, c->sides[TK_COLUMNS].axes, columns, covers);
  cover(k, c->depth.items[c->main], steps, covers);
  return tk_footprint_of(&k->strides[tensor], covers);
}

static uint64_t bits_of(double number) {
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return bits;
}

// What a tensor's source touches for so many rows, columns and steps of the main group.
static inline tk_footprint footprint(const tk_product_call *k, int tensor, double rows,
                                     double columns, double steps) {
  uint64_t hash = (bits_of(rows + 0.618 * columns + 0.414 * steps) >> 24) * 0x9e3779b97f4a7c15U;
  tk_known_footprint *entry = &k->memo->footprints[tensor][hash >> (64 - TK_FOOTPRINT_BITS)];
  if (!tk_recall(k->memo, &entry->key, rows, columns, steps))
    entry->print = find_footprint(k, tensor, rows, columns, steps);
  return entry->print;
}

static double whole_bytes(const tk_product_call *k, const tk_strides_in_call *strides) {
  double covers[TK_MOST_AXES];
  for (int axis = 0; axis < k->c->p->s.stage.axis_count; axis++)
    covers[axis] = (double)k->extents[axis];
  return tk_footprint_of(strides, covers).bytes;
}

static double packed_bytes(const tk_product_call *k, int side) {
  const tk_side *own = &k->c->sides[side];
  return k->batch * k->others[side] * k->slivers[side] * (double)own->width * k->main * k->window *
         own->factor->bytes;
}

void tk_measure_tensors(tk_product_call *k) {
  const tk_blocking *c = k->c;
  for (int tensor = 0; tensor <= TK_RESULT; tensor++) {
    find_strides(k, tensor == TK_RESULT ? &c->p->result : &c->sides[tensor].lie.walk,
                 &k->strides[tensor]);
    k->bytes[tensor] = whole_bytes(k, &k->strides[tensor]);
  }
}

double tk_resident_bytes(const tk_product_call *k) {
  const tk_blocking *c = k->c;
  double resident =
      k->bytes[TK_RESULT] * (double)((c->parts > 1) + c->parts * (1 + c->copies_result));
  for (int side = 0; side < 2; side++) {
    const tk_side *own = &c->sides[side];
    if (own->packing == TK_PACKED_WHOLE) resident += packed_bytes(k, side);
    if (!own->factor->is_fixed) resident += k->bytes[side] * (1 + own->is_copied);
  }
  return resident;
}

// --- The product's own launch --------------------------------------------------------------------

static void count_bytes(const tk_product_call *k, tk_counts *counts, double bytes, double run_bytes,
                        double working_set, bool writes) {
  for (int level = 0; level < TK_CACHE_LEVELS; level++)
    if (working_set > k->room[level]) tk_count_fills(counts, level, bytes, run_bytes, writes);
}

// Dynamic extents are often powers of two, and then rows share a few sets of each cache.
static double pressure_at_worst(const tk_product_call *k, int side, tk_footprint print) {
  const tk_side *own = &k->c->sides[side];
  tk_integers groups[] = {own->axes, k->c->depth.items[k->c->main]};
  double pitch = 0;
  if (!k->c->p->is_sampled || own->factor->has_windows) return print.pressure;
  for (int i = 0; i < 2; i++)
    pitch = tk_larger(pitch, k->strides[side].strides[groups[i].items[groups[i].count - 1]]);
  return tk_larger(print.pressure, print.runs * tk_smaller(pitch / 2, TK_PAGE_BYTES));
}

// What the tiles read of `count` slivers in one pass.
static tk_footprint slivers_of(const tk_product_call *k, int side, double count) {
  const tk_side *own = &k->c->sides[side];
  double length = count * (double)own->width;
  double bytes = length * k->k_block * k->window * own->factor->bytes;
  if (own->packing != TK_UNPACKED) return (tk_footprint){bytes, bytes, 1, bytes};
  tk_footprint print = footprint(k, side, length, length, k->k_block);
  print.pressure = pressure_at_worst(k, side, print);
  return print;
}

// Reads all of a side's source, `count` slivers by `steps` at a time. Lines that two slivers share
// are still at hand for the second, if the first fits in L2.
static void count_source(const tk_product_call *k, int side, double count, double steps,
                         double times, double working_set, tk_counts *counts) {
  double length = count * (double)k->c->sides[side].width, all = k->lengths[side];
  tk_footprint piece = footprint(k, side, length, length, steps);
  tk_footprint sweep = footprint(k, side, all, all, steps);
  double bytes = k->bytes[side];
  if (!k->c->sides[side].factor->has_windows)
    bytes = sweep.bytes * k->batch * k->others[side] * k->main / steps;
  if (!k->c->sides[side].factor->has_windows && pressure_at_worst(k, side, piece) > k->room[TK_L2])
    bytes *= tk_larger(piece.bytes * all / length / sweep.bytes, 1);
  double run = piece.runs <= MOST_STREAMS ? sweep.run_bytes : piece.run_bytes;
  count_bytes(k, counts, times * bytes, run, working_set, false);
}

// A block arrives during its first sweep, so the other sweeps hide none of that. A sliver that
// passes is prefetched if it is packed as one run, or if its rows run along the depth and were read
// before.
static tk_counts *counts_for_fetch(const tk_product_call *k, int side, bool is_first,
                                   tk_product_counts *counts) {
  const tk_blocking *c = k->c;
  if (c->sides[side].packing == TK_PACKED_IN_TURN) return &counts->in_turn;
  if (side == c->blocked) return k->slivers[!side] > 2 ? &counts->in_turn : &counts->tiles;
  bool is_steady = c->sides[side].packing == TK_PACKED_WHOLE
                       ? !c->k_block || !c->main
                       : side == TK_ROWS && c->sides[side].lie.along == c->main && !is_first;
  return is_steady ? &counts->steady : &counts->tiles;
}

// From wherever the side lies, to the tiles or to its packing in turn.
static void count_fetches(const tk_product_call *k, int side, double times, double working_set,
                          tk_counts *counts) {
  const tk_blocking *c = k->c;
  if (times <= 0) return;
  if (c->sides[side].packing == TK_PACKED_WHOLE) {
    count_bytes(k, counts, times * packed_bytes(k, side), INFINITY, working_set, false);
    return;
  }
  bool packs = c->sides[side].packing == TK_PACKED_IN_TURN;
  double count = packs && side == c->blocked ? k->block : 1;
  count_source(k, side, c->costs->packers[side] == TK_BY_VECTORS ? count : 1, k->k_block, times,
               working_set, counts);
  if (packs)
    count_bytes(k, counts, times * packed_bytes(k, side), INFINITY,
                slivers_of(k, side, count).bytes, true);
}

static tk_footprint results_of(const tk_product_call *k, double rows, double columns) {
  if (!k->c->copies_result) return footprint(k, TK_RESULT, rows, columns, 1);
  double run = columns * k->strides[TK_RESULT].bytes;
  return (tk_footprint){rows * run, rows * run, rows, run};
}

// Rows in place that lie a multiple of a page apart share one set of L1. Once they fill it, the
// panel's lines evict them, and with more rows than it has ways they evict each other too.
static void count_conflicts(const tk_product_call *k, tk_counts *counts) {
  const tk_side *rows = &k->c->sides[TK_ROWS];
  double ways = (double)k->target->cpu.cache_bytes[TK_L1] / TK_PAGE_BYTES;
  double height = tk_smaller((double)rows->width, k->lengths[TK_ROWS]);
  double pitch = k->strides[TK_ROWS].strides[rows->axes.items[rows->axes.count - 1]];
  if (rows->packing != TK_UNPACKED || height < ways || pitch < TK_PAGE_BYTES) return;
  double chance =
      rows->lie.step < 0 && k->c->p->is_sampled ? 2. / 3 : tk_is_multiple(pitch, TK_PAGE_BYTES);
  double misses = k->tiles * k->k_block * k->window * height * (height > ways ? 0.25 : 0.125);
  counts->stalls += chance * misses * TK_LINE_BYTES / k->target->cpu.core->fill_bytes[TK_L1];
}

void tk_count_product_traffic(const tk_product_call *k, tk_product_counts *counts) {
  const tk_blocking *c = k->c;
  int x = c->blocked, y = !x;
  tk_footprint block = slivers_of(k, x, k->block), one = slivers_of(k, x, 1);
  tk_footprint passing = slivers_of(k, y, 1);
  double sizes[2];
  sizes[x] = k->block * (double)c->sides[x].width, sizes[y] = (double)c->sides[y].width;
  tk_footprint sweep = results_of(k, sizes[0], sizes[1]);
  sizes[y] = k->lengths[y];
  tk_footprint results = results_of(k, sizes[0], sizes[1]);

  double sweeps = k->tiles / k->block, between = block.pressure + 2 * passing.bytes + sweep.bytes;
  bool is_steady = one.runs <= MOST_STREAMS && between <= k->room[TK_L2];
  double again = one.pressure > k->room[TK_L1] ? k->block * one.bytes : block.bytes;
  count_bytes(k, is_steady ? &counts->steady : &counts->tiles,
              sweeps * (1 - 1 / k->slivers[y]) * again,
              one.runs > MOST_STREAMS ? one.run_bytes : INFINITY, between, false);
  count_bytes(k, passing.runs <= MOST_STREAMS ? &counts->steady : &counts->tiles,
              (k->tiles - sweeps) * passing.bytes, passing.run_bytes,
              passing.pressure + one.pressure, false);

  count_conflicts(k, &counts->tiles);

  double pass = slivers_of(k, y, k->slivers[y]).bytes + block.bytes + results.bytes;
  double task = pass * k->passes;
  bool keeps_block = c->sides[x].packing != TK_PACKED_IN_TURN;
  // The other layers of a model will have pushed weights out of every cache since the last call.
  for (int side = 0; side < 2; side++)
    count_fetches(k, side, 1, c->sides[side].factor->is_fixed ? INFINITY : k->resident,
                  counts_for_fetch(k, side, true, counts));
  count_fetches(k, x, k->others[y] - 1, keeps_block && k->passes == 1 ? between : task,
                keeps_block ? &counts->tiles : &counts->in_turn);
  count_fetches(k, y, k->others[x] * k->blocks - 1, task * k->others[y],
                counts_for_fetch(k, y, false, counts));

  double visits = k->batch * k->others[0] * k->others[1] * k->blocks, parts = (double)c->parts;
  double run = sweep.runs <= MOST_STREAMS ? results.run_bytes : sweep.run_bytes;
  // Nothing waits for a store, but split-K's parts push the operands out of L2.
  count_bytes(k, parts > 1 ? &counts->tiles : &counts->steady, visits * parts * results.bytes, run,
              k->resident, true);
  count_bytes(k, &counts->tiles, visits * (k->passes - parts) * results.bytes, run, pass, true);
}

// --- Other launches ------------------------------------------------------------------------------

void tk_count_whole_packing(const tk_product_call *k, int side, tk_counts *counts) {
  const tk_side *own = &k->c->sides[side];
  bool by_rows = k->c->costs->packers[side] == TK_BY_VECTORS && !own->factor->has_windows;
  double run = by_rows ? (double)(TK_PACKED_ROWS * own->width * own->factor->bytes) : INFINITY;
  count_source(k, side, by_rows ? k->slivers[side] : 1, k->main, 1, k->resident, counts);
  count_bytes(k, counts, packed_bytes(k, side), run, k->resident, true);
}

// A stage of the general rule that reads `sources` elements for each that it writes, in runs of
// this length. A run of 0 is transposed, and goes an element at a time if it has guards too. With
// dynamic extents one nest has to serve all shapes, and suits few.
static tk_cost cost_of_copy(const tk_product_call *k, double bytes, double sources, double work,
                            double run, bool is_guarded) {
  double lanes = (double)k->c->p->s.lanes, elements = bytes / k->target->vector_bytes * lanes;
  bool is_turned = run == 0, is_dynamic = k->c->p->is_sampled;
  double vectors = is_turned ? elements / lanes : elements / run * tk_round_up(run / lanes);
  double starts = is_turned ? 0 : elements / run * (is_dynamic ? 120 : 8);
  tk_counts counts = {.arithmetic = vectors * work,
                      .loads = vectors * sources,
                      .stores = vectors,
                      .scalar = vectors * (2 + 6 * is_guarded) + starts,
                      .tasks = tk_round_up(vectors / 64)};
  if (is_turned) counts.stalls = elements * (is_guarded ? 4 : is_dynamic ? 1.25 : 0.75);
  count_bytes(k, &counts, bytes * sources, is_turned ? TURNED_RUN : INFINITY, k->resident, false);
  count_bytes(k, &counts, bytes, is_turned ? TURNED_RUN : INFINITY, k->resident, true);
  return tk_cost_of_launch(k->target, &counts);
}

// How many elements lie in order in both; 0 if they step by 1 along different axes.
static double common_run(const tk_product_call *k, const tk_strides_in_call *from,
                         const tk_strides_in_call *to) {
  double run = 1;
  for (int i = 0; i < from->count && i < to->count; i++) {
    int axis = from->order[i];
    if (axis != to->order[i] || (i && from->strides[axis] != run * from->bytes)) break;
    run *= (double)k->extents[axis];
  }
  return from->count && from->order[0] == to->order[0] ? run : 0;
}

static tk_cost cost_of_side_copy(const tk_product_call *k, int side) {
  const tk_factor *f = k->c->sides[side].factor;
  tk_strides_in_call source;
  find_strides(k, &f->walks.items[0], &source);
  double run = common_run(k, &source, &k->strides[side]);
  // Rows that happen to follow each other in this call are still copied one at a time.
  bool is_by_rows = f->is_guarded || k->c->p->is_sampled;
  if (is_by_rows && run) run = (double)k->extents[source.order[0]];
  return cost_of_copy(k, k->bytes[side], f->walks.count, (double)f->work, run, f->is_guarded);
}

static tk_cost cost_of_epilogues(const tk_product *p, const int64_t *extents) {
  if (!p->epilogues) return (tk_cost){0};
  double elements = 1;
  for (int axis = 0; axis < p->s.stage.spatial_count; axis++) elements *= (double)extents[axis];
  double vectors = tk_round_up(elements / (double)p->s.lanes), bytes = elements * p->result.bytes;
  tk_counts counts = {.arithmetic = vectors * p->epilogue_work,
                      .loads = vectors * p->epilogues,
                      .stores = vectors * p->epilogues,
                      .scalar = vectors,
                      .tasks = vectors};
  tk_count_stream(p->target, &counts, 3 * bytes * p->epilogues, 2 * bytes);
  return tk_cost_of_launch(p->target, &counts);
}

tk_cost tk_cost_of_copies(const tk_product_call *k) {
  const tk_blocking *c = k->c;
  tk_cost cost = {0};
  double bytes = k->bytes[TK_RESULT], parts = (double)c->parts,
         elements = bytes / k->strides[TK_RESULT].bytes;
  tk_integers columns = c->sides[TK_COLUMNS].axes;
  double run = (double)k->extents[columns.items[columns.count - 1]];
  if (c->copies_result)
    cost = cost_of_copy(k, bytes * parts, 1, 0, c->result[TK_COLUMNS].step == 1 ? run : 0, false);
  if (c->parts > 1)
    cost = tk_add_costs(cost, cost_of_copy(k, bytes, parts, parts, elements, false));
  if (c->parts > 1 || c->copies_result)
    cost = tk_add_costs(cost, cost_of_epilogues(c->p, k->extents));
  for (int side = 0; side < 2; side++)
    if (c->sides[side].is_copied) cost = tk_add_costs(cost, cost_of_side_copy(k, side));
  return cost;
}
