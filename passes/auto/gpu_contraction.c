// The GPU's rule for contractions. The axes are fused into rows, columns and depth, so a
// convolution is a matrix product too:
//
//   blocks: other axes, tiles of rows by columns
//     slices of the depth: all threads copy both operands to shared storage, depth by depth
//       threads: a tile of registers, as groups of 4 by 4 that lie a block's width apart
//     each thread writes its tile, through the epilogues
#include "base/integers.h"
#include "passes/auto/gpu_rules.h"
#include "passes/schedule/hoist.h"

#include <tk/abi.h>

enum {
  GROUP = 4,  // rows or columns that a thread reads in one access
  THREADS_ACROSS = 16,
  LARGE_TILE_THREADS = 128,  // each needs so many registers that a core would hold one larger block
  SLICE = 16,
  SECTOR = 8,  // elements along the depth that neighbouring threads copy, where those are adjacent
  LEAST_SIDE = 8,
  FEW_ROWS = 9,  // with fewer, reading the other operand is all the work
  MOST_SHARED_BYTES = 32 << 10,
};

typedef struct {
  tk_axis_set axes;
  int64_t extent;
  tk_invariants operand;  // that moves with these axes, and not with the other side's
  int64_t threads, groups;
} side;

typedef struct {
  side rows, columns;
  int64_t slice;
} tiling;

static int64_t length_of(const side *s) { return s->threads * s->groups * GROUP; }

static int64_t product_of(const tk_structure *s, tk_axis_set axes) {
  return tk_row_count(s, &(tk_contraction){.rows = axes});
}

static tk_axis_set axes_of(tk_arena *arena, const tk_structure *s, const tk_invariants *operand) {
  tk_axis_set axes = 0;
  TK_EACH (value, operand->values) axes |= tk_axes_behind(arena, &s->stage, value);
  return axes;
}

// The columns are the side that has the output's last axis.
static bool find_sides(tk_arena *arena, const tk_structure *s, const tk_contraction *c, tiling *t) {
  int spatial = s->stage.spatial_count;
  tk_axis_set others = axes_of(arena, s, &c->column_operand) & ~axes_of(arena, s, &c->row_operand);
  others &= tk_axes_between(0, spatial);
  bool swaps = c->rows & tk_only(spatial - 1);
  *t = (tiling){{swaps ? others : c->rows}, {swaps ? c->rows : others}};
  t->rows.operand = tk_invariants_of(arena, &s->stage, t->columns.axes);
  t->columns.operand = tk_invariants_of(arena, &s->stage, t->rows.axes);
  for (int i = 0; i < 2; i++) {
    side *own = i ? &t->columns : &t->rows;
    tk_axis_set axes = axes_of(arena, s, &own->operand);
    own->extent = product_of(s, own->axes);
    if (!(axes & own->axes) || !(axes >> spatial) || own->operand.dimensions.count > TK_MAX_RANK ||
        tk_is_shorter(own->extent, i ? LEAST_SIDE : FEW_ROWS))
      return false;
  }
  return !tk_is_shorter(tk_reduction_size(s), SECTOR);
}

static int64_t shared_bytes_of(const tiling *t) {
  int64_t bytes = 0;
  for (int i = 0; i < 2; i++) {
    const side *own = i ? &t->columns : &t->rows;
    TK_EACH (value, own->operand.values)
      bytes += (length_of(own) + GROUP) * t->slice * tk_byte_size(tk_type(value));
  }
  return bytes;
}

// A copy is padded only up to its source's static extent, so a tile must be no longer than that.
static void fit_side(side *s, int64_t threads, int64_t groups) {
  s->threads = threads;
  s->groups = groups;
  while (tk_is_shorter(s->extent, length_of(s))) *(s->groups > 1 ? &s->groups : &s->threads) /= 2;
}

static bool choose_tile(const tk_target *target, const tk_structure *s, int64_t groups, tiling *t) {
  int64_t threads = groups > 1 ? LARGE_TILE_THREADS : target->block_threads;
  fit_side(&t->columns, THREADS_ACROSS, groups);
  fit_side(&t->rows, tk_min(threads / t->columns.threads, INT64_C(2) * THREADS_ACROSS), groups);
  if (t->rows.threads * t->columns.threads < threads)
    fit_side(&t->columns, INT64_C(2) * THREADS_ACROSS, groups);
  int64_t room = tk_min(target->sure_shared_bytes, MOST_SHARED_BYTES);
  t->slice = SLICE;
  if (shared_bytes_of(t) > room || tk_is_shorter(tk_reduction_size(s), SLICE)) t->slice = SECTOR;
  return shared_bytes_of(t) <= room;
}

