// Keeps in a thread's registers what it would load or compute again in a later phase of its block.
// So a softmax loads its row once, and takes each exp once. With 4 elements for each thread:
//
//   threads { lanes { %e = exp(X[4t + l] - m);  sum += %e } }
//   threads { lanes { Y[4t + l] = exp(X[4t + l] - m) / s } }
//     =>  %K = tk.alloc local : memref<4xf32>
//         threads { lanes { %e = exp(X[4t + l] - m);  K[l] = %e;  sum += %e } }
//         threads { lanes { Y[4t + l] = K[l] / s } }
//
// Expects flat buffers and bound nests whose temporaries are not yet placed.
#include "passes/gpu/block.h"
#include "passes/gpu/numbering.h"
#include "passes/loops/guards.h"
#include "passes/passes.h"

enum { MOST_KEPT = 128 };  // values in all: half of the registers that a thread can have

// An op whose result differs from element to element.
typedef struct {
  MlirOperation op, phase;
  const tk_number *number;
  tk_numbers context;
  MlirValue cells;  // that keep its results; null if none do
} site;
typedef TK_LIST(site) sites;

// --- Tiles ---------------------------------------------------------------------------------------

// Outermost first.
static tk_ops tile_around(tk_arena *arena, MlirOperation op, MlirOperation block) {
  MlirOperation around = tk_parent(op);
  if (around.ptr == block.ptr) return (tk_ops){0};
  tk_ops loops = tile_around(arena, around, block);
  if (tk_is_tile_loop(around)) TK_PUSH(arena, loops, around);
  return loops;
}

static int64_t size_of(tk_ops tile) {
  int64_t size = 1;
  TK_EACH (loop, tile) size = tk_saturating_mul(size, tk_static_trips(loop));
  return size;
}

static MlirValue place_in(tk_builder *b, tk_ops tile) {
  MlirValue place = arith_index(b, 0);
  TK_EACH (loop, tile) {
    place = index_mul(b, place, arith_index(b, tk_static_trips(loop)));
    place = index_add(b, place, tk_loop_index(loop));
  }
  return place;
}

static MlirValue allocate_cells(tk_builder *b, MlirOperation block, MlirValue like, tk_ops tile) {
  tk_move_to_start(b, tk_body(block));
  return tk_alloc(b, "local", tk_type(like), TK_VALUES(arith_index(b, size_of(tile))));
}

// --- Keeping -------------------------------------------------------------------------------------

static bool can_be_kept(tk_arena *arena, MlirOperation op) {
  if (tk_result_count(op) != 1 || mlirTypeIsAShaped(tk_type(tk_result(op, 0))) ||
      tk_is_index(tk_result(op, 0)) || tk_bit_width(tk_type(tk_result(op, 0))) < 8)
    return false;
  if (!tk_is(op, "scf.if")) return tk_is(op, "memref.load") || tk_has_no_effects(op);
  tk_ops inner = tk_collect(arena, op, NULL);
  TK_EACH (own, inner)
    if (!tk_is(own, "memref.load") && !tk_is(own, "scf.if") && !tk_has_no_effects(own))
      return false;
  return true;
}

static void find_sites(tk_numbering *n, MlirOperation holder, sites *found) {
  TK_EACH_OP (op, tk_body(holder)) {
    if (tk_is_thread_loop(op) || tk_is_tile_loop(op) || tk_is_plain_if(op)) {
      find_sites(n, op, found);
    } else if (can_be_kept(n->arena, op)) {
      const tk_number *number = tk_value_number(n, tk_result(op, 0));
      if (number->is_loaded && number->varies)
        TK_PUSH(n->arena, *found,
                (site){op, tk_ancestor_in(tk_body(n->block), op), number, tk_context_of(n, op)});
    }
  }
}

static site *find_origin(sites all, const site *later) {
  for (site *s = all.items; s->phase.ptr != later->phase.ptr; s++)
    if (s->number == later->number && tk_is_implied(s->context, later->context)) return s;
  return NULL;
}

