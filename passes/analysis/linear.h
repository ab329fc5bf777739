// Indices as linear forms over opaque terms, and the constant ranges of integers. Each query looks
// at a bounded number of ops, and takes what lies beyond as opaque.
#ifndef TK_PASSES_ANALYSIS_LINEAR_H
#define TK_PASSES_ANALYSIS_LINEAR_H

#include "dialect/dialect.h"

typedef struct {
  MlirValue value;
  int64_t coefficient;  // never 0
} tk_linear_term;

// Arithmetic on forms wraps, as the IR's does.
typedef struct {
  TK_LIST(tk_linear_term) terms;
  int64_t constant;
} tk_linear;

tk_linear tk_linear_of(tk_arena *arena, MlirValue index);
// a + scale * b
tk_linear tk_linear_add(tk_arena *arena, tk_linear a, int64_t scale, tk_linear b);
int64_t tk_coefficient(tk_linear form, MlirValue term);
tk_linear tk_linear_without(tk_arena *arena, tk_linear form, MlirValue term);
MlirValue tk_emit_linear(tk_builder *b, tk_linear form);

// Whether form = divisor * quotient + remainder, with a remainder that stays below the divisor.
bool tk_divide_linear(tk_arena *arena, tk_linear form, int64_t divisor, tk_linear *quotient,
                      tk_linear *remainder);

// Whether the form and the form plus `reach` always lie between the same two multiples of
// `divisor`, which is positive; or for a divisor of 0, on the same side of 0.
bool tk_stays_in_period(tk_linear form, int64_t divisor, int64_t reach);

// A comparison of two indices, or their signed minimum or maximum.
bool tk_orders_indices(MlirOperation op);
// Whether `condition` is a signed or provably signed inequality of indices: `form` >= 0.
bool tk_inequality_of(tk_arena *arena, MlirValue condition, tk_linear *form);

// Both ends are included.
typedef struct {
  int64_t low, high;
} tk_range;

tk_range tk_range_of(MlirValue index);
// Of an integer of any width, or of all the lanes of a vector, taken as signed.
tk_range tk_range_of_integer(MlirValue value);
tk_range tk_product_of_ranges(tk_range a, tk_range b);
tk_range tk_range_of_linear(tk_linear form);
// Whether the constant range of an index lies within a static extent of the memref.
bool tk_fits_statically(MlirValue index, MlirValue memref, int dimension);
// Whether the op is a memref.load of which that is true in every dimension.
bool tk_loads_within_bounds(MlirOperation op);
// `index`, or 0 where it is negative.
MlirValue tk_at_least_zero(tk_builder *b, MlirValue index);
// `n`, if `index` is max(n, 0); else `index` itself.
MlirValue tk_unclamped(MlirValue index);

// A few indices that are no further from 0 than this can be added without wrapping.
#define TK_FAR (INT64_C(1) << 60)
bool tk_is_loop_index(MlirValue value);
// Whether it is that small by its range, or is made of extents and loop indices as sizes are.
bool tk_is_tame(MlirValue index);
// Whether it is not negative, and no sum or product in it wraps.
bool tk_is_natural(MlirValue index);
// On an arith.divui or remui of the source whose dividend may not be natural. The compiler's own
// divide only what is not negative, wherever their result matters.
#define TK_MAY_WRAP "may_wrap"

#endif
