#include "passes/tiles/main_loops.h"

#include "passes/analysis/values.h"

// Division may move too: in tk it never traps.
static void hoist_invariants(tk_arena *arena, MlirOperation loop) {
  tk_ops ops = tk_collect(arena, loop, NULL);
  TK_EACH (op, ops) {
    bool can_leave = tk_host_computes(op) || tk_is(op, "gpu.thread_id");
    for (int i = 0; i < tk_operand_count(op); i++)
      can_leave = can_leave && !tk_defined_inside(tk_operand(op, i), loop);
    if (can_leave) mlirOperationMoveBefore(op, loop);
  }
}

tk_ops tk_open_main_loops(tk_builder *b, MlirOperation kernel) {
  tk_ops loops = tk_collect_inside_out(b->arena, kernel, "scf.for"), found = {0};
  TK_EACH (loop, loops) {
    bool awaits = false;
    TK_EACH_OP (op, tk_body(loop)) awaits |= tk_is(op, "tk.await");
    if (!awaits) continue;
    hoist_invariants(b->arena, loop);
    TK_PUSH(b->arena, found, loop);
  }
  return found;
}
