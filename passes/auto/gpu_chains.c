// The GPU's rule for attention with many rows. Scores and weights stay in shared storage, and the
// sums in registers:
//
//   blocks: the batch, tiles of rows, tiles of the values' width
//     blocks of keys: the first product; a thread for each row, or each score, in the stages
//                     between; the second product
//     each thread writes its results, through the epilogues
//
// A block is four warps, each with a quarter of the rows. A product of f16 or bf16 runs on the
// matrix units, if there are any.
#include "base/integers.h"
#include "passes/auto/chains.h"
#include "passes/auto/gpu_rules.h"
#include "passes/auto/neighbours.h"
#include "passes/schedule/hoist.h"
#include "passes/tiles/unit.h"

enum {
  WARPS = 4,
  FEW_ROWS = 8,
  WIDEST = 128,         // of the sums in one block, and of a slice for the matrix units
  COLUMN_THREADS = 16,  // of a tile that the lanes multiply themselves
  GROUP = 4,            // neighbouring elements that a thread reads at once
  SLICE = 16,
  MOST_KEYS = 64,
  LEAST_KEYS = 16,
  BLOCKS_PER_CORE = 2,
};

typedef struct {
  bool has_units;  // for the first product, at least
  bool copies_values;
  int64_t lanes, rows, keys, width, slice;
} tiling;

static bool suits_units(tk_author *a, tk_plan *plan, int row, int column, int depth) {
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  const tk_axis_set sides[] = {tk_only(row), tk_only(column)};
  tk_product product;
  return s.stage.axis_count == depth + 1 &&
         !tk_find_product(a->arena, plan, sides[0], sides[1], &product) &&
         product.bytes == sizeof(int16_t) && tk_find_matrix_instruction(a->target, product.kind) &&
         tk_has_plain_factors(a->arena, &s, sides, tk_only(depth), product);
}

static int64_t shared_bytes(tk_arena *arena, const tk_chain *chain, const tiling *t) {
  int64_t half = sizeof(int16_t), scores = 0, word = sizeof(float);
  TK_EACH (link, chain->links) {
    if (link.stage.spatial_count < chain->key || tk_waits_in_chain(arena, chain, link)) continue;
    TK_EACH (output, link.stage.outputs) {
      scores += tk_byte_size(tk_element_type(output));
      word = tk_max(word, tk_byte_size(tk_element_type(output)));
    }
  }
  int64_t bytes = (scores + word) * t->rows * (t->keys + GROUP) + 16 * word * t->rows;
  if (!t->has_units)
    return bytes +
           word * t->slice * (t->rows + t->keys + (int64_t)2 * GROUP + t->width * t->copies_values);
  return bytes + half * (t->slice * (t->rows + t->keys) + t->keys * (t->rows + t->width));
}

static bool choose_tiling(tk_author *a, const tk_chain *chain, tiling *t) {
  tk_link first = TK_AT(chain->links, 0);
  int key = chain->key;
  tk_structure s = tk_structure_of(a->arena, a->target, tk_plan_of_link(a, first));
  int64_t depth = tk_reduction_size(&s), rows = chain->last.axes[chain->rows].extent;
  *t = (tiling){suits_units(a, s.plan, tk_own_axis(first, chain->rows), tk_own_axis(first, key),
                            s.stage.spatial_count)};
  t->lanes = t->has_units ? tk_warp_of(a->target) : (int64_t)WARPS * TK_USUAL_WARP;
  t->rows = t->has_units ? WARPS * TK_MMA_ROWS : WARPS * 2 * GROUP;
  while (t->has_units && t->rows > TK_MMA_ROWS && tk_is_shorter(rows, t->rows / 2 + 1))
    t->rows /= 2;
  // Sums past a dynamic width cost the matrix units little.
  int64_t width = chain->last.axes[key - 1].extent;
  if (width == TK_DYNAMIC && !t->has_units) width = WIDEST / 2;
  t->width = tk_ceil_div(tk_fitted(WIDEST, width), TK_MMA_ROWS) * TK_MMA_ROWS;
  t->slice = !t->has_units ? SLICE
             : tk_is_shorter(depth, WIDEST + 1)
                 ? tk_ceil_div(tk_max(depth, 1), TK_MMA_ROWS) * TK_MMA_ROWS
                 : WIDEST / 2;
  int64_t sure = a->target->sure_shared_bytes;
  int64_t roomy = tk_min(sure, a->target->shared_bytes / BLOCKS_PER_CORE);
  for (t->keys = MOST_KEYS; t->keys >= LEAST_KEYS; t->keys /= 2)
    for (int copies = 1; copies >= (t->keys == MOST_KEYS); copies--) {
      t->copies_values = copies && !t->has_units;
      if (shared_bytes(a->arena, chain, t) <= (t->keys == MOST_KEYS ? roomy : sure)) return true;
    }
  return false;
}

