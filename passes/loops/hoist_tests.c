// Tests an index once for a loop that does not change it, as a token is for its row of a table.
//   tk.for %d in %n { %t = load %I[%i];  %ok = tk.expect %t < %v;  ... }
//     =>  if %n > 0 { %t = load %I[%i];  %ok = tk.expect %t < %v;  tk.for %d in %n { ... } }
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

// A read of a buffer that the loop does not write gives the same in every iteration.
static bool is_movable(tk_touches touches, MlirOperation op) {
  if (!tk_is(op, "memref.load"))
    return tk_is_expectation(op) || (!tk_region_count(op) && tk_has_no_effects(op));
  TK_EACH (touch, touches)
    if (touch.writes && tk_same(tk_root_buffer(touch.memref), tk_root_buffer(tk_operand(op, 0))))
      return false;
  return true;
}

// The ops of the body that are the same in every iteration, in order; none unless a test is.
static tk_ops invariants_with_test(tk_arena *arena, MlirOperation loop) {
  tk_touches touches = tk_touches_in(arena, loop);
  tk_map is_invariant = {0};
  tk_ops found = {0};
  bool has_test = false;
  TK_EACH_OP (op, tk_body(loop)) {
    bool is_same = tk_result_count(op) && is_movable(touches, op);
    for (int i = 0; is_same && i < tk_operand_count(op); i++) {
      MlirValue input = tk_operand(op, i);
      is_same = !tk_defined_inside(input, loop) ||
                (tk_definer(input).ptr && tk_map_get(&is_invariant, tk_definer(input).ptr));
    }
    if (!is_same) continue;
    tk_map_put(arena, &is_invariant, op.ptr, op.ptr);
    TK_PUSH(arena, found, op);
    has_test |= tk_is_expectation(op);
  }
  return has_test ? found : (tk_ops){0};
}

static void hoist_from(tk_builder *b, MlirOperation loop) {
  tk_ops ops = invariants_with_test(b->arena, loop);
  if (ops.count == 0) return;
  tk_move_before(b, loop);
  MlirValue extent = tk_loop_extent(b, loop);
  if (tk_range_of(extent).low <= 0) scf_guard(b, loop, arith_cmpi_int(b, TK_SGT, extent, 0));
  TK_EACH (op, ops) mlirOperationMoveBefore(op, loop);
}

// Past a barrier, a load may see what another thread wrote before the loop.
static bool holds_loads_back(MlirOperation op) {
  return tk_is_concurrent_loop(op) || tk_needs_block(op);
}

static bool hoist_tests(tk_run *run, MlirOperation function) {
  if (!tk_find(function, tk_is_expectation).ptr) return true;
  tk_ops loops = tk_collect_inside_out(run->builder.arena, function, "tk.for");
  TK_EACH (loop, loops)
    if (!tk_find(loop, holds_loads_back).ptr) hoist_from(&run->builder, loop);
  return true;
}

const tk_pass tk_hoist_tests_pass = {.name = "tk-hoist-tests",
                                     .summary =
                                         "Test an index once for a loop that does not change it",
                                     .on_function = hoist_tests};
