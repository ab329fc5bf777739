// The GPU's rule for contractions of f16, bf16 or bytes, where it has matrix units:
//
//   blocks: other axes, tiles of rows by columns
//     slices of the depth, pipelined: all threads copy both operands to swizzled shared storage
//       warps: each multiplies its part of the tile
//     each lane writes its results, through the epilogues
#include "base/integers.h"
#include "passes/auto/gpu_rules.h"
#include "passes/schedule/matrix/product.h"
#include "passes/tiles/unit.h"

enum {
  // A warp's part of a large tile is 64 by 64. With less, loading fragments takes as long as
  // multiplying them.
  LARGE_SIDE = 128,
  SMALL_SIDE = 64,
  WARPS = 4,
  SLICE_BYTES = 64,
  LEAST_DEPTH = 3,  // of a pipeline whose copies run in the background
  MOST_DEPTH = 4,
  BLOCKS_PER_CORE = 2,  // so that one can multiply while the other waits at its barrier
};

typedef struct {
  tk_axis_set axes[2];  // of the rows, and of the columns
  tk_axis_set sliced;   // the reduction axes that are fused and cut into slices
  int64_t lengths[2], warps[2];
  int64_t slice, depth;
  int64_t bytes;  // of a factor
} tiling;

static int64_t product_of(const tk_structure *s, tk_axis_set axes) {
  int64_t product = 1;
  for (int axis = 0; axis < s->stage.axis_count; axis++) {
    if (!(axes & tk_only(axis))) continue;
    if (s->axes[axis].extent == TK_DYNAMIC) return TK_DYNAMIC;
    product = tk_saturating_mul(product, s->axes[axis].extent);
  }
  return product;
}

// Halves `length` for as long as that still covers the extent.
static int64_t fitted(int64_t length, int64_t least, int64_t extent) {
  while (length > least && tk_is_shorter(extent, length / 2 + 1)) length /= 2;
  return length;
}

// A long axis that memory runs along is sliced by itself, so that the copies can take it in
// vectors.
static tk_axis_set choose_sliced(const tk_structure *s, int64_t slice) {
  for (int axis = s->stage.axis_count - 1; axis >= s->stage.spatial_count; axis--) {
    tk_axis_use use = s->axes[axis];
    if (use.adjacent && !use.in_window && !tk_is_shorter(use.extent, slice)) return tk_only(axis);
  }
  return tk_axes_between(s->stage.spatial_count, s->stage.axis_count);
}

static void choose_pipeline(const tk_target *target, const tk_structure *s, tiling *t) {
  int64_t room = tk_min(target->sure_shared_bytes, target->shared_bytes / BLOCKS_PER_CORE);
  int64_t step_bytes = (t->lengths[0] + t->lengths[1]) * t->bytes, slice = SLICE_BYTES / t->bytes;
  int64_t extent = product_of(s, t->sliced), all = tk_reduction_size(s);
  bool in_background = tk_copies_in_background(target);
  bool is_roomy = in_background && step_bytes * 2 * slice * LEAST_DEPTH <= room;
  t->slice = fitted(is_roomy ? 2 * slice : slice, TK_MMA_DEPTH_BYTES / t->bytes, extent);
  // A copy that passes through registers is complete by the next iteration.
  t->depth = in_background ? tk_min(room / (step_bytes * t->slice), MOST_DEPTH) : 2;
  if (all != TK_DYNAMIC) t->depth = tk_min(t->depth, all / extent * tk_ceil_div(extent, t->slice));
}

static void choose_tile(const tk_target *target, const tk_structure *s, int64_t side, tiling *t) {
  for (int i = 0; i < 2; i++) {
    t->lengths[i] = fitted(side, TK_MMA_ROWS, product_of(s, t->axes[i]));
    t->warps[i] = 1;
  }
  for (int64_t warps = 1; warps < WARPS; warps *= 2) {
    int longer = t->lengths[1] / t->warps[1] > t->lengths[0] / t->warps[0];
    if (t->lengths[longer] / t->warps[longer] > TK_MMA_ROWS) t->warps[longer] *= 2;
  }
  choose_pipeline(target, s, t);
}

static tk_values loops_in(tk_arena *arena, tk_values loops, tk_axis_set axes) {
  tk_values chosen = {0};
  TK_EACH (loop, loops)
    if (axes & tk_only(loop_at)) TK_PUSH(arena, chosen, loop);
  return chosen;
}

// A side's fused loop, in parts.
typedef struct {
  MlirValue blocks, warps, tile;
} cut;

