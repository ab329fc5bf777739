#include "passes/prove/wild_scalars.h"

#include "passes/analysis/describe.h"
#include "passes/analysis/linear.h"
#include "passes/prove/formula.h"

enum { FUEL = 50 };

// Whatever the function's own assertions seem to say, since they may be what overflows.
static bool refuse_overflows(tk_prover *p, MlirOperation op, isl_set *bad, const char *subject) {
  if (bad == p->never) return true;
  bad = tk_both(p, bad, tk_domain_of(p, op).set);
  tk_sets asserted = p->asserted;
  p->asserted = (tk_sets){0};
  bad = tk_calls_with(p, bad);
  bool ok = bad == p->never || tk_is_refused(p, bad) ||
            tk_refuse_calls(p, op, bad,
                            tk_format(p->b->arena, "%s at %s would overflow 64 bits", subject,
                                      tk_line_of(p->b->arena, op)));
  p->asserted = asserted;
  return ok;
}

// Of the value, and of the sums that it divides or compares, as (n + 15) / 16 does.
static isl_set *overflows_in(tk_prover *p, const tk_quantity *q, bool is_term, int *fuel) {
  if (!q->is_unbounded || !q->op || q->is_symbol || --*fuel < 0) return p->never;
  isl_set *bad = is_term ? p->never : tk_overflows(p, q);
  bool is_sum = tk_equal(q->op, "arith.addi") || tk_equal(q->op, "arith.subi") ||
                tk_equal(q->op, "arith.muli");
  TK_EACH (x, q->operands) bad = tk_either(p, bad, overflows_in(p, x, is_sum, fuel));
  return bad;
}

// A loop that never ends would take its index anywhere.
static bool refuse_endless(tk_prover *p, MlirOperation op, tk_sweep sweep) {
  if (!tk_is(op, "scf.for") || tk_range_of(tk_operand(op, 2)).low > 0) return true;
  isl_set *bad = tk_where(p, sweep.from->value, TK_SLT, sweep.below->value);
  bad = tk_both(p, bad,
                tk_where_int(p, sweep.step->value, tk_has(op, "unsignedCmp") ? TK_EQ : TK_SLE, 0));
  bad = tk_calls_with(p, tk_both(p, tk_domain_of(p, op).set, bad));
  if (bad == p->never || tk_is_refused(p, bad)) return true;
  return tk_refuse_calls(
      p, op, bad,
      tk_format(p->b->arena, "the loop at %s needs a positive step", tk_line_of(p->b->arena, op)));
}

bool tk_refuse_wild_loop(tk_prover *p, MlirOperation op) {
  tk_sweep sweep;
  int fuel = FUEL;
  if (tk_operand_count(op) == 0 || !tk_sweep_of(p, tk_loop_index(op), &sweep)) return true;
  isl_set *bad = overflows_in(p, sweep.from, false, &fuel);
  bad = tk_either(p, bad, overflows_in(p, sweep.below, false, &fuel));
  bad = tk_either(p, bad, overflows_in(p, sweep.step, false, &fuel));
  return refuse_overflows(p, op, bad, "a bound of the loop") && refuse_endless(p, op, sweep);
}

static bool has_wide_scalar(tk_arena *arena, MlirValue value) {
  tk_linear form = tk_linear_of(arena, value);
  if (form.terms.count == 1 && TK_AT(form.terms, 0).coefficient == 1 && !form.constant)
    return false;
  TK_EACH (term, form.terms) {
    MlirOperation cast = tk_definer(term.value);
    MlirValue scalar = tk_is(cast, "arith.index_cast") ? tk_operand(cast, 0) : term.value;
    if (tk_is(tk_argument_owner(scalar), "func.func") && tk_bit_width(tk_type(scalar)) == 64)
      return true;
  }
  return false;
}

bool tk_compares_wide_scalar(tk_arena *arena, MlirOperation op) {
  return has_wide_scalar(arena, tk_operand(op, 0)) || has_wide_scalar(arena, tk_operand(op, 1));
}

// `start + n <= size` holds for a start near 2^63, but guards nothing.
bool tk_refuse_wild_comparison(tk_prover *p, MlirOperation op) {
  isl_set *bad = p->never;
  for (int i = 0; i < 2; i++)
    if (has_wide_scalar(p->b->arena, tk_operand(op, i)))
      bad = tk_either(p, bad, tk_overflows(p, tk_quantity_of(p, tk_operand(op, i))));
  return refuse_overflows(p, op, bad, "an index that is compared");
}
