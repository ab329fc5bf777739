#include "passes/prove/lemmas.h"

#include "passes/prove/corners.h"

// Each lemma multiplies the cases of a set.
enum { MOST_SYMBOLS = 24 };

static void add_symbols(tk_prover *p, tk_quantities *found, isl_set *set, int depth);

static void add_operands(tk_prover *p, tk_quantities *found, const tk_quantity *symbol, int depth) {
  TK_EACH (x, symbol->operands)
    if (x->value) add_symbols(p, found, tk_where_int(p, x->value, TK_EQ, 0), depth);
}

// The results of ops that are not affine, each after those that it is computed from.
static void add_symbols(tk_prover *p, tk_quantities *found, isl_set *set, int depth) {
  tk_quantities symbols = tk_symbols_in(p, set);
  TK_EACH (symbol, symbols) {
    bool is_new = symbol->op && symbol->origin == TK_FROM_DATA && tk_bit_width(symbol->type) > 1;
    TK_EACH (other, *found) is_new &= other != symbol;
    if (!is_new || depth + found->count >= MOST_SYMBOLS) continue;
    add_operands(p, found, symbol, depth + 1);
    TK_PUSH(p->b->arena, *found, symbol);
  }
}

static tk_quantities symbols_behind(tk_prover *p, isl_set *set) {
  tk_quantities found = {0};
  add_symbols(p, &found, set, 0);
  return found;
}

static isl_set *in_order(tk_prover *p, isl_pw_aff *low, isl_pw_aff *x, isl_pw_aff *high) {
  return tk_both(p, tk_where(p, low, TK_SLE, x), tk_where(p, x, TK_SLE, high));
}

// Without the cases that cannot be.
static isl_set *narrowed(tk_prover *p, isl_set *set, isl_set *lemma) {
  set = tk_both(p, set, lemma);
  set = tk_both(p, set, tk_facts_about(p, set));
  return tk_keep_set(p, isl_set_coalesce(isl_set_copy(set)));
}

// --- Within one iteration ------------------------------------------------------------------------

// Where the ends of the factor's range are known, the result lies between the results at those.
static void bound_scaling(tk_prover *p, tk_lemmas *l, const tk_quantity *q) {
  tk_extremes lows = tk_extremes_of(p, l->known, q, true);
  tk_extremes highs = tk_extremes_of(p, l->known, q, false);
  isl_pw_aff *scale = tk_signed_value(p, p->always, tk_fixed_part(q));
  isl_set *lemma = p->never, *covered = p->never;
  TK_EACH (low, lows)
    TK_EACH (high, highs) {
      isl_set *calls =
          tk_both(p, tk_both(p, low.calls, low.exact), tk_both(p, high.calls, high.exact));
      isl_set *rising = in_order(p, low.result->value, q->value, high.result->value);
      isl_set *falling = in_order(p, high.result->value, q->value, low.result->value);
      rising = tk_both(p, rising, tk_where_int(p, scale, TK_SGE, 0));
      falling = tk_both(p, falling, tk_where_int(p, scale, TK_SLT, 0));
      lemma = tk_either(p, lemma, tk_both(p, calls, tk_either(p, rising, falling)));
      covered = tk_either(p, covered, calls);
    }
  if (covered == p->never) return;
  l->open = tk_either(p, l->open, tk_except(p, l->known, covered));
  l->known = narrowed(p, l->known, lemma);
}

// A remainder is below a positive divisor, and `x & mask` is at most a mask that is not negative.
static isl_set *bound_by_operand(tk_prover *p, isl_set *domain, const tk_quantity *q) {
  bool masks = tk_equal(q->op, "arith.andi");
  if (!masks && !tk_is_remainder(q)) return p->always;
  isl_pw_aff *most = tk_signed_value(p, domain, TK_AT(q->operands, 1)), *zero = tk_number(p, 0);
  if (!masks) most = tk_minus(p, most, tk_number(p, 1));
  isl_set *otherwise = tk_where_int(p, most, TK_SLT, 0);
  if (tk_equal(q->op, "arith.remsi")) {
    isl_set *negative =
        tk_where_int(p, tk_signed_value(p, domain, TK_AT(q->operands, 0)), TK_SLT, 0);
    otherwise = tk_either(p, otherwise, negative);
  }
  return tk_either(p, otherwise, in_order(p, zero, q->value, most));
}

static bool follows_from_loops(const tk_quantity *q, int *fuel) {
  bool follows = q->origin != TK_FROM_DATA;
  if (follows || !q->op || --*fuel < 0) return follows;
  TK_EACH (x, q->operands)
    if (!follows_from_loops(x, fuel)) return false;
  return true;
}

tk_lemmas tk_lemmas_within(tk_prover *p, isl_set *domain, isl_set *subject) {
  tk_lemmas l = {domain, p->never};
  tk_quantities symbols = symbols_behind(p, subject);
  TK_EACH (q, symbols) {
    int fuel = MOST_SYMBOLS * 4;
    if (tk_is_scaling(q) && follows_from_loops(q, &fuel))
      bound_scaling(p, &l, q);
    else
      l.known = narrowed(p, l.known, bound_by_operand(p, l.known, q));
  }
  return l;
}

// --- Between two iterations ----------------------------------------------------------------------

typedef struct {
  tk_prover *p;
  MlirOperation scope;
  const tk_quantity *mine, *theirs;
} twins;

