// Generates a reducing stage. At its outermost reduction loop stands an accumulator, with one cell
// for each iteration of the spatial loops and the vector lanes further in:
//
//   outer spatial loops
//     [threads that share the reduction]
//       cells = identity;  reduction loops { cell = combine(cell, body) };  fold the lanes
//     [fold the threads' results: by shuffles within a warp, then in phases]
//     output = cells
//
// The tails' guards keep the body and the outputs in bounds. The cells need none.
//
// Reduction loops around a write cache are passes. The accumulator stands inside them, and each
// pass after the first combines its result with what the last one flushed. Where the outputs cannot
// hold that, it waits in cells outside the passes, and only the last pass flushes. On a CPU, a
// cache that would only hold the accumulator's cells again is left out.
#include "base/integers.h"
#include "passes/analysis/free_axes.h"
#include "passes/analysis/masks.h"
#include "passes/analysis/values.h"
#include "passes/gpu/align_accesses.h"
#include "passes/gpu/block.h"
#include "passes/schedule/cells.h"
#include "passes/schedule/combiner.h"
#include "passes/schedule/fold_tile.h"
#include "passes/schedule/matrix/tile.h"
#include "passes/schedule/online/online.h"
#include "passes/schedule/warps.h"

enum { MOST_GATHERED = 8 };  // warps' results: more are combined sooner by shuffles
enum { RADIX = 16, CUSTOM_RADIX = 4, LARGEST_FOLDED_TILE = 32 };

typedef struct {
  tk_nest *nest;
  tk_builder *b;
  tk_combiner combiner;
  tk_values old;              // the buffers that hold the outputs' values from before
  tk_values written;          // those that the results go to, and that hold those of earlier passes
  tk_loops outer;             // the loops around the accumulator
  tk_loops passes;            // those of `outer` that reduce
  tk_loops threads;           // the reduction loops that are bound
  tk_loops inner;             // all the others
  tk_loops spatial;           // those of `inner` that are spatial
  tk_loops lanes;             // the one of `inner` that reduces and is vectorized, if any
  int64_t unfolded;           // cells along the last of `threads` that are still to be combined
  tk_cells carried;           // from pass to pass, if the outputs cannot do that
  bool are_results_adjacent;  // as the lanes of a tile leave them, if those fold together
  bool lanes_take_turns;      // with one cell, so that `lanes` is empty
  MlirValue has_work;         // false in the one pass that an empty reduction makes
} reduction;

static tk_loops joined(tk_arena *arena, tk_loops first, tk_loops second) {
  tk_loops all = {0};
  TK_EACH (loop, first) TK_PUSH(arena, all, loop);
  TK_EACH (loop, second) TK_PUSH(arena, all, loop);
  return all;
}

static void sort_loops(reduction *r) {
  tk_arena *arena = r->b->arena;
  tk_loops vectorized = {0};
  tk_plan *plan = r->nest->plan;
  int cached = plan->flush ? tk_loop_position(plan->order, plan->flush->at) : -1;
  bool reducing = false;
  TK_EACH (loop, plan->order) {
    bool is_pass = loop_at < cached && !loop->within_cache &&
                   (loop->kind == TK_SERIAL || loop->kind == TK_UNROLL);
    reducing |= loop->reduces && !is_pass;
    if (!reducing) {
      TK_PUSH(arena, r->outer, loop);
      if (loop->reduces) TK_PUSH(arena, r->passes, loop);
    } else if (loop->reduces && tk_is_thread_kind(loop->kind)) {
      TK_PUSH(arena, r->threads, loop);
    } else {
      TK_PUSH(arena, r->inner, loop);
      if (loop->reduces && loop->kind == TK_VECTORIZE) TK_PUSH(arena, r->lanes, loop);
      if (!loop->reduces && loop->kind == TK_VECTORIZE) TK_PUSH(arena, vectorized, loop);
      if (!loop->reduces && loop->kind != TK_VECTORIZE) TK_PUSH(arena, r->spatial, loop);
    }
  }
  // Last, so that its cells are adjacent.
  r->spatial = joined(arena, r->spatial, vectorized);
}

