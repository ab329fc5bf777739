// Leaves every assertion to the host, which alone can fail a call. One that depends on data, in a
// stage, moves to a stage of its own over just the axes that matter, so the first stays pure.
//   compute %Y[%i, %j] { assert ok(%ids[%i]); ... }
//     =>  compute %flag[] reduce max(%i) { ok(%ids[%i]) ? 0 : 1 }
//         assert (tk.read %flag) != 1
//         compute %Y[%i, %j] { ... }
// In other code on the device, one that fails leaves its number in a flag and skips what follows.
#include "dialect/host.h"
#include "dialect/sort.h"
#include "passes/analysis/describe.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/invariants.h"
#include "passes/analysis/values.h"
#include "passes/host/host.h"
#include "passes/import/import.h"
#include "passes/passes.h"

// The assertions of one stage or nest. Each has its position, from 1, as its number.
typedef struct {
  MlirLocation at;
  const char *message;
} failure;
typedef TK_LIST(failure) failures;

static bool is_launch(MlirOperation op) {
  return tk_is(op, "tk.compute") || tk_is_concurrent_loop(op) || tk_is(op, "tk.argsort") ||
         (tk_is(op, "tk.for") && tk_has(op, TK_SCATTER_LOOP));
}
static bool is_on_device(MlirOperation op) { return is_launch(op) || tk_is_unordered_loop(op); }

bool tk_holds_launch(MlirOperation op) { return tk_find(op, is_launch).ptr; }
bool tk_may_run_on_host(MlirOperation op) { return !tk_find_around(op, is_on_device).ptr; }

static failure failure_of(tk_arena *arena, MlirOperation assertion) {
  if (tk_has(assertion, "tk.proof"))  // which has its line already
    return (failure){tk_loc(assertion), tk_string_of(assertion, "msg")};
  return (failure){tk_loc(assertion), tk_format(arena, "%s (at %s)", tk_string_of(assertion, "msg"),
                                                tk_line_of(arena, assertion))};
}

static void assert_as_it_runs(tk_builder *b, MlirValue condition, failure f) {
  b->loc = f.at;
  tk_set(cf_assert(b, condition, f.message), "tk.proof", tk_string_attr(b->context, "run"));
}

static MlirValue read_on_host(tk_builder *b, MlirValue flag) {
  return tk_result(
      tk_host_call(b, TK_HOST_READ, (MlirAttribute){0}, TK_VALUES(flag), tk_element_type(flag)), 0);
}

// `excuse` may be null.
static void report(tk_builder *b, MlirValue number, failures all, MlirValue excuse) {
  TK_EACH (f, all) {
    MlirValue holds = arith_cmpi_int(b, TK_NE, number, f_at + 1);
    assert_as_it_runs(b, excuse.ptr ? tk_binary(b, "arith.ori", holds, excuse) : holds, f);
  }
}

// --- Skipping what follows a failure -------------------------------------------------------------

typedef struct {
  tk_builder *b;
  MlirValue flag;
  bool is_shared;  // among threads
  failures all;
} skipper;

static MlirValue raise_flag(const skipper *s, MlirValue number) {
  return TK_VALUE(s->b, tk_type(number), "memref.atomic_rmw", TK_VALUES(number, s->flag),
                  .attributes =
                      TK_ATTRIBUTES({"kind", tk_i64_attr(s->b->context, TK_ATOMIC_MAXS)}));
}

static MlirValue read_flag(const skipper *s) {
  if (!s->is_shared) return memref_load(s->b, s->flag, TK_NO_VALUES);
  return raise_flag(s, arith_zero(s->b, tk_element_type(s->flag)));
}

static MlirValue no_failure(const skipper *s, MlirValue *number) {
  *number = read_flag(s);
  return arith_cmpi_int(s->b, TK_EQ, *number, 0);
}

