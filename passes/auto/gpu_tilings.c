// Counts and writes a tiling of a contraction. With split-K, each block
// takes a part of the depth and stores its sums, and a second kernel adds those up in a fixed
// order:
//   64 by 64 by 65536   one tile of 2048 slices   =>   128 blocks of 16 slices, then 128 sums each
// The epilogues then run in that second kernel.
#include "base/integers.h"
#include "passes/auto/gpu_products.h"
#include "passes/tiles/unit.h"

enum {
  MOST_STAGES = 4,
  LINE_BYTES = 128,
  FOR_RUN = 16,  // bytes that a request for less than a line is charged besides
  LEAST_PART_SLICES = 2,
  MOST_PARTS = 512,
  FILLING_TILES = 4,  // for each core
  ADDER_LANES = 4,
  MOST_ADDERS = 16,
  ADDER_REGISTERS = 48,
  // Instructions of a thread.
  FOR_BLOCK = 120,
  FOR_SLICE = 24,
  FOR_COPY = 3,
  FOR_COPY_BY_REGISTERS = 8,
  FOR_RESULT = 3,
  FOR_TOTAL = 60,
  FOR_PART = 8,
};
// Of the depth, where only the call knows that.
static const int64_t part_lengths[] = {256, 512, 2048};
static const double longest_depth = 0x1p48;  // a part of more might not fit an index

// --- Counting ------------------------------------------------------------------------------------

// A call, as a tiling sees it.
typedef struct {
  double sides[2], batches, depth;
  double tiles[2], slices;
} extents;

static extents extents_for(const tk_gpu_tiling *t, const int64_t *of_axes) {
  const tk_gpu_product *p = t->product;
  const tk_structure *s = &p->problem->s;
  extents e = {.batches =
                   tk_joint_extent(of_axes, tk_spatial_axes(s) & ~p->sides[0] & ~p->sides[1]),
               .depth = tk_joint_extent(of_axes, tk_reducing_axes(s))};
  for (int side = 0; side < 2; side++) {
    e.sides[side] = tk_joint_extent(of_axes, p->sides[side]);
    e.tiles[side] = tk_round_up(e.sides[side] / (double)t->lengths[side]);
  }
  double sliced = tk_joint_extent(of_axes, p->sliced);
  e.slices = e.depth / sliced * tk_round_up(sliced / (double)t->slice);
  return e;
}

static bool is_in_background(const tk_gpu_product *p, int side) {
  return p->operands[side].is_plain && tk_copies_in_background(p->problem->a->target);
}

// Blocks are numbered along the columns first. Those that run together share what they read, and
// the next ones find it again if L2 has kept it.
static double bytes_from_memory(const tk_gpu_tiling *t, const extents *e) {
  const tk_target *target = t->product->problem->a->target;
  double together =
      target->gpu->cores * (double)tk_max(tk_resident_blocks(target->gpu, t->block), 1);
  double rows = e->sides[0] * e->depth * t->product->operands[0].source_bytes;
  double columns = e->sides[1] * e->depth * t->product->operands[1].source_bytes;
  double waves = e->tiles[0] * e->tiles[1] / together;
  return e->batches *
         (rows + tk_bytes_from_memory(target, columns, tk_smaller(waves, e->tiles[0]), columns));
}

// What a thread does for one slice, copies included.
static tk_gpu_counts count_slice(const tk_gpu_tiling *t, const extents *e) {
  const tk_gpu_product *p = t->product;
  tk_gpu_counts c = t->multiplying;
  double threads = (double)t->block.threads, slice = (double)t->slice;
  bool all_in_background = is_in_background(p, 0) && is_in_background(p, 1);
  for (int side = 0; side < 2; side++) {
    tk_gpu_operand o = p->operands[side];
    double length = (double)t->lengths[side], live = e->sides[side] / e->tiles[side];
    double runs = o.runs_along_depth ? live : slice;
    double run_bytes = live * slice / runs * o.source_bytes;
    c.loaded +=
        runs * (tk_in_whole_sectors(run_bytes) + (run_bytes < LINE_BYTES ? FOR_RUN : 0)) / threads;
    c.shared += length * slice * o.bytes / threads;
    c.instructions += length * slice * o.cost / threads;
  }
  c.instructions +=
      FOR_SLICE + (double)t->copies * (all_in_background ? FOR_COPY : FOR_COPY_BY_REGISTERS);
  c.barriers = t->stages > 1 ? 1 : 2;
  c.in_flight = c.loaded * (all_in_background ? (double)tk_max(t->stages - 1, 1) : 1);
  c.is_pipelined = t->stages > 1;
  return c;
}