// --- The two products ----------------------------------------------------------------------------

// A product's innermost loops along each side.
typedef struct {
  MlirValue rows, columns;
} tile;

static tile write_matrix_tile(tk_author *a, MlirValue rows, MlirValue columns, MlirValue depth) {
  tk_halves warps = tk_write_split(a, rows, TK_MMA_ROWS);
  tk_write_warps(a, warps.outer);
  tk_write_tensorize(a, warps.inner, columns, depth);
  return (tile){warps.inner, columns};
}

// `across` threads lie along the columns, and each takes them in groups of `adjacent`.
static tile write_thread_tile(tk_author *a, const tiling *t, MlirValue rows, MlirValue columns,
                              MlirValue depth, int64_t across, int64_t adjacent) {
  int64_t share = t->has_units ? TK_MMA_ROWS : t->rows;
  tk_halves outer = tk_write_split(a, rows, share);
  tk_halves i = tk_write_split(a, outer.inner, share / (t->lanes / across));
  tk_halves within = tk_write_split(a, columns, adjacent);
  tk_halves j = tk_write_split(a, within.outer, across), steps = tk_write_split(a, depth, GROUP);
  tk_values inner = TK_VALUES(steps.outer, steps.inner, i.inner, j.outer, within.inner);
  tk_write_reorder(a, tk_join(&a->writer, TK_VALUES(outer.outer, i.outer, j.inner), inner));
  MlirValue lanes = tk_write_fuse(a, TK_VALUES(i.outer, j.inner));
  tk_write_kind(a, outer.outer, TK_THREAD_Y);
  tk_write_kind(a, lanes, TK_THREAD_X);
  for (int n = 1; n < inner.count; n++)
    tk_write_kind(a, TK_AT(inner, n), n == inner.count - 1 ? TK_VECTORIZE : TK_UNROLL);
  return (tile){i.inner, within.inner};
}

static tk_values all_but(tk_arena *arena, tk_values loops, tk_values left_out) {
  tk_values rest = {0};
  TK_EACH (loop, loops)
    if (tk_position(left_out, loop) < 0) TK_PUSH(arena, rest, loop);
  return rest;
}

// Copies a slice of the operand that moves with the first of the axes `sides`, of which the tile
// has `length`. `loop` is one of the second.
static void write_operand(tk_author *a, const tiling *t, const tk_plan *reader, const int sides[2],
                          int64_t length, MlirValue loop, MlirValue at, const char *suffix) {
  tk_stage stage = tk_stage_of(a->arena, reader->op);
  tk_invariants operand = tk_invariants_of(a->arena, &stage, tk_only(sides[1]));
  tk_loops dimensions = tk_fused_dimensions(a->arena, reader, &operand);
  int across = tk_loop_position(dimensions, TK_AT(reader->axes, sides[0]));
  int depth = tk_loop_position(dimensions, TK_AT(reader->axes, stage.spatial_count));
  if (operand.values.count == 1 && across >= 0 && depth >= 0)
    tk_write_copy_by_depth(a, tk_write_shared_operand(a, reader, loop, at, suffix), across, depth,
                           length * t->slice, t->lanes);
}

