#include "passes/prove/forms.h"

#include "base/hash.h"
#include "base/integers.h"

#include <stdlib.h>

enum { MOST_TERMS = 64, MOST_FACTORS = 16, MOST_FACTS = 32, FUEL = 100 };

// In the range of a form, this and its negation stand for infinity.
#define ENDLESS INT64_MAX

typedef enum { UNKNOWN, BETWEEN, CHOICE, QUOTIENT, MINIMUM, MAXIMUM, WRAPPED, PRODUCT } atom_kind;

// A PRODUCT is of its factors, each an atom of another kind, the oldest first. It alone may leave
// 64 bits.
struct tk_atom {
  atom_kind kind;
  tk_form operands[2];
  const tk_fact *facts[2];
  tk_form hull[2];  // of a CHOICE: forms with no choice in them that it lies between; or lost
  TK_LIST(tk_atom *) factors;
  tk_range range;
  int age;
  tk_atom *with_same_hash;
};

static const tk_form lost = {.is_lost = true};
static const tk_range anything = {-ENDLESS, ENDLESS};

// --- Sums ----------------------------------------------------------------------------------------

static int64_t multiply_add(int64_t x, int64_t scale, int64_t y, bool *is_lost) {
  *is_lost |= __builtin_mul_overflow(scale, y, &y);
  *is_lost |= __builtin_add_overflow(x, y, &x) || x == INT64_MIN;
  return x;
}

tk_form tk_form_add(tk_atoms *a, tk_form x, int64_t scale, tk_form y) {
  tk_form sum = {.is_lost = x.is_lost || y.is_lost};
  sum.constant = multiply_add(x.constant, scale, y.constant, &sum.is_lost);
  if (y.terms.count == 0) {
    sum.terms = x.terms;
    return sum.is_lost ? lost : sum;
  }
  sum.terms.items = TK_NEW(a->arena, tk_form_term, x.terms.count + y.terms.count);
  for (int i = 0, j = 0; i < x.terms.count || j < y.terms.count;) {
    int order = i == x.terms.count   ? 1
                : j == y.terms.count ? -1
                                     : TK_AT(x.terms, i).atom->age - TK_AT(y.terms, j).atom->age;
    tk_form_term term = order <= 0 ? TK_AT(x.terms, i++) : (tk_form_term){TK_AT(y.terms, j).atom};
    if (order >= 0)
      term.coefficient =
          multiply_add(term.coefficient, scale, TK_AT(y.terms, j++).coefficient, &sum.is_lost);
    if (term.coefficient) sum.terms.items[sum.terms.count++] = term;
  }
  return sum.is_lost || sum.terms.count > MOST_TERMS ? lost : sum;
}

static tk_form scaled(tk_atoms *a, int64_t scale, tk_form x) {
  return scale == 1 ? x : tk_form_add(a, tk_form_number(0), scale, x);
}

static tk_form plus_number(tk_atoms *a, tk_form x, int64_t n) {
  return tk_form_add(a, x, 1, tk_form_number(n));
}

bool tk_form_is_number(tk_form x, int64_t *n) {
  *n = x.constant;
  return !x.is_lost && x.terms.count == 0;
}

bool tk_forms_are_equal(tk_form x, tk_form y) {
  bool same =
      !x.is_lost && !y.is_lost && x.constant == y.constant && x.terms.count == y.terms.count;
  for (int i = 0; same && i < x.terms.count; i++)
    same = TK_AT(x.terms, i).atom == TK_AT(y.terms, i).atom &&
           TK_AT(x.terms, i).coefficient == TK_AT(y.terms, i).coefficient;
  return same;
}

static int64_t coefficient_of(tk_form x, const tk_atom *atom) {
  TK_EACH (term, x.terms)
    if (term.atom == atom) return term.coefficient;
  return 0;
}

int64_t tk_form_coefficient(tk_form x, tk_form lone) {
  return lone.terms.count == 1 ? coefficient_of(x, TK_AT(lone.terms, 0).atom) : 0;
}

// --- Ranges --------------------------------------------------------------------------------------

static tk_range multiply_ranges(tk_range x, tk_range y) {
  tk_range product = {ENDLESS, -ENDLESS};
  for (int corner = 0; corner < 4; corner++) {
    int64_t end = tk_saturating_mul(corner & 1 ? x.high : x.low, corner & 2 ? y.high : y.low);
    end = tk_max(end, -ENDLESS);
    product = (tk_range){tk_min(product.low, end), tk_max(product.high, end)};
  }
  return product;
}

static int64_t add_ends(int64_t x, int64_t y, int64_t endless) {
  return x == endless || y == endless ? endless : tk_max(tk_saturating_add(x, y), -ENDLESS);
}

