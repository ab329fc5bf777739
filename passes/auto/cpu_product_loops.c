// Writes the directives of a blocked product. cpu_products.h shows the nest.
#include "base/integers.h"
#include "passes/auto/cpu_products.h"
#include "passes/schedule/online/online.h"

enum {
  UNROLLED_STEPS = 4,
  MOST_UNROLLED = 9,  // steps of a short reduction, or of a window
  PLENTY_OF_TASKS = 256,
  STREAMED_STEPS = 64,  // panels with fewer are in L1
};

static tk_values loops_of(tk_author *a, tk_values all, tk_integers axes) {
  tk_values loops = {0};
  TK_EACH (axis, axes) TK_PUSH(a->arena, loops, TK_AT(all, (int)axis));
  return loops;
}

tk_product_loops tk_write_product_loops(tk_author *a, const tk_blocking *c, const tk_plan *plan) {
  tk_builder *b = &a->writer;
  tk_values handles = tk_write_loops(a, plan), all = {0}, order;
  tk_product_loops sorted = {0};
  TK_EACH (loop, plan->order)
    if (tk_is_loop_of_blocks(loop))
      sorted.blocks = TK_AT(handles, loop_at);
    else
      TK_PUSH(a->arena, all, TK_AT(handles, loop_at));
  tk_axis_set grouped = tk_set_of_group(c->sides[0].axes) | tk_set_of_group(c->sides[1].axes);
  TK_EACH (group, c->depth) grouped |= tk_set_of_group(group);
  TK_EACH (loop, all) {
    tk_values *list = loop_at >= c->p->s.stage.spatial_count ? &sorted.once : &sorted.batch;
    for (int side = 0; side < 2; side++)
      if (c->sides[side].factor->own & tk_only(loop_at)) list = &sorted.others[side];
    if (!(grouped & tk_only(loop_at))) TK_PUSH(a->arena, *list, loop);
  }
  order = tk_join(b, sorted.batch, tk_join(b, sorted.others[0], sorted.others[1]));
  for (int side = 0; side < 2; side++)
    order = tk_join(b, order, loops_of(a, all, c->sides[side].axes));
  order = tk_join(b, order, sorted.once);
  TK_EACH (group, c->depth) order = tk_join(b, order, loops_of(a, all, group));
  tk_write_reorder(a, order);
  for (int side = 0; side < 2; side++)
    sorted.sides[side] = tk_write_fuse(a, loops_of(a, all, c->sides[side].axes));
  TK_EACH (group, c->depth)
    TK_PUSH(a->arena, sorted.depth, tk_write_fuse(a, loops_of(a, all, group)));
  return sorted;
}

// --- The tile ------------------------------------------------------------------------------------

int tk_first_unrolled_group(const tk_blocking *c) {
  int first = c->depth.count;
  for (int64_t steps = 1; first - 1 > c->main; first--) {
    int64_t extent = tk_extent_of_group(c->p, TK_AT(c->depth, first - 1));
    if (extent == TK_DYNAMIC) break;
    steps = tk_saturating_mul(steps, extent);
    if (steps > MOST_UNROLLED) break;
  }
  return first;
}

// Whether the loop's own instructions could keep a core from issuing the tile's.
static bool is_crowded(const tk_blocking *c) {
  const tk_core *core = c->p->target->cpu.core;
  double rows = (double)c->sides[TK_ROWS].width;
  double vectors = (double)c->sides[TK_COLUMNS].width / (double)c->p->s.lanes;
  double arithmetic = rows * vectors * c->p->work;
  double all = arithmetic + rows + vectors + TK_LOOP_INSTRUCTIONS;
  double busiest = tk_larger(arithmetic / core->arithmetic, (rows + vectors) / core->loads);
  return all / core->instructions > 0.9 * tk_larger(busiest, core->latency);
}

// A dynamic extent has a tail, and unpacked columns a masked copy, each of which doubles the code.
int64_t tk_unrolled_steps(const tk_blocking *c) {
  // LLVM would reassociate the additions of several steps, and run out of registers.
  if (c->main < c->depth.count - 1 || c->p->adds_apart) return 1;
  int64_t extent = tk_extent_of_group(c->p, TK_AT(c->depth, c->main));
  if (extent == TK_DYNAMIC)
    return c->sides[TK_COLUMNS].packing != TK_UNPACKED && is_crowded(c) ? 2 : 1;
  if (extent <= MOST_UNROLLED && c->depth.count > 1) return tk_max(extent, 1);
  int64_t steps = UNROLLED_STEPS;
  while (extent % steps && steps > 1 + is_crowded(c)) steps--;
  return tk_fitted(steps, extent);
}