static cut cut_side(tk_author *a, const tiling *t, int side, tk_values loops) {
  tk_halves blocks = tk_write_split(a, tk_write_fuse(a, loops), t->lengths[side]);
  tk_halves warps = {.inner = blocks.inner};
  if (t->warps[side] > 1)
    warps = tk_write_split(a, blocks.inner, t->lengths[side] / t->warps[side]);
  return (cut){blocks.outer, warps.outer, warps.inner};
}

static void write_tiles(tk_author *a, tk_plans stages, const tiling *t) {
  tk_builder *b = &a->writer;
  tk_plan *plan = TK_AT(stages, 0);
  tk_values loops = tk_write_loops(a, plan);
  tk_axis_set spatial = tk_axes_between(0, tk_stage_of(a->arena, plan->op).spatial_count);
  tk_values others = loops_in(a->arena, loops, spatial & ~t->axes[0] & ~t->axes[1]);
  tk_values rows = loops_in(a->arena, loops, t->axes[0]);
  tk_values columns = loops_in(a->arena, loops, t->axes[1]);
  tk_values windows = loops_in(a->arena, loops, ~spatial & ~t->sliced);
  tk_values sliced = loops_in(a->arena, loops, t->sliced);
  tk_write_reorder(
      a, tk_join(b, tk_join(b, tk_join(b, others, rows), columns), tk_join(b, windows, sliced)));

  cut i = cut_side(a, t, 0, rows), j = cut_side(a, t, 1, columns);
  tk_halves depth = tk_write_split(a, tk_write_fuse(a, sliced), t->slice);
  MlirValue slices = tk_write_fuse(a, tk_join(b, windows, TK_VALUES(depth.outer)));
  tk_write_reorder(
      a, TK_VALUES(i.blocks, j.blocks, i.warps, j.warps, slices, i.tile, j.tile, depth.inner));
  tk_write_kind(a, tk_write_fuse(a, tk_join(b, others, TK_VALUES(i.blocks, j.blocks))), TK_BLOCK_X);
  tk_write_warps(a, i.warps);
  tk_write_warps(a, j.warps);
  tk_write_tensorize(a, i.tile, j.tile, depth.inner);
  tk_write_swizzle(a, tk_write_shared_operand(a, plan, j.tile, slices, "rows"));
  tk_write_swizzle(a, tk_write_shared_operand(a, plan, i.tile, slices, "columns"));
  if (t->depth > 1) tk_write_pipeline(a, slices, t->depth);
  for (int n = 1; n < stages.count; n++) tk_write_compute_at(a, TK_AT(stages, n), j.tile);
}

bool tk_has_plain_factors(tk_arena *arena, const tk_structure *s, const tk_axis_set sides[2],
                          tk_axis_set sliced, tk_product product) {
  for (int side = 0; side < 2; side++) {
    tk_invariants operand = tk_invariants_of(arena, &s->stage, sides[!side]);
    tk_keep_narrow(&operand);
    if (operand.values.count != 1 || !tk_same(TK_AT(operand.values, 0), product.factors[side]) ||
        !(tk_axes_behind(arena, &s->stage, product.factors[side]) & sliced))
      return false;
  }
  return true;
}

bool tk_write_gpu_matrix(tk_author *a, tk_plans stages, tk_axis_set rows, tk_axis_set columns,
                         tk_freedom freedom) {
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  tk_product product;
  if (s.plan->tail.ptr || tk_is_shorter(tk_reduction_size(&s), 1) ||
      tk_find_product(a->arena, s.plan, rows, columns, &product) ||
      !tk_find_matrix_instruction(a->target, product.kind))
    return false;
  int64_t bytes = product.bytes;
  tiling small = {{rows, columns}, choose_sliced(&s, SLICE_BYTES / bytes), .bytes = bytes},
         large = small;
  if (!tk_has_plain_factors(a->arena, &s, small.axes, small.sliced, product)) return false;
  choose_tile(a->target, &s, SMALL_SIDE, &small);
  choose_tile(a->target, &s, LARGE_SIDE, &large);

  // Large tiles load the least, but small ones give more blocks.
  int64_t outputs = tk_extent_product(&s, 0, s.stage.spatial_count);
  int64_t area = large.lengths[0] * large.lengths[1], plenty = a->target->gpu->cores * area;
  if (outputs == TK_DYNAMIC && freedom == TK_ORIGINAL &&
      area > small.lengths[0] * small.lengths[1]) {
    tk_axis_set spatial = tk_axes_between(0, s.stage.spatial_count);
    write_tiles(a, tk_write_variant(a, stages, spatial, plenty), &small);
  }
  write_tiles(a, stages, tk_is_shorter(outputs, plenty) ? &small : &large);
  return true;
}
