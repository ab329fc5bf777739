#include "passes/import/polynomial.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_TERMS = 32, MOST_FACTORS = 16, LONGEST_FACTOR = 4096, MOST_CASES = 64 };

// Higher degrees come first.
static int compare(tk_monomial x, tk_monomial y) {
  int order = y.factors.count - x.factors.count;
  for (int i = 0; order == 0 && i < x.factors.count; i++)
    order = strcmp(TK_AT(x.factors, i)->text, TK_AT(y.factors, i)->text);
  return order;
}

static void add_term(tk_arena *arena, tk_polynomial *sum, tk_monomial term) {
  tk_polynomial old = *sum;
  int at = 0;
  sum->terms = (__typeof__(sum->terms)){0};
  while (at < old.terms.count && compare(TK_AT(old.terms, at), term) < 0)
    TK_PUSH(arena, sum->terms, TK_AT(old.terms, at++));
  if (at < old.terms.count && compare(TK_AT(old.terms, at), term) == 0)
    sum->is_too_large |= __builtin_add_overflow(
        term.coefficient, TK_AT(old.terms, at++).coefficient, &term.coefficient);
  if (term.coefficient) TK_PUSH(arena, sum->terms, term);
  while (at < old.terms.count) TK_PUSH(arena, sum->terms, TK_AT(old.terms, at++));
  sum->is_too_large |= sum->terms.count > MOST_TERMS || term.factors.count > MOST_FACTORS ||
                       term.coefficient == INT64_MIN;
}

tk_polynomial tk_polynomial_number(tk_arena *arena, int64_t n) {
  tk_polynomial x = {.is_natural = n >= 0};
  add_term(arena, &x, (tk_monomial){n});
  return x;
}

static tk_polynomial of_factor(tk_arena *arena, tk_factor factor) {
  tk_polynomial x = {.is_natural = factor.is_natural,
                     .is_too_large = strlen(factor.text) > LONGEST_FACTOR};
  tk_factor *kept = TK_NEW(arena, tk_factor, 1);
  tk_monomial term = {1};
  *kept = factor;
  TK_PUSH(arena, term.factors, kept);
  add_term(arena, &x, term);
  return x;
}

tk_polynomial tk_polynomial_factor(tk_arena *arena, const char *factor, bool is_natural) {
  return of_factor(arena, (tk_factor){factor, is_natural});
}

const tk_factor *tk_polynomial_lone_factor(tk_polynomial x) {
  bool is_lone = x.terms.count == 1 && TK_AT(x.terms, 0).coefficient == 1 &&
                 TK_AT(x.terms, 0).factors.count == 1;
  return is_lone ? TK_AT(TK_AT(x.terms, 0).factors, 0) : NULL;
}

tk_polynomial tk_polynomial_add(tk_arena *arena, tk_polynomial x, int64_t scale, tk_polynomial y) {
  x.is_natural &= y.is_natural && scale >= 0;
  x.is_too_large |= y.is_too_large;
  TK_EACH (term, y.terms) {
    x.is_too_large |= __builtin_mul_overflow(term.coefficient, scale, &term.coefficient);
    add_term(arena, &x, term);
  }
  return x;
}

tk_polynomial tk_polynomial_mul(tk_arena *arena, tk_polynomial x, tk_polynomial y) {
  tk_polynomial product = {.is_natural = x.is_natural && y.is_natural,
                           .is_too_large = x.is_too_large || y.is_too_large};
  TK_EACH (p, x.terms)
    TK_EACH (q, y.terms) {
      tk_monomial term = {0};
      product.is_too_large |=
          __builtin_mul_overflow(p.coefficient, q.coefficient, &term.coefficient);
      if (product.is_too_large) return product;
      for (int i = 0, j = 0; i < p.factors.count || j < q.factors.count;) {
        bool from_p = j == q.factors.count ||
                      (i < p.factors.count &&
                       strcmp(TK_AT(p.factors, i)->text, TK_AT(q.factors, j)->text) < 0);
        TK_PUSH(arena, term.factors, from_p ? TK_AT(p.factors, i++) : TK_AT(q.factors, j++));
      }
      add_term(arena, &product, term);
    }
  return product;
}

static bool divide_term(tk_arena *arena, tk_monomial x, tk_monomial y, tk_monomial *quotient) {
  int matched = 0;
  *quotient = (tk_monomial){x.coefficient / y.coefficient};
  TK_EACH (factor, x.factors) {
    if (matched < y.factors.count && strcmp(factor->text, TK_AT(y.factors, matched)->text) == 0)
      matched++;
    else
      TK_PUSH(arena, quotient->factors, factor);
  }
  return matched == y.factors.count && x.coefficient % y.coefficient == 0;
}

// --- Order ---------------------------------------------------------------------------------------

static bool is_plainly_natural(tk_polynomial x) {
  bool is_natural = true;
  TK_EACH (term, x.terms) {
    is_natural &= term.coefficient > 0;
    TK_EACH (factor, term.factors) is_natural &= factor->is_natural;
  }
  return is_natural;
}