static tk_cost count_total(const tk_gpu_tiling *t, double results, double parts) {
  const tk_gpu_product *p = t->product;
  const tk_target *target = p->problem->a->target;
  double adders = (double)t->adders, each = tk_round_up(parts / adders);
  double vector = ADDER_LANES * p->sum_bytes;
  tk_gpu_counts c = {
      .block = {target->block_threads, ADDER_REGISTERS},
      .blocks = tk_round_up(results * adders / (ADDER_LANES * target->block_threads)),
      .instructions = FOR_TOTAL + FOR_PART * (each + adders - 1) + ADDER_LANES * p->epilogue_cost,
      .loaded = each * vector,
      .stored = ADDER_LANES * p->result_bytes / adders,
      .in_flight = TK_IN_FLIGHT * vector,
      .barriers = adders > 1,
  };
  // The parts are written and read again, through memory if L2 cannot hold them.
  double bytes = results * parts * p->sum_bytes;
  c.memory_bytes =
      results * p->result_bytes + 2 * (tk_bytes_from_memory(target, bytes, 2, bytes) - bytes);
  return tk_cost_of_gpu_launch(target, &c);
}

static tk_cost count_tiling(const void *tiling, const int64_t *of_axes) {
  const tk_gpu_tiling *t = tiling;
  const tk_gpu_product *p = t->product;
  extents e = extents_for(t, of_axes);
  bool splits = t->part_slices;
  double slices = splits ? (double)t->part_slices : e.slices;
  double parts = tk_round_up(e.slices / slices), results = e.batches * e.sides[0] * e.sides[1];
  double own_results = (double)(t->lengths[0] * t->lengths[1]) / (double)t->block.threads;

  tk_gpu_counts c = count_slice(t, &e);
  double *repeated[] = {&c.instructions, &c.arithmetic, &c.doubles, &c.matrix,
                        &c.shared,       &c.loaded,     &c.barriers};
  for (int i = 0; i < TK_COUNT(repeated); i++) *repeated[i] *= slices;
  c.block = t->block;
  c.blocks = e.batches * e.tiles[0] * e.tiles[1] * parts;
  c.instructions += FOR_BLOCK + own_results * (FOR_RESULT + (splits ? 0 : p->epilogue_cost));
  c.stored = results * parts * (splits ? p->sum_bytes : p->result_bytes) /
             (c.blocks * (double)t->block.threads);
  c.memory_bytes = bytes_from_memory(t, &e) + (splits ? 0 : results * p->result_bytes);
  tk_cost cost = tk_cost_of_gpu_launch(p->problem->a->target, &c);
  if (!splits) return cost;
  cost = tk_add_costs(cost, count_total(t, results, parts));
  // Where the tiles fill the chip anyway, an evener last wave is not worth the parts' memory.
  if (c.blocks / parts > FILLING_TILES * p->problem->a->target->gpu->cores) cost.cycles *= 2;
  return cost;
}

// --- Writing -------------------------------------------------------------------------------------

// Where the depth is one loop, it is cut into parts first. Its tail is then the only one.
tk_depth_loops tk_write_depth(tk_author *a, const tk_gpu_tiling *t, tk_values windows,
                              MlirValue sliced, tk_plan **total) {
  tk_halves parts = {0};
  if (t->part_slices && windows.count == 0) {
    parts = tk_write_split(a, sliced, t->part_slices * t->slice);
    sliced = parts.inner;
  }
  tk_halves steps = tk_write_split(a, sliced, t->slice);
  MlirValue slices = tk_write_fuse(a, tk_join(&a->writer, windows, TK_VALUES(steps.outer)));
  if (t->part_slices && windows.count) {
    parts = tk_write_split(a, slices, t->part_slices);
    slices = parts.inner;
  }
  if (t->part_slices) *total = tk_write_total(a, parts.outer, "total");
  return (tk_depth_loops){parts.outer, slices, steps.inner};
}

