#include "passes/math/small_floats.h"

enum { F32_FRACTION = 23, F32_BIAS = 127, F32_QUIET_BIT = 1 << 22, F32_INFINITY = 0x7F800000 };
enum { F16_FRACTION = 10, F16_BIAS = 15, F16_SIGN = 0x8000 };
enum { BF16_DROPPED_BITS = 16, BF16_QUIET_BIT = 0x40 };

static term resized(term x, int width) {
  return tk_resize(x, tk_integer_of_width(x, width), false);
}

// Adding just under half, and the lowest bit that stays, sends ties to even.
static term shift_and_round(term bits, int dropped) {
  term lowest = bit_and(shr(bits, dropped), 1);
  return shr(add(add(bits, tk_low_bits(dropped - 1)), lowest), dropped);
}

static int64_t sign_bit(const tk_element *type) { return INT64_C(1) << (type->bits - 1); }
static int dropped_bits(const tk_element *type) { return F32_FRACTION - type->fraction_bits; }
// What is added to the exponent field on the way to f32, in its place there.
static int64_t rebias(const tk_element *type) {
  return (int64_t)(F32_BIAS - tk_element_bias(type)) << F32_FRACTION;
}
static double least_denormal(const tk_element *type) {
  return ldexp(1, 1 - tk_element_bias(type) - type->fraction_bits);
}

// --- To f32 --------------------------------------------------------------------------------------

// Hardware converts f16's denormals at full speed, while a product with one of f32's may take a
// hundred cycles or give 0. So the fields go where f16 has them, and a product corrects the bias.
//   f4E2M1FN s.ee.m  =>  f16 s.000ee.m000000000  =>  f32, times 2^14
static term through_f16(const tk_element *type, term bits) {
  int spare = 5 - type->exponent_bits;
  term half = type->bits == 8 ? shl(tk_resize(bits, tk_integer_of_width(bits, 16), true), 8 - spare)
                              : shr_signed(shl(resized(bits, 16), 16 - type->bits), spare);
  if (type->kind == TK_KIND_NO_INF) {
    // The one spare bit is a copy of the sign, and only a NaN carries into it when 1 is added. So
    // this clears it in a number, and sets it in a NaN.
    term next = add(half, 1 << (F16_FRACTION - type->fraction_bits));
    half = bit_xor(half, bit_and(next, F16_SIGN / 2));
  } else if (spare) {
    half = bit_and(half, F16_SIGN | tk_low_bits(15 - spare));
  }
  MlirType f16 = mlirF16TypeGet(tk_run_of(bits)->builder.context);
  term x = tk_widen_small_float(tk_cast("arith.bitcast", half, f16));
  return spare ? mul(x, ldexp(1, F16_BIAS - tk_element_bias(type))) : x;
}

static term by_fields(const tk_element *type, term bits) {
  bits = resized(bits, 32);
  term magnitude = bit_and(bits, sign_bit(type) - 1), fields = shl(magnitude, dropped_bits(type));
  term normal = add(fields, rebias(type));
  if (type->kind != TK_KIND_FINITE)
    normal =
        pick(ge(magnitude, (int64_t)tk_overflow_bits(type)), bit_or(fields, F32_INFINITY), normal);
  term denormal =
      mul(tk_cast("arith.sitofp", magnitude, tk_float_of_width(bits, 32)), least_denormal(type));
  term size = pick(lt(magnitude, 1 << type->fraction_bits), denormal, tk_from_bits(normal));
  return tk_flip_sign(size, shl(bits, 32 - type->bits));
}

// The first fraction bit makes 2^-127 of the least exponent, and NaN of the greatest.
static term power_to_f32(term bits) {
  term is_end = below(add(bits, 1), 2), fields = shl(resized(bits, 32), F32_FRACTION);
  return tk_from_bits(pick(is_end, bit_or(fields, F32_QUIET_BIT), fields));
}