// Puts the ops from the cursor to the block's end under a condition. Where that fails, the block
// gives `instead`, or zeros if that is null.
static MlirOperation guard_rest(tk_builder *b, MlirValue condition, MlirValue instead) {
  MlirOperation end = mlirBlockGetTerminator(b->at.block), rest = b->at.before;
  tk_values given = end.ptr ? tk_operands(b->arena, end, 0) : TK_NO_VALUES, otherwise = {0};
  MlirOperation branch = scf_if(b, condition, tk_types_of(b, given));
  while (rest.ptr != end.ptr) {
    MlirOperation next = tk_next(rest);
    tk_take(b, rest);
    rest = next;
  }
  if (!given.count) return branch;
  scf_yield(b, given);
  scf_else(b, branch);
  TK_EACH (value, given)
    TK_PUSH(b->arena, otherwise, instead.ptr ? instead : arith_zero(b, tk_type(value)));
  scf_yield(b, otherwise);
  mlirOperationSetOperands(end, given.count, tk_results(b->arena, branch).items);
  return branch;
}

static void skip_in_block(skipper *s, MlirBlock block, bool gives_number);

static void skip_in_regions(skipper *s, MlirOperation op) {
  for (int region = 0; region < tk_region_count(op); region++) {
    MlirBlock block = tk_block(op, region);
    if (!block.ptr) continue;
    skip_in_block(s, block, false);
    if (tk_is(op, "scf.if") || tk_is_unordered_loop(op)) continue;
    MlirValue number;  // no further iteration runs on what a failed one left
    tk_move_to_start(s->b, block);
    guard_rest(s->b, no_failure(s, &number), (MlirValue){0});
  }
}

static void skip_in_block(skipper *s, MlirBlock block, bool gives_number) {
  tk_builder *b = s->b;
  MlirOperation op = tk_first(block);
  while (op.ptr && !tk_find(op, tk_is_assertion).ptr) op = tk_next(op);
  if (!op.ptr) return;
  MlirValue holds, number;
  bool is_assertion = tk_is_assertion(op);
  skip_in_regions(s, op);
  tk_move_after(b, op);
  if (is_assertion) {
    TK_PUSH(b->arena, s->all, failure_of(b->arena, op));
    number = arith_int(b, tk_element_type(s->flag), s->all.count);
    holds = tk_operand(op, 0);
    tk_erase(b, op);
  } else if (!tk_next(op).ptr) {
    return;
  } else {
    holds = no_failure(s, &number);
  }
  MlirOperation branch = guard_rest(b, holds, gives_number ? number : (MlirValue){0});
  if (is_assertion && !gives_number) {
    scf_else(b, branch);
    if (s->is_shared)
      raise_flag(s, number);
    else
      memref_store(b, number, s->flag, TK_NO_VALUES);
  }
  skip_in_block(s, tk_body(branch), gives_number);
}

// --- Stages --------------------------------------------------------------------------------------

// Whether the ranges of the axes show the condition to hold.
static bool always_holds(tk_arena *arena, const tk_stage *stage, MlirValue condition) {
  tk_linear form;
  if (tk_is_constant_equal(condition, 1)) return true;
  if (!tk_inequality_of(arena, condition, &form)) return false;
  tk_linear least = form;
  TK_EACH (term, form.terms) {
    int axis = tk_axis_number(stage, term.value);
    if (axis < 0 || term.coefficient > 0) continue;
    tk_extent extent = tk_extent_of_axis(arena, stage, axis);
    if (extent.dimension >= 0) return false;
    tk_linear last = extent.value.ptr ? tk_linear_of(arena, extent.value)
                                      : (tk_linear){.constant = extent.constant};
    last.constant--;
    least =
        tk_linear_add(arena, tk_linear_without(arena, least, term.value), term.coefficient, last);
  }
  return tk_range_of_linear(least).low >= 0;
}

// Whether one of the axes that are not `kept` is empty; null if none can be.
static MlirValue is_empty(tk_builder *b, const tk_stage *stage, const bool *kept) {
  MlirValue empty = {0};
  for (int axis = 0; axis < stage->axis_count; axis++) {
    tk_extent extent = tk_extent_of_axis(b->arena, stage, axis);
    if ((kept && kept[axis]) || (!extent.value.ptr && extent.constant > 0)) continue;
    MlirValue none = arith_cmpi_int(b, TK_SLE, tk_emit_extent(b, extent), 0);
    empty = empty.ptr ? tk_binary(b, "arith.ori", empty, none) : none;
  }
  return empty;
}

