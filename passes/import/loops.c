// Imports nests of scf.parallel and scf.for, which is what affine loops have become. A nest turns
// into stages if it can. Otherwise its loops stay, and those that may run at once become tk.for
// parallel.
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/import/import.h"
#include "passes/math/accumulators.h"

// Marks the outermost scf.for of what was an scf.parallel with reductions.
#define REDUCES "reduces"

static MlirValue inline_reduction(tk_builder *b, MlirBlock combiner, MlirValue x, MlirValue y) {
  tk_map map = {0};
  tk_map_value(b, &map, tk_argument(combiner, 0), x);
  tk_map_value(b, &map, tk_argument(combiner, 1), y);
  tk_values combined = tk_clone_block(b, combiner, &map);
  return TK_AT(combined, 0);
}

// The operands of an scf.parallel are its lower bounds, upper bounds, steps and initial values.
static void split_parallel(tk_builder *b, MlirOperation op) {
  int count = tk_argument_count(tk_body(op));
  tk_values carried = tk_operands(b->arena, op, 3 * count), next = {0};
  tk_ops loops = {0};
  tk_move_before(b, op);
  for (int d = 0; d < count; d++) {
    MlirOperation loop = scf_for(b, tk_operand(op, d), tk_operand(op, count + d),
                                 tk_operand(op, (2 * count) + d), carried);
    if (!carried.count) tk_set(loop, TK_DECLARED_PARALLEL, mlirUnitAttrGet(b->context));
    mlirValueReplaceAllUsesOfWith(tk_argument(tk_body(op), d), tk_loop_index(loop));
    carried = tk_arguments(b->arena, tk_body(loop), 1);
    if (carried.count && d == 0) tk_set(loop, REDUCES, mlirUnitAttrGet(b->context));
    TK_PUSH(b->arena, loops, loop);
  }
  tk_take_block(b, tk_body(op));
  TK_EACH (value, carried)
    TK_PUSH(b->arena, next,
            inline_reduction(b, tk_block(tk_last(op), value_at), value,
                             tk_operand(tk_last(op), value_at)));
  for (int d = count - 1; d >= 0 && next.count; d--) {
    scf_yield(b, next);
    tk_move_after(b, TK_AT(loops, d));
    next = tk_results(b->arena, TK_AT(loops, d));
  }
  tk_replace(b, op, next);
}

void tk_normalize_loop(tk_builder *b, MlirOperation loop) {
  MlirValue from = tk_operand(loop, 0), step = tk_operand(loop, 2), index = tk_loop_index(loop);
  if (tk_is_constant_equal(from, 0) && tk_is_constant_equal(step, 1)) return;
  tk_move_before(b, loop);
  MlirValue span = tk_at_least_zero(b, index_sub(b, tk_operand(loop, 1), from));
  mlirOperationSetOperand(loop, 1, index_ceildiv(b, span, step));
  mlirOperationSetOperand(loop, 0, arith_index(b, 0));
  mlirOperationSetOperand(loop, 2, arith_index(b, 1));
  tk_ops users = tk_users(b->arena, index);
  tk_move_to_start(b, tk_body(loop));
  MlirValue old = index_add(b, from, index_mul(b, index, step));
  TK_EACH (user, users)
    for (int i = 0; i < tk_operand_count(user); i++)
      if (tk_same(tk_operand(user, i), index)) mlirOperationSetOperand(user, i, old);
}

MlirOperation tk_independent_for(tk_builder *b, MlirValue extent) {
  MlirOperation loop = tk_for(b, extent, TK_PARALLEL);
  tk_set(loop, TK_NO_RACES, mlirUnitAttrGet(b->context));
  return loop;
}

static void make_parallel(tk_builder *b, MlirOperation loop) {
  tk_normalize_loop(b, loop);
  tk_move_before(b, loop);
  MlirOperation parallel = tk_independent_for(b, tk_operand(loop, 1));
  mlirValueReplaceAllUsesOfWith(tk_loop_index(loop), tk_loop_index(parallel));
  tk_take_block(b, tk_body(loop));
  tk_erase(b, loop);
}

static bool is_stage(MlirOperation op) { return tk_is(op, "tk.compute"); }

// Stages within a parallel loop would go unscheduled, so none is made there, nor such a loop around
// one. What is in tk's own ops is as its author wants it.
static void import_block(tk_import *in, MlirBlock block, bool may_raise) {
  tk_builder *b = in->b;
  TK_EACH_OP (op, block) {
    if (!tk_starts_with(tk_name(op), "scf.")) continue;
    bool is_loop = tk_is(op, "scf.for") && tk_is_index(tk_loop_index(op));
    if (is_loop && may_raise && tk_raise_nest(in, op)) continue;
    bool is_parallel = is_loop && tk_result_count(op) == 0 && !tk_find(op, is_stage).ptr &&
                       (tk_has(op, TK_DECLARED_PARALLEL) || tk_is_independent_loop(b->arena, op));
    for (int region = 0; region < tk_region_count(op); region++)
      import_block(in, tk_block(op, region), may_raise && !is_parallel);
    if (is_parallel) make_parallel(b, op);
  }
}

void tk_import_loops(tk_import *in) {
  tk_builder *b = in->b;
  tk_ops parallels = tk_collect_inside_out(b->arena, in->function, "scf.parallel");
  TK_EACH (op, parallels) split_parallel(b, op);
  tk_hoist_invariants(b, in->function);
  import_block(in, tk_body(in->function), true);
  tk_ops left = tk_collect(b->arena, in->function, "scf.for");
  TK_EACH (loop, left) {
    if (tk_has(loop, REDUCES)) tk_carry_in_f32(b, loop);
    tk_unset(loop, REDUCES);
    tk_unset(loop, TK_DECLARED_PARALLEL);
  }
}
