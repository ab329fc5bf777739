// Vulkan's rule for products of f16 or bf16. One schedule must suit a device's cooperative matrices
// and, where it has none, its threads:
//
//   blocks: parts of the depth, other axes, tiles of rows by columns
//     slices of the depth: all threads copy both operands to shared storage, 16 bytes at a time,
//                          and in the order in which they lie in memory
//       threads: a tile of registers
//     each thread writes its tile, through the epilogues
#include "base/integers.h"
#include "passes/auto/gpu_products.h"
#include "passes/schedule/hoist.h"

enum {
  LONGEST_SIDE = 128,
  LONGEST_SLICE = 64,
  RUN = 8,    // elements in 16 bytes. Rows are padded by one, which spreads them over the banks.
  STEPS = 4,  // of the depth, that a thread reads at once
  LEAST_CELLS = 4,
  MOST_CELLS = 64,
  SPREAD_THREADS = 16,  // along columns that they take in turn
  OTHER_REGISTERS = 40,
};

// A side's fused loop, in parts.
typedef struct {
  MlirValue blocks, threads, own;
} cut;

// An operand's dimensions, as its copy has them.
typedef struct {
  int across, along;
} orientation;

// A thread's tile is nearly square, which takes the fewest reads. Where it takes columns in turn,
// enough neighbours must stand side by side to fill a sector with their results.
static int64_t own_columns(const tk_gpu_tiling *t, bool in_runs) {
  int64_t cells = t->lengths[0] * t->lengths[1] / t->block.threads;
  int64_t own = cells > RUN * RUN / 4 ? RUN : RUN / 2;
  return in_runs ? own : tk_min(own, t->lengths[1] / SPREAD_THREADS);
}

// --- Writing -------------------------------------------------------------------------------------

static orientation orientation_of(tk_author *a, const tk_plan *plan, tk_axis_set other,
                                  MlirValue side, MlirValue depth) {
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  tk_invariants operand = tk_invariants_of(a->arena, &stage, other);
  tk_loops dimensions = tk_fused_dimensions(a->arena, plan, &operand);
  return (orientation){tk_loop_position(dimensions, tk_map_get(&a->record.handles, side.ptr)),
                       tk_loop_position(dimensions, tk_map_get(&a->record.handles, depth.ptr))};
}

// Where a copy runs along the depth, neighbouring threads take neighbouring rows of it, which lie
// in different banks. Otherwise each takes a run.
static cut cut_side(tk_author *a, MlirValue loop, int64_t length, int64_t own, bool in_runs) {
  tk_halves blocks = tk_write_split(a, loop, length);
  tk_halves parts = tk_write_split(a, blocks.inner, in_runs ? own : length / own);
  return in_runs ? (cut){blocks.outer, parts.outer, parts.inner}
                 : (cut){blocks.outer, parts.inner, parts.outer};
}

static void write_copy(tk_author *a, tk_plan *copy, orientation o, int64_t count, int64_t threads) {
  tk_values loops = tk_write_loops(a, copy), order = {0};
  tk_integers dimensions = {0};
  for (int moves = 0; moves < 2; moves++)
    TK_EACH (loop, loops) {
      if (moves != (loop_at == o.across || loop_at == o.along)) continue;
      TK_PUSH(a->arena, order, loop);
      TK_PUSH(a->arena, dimensions, loop_at);
    }
  tk_write_padded_layout(a, copy, dimensions, RUN);
  tk_write_reorder(a, order);
  int64_t lanes = tk_min(RUN, count / threads);
  tk_write_deal(a, tk_write_fuse(a, order), count / (threads * lanes), threads, lanes);
}

static MlirValue write_tiles(tk_author *a, const tk_gpu_tiling *t, tk_plan *plan, tk_plan **total) {
  tk_builder *b = &a->writer;
  const tk_axis_set *sides = t->product->sides;
  tk_values loops = tk_write_loops(a, plan);
  tk_values others = tk_loops_in(a->arena, loops, ~(sides[0] | sides[1] | t->product->sliced));
  tk_values rows = tk_loops_in(a->arena, loops, sides[0]);
  tk_values columns = tk_loops_in(a->arena, loops, sides[1]);
  tk_write_reorder(a, tk_join(b, tk_join(b, others, rows), columns));
  MlirValue row = tk_write_fuse(a, rows), column = tk_write_fuse(a, columns);
  MlirValue fused = tk_write_fuse(a, tk_loops_in(a->arena, loops, t->product->sliced));
  orientation left = orientation_of(a, plan, sides[1], row, fused);
  orientation right = orientation_of(a, plan, sides[0], column, fused);

  bool in_runs = right.along < right.across;
  int64_t threads = t->block.threads, cells = t->lengths[0] * t->lengths[1] / threads;
  int64_t own = own_columns(t, in_runs);
  cut i = cut_side(a, row, t->lengths[0], cells / own, left.along < left.across);
  cut j = cut_side(a, column, t->lengths[1], own, in_runs);
  tk_depth_loops depth = tk_write_depth(a, t, TK_NO_VALUES, fused, total);
  tk_halves steps = tk_write_split(a, depth.steps, STEPS);
  tk_values grid =
      tk_join(b, tk_join(b, TK_VALUES(depth.parts), others), TK_VALUES(i.blocks, j.blocks));
  tk_write_reorder(a, tk_join(b, grid,
                              TK_VALUES(i.threads, j.threads, depth.slices, steps.outer,
                                        steps.inner, i.own, j.own)));
  tk_write_kind(a, tk_write_fuse(a, grid), TK_BLOCK_X);
  tk_write_kind(a, tk_write_fuse(a, TK_VALUES(i.threads, j.threads)), TK_THREAD_X);
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_kind(a, i.own, TK_UNROLL);
  tk_write_kind(a, j.own, in_runs ? TK_VECTORIZE : TK_UNROLL);
  write_copy(a, tk_write_shared_operand(a, plan, j.own, depth.slices, "rows"), left,
             t->lengths[0] * t->slice, threads);
  write_copy(a, tk_write_shared_operand(a, plan, i.own, depth.slices, "columns"), right,
             t->lengths[1] * t->slice, threads);
  if (t->stages > 1) tk_write_pipeline(a, depth.slices, t->stages);
  return j.own;
}

