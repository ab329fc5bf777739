// At a tensor's edge, each row of a CPU's tile is stored under a guard, and perhaps in pieces. One
// copy of that code serves all the rows, if their values go through memory.
//   tk.for %r in 6 unroll { if %i + %r < %m { C[%i + %r, ...] = %tile[%r, ...] } }
//     =>  %copy = %tile;  tk.for %r in min(6, %m - %i) { C[%i + %r, ...] = %copy[%r, ...] }
// The tile itself is still indexed by constants alone, and so stays in registers. Only a long
// reduction hides the cost of the copy. Expects peeled loops over flat buffers.
#include "base/integers.h"
#include "passes/analysis/values.h"
#include "passes/loops/guards.h"
#include "passes/passes.h"

enum { FEWEST_ROWS = 3 };
// A store and a load for each register take about as long as two steps of the tile's reduction.
enum { FEWEST_STEPS = 64 };

static bool is_unrolled_loop(MlirOperation op) { return tk_kind(op) == TK_UNROLL; }

static bool has_edge_among_rows(tk_arena *arena, MlirOperation loop) {
  MlirOperation guard = tk_sole_effect(tk_body(loop));
  tk_linear margin;
  return guard.ptr && tk_guard_margin(arena, guard, &margin) && margin.terms.count > 1 &&
         tk_falls_with(arena, margin, loop);
}

// Lanes that lie apart are moved for several rows at once, which must then stand side by side.
static bool has_adjacent_lanes(tk_arena *arena, MlirValue index, MlirOperation lanes) {
  tk_linear form = tk_linear_of(arena, index);
  TK_EACH (term, form.terms)
    if (tk_same(term.value, tk_loop_index(lanes))
            ? term.coefficient != 1
            : tk_depends_on(arena, term.value, tk_loop_index(lanes)))
      return false;
  return true;
}

// Finds the loads of rows from the thread's own storage. False if the loop must stay as it is.
static bool find_tile_loads(tk_arena *arena, MlirOperation loop, tk_ops *loads) {
  tk_ops ops = tk_collect(arena, loop, NULL);
  TK_EACH (op, ops) {
    tk_access access = tk_access_of(op);
    if (!access.memref.ptr) continue;
    if (!tk_is_flat(access.memref)) return false;
    MlirValue index = tk_operand(op, access.first_index);
    MlirOperation lanes = tk_find_around(op, tk_is_vectorized_loop);
    if (lanes.ptr && !has_adjacent_lanes(arena, index, lanes)) return false;
    if (!tk_is_alloc_in(tk_definer(access.memref), "local") ||
        tk_defined_inside(access.memref, loop))
      continue;
    if (access.writes) return false;
    if (!tk_depends_on(arena, index, tk_loop_index(loop))) continue;
    if (!lanes.ptr || tk_operand_count(tk_definer(access.memref)) ||
        tk_static_extent(access.memref, 0) % tk_static_trips(lanes))
      return false;
    TK_PUSH(arena, *loads, op);
  }
  return true;
}

// A variant for K >= 65 steps through K, or through blocks of it, which are at least as long.
static int64_t usual_trips(tk_arena *arena, MlirOperation loop) {
  int64_t trips = tk_static_trips(loop);
  if (trips > 0 || tk_operand_count(loop) == 0) return tk_max(trips, 1);
  trips = 1;
  tk_linear test;
  for (MlirOperation inner = loop, outer; (outer = tk_parent(inner)).ptr; inner = outer)
    if (tk_is(outer, "scf.if") && mlirOperationGetBlock(inner).ptr != tk_body(outer).ptr &&
        tk_inequality_of(arena, tk_operand(outer, 0), &test) && test.terms.count == 1 &&
        TK_AT(test.terms, 0).coefficient == -1 &&
        tk_depends_on(arena, tk_operand(loop, 0), TK_AT(test.terms, 0).value))
      trips = tk_max(trips, test.constant);
  return trips;
}

static bool is_cheap_to_copy(tk_arena *arena, MlirValue tile, const tk_baseline *baseline) {
  if (tk_byte_size(tk_type(tile)) > (int64_t)baseline->vector_registers * baseline->vector_bytes)
    return false;
  tk_ops users = tk_users(arena, tile);
  TK_EACH (user, users) {
    int64_t steps = 1;
    for (MlirOperation op = tk_parent(user); !tk_defined_inside(tile, op); op = tk_parent(op))
      if (tk_kind(op) == TK_SERIAL) steps = tk_saturating_mul(steps, usual_trips(arena, op));
    if (tk_access_of(user).writes && steps >= FEWEST_STEPS) return true;
  }
  return false;
}

static MlirValue copy_tile(tk_builder *b, MlirOperation before, MlirValue tile, int64_t lanes) {
  int64_t size = tk_static_extent(tile, 0);
  tk_move_before(b, before);
  MlirValue copy = tk_result(tk_clone(b, tk_definer(tile), &(tk_map){0}), 0);
  MlirValue vector = tk_loop_index(tk_for(b, arith_index(b, size / lanes), TK_UNROLL));
  MlirValue start = index_mul(b, vector, arith_index(b, lanes));
  MlirValue lane = tk_loop_index(tk_for(b, arith_index(b, lanes), TK_VECTORIZE));
  tk_values place = TK_VALUES(index_add(b, start, lane));
  memref_store(b, memref_load(b, tile, place), copy, place);
  return copy;
}

static void roll(tk_run *run, MlirOperation loop) {
  tk_builder *b = &run->builder;
  tk_ops loads = {0};
  if (tk_static_trips(loop) < FEWEST_ROWS ||
      tk_find_around(tk_parent(loop), is_unrolled_loop).ptr ||
      tk_find_around(loop, tk_is_vectorized_loop).ptr || tk_find(loop, tk_needs_block).ptr ||
      !has_edge_among_rows(b->arena, loop) || !find_tile_loads(b->arena, loop, &loads) ||
      loads.count == 0)
    return;
  tk_values tiles = {0}, copies = {0};
  TK_EACH (load, loads)
    if (!is_cheap_to_copy(b->arena, tk_operand(load, 0), run->target.baseline)) return;
  TK_EACH (load, loads) {
    MlirValue tile = tk_operand(load, 0);
    if (tk_position(tiles, tile) < 0) {
      int64_t lanes = tk_static_trips(tk_find_around(load, tk_is_vectorized_loop));
      TK_PUSH(b->arena, tiles, tile);
      TK_PUSH(b->arena, copies, copy_tile(b, loop, tile, lanes));
    }
    mlirOperationSetOperand(load, 0, TK_AT(copies, tk_position(tiles, tile)));
  }
  tk_set_kind(loop, TK_SERIAL);
  tk_stop_early(b, loop);
}

static bool roll_edges(tk_run *run, MlirOperation function) {
  if (run->target.backend != TK_CPU) return true;
  tk_ops loops = tk_collect(run->builder.arena, function, "tk.for");
  TK_EACH (loop, loops)
    if (is_unrolled_loop(loop)) roll(run, loop);
  return true;
}

const tk_pass tk_roll_edges_pass = {.name = "tk-roll-edges",
                                    .summary =
                                        "Store the rows of a CPU's tile at an edge by one loop",
                                    .on_function = roll_edges};