static tk_cells allocate_cells(reduction *r, tk_loops loops, const char *space) {
  return tk_allocate_cells(r->nest, loops, r->combiner.types, space);
}

// The product of the extents of those loops that are threads, or of those that are not.
static int64_t static_count(tk_loops loops, bool threads) {
  int64_t count = 1, extent;
  TK_EACH (loop, loops) {
    if (tk_is_thread_kind(loop->kind) != threads) continue;
    if (loop->kind == TK_PARALLEL || !tk_is_constant(loop->extent, &extent)) return INT64_MAX;
    count = tk_saturating_mul(count, extent);
  }
  return count;
}

// Whether each thread can keep its own cells, with no dimension for the thread loops among them.
static bool fits_in_threads(reduction *r) {
  const tk_target *target = r->nest->record->target;
  tk_loops all = r->nest->plan->order;
  int64_t bytes = tk_byte_size(TK_AT(r->combiner.types, 0));
  if (static_count(r->spatial, true) > 1 && static_count(all, true) > target->max_threads)
    return false;
  return tk_saturating_mul(bytes, static_count(r->spatial, false)) <= target->small_bytes;
}

static tk_cells allocate_own_cells(reduction *r, tk_loops loops) {
  if (!fits_in_threads(r) || static_count(loops, true) <= 1) return allocate_cells(r, loops, NULL);
  tk_loops within = {0};
  TK_EACH (loop, loops)
    if (!tk_is_thread_kind(loop->kind)) TK_PUSH(r->b->arena, within, loop);
  return allocate_cells(r, within, "local");
}

// Combines `count` cells along `folded`, from the point's own on, that lie `step` apart.
static tk_values gather(reduction *r, tk_cells from, tk_point point, const tk_loop *folded,
                        int64_t count, int64_t step) {
  MlirValue first = point.index[folded->id];
  tk_values tuple = tk_load_cell(r->nest, from, point);
  for (int64_t i = 1; i < count; i++) {
    point.index[folded->id] = index_add(r->b, first, arith_index(r->b, i * step));
    tuple = tk_combine(&r->combiner, tuple, tk_load_cell(r->nest, from, point));
  }
  point.index[folded->id] = first;
  return tuple;
}

// Combines along `folded`, up to `radix` cells at a time, until no more than `most` are left at its
// start. Returns how many are. Its extent is 1 afterwards.
static int64_t fold(reduction *r, tk_cells partials, tk_loops loops, tk_loop *folded, tk_point from,
                    int64_t radix, int64_t most) {
  int64_t count = 1;
  tk_is_constant(folded->extent, &count);
  tk_cursor start = r->b->at;
  while (count > most) {
    int64_t group = tk_max(tk_min(count & -count, radix), 2), groups = count / group;
    count = tk_ceil_div(count, group);
    folded->extent = arith_index(r->b, groups);
    tk_point point = tk_enter_loops(r->nest, from, loops, TK_UNGUARDED);
    tk_store_cell(r->nest, gather(r, partials, point, folded, group, count), partials, point);
    r->b->at = start;
  }
  folded->extent = arith_index(r->b, 1);
  return count;
}

// Whether a CPU's unrolled tile has several cells, whose lanes can be halved again and again.
static bool folds_together(reduction *r) {
  int64_t lanes, count = static_count(r->spatial, false);
  if (r->nest->record->target->backend != TK_CPU || r->threads.count || r->lanes.count == 0 ||
      r->nest->stage.reduction == TK_REDUCE_CUSTOM ||
      !tk_is_constant(TK_AT(r->lanes, 0)->extent, &lanes) || lanes < 2 || lanes & (lanes - 1))
    return false;
  TK_EACH (loop, r->spatial)
    if (loop->kind != TK_UNROLL) return false;
  return count > 1 && count <= LARGEST_FOLDED_TILE;
}

