// Decides where each tk.alloc inside a kernel lives. Expects flat buffers and bound nests.
//   small, and used by one thread          local
//   small, and used by several threads     shared, with a part for each outer thread
//   anything else                          in device memory, with a part for each block and thread
// Where those parts would add up to too much, fewer blocks stride over the grid and reuse theirs.
#include "base/integers.h"
#include "passes/analysis/bounds.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/loops/storage.h"
#include "passes/passes.h"

enum {
  MOST_SCRATCH = 128 << 20,  // bytes of one temporary: the largest buffer that any GPU can bind
  BLOCKS_PER_CORE = 4,       // few enough that their parts stay in the cache, and can be balanced
};

// The loops between `op` and `limit` that `pick` picks, outermost first.
static tk_ops loops_around(tk_arena *arena, MlirOperation op, MlirOperation limit,
                           bool (*pick)(MlirOperation)) {
  MlirOperation parent = tk_parent(op);
  tk_ops loops = parent.ptr == limit.ptr ? (tk_ops){0} : loops_around(arena, parent, limit, pick);
  if (parent.ptr != limit.ptr && pick(parent)) TK_PUSH(arena, loops, parent);
  return loops;
}

static bool overlaps_within_block(MlirOperation op) {
  return tk_is_unordered_loop(op) && !tk_is_block_loop(op);
}

static bool is_used_by_several_threads(tk_arena *arena, MlirOperation alloc) {
  tk_ops users = tk_users(arena, tk_result(alloc, 0));
  TK_EACH (user, users)
    if (tk_is_atomic(user) || loops_around(arena, user, tk_parent(alloc), tk_is_thread_loop).count)
      return true;
  return false;
}

// The bytes that the expansion takes, or more than there is room for anywhere.
static int64_t bytes_of(tk_builder *b, MlirOperation alloc, const tk_expansion *expansion) {
  int64_t count;
  if (!tk_is_constant(tk_expanded_size(b, alloc, expansion), &count)) return INT64_MAX;
  return tk_saturating_mul(count, tk_byte_size(tk_element_type(tk_result(alloc, 0))));
}

static int64_t bytes_in(tk_arena *arena, MlirOperation nest, const char *space) {
  int64_t bytes = 0;
  tk_ops allocs = tk_collect(arena, nest, "tk.alloc");
  TK_EACH (alloc, allocs)
    if (tk_is_alloc_in(alloc, space))
      bytes = tk_saturating_add(bytes, tk_byte_size(tk_type(tk_result(alloc, 0))));
  return bytes;
}

static bool place_on_chip(tk_run *run, MlirOperation nest, MlirOperation alloc) {
  tk_builder *b = &run->builder;
  tk_expansion on_chip = {alloc, {0}, "local", false};
  if (is_used_by_several_threads(b->arena, alloc)) {
    on_chip.loops = loops_around(b->arena, alloc, nest, overlaps_within_block);
    on_chip.before = on_chip.loops.count ? TK_AT(on_chip.loops, 0) : alloc;
    on_chip.space = "shared";
  }
  // Four small ones in all keep a GPU's block within the 16 KiB that every device has.
  int64_t used = bytes_in(b->arena, nest, on_chip.space), small = run->target.small_bytes;
  int64_t room = 4 * small - used;
  if (tk_equal(on_chip.space, "local"))
    room = tk_min(room, small);
  else  // beside a large copy, as far as the target is sure to have more
    room = tk_max(room, tk_min(small, run->target.sure_shared_bytes - used));
  if (bytes_of(b, alloc, &on_chip) > room) return false;
  tk_expand_storage(b, alloc, &on_chip);
  return true;
}

// A part for each iteration of the loops within the nest that `pick` picks.
static tk_expansion outside(tk_arena *arena, MlirOperation nest, MlirOperation alloc,
                            bool (*pick)(MlirOperation)) {
  return (tk_expansion){nest, loops_around(arena, alloc, tk_parent(nest), pick), NULL, false};
}

static tk_ops block_loops_of(tk_arena *arena, MlirOperation nest) {
  tk_ops loops = tk_collect(arena, nest, "tk.for"), grid = {0};
  TK_PUSH(arena, grid, nest);
  TK_EACH (loop, loops)
    if (tk_is_block_loop(loop)) TK_PUSH(arena, grid, loop);
  return grid;
}

// A CPU has no limit on a buffer, and none of its cores should stand idle.
static MlirValue blocks_for_cores(tk_builder *b, MlirValue fitting) {
  MlirValue cores = tk_workers(b);
  MlirValue several = index_min(b, fitting, index_mul(b, cores, arith_index(b, BLOCKS_PER_CORE)));
  MlirValue is_alone = arith_cmpi_int(b, TK_EQ, cores, 1);
  return arith_select(b, is_alone, cores, index_max(b, cores, several));
}

// How many blocks may have parts at once; null if all of the grid's surely can.
static MlirValue count_blocks(tk_run *run, MlirOperation nest, tk_ops allocs) {
  tk_builder *b = &run->builder;
  tk_move_before(b, nest);
  MlirValue bytes = arith_index(b, 1), all = arith_index(b, 1);
  TK_EACH (alloc, allocs) {
    tk_expansion one_block = outside(b->arena, nest, alloc, overlaps_within_block);
    MlirValue size = tk_expanded_size(b, alloc, &one_block);
    MlirValue each = arith_index(b, tk_byte_size(tk_element_type(tk_result(alloc, 0))));
    bytes = index_max(b, bytes, index_mul(b, size, each));
  }
  tk_scope scope = {b, nest, {0}};
  tk_ops grid = block_loops_of(b->arena, nest);
  TK_EACH (loop, grid) {
    MlirValue trips = tk_most_trips(&scope, loop);
    if (!trips.ptr || !tk_is_host_value(b->arena, trips)) return (MlirValue){0};
    all = index_mul(b, all, trips);
  }
  MlirValue fitting = index_div(b, arith_index(b, MOST_SCRATCH), bytes);
  if (run->target.backend == TK_CPU) fitting = blocks_for_cores(b, fitting);
  MlirValue blocks = index_min(b, all, index_max(b, fitting, arith_index(b, 1)));
  int64_t count;
  bool suffice = tk_is_constant(all, &count) && (count <= 1 || tk_is_constant_equal(blocks, count));
  return suffice ? (MlirValue){0} : blocks;
}

