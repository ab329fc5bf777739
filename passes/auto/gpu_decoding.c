// The GPU's rule for attention with few rows, which memory bounds. The keys are in parts, so that a
// few heads fill the device:
//
//   blocks: parts of the keys, the batch, the heads that share their keys
//     blocks of keys: a warp takes each key's product, and a thread each column of the values
#include "base/integers.h"
#include "passes/auto/chains.h"
#include "passes/auto/gpu_rules.h"

enum {
  WARPS = 4,
  LANES = TK_USUAL_WARP,
  KEYS = 32,
  MOST_ROWS = 8,  // of a block, with the heads that share keys
  BLOCKS_PER_CORE = 4,
  MOST_PARTS = 32,
  LEAST_PART = 128,  // keys
};

static tk_values loops_on(tk_arena *arena, tk_values loops, tk_link link, int first, int end) {
  tk_values found = {0};
  TK_EACH (axis, link.axes)
    if (axis >= first && axis < end) TK_PUSH(arena, found, TK_AT(loops, axis_at));
  return found;
}

static void unroll_each(tk_author *a, tk_values loops) {
  TK_EACH (loop, loops) tk_write_kind(a, loop, TK_UNROLL);
}

static void write_first_product(tk_author *a, const tk_chain *chain, tk_link link) {
  tk_builder *b = &a->writer;
  int key = chain->key;
  tk_structure s = tk_structure_of(a->arena, a->target, tk_plan_of_link(a, link));
  tk_values loops = tk_write_loops(a, s.plan), rows = loops_on(a->arena, loops, link, 0, key);
  tk_values keys = loops_on(a->arena, loops, link, key, TK_MOST_AXES);
  tk_values depths = tk_slice_of_loops(loops, s.stage.spatial_count, loops.count);
  tk_write_reorder(a, tk_join(b, tk_join(b, keys, depths), rows));
  tk_halves rounds = tk_write_split(a, tk_write_fuse(a, keys), (int64_t)WARPS * TK_IN_FLIGHT);
  tk_halves warps = tk_write_split(a, rounds.inner, TK_IN_FLIGHT);
  int64_t depth = tk_reduction_size(&s),
          lanes = depths.count > 1 ? 1 : tk_lanes_along(a, &s, loops.count - 1);
  while (lanes > 1 && tk_is_shorter(depth, lanes * LANES)) lanes /= 2;
  tk_deal deal = tk_write_deal(a, tk_write_fuse(a, depths), 1, LANES, lanes);
  tk_values order = TK_VALUES(rounds.outer, warps.outer, deal.threads, deal.rounds, warps.inner);
  tk_write_reorder(a, tk_join(b, tk_join(b, order, rows), TK_VALUES(deal.lanes)));
  tk_write_kind(a, warps.outer, TK_THREAD_Y);
  unroll_each(a, tk_join(b, rows, TK_VALUES(warps.inner)));
}

// A warp takes each row.
static void write_row_reduction(tk_author *a, tk_link link) {
  tk_values loops = tk_write_loops(a, tk_plan_of_link(a, link));
  MlirValue rows = tk_write_fuse(a, tk_slice_of_loops(loops, 0, link.stage.spatial_count));
  if (rows.ptr) tk_write_kind(a, tk_write_split(a, rows, WARPS).inner, TK_THREAD_Y);
  MlirValue keys =
      tk_write_fuse(a, tk_slice_of_loops(loops, link.stage.spatial_count, loops.count));
  tk_write_deal(a, keys, 1, LANES, 1);
}

void tk_write_gpu_decoding(tk_author *a, tk_chain *chain) {
  tk_builder *b = &a->writer;
  int64_t wanted = BLOCKS_PER_CORE * (int64_t)a->target->gpu->cores;
  tk_portion p = tk_few_rows(a->arena, chain, MOST_ROWS, KEYS);
  int64_t parts = tk_min(tk_count_parts(chain, &p, wanted, LEAST_PART), MOST_PARTS);
  int width = chain->key - 1 + (parts > 1);
  tk_plans ending = tk_write_online(a, chain, (tk_blocks_of_keys){p.of[chain->key], parts});
  tk_portion_loops loops = tk_write_portion(a, chain, &p, parts);
  tk_values rows = tk_slice_of_loops(loops.inner, 0, width);
  tk_values keys = tk_slice_of_loops(loops.inner, width + 1, loops.inner.count - 1);
  tk_halves columns = tk_write_split(a, TK_AT(loops.inner, width), (int64_t)WARPS * LANES);
  tk_halves threads = tk_write_split(a, columns.inner, LANES);
  tk_halves steps =
      tk_write_split(a, TK_AT(loops.inner, loops.inner.count - 1), (int64_t)2 * TK_IN_FLIGHT);
  tk_values outer = tk_join(b, loops.outer, TK_VALUES(columns.outer));
  tk_values order = tk_join(b, outer, TK_VALUES(loops.blocks, threads.outer, threads.inner));
  order = tk_join(b, tk_join(b, order, keys), TK_VALUES(steps.outer, steps.inner));
  tk_write_reorder(a, tk_join(b, order, rows));
  tk_write_kind(a, tk_write_fuse(a, outer), TK_BLOCK_X);
  tk_write_kind(a, threads.outer, TK_THREAD_Y);
  tk_write_kind(a, threads.inner, TK_THREAD_X);
  unroll_each(a, tk_join(b, rows, TK_VALUES(steps.inner)));
  for (int i = 1; i < ending.count; i++) tk_write_compute_at(a, TK_AT(ending, i), threads.inner);
  TK_EACH (link, chain->links) {
    tk_write_compute_at(a, tk_plan_of_link(a, link), loops.blocks);
    if (tk_is_first_product(link))
      write_first_product(a, chain, link);
    else if (link.stage.spatial_count < link.stage.axis_count)
      write_row_reduction(a, link);
  }
}
