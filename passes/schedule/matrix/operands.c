// The stand-ins for a tile's operands. Which lane loads what is not linear, so it is left out until
// the caches have been sized and laid out from these plain loops:
//   for %row, %k { if in bounds { slot = A[first row + %row, first k + %k] } }
#include "base/integers.h"
#include "passes/loops/guards.h"
#include "passes/schedule/hoist.h"
#include "passes/schedule/matrix/tile.h"
#include "passes/schedule/pad_tiles.h"

// It runs on past the end of `loop`, to a whole number of instructions.
static tk_coordinate open_coordinate(tk_builder *b, const tk_loop *loop, int64_t multiple,
                                     int64_t run) {
  int64_t extent = 0;
  tk_is_constant(loop->extent, &extent);
  int64_t runs = tk_ceil_div(extent, multiple) * multiple / run;
  tk_coordinate made = {tk_for(b, arith_index(b, runs), TK_SERIAL)};
  made.within = tk_for(b, arith_index(b, run), TK_SERIAL);
  return made;
}

// Leaves the cursor where the index is one of the loop's.
static MlirValue index_of(tk_builder *b, const tk_loop *loop, tk_coordinate coordinate) {
  MlirValue start =
      index_mul(b, tk_loop_index(coordinate.run), arith_index(b, tk_run_length(coordinate)));
  MlirValue index = index_add(b, start, tk_loop_index(coordinate.within));
  if (!tk_is_constant_equal(loop->extent, tk_full_length(coordinate)))
    scf_if(b, arith_cmpi(b, TK_SLT, index, loop->extent), (tk_types){0});
  return index;
}

static tk_stand_in emit_stand_in(tk_nest *nest, int side) {
  tk_builder *b = nest->b;
  const tk_tile *tile = nest->plan->tile;
  MlirValue factor = tile->product.factors[side];
  MlirValue slot = tk_alloc(b, "local", tk_type(factor), TK_NO_VALUES);
  int64_t step = side ? tile->unit->columns : TK_MMA_ROWS;
  tk_point point = tk_enter_loops(nest, tile->point, (tk_loops){0}, TK_UNGUARDED);
  tk_stand_in made = {open_coordinate(b, tile->sides[side], step, TK_RUN)};
  made.along = open_coordinate(b, tile->depth, tk_instruction_depth(tile),
                               TK_RUN_BYTES / tile->product.bytes);
  point.index[tile->sides[side]->id] = index_of(b, tile->sides[side], made.across);
  point.index[tile->depth->id] = index_of(b, tile->depth, made.along);
  point = tk_enter_loops(nest, point, (tk_loops){0}, TK_GUARDED);

  tk_map map = tk_map_axes(nest, point);
  tk_map_fused_loops(nest, point, &map);
  MlirOperation tail = nest->plan->tail;
  if (tail.ptr)
    scf_if(b, tk_recompute(b, tk_operand(tail, 0), nest->stage.op, &map), (tk_types){0});
  MlirValue element = tk_recompute(b, factor, nest->stage.op, &map);
  made.store = TK_OP(b, "memref.store", TK_VALUES(element, slot));
  return made;
}

// No guard out here depends on the lane, so a warp gets to its tile whole or not at all.
void tk_enter_tile(tk_nest *nest, tk_point from, tk_loops loops) {
  tk_tile *tile = nest->plan->tile;
  loops.count = tk_loop_position(loops, tile->depth);
  tile->point = tk_enter_loops(nest, from, loops, TK_GUARDED);
  tk_cursor start = nest->b->at;
  for (int side = 0; side < 2; side++) {
    tile->operands[side] = emit_stand_in(nest, side);
    nest->b->at = start;
  }
}

const tk_stand_in *tk_operand_loaded_by(const tk_plan *plan, MlirOperation load) {
  for (int side = 0; side < 2 && tk_uses_matrix_unit(plan); side++) {
    const tk_stand_in *operand = &plan->tile->operands[side];
    if (tk_definer(tk_operand(operand->store, 0)).ptr == load.ptr) return operand;
  }
  return NULL;
}

// Results past a side's tail are never written out, so their operands may be anything.
static bool guards_side_only(tk_arena *arena, MlirOperation guard, const tk_stand_in *operand) {
  MlirValue condition = tk_operand(guard, 0);
  return tk_depends_on(arena, condition, tk_loop_index(operand->across.within)) &&
         !tk_depends_on(arena, condition, tk_loop_index(operand->along.within));
}

void tk_move_guards_to_box(tk_builder *b, const tk_stand_in *operand, MlirOperation site,
                           tk_interval *box) {
  MlirOperation load = tk_definer(tk_operand(operand->store, 0));
  tk_ops guards = tk_collect(b->arena, operand->along.within, "scf.if");
  tk_builder at_guard = *b;
  TK_EACH (guard, guards)
    if (tk_contains(guard, operand->store) && (tk_limit_box_by_guard(b, guard, load, site, box) ||
                                               guards_side_only(b->arena, guard, operand)))
      tk_drop_guard(&at_guard, guard);
}
