// Later passes move a comparison's terms to one side, as in n - 8 * o - 8 >= 0, to find the tiles
// in which it holds. That is exact for extents and loop indices, but a scalar or a loaded index may
// be so near 2^63 that the difference wraps. Such a term is clamped where the outcome stays the
// same; otherwise the comparison is made in i64, which those passes leave alone.
//   %i < %limit           =>  %i < min(max(%limit, -2^60), 2^60)
//   %i + load(...) < %n   =>  i64(%i + load(...)) < i64(%n)
// Likewise they divide a vector's first lane for all of them, unless this pass marks the division.
#include "passes/analysis/linear.h"
#include "passes/loops/guards.h"
#include "passes/passes.h"

enum { MOST_COEFFICIENT = 1 << 20 };

typedef struct {
  tk_linear form, wild;  // all of it, and the terms that are not tame
  bool has_loop, is_modest;
} side;

static side side_of(tk_arena *arena, MlirValue value) {
  side s = {tk_linear_of(arena, value)};
  s.is_modest = s.form.constant > -(TK_FAR >> 10) && s.form.constant < TK_FAR >> 10;
  TK_EACH (term, s.form.terms) {
    if (!tk_is_tame(term.value)) TK_PUSH(arena, s.wild.terms, term);
    s.has_loop |= tk_is_loop_index(term.value);
    s.is_modest &= term.coefficient >= -MOST_COEFFICIENT && term.coefficient <= MOST_COEFFICIENT;
  }
  return s;
}

static bool is_lone(side s) {
  return s.form.terms.count == 0 ||
         (s.form.terms.count == 1 && TK_AT(s.form.terms, 0).coefficient == 1 && !s.form.constant);
}

// --tk-prove-bounds has refused the calls in which a sum with a scalar overflows.
static bool can_clamp(side own, side other) {
  if (own.wild.terms.count != 1 || other.wild.terms.count || !own.is_modest || !other.is_modest ||
      !(own.has_loop || other.has_loop))
    return false;
  tk_linear_term term = TK_AT(own.wild.terms, 0);
  bool is_scalar = tk_is(tk_argument_owner(term.value), "func.func");
  return is_lone(own) || (is_scalar && (term.coefficient == 1 || term.coefficient == -1));
}

static MlirValue clamped(tk_builder *b, side s) {
  tk_linear_term term = TK_AT(s.wild.terms, 0);
  tk_linear form = tk_linear_without(b->arena, s.form, term.value);
  term.value = index_max(b, term.value, arith_index(b, -TK_FAR));
  term.value = index_min(b, term.value, arith_index(b, TK_FAR));
  TK_PUSH(b->arena, form.terms, term);
  return tk_emit_linear(b, form);
}

static void tame(tk_builder *b, MlirOperation op) {
  side sides[] = {side_of(b->arena, tk_operand(op, 0)), side_of(b->arena, tk_operand(op, 1))};
  bool has_loop = sides[0].has_loop || sides[1].has_loop;
  if (sides[0].wild.terms.count + sides[1].wild.terms.count == 0) return;
  if (!tk_is(op, "arith.cmpi")) {
    if (has_loop) tk_set(op, TK_SETTLED, mlirUnitAttrGet(b->context));
    return;
  }
  tk_linear unused;
  if (!tk_inequality_of(b->arena, tk_result(op, 0), &unused) ||
      (tk_is(tk_parent(op), "func.func") && is_lone(sides[0]) && is_lone(sides[1])))
    return;
  tk_move_before(b, op);
  for (int i = 0; i < 2; i++) {
    if (!can_clamp(sides[i], sides[1 - i])) continue;
    mlirOperationSetOperand(op, i, clamped(b, sides[i]));
    return;
  }
  for (int i = 0; i < 2; i++)
    mlirOperationSetOperand(
        op, i, tk_convert(b, "arith.index_cast", tk_operand(op, i), tk_integer_type(b, 64)));
}

static bool may_wrap(MlirOperation op) {
  return (tk_is(op, "arith.divui") || tk_is(op, "arith.remui")) && tk_is_index(tk_operand(op, 0)) &&
         !tk_is(tk_parent(op), "func.func") && !tk_is_natural(tk_operand(op, 0));
}

static bool tame_comparisons(tk_run *run, MlirOperation function) {
  if (tk_has(function, "tk.signature")) return true;  // the compiler's own guards follow
  tk_ops ops = tk_collect(run->builder.arena, function, NULL);
  TK_EACH (op, ops) {
    if (tk_orders_indices(op)) tame(&run->builder, op);
    if (may_wrap(op)) tk_set(op, TK_MAY_WRAP, mlirUnitAttrGet(run->builder.context));
  }
  return true;
}

const tk_pass tk_tame_comparisons_pass = {
    .name = "tk-tame-comparisons",
    .summary = "Keep scalars and loaded indices from overflowing in the guards of tiles",
    .on_function = tame_comparisons};