// --- Listing -------------------------------------------------------------------------------------

// A slice is counted for the threads' own arithmetic. That wants what the matrices do, large tiles
// if there are enough of them, and suffers more without.
static void add_tiling(tk_gpu_tiling t, int64_t least_lanes) {
  const tk_gpu_product *p = t.product;
  int64_t area = t.lengths[0] * t.lengths[1], stage_bytes = 0;
  t.block.threads = tk_min(p->problem->a->target->block_threads, area / LEAST_CELLS);
  int64_t cells = area / t.block.threads;
  if (cells > MOST_CELLS ||
      tk_min(t.lengths[0], t.lengths[1]) * t.slice < least_lanes * t.block.threads)
    return;
  for (int side = 0; side < 2; side++) {
    int64_t length = t.lengths[side];
    stage_bytes +=
        (int64_t)sizeof(int16_t) *
        (length * t.slice + RUN * (p->operands[side].runs_along_depth ? length : t.slice));
    t.copies += tk_ceil_div(length * t.slice, t.block.threads * RUN);
  }
  t.block.registers = cells + 7 * t.copies + OTHER_REGISTERS;
  int64_t own = own_columns(&t, !p->operands[TK_GPU_COLUMNS].runs_along_depth);
  int64_t own_rows = cells / own;
  double reads = (double)((own_rows + own) * t.slice);
  t.multiplying.arithmetic = (double)(cells * t.slice) + reads;  // each is widened
  t.multiplying.shared = reads * sizeof(int16_t);
  t.multiplying.instructions = t.multiplying.arithmetic + reads / STEPS;
  tk_add_gpu_tilings(t, stage_bytes);
}

// A copy is padded only up to its source's static extent, so a tile must be no longer than that.
static bool fits(const tk_structure *s, tk_axis_set axes, int64_t length) {
  return !tk_is_shorter(tk_extent_of_axes(s, axes), length);
}

static void add_tiles(const tk_gpu_product *p, int64_t least, int64_t least_lanes) {
  const tk_structure *s = &p->problem->s;
  for (int64_t rows = least; rows <= LONGEST_SIDE && fits(s, p->sides[0], rows); rows *= 2)
    for (int64_t columns = least; columns <= LONGEST_SIDE && fits(s, p->sides[1], columns);
         columns *= 2)
      for (int64_t slice = least; slice <= LONGEST_SLICE && fits(s, p->sliced, slice); slice *= 2)
        add_tiling(
            (tk_gpu_tiling){p, {rows, columns}, .slice = slice, .stages = 1, .write = write_tiles},
            least_lanes);
}

bool tk_write_gpu_cooperative(tk_author *a, tk_plans stages, const tk_axis_set sides[2],
                              tk_freedom freedom) {
  const tk_cooperative_instruction *unit =
      tk_find_cooperative_instruction(a->target, (tk_dot_kind){TK_DOT_F16, TK_DOT_F16});
  if (!unit) return false;
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  tk_axis_set depth = tk_axes_between(s.stage.spatial_count, s.stage.axis_count);
  tk_product product;
  if (s.plan->tail.ptr || tk_find_product(a->arena, s.plan, sides[0], sides[1], &product) ||
      product.bytes != sizeof(int16_t) ||
      !tk_has_plain_factors(a->arena, &s, sides, depth, product))
    return false;
  tk_gpu_product *p = tk_open_gpu_product(a, stages, sides, depth, true, freedom);
  // The copies take shorter vectors only where no tile has a whole one for each thread.
  for (int64_t lanes = RUN; lanes && !p->problem->candidates.count; lanes /= 2)
    add_tiles(p, unit->side, lanes);
  if (p->problem->candidates.count) tk_write_best(p->problem);
  return p->problem->candidates.count;
}