static isl_pw_aff *their(twins t, const tk_quantity *q) {
  return tk_other_value(t.p, q->value, t.scope);
}

static isl_set *compared(twins t, const tk_quantity *mine, tk_int_predicate predicate,
                         const tk_quantity *theirs) {
  return tk_where(t.p, mine->value, predicate, their(t, theirs));
}

static bool is_same_fixed_value(twins t, const tk_quantity *x, const tk_quantity *y) {
  return !tk_varies_within(x, t.scope) && isl_pw_aff_is_equal(x->value, y->value) == isl_bool_true;
}

// Equal operands give equal results.
static isl_set *congruence(twins t) {
  isl_set *lemma = compared(t, t.mine, TK_EQ, t.theirs);
  TK_EACH (x, t.mine->operands) {
    if (tk_bit_width(x->type) == 1) return t.p->always;
    lemma = tk_either(t.p, lemma, compared(t, x, TK_NE, TK_AT(t.theirs->operands, x_at)));
  }
  return lemma;
}

// Multiples of one stride are equal, or at least that stride apart. NULL for other products.
static isl_set *multiples_apart(twins t) {
  tk_prover *p = t.p;
  int mine = tk_varies_within(TK_AT(t.mine->operands, 0), t.scope);
  int theirs = tk_varies_within(TK_AT(t.theirs->operands, 0), t.scope);
  const tk_quantity *stride = TK_AT(t.mine->operands, mine);
  if (tk_bit_width(t.mine->type) < 32 || isl_pw_aff_is_cst(stride->value) != isl_bool_false ||
      !is_same_fixed_value(t, stride, TK_AT(t.theirs->operands, theirs)))
    return NULL;
  const tk_quantity *x = TK_AT(t.mine->operands, 1 - mine),
                    *y = TK_AT(t.theirs->operands, 1 - theirs);
  isl_pw_aff *step = tk_signed_value(p, p->always, stride), *zero = tk_number(p, 0);
  isl_set *lemma = tk_both(p, compared(t, x, TK_EQ, y), compared(t, t.mine, TK_EQ, t.theirs));
  for (int less = 0; less < 2; less++) {
    isl_pw_aff *gap = tk_minus(p, t.mine->value, their(t, t.theirs));
    if (less) gap = tk_minus(p, zero, gap);
    isl_set *apart =
        tk_either(p, in_order(p, zero, step, gap), in_order(p, gap, step, tk_number(p, -1)));
    lemma = tk_either(p, lemma, tk_both(p, compared(t, x, less ? TK_SLT : TK_SGT, y), apart));
  }
  return lemma;
}

// The remainder that goes with a quotient; NULL if there is none.
static const tk_quantity *remainder_of(twins t, const tk_quantity *quotient, tk_quantities among) {
  const char *name = tk_equal(quotient->op, "arith.divui")   ? "arith.remui"
                     : tk_equal(quotient->op, "arith.divsi") ? "arith.remsi"
                                                             : "";
  TK_EACH (q, among)
    if (tk_equal(q->op, name) &&
        isl_pw_aff_is_equal(TK_AT(q->operands, 0)->value, TK_AT(quotient->operands, 0)->value) ==
            isl_bool_true &&
        is_same_fixed_value(t, TK_AT(q->operands, 1), TK_AT(quotient->operands, 1)))
      return q;
  return NULL;
}

// A quotient and its remainder determine the dividend. NULL if either side lacks the remainder.
static isl_set *division_undone(twins t, tk_quantities mine, tk_quantities theirs) {
  tk_prover *p = t.p;
  const tk_quantity *rest = remainder_of(t, t.mine, mine),
                    *other = remainder_of(t, t.theirs, theirs);
  const tk_quantity *divisor = TK_AT(t.mine->operands, 1);
  if (!rest || !other || !is_same_fixed_value(t, divisor, TK_AT(t.theirs->operands, 1)))
    return NULL;
  isl_set *lemma = compared(t, TK_AT(t.mine->operands, 0), TK_EQ, TK_AT(t.theirs->operands, 0));
  lemma = tk_either(p, lemma, compared(t, t.mine, TK_NE, t.theirs));
  lemma = tk_either(p, lemma, compared(t, rest, TK_NE, other));
  return tk_either(p, lemma, tk_where_int(p, tk_signed_value(p, p->always, divisor), TK_EQ, 0));
}

isl_set *tk_lemmas_between(tk_prover *p, isl_set *both, isl_set *one, isl_set *other,
                           MlirOperation scope) {
  tk_quantities mine = symbols_behind(p, one), theirs = symbols_behind(p, other);
  // From the results back to their operands, so that each lemma meets the conclusion of the last.
  for (int i = mine.count - 1; i >= 0; i--)
    TK_EACH (y, theirs) {
      twins t = {p, scope, TK_AT(mine, i), y};
      if (!tk_equal(t.mine->op, y->op) || !tk_same_type(t.mine->type, y->type) ||
          !tk_varies_within(t.mine, scope) || !tk_varies_within(y, scope))
        continue;
      isl_set *lemma = tk_equal(y->op, "arith.muli") ? multiples_apart(t)
                       : tk_is_quotient(y)           ? division_undone(t, mine, theirs)
                                                     : NULL;
      if (!lemma && t.mine == y) lemma = congruence(t);
      if (lemma) both = narrowed(p, both, lemma);
    }
  return both;
}
