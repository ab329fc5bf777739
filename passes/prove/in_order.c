#include "passes/prove/in_order.h"

#include "dialect/matrix.h"
#include "passes/analysis/values.h"

static bool uses_storage_from_outside(tk_arena *arena, MlirOperation op, const char *space) {
  tk_touches touches = tk_touches_in(arena, op);
  TK_EACH (touch, touches) {
    MlirValue buffer = tk_root_buffer(touch.memref);
    if (tk_is_alloc_in(tk_definer(buffer), space) && !tk_defined_inside(buffer, op)) return true;
  }
  return false;
}

static bool makes_threads_meet(MlirOperation op) {
  return tk_is_collective(op) || tk_is_warp_op(op) ||
         (tk_is_thread_loop(op) && tk_sole_effect(mlirOperationGetBlock(op)).ptr != op.ptr);
}

bool tk_can_run_in_order(tk_arena *arena, MlirOperation loop) {
  if (!tk_is_thread_loop(loop)) return true;
  TK_EACH_OP (op, tk_body(loop))
    if (tk_find(op, makes_threads_meet).ptr ||
        (!tk_is_thread_loop(op) && tk_find(op, tk_is_thread_loop).ptr))
      return false;
  return !uses_storage_from_outside(arena, loop, "local");
}

// A branch further in would keep the loops around it from forming one grid.
static MlirOperation nest_of(MlirOperation loop) {
  for (MlirOperation outer = loop; outer.ptr; outer = tk_parent(outer))
    if (tk_is_unordered_loop(outer)) loop = outer;
  return loop;
}

// A stage has one name, and storage on the chip belongs to one nest.
bool tk_can_choose_order(tk_arena *arena, MlirOperation loop) {
  MlirOperation nest = nest_of(loop);
  return tk_can_run_in_order(arena, loop) && tk_collect(arena, nest, "tk.compute").count == 0 &&
         !uses_storage_from_outside(arena, nest, "shared") &&
         !uses_storage_from_outside(arena, nest, "local");
}

static void choose_for_nest(tk_builder *b, MlirOperation nest, tk_order_choices choices) {
  MlirValue is_safe = {0};
  tk_move_before(b, nest);
  TK_EACH (choice, choices) is_safe = tk_and(b, is_safe, choice.is_safe);
  MlirOperation branch = scf_guard(b, nest, is_safe);
  scf_else(b, branch);
  tk_map map = {0};
  tk_clone(b, nest, &map);
  tk_ops loops = tk_collect(b->arena, branch, "tk.for");  // the nest's, and then their copies
  for (int i = 0; i < loops.count / 2; i++)
    TK_EACH (choice, choices)
      if (choice.loop.ptr == TK_AT(loops, i).ptr)
        tk_set_kind(TK_AT(loops, loops.count / 2 + i), TK_SERIAL);
  TK_EACH (choice, choices) tk_set(choice.loop, TK_NO_RACES, mlirUnitAttrGet(b->context));
}

void tk_choose_orders(tk_builder *b, tk_order_choices choices) {
  for (int first = 0, end = 0; first < choices.count; first = end) {
    MlirOperation nest = nest_of(TK_AT(choices, first).loop);
    while (end < choices.count && tk_contains(nest, TK_AT(choices, end).loop)) end++;
    choose_for_nest(b, nest, (tk_order_choices){&TK_AT(choices, first), end - first, 0});
  }
}
