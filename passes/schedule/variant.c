// tk.variant: copies a run of stages, for calls in which some loops are short. The host chooses.
//   tk.variant %i below 4 through "Y" as "few"
//     =>  scf.if %M < 4 { "C.few" ... "Y.few" } else { "C" ... "Y" }
// For `below 2` the test is %M == 1, from which --tk-simplify knows the copies' extent.
// With `aligned`, a GPU's passes add their own conditions to the test, and make no further copies.
#include "passes/schedule/variant.h"

#include "passes/analysis/extent.h"
#include "passes/analysis/linear.h"
#include "passes/analysis/values.h"
#include "passes/gpu/align_accesses.h"

bool tk_is_untouched(const tk_record *record, const tk_plan *plan) {
  TK_EACH (other, record->plans)
    if (other->at && other->at->plan == plan) return false;
  return !plan->scheduled && !plan->at && !plan->made_by.ptr && !plan->flush && !plan->layout.ptr;
}

bool tk_find_run(tk_record *record, MlirOperation op, tk_plan *first, tk_plan *own, tk_plans *run) {
  tk_plan *last = tk_has(op, "last") ? tk_find_plan(record, op, "last") : own;
  if (!last) return false;
  bool has_own = false;
  for (MlirOperation next = first->op;; next = tk_next(next)) {
    if (!tk_is(next, "tk.compute")) {
      if (next.ptr && (tk_has_no_effects(next) || tk_is(next, "tk.alloc"))) continue;
      return tk_error(op, "\"%s\" must follow \"%s\", with only stages between them", last->name,
                      first->name);
    }
    tk_plan *plan = tk_map_get(&record->by_name, tk_string_of(next, "name"));
    if (!plan || !tk_is_untouched(record, plan))
      return tk_error(op, "%s must come before the directives that change \"%s\"", tk_name(op),
                      tk_string_of(next, "name"));
    TK_PUSH(record->builder->arena, *run, plan);
    has_own |= plan == own;
    if (plan == last)
      return has_own || tk_error(op, "\"%s\" must stand from \"%s\" through \"%s\"", own->name,
                                 first->name, last->name);
  }
}

static const char *copy_name(tk_record *record, MlirOperation op, const tk_plan *plan) {
  const char *name =
      tk_format(record->builder->arena, "%s.%s", plan->name, tk_string_of(op, "name"));
  return tk_text(tk_string_attr(record->builder->context, name));
}

static MlirValue is_short(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_stage stage = tk_stage_of(b->arena, TK_AT(loops, 0)->plan->op);
  int64_t below = tk_integer_of(op, "below");
  MlirValue product = arith_index(b, 1), are_ones = {0};
  TK_EACH (loop, loops) {
    int axis = tk_loop_position(loop->plan->axes, loop);
    MlirValue extent = tk_emit_extent(b, tk_extent_of_axis(b->arena, &stage, axis));
    if (below == 2)
      are_ones = tk_and(b, are_ones, arith_cmpi_int(b, TK_EQ, extent, 1));
    else
      product = index_mul(b, product, extent);
  }
  return below == 2 ? are_ones : arith_cmpi_int(b, TK_SLT, product, below);
}

bool tk_is_confined_to(tk_arena *arena, MlirValue buffer, tk_plans run) {
  // One from outside a loop may carry values from an iteration to the next.
  MlirOperation around = tk_parent(TK_AT(run, 0)->op), alloc = tk_definer(buffer);
  while (tk_is(around, "scf.if") && !tk_defined_inside(buffer, around)) around = tk_parent(around);
  if (!tk_is(alloc, "tk.alloc") || tk_has(alloc, "space") || !tk_defined_inside(buffer, around))
    return false;
  tk_ops users = tk_users(arena, buffer);
  TK_EACH (user, users) {
    bool is_within = tk_is(user, "tk.dim");
    TK_EACH (plan, run) is_within |= tk_contains(plan->op, user);
    if (!is_within) return false;
  }
  return true;
}