static void update(reduction *r, tk_point point, tk_values buffers, tk_values indices) {
  // Skipping an identity, rather than combining it, gives a guard that can be peeled.
  tk_values yielded = tk_emit_body(r->nest, point, r->nest->plan->tail);
  MlirValue presence = tk_take_presence(&r->nest->stage, &yielded);
  if (presence.ptr) scf_if(r->b, presence, (tk_types){0});
  bool is_negated = false;
  while (r->nest->plan->is_masked &&
         (presence = tk_take_selects(&r->nest->stage, yielded, &is_negated)).ptr)
    scf_if(r->b, is_negated ? tk_binary_int(r->b, "arith.xori", presence, 1) : presence,
           (tk_types){0});
  yielded = tk_tuple_of(&r->combiner, yielded);
  tk_values so_far = tk_load_each(r->b, buffers, indices);
  tk_store_each(r->b, tk_combine(&r->combiner, so_far, yielded), buffers, indices);
  if (!r->lanes_take_turns) return;
  TK_EACH_OP (op, r->b->at.block)
    if (tk_is(op, "memref.store")) tk_set(op, TK_LANES_IN_TURN, mlirUnitAttrGet(r->b->context));
}

static tk_values corrected(reduction *r, tk_values sums, MlirValue correction) {
  if (!correction.ptr) return sums;
  correction = tk_as_float(r->b, correction, tk_type(TK_AT(sums, 0)));
  return tk_join(r->b, TK_VALUES(tk_binary(r->b, "arith.mulf", TK_AT(sums, 0), correction)),
                 TK_NO_VALUES);
}

// If the accumulators outlast the blocks of an online stage, opens `inner` down to the loops that
// add one block, and corrects them there. They are the outputs if `own` is NULL. Returns the loops
// that are left.
static tk_loops enter_block(reduction *r, tk_point *from, const tk_cells *own) {
  tk_nest *nest = r->nest;
  if (!tk_is_online_host(nest->plan)) return r->inner;
  int open = tk_loop_position(r->inner, nest->plan->online->blocks) + 1;
  if (open == 0) return r->inner;
  while (open < r->inner.count && !TK_AT(r->inner, open)->reduces) open++;
  *from = tk_enter_loops(nest, *from, (tk_loops){r->inner.items, open, 0}, TK_UNGUARDED);
  tk_loops all = joined(r->b->arena, r->spatial, r->lanes), further = {0};
  TK_EACH (loop, all)
    if (!from->opened[loop->id].ptr) TK_PUSH(r->b->arena, further, loop);
  tk_cursor start = r->b->at;
  tk_point point = tk_enter_loops(nest, *from, further, TK_SPATIAL_GUARDS);
  MlirValue correction = tk_load_correction(nest, point);
  tk_values buffers = own ? own->buffers : nest->stage.outputs;
  tk_values indices = own ? tk_indices_at(nest, point, own->loops) : tk_output_indices(nest, point);
  if (correction.ptr)
    tk_store_each(r->b, corrected(r, tk_load_each(r->b, buffers, indices), correction), buffers,
                  indices);
  r->b->at = start;
  tk_loops rest = {0};
  TK_EACH (loop, r->inner)
    if (loop_at >= open) TK_PUSH(r->b->arena, rest, loop);
  return rest;
}

// Returns cells whose lane 0 holds one thread's results.
static tk_cells accumulate(reduction *r, tk_point from) {
  tk_nest *nest = r->nest;
  tk_loops loops = joined(r->b->arena, r->spatial, r->lanes);
  tk_cells own = allocate_own_cells(r, loops);
  nest->plan->cells = own.buffers;
  nest->plan->cell_loops = own.loops;
  tk_cursor start = r->b->at;
  tk_point point = tk_enter_loops(nest, from, loops, TK_UNGUARDED);
  tk_store_cell(r->nest, tk_empty_tuple(&r->combiner), own, point);
  r->b->at = start;
  if (r->has_work.ptr) scf_if(r->b, r->has_work, (tk_types){0});
  point = from;
  tk_loops inner = enter_block(r, &point, &own);
  if (tk_uses_matrix_unit(nest->plan)) {
    tk_enter_tile(nest, point, inner);
  } else {
    point = tk_enter_loops(nest, point, inner, TK_GUARDED);
    update(r, point, own.buffers, tk_indices_at(nest, point, own.loops));
  }
  r->b->at = start;
  if (tk_uses_matrix_unit(nest->plan)) tk_gather_sums(nest, from, r->spatial);
  r->are_results_adjacent = folds_together(r);
  int64_t in_register =
      nest->record->target->vector_bytes / tk_byte_size(TK_AT(r->combiner.types, 0));
  TK_EACH (lanes, r->lanes) {
    int64_t most = r->are_results_adjacent ? tk_max(in_register, 2) : 1;
    int64_t left = fold(r, own, loops, lanes, from, 2, most);
    if (left > 1) own.buffers = tk_fold_tile(&r->combiner, own.buffers, left);
  }
  return own;
}

