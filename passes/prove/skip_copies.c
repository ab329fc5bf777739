// Lets a caller update a tensor in place, such as a KV cache, by passing it as both an argument and
// a result. Where a result starts as a copy of an argument, that copy is then skipped.
//   Y = X; use(X); update(Y)  =>  scf.if (not tk.call "tk.same"(X, Y)) { Y = X }; use(Y); update(Y)
// The copy is left as the only reader of X. So whatever later passes reorder, no read of the old
// contents can pass the update.
#include "dialect/host.h"
#include "passes/analysis/signature.h"
#include "passes/analysis/values.h"
#include "passes/passes.h"

static bool is_passed(MlirValue buffer, int passed_count) {
  return tk_is(tk_argument_owner(buffer), "func.func") &&
         mlirBlockArgumentGetArgNumber(buffer) < passed_count;
}

// The load of a stage that copies one whole buffer to another; else null.
static MlirOperation copied_load(tk_arena *arena, const tk_stage *stage) {
  const MlirOperation none = {0};
  MlirOperation load = tk_first(tk_body(stage->op)), yield = tk_next(load);
  if (stage->outputs.count != 1 || stage->reduction != TK_ELEMENTWISE ||
      !tk_is(load, "memref.load") || !tk_is(yield, "tk.yield") ||
      !tk_same(tk_operand(yield, 0), tk_result(load, 0)))
    return none;
  MlirValue from = tk_operand(load, 0), to = TK_AT(stage->outputs, 0);
  if (tk_same(from, to) || !tk_same_type(tk_type(from), tk_type(to))) return none;
  for (int d = 0; d < tk_rank(to); d++) {
    MlirValue index = tk_operand(load, 1 + d);
    bool is_only_one = tk_static_extent(to, d) == 1 && tk_is_constant_equal(index, 0);
    if ((!is_only_one && !tk_same(index, tk_axis_index(stage, d))) ||
        !tk_same_extent(tk_extent_of(arena, from, d), tk_extent_of(arena, to, d)))
      return none;
  }
  return load;
}

static bool comes_first(MlirOperation op, MlirOperation other) {
  return !other.ptr || mlirOperationIsBeforeInBlock(op, other);
}

// The first op that writes `to` after the copy. Null if there is none, or if `to` was in use
// before.
static MlirOperation first_update(tk_arena *arena, MlirOperation copy, MlirValue to) {
  MlirOperation update = {0};
  tk_touches touches = tk_touches_of(arena, to);
  TK_EACH (touch, touches) {
    MlirOperation op = tk_ancestor_in(mlirOperationGetBlock(copy), touch.op);
    if (comes_first(op, copy)) return (MlirOperation){0};
    if (touch.writes && op.ptr != copy.ptr && comes_first(op, update)) update = op;
  }
  return update;
}

// The first op that reads `from`. Null if one writes it, or needs it once the update has begun.
static MlirOperation first_reader(tk_arena *arena, MlirValue from, MlirOperation update) {
  MlirOperation first = {0};
  tk_touches touches = tk_touches_of(arena, from);
  TK_EACH (touch, touches) {
    MlirOperation op = tk_ancestor_in(mlirOperationGetBlock(update), touch.op);
    if (touch.writes || !comes_first(op, update)) return (MlirOperation){0};
    if (comes_first(op, first)) first = op;
  }
  return first;
}

static const char *stage_of_loop(MlirValue loop) {
  MlirOperation op = tk_definer(loop);
  while (op.ptr && tk_operand_count(op)) op = tk_definer(tk_operand(op, 0));
  return op.ptr ? tk_string_of(op, "stage") : "";
}

// A schedule may name X in its other readers, and cannot move a stage into or out of a branch.
static bool suits_schedules(tk_arena *arena, tk_ops schedules, const tk_stage *copy,
                            MlirValue from) {
  if (schedules.count && tk_touches_of(arena, from).count > 1) return false;
  TK_EACH (schedule, schedules)
    TK_EACH_OP (op, tk_body(schedule)) {
      if (!tk_is(op, "tk.inline") && !tk_is(op, "tk.compute_at")) continue;
      if (tk_equal(tk_string_of(op, "stage"), copy->name) ||
          (tk_operand_count(op) && tk_equal(stage_of_loop(tk_operand(op, 0)), copy->name)))
        return false;
    }
  return true;
}

static void guard(tk_builder *b, const tk_stage *copy, MlirOperation load, MlirOperation reader) {
  MlirValue from = tk_operand(load, 0), to = TK_AT(copy->outputs, 0);
  mlirValueReplaceAllUsesOfWith(from, to);
  mlirOperationSetOperand(load, 0, from);
  // The constants that it used may come later than its new place.
  for (int d = 0; d < tk_rank(to); d++)
    mlirOperationSetOperand(load, 1 + d, tk_axis_index(copy, d));
  tk_move_before(b, reader);
  b->loc = tk_loc(copy->op);
  MlirOperation same =
      tk_host_call(b, TK_HOST_SAME, (MlirAttribute){0}, TK_VALUES(from, to), b->index_type);
  scf_if(b, arith_cmpi_int(b, TK_EQ, tk_result(same, 0), 0), (tk_types){0});
  tk_take(b, copy->op);
}

static bool skip_copies(tk_run *run, MlirOperation function) {
  tk_builder *b = &run->builder;
  if (tk_has(function, "tk.signature")) return true;
  tk_ops schedules = tk_schedules_of(b->arena, function);
  int passed_count = tk_passed_count(function);
  TK_EACH_OP (op, tk_body(function)) {
    if (!tk_is(op, "tk.compute") || !is_passed(tk_operand(op, 0), passed_count)) continue;
    tk_stage stage = tk_stage_of(b->arena, op);
    MlirOperation load = copied_load(b->arena, &stage);
    if (!load.ptr || !is_passed(tk_operand(load, 0), passed_count)) continue;
    MlirValue from = tk_operand(load, 0);
    MlirOperation update = first_update(b->arena, op, TK_AT(stage.outputs, 0));
    MlirOperation reader = update.ptr ? first_reader(b->arena, from, update) : update;
    if (reader.ptr && suits_schedules(b->arena, schedules, &stage, from))
      guard(b, &stage, load, reader);
  }
  return true;
}

const tk_pass tk_skip_copies_pass = {
    .name = "tk-skip-copies",
    .summary = "Skip the copy of an argument to a result where the two are one tensor",
    .on_function = skip_copies};