// A GPU's block takes every `blocks`-th iteration, and a CPU's takes a run of neighbours.
static MlirValue open_share(tk_run *run, MlirValue all, MlirValue block, MlirValue blocks) {
  tk_builder *b = &run->builder;
  if (run->target.backend != TK_CPU)
    return tk_loop_index(scf_for(b, block, all, blocks, TK_NO_VALUES));
  MlirValue one = arith_index(b, 1), length = index_div(b, all, blocks);
  MlirValue longer = index_rem(b, all, blocks), bounds[2];
  for (int end = 0; end < 2; end++) {
    MlirValue before = end ? index_add(b, block, one) : block;
    MlirValue whole = index_mul(b, before, length);
    bounds[end] = index_add(b, whole, index_min(b, before, longer));
  }
  return tk_loop_index(scf_for(b, bounds[0], bounds[1], one, TK_NO_VALUES));
}

// Replaces the block loops by one serial loop over a block's share of their iterations.
static void share_out(tk_run *run, tk_ops grid, MlirValue block, MlirValue blocks) {
  tk_builder *b = &run->builder;
  tk_move_before(b, TK_AT(grid, 0));
  tk_values extents = {0};
  MlirValue all = arith_index(b, 1);
  TK_EACH (loop, grid) {
    TK_PUSH(b->arena, extents, tk_at_least_zero(b, tk_loop_extent(b, loop)));
    all = index_mul(b, all, TK_AT(extents, loop_at));
  }
  MlirValue rest = open_share(run, all, block, blocks);
  // A CPU's neighbours are those of the innermost loop.
  for (int i = 0; i < grid.count; i++) {
    int at = run->target.backend == TK_CPU ? grid.count - 1 - i : i;
    bool last = i == grid.count - 1;
    MlirValue index = last ? rest : index_rem(b, rest, TK_AT(extents, at));
    mlirValueReplaceAllUsesOfWith(tk_loop_index(TK_AT(grid, at)), index);
    if (!last) rest = index_div(b, rest, TK_AT(extents, at));
  }
  tk_take(b, TK_AT(grid, 0));
  TK_EACH (loop, grid) {
    tk_move_before(b, loop);
    tk_take_block(b, tk_body(loop));
    tk_erase(b, loop);
  }
}

static void place_in_device_memory(tk_run *run, MlirOperation nest, tk_ops allocs) {
  tk_builder *b = &run->builder;
  MlirValue blocks = count_blocks(run, nest, allocs);
  tk_ops grid = block_loops_of(b->arena, nest);
  if (blocks.ptr) {
    nest = tk_for(b, blocks, TK_BLOCK_X);
    tk_take(b, TK_AT(grid, 0));
    TK_EACH (loop, grid) tk_set_kind(loop, TK_SERIAL);
  }
  TK_EACH (alloc, allocs) {
    tk_expansion parts = outside(b->arena, nest, alloc, tk_is_unordered_loop);
    tk_expand_storage(b, alloc, &parts);
  }
  if (blocks.ptr) share_out(run, grid, tk_loop_index(nest), blocks);
}

static bool place_in_nest(tk_run *run, MlirOperation nest) {
  tk_builder *b = &run->builder;
  tk_ops allocs = tk_collect(b->arena, nest, "tk.alloc"), large = {0};
  TK_EACH (alloc, allocs) {
    if (tk_has(alloc, "space")) continue;
    tk_ops users = tk_users(b->arena, tk_result(alloc, 0));
    bool flat = tk_rank(tk_result(alloc, 0)) == 1;
    TK_EACH (user, users) flat &= tk_access_of(user).memref.ptr != NULL;
    if (!flat) return tk_error(alloc, "a temporary must be flat to be placed; run --tk-flatten");
    if (place_on_chip(run, nest, alloc)) continue;
    tk_expansion parts = outside(b->arena, nest, alloc, tk_is_unordered_loop);
    MlirValue size = tk_expanded_size(b, alloc, &parts);
    if (!size.ptr || !tk_is_host_value(b->arena, size))
      return tk_error(alloc, "the size of this temporary must follow from extents and scalars");
    TK_PUSH(b->arena, large, alloc);
  }
  if (large.count) place_in_device_memory(run, nest, large);
  return true;
}

static bool place_temporaries(tk_run *run, MlirOperation function) {
  tk_ops loops = tk_collect(run->builder.arena, function, "tk.for"), nests = {0};
  TK_EACH (loop, loops)
    if (tk_is_block_loop(loop) && !tk_find_around(tk_parent(loop), tk_is_unordered_loop).ptr)
      TK_PUSH(run->builder.arena, nests, loop);
  TK_EACH (nest, nests)
    if (!place_in_nest(run, nest)) return false;
  tk_erase_dead(&run->builder, function);
  return true;
}

const tk_pass tk_place_temporaries_pass = {
    .name = "tk-place-temporaries",
    .summary = "Put each kernel's temporaries in local, shared or device memory",
    .on_function = place_temporaries};