void tk_leave_to_other_calls(tk_builder *b, MlirOperation branch, tk_plans run) {
  scf_else(b, branch);
  TK_EACH (plan, run) tk_take(b, plan->op);
  tk_move_to_start(b, tk_block(branch, 1));
  TK_EACH (plan, run) {
    tk_values outputs = tk_stage_of(b->arena, plan->op).outputs;
    TK_EACH (output, outputs) {
      bool is_own = tk_is(tk_definer(output), "tk.alloc") && !tk_defined_inside(output, branch);
      tk_ops users = tk_users(b->arena, output);
      TK_EACH (user, users) is_own &= tk_contains(branch, user);
      if (is_own && tk_defining_block(output).ptr == mlirOperationGetBlock(branch).ptr)
        tk_take(b, tk_definer(output));
    }
  }
}

bool tk_record_variant(tk_record *record, MlirOperation op, tk_loops loops) {
  tk_builder *b = record->builder;
  tk_plans run = {0};
  tk_plan *first = TK_AT(loops, 0)->plan;
  if (!tk_find_run(record, op, first, first, &run)) return false;
  TK_EACH (plan, run)
    if (tk_map_get(&record->by_name, copy_name(record, op, plan)))
      return tk_error(op, "there is already a stage named \"%s\"", copy_name(record, op, plan));

  tk_move_after(b, TK_AT(run, run.count - 1)->op);
  b->loc = tk_loc(op);
  MlirOperation branch = scf_if(b, is_short(record, op, loops), (tk_types){0});
  if (tk_has(op, "aligned") && record->target->backend != TK_CPU) {
    tk_set(branch, TK_SHORTCUT, mlirUnitAttrGet(b->context));
    // A later variant with the same test is not dead, so the two must not be seen as one.
    tk_set(tk_definer(tk_operand(branch, 0)), "variant", tk_attribute(op, "name"));
  }
  tk_leave_to_other_calls(b, branch, run);
  tk_map map = {0};
  tk_move_to_end(b, tk_body(branch));
  tk_clone_block(b, tk_block(branch, 1), &map);
  int next = 0;
  TK_EACH_OP (copy, tk_body(branch)) {
    if (!tk_is(copy, "tk.compute")) continue;
    const char *name = copy_name(record, op, TK_AT(run, next++));
    tk_set(copy, "name", tk_string_attr(b->context, name));
    tk_add_plan(record, copy, TK_AT(run, 0), false);
  }
  return true;
}

// --- What the copies know ------------------------------------------------------------------------

static bool is_same_size(tk_arena *arena, MlirValue x, MlirValue y) {
  x = tk_unclamped(x), y = tk_unclamped(y);
  MlirOperation p = tk_definer(x), q = tk_definer(y);
  if (tk_is(p, "arith.muli") && tk_is(q, "arith.muli"))
    return is_same_size(arena, tk_operand(p, 0), tk_operand(q, 0)) &&
           is_same_size(arena, tk_operand(p, 1), tk_operand(q, 1));
  return tk_same_extent(tk_extent_of_index(arena, x), tk_extent_of_index(arena, y));
}

bool tk_variant_limits(tk_arena *arena, const tk_plan *plan, MlirValue extent, int64_t most) {
  MlirOperation branch = tk_parent(plan->op);
  if (!tk_has(branch, TK_SHORTCUT) || mlirOperationGetBlock(plan->op).ptr != tk_body(branch).ptr)
    return false;
  MlirOperation test = tk_definer(tk_operand(branch, 0));
  int64_t below;
  return tk_is(test, "arith.cmpi") && tk_integer_of(test, "predicate") == TK_SLT &&
         tk_is_constant(tk_operand(test, 1), &below) && below <= most + 1 &&
         is_same_size(arena, tk_operand(test, 0), extent);
}