static tk_values load_folded(reduction *r, tk_cells from, tk_point point) {
  TK_EACH (lanes, r->lanes) point.index[lanes->id] = arith_index(r->b, 0);
  return tk_load_cell(r->nest, from, point);
}

// The thread loop whose neighbours can combine in registers, and how many of them; or null.
static tk_loop *find_warps(reduction *r, int64_t *width) {
  TK_EACH (loop, r->spatial)
    if (loop->kind != TK_UNROLL && loop->kind != TK_SERIAL) return NULL;
  if (static_count(r->spatial, false) == INT64_MAX) return NULL;
  TK_EACH (loop, r->threads) {
    *width = tk_shuffling_width(r->nest, loop);
    if (*width > 1) return loop;
  }
  return NULL;
}

static tk_values shuffled(tk_builder *b, tk_values tuple, const char *mode, int64_t source,
                          int64_t width) {
  MlirValue lane = arith_int(b, tk_integer_type(b, 32), source);
  tk_attributes how = TK_ATTRIBUTES({"mode", tk_string_attr(b->context, mode)},
                                    {"width", tk_i64_attr(b->context, width)});
  tk_values other = {0};
  TK_EACH (part, tuple)
    TK_PUSH(b->arena, other,
            TK_VALUE(b, tk_type(part), "tk.shuffle", TK_VALUES(part, lane), .attributes = how));
  return other;
}

static tk_values butterfly(reduction *r, tk_values tuple, int64_t width) {
  for (int64_t distance = width / 2; distance; distance /= 2)
    tuple = tk_combine(&r->combiner, tuple, shuffled(r->b, tuple, "xor", distance, width));
  return tuple;
}

// Leaves the cursor, and the point, where the first thread of each group holds its result.
static tk_values combine_in_warps(reduction *r, tk_values tuple, MlirValue *thread, int64_t width) {
  tk_builder *b = r->b;
  tuple = butterfly(r, tuple, width);
  MlirValue size = arith_index(b, width);
  scf_if(b, arith_cmpi_int(b, TK_EQ, index_rem(b, *thread, size), 0), (tk_types){0});
  *thread = index_div(b, *thread, size);
  return tuple;
}

// Storage in which each of the threads that share the reduction will have its results.
static tk_cells allocate_results(reduction *r) {
  tk_cells results = allocate_cells(r, r->spatial, "local");
  TK_EACH (buffer, results.buffers)
    tk_set(tk_definer(buffer), TK_UNIFORM, mlirUnitAttrGet(r->b->context));
  r->unfolded = 1;
  return results;
}

// A combiner of the user's may round differently when its operands trade places.
static void combine_for_all(reduction *r, tk_values tuple, int64_t width, tk_cells results,
                            tk_point point) {
  tuple = butterfly(r, tuple, width);
  if (r->nest->stage.reduction == TK_REDUCE_CUSTOM) tuple = shuffled(r->b, tuple, "idx", 0, width);
  tk_store_cell(r->nest, tuple, results, point);
}

// No more threads share the reduction than can shuffle, so it needs no barrier.
static tk_cells accumulate_in_one_warp(reduction *r, tk_point from, tk_loop *warp, int64_t width) {
  tk_cells results = allocate_results(r);
  tk_cursor start = r->b->at;
  tk_point thread = tk_enter_loops(r->nest, from, r->threads, TK_UNGUARDED);
  tk_cells own = accumulate(r, thread);
  tk_point point = tk_enter_loops(r->nest, thread, r->spatial, TK_UNGUARDED);
  combine_for_all(r, load_folded(r, own, point), width, results, point);
  r->b->at = start;
  warp->extent = arith_index(r->b, 1);
  return results;
}