// --- Writing -------------------------------------------------------------------------------------

static const tk_loop *loop_of(tk_author *a, MlirValue handle) {
  return tk_map_get(&a->record.handles, handle.ptr);
}

// The copy is stored depth by depth. Where memory runs along the depth, threads take a sector of
// each row, and the padding spreads what they store over all the banks.
void tk_write_copy_by_depth(tk_author *a, tk_plan *copy, int across, int depth, int64_t count,
                            int64_t threads) {
  tk_values loops = tk_write_loops(a, copy), order = {0};
  tk_integers dimensions = {0};
  TK_EACH (loop, loops) {
    if (loop_at == across || loop_at == depth) continue;
    TK_PUSH(a->arena, order, loop);
    TK_PUSH(a->arena, dimensions, loop_at);
  }
  TK_PUSH(a->arena, dimensions, depth);
  TK_PUSH(a->arena, dimensions, across);
  tk_write_padded_layout(a, copy, dimensions, across < depth ? GROUP : 0);
  tk_halves sectors = {TK_AT(loops, depth)};
  if (across < depth) sectors = tk_write_split(a, sectors.outer, SECTOR);
  order = tk_join(&a->writer, order, TK_VALUES(sectors.outer, TK_AT(loops, across), sectors.inner));
  tk_write_reorder(a, order);
  int64_t lanes = tk_fitted(GROUP, count / threads);
  tk_write_deal(a, tk_write_fuse(a, order), tk_ceil_div(count, threads * lanes), threads, lanes);
}

// A side's fused loop, and its parts.
typedef struct {
  const tk_loop *whole;
  MlirValue blocks, groups, threads, within;
} cut;

static cut cut_side(tk_author *a, const side *s, MlirValue loop) {
  const tk_loop *whole = loop_of(a, loop);
  tk_halves within = tk_write_split(a, loop, GROUP);
  tk_halves threads = tk_write_split(a, within.outer, s->threads), groups = {threads.outer};
  if (s->groups > 1) groups = tk_write_split(a, threads.outer, s->groups);
  tk_write_kind(a, groups.inner, TK_UNROLL);
  return (cut){whole, groups.outer, groups.inner, threads.inner, within.inner};
}

static void write_operand(tk_author *a, const tk_structure *s, const tiling *t, bool of_rows,
                          const cut sides[2], const tk_loop *depth, MlirValue slices) {
  const cut *own = &sides[!of_rows], *other = &sides[of_rows];
  tk_invariants operand =
      tk_invariants_of(a->arena, &s->stage, of_rows ? t->columns.axes : t->rows.axes);
  tk_loops dimensions = tk_fused_dimensions(a->arena, s->plan, &operand);
  // The first copy may have taken a value that this operand was made from.
  if (tk_loop_position(dimensions, own->whole) < 0 || tk_loop_position(dimensions, depth) < 0)
    return;
  tk_plan *copy =
      tk_write_shared_operand(a, s->plan, other->within, slices, of_rows ? "rows" : "columns");
  tk_write_copy_by_depth(
      a, copy, tk_loop_position(dimensions, own->whole), tk_loop_position(dimensions, depth),
      length_of(of_rows ? &t->rows : &t->columns) * t->slice, t->rows.threads * t->columns.threads);
}

