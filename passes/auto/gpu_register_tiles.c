// The GPU's rule for contractions that each thread multiplies by itself:
//
//   blocks: parts of the depth, other axes, tiles of rows by columns
//     slices of the depth, pipelined: all threads copy both operands to shared storage
//       threads: a tile of registers, whose groups of 4 columns lie a block's width apart
//     each thread writes its tile, through the epilogues
//
// An operand is stored depth by depth, and a thread reads 4 rows or columns at once. But rows that
// run along the depth in memory stay so, and are copied 16 bytes at a time. A thread then reads 4
// steps of one row at once.
#include "base/integers.h"
#include "passes/auto/gpu_products.h"
#include "passes/schedule/hoist.h"
#include "passes/tiles/unit.h"

enum {
  GROUP = 4,   // elements that a thread reads in one access
  SECTOR = 8,  // elements along the depth that neighbouring threads copy, where those are adjacent
  LONGEST_SLICE = 32,
  BANK_ROW_BYTES = 128,
  MOST_THREADS_ACROSS = 32,
  LEAST_THREADS = 128,  // where the product has room for them
  MOST_COPIES = 20,
  MOST_SUM_REGISTERS = 64,
  OTHER_REGISTERS = 24,
};

static bool keeps_rows(const tk_gpu_product *p) {
  tk_gpu_operand rows = p->operands[TK_GPU_ROWS];
  return rows.runs_along_depth && rows.has_vectors && rows.bytes == 4 &&
         p->problem->a->target->aligns_vectors;
}

// Padding spreads over the banks what would else fall into the same ones.
static int64_t padding_of(const tk_gpu_tiling *t, int side) {
  tk_gpu_operand o = t->product->operands[side];
  if (side == TK_GPU_ROWS && keeps_rows(t->product))
    return t->slice * (int64_t)o.bytes >= BANK_ROW_BYTES ? GROUP : 0;
  return o.runs_along_depth ? GROUP : 0;
}

// cp.async cannot scatter a vector, nor gather one.
static int64_t copy_lanes(const tk_gpu_tiling *t, int side) {
  const tk_gpu_product *p = t->product;
  tk_gpu_operand o = p->operands[side];
  bool is_whole = o.has_vectors && (!o.runs_along_depth || (side == TK_GPU_ROWS && keeps_rows(p)));
  if (!is_whole && o.is_plain && tk_copies_in_background(p->problem->a->target)) return 1;
  int64_t each = t->lengths[side] * t->slice / t->block.threads;
  return is_whole || each >= GROUP ? GROUP : each >= 2 ? 2 : 1;
}

// --- Writing -------------------------------------------------------------------------------------

static const tk_loop *loop_of(tk_author *a, MlirValue handle) {
  return tk_map_get(&a->record.handles, handle.ptr);
}

// A copy of `count` elements, with two dimensions that are longer than 1.
typedef struct {
  tk_plan *plan;
  int outer, inner;  // those two, in the order of storage
  int64_t pad, count, threads, lanes;
} copy_layout;

// Where memory runs along the outer dimension, threads take a sector of that at a time.
static void write_copy(tk_author *a, copy_layout c) {
  tk_values loops = tk_write_loops(a, c.plan), order = {0};
  tk_integers dimensions = {0};
  TK_EACH (loop, loops) {
    if (loop_at == c.outer || loop_at == c.inner) continue;
    TK_PUSH(a->arena, order, loop);
    TK_PUSH(a->arena, dimensions, loop_at);
  }
  TK_PUSH(a->arena, dimensions, c.outer);
  TK_PUSH(a->arena, dimensions, c.inner);
  tk_write_padded_layout(a, c.plan, dimensions, c.pad);
  tk_halves sectors = {TK_AT(loops, c.outer)};
  if (c.inner < c.outer) sectors = tk_write_split(a, sectors.outer, SECTOR);
  order =
      tk_join(&a->writer, order, TK_VALUES(sectors.outer, TK_AT(loops, c.inner), sectors.inner));
  tk_write_reorder(a, order);
  tk_write_deal(a, tk_write_fuse(a, order), tk_ceil_div(c.count, c.threads * c.lanes), c.threads,
                c.lanes);
}

void tk_write_copy_by_depth(tk_author *a, tk_plan *copy, int across, int depth, int64_t count,
                            int64_t threads) {
  write_copy(a, (copy_layout){copy, depth, across, across < depth ? GROUP : 0, count, threads,
                              tk_fitted(GROUP, count / threads)});
}

// A side's fused loop, and its parts.
typedef struct {
  const tk_loop *whole;
  MlirValue blocks, groups, threads, within;
} cut;

