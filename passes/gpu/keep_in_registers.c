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
#include "passes/gpu/thread_tiles.h"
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
    tk_ops tile = origin ? tk_tile_around(b->arena, origin->op, block) : (tk_ops){0};
    if (!origin || (!origin->cells.ptr && tk_tile_size(tile) > room)) continue;
    if (!origin->cells.ptr) {
      room -= tk_tile_size(tile);
      tk_move_to_start(b, tk_body(block));
      origin->cells = tk_allocate_for_tile(b, tk_type(tk_result(op, 0)), tile);
      tk_move_after(b, origin->op);
      memref_store(b, tk_result(origin->op, 0), origin->cells,
                   TK_VALUES(tk_place_in_tile(b, tile)));
    }
    // Its own tile starts with loops like the origin's, and may have more inside them.
    tile.items = tk_tile_around(b->arena, op, block).items;
    tk_move_before(b, op);
    tk_replace(b, op,
               TK_VALUES(memref_load(b, origin->cells, TK_VALUES(tk_place_in_tile(b, tile)))));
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

// What is the same for the whole row, such as rsqrt(variance), is computed ahead of the tile.
static void hoist_from(tk_arena *arena, MlirOperation tile) {
  tk_ops ops = tk_collect(arena, tile, NULL);
  TK_EACH (op, ops) {
    bool moves =
        tk_is(op, "memref.load")
            ? tk_is_local(tk_operand(op, 0)) && tk_has(tk_definer(tk_operand(op, 0)), TK_UNIFORM) &&
                  !tk_is_written_in(arena, tile, tk_operand(op, 0))
            : tk_starts_with(tk_name(op), "arith.") || tk_starts_with(tk_name(op), "math.");
    for (int i = 0; moves && i < tk_operand_count(op); i++)
      moves = !tk_defined_inside(tk_operand(op, i), tile);
    if (moves) mlirOperationMoveBefore(op, tile);
  }
}

static void hoist_row_values(tk_builder *b, MlirOperation block) {
  tk_ops ops = tk_collect(b->arena, block, NULL);
  TK_EACH (op, ops)
    if (tk_is_tile_loop(op) && tk_tile_around(b->arena, op, block).count == 0)
      hoist_from(b->arena, op);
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
    hoist_row_values(b, block);
    tk_erase_dead(b, block);
  }
  return true;
}

const tk_pass tk_keep_in_registers_pass = {
    .name = "tk-keep-in-registers",
    .summary = "Keep in registers what a thread would load or compute again in a later phase",
    .on_function = keep_in_registers};
