#include "passes/loops/lanes/dead_lanes.h"

enum { MOST_WORK = 8 };  // loads and operations on data

static bool is_masked_load(MlirOperation op) {
  return tk_is(op, "vector.maskedload") || tk_is(op, "vector.gather");
}

bool tk_can_run_without_lanes(tk_arena *arena, MlirOperation branch) {
  int work = 0;
  tk_ops ops = tk_collect(arena, branch, NULL);
  TK_EACH (op, ops) {
    if (tk_is(op, "scf.if") || tk_is(op, "scf.yield") || tk_is(op, "arith.constant")) continue;
    bool is_pure = tk_has_no_effects(op) && !tk_region_count(op) && tk_result_count(op);
    if (!is_masked_load(op) && (!is_pure || tk_starts_with(tk_name(op), "math."))) return false;
    MlirType type = tk_scalar_type(tk_type(tk_result(op, 0)));
    work += !mlirTypeIsAIndex(type) && tk_bit_width(type) > 1;
  }
  return work <= MOST_WORK;
}

bool tk_fill_dead_lanes(tk_builder *b, MlirValue loaded, MlirValue filler) {
  MlirOperation load = tk_definer(loaded), splat = tk_definer(filler);
  if (!is_masked_load(load) || tk_is_used(loaded) || !tk_is(splat, "vector.broadcast"))
    return false;
  MlirOperation scalar = tk_definer(tk_operand(splat, 0));
  if (!tk_is(scalar, "arith.constant")) return false;
  tk_builder early = *b;
  tk_map map = {0};
  tk_move_before(&early, load);
  tk_clone(&early, scalar, &map);
  MlirValue copy = tk_result(tk_clone(&early, splat, &map), 0);
  tk_unset(load, TK_ANY_FILLER);
  mlirOperationSetOperand(load, tk_operand_count(load) - 1, copy);
  return true;
}
