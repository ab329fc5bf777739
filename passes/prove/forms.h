// Sums of atoms with whole coefficients, in exact arithmetic, and a cheap test that one is not
// negative. The test replaces the newest atom by one of its bounds, until a constant range decides:
//   n - 1 - q >= 0     where q = i / 4, so i - 4 * q >= 0
//   4 * n - 1 - i >= 0 where i is an index below n, so n - 1 - i >= 0
//   3 * n >= 0         which holds, since n is an extent
// It may miss a truth, but never claims a falsehood, and takes a bounded number of steps.
#ifndef TK_PASSES_PROVE_FORMS_H
#define TK_PASSES_PROVE_FORMS_H

#include "base/map.h"
#include "passes/analysis/linear.h"

typedef struct tk_atom tk_atom;

typedef struct {
  tk_atom *atom;
  int64_t coefficient;  // never 0
} tk_form_term;

typedef struct {
  TK_LIST(tk_form_term) terms;  // the oldest atom first
  int64_t constant;
  bool is_lost;  // it grew too large, and the rest means nothing
} tk_form;

// A list of forms that are not negative, the most recent first.
typedef struct tk_fact {
  tk_form form;
  const struct tk_fact *next;
} tk_fact;

// Holds the atoms, so that equal ones are one.
typedef struct {
  tk_arena *arena;
  tk_map by_hash;
  int count;
} tk_atoms;

static inline tk_form tk_form_number(int64_t n) { return (tk_form){.constant = n}; }
// x + scale * y
tk_form tk_form_add(tk_atoms *a, tk_form x, int64_t scale, tk_form y);
tk_form tk_form_mul(tk_atoms *a, tk_form x, tk_form y);
bool tk_form_is_number(tk_form x, int64_t *n);
bool tk_forms_are_equal(tk_form x, tk_form y);
// The factor with which `x` holds the atom that `lone` consists of.
int64_t tk_form_coefficient(tk_form x, tk_form lone);

// Whether it surely fits in 64 signed bits.
bool tk_form_fits(tk_form x);
// What is left of it in 64 signed bits: itself, if it fits.
tk_form tk_form_wrapped(tk_atoms *a, tk_form x);
// Notes that it never exceeds `most`, where that narrows the range of an atom.
void tk_limit_form(tk_form x, int64_t most);

// Each of these makes an atom. Its operands must fit.
tk_form tk_form_unknown(tk_atoms *a, tk_range range);
// Lies from `first` to below `end`, wherever it has a value.
tk_form tk_form_between(tk_atoms *a, tk_form first, tk_form end);
// Rounds down. The divisor is positive.
tk_form tk_form_quotient(tk_atoms *a, tk_form x, int64_t divisor);
tk_form tk_form_extremum(tk_atoms *a, bool is_max, tk_form x, tk_form y);
// Is `x`, and then the first facts hold; or is `y`, and then the second do.
tk_form tk_form_choice(tk_atoms *a, const tk_fact *first, tk_form x, const tk_fact *second,
                       tk_form y);

const tk_fact *tk_with_fact(tk_atoms *a, const tk_fact *facts, tk_form natural);
// Whether x <= y follows from the facts, which may be NULL, and from what the atoms are.
bool tk_form_at_most(tk_atoms *a, const tk_fact *facts, tk_form x, tk_form y);

#endif