// From the last op to the first, so that of `exp(x - m)` just the exp is kept, and the rest dies.
static bool keep_repeats(tk_builder *b, MlirOperation block, sites all) {
  int64_t room = MOST_KEPT;
  for (int i = all.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(all, i).op;
    if (!tk_is_used(tk_result(op, 0))) {
      tk_erase(b, op);
      continue;
    }
    site *origin = find_origin(all, &TK_AT(all, i));
    tk_ops tile = origin ? tile_around(b->arena, origin->op, block) : (tk_ops){0};
    if (!origin || (!origin->cells.ptr && size_of(tile) > room)) continue;
    if (!origin->cells.ptr) {
      room -= size_of(tile);
      origin->cells = allocate_cells(b, block, tk_result(op, 0), tile);
      tk_move_after(b, origin->op);
      memref_store(b, tk_result(origin->op, 0), origin->cells, TK_VALUES(place_in(b, tile)));
    }
    tile.items =
        tile_around(b->arena, op, block).items;  // which starts with loops of the same kinds
    tk_move_before(b, op);
    tk_replace(b, op, TK_VALUES(memref_load(b, origin->cells, TK_VALUES(place_in(b, tile)))));
  }
  return room < MOST_KEPT;
}

static void erase_unread_temporaries(tk_builder *b, MlirOperation block) {
  TK_EACH_OP (alloc, tk_body(block)) {
    if (!tk_is(alloc, "tk.alloc")) continue;
    tk_ops users = tk_users(b->arena, tk_result(alloc, 0));
    bool is_read = false;
    TK_EACH (user, users)
      is_read |= !tk_is(user, "memref.store") || tk_parent(user).ptr == block.ptr;
    if (is_read) continue;
    TK_EACH (user, users) tk_erase(b, user);
    tk_erase(b, alloc);
  }
}

// --- Tails ---------------------------------------------------------------------------------------
//
// In a row that may end early, each step of the tile stands under a guard of its own, and no later
// compiler moves code from one to another.

static bool is_written_in(tk_arena *arena, MlirValue buffer, MlirOperation op) {
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches)
    if (touch.writes && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(buffer))) return true;
  return false;
}

// What is the same for the whole row, such as rsqrt(variance), is computed ahead of the tile.
static void hoist_from(tk_arena *arena, MlirOperation tile) {
  tk_ops ops = tk_collect(arena, tile, NULL);
  TK_EACH (op, ops) {
    bool moves =
        tk_is(op, "memref.load")
            ? tk_is_local(tk_operand(op, 0)) && tk_has(tk_definer(tk_operand(op, 0)), TK_UNIFORM) &&
                  !is_written_in(arena, tk_operand(op, 0), tile)
            : tk_starts_with(tk_name(op), "arith.") || tk_starts_with(tk_name(op), "math.");
    for (int i = 0; moves && i < tk_operand_count(op); i++)
      moves = !tk_defined_inside(tk_operand(op, i), tile);
    if (moves) mlirOperationMoveBefore(op, tile);
  }
}

static bool is_from_indices(tk_arena *arena, MlirValue value, MlirOperation tile) {
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources)
    if (tk_definer(source).ptr && tk_contains(tile, tk_definer(source)) &&
        !tk_host_computes(tk_definer(source)))
      return false;
  return true;
}

// Whether the load stands under a guard, and reads a part of a tensor that is this block's own.
static bool is_streamed(tk_arena *arena, MlirOperation load, MlirOperation tile,
                        MlirOperation block) {
  MlirValue buffer = tk_operand(load, 0), index = tk_operand(load, 1);
  if (tk_defined_inside(buffer, block) || is_written_in(arena, buffer, tile) ||
      !is_from_indices(arena, index, tile) || !tk_depends_on(arena, index, tk_loop_index(tile)) ||
      !tk_depends_on(arena, index, tk_loop_index(block)))
    return false;
  bool is_guarded = false;
  for (MlirOperation op = tk_parent(load); op.ptr != tile.ptr; op = tk_parent(op)) {
    if (tk_is_tile_loop(op)) continue;
    if (!tk_is_plain_if(op) || !is_from_indices(arena, tk_operand(op, 0), tile)) return false;
    is_guarded = true;
  }
  return is_guarded;
}

