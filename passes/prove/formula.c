// Reads formulas out of isl's sets, and asserts that they fail.
#include "passes/prove/formula.h"

#include <isl/constraint.h>
#include <isl/space.h>
#include <isl/val.h>

static bool read_number(TK_TAKE isl_val *value, tk_wide *number) {
  uint32_t chunks[3] = {0};
  bool fits = value && isl_val_n_abs_num_chunks(value, sizeof *chunks) <= TK_COUNT(chunks) &&
              isl_val_get_abs_num_chunks(value, sizeof *chunks, chunks) == isl_stat_ok;
  *number = 0;
  for (int i = TK_COUNT(chunks) - 1; i >= 0; i--) *number = *number << 32 | chunks[i];
  if (isl_val_is_neg(value) == isl_bool_true) *number = -*number;
  isl_val_free(value);
  return fits;
}

static bool read_quotient(tk_arena *arena, TK_TAKE isl_aff *fraction, tk_summand *summand) {
  tk_wide divisor;
  bool ok = read_number(isl_aff_get_denominator_val(fraction), &divisor);
  isl_val *denominator = isl_aff_get_denominator_val(fraction);
  summand->divisor = (int64_t)divisor;
  summand->dividend = TK_NEW(arena, tk_sum, 1);
  ok &= tk_read_sum(arena, isl_aff_scale_val(fraction, denominator), summand->dividend);
  return ok && divisor <= INT64_C(1) << TK_MAX_DIVISOR_BITS;
}

bool tk_read_sum(tk_arena *arena, isl_aff *form, tk_sum *sum) {
  isl_val *denominator = isl_aff_get_denominator_val(form);
  bool ok = isl_val_is_one(denominator) == isl_bool_true &&
            read_number(isl_aff_get_constant_val(form), &sum->constant);
  isl_val_free(denominator);
  for (int i = 0; ok && i < isl_aff_dim(form, isl_dim_param); i++) {
    tk_summand summand = {0};
    ok = read_number(isl_aff_get_coefficient_val(form, isl_dim_param, i), &summand.coefficient);
    if (!summand.coefficient) continue;
    isl_space *space = isl_aff_get_domain_space(form);
    summand.symbol = tk_symbol_of(isl_space_get_dim_id(space, isl_dim_param, i));
    ok &= space != NULL;
    isl_space_free(space);
    TK_PUSH(arena, sum->summands, summand);
  }
  for (int i = 0; ok && i < isl_aff_dim(form, isl_dim_div); i++) {
    tk_summand summand = {0};
    ok = read_number(isl_aff_get_coefficient_val(form, isl_dim_div, i), &summand.coefficient);
    if (!summand.coefficient) continue;
    ok &= read_quotient(arena, isl_aff_get_div(form, i), &summand);
    TK_PUSH(arena, sum->summands, summand);
  }
  isl_aff_free(form);
  return ok;
}

typedef struct {
  tk_arena *arena;
  tk_formula formula;
  tk_case open;
} reader;

static isl_stat read_relation(isl_constraint *constraint, void *user) {
  reader *r = user;
  bool ok = true;
  // Those that only say what a quotient is hold by themselves.
  if (isl_constraint_is_div_constraint(constraint) != isl_bool_true) {
    tk_relation relation = {.is_equation = isl_constraint_is_equality(constraint) == isl_bool_true};
    ok = tk_read_sum(r->arena, isl_constraint_get_aff(constraint), &relation.sum);
    TK_PUSH(r->arena, r->open, relation);
  }
  isl_constraint_free(constraint);
  return ok ? isl_stat_ok : isl_stat_error;
}

static isl_stat read_case(isl_basic_set *piece, void *user) {
  reader *r = user;
  r->open = (tk_case){0};
  isl_stat status = isl_basic_set_foreach_constraint(piece, read_relation, r);
  TK_PUSH(r->arena, r->formula, r->open);
  isl_basic_set_free(piece);
  return status;
}

bool tk_formula_of(tk_prover *p, isl_set *calls, tk_formula *formula) {
  reader r = {.arena = p->b->arena};
  calls = tk_keep_set(p, isl_set_compute_divs(isl_set_copy(calls)));
  bool ok = isl_set_foreach_basic_set(calls, read_case, &r) == isl_stat_ok;
  *formula = r.formula;
  return ok;
}

bool tk_is_refused(tk_prover *p, isl_set *bad) {
  // Repeats come close together, and comparing with all would take quadratic time.
  enum { RECENT = 16 };
  for (int i = p->refused.count - 1; i >= 0 && i >= p->refused.count - RECENT; i--)
    if (tk_shares_symbols(bad, p->refused.items[i]) && tk_implies(p, bad, p->refused.items[i]))
      return true;
  return false;
}

bool tk_refuse_calls(tk_prover *p, MlirOperation op, isl_set *bad, const char *message) {
  tk_builder *b = p->b;
  TK_PUSH(b->arena, p->refused, bad);
  if (p->only_notes) return true;
  tk_formula formula;
  bool fits = tk_formula_of(p, tk_simplified(p, bad, p->always), &formula);
  if (!tk_check_limit(p, op)) return false;
  if (!fits)
    return tk_error(op, "checking this for %s at the call needs a divisor above the limit of 2^%d",
                    p->subject, TK_MAX_DIVISOR_BITS);
  b->loc = tk_loc(op);
  MlirValue safe = tk_emit_negation(b, formula);
  TK_OP(b, "cf.assert", TK_VALUES(safe),
        .attributes = TK_ATTRIBUTES({"msg", tk_string_attr(b->context, message)},
                                    {"tk.proof", tk_string_attr(b->context, p->subject)}));
  return true;
}