// Returns the loop for the epilogues.
static MlirValue write_tiles(tk_author *a, const tk_structure *s, const tiling *t) {
  tk_builder *b = &a->writer;
  tk_values loops = tk_write_loops(a, s->plan), others = {0}, rows = {0}, columns = {0};
  for (int axis = 0; axis < s->stage.spatial_count; axis++) {
    tk_values *list = t->rows.axes & tk_only(axis)      ? &rows
                      : t->columns.axes & tk_only(axis) ? &columns
                                                        : &others;
    TK_PUSH(a->arena, *list, TK_AT(loops, axis));
  }
  tk_write_reorder(a, tk_join(b, tk_join(b, others, rows), columns));
  cut i = cut_side(a, &t->rows, tk_write_fuse(a, rows));
  cut j = cut_side(a, &t->columns, tk_write_fuse(a, columns));
  MlirValue depth = tk_write_fuse(a, tk_slice_of_loops(loops, s->stage.spatial_count, loops.count));
  const tk_loop *whole_depth = loop_of(a, depth);
  tk_halves slices = tk_write_split(a, depth, t->slice);
  tk_halves steps = tk_write_split(a, slices.inner, GROUP);
  tk_write_reorder(a, TK_VALUES(i.blocks, j.blocks, i.threads, j.threads, slices.outer, steps.outer,
                                steps.inner, i.groups, i.within, j.groups, j.within));
  tk_write_kind(a, tk_write_fuse(a, tk_join(b, others, TK_VALUES(i.blocks, j.blocks))), TK_BLOCK_X);
  tk_write_kind(a, tk_write_fuse(a, TK_VALUES(i.threads, j.threads)), TK_THREAD_X);
  tk_write_kind(a, steps.inner, TK_UNROLL);
  tk_write_kind(a, i.within, TK_UNROLL);
  tk_write_kind(a, j.within, TK_VECTORIZE);
  // What moves with neither side, as a scale along the depth, goes with the side that it is part
  // of.
  bool rows_first = true;
  TK_EACH (value, t->rows.operand.values)
    rows_first &= (tk_axes_behind(a->arena, &s->stage, value) & t->rows.axes) != 0;
  write_operand(a, s, t, rows_first, (cut[]){i, j}, whole_depth, slices.outer);
  write_operand(a, s, t, !rows_first, (cut[]){i, j}, whole_depth, slices.outer);
  return j.within;
}

static void place_epilogues(tk_author *a, tk_plans stages, MlirValue at) {
  for (int i = 1; i < stages.count; i++) tk_write_compute_at(a, TK_AT(stages, i), at);
}

static void write_with_epilogues(tk_author *a, tk_plans stages, const tiling *t) {
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  place_epilogues(a, stages, write_tiles(a, &s, t));
}

// A product with a matrix is often called with a lone row. A convolution is not.
static void write_few_rows(tk_author *a, tk_plans stages, const tk_structure *s, const tiling *t) {
  if (t->rows.extent != TK_DYNAMIC || s->stage.axis_count != s->stage.spatial_count + 1) return;
  tk_plans copies = tk_write_variant(a, stages, t->rows.axes, FEW_ROWS);
  TK_EACH (copy, copies) {
    tk_structure few = tk_structure_of(a->arena, a->target, copy);
    if (copy_at)
      tk_write_gpu_elementwise(a, &few);
    else
      tk_write_gpu_reduction(a, &few, TK_SETTLED);
  }
}

static int64_t accumulator_bytes(const tk_structure *s) {
  int64_t bytes = s->stage.reduction == TK_REDUCE_CUSTOM;
  TK_EACH (output, s->stage.outputs) bytes += tk_byte_size(tk_element_type(output));
  return bytes;
}

bool tk_write_gpu_contraction(tk_author *a, tk_plans stages, tk_freedom freedom) {
  tk_structure s = tk_structure_of(a->arena, a->target, TK_AT(stages, 0));
  tk_contraction c;
  tiling small;
  if (!a->may_place || s.plan->scheduled || s.plan->made_by.ptr || s.plan->flush ||
      s.stage.axis_count >= TK_MOST_AXES || !tk_is_contraction(a->arena, &s, &c) ||
      !find_sides(a->arena, &s, &c, &small) || !choose_tile(a->target, &s, 1, &small))
    return false;
  if (freedom == TK_ORIGINAL) write_few_rows(a, stages, &s, &small);
  if (tk_write_gpu_matrix(a, stages, small.rows.axes, small.columns.axes, freedom)) return true;

  // Large tiles load the least, but small ones give more blocks.
  tiling large = small;
  bool has_large = accumulator_bytes(&s) <= 4 && choose_tile(a->target, &s, 2, &large);
  int64_t outputs = tk_extent_product(&s, 0, s.stage.spatial_count);
  int64_t plenty = a->target->gpu->cores * length_of(&large.rows) * length_of(&large.columns);
  if (has_large && outputs == TK_DYNAMIC && freedom == TK_ORIGINAL) {
    tk_axis_set spatial = tk_axes_between(0, s.stage.spatial_count);
    write_with_epilogues(a, tk_write_variant(a, stages, spatial, plenty), &small);
  }
  write_with_epilogues(a, stages, has_large && !tk_is_shorter(outputs, plenty) ? &large : &small);
  return true;
}
