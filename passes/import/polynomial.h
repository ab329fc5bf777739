// Extents as polynomials over sizes, in one canonical form: two are equal if their texts are.
#ifndef TK_PASSES_IMPORT_POLYNOMIAL_H
#define TK_PASSES_IMPORT_POLYNOMIAL_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct tk_factor tk_factor;

typedef struct {
  int64_t coefficient;                 // never 0
  TK_LIST(const tk_factor *) factors;  // sorted
} tk_monomial;

typedef struct {
  TK_LIST(tk_monomial) terms;  // sorted, the constant last
  bool is_natural;             // known not to be negative, whatever its terms suggest
  bool is_too_large;           // to be followed, so that the terms mean nothing
} tk_polynomial;

// A size's name, a quotient in parentheses, a minimum, a maximum, or an unknown, which has a `?`.
struct tk_factor {
  const char *text;
  bool is_natural;
  int extremum;  // -1 for the least of its operands, 1 for the greatest; else 0
  tk_polynomial operands[2];
};

tk_polynomial tk_polynomial_number(tk_arena *arena, int64_t n);
tk_polynomial tk_polynomial_factor(tk_arena *arena, const char *factor, bool is_natural);
// x + scale * y
tk_polynomial tk_polynomial_add(tk_arena *arena, tk_polynomial x, int64_t scale, tk_polynomial y);
tk_polynomial tk_polynomial_mul(tk_arena *arena, tk_polynomial x, tk_polynomial y);
// Rounds down.
tk_polynomial tk_polynomial_div(tk_arena *arena, tk_polynomial x, tk_polynomial y);
// Whether `y` is a product that divides each term of `x`.
bool tk_polynomial_divides(tk_arena *arena, tk_polynomial y, tk_polynomial x);
// The lesser for -1, and the greater for 1.
tk_polynomial tk_polynomial_extremum(tk_arena *arena, int which, tk_polynomial x, tk_polynomial y);

// Whether x >= y is sure.
bool tk_polynomial_is_at_least(tk_arena *arena, tk_polynomial x, tk_polynomial y);
// The factor that it simply is, or NULL.
const tk_factor *tk_polynomial_lone_factor(tk_polynomial x);
bool tk_polynomial_is_number(tk_polynomial x, int64_t *n);
// In the language of tk.shape, if it has no unknown.
const char *tk_polynomial_text(tk_arena *arena, tk_polynomial x);

#endif