// Every warp loads the results of all `count` warps, one for each lane, and combines them.
static tk_cells combine_warps_in_each(reduction *r, tk_cells partials, tk_point from,
                                      tk_loop *warps, int64_t count) {
  tk_cells results = allocate_results(r);
  tk_cursor start = r->b->at;
  tk_point thread = tk_enter_loops(r->nest, from, r->threads, TK_UNGUARDED);
  tk_point point = tk_enter_loops(r->nest, thread, r->spatial, TK_UNGUARDED);
  point.index[warps->id] = index_rem(r->b, point.index[warps->id], arith_index(r->b, count));
  combine_for_all(r, tk_load_cell(r->nest, partials, point), count, results, point);
  r->b->at = start;
  warps->extent = arith_index(r->b, 1);
  return results;
}

// Each phase costs a barrier, so a thread combines many cells in one, and the last are left to the
// thread that writes the outputs.
static tk_cells accumulate_across_threads(reduction *r, tk_point from) {
  int64_t width = 1, radix = r->combiner.flags_presence ? CUSTOM_RADIX : RADIX;
  tk_loop *warps = find_warps(r, &width);
  MlirValue all = warps ? warps->extent : (MlirValue){0};
  MlirValue groups = warps ? index_div(r->b, all, arith_index(r->b, width)) : all;
  int64_t count = 0;  // of the warps, if no other threads share the reduction
  if (warps && r->threads.count == 1) tk_is_constant(groups, &count);
  if (count == 1) return accumulate_in_one_warp(r, from, warps, width);
  if (warps) warps->extent = groups;
  tk_cells partials = allocate_cells(r, joined(r->b->arena, r->threads, r->spatial), NULL);
  if (warps) warps->extent = all;
  tk_cursor start = r->b->at;
  tk_point thread = tk_enter_loops(r->nest, from, r->threads, TK_UNGUARDED);
  tk_cells own = accumulate(r, thread);
  tk_point point = tk_enter_loops(r->nest, thread, r->spatial, TK_UNGUARDED);
  tk_values tuple = load_folded(r, own, point);
  if (warps) tuple = combine_in_warps(r, tuple, &point.index[warps->id], width);
  tk_store_cell(r->nest, tuple, partials, point);
  r->b->at = start;
  if (count > MOST_GATHERED && count <= width && !(count & (count - 1)))
    return combine_warps_in_each(r, partials, from, warps, count);
  if (warps) warps->extent = groups;
  TK_EACH (threads, r->threads)
    r->unfolded = fold(r, partials, partials.loops, threads, from, radix,
                       threads_at == r->threads.count - 1 ? radix : 1);
  return partials;
}

// There is nothing to combine with in the first pass, and the outputs may not even be read then.
static tk_values add_earlier_passes(reduction *r, tk_point point, tk_values tuple,
                                    tk_values indices) {
  tk_builder *b = r->b;
  MlirValue first = {0};
  TK_EACH (pass, r->passes)
    first = tk_and(b, first, arith_cmpi_int(b, TK_EQ, point.index[pass->id], 0));
  MlirOperation branch = scf_if(b, first, r->combiner.types);
  scf_yield(b, tuple);
  scf_else(b, branch);
  bool carries = r->carried.buffers.count;
  tk_values so_far =
      carries ? tk_load_cell(r->nest, r->carried, point) : tk_load_each(b, r->written, indices);
  if (tk_is_online_host(r->nest->plan))
    so_far = corrected(r, so_far, tk_load_correction(r->nest, point));
  scf_yield(b, tk_combine(&r->combiner, so_far, tuple));
  tk_move_after(b, branch);
  tuple = tk_results(b->arena, branch);
  if (carries) tk_store_cell(r->nest, tuple, r->carried, point);
  return tuple;
}

