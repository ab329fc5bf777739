// The math functions as formulas, for f32 and f64. Special values are as in C's libm.
#ifndef TK_PASSES_MATH_FUNCTIONS_H
#define TK_PASSES_MATH_FUNCTIONS_H

#include "passes/math/floats.h"

// exponential.c
term tk_exp(term x);
term tk_exp2(term x);
// For x <= 0, in half the instructions. The error is that of a number near 1.
term tk_exp_of_weight(term x);
term tk_exp2_of_weight(term x);
term tk_expm1(term x);
term tk_sinh(term x);
term tk_cosh(term x);
term tk_tanh(term x);

// e^x = fraction * 2^n, before any rounding. `scale` stands for n, and is for tk_scale.
typedef struct {
  tk_pair fraction;
  term scale;
} tk_unscaled;
tk_unscaled tk_precise_exp(tk_pair x);
term tk_scale(term x, term scale);

// logarithm.c
term tk_log(term x);
term tk_log2(term x);
term tk_log10(term x);
term tk_log1p(term x);
term tk_asinh(term x);
term tk_acosh(term x);
term tk_atanh(term x);
// For finite x > 0, to about ten more bits than x has.
tk_pair tk_precise_log(term x);

// error_function.c
term tk_erf(term x);
term tk_erfc(term x);

// trigonometric.c
term tk_sin(term x);
term tk_cos(term x);
term tk_tan(term x);
tk_terms tk_sincos(term x);

// inverse_trigonometric.c
term tk_asin(term x);
term tk_acos(term x);
term tk_atan(term x);
term tk_atan2(term y, term x);

// power.c
term tk_sqrt(term x);
term tk_rsqrt(term x);
term tk_cbrt(term x);
term tk_powf(term x, term y);
term tk_fpowi(term x, term n);

// rounding.c
bool tk_rounds_natively(const tk_target *target);
term tk_floor(term x);
term tk_ceil(term x);
term tk_trunc(term x);
term tk_round(term x);
term tk_roundeven(term x);
term tk_remf(term x, term y);

// integer.c, for integers of any width
term tk_absi(term x);
term tk_ctpop(term x);
term tk_ctlz(term x);
term tk_cttz(term x);
term tk_ipowi(term x, term n);
// The high half of the unsigned product, for an even width.
term tk_high_product(term x, term y);

#endif