static cut cut_side(tk_author *a, const tk_gpu_tiling *t, int side, MlirValue loop) {
  const tk_loop *whole = loop_of(a, loop);
  int64_t own = t->lengths[side] / t->workers[side];
  int64_t group = side == TK_GPU_ROWS && keeps_rows(t->product) ? 1 : tk_min(own, GROUP);
  tk_halves within = {loop};
  if (group > 1) within = tk_write_split(a, loop, group);
  tk_halves threads = tk_write_split(a, within.outer, t->workers[side]), groups = {threads.outer};
  if (own > group) groups = tk_write_split(a, threads.outer, own / group);
  tk_write_kind(a, groups.inner, TK_UNROLL);
  return (cut){whole, groups.outer, groups.inner, threads.inner, within.inner};
}

static void write_operand(tk_author *a, const tk_gpu_tiling *t, tk_plan *plan, int side,
                          const cut sides[2], const tk_loop *whole_depth, MlirValue slices) {
  const cut *other = &sides[!side];
  MlirValue along = other->within.ptr ? other->within : other->groups;
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  tk_invariants operand = tk_invariants_of(a->arena, &stage, tk_axes_of_loop(loop_of(a, along)));
  tk_loops dimensions = tk_fused_dimensions(a->arena, plan, &operand);
  int across = tk_loop_position(dimensions, sides[side].whole);
  int depth = tk_loop_position(dimensions, whole_depth);
  // The first copy may have taken a value that this operand was made from.
  if (across < 0 || depth < 0) return;
  bool is_kept = side == TK_GPU_ROWS && keeps_rows(t->product);
  write_copy(
      a, (copy_layout){tk_write_shared_operand(a, plan, along, slices, side ? "columns" : "rows"),
                       is_kept ? across : depth, is_kept ? depth : across, padding_of(t, side),
                       t->lengths[side] * t->slice, t->block.threads, copy_lanes(t, side)});
}

// What moves with neither side, as a scale along the depth, goes with the side that it is part of.
static int first_to_copy(tk_arena *arena, const tk_gpu_product *p, const tk_stage *stage) {
  tk_invariants rows = tk_invariants_of(arena, stage, p->sides[TK_GPU_COLUMNS]);
  TK_EACH (value, rows.values)
    if (!(tk_axes_behind(arena, stage, value) & p->sides[TK_GPU_ROWS])) return TK_GPU_COLUMNS;
  return TK_GPU_ROWS;
}

// NVIDIA's shared storage serves a wide load twice as fast where pairs of neighbouring threads read
// the same place, so they stand two rows deep.
static void bind_threads(tk_author *a, const tk_gpu_tiling *t, const cut sides[2]) {
  tk_halves pairs = {sides[0].threads};
  if (t->workers[TK_GPU_ROWS] > 2) {
    pairs = tk_write_split(a, pairs.outer, 2);
    tk_write_reorder(a, TK_VALUES(sides[1].threads, pairs.inner));
  }
  tk_values loops = TK_VALUES(pairs.outer, sides[1].threads, pairs.inner);
  tk_write_kind(a, tk_write_fuse(a, loops), TK_THREAD_X);
}

static MlirValue write_tiles(tk_author *a, const tk_gpu_tiling *t, tk_plan *plan, tk_plan **total) {
  tk_builder *b = &a->writer;
  const tk_gpu_product *p = t->product;
  tk_stage stage = tk_stage_of(a->arena, plan->op);
  int first = first_to_copy(a->arena, p, &stage);
  tk_values loops = tk_write_loops(a, plan);
  tk_axis_set spatial = tk_axes_between(0, stage.spatial_count);
  tk_values others = tk_loops_in(a->arena, loops, spatial & ~p->sides[0] & ~p->sides[1]);
  tk_values rows = tk_loops_in(a->arena, loops, p->sides[TK_GPU_ROWS]);
  tk_values columns = tk_loops_in(a->arena, loops, p->sides[TK_GPU_COLUMNS]);
  tk_write_reorder(a, tk_join(b, tk_join(b, others, rows), columns));
  cut sides[2];
  sides[0] = cut_side(a, t, TK_GPU_ROWS, tk_write_fuse(a, rows));
  sides[1] = cut_side(a, t, TK_GPU_COLUMNS, tk_write_fuse(a, columns));
  cut i = sides[0], j = sides[1];
  MlirValue fused = tk_write_fuse(a, tk_slice_of_loops(loops, stage.spatial_count, loops.count));
  const tk_loop *whole_depth = loop_of(a, fused);
  tk_depth_loops depth = tk_write_depth(a, t, TK_NO_VALUES, fused, total);
  tk_halves steps = tk_write_split(a, depth.steps, GROUP);

  tk_values grid =
      tk_join(b, tk_join(b, TK_VALUES(depth.parts), others), TK_VALUES(i.blocks, j.blocks));
  tk_write_reorder(a, tk_join(b, grid,
                              TK_VALUES(i.threads, j.threads, depth.slices, steps.outer,
                                        steps.inner, i.groups, i.within, j.groups, j.within)));
  tk_write_kind(a, tk_write_fuse(a, grid), TK_BLOCK_X);
  bind_threads(a, t, sides);
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_kind(a, i.within, TK_UNROLL);
  tk_write_kind(a, j.within, TK_VECTORIZE);
  write_operand(a, t, plan, first, sides, whole_depth, depth.slices);
  write_operand(a, t, plan, !first, sides, whole_depth, depth.slices);
  if (t->stages > 1) tk_write_pipeline(a, depth.slices, t->stages);
  return j.within;
}