static bool only_reads(MlirOperation op) {
  return tk_region_count(op) || tk_has_no_effects(op) || tk_is(op, "memref.load") ||
         tk_is(op, "tk.alloc");
}
static bool does_more_than_read(MlirOperation op) { return !only_reads(op); }

static void erase_unused(tk_builder *b, MlirOperation root) {
  tk_ops ops = tk_collect(b->arena, root, NULL);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = TK_AT(ops, i);
    bool is_unused = tk_result_count(op) > 0;
    for (int r = 0; r < tk_result_count(op); r++) is_unused &= !tk_is_used(tk_result(op, r));
    if (is_unused && !tk_find(op, does_more_than_read).ptr) tk_erase(b, op);
  }
}

// Fills `kept`, with the axes that it goes over, and `all`.
static MlirValue emit_check(tk_builder *b, const tk_stage *stage, bool *kept, failures *all) {
  MlirType i32 = tk_integer_type(b, 32);
  tk_map map = {0};
  tk_move_before(b, stage->op);
  MlirOperation copy = tk_clone(b, stage->op, &map);
  tk_move_to_start(b, tk_body(copy));
  MlirValue zero = arith_zero(b, i32);
  mlirOperationSetOperands(tk_last(copy), 1, &zero);
  erase_unused(b, copy);
  tk_move_after_value(b, zero);
  skipper s = {b, tk_alloc(b, NULL, i32, TK_NO_VALUES)};
  skip_in_block(&s, tk_body(copy), true);
  *all = s.all;
  tk_move_after_value(b, s.flag);
  if (tk_is_used(s.flag)) memref_store(b, zero, s.flag, TK_NO_VALUES);
  erase_unused(b, copy);

  tk_move_before(b, copy);
  tk_values axes = tk_arguments(b->arena, tk_body(copy), 0), extents = {0};
  TK_EACH (axis, axes) {
    tk_extent extent = tk_extent_of_axis(b->arena, stage, axis_at);
    kept[axis_at] = tk_is_used(axis) && (extent.value.ptr || extent.constant != 1);
    if (kept[axis_at]) TK_PUSH(b->arena, extents, tk_emit_extent(b, extent));
  }
  MlirValue flag = tk_alloc(b, NULL, i32, TK_NO_VALUES);
  tk_import in = {b, tk_enclosing(copy, "func.func")};
  MlirOperation check = tk_begin_stage(&in, "assert", TK_VALUES(flag), extents);
  if (extents.count) tk_set(check, "reduce", tk_string_attr(b->context, "umax"));
  for (int axis = 0, next = 0; axis < axes.count; axis++)
    if (tk_is_used(TK_AT(axes, axis)))
      mlirValueReplaceAllUsesOfWith(
          TK_AT(axes, axis), kept[axis] ? tk_argument(tk_body(check), next++) : arith_index(b, 0));
  tk_take_block(b, tk_body(copy));
  tk_end_stage(b, check, tk_operands(b->arena, tk_last(copy), 0));
  tk_erase(b, copy);
  return flag;
}

static void check_stage(tk_builder *b, const tk_stage *stage) {
  failures all;
  bool *kept = TK_NEW(b->arena, bool, stage->axis_count);
  MlirValue flag = emit_check(b, stage, kept, &all), empty = is_empty(b, stage, kept);
  MlirValue number = tk_may_run_on_host(tk_parent(stage->op)) ? read_on_host(b, flag)
                                                              : memref_load(b, flag, TK_NO_VALUES);
  report(b, number, all, empty);
}