static void write_first_product(tk_author *a, const tk_chain *chain, const tiling *t, tk_link link,
                                MlirValue block) {
  tk_builder *b = &a->writer;
  tk_plan *plan = tk_plan_of_link(a, link);
  int row = tk_own_axis(link, chain->rows), key = tk_own_axis(link, chain->key);
  tk_values loops = tk_write_loops(a, plan);
  MlirValue rows = TK_AT(loops, row), keys = TK_AT(loops, key),
            depth = TK_AT(loops, loops.count - 1);
  tk_values others = all_but(a->arena, loops, TK_VALUES(rows, keys, depth));
  tk_halves slices = tk_write_split(a, depth, t->slice);
  tk_write_reorder(a, tk_join(b, others, TK_VALUES(slices.outer, rows, keys, slices.inner)));
  if (!t->has_units) {
    // A warp stores a run of one row's scores, so no two of its threads meet in a bank.
    tile own = write_thread_tile(a, t, rows, keys, slices.inner, tk_min(t->keys, TK_USUAL_WARP), 1);
    write_operand(a, t, plan, (int[]){row, key}, t->rows, own.columns, slices.outer, "rows");
    write_operand(a, t, plan, (int[]){key, row}, t->keys, own.rows, slices.outer, "columns");
    return;
  }
  tile own = write_matrix_tile(a, rows, keys, slices.inner);
  tk_plan *queries = tk_write_shared_operand(a, plan, own.columns, slices.outer, "rows");
  tk_write_swizzle(a, queries);
  tk_write_swizzle(a, tk_write_shared_operand(a, plan, own.rows, slices.outer, "columns"));
  tk_structure s = tk_structure_of(a->arena, a->target, plan);
  if (tk_is_shorter(tk_reduction_size(&s), t->slice + 1)) tk_write_compute_at(a, queries, block);
}

// Returns the loop over the keys' blocks, and in `block` the one that is bound.
static MlirValue write_last_product(tk_author *a, const tk_chain *chain, const tiling *t,
                                    tk_plans ending, MlirValue *block) {
  tk_builder *b = &a->writer;
  tk_plan *plan = chain->last.plan;
  int width = chain->key - 1;
  bool has_units = t->has_units && suits_units(a, plan, chain->rows, width, width + 1);
  tk_values loops = tk_write_loops(a, plan);
  MlirValue blocks = TK_AT(loops, width + 1), keys = TK_AT(loops, width + 2);
  tk_values outer =
      all_but(a->arena, tk_slice_of_loops(loops, 0, width), TK_VALUES(TK_AT(loops, chain->rows)));
  tk_halves i = tk_write_split(a, TK_AT(loops, chain->rows), t->rows);
  tk_halves j = tk_write_split(a, TK_AT(loops, width), t->width);
  outer = tk_join(b, outer, TK_VALUES(i.outer, j.outer));
  tk_halves slices =
      t->copies_values ? tk_write_split(a, keys, t->slice) : (tk_halves){.inner = keys};
  keys = slices.inner;
  tk_write_reorder(a, tk_join(b, outer, TK_VALUES(blocks, slices.outer, i.inner, j.inner, keys)));
  *block = tk_write_fuse(a, outer);
  tk_write_kind(a, *block, TK_BLOCK_X);
  int64_t each = t->width / COLUMN_THREADS;
  tile own = has_units ? write_matrix_tile(a, i.inner, j.inner, keys)
                       : write_thread_tile(a, t, i.inner, j.inner, keys, COLUMN_THREADS,
                                           tk_min(each & -each, GROUP));
  if (has_units) {
    tk_write_swizzle(a, tk_write_shared_operand(a, plan, own.columns, blocks, "rows"));
    tk_write_swizzle(a, tk_write_shared_operand(a, plan, own.rows, blocks, "columns"));
  }
  if (t->copies_values)
    write_operand(a, t, plan, (int[]){width, chain->rows}, t->width, own.rows, slices.outer,
                  "columns");
  for (int n = 1; n < ending.count; n++) tk_write_compute_at(a, TK_AT(ending, n), own.columns);
  return blocks;
}