// --- Listing -------------------------------------------------------------------------------------

// `own` are a thread's rows and columns.
static void add_tiling(const tk_gpu_product *p, const int64_t own[2], const int64_t workers[2],
                       int64_t slice) {
  tk_gpu_tiling t = {p, .slice = slice, .block = {workers[0] * workers[1]}, .write = write_tiles};
  for (int side = 0; side < 2; side++) {
    t.workers[side] = workers[side];
    t.lengths[side] = own[side] * workers[side];
  }
  double terms = (double)(own[0] * own[1] * slice), held = 0, read = 0, stage_bytes = 0;
  for (int side = 0; side < 2; side++) {
    tk_gpu_operand o = p->operands[side];
    bool is_kept = side == TK_GPU_ROWS && keeps_rows(p);
    int64_t lanes = copy_lanes(&t, side), pad = padding_of(&t, side);
    int64_t copies = tk_ceil_div(t.lengths[side] * slice, t.block.threads * lanes);
    bool in_background = o.is_plain && tk_copies_in_background(p->problem->a->target);
    t.copies += copies;
    held += (double)copies * (3 + (in_background ? 0 : (double)lanes * o.bytes / 4));
    held += (double)own[side] * (is_kept ? GROUP : 2) * o.bytes / 4;
    read += (double)(own[side] * slice) * o.bytes;
    stage_bytes += o.bytes * (double)(is_kept ? t.lengths[side] * (slice + pad)
                                              : (t.lengths[side] + pad) * slice);
    t.multiplying.instructions += (double)(own[side] * slice) * o.bytes /
                                  (4 * (double)(is_kept ? GROUP : tk_min(own[side], GROUP)));
  }
  if (t.copies > MOST_COPIES) return;
  t.block.registers =
      (int64_t)((double)(own[0] * own[1]) * p->sum_bytes / 4 + held) + OTHER_REGISTERS;
  bool is_double = mlirTypeIsAF64(tk_element_type(TK_AT(p->problem->s.stage.outputs, 0)));
  *(is_double ? &t.multiplying.doubles : &t.multiplying.arithmetic) = terms * p->body_cost;
  t.multiplying.instructions += terms * p->body_cost;
  t.multiplying.shared = p->problem->a->target->backend == TK_CUDA ? read / 2 : read;
  tk_add_gpu_tilings(t, (int64_t)stage_bytes);
}

// A copy is padded only up to its source's static extent, so a tile must be no longer than that.
static bool fits(const tk_gpu_product *p, tk_axis_set axes, int64_t length) {
  return !tk_is_shorter(tk_extent_of_axes(&p->problem->s, axes), length);
}

static void add_blocks(const tk_gpu_product *p, const int64_t own[2], int64_t least_threads) {
  int64_t most_threads = p->problem->a->target->block_threads;
  for (int64_t across = 1; across <= MOST_THREADS_ACROSS; across *= 2)
    for (int64_t down = 1; down * across <= most_threads; down *= 2) {
      if (down * across < least_threads || !fits(p, p->sides[0], down * own[0]) ||
          !fits(p, p->sides[1], across * own[1]) ||
          (across < SECTOR && fits(p, p->sides[1], 2 * across * own[1])))
        continue;
      for (int64_t slice = SECTOR; slice <= LONGEST_SLICE && fits(p, p->sliced, slice); slice *= 2)
        add_tiling(p, own, (int64_t[]){down, across}, slice);
    }
}

bool tk_write_gpu_register_tiles(tk_author *a, tk_plans stages, const tk_axis_set sides[2],
                                 tk_freedom freedom) {
  static const int64_t thread_tiles[][2] = {{8, 8}, {8, 4}, {4, 4}, {2, 4}};
  tk_stage stage = tk_stage_of(a->arena, TK_AT(stages, 0)->op);
  tk_axis_set depth = tk_axes_between(stage.spatial_count, stage.axis_count);
  tk_gpu_product *p = tk_open_gpu_product(a, stages, sides, depth, false, freedom);
  for (int64_t least = LEAST_THREADS; least && !p->problem->candidates.count; least /= 2)
    for (int i = 0; i < TK_COUNT(thread_tiles); i++) {
      const int64_t *own = thread_tiles[i];
      if ((double)(own[0] * own[1]) * p->sum_bytes <= 4 * MOST_SUM_REGISTERS)
        add_blocks(p, own, least);
    }
  if (p->problem->candidates.count) tk_write_best(p->problem);
  return p->problem->candidates.count;
}