int64_t tk_steps_at_a_time(const tk_blocking *c) {
  int64_t steps = tk_unrolled_steps(c);
  for (int group = tk_first_unrolled_group(c); group < c->depth.count; group++)
    steps *= tk_max(tk_extent_of_group(c->p, TK_AT(c->depth, group)), 1);
  return steps;
}

tk_halves tk_write_steps(tk_author *a, const tk_blocking *c, const tk_product_loops *loops) {
  MlirValue main = TK_AT(loops->depth, c->main);
  int64_t steps = tk_unrolled_steps(c);
  return steps > 1 ? tk_write_split(a, main, steps) : (tk_halves){main};
}

tk_values tk_write_tile(tk_author *a, const tk_blocking *c, const tk_product_loops *loops,
                        tk_halves steps, const tk_halves *slivers) {
  tk_values order = tk_join(&a->writer, loops->once, TK_NO_VALUES);
  TK_EACH (loop, loops->depth) {
    TK_PUSH(a->arena, order, loop_at == c->main ? steps.outer : loop);
    if (loop_at >= tk_first_unrolled_group(c)) tk_write_kind(a, loop, TK_UNROLL);
  }
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_kind(a, slivers[TK_ROWS].inner, TK_UNROLL);
  tk_write_kind(a, slivers[TK_COLUMNS].inner, TK_VECTORIZE);
  return tk_join(&a->writer, order,
                 TK_VALUES(steps.inner, slivers[TK_ROWS].inner, slivers[TK_COLUMNS].inner));
}

// Fused columns finish no rectangle, so the epilogues then stand within the tile's own lanes.
void tk_write_tile_epilogues(tk_author *a, const tk_blocking *c, tk_plans stages, MlirValue at) {
  tk_integers columns = c->sides[TK_COLUMNS].axes;
  for (int i = 1; i < stages.count; i++) {
    tk_write_compute_at(a, TK_AT(stages, i), at);
    tk_values loops = tk_write_loops(a, TK_AT(stages, i));
    if (columns.count == 1) tk_write_kind(a, TK_AT(loops, (int)TK_AT(columns, 0)), TK_VECTORIZE);
  }
}

// --- The blocks ----------------------------------------------------------------------------------

typedef struct {
  MlirValue k_blocks;
  MlirValue passing, blocked;  // over the slivers of each side
  MlirValue step;              // the tile's innermost loop that stays one
} sites;

static int64_t static_slivers(const tk_blocking *c, int side) {
  int64_t extent = tk_extent_of_group(c->p, c->sides[side].axes);
  return extent == TK_DYNAMIC ? 0 : tk_ceil_div(extent, c->sides[side].width);
}

// A block keeps its static length if the cores have enough to share without cutting it.
static bool shares_blocks(const tk_blocking *c) {
  int64_t tasks = tk_ceil_div(static_slivers(c, c->blocked), c->block) * c->parts;
  tasks *= static_slivers(c, !c->blocked) / tk_least_share(c, !c->blocked);
  return static_slivers(c, c->blocked) != 1 && tasks < PLENTY_OF_TASKS;
}

static tk_halves write_share(tk_author *a, MlirValue loop, int64_t least, bool is_shared) {
  return is_shared ? tk_write_split_as(a, loop, least, "spread") : (tk_halves){.inner = loop};
}

// Returns the stage that adds up split-K's parts in `total`.
static sites write_nest(tk_author *a, const tk_blocking *c, const tk_product_loops *loops,
                        tk_plan **total) {
  tk_builder *b = &a->writer;
  int x = c->blocked, y = !x;
  tk_halves steps = tk_write_steps(a, c, loops), parts = {0}, k_blocks = {0}, slivers[2];
  if (c->parts > 1) {
    parts = tk_write_split_into(a, steps.outer, c->parts);
    *total = tk_write_total(a, parts.outer, "total");
    steps.outer = parts.inner;
  }
  if (c->k_block) {
    int64_t length = tk_max(c->k_block / tk_unrolled_steps(c), 1);
    k_blocks = tk_write_split_as(a, steps.outer, length, "balanced");
    steps.outer = k_blocks.inner;
  }
  for (int side = 0; side < 2; side++)
    slivers[side] = tk_write_split(a, loops->sides[side], c->sides[side].width);
  tk_halves blocks = tk_write_split_as(a, slivers[x].outer, c->block, "balanced");
  int64_t least = tk_least_share(c, y), passing = static_slivers(c, y);
  tk_halves ys = write_share(a, slivers[y].outer, least, !passing || passing >= 2 * least);
  tk_halves xs = write_share(a, blocks.inner, tk_least_share(c, x), shares_blocks(c));

  tk_values outer = tk_join(b, TK_VALUES(parts.outer), tk_join(b, loops->batch, loops->others[x]));
  outer = tk_join(b, outer, TK_VALUES(blocks.outer, xs.outer, ys.outer));
  outer = tk_join(b, outer, loops->others[y]);
  tk_values order = tk_join(b, outer, TK_VALUES(k_blocks.outer, ys.inner, xs.inner));
  tk_write_reorder(a, tk_join(b, order, tk_write_tile(a, c, loops, steps, slivers)));
  // The last of the other axes makes short tasks. As a loop of its own it needs no division.
  MlirValue last = loops->others[y].count ? TK_AT(outer, outer.count - 1) : (MlirValue){0};
  MlirValue task = tk_write_fuse(a, tk_slice_of_loops(outer, 0, outer.count - !!last.ptr));
  tk_write_kind(a, task, TK_PARALLEL);
  tk_write_kind(a, last, TK_PARALLEL);
  if (last.ptr) task = last;
  return (sites){k_blocks.outer.ptr ? k_blocks.outer : task, ys.inner, xs.inner, steps.outer};
}

