// Conversions to and from the floats under 32 bits, in f32 and integer arithmetic.
#ifndef TK_PASSES_MATH_SMALL_FLOATS_H
#define TK_PASSES_MATH_SMALL_FLOATS_H

#include "base/elements.h"
#include "passes/math/floats.h"

// Between f32 and the integer that holds a small float's bits: an i16 or an i8. Of a 4-bit float,
// the high half of that is ignored. They round to nearest even.
term tk_bits_to_f32(const tk_element *type, term bits);
term tk_f32_to_bits(const tk_element *type, term x);

// These round to odd: the last bit that they keep is set if any that they drop was. Rounding the
// f32 again, to a small float, then gives what rounding `x` itself would.
term tk_f64_to_odd_f32(term x);
term tk_integer_to_odd_f32(term x, bool is_signed);

#endif