// Opens copies of the loops and guards around `op`, as far out as `tile`.
static void reopen(tk_builder *b, MlirOperation op, MlirOperation tile, tk_map *map, tk_ops *made) {
  MlirOperation around = tk_parent(op);
  if (around.ptr != tile.ptr) reopen(b, around, tile, map, made);
  if (tk_is(around, "scf.if")) {
    scf_if(b, tk_recompute(b, tk_operand(around, 0), tile, map), (tk_types){0});
    return;
  }
  TK_PUSH(b->arena, *made, tk_for(b, tk_loop_extent(b, around), tk_kind(around)));
  tk_map_value(b, map, tk_loop_index(around), tk_loop_index(TK_AT(*made, made->count - 1)));
}

// All of a thread's loads are then in flight before it waits for the first.
static void load_ahead(tk_builder *b, MlirOperation load, MlirOperation block) {
  tk_ops tile = tile_around(b->arena, load, block), copy = {0};
  if (tile.count == 0 || tk_kind(TK_AT(tile, 0)) != TK_UNROLL || size_of(tile) > MOST_KEPT ||
      !is_streamed(b->arena, load, TK_AT(tile, 0), block))
    return;
  MlirValue cells = allocate_cells(b, block, tk_result(load, 0), tile);
  tk_map map = {0};
  tk_move_before(b, TK_AT(tile, 0));
  reopen(b, load, TK_AT(tile, 0), &map, &copy);
  MlirValue value = tk_recompute(b, tk_result(load, 0), TK_AT(tile, 0), &map);
  memref_store(b, value, cells, TK_VALUES(place_in(b, copy)));
  tk_move_before(b, load);
  tk_replace(b, load, TK_VALUES(memref_load(b, cells, TK_VALUES(place_in(b, tile)))));
}

static bool is_serial_loop(MlirOperation op) { return tk_kind(op) == TK_SERIAL; }

static void prepare_tails(tk_builder *b, MlirOperation block) {
  tk_ops ops = tk_collect(b->arena, block, NULL);
  TK_EACH (op, ops)
    if (tk_is_tile_loop(op) && tile_around(b->arena, op, block).count == 0)
      hoist_from(b->arena, op);
  TK_EACH (op, ops)
    if (!tk_contains(block, tk_find_around(op, is_serial_loop)) && tk_is(op, "memref.load"))
      load_ahead(b, op, block);
  // Where there are lanes, --tk-align-accesses knows better which guards are worth a copy.
  ops = tk_collect(b->arena, block, "arith.cmpi");
  TK_EACH (test, ops)
    if (!tk_find(block, tk_is_vectorized_loop).ptr)
      tk_set(test, TK_SETTLED, mlirUnitAttrGet(b->context));
}

// --- The pass ------------------------------------------------------------------------------------

static bool has_phases(MlirOperation loop) {
  int phases = 0;
  TK_EACH_OP (op, tk_body(loop)) phases += tk_find(op, tk_is_thread_loop).ptr != NULL;
  return phases > 1;
}

static bool keep_in_registers(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (run->target.backend == TK_CPU) return true;
  tk_ops loops = tk_collect(b->arena, function, "tk.for"), blocks = {0};
  tk_block_shape shape;
  TK_EACH (loop, loops)
    if (tk_is_block_loop(loop) && has_phases(loop) && tk_has_fixed_threads(run, loop, &shape))
      TK_PUSH(b->arena, blocks, loop);
  TK_EACH (block, blocks) {
    sites all = {0};
    find_sites(&(tk_numbering){b->arena, block}, block, &all);
    if (!keep_repeats(b, block, all)) continue;
    erase_unread_temporaries(b, block);
    prepare_tails(b, block);
    tk_erase_dead(b, block);
  }
  return true;
}

const tk_pass tk_keep_in_registers_pass = {
    .name = "tk-keep-in-registers",
    .summary = "Keep in registers what a thread would load or compute again in a later phase",
    .on_function = keep_in_registers};