static tk_range range_of(tk_form x) {
  if (x.is_lost) return anything;
  tk_range sum = {tk_max(x.constant, -ENDLESS), tk_max(x.constant, -ENDLESS)};
  TK_EACH (term, x.terms) {
    tk_range part =
        multiply_ranges(term.atom->range, (tk_range){term.coefficient, term.coefficient});
    sum = (tk_range){add_ends(sum.low, part.low, -ENDLESS), add_ends(sum.high, part.high, ENDLESS)};
  }
  return sum;
}

bool tk_form_fits(tk_form x) {
  bool is_lone = x.terms.count == 1 && x.constant == 0 && TK_AT(x.terms, 0).coefficient == 1;
  if (is_lone && TK_AT(x.terms, 0).atom->kind != PRODUCT) return true;
  tk_range range = range_of(x);
  return range.low > -ENDLESS && range.high < ENDLESS;
}

void tk_limit_form(tk_form x, int64_t most) {
  if (x.terms.count != 1 || x.constant < 0 || TK_AT(x.terms, 0).coefficient < 0) return;
  tk_form_term term = TK_AT(x.terms, 0);
  term.atom->range.high = tk_min(term.atom->range.high, most / term.coefficient);
}

// --- Atoms ---------------------------------------------------------------------------------------

static tk_form form_of(tk_atoms *a, tk_atom *atom) {
  tk_form_term *term = TK_NEW(a->arena, tk_form_term, 1);
  *term = (tk_form_term){atom, 1};
  return (tk_form){{term, 1, 1}};
}

static tk_atom *new_atom(tk_atoms *a, tk_atom atom) {
  tk_atom *kept = TK_NEW(a->arena, tk_atom, 1);
  *kept = atom;
  kept->age = a->count++;
  return kept;
}

static uint64_t mix(uint64_t hash, int64_t n) { return tk_hash(hash, (char *)&n, sizeof n); }

static bool are_alike(const tk_atom *x, const tk_atom *y) {
  bool same = x->kind == y->kind && x->factors.count == y->factors.count &&
              tk_forms_are_equal(x->operands[0], y->operands[0]) &&
              tk_forms_are_equal(x->operands[1], y->operands[1]);
  TK_EACH (factor, x->factors) same = same && factor == TK_AT(y->factors, factor_at);
  return same;
}

// For an atom that its operands determine.
static tk_form interned(tk_atoms *a, tk_atom atom) {
  uint64_t hash = mix(TK_EMPTY_HASH, atom.kind);
  for (int i = 0; i < 2; i++) {
    hash = mix(hash, atom.operands[i].constant);
    TK_EACH (term, atom.operands[i].terms) hash = mix(mix(hash, term.atom->age), term.coefficient);
  }
  TK_EACH (factor, atom.factors) hash = mix(hash, factor->age);
  const void *key = (const void *)(uintptr_t)(hash | 1);  // NOLINT(performance-no-int-to-ptr)
  atom.with_same_hash = tk_map_get(&a->by_hash, key);
  for (tk_atom *known = atom.with_same_hash; known; known = known->with_same_hash)
    if (are_alike(known, &atom)) return form_of(a, known);
  tk_atom *kept = new_atom(a, atom);
  tk_map_put(a->arena, &a->by_hash, key, kept);
  return form_of(a, kept);
}

tk_form tk_form_unknown(tk_atoms *a, tk_range range) {
  range = (tk_range){tk_max(range.low, -ENDLESS), tk_max(range.high, -ENDLESS)};
  return form_of(a, new_atom(a, (tk_atom){UNKNOWN, .range = range}));
}

tk_form tk_form_wrapped(tk_atoms *a, tk_form x) {
  if (x.is_lost) return tk_form_unknown(a, anything);
  return tk_form_fits(x) ? x : interned(a, (tk_atom){WRAPPED, {x}, .range = anything});
}

tk_form tk_form_between(tk_atoms *a, tk_form first, tk_form end) {
  int64_t low = range_of(first).low, high = range_of(end).high;
  tk_range range = {low, high == ENDLESS ? high : tk_max(low, high - 1)};
  return form_of(a, new_atom(a, (tk_atom){BETWEEN, {first, end}, .range = range}));
}

tk_form tk_form_quotient(tk_atoms *a, tk_form x, int64_t divisor) {
  if (divisor == 1) return x;
  tk_form quotient = tk_form_number(tk_floor_div(x.constant, divisor));
  bool divides = true;
  TK_EACH (term, x.terms) {
    divides &= term.coefficient % divisor == 0;
    TK_PUSH(a->arena, quotient.terms, (tk_form_term){term.atom, term.coefficient / divisor});
  }
  if (divides) return quotient;
  tk_range range = range_of(x);
  range = (tk_range){tk_floor_div(range.low - (range.low == -ENDLESS), divisor),
                     tk_floor_div(range.high, divisor)};
  return interned(a, (tk_atom){QUOTIENT, {x, tk_form_number(divisor)}, .range = range});
}