static void lower_in_stage(tk_builder *b, MlirOperation op) {
  tk_stage stage = tk_stage_of(b->arena, op);
  TK_EACH_OP (inner, tk_body(op)) {
    if (!tk_is_assertion(inner)) continue;
    MlirValue condition = tk_operand(inner, 0);
    if (always_holds(b->arena, &stage, condition)) {
      tk_erase(b, inner);
    } else if (tk_is_known_at_call(b->arena, condition)) {
      tk_map map = {0};
      tk_move_before(b, op);
      condition = tk_recompute(b, condition, op, &map);
      MlirValue empty = is_empty(b, &stage, NULL);
      if (empty.ptr) condition = tk_binary(b, "arith.ori", condition, empty);
      b->loc = tk_loc(inner);
      failure f = failure_of(b->arena, inner);
      if (tk_is_top_level(op))
        cf_assert(b, condition, f.message);
      else
        assert_as_it_runs(b, condition, f);
      tk_erase(b, inner);
    }
  }
  tk_ops all = tk_collect(b->arena, op, "cf.assert"), left = {0};
  TK_EACH (assertion, all)
    if (tk_ancestor_in(tk_body(op), assertion).ptr) TK_PUSH(b->arena, left, assertion);
  if (left.count) check_stage(b, &stage);
  TK_EACH (assertion, left) tk_erase(b, assertion);
  erase_unused(b, op);
}

// --- The rest ------------------------------------------------------------------------------------

// A stage within a nest may not write the nest's flag, so its own checks become assertions there.
static void lower_in_nest(tk_builder *b, MlirOperation nest) {
  tk_ops stages = tk_collect(b->arena, nest, "tk.compute");
  TK_EACH (stage, stages) lower_in_stage(b, stage);
  tk_move_before(b, nest);
  skipper s = {b, tk_alloc(b, NULL, tk_integer_type(b, 32), TK_NO_VALUES), true};
  memref_store(b, arith_zero(b, tk_element_type(s.flag)), s.flag, TK_NO_VALUES);
  skip_in_regions(&s, nest);
  tk_move_after(b, nest);
  report(b, read_on_host(b, s.flag), s.all, (MlirValue){0});
}

static void lower_on_host(tk_builder *b, MlirOperation op) {
  MlirValue condition = tk_operand(op, 0);
  if (tk_has(op, "tk.proof") || (tk_is_top_level(op) && tk_is_known_at_call(b->arena, condition)))
    return;
  tk_move_before(b, op);
  if (!tk_is_host_value(b->arena, condition)) condition = tk_fetch_scalar(b, condition);
  assert_as_it_runs(b, condition, failure_of(b->arena, op));
  tk_erase(b, op);
}

static bool is_unlowered(MlirOperation op) {
  return tk_is_assertion(op) && !tk_has(op, "tk.proof");
}

static void lower_in_block(tk_builder *b, MlirBlock block) {
  TK_EACH_OP (op, block) {
    if (!tk_find(op, is_unlowered).ptr) continue;
    if (tk_is_assertion(op)) {
      lower_on_host(b, op);
    } else if (tk_is(op, "tk.compute")) {
      lower_in_stage(b, op);
    } else if (tk_holds_host_op(op) || (!is_on_device(op) && tk_holds_launch(op))) {
      for (int region = 0; region < tk_region_count(op); region++)
        lower_in_block(b, tk_block(op, region));
      tk_move_to_start(b, tk_body(op));
      if (!tk_holds_host_op(op))
        tk_host_call(b, TK_HOST_STAY, (MlirAttribute){0}, TK_NO_VALUES, (MlirType){0});
    } else {
      lower_in_nest(b, op);
    }
  }
}

void tk_lower_assertions(tk_builder *b, MlirOperation function) {
  lower_in_block(b, tk_body(function));
}

static bool is_in_combiner(MlirOperation op) {
  MlirOperation stage = tk_is_assertion(op) ? tk_enclosing(op, "tk.compute") : (MlirOperation){0};
  return stage.ptr && !tk_ancestor_in(tk_body(stage), op).ptr;
}

static bool lower_assertions(tk_run *run, MlirOperation function) {
  if (!tk_find(function, is_unlowered).ptr) return true;
  MlirOperation misplaced = tk_find(function, is_in_combiner);
  if (misplaced.ptr)
    return tk_error(misplaced, "a combiner runs in no set order, so it cannot hold cf.assert");
  tk_lower_assertions(&run->builder, function);
  tk_name_stages(&run->builder, function);
  return true;
}

const tk_pass tk_lower_assertions_pass = {
    .name = "tk-lower-assertions",
    .summary = "Leave every assertion to the host, with a flag for those that depend on data",
    .on_function = lower_assertions};