// A minimum is one of its operands, and at most each. So 5 - min(a, b) >= 0 if that holds for a or
// for b, and 5 + min(a, b) >= 0 if it holds for both.
static bool is_natural(tk_arena *arena, tk_polynomial x, int *cases) {
  if (x.is_too_large || --*cases < 0) return false;
  if (x.is_natural || is_plainly_natural(x)) return true;
  TK_EACH (term, x.terms) {
    if (term.factors.count != 1 || !TK_AT(term.factors, 0)->extremum) continue;
    const tk_factor *factor = TK_AT(term.factors, 0);
    tk_polynomial rest = tk_polynomial_add(arena, x, -term.coefficient, of_factor(arena, *factor));
    rest.is_natural = false;
    bool holds[2];
    for (int i = 0; i < 2; i++)
      holds[i] = is_natural(
          arena, tk_polynomial_add(arena, rest, term.coefficient, factor->operands[i]), cases);
    if ((term.coefficient > 0) == (factor->extremum > 0) ? holds[0] || holds[1]
                                                         : holds[0] && holds[1])
      return true;
  }
  return false;
}

bool tk_polynomial_is_at_least(tk_arena *arena, tk_polynomial x, tk_polynomial y) {
  int cases = MOST_CASES;
  int64_t n;
  if (!x.is_too_large && x.is_natural && !y.is_too_large && tk_polynomial_is_number(y, &n) &&
      n <= 0)
    return true;
  return is_natural(arena, tk_polynomial_add(arena, x, -1, y), &cases);
}

static bool is_at_least_zero(tk_arena *arena, tk_polynomial x) {
  return tk_polynomial_is_at_least(arena, x, tk_polynomial_number(arena, 0));
}

tk_polynomial tk_polynomial_extremum(tk_arena *arena, int which, tk_polynomial x, tk_polynomial y) {
  if (x.is_too_large || y.is_too_large) return (tk_polynomial){.is_too_large = true};
  if (tk_polynomial_is_at_least(arena, x, y)) return which > 0 ? x : y;
  if (tk_polynomial_is_at_least(arena, y, x)) return which > 0 ? y : x;
  const char *first = tk_polynomial_text(arena, x), *second = tk_polynomial_text(arena, y);
  bool in_order = strcmp(first, second) > 0;
  int naturals = is_at_least_zero(arena, x) + is_at_least_zero(arena, y);
  const char *text = tk_format(arena, "%s(%s,%s)", which > 0 ? "max" : "min",
                               in_order ? first : second, in_order ? second : first);
  return of_factor(arena, (tk_factor){text, naturals > (which < 0), which, {x, y}});
}

// --- Division ------------------------------------------------------------------------------------

bool tk_polynomial_divides(tk_arena *arena, tk_polynomial y, tk_polynomial x) {
  tk_monomial part;
  bool divides = y.terms.count == 1 && TK_AT(y.terms, 0).coefficient > 0;
  TK_EACH (term, x.terms) divides = divides && divide_term(arena, term, TK_AT(y.terms, 0), &part);
  return divides;
}

// `divisor` is a positive number, unless it divides every term.
static tk_polynomial divide_terms(tk_arena *arena, tk_polynomial x, tk_monomial divisor) {
  tk_monomial part;
  tk_polynomial quotient = {0}, rest = {0};
  TK_EACH (term, x.terms) {
    if (divide_term(arena, term, divisor, &part)) {
      add_term(arena, &quotient, part);
    } else if (term.factors.count) {
      add_term(arena, &rest, term);
    } else {  // The constant that stays inside is from 0 below the divisor.
      int64_t inside = term.coefficient % divisor.coefficient;
      add_term(arena, &quotient, (tk_monomial){part.coefficient - (inside < 0)});
      if (rest.terms.count)
        add_term(arena, &rest, (tk_monomial){inside < 0 ? inside + divisor.coefficient : inside});
    }
  }
  if (!rest.terms.count) return quotient;
  const char *text =
      tk_format(arena, rest.terms.count > 1 ? "((%s)/%" PRId64 ")" : "(%s/%" PRId64 ")",
                tk_polynomial_text(arena, rest), divisor.coefficient);
  return tk_polynomial_add(arena, quotient, 1,
                           tk_polynomial_factor(arena, text, is_at_least_zero(arena, rest)));
}

tk_polynomial tk_polynomial_div(tk_arena *arena, tk_polynomial x, tk_polynomial y) {
  if (x.is_too_large || y.is_too_large) return (tk_polynomial){.is_too_large = true};
  int64_t n;
  bool is_natural = is_at_least_zero(arena, x) && is_at_least_zero(arena, y);
  if (!(tk_polynomial_is_number(y, &n) && n > 0) && !tk_polynomial_divides(arena, y, x))
    return tk_polynomial_factor(
        arena,
        tk_format(arena, "((%s)/(%s))", tk_polynomial_text(arena, x), tk_polynomial_text(arena, y)),
        is_natural);
  tk_polynomial quotient = divide_terms(arena, x, TK_AT(y.terms, 0));
  quotient.is_natural = is_natural;
  return quotient;
}

// --- Reading -------------------------------------------------------------------------------------

bool tk_polynomial_is_number(tk_polynomial x, int64_t *n) {
  *n = x.terms.count ? TK_AT(x.terms, 0).coefficient : 0;
  return x.terms.count == 0 || TK_AT(x.terms, 0).factors.count == 0;
}

const char *tk_polynomial_text(tk_arena *arena, tk_polynomial x) {
  tk_bytes text = {0};
  TK_EACH (term, x.terms) {
    int64_t size = term.coefficient < 0 ? -term.coefficient : term.coefficient;
    bool shows_size = size != 1 || term.factors.count == 0;
    tk_append_format(arena, &text, "%s", term.coefficient < 0 ? "-" : term_at ? "+" : "");
    if (shows_size) tk_append_format(arena, &text, "%" PRId64, size);
    TK_EACH (factor, term.factors)
      tk_append_format(arena, &text, "%s%s", factor_at || shows_size ? "*" : "", factor->text);
  }
  return text.count ? text.items : "0";
}