static MlirValue is_last_pass(reduction *r, tk_point point) {
  MlirValue last = {0};
  TK_EACH (pass, r->passes) {
    MlirValue next = index_add(r->b, point.index[pass->id], arith_index(r->b, 1));
    last = tk_and(r->b, last, arith_cmpi(r->b, TK_SGE, next, pass->extent));
  }
  return last;
}

static bool has_guest_in_tile(reduction *r) {
  TK_EACH (guest, r->nest->plan->guests)
    if (tk_loop_position(r->inner, guest->at) >= 0) return true;
  return false;
}

static void write_outputs(reduction *r, tk_cells results, tk_point from) {
  tk_point first_thread = tk_enter_loops(r->nest, from, r->threads, TK_UNGUARDED);
  tk_point point = tk_enter_loops(r->nest, first_thread, r->spatial, TK_SPATIAL_GUARDS);
  if (r->are_results_adjacent && !has_guest_in_tile(r))
    tk_set_kind(point.opened[TK_AT(r->spatial, r->spatial.count - 1)->id], TK_VECTORIZE);
  tk_values indices = tk_output_indices(r->nest, point);
  tk_values tuple =
      r->threads.count
          ? gather(r, results, point, TK_AT(r->threads, r->threads.count - 1), r->unfolded, 1)
          : load_folded(r, results, point);
  if (r->carried.buffers.count || (r->passes.count && !r->nest->stage.onto))
    tuple = add_earlier_passes(r, point, tuple, indices);
  if (r->nest->plan->skips_cache && r->nest->plan->flushes_last)
    scf_if(r->b, is_last_pass(r, point), (tk_types){0});
  tk_store_results(r->nest, tk_finish(&r->combiner, tuple, r->old, indices), indices);
}

static void accumulate_in_outputs(reduction *r, tk_point from) {
  tk_nest *nest = r->nest;
  tk_cursor start = r->b->at;
  if (!nest->stage.onto) {
    tk_point point = tk_enter_loops(nest, from, r->spatial, TK_SPATIAL_GUARDS);
    tk_store_each(r->b, tk_empty_tuple(&r->combiner), nest->stage.outputs,
                  tk_output_indices(nest, point));
    r->b->at = start;
  }
  tk_point point = from;
  tk_loops inner = enter_block(r, &point, NULL);
  point = tk_enter_loops(nest, point, inner, TK_GUARDED);
  update(r, point, nest->stage.outputs, tk_output_indices(nest, point));
  // Consumers need loops in which the results are whole.
  r->b->at = start;
  if (nest->plan->guests.count)
    tk_output_indices(nest, tk_enter_loops(nest, from, r->spatial, TK_SPATIAL_GUARDS));
}

static bool reads_old_values(reduction *r) {
  tk_touches touches = tk_touches_in(r->b->arena, r->nest->stage.op);
  TK_EACH (touch, touches)
    if (!touch.writes && tk_position(r->old, touch.memref) >= 0) return true;
  return false;
}

// Cells that are too many for a thread's own storage are better kept in the outputs themselves.
static bool prefers_outputs(reduction *r) {
  if (r->threads.count || r->lanes.count || r->passes.count || r->nest->plan->tile ||
      (r->nest->plan->flush && r->nest->stage.onto))
    return false;
  return tk_fits_outputs(&r->combiner) && !reads_old_values(r) && !fits_in_threads(r);
}

// There is always a pass, so that an empty reduction writes its identity.
static tk_point enter_outer_loops(reduction *r) {
  tk_values extents = {0};
  TK_EACH (pass, r->passes) {
    TK_PUSH(r->b->arena, extents, pass->extent);
    if (tk_is_loop_of_blocks(pass)) continue;  // it sees to that itself
    r->has_work = tk_and(r->b, r->has_work, arith_cmpi_int(r->b, TK_SGT, pass->extent, 0));
    pass->extent = index_max(r->b, pass->extent, arith_index(r->b, 1));
  }
  // Threads must all reach the points where they meet, so then no guard may stand out here.
  bool meet = r->threads.count || static_count(r->spatial, true) != 1;
  tk_point point = tk_enter_loops(r->nest, tk_start_point(r->nest), r->outer, TK_UNGUARDED);
  TK_EACH (pass, r->passes) {
    if (!tk_is_loop_of_blocks(pass)) pass->extent = TK_AT(extents, pass_at);
    tk_map_put(r->b->arena, &r->nest->record->passes, point.opened[pass->id].ptr, pass);
  }
  return meet ? point : tk_enter_loops(r->nest, point, (tk_loops){0}, TK_SPATIAL_GUARDS);
}