static void write_copy_of_result(tk_author *a, const tk_blocking *c, const tk_plan *writer) {
  int shift = c->parts > 1;
  tk_axis_set in_tile = tk_set_of_group(c->sides[0].axes) | tk_set_of_group(c->sides[1].axes);
  tk_integers order = {0};
  for (int axis = -shift; axis < c->p->s.stage.spatial_count; axis++)
    if (axis < 0 || !(in_tile & tk_only(axis))) TK_PUSH(a->arena, order, axis + shift);
  for (int side = 0; side < 2; side++)
    TK_EACH (axis, c->sides[side].axes) TK_PUSH(a->arena, order, axis + shift);
  tk_plan *flush = tk_write_cache_write(a, writer, (MlirValue){0}, "result");
  tk_write_layout(a, flush, (tk_integers){0}, order);
  tk_write_rule(a, flush);
}

// Whether the panels come from L2 at a line or more a step, and the core has room for the hints.
static bool outruns_prefetcher(const tk_blocking *c) {
  const tk_side *columns = &c->sides[TK_COLUMNS];
  return columns->width * columns->factor->bytes >= TK_LINE_BYTES &&
         c->main == c->depth.count - 1 &&
         !tk_is_shorter(tk_reduction_size(&c->p->s), STREAMED_STEPS) &&
         (c->p->target->vector_bytes >= TK_LINE_BYTES || (c->k_block && !is_crowded(c)));
}

// The hardware follows rows in place well enough: hints for them cost more than they save.
static void write_prefetches(tk_author *a, const tk_blocking *c, const tk_plan *plan, sites at,
                             tk_plan *const *packed) {
  int y = !c->blocked;
  bool is_box = c->sides[0].axes.count == 1 && c->sides[1].axes.count == 1;
  if (c->k_block && is_box && !c->copies_result && c->result[TK_COLUMNS].step == 1 &&
      packed[c->blocked])
    tk_write_prefetch(a, plan, at.blocked);
  if (packed[TK_COLUMNS] && outruns_prefetcher(c))
    tk_write_prefetch_next(a, at.step, at.step, packed[TK_COLUMNS]);
  if (packed[y] && c->sides[y].packing == TK_PACKED_WHOLE)
    tk_write_prefetch_next(a, at.passing, at.step, packed[y]);
}

void tk_write_blocking(const void *blocking, tk_author *a, tk_plans stages) {
  const tk_blocking *c = blocking;
  tk_plan *plan = TK_AT(stages, 0), *packed[2] = {0}, *total = NULL, *writer = plan;
  tk_product_loops loops = tk_write_product_loops(a, c, plan);
  for (int side = TK_COLUMNS; side >= TK_ROWS; side--) {
    if (c->sides[side].is_copied) tk_write_copy(a, c, side, plan, &loops);
    if (c->sides[side].packing != TK_UNPACKED)
      packed[side] = tk_write_packing(a, c, side, plan, &loops);
  }
  sites at = write_nest(a, c, &loops, &total);
  if (c->k_block) writer = tk_write_cache_write(a, plan, at.blocked, "tile");
  for (int side = 0; side < 2; side++)
    if (packed[side] && c->sides[side].packing == TK_PACKED_IN_TURN)
      tk_write_compute_at(a, packed[side], side == c->blocked ? at.k_blocks : at.passing);
  if (c->copies_result) write_copy_of_result(a, c, writer);
  if (total) tk_write_rule(a, total);
  if (!total && !c->copies_result) tk_write_tile_epilogues(a, c, stages, at.blocked);
  write_prefetches(a, c, plan, at, packed);
}
