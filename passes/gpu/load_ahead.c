// Issues all the loads of a thread's unrolled steps before it waits for the first. No later
// compiler may do that: a step's guard stands in the way, or a store to what may be the same
// tensor.
//   tk.for %s in 2 unroll { if (%i < %n) Y[%i] = f(X[%i]) }
//     =>  tk.for %s in 2 unroll { if (%i < %n) K[%s] = X[%i] }
//         tk.for %s in 2 unroll { if (%i < %n) Y[%i] = f(K[%s]) }
// Expects flat buffers and bound nests, whose accesses --tk-align-accesses has marked.
#include "passes/analysis/values.h"
#include "passes/gpu/block.h"
#include "passes/gpu/thread_tiles.h"
#include "passes/loops/guards.h"
#include "passes/passes.h"

enum { MOST_BYTES = 256 };  // of one thread's tile

static bool is_from_indices(tk_arena *arena, MlirValue value, MlirOperation steps) {
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources)
    if (tk_definer(source).ptr && tk_contains(steps, tk_definer(source)) &&
        !tk_host_computes(tk_definer(source)))
      return false;
  return true;
}

// Whether the load reads a part of a tensor that is this block's own, and something holds it back.
// Where a tensor has several loads, as in a stencil, the steps share them instead.
static bool is_held_back(tk_arena *arena, MlirOperation load, MlirOperation steps,
                         MlirOperation block) {
  MlirValue buffer = tk_operand(load, 0);
  if (!tk_is_flat(buffer) || tk_defined_inside(buffer, block) ||
      !is_from_indices(arena, tk_operand(load, 1), steps) ||
      !tk_depends_on(arena, tk_operand(load, 1), tk_loop_index(block)))
    return false;
  bool is_held = false;
  tk_touches touches = tk_touches_in(arena, steps);
  TK_EACH (touch, touches) {
    if (touch.op.ptr != load.ptr && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(buffer)))
      return false;
    is_held |= touch.writes && !tk_defined_inside(touch.memref, block);
  }
  for (MlirOperation op = tk_parent(load); op.ptr != tk_parent(steps).ptr; op = tk_parent(op)) {
    bool is_guard = tk_is_plain_if(op) && is_from_indices(arena, tk_operand(op, 0), steps);
    if (!is_guard &&
        !(tk_is_tile_loop(op) && tk_depends_on(arena, tk_operand(load, 1), tk_loop_index(op))))
      return false;
    is_held |= is_guard;
  }
  return is_held;
}

// Opens copies of the loops and guards around `op`, as far out as `steps`.
static void reopen(tk_builder *b, MlirOperation op, MlirOperation steps, tk_map *map,
                   tk_ops *made) {
  MlirOperation around = tk_parent(op);
  if (around.ptr != steps.ptr) reopen(b, around, steps, map, made);
  if (tk_is(around, "scf.if")) {
    scf_if(b, tk_recompute(b, tk_operand(around, 0), steps, map), (tk_types){0});
    return;
  }
  MlirOperation copy = tk_for(b, tk_loop_extent(b, around), tk_kind(around));
  tk_map_value(b, map, tk_loop_index(around), tk_loop_index(copy));
  TK_PUSH(b->arena, *made, copy);
}

static void move_ahead(tk_builder *b, MlirOperation load, tk_ops tile) {
  MlirOperation steps = TK_AT(tile, 0);
  tk_move_before(b, steps);
  MlirValue cells = tk_allocate_for_tile(b, tk_type(tk_result(load, 0)), tile);
  tk_map map = {0};
  tk_ops copy = {0};
  reopen(b, load, steps, &map, &copy);
  MlirValue value = tk_recompute(b, tk_result(load, 0), steps, &map);
  memref_store(b, value, cells, TK_VALUES(tk_place_in_tile(b, copy)));
  tk_move_before(b, load);
  tk_replace(b, load, TK_VALUES(memref_load(b, cells, TK_VALUES(tk_place_in_tile(b, tile)))));
}

static bool is_serial_loop(MlirOperation op) {
  return tk_kind(op) == TK_SERIAL || tk_is(op, "scf.for") || tk_is(op, "scf.while");
}

// A tile in a loop has the loop's other iterations to overlap with, or is a product's.
static bool is_straight(MlirOperation steps, MlirOperation block) {
  return tk_kind(steps) == TK_UNROLL && tk_find_around(steps, tk_is_thread_loop).ptr &&
         !tk_contains(block, tk_find_around(steps, is_serial_loop)) &&
         !tk_find(steps, tk_needs_block).ptr;
}

static bool load_ahead(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend == TK_CPU) return true;
  tk_ops loads = tk_collect(b->arena, function, "memref.load");
  tk_map bytes_ahead = {0};
  TK_EACH (load, loads) {
    MlirOperation block = tk_find_around(load, tk_is_block_loop);
    tk_ops tile = block.ptr ? tk_tile_around(b->arena, load, block) : (tk_ops){0};
    if (tile.count == 0 || !is_straight(TK_AT(tile, 0), block) ||
        !is_held_back(b->arena, load, TK_AT(tile, 0), block))
      continue;
    int64_t *bytes = tk_map_get(&bytes_ahead, TK_AT(tile, 0).ptr);
    if (!bytes)
      tk_map_put(b->arena, &bytes_ahead, TK_AT(tile, 0).ptr, bytes = TK_NEW(b->arena, int64_t, 1));
    int64_t each = tk_max(tk_byte_size(tk_type(tk_result(load, 0))), 2);
    *bytes = tk_saturating_add(*bytes, tk_saturating_mul(tk_tile_size(tile), each));
    if (*bytes <= MOST_BYTES && tk_tile_size(tile) <= MOST_BYTES / 8) move_ahead(b, load, tile);
  }
  if (bytes_ahead.count) tk_erase_dead(b, function);
  return true;
}

const tk_pass tk_load_ahead_pass = {
    .name = "tk-load-ahead",
    .summary = "Issue all the loads of a thread's unrolled steps before the first is needed",
    .on_function = load_ahead};