// One cell for each iteration of the spatial loops within the outermost pass.
static void allocate_carried_cells(reduction *r, tk_point point) {
  tk_loops within = {0};
  tk_loop *outermost = TK_AT(r->passes, 0);
  TK_EACH (loop, r->outer)
    if (!loop->reduces && loop_at > tk_loop_position(r->outer, outermost))
      TK_PUSH(r->b->arena, within, loop);
  tk_cursor inside = r->b->at;
  tk_move_before(r->b, point.opened[outermost->id]);
  r->carried = allocate_cells(r, joined(r->b->arena, within, r->spatial), NULL);
  r->b->at = inside;
}

// A tail writes only a part of the cache, so its registers would be live from tile to tile.
static bool can_skip_cache(const reduction *r) {
  const tk_plan *plan = r->nest->plan, *flush = tk_flush_within(plan);
  return r->nest->record->target->backend == TK_CPU && r->passes.count && !r->threads.count &&
         flush && flush->at == TK_AT(r->outer, r->outer.count - 1) && !flush->scheduled &&
         !flush->guests.count && !plan->layout.ptr;
}

// A GPU's lanes are scalars in one thread. Cells of their own would only take registers, and
// instructions to fill and fold them.
static bool can_take_turns(reduction *r) {
  const tk_nest *nest = r->nest;
  return nest->record->target->backend != TK_CPU && r->threads.count && r->lanes.count &&
         TK_AT(r->lanes, 0) == TK_AT(r->inner, r->inner.count - 1) && !nest->plan->online &&
         !nest->plan->guests.count && nest->stage.reduction != TK_REDUCE_CUSTOM &&
         r->combiner.types.count == 1 && mlirTypeIsAF32(TK_AT(r->combiner.types, 0));
}

void tk_generate_reduction(tk_nest *nest) {
  tk_plan *plan = nest->plan;
  reduction r = {.nest = nest, .b = nest->b};
  const tk_plan *last = tk_last_flush(plan);  // generated already, if this stage is placed in it
  r.old = last->op.ptr ? tk_stage_of(r.b->arena, last->op).outputs : last->storage;
  sort_loops(&r);
  for (int axis = nest->stage.spatial_count; axis < nest->stage.axis_count; axis++)
    plan->is_masked |= !plan->tile && tk_limits_of(r.b->arena, &nest->stage, axis).count;
  if (plan->is_masked && !plan->tail.ptr) plan->tail = tk_mask_of(r.b->arena, &nest->stage);
  if (nest->record->target->backend == TK_CPU)
    plan->free_axes = tk_free_axes(r.b->arena, &nest->stage);
  r.combiner =
      tk_combiner_of(r.b, &nest->stage, r.threads.count || r.lanes.count || r.passes.count, 32);
  r.lanes_take_turns = can_take_turns(&r);
  if (r.lanes_take_turns) r.lanes.count = 0;
  plan->skips_cache = can_skip_cache(&r);
  r.written = r.old;
  if (plan->skips_cache)
    r.written = nest->stage.outputs = tk_stage_of(r.b->arena, plan->flush->op).outputs;
  bool is_cached_again = plan->flush && plan->flush->flush;
  plan->flushes_last =
      r.passes.count && (!tk_fits_outputs(&r.combiner) || reads_old_values(&r) ||
                         (is_cached_again && (nest->stage.onto || !plan->skips_cache)));

  tk_point point = enter_outer_loops(&r);
  if (plan->flushes_last) allocate_carried_cells(&r, point);
  if (prefers_outputs(&r))
    accumulate_in_outputs(&r, point);
  else if (r.threads.count)
    write_outputs(&r, accumulate_across_threads(&r, point), point);
  else
    write_outputs(&r, accumulate(&r, point), point);
}
