//   stage "Y"   =>   scf.if %K is even { stage "Y" } else { stage "Y.odd" }
// So a schedule of the user's own goes to the first, and the second gets the default.
#include "passes/graph/even_rows.h"

#include "passes/analysis/values.h"

// A copy of one would be another, with a static slot of its own.
static bool is_host_op(MlirOperation op) { return tk_is(op, "tk.call") || tk_is(op, "tk.once"); }

// What the call checks stays directly in the function, and so does what that is computed from.
static bool can_stay(tk_arena *arena, MlirOperation op) {
  if (tk_is(op, "func.return") || tk_is(op, "tk.sites")) return true;
  if (tk_is(op, "cf.assert")) return tk_is_known_at_call(arena, tk_operand(op, 0));
  if (tk_region_count(op) || !tk_result_count(op) || !tk_has_no_effects(op)) return false;
  return !tk_is_memref(tk_result(op, 0)) && tk_is_known_at_call(arena, tk_result(op, 0));
}

static bool uses_any(MlirOperation op, const tk_map *ops) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (tk_definer(tk_operand(op, i)).ptr && tk_map_get(ops, tk_definer(tk_operand(op, i)).ptr))
      return true;
  return false;
}

static void rename_stages(tk_builder *b, MlirOperation copy) {
  tk_ops ops = tk_collect(b->arena, copy, NULL);
  TK_PUSH(b->arena, ops, copy);
  TK_EACH (op, ops)
    if (tk_starts_with(tk_name(op), "tk.") && tk_string_of(op, "name")[0])
      tk_set(op, "name",
             tk_string_attr(b->context, tk_format(b->arena, "%s.odd", tk_string_of(op, "name"))));
}

MlirBlock tk_branch_on_even_rows(tk_builder *b, MlirOperation function, tk_values extents) {
  if (tk_find(function, is_host_op).ptr) return (MlirBlock){0};
  tk_ops moving = {0};
  tk_map moves = {0};
  TK_EACH_OP (op, tk_body(function)) {
    if (can_stay(b->arena, op) && !uses_any(op, &moves)) continue;
    if (tk_is(op, "cf.assert") && !tk_equal(tk_string_of(op, "tk.proof"), "run"))
      return (MlirBlock){0};
    TK_PUSH(b->arena, moving, op);
    tk_map_put(b->arena, &moves, op.ptr, op.ptr);
  }
  tk_move_to_end(b, tk_body(function));
  MlirValue all = TK_AT(extents, 0);
  for (int i = 1; i < extents.count; i++) all = tk_binary(b, "arith.ori", all, TK_AT(extents, i));
  MlirValue is_even = arith_cmpi_int(b, TK_EQ, tk_binary_int(b, "arith.andi", all, 1), 0);
  MlirOperation branch = scf_if(b, is_even, (tk_types){0});
  TK_EACH (op, moving) tk_take(b, op);
  scf_else(b, branch);
  tk_map map = {0};
  TK_EACH (op, moving) rename_stages(b, tk_clone(b, op, &map));
  return tk_body(branch);
}