// Threads along x take vectors of results, and threads along y share the parts of each.
static MlirValue write_total(tk_author *a, const tk_gpu_tiling *t, const tk_plan *total) {
  tk_values loops = tk_write_loops(a, total);
  MlirValue results = tk_write_fuse(a, tk_slice_of_loops(loops, 0, loops.count - 1));
  tk_deal deal = tk_write_deal(a, results, 1, a->target->block_threads / t->adders, ADDER_LANES);
  tk_write_kind(a, deal.rounds, TK_BLOCK_X);
  tk_halves adders = {TK_AT(loops, loops.count - 1)};
  if (t->adders > 1) adders = tk_write_split(a, adders.outer, t->adders);
  tk_write_kind(a, adders.inner, TK_THREAD_Y);
  tk_halves steps = tk_write_split(a, adders.outer, TK_IN_FLIGHT);
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_reorder(a, TK_VALUES(adders.inner, steps.outer, steps.inner, deal.lanes));
  return deal.lanes;
}

static void write_tiling(const void *tiling, tk_author *a, tk_plans stages) {
  const tk_gpu_tiling *t = tiling;
  tk_plan *total = NULL;
  MlirValue finished = t->write(a, t, TK_AT(stages, 0), &total);
  if (total) finished = write_total(a, t, total);
  for (int i = 1; i < stages.count; i++) tk_write_compute_at(a, TK_AT(stages, i), finished);
}

// --- Listing -------------------------------------------------------------------------------------

static void add(tk_gpu_tiling t) {
  tk_problem *problem = t.product->problem;
  tk_gpu_tiling *kept = TK_NEW(problem->a->arena, tk_gpu_tiling, 1);
  *kept = t;
  tk_add_candidate(problem, (tk_candidate){kept, count_tiling, write_tiling});
}

static void add_split(tk_gpu_tiling t, int64_t part_slices) {
  if (part_slices < tk_max(t.stages, LEAST_PART_SLICES)) return;
  t.part_slices = part_slices;
  for (t.adders = 1; t.adders <= MOST_ADDERS; t.adders *= 4) add(t);
}

// One call: the parts that give each core one block, two, and so on. Else parts of fixed lengths.
static void add_splits(tk_gpu_tiling t) {
  const tk_problem *problem = t.product->problem;
  const tk_gpu *gpu = problem->a->target->gpu;
  if (problem->shapes.count > 1) {
    int64_t depth = tk_reduction_size(&problem->s);
    for (int i = 0; i < TK_COUNT(part_lengths); i++)
      if (!tk_is_shorter(depth, part_lengths[i] + 1)) add_split(t, part_lengths[i] / t.slice);
    return;
  }
  extents e = extents_for(&t, TK_AT(problem->shapes, 0));
  double tiles = e.batches * e.tiles[0] * e.tiles[1];
  if (e.depth > longest_depth) return;
  for (int64_t each = 1, last = 0; each <= tk_min(tk_resident_blocks(gpu, t.block), 4); each++) {
    int64_t parts = (int64_t)tk_smaller((double)(each * gpu->cores) / tiles, MOST_PARTS);
    if (parts < 2 || parts == last) continue;
    last = parts;
    int64_t slices = (int64_t)tk_round_up(e.slices / (double)parts);
    slices = tk_max(slices, tk_max(t.stages, LEAST_PART_SLICES));
    if ((double)slices < e.slices) add_split(t, slices);
  }
}

void tk_add_gpu_tilings(tk_gpu_tiling t, int64_t stage_bytes) {
  const tk_gpu_product *p = t.product;
  const tk_target *target = p->problem->a->target;
  int64_t sliced = tk_extent_of_axes(&p->problem->s, p->sliced);
  int64_t depth = tk_reduction_size(&p->problem->s);
  // A copy that passes through registers is complete by the next iteration.
  int64_t most = is_in_background(p, 0) || is_in_background(p, 1) ? MOST_STAGES : 2;
  if (depth != TK_DYNAMIC) most = tk_min(most, depth / sliced * tk_ceil_div(sliced, t.slice));
  for (t.stages = tk_min(most, t.stages ? t.stages : 2); t.stages <= most; t.stages++) {
    t.block.shared_bytes = t.stages * stage_bytes;
    if (!tk_meets_occupancy_floor(target, t.block)) break;
    add(t);
    if (p->may_split) add_splits(t);
  }
}
