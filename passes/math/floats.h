// What the math functions are made of: a float's fields, polynomials, and sums and products that
// keep their rounding errors. All of it is for f32 and f64.
#ifndef TK_PASSES_MATH_FLOATS_H
#define TK_PASSES_MATH_FLOATS_H

#include "passes/math/constants.h"
#include "passes/math/term.h"

#include <math.h>

// --- Targets -------------------------------------------------------------------------------------

// Whether a vendor's library supplies the math functions, and LLVM the arithmetic.
static inline bool tk_has_math_library(const tk_target *target) {
  return target->backend == TK_CUDA || target->backend == TK_ROCM;
}
// Whether only what Vulkan promises holds: an fma may round twice, a quotient may be 2.5 ULP off,
// and built-in functions need not respect inf and NaN.
static inline bool tk_is_shader(const tk_target *target) {
  return target->backend != TK_CPU && !tk_has_math_library(target);
}
static inline bool tk_has_fma(const tk_target *target) {
  return target->backend == TK_CPU ? target->baseline->has_fma : tk_has_math_library(target);
}
static inline const tk_target *tk_target_of(term t) { return &tk_run_of(t)->target; }

// Whether the op's `fastmath` has this flag.
bool tk_allows(MlirOperation op, const char *flag);

// --- Fields --------------------------------------------------------------------------------------

static inline bool tk_is_small_float(MlirType type) {
  return mlirTypeIsAFloat(tk_scalar_type(type)) && tk_bit_width(type) < 32;
}
// Whether every target holds it as bits: bf16, and all types under 16 bits but i1 and i8.
static inline bool tk_is_always_emulated(MlirType type) {
  return tk_bit_width(type) == 4 ||
         (tk_is_small_float(type) && !mlirTypeIsAF16(tk_scalar_type(type)));
}
// Extends a small float to f32, and leaves other types as they are.
term tk_widen_small_float(term x);

static inline int tk_fraction_bits(term x) { return tk_width_of(x) == 32 ? 23 : 52; }
static inline int tk_exponent_bias(term x) { return tk_width_of(x) == 32 ? 127 : 1023; }
static inline int64_t tk_low_bits(int count) { return (int64_t)((UINT64_C(1) << count) - 1); }
static inline const tk_constants *tk_constants_for(term x) {
  return tk_width_of(x) == 32 ? &tk_f32_constants : &tk_f64_constants;
}

term tk_bits(term x);
term tk_from_bits(term bits);
// 2^(k - bias), from the low bits of `k`.
term tk_from_exponent_field(term k);
term tk_abs(term x);
term tk_negate(term x);
// `x`, negated where the highest bit of the integer `sign` is set.
term tk_flip_sign(term x, term sign);
// For a `magnitude` whose sign bit is clear.
term tk_with_sign_of(term magnitude, term x);

// These keep a NaN, and are one instruction on x86.
term tk_at_most(term x, double limit);
term tk_at_least(term x, double limit);

// The integer nearest to a value far below 2^fraction_bits.
typedef struct {
  term value;  // as a float
  term bits;   // the low ones hold the integer plus `offset`; the high ones mean nothing
} tk_nearest;
tk_nearest tk_nearest_to_product(term x, double factor, int offset);

// x = 2^exponent * fraction, with the fraction from sqrt(1/2) to sqrt(2). For finite x > 0.
typedef struct {
  term exponent, fraction;  // both floats
} tk_factored;
tk_factored tk_factor(term x);

// --- Arithmetic ----------------------------------------------------------------------------------

// x * y + z, rounded once or twice.
#define mad(x, y, z) tk_multiply_add(x, TK_ANY(y), TK_ANY(z))
term tk_multiply_add(term x, tk_term_or_number y, tk_term_or_number z);
// x * y + z where the two nearly cancel, without the product's rounding error.
term tk_cancelling_mad(term x, term y, term z);
term tk_evaluate(const tk_polynomial *p, term x);
// x^3 P(x^2)
term tk_odd_tail(const tk_polynomial *p, term x);

// The unevaluated sum hi + lo, which has about twice the precision.
typedef struct {
  term hi, lo;
} tk_pair;

tk_pair tk_constant_pair(term like, const double parts[2]);
static inline term tk_round_pair(tk_pair x) { return add(x.hi, x.lo); }
tk_pair tk_exact_sum(term x, term y);
// Cheaper, for an x that is a multiple of y's last place, as when |x| >= |y|.
tk_pair tk_ordered_sum(term x, term y);
tk_pair tk_exact_product(term x, term y);
// For pairs whose `lo` is within a few last places of `hi`.
tk_pair tk_multiply_pairs(tk_pair x, tk_pair y);
tk_pair tk_divide_pairs(tk_pair x, tk_pair y);

#endif
