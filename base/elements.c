#include "base/elements.h"

#include <string.h>

// DLPack's codes. Its headers before 1.1 lack most of them.
enum {
  INT = 0,
  UINT = 1,
  FLOAT = 2,
  BFLOAT = 4,
  BOOL = 6,
  E4M3FN = 10,
  E5M2 = 12,
  E8M0FNU = 14,
  E2M1FN = 17,
};

const tk_element tk_elements[TK_ELEMENT_COUNT] = {
    [TK_ELEMENT_I1] = {"i1", TK_KIND_BOOL, BOOL, 8, TK_ELEMENT_I1},
    [TK_ELEMENT_I4] = {"i4", TK_KIND_INTEGER, INT, 4, TK_ELEMENT_I8},
    [TK_ELEMENT_I8] = {"i8", TK_KIND_INTEGER, INT, 8, TK_ELEMENT_I8},
    [TK_ELEMENT_I16] = {"i16", TK_KIND_INTEGER, INT, 16, TK_ELEMENT_I16},
    [TK_ELEMENT_I32] = {"i32", TK_KIND_INTEGER, INT, 32, TK_ELEMENT_I32},
    [TK_ELEMENT_I64] = {"i64", TK_KIND_INTEGER, INT, 64, TK_ELEMENT_I64},
    [TK_ELEMENT_F4E2M1] = {"f4E2M1FN", TK_KIND_FINITE, E2M1FN, 4, TK_ELEMENT_F32, 2, 1},
    [TK_ELEMENT_F8E4M3] = {"f8E4M3FN", TK_KIND_NO_INF, E4M3FN, 8, TK_ELEMENT_F32, 4, 3},
    [TK_ELEMENT_F8E5M2] = {"f8E5M2", TK_KIND_IEEE, E5M2, 8, TK_ELEMENT_F32, 5, 2},
    [TK_ELEMENT_F8E8M0] = {"f8E8M0FNU", TK_KIND_POWER, E8M0FNU, 8, TK_ELEMENT_F32, 8, 0},
    [TK_ELEMENT_F16] = {"f16", TK_KIND_IEEE, FLOAT, 16, TK_ELEMENT_F32, 5, 10},
    [TK_ELEMENT_BF16] = {"bf16", TK_KIND_IEEE, BFLOAT, 16, TK_ELEMENT_F32, 8, 7},
    [TK_ELEMENT_F32] = {"f32", TK_KIND_IEEE, FLOAT, 32, TK_ELEMENT_F32, 8, 23},
    [TK_ELEMENT_F64] = {"f64", TK_KIND_IEEE, FLOAT, 64, TK_ELEMENT_F64, 11, 52},
};

// From the end, where the types of most scalar arguments are.
const tk_element *tk_dlpack_element(int code, int bits) {
  for (int id = TK_ELEMENT_COUNT - 1; id >= 0; id--)
    if (tk_elements[id].bits == bits && tk_elements[id].code == (code == UINT ? INT : code))
      return &tk_elements[id];
  return NULL;
}

enum { DOUBLE_FRACTION = 52, DOUBLE_BIAS = 1023, DOUBLE_SPECIAL = 0x7ff };

// The least exponent field whose numbers have a hidden one.
static int least_exponent(const tk_element *e) { return e->kind != TK_KIND_POWER; }

uint64_t tk_encode_float(const tk_element *e, double value) {
  const uint64_t hidden_one = UINT64_C(1) << DOUBLE_FRACTION;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  if (e->bits == 64) return bits;
  uint64_t sign = e->kind == TK_KIND_POWER ? 0 : bits >> 63 << (e->bits - 1);
  uint64_t fraction = bits & (hidden_one - 1), overflow = tk_overflow_bits(e);
  int exponent = (int)(bits >> DOUBLE_FRACTION & DOUBLE_SPECIAL);
  if (exponent == DOUBLE_SPECIAL && fraction) return sign | tk_nan_bits(e);

  exponent += tk_element_bias(e) - DOUBLE_BIAS;
  int dropped = DOUBLE_FRACTION - e->fraction_bits;
  if (exponent < least_exponent(e)) {
    dropped += 1 - exponent;
    exponent = 1;
  }
  if (dropped > DOUBLE_FRACTION + 1) return sign;
  uint64_t significand = hidden_one | fraction;
  uint64_t is_odd = significand >> dropped & 1;
  uint64_t rounded = (significand + (UINT64_C(1) << (dropped - 1)) - 1 + is_odd) >> dropped;
  // The hidden one, and any carry from rounding, add to the exponent.
  uint64_t magnitude = ((uint64_t)(exponent - 1) << e->fraction_bits) + rounded;
  return sign | (magnitude < overflow ? magnitude : overflow);
}

// The bits of the double that has this magnitude.
static uint64_t widened(const tk_element *e, uint64_t magnitude) {
  const uint64_t hidden_one = UINT64_C(1) << DOUBLE_FRACTION;
  uint64_t fraction = magnitude << (DOUBLE_FRACTION - e->fraction_bits) & (hidden_one - 1);
  int exponent = (int)(magnitude >> e->fraction_bits);
  if (e->kind != TK_KIND_FINITE && magnitude >= tk_overflow_bits(e)) {
    bool is_nan = fraction || e->kind != TK_KIND_IEEE;
    return (DOUBLE_SPECIAL * hidden_one) | (is_nan ? hidden_one / 2 : 0);
  }
  if (exponent < least_exponent(e)) {
    if (!fraction) return 0;
    for (exponent = 1; fraction < hidden_one; exponent--) fraction *= 2;
    fraction -= hidden_one;
  }
  return ((uint64_t)(exponent - tk_element_bias(e) + DOUBLE_BIAS) * hidden_one) | fraction;
}

double tk_decode_float(const tk_element *e, uint64_t bits) {
  int width = e->exponent_bits + e->fraction_bits;
  uint64_t sign = e->kind == TK_KIND_POWER ? 0 : bits >> width << 63;
  if (e->bits < 64) bits = sign | widened(e, bits & ((UINT64_C(1) << width) - 1));
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}