tk_form tk_form_extremum(tk_atoms *a, bool is_max, tk_form x, tk_form y) {
  if (tk_form_at_most(a, NULL, x, y)) return is_max ? y : x;
  if (tk_form_at_most(a, NULL, y, x)) return is_max ? x : y;
  int64_t (*pick)(int64_t, int64_t) = is_max ? tk_max : tk_min;
  tk_range first = range_of(x), second = range_of(y);
  tk_range range = {pick(first.low, second.low), pick(first.high, second.high)};
  return interned(a, (tk_atom){is_max ? MAXIMUM : MINIMUM, {x, y}, .range = range});
}

// The lowest that it can be for a `side` of 0, and the highest for 1, whatever is chosen.
static tk_form end_of_hull(tk_atoms *a, tk_form x, int side) {
  tk_form end = x;
  TK_EACH (term, x.terms) {
    if (term.atom->kind != CHOICE) continue;
    end = tk_form_add(a, end, -term.coefficient, form_of(a, term.atom));
    end = tk_form_add(a, end, term.coefficient, term.atom->hull[side == (term.coefficient > 0)]);
  }
  return end;
}

// With its hull, a long chain of choices is bounded in one step.
tk_form tk_form_choice(tk_atoms *a, const tk_fact *first, tk_form x, const tk_fact *second,
                       tk_form y) {
  if (tk_forms_are_equal(x, y)) return x;
  tk_range one = range_of(x), other = range_of(y);
  tk_range range = {tk_min(one.low, other.low), tk_max(one.high, other.high)};
  tk_atom choice = {CHOICE, {x, y}, {first, second}, {lost, lost}, .range = range};
  for (int side = 0; side < 2; side++) {
    tk_form ends[] = {end_of_hull(a, x, side), end_of_hull(a, y, side)};
    for (int i = 0; i < 2 && choice.hull[side].is_lost; i++)
      if (tk_form_at_most(a, NULL, ends[i], ends[!i])) choice.hull[side] = ends[i != side];
  }
  return form_of(a, new_atom(a, choice));
}

// --- Products ------------------------------------------------------------------------------------

static void add_factor(tk_atoms *a, tk_atom *product, tk_atom *factor) {
  if (factor->kind == PRODUCT) {
    TK_EACH (part, factor->factors) add_factor(a, product, part);
    return;
  }
  int at = product->factors.count;
  TK_PUSH(a->arena, product->factors, factor);
  for (; at > 0 && TK_AT(product->factors, at - 1)->age > factor->age; at--)
    TK_AT(product->factors, at) = TK_AT(product->factors, at - 1);
  TK_AT(product->factors, at) = factor;
}

static tk_form multiply_atoms(tk_atoms *a, tk_atom *x, tk_atom *y) {
  tk_atom product = {PRODUCT, .range = multiply_ranges(x->range, y->range)};
  add_factor(a, &product, x);
  add_factor(a, &product, y);
  return product.factors.count > MOST_FACTORS ? lost : interned(a, product);
}

tk_form tk_form_mul(tk_atoms *a, tk_form x, tk_form y) {
  if (x.is_lost || y.is_lost || x.terms.count * y.terms.count > MOST_TERMS) return lost;
  tk_form product = scaled(a, x.constant, y);
  TK_EACH (p, x.terms) {
    tk_form row = scaled(a, y.constant, form_of(a, p.atom));
    TK_EACH (q, y.terms)
      row = tk_form_add(a, row, q.coefficient, multiply_atoms(a, p.atom, q.atom));
    product = tk_form_add(a, product, p.coefficient, row);
  }
  return product;
}

// --- Inequalities --------------------------------------------------------------------------------

const tk_fact *tk_with_fact(tk_atoms *a, const tk_fact *facts, tk_form natural) {
  if (natural.is_lost || natural.terms.count == 0) return facts;
  tk_fact *fact = TK_NEW(a->arena, tk_fact, 1);
  *fact = (tk_fact){natural, facts};
  return fact;
}

typedef struct {
  tk_atoms *a;
  int fuel;
} query;

static bool is_natural(query *q, const tk_fact *facts, tk_form x);