// --- The stages between --------------------------------------------------------------------------

// A thread takes each row. The padding of the scores keeps those threads in different banks.
static void write_row_reduction(tk_author *a, const tiling *t, tk_link link) {
  tk_values loops = tk_write_loops(a, tk_plan_of_link(a, link));
  tk_halves rows = tk_write_split(
      a, tk_write_fuse(a, tk_slice_of_loops(loops, 0, link.stage.spatial_count)), t->lanes);
  tk_write_kind(a, rows.outer, TK_THREAD_Y);
  tk_write_kind(a, rows.inner, TK_THREAD_X);
  tk_write_kind(a, tk_write_split(a, TK_AT(loops, loops.count - 1), (int64_t)2 * GROUP).inner,
                TK_UNROLL);
}

static const tk_plan *last_epilogue(tk_author *a, const tk_chain *chain) {
  tk_plans ending = tk_ending_of(a, chain);
  tk_link last = TK_AT(chain->links, chain->links.count - 1);
  if (mlirOperationIsBeforeInBlock(chain->last.stage.op, last.stage.op)) {
    tk_plans plans = tk_standing_plans(a);
    TK_EACH (plan, plans)
      if (plan->op.ptr == last.stage.op.ptr && plan_at + 1 < plans.count)
        ending = tk_with_epilogues(a->arena, plans, plan_at + 1);
  }
  return TK_AT(ending, ending.count - 1);
}

// The weights are rounded for the matrix units only where the result is rounded as far.
static bool may_round_weights(tk_author *a, const tk_chain *chain) {
  MlirType result = tk_element_type(tk_operand(last_epilogue(a, chain)->op, 0));
  return mlirTypeIsAFloat(result) && tk_bit_width(result) <= 16;
}

static void write_tiled(tk_author *a, tk_chain *chain, const tiling *t) {
  tk_plans ending = tk_write_online(
      a, chain, (tk_blocks_of_keys){t->keys, 1, t->has_units && may_round_weights(a, chain)});
  MlirValue block, keys = write_last_product(a, chain, t, ending, &block);
  TK_EACH (link, chain->links) {
    tk_plan *plan = tk_plan_of_link(a, link);
    tk_write_compute_at(a, plan, keys);
    if (link_at == 0)
      write_first_product(a, chain, t, link, block);
    else if (link.stage.spatial_count < link.stage.axis_count && !tk_is_first_product(link))
      write_row_reduction(a, t, link);
    if (link.stage.spatial_count == chain->key)
      tk_write_padded_layout(a, plan, (tk_integers){0}, plan->online && t->has_units ? GROUP : 1);
  }
}

void tk_write_gpu_chain(tk_author *a, tk_chain *chain) {
  const tk_stage *last = &chain->last.stage, *first = &TK_AT(chain->links, 0).stage;
  int64_t rows = chain->rows < 0 ? 1 : chain->last.axes[chain->rows].extent;
  tiling t;
  tk_chain copy;
  if (tk_is_shorter(rows, FEW_ROWS) || last->axis_count != last->spatial_count + 1 ||
      first->axis_count != first->spatial_count + 1 || !choose_tiling(a, chain, &t)) {
    tk_write_gpu_decoding(a, chain);
    return;
  }
  if (rows == TK_DYNAMIC && tk_write_chain_variant(a, chain, 2, &copy) && copy.has_softmax)
    tk_write_gpu_decoding(a, &copy);
  if (may_round_weights(a, chain)) tk_write_warpgroup_attention(a, chain, last_epilogue(a, chain));
  write_tiled(a, chain, &t);
}
