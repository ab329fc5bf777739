// Literals, each of exactly its type and value. Floats are spelled from their bits, because printf
// would follow the caller's locale.
#include "compiler/backends/opencl/printer.h"

#include <inttypes.h>
#include <math.h>

static uint64_t low_bits(uint64_t bits, int count) { return bits & UINT64_MAX >> (64 - count); }

static const char *unsigned_literal(opencl_printer *p, opencl_type type, uint64_t bits) {
  const char *digits = tk_format(
      p->arena, bits > 0xffffff || type.kind == OPENCL_HALF ? "0x%" PRIx64 : "%" PRIu64, bits);
  if (type.bits < 32) return tk_format(p->arena, "(%s)%s", opencl_type_name(p, type), digits);
  return tk_format(p->arena, "%s%s", digits, type.bits == 64 ? "UL" : "U");
}

// The lowest value has no literal: its magnitude does not fit.
static const char *signed_literal(opencl_printer *p, opencl_type type, uint64_t bits) {
  uint64_t sign = UINT64_C(1) << (type.bits - 1);
  int64_t value = (int64_t)((bits ^ sign) - sign);
  if (type.bits < 32) return tk_format(p->arena, "(%s)%" PRId64, opencl_type_name(p, type), value);
  if (bits == sign) return type.bits == 64 ? "LONG_MIN" : "INT_MIN";
  return tk_format(p->arena, "%" PRId64 "%s", value, type.bits == 64 ? "L" : "");
}

// Decimal where a few digits give it exactly, and hexadecimal otherwise.
static const char *magnitude_literal(tk_arena *arena, uint64_t significand, int exponent) {
  enum { SIXTEENTH = 625 };
  double sixteenths = ldexp((double)significand, exponent + 4);
  if (significand && (sixteenths < 1 || sixteenths > 0x1p28 || sixteenths != floor(sixteenths))) {
    int zeros = __builtin_clzll(significand), digits = 16;
    uint64_t fraction = significand << zeros << 1;
    for (; digits > 1 && fraction % 16 == 0; digits--) fraction /= 16;
    return tk_format(arena, "0x1.%0*" PRIx64 "p%+d", digits, fraction, exponent + 63 - zeros);
  }
  int decimals = (int)sixteenths % 16 * SIXTEENTH, digits = 4;
  for (; digits > 1 && decimals % 10 == 0; digits--) decimals /= 10;
  return tk_format(arena, "%d.%0*d", (int)sixteenths / 16, digits, decimals);
}

static const char *float_literal(opencl_printer *p, opencl_type type, uint64_t bits) {
  const char *name = opencl_type_name(p, type), *sign = bits >> (type.bits - 1) ? "-" : "";
  bool is_single = type.bits == 32;
  int fraction_bits = is_single ? 23 : 52, bias = is_single ? 127 : 1023;
  int field = (int)(low_bits(bits, type.bits - 1) >> fraction_bits);
  uint64_t fraction = low_bits(bits, fraction_bits);
  if (field > 2 * bias && fraction)
    return tk_format(p->arena, "as_%s(%s)", name, unsigned_literal(p, type, bits));
  if (field > 2 * bias)
    return tk_format(p->arena, "%s%sINFINITY", sign, is_single ? "" : "(double)");
  uint64_t significand = fraction | (uint64_t)(field > 0) << fraction_bits;
  int exponent = (field ? field : 1) - bias - fraction_bits;
  return tk_format(p->arena, "%s%s%s", sign, magnitude_literal(p->arena, significand, exponent),
                   is_single ? "f" : "");
}

static const char *lane_literal(opencl_printer *p, opencl_type type, uint64_t bits) {
  if (type.kind == OPENCL_BOOL && type.lanes == 1) return bits ? "true" : "false";
  if (type.kind == OPENCL_BOOL) return bits ? "-1" : "0";
  type.lanes = 1;
  bits = low_bits(bits, type.bits);
  if (type.kind == OPENCL_FLOAT) return float_literal(p, type, bits);
  return (type.kind == OPENCL_SIGNED ? signed_literal : unsigned_literal)(p, type, bits);
}

opencl_expression opencl_constant(opencl_printer *p, opencl_type type, const uint64_t *bits) {
  if (type.lanes == 1) return (opencl_expression){type, lane_literal(p, type, bits[0]), bits};
  int count = 1;
  for (int lane = 1; lane < type.lanes; lane++)
    if (bits[lane] != bits[0]) count = type.lanes;
  tk_bytes text = {0};
  tk_append_format(p->arena, &text, "(%s)(", opencl_type_name(p, type));
  for (int lane = 0; lane < count; lane++)
    tk_append_format(p->arena, &text, "%s%s", lane_literal(p, type, bits[lane]),
                     lane + 1 < count ? ", " : ")");
  return (opencl_expression){type, text.items, bits};
}

opencl_expression opencl_splat(opencl_printer *p, opencl_type type, uint64_t bits) {
  uint64_t *lanes = TK_NEW(p->arena, uint64_t, type.lanes);
  for (int lane = 0; lane < type.lanes; lane++) lanes[lane] = bits;
  return opencl_constant(p, type, lanes);
}

static uint64_t element_bits(MlirAttribute dense, MlirType type, int64_t lane) {
  if (tk_bit_width(type) == 1) return mlirDenseElementsAttrGetBoolValue(dense, lane);
  if (mlirDenseElementsAttrIsSplat(dense)) lane = 0;
  uint64_t bits = 0;
  int size = tk_bit_width(type) / 8;
  memcpy(&bits, (const char *)mlirDenseElementsAttrGetRawData(dense) + lane * size, (size_t)size);
  return bits;
}

// Only a dense attribute shows its bits, so a scalar is put in one.
bool opencl_print_constant(opencl_printer *p, MlirOperation op) {
  MlirType type = tk_type(tk_result(op, 0));
  MlirAttribute value = tk_attribute(op, "value");
  bool is_poison = tk_is(op, "ub.poison");
  if (!is_poison && !tk_lanes(type))
    value = mlirDenseElementsAttrSplatGet(tk_vector_type(1, type), value);
  if (!is_poison && !mlirAttributeIsADenseElements(value))
    return tk_error(op, "on opencl, a vector constant must be written as dense<...>");
  opencl_pieces pieces = opencl_split(p, type);
  int64_t next = 0;
  TK_EACH (piece, pieces) {
    uint64_t *bits = TK_NEW(p->arena, uint64_t, piece.type.lanes);
    for (int lane = 0; lane < piece.type.lanes && !is_poison; lane++)
      bits[lane] = element_bits(value, type, next++);
    pieces.items[piece_at] = opencl_constant(p, piece.type, bits);
  }
  opencl_bind(p, tk_result(op, 0), pieces);
  return true;
}