term tk_bits_to_f32(const tk_element *type, term bits) {
  const tk_target *target = tk_target_of(bits);
  if (tk_element_is(type, TK_ELEMENT_BF16))
    return tk_from_bits(shl(resized(bits, 32), BF16_DROPPED_BITS));
  if (type->kind == TK_KIND_POWER) return power_to_f32(bits);
  bool converts_f16 = target->baseline ? target->baseline->converts_f16 : !tk_is_shader(target);
  return converts_f16 ? through_f16(type, bits) : by_fields(type, bits);
}

// --- From f32 ------------------------------------------------------------------------------------

static term f32_to_bf16(term x) {
  term nan = bit_or(shr(tk_bits(x), BF16_DROPPED_BITS), BF16_QUIET_BIT);
  return resized(pick(unordered(x, x), nan, shift_and_round(tk_bits(x), BF16_DROPPED_BITS)), 16);
}

// The midpoint of 2^-127 and 2^-126 is a denormal, whose bits are not those of the other midpoints.
static term f32_to_power(term x) {
  term size = bit_and(tk_bits(x), INT32_MAX);
  term nearest = shr(add(size, F32_QUIET_BIT), F32_FRACTION);
  nearest = pick(ge(size, F32_INFINITY), UINT8_MAX, nearest);
  return resized(pick(lt(size, F32_QUIET_BIT + (F32_QUIET_BIT / 2)), 0, nearest), 8);
}

term tk_f32_to_bits(const tk_element *type, term x) {
  if (tk_element_is(type, TK_ELEMENT_BF16)) return f32_to_bf16(x);
  if (type->kind == TK_KIND_POWER) return f32_to_power(x);
  // The number that would have the bits of an overflow, if those stood for a number.
  tk_element plain = *type;
  plain.kind = TK_KIND_FINITE;
  term a = tk_at_most(tk_abs(x), tk_decode_float(&plain, tk_overflow_bits(type)));
  term normal = shift_and_round(sub(tk_bits(a), rebias(type)), dropped_bits(type));
  // The last place of this is the least denormal, so a sum with it rounds one.
  double anchor = ldexp(least_denormal(type), F32_FRACTION);
  term denormal = sub(tk_bits(add(a, anchor)), tk_bits(tk_real(x, anchor)));
  term magnitude = pick(lt(a, ldexp(1, 1 - tk_element_bias(type))), denormal, normal);
  magnitude = pick(unordered(x, x), (int64_t)tk_nan_bits(type), magnitude);
  term sign = bit_and(shr(tk_bits(x), 32 - type->bits), sign_bit(type));
  return resized(bit_or(magnitude, sign), type->bits < 8 ? 8 : type->bits);
}

// --- To odd --------------------------------------------------------------------------------------

term tk_f64_to_odd_f32(term x) {
  term nearest = tk_cast("arith.truncf", x, tk_float_of_width(x, 32)), bits = tk_bits(nearest);
  term rounded = tk_abs(tk_cast("arith.extf", nearest, tk_float_of_width(x, 64))), a = tk_abs(x);
  term truncated = pick(gt(rounded, a), sub(bits, 1), bits);
  return tk_from_bits(pick(ne(rounded, a), bit_or(truncated, 1), bits));
}

// Drops 14 bits at a time, so that 11 to 24 remain: enough for bf16, and exact in f32.
term tk_integer_to_odd_f32(term x, bool is_signed) {
  MlirType f32 = tk_float_of_width(x, 32);
  if (tk_width_of(x) <= 24) return tk_cast(is_signed ? "arith.sitofp" : "arith.uitofp", x, f32);
  term magnitude = is_signed ? pick(lt(x, 0), sub(0, x), x) : x;
  term mask = tk_integer(x, 0);
  for (int dropped = 14; dropped + 10 < tk_width_of(x); dropped += 14)
    mask = pick(below(magnitude, INT64_C(1) << (dropped + 10)), mask, tk_low_bits(dropped));
  term odd = bit_and(bit_or(magnitude, add(bit_and(magnitude, mask), mask)), bit_xor(mask, -1));
  term value = tk_cast("arith.uitofp", odd, f32);
  return is_signed ? pick(lt(x, 0), tk_negate(value), value) : value;
}