// Cancels the atom in `x` against a form that is not negative. An integer x is not negative if
// m * x > -m, which is how the rounding of a quotient is won back.
static bool follows_from(query *q, const tk_fact *facts, tk_form x, tk_form_term term,
                         tk_form natural) {
  int64_t own = coefficient_of(natural, term.atom);
  if (own == 0 || (own > 0) != (term.coefficient > 0)) return false;
  tk_form rest = tk_form_add(q->a, scaled(q->a, llabs(own), x), -llabs(term.coefficient), natural);
  return is_natural(q, facts, plus_number(q->a, rest, llabs(own) - 1));
}

// The form that is not negative because of an atom's operand. It bounds the atom from below for a
// `sign` of 1, and from above for -1.
static tk_form bound_by(tk_atoms *a, tk_atom *atom, int sign, int operand) {
  tk_form own = form_of(a, atom), other = atom->operands[operand];
  if (atom->kind == BETWEEN && sign < 0) other = plus_number(a, atom->operands[1], -1);
  if (atom->kind == QUOTIENT) {
    int64_t divisor = atom->operands[1].constant;
    own = plus_number(a, scaled(a, divisor, own), sign > 0 ? divisor - 1 : 0);
  }
  return scaled(a, sign, tk_form_add(a, own, -1, other));
}

// By the bounds of `atom`, which times the natural number `rest` is the term's atom.
static bool follows_by_definition(query *q, const tk_fact *facts, tk_form x, tk_form_term term,
                                  tk_atom *atom, tk_form rest) {
  if (atom->kind == UNKNOWN || atom->kind == WRAPPED) return false;
  int sign = term.coefficient > 0 ? 1 : -1;
  if (atom->kind == CHOICE) {
    tk_form gap = tk_form_add(q->a, form_of(q->a, atom), -1, atom->hull[sign < 0]);
    if (follows_from(q, facts, x, term, tk_form_mul(q->a, scaled(q->a, sign, gap), rest)))
      return true;
  }
  bool has_two = atom->kind == CHOICE || atom->kind == MINIMUM || atom->kind == MAXIMUM;
  // A maximum is at least each operand, but at most only one of them.
  bool needs_both = has_two && atom->kind != (sign > 0 ? MAXIMUM : MINIMUM);
  for (int i = 0; i <= has_two; i++) {
    const tk_fact *known = facts;
    for (const tk_fact *fact = atom->facts[i]; fact; fact = fact->next)
      known = tk_with_fact(q->a, known, fact->form);
    tk_form bound = tk_form_mul(q->a, bound_by(q->a, atom, sign, i), rest);
    if (follows_from(q, known, x, term, bound) != needs_both) return !needs_both;
  }
  return needs_both;
}

static bool follows_by_factor(query *q, const tk_fact *facts, tk_form x, tk_form_term term) {
  for (int i = term.atom->factors.count - 1; i >= 0 && q->fuel > 0; i--) {
    tk_atom *factor = TK_AT(term.atom->factors, i);
    if (factor->kind == UNKNOWN) continue;
    tk_form rest = tk_form_number(1);
    TK_EACH (other, term.atom->factors)
      if (other_at != i) rest = tk_form_mul(q->a, rest, form_of(q->a, other));
    if (range_of(rest).low >= 0 && follows_by_definition(q, facts, x, term, factor, rest))
      return true;
  }
  return false;
}

static bool is_natural(query *q, const tk_fact *facts, tk_form x) {
  if (range_of(x).low >= 0) return true;
  if (x.terms.count == 0 || --q->fuel < 0) return false;
  tk_form_term term = TK_AT(x.terms, x.terms.count - 1);
  const tk_fact *fact = facts;
  // An access is usually guarded by the very condition that it needs.
  for (int i = 0; fact && i < MOST_FACTS; i++, fact = fact->next)
    if (coefficient_of(fact->form, term.atom) == term.coefficient &&
        range_of(tk_form_add(q->a, x, -1, fact->form)).low >= 0)
      return true;
  if (term.atom->kind == PRODUCT
          ? follows_by_factor(q, facts, x, term)
          : follows_by_definition(q, facts, x, term, term.atom, tk_form_number(1)))
    return true;
  fact = facts;
  for (int i = 0; fact && i < MOST_FACTS; i++, fact = fact->next)
    if (fact->form.terms.items[fact->form.terms.count - 1].atom == term.atom &&
        follows_from(q, facts, x, term, fact->form))
      return true;
  int64_t end = term.coefficient > 0 ? term.atom->range.low : term.atom->range.high;
  x.terms.count--;
  return llabs(end) != ENDLESS &&
         is_natural(q, facts, tk_form_add(q->a, x, term.coefficient, tk_form_number(end)));
}

bool tk_form_at_most(tk_atoms *a, const tk_fact *facts, tk_form x, tk_form y) {
  return is_natural(&(query){a, FUEL}, facts, tk_form_add(a, y, -1, x));
}
