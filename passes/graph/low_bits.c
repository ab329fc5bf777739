#include "passes/graph/low_bits.h"

#include "passes/analysis/values.h"

enum { MOST_LEVELS = 8 };

// The low bits of a sum, a product or logic follow from those of its operands.
static bool is_modular(MlirOperation op) {
  static const char *const names[] = {"arith.addi", "arith.subi", "arith.muli",
                                      "arith.andi", "arith.ori",  "arith.xori"};
  for (int i = 0; i < TK_COUNT(names); i++)
    if (tk_is(op, names[i])) return true;
  return false;
}

// Whether it shifts a value that `bits` hold, and fills with that value's sign.
static bool shifts_within(MlirOperation op, int bits) {
  if (!tk_is(op, "arith.shrsi") && !tk_is(op, "arith.shrui")) return false;
  tk_range range = tk_range_of_integer(tk_operand(op, 0));
  return tk_fits_in_bits(range, bits) && (range.low >= 0 || tk_is(op, "arith.shrsi"));
}

static bool is_position(tk_arena *arena, MlirValue value) {
  if (!tk_is_index(value)) return false;
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources)
    if (tk_is(tk_definer(source), "memref.load")) return false;
  return true;
}

static MlirValue truncated(tk_builder *b, MlirValue value, MlirType type) {
  int64_t constant;
  int unused = 64 - tk_bit_width(type);
  if (tk_is_constant(value, &constant))
    return arith_int(b, type, (int64_t)((uint64_t)constant << unused) >> unused);
  return tk_convert(b, tk_is_index(value) ? "arith.index_cast" : "arith.trunci", value, type);
}

static MlirValue low_bits(tk_builder *b, MlirValue value, MlirType type, int levels) {
  MlirOperation op = tk_definer(value);
  int bits = tk_bit_width(type);
  if (tk_bit_width(tk_type(value)) <= bits) return tk_convert(b, "arith.extsi", value, type);
  if (levels == 0 || is_position(b->arena, value)) return truncated(b, value, type);
  bool is_unsigned = tk_is(op, "arith.extui") || tk_is(op, "arith.index_castui");
  if (is_unsigned || tk_is(op, "arith.extsi") || tk_is(op, "arith.index_cast")) {
    MlirValue source = tk_operand(op, 0);
    return is_unsigned && tk_bit_width(tk_type(source)) < bits
               ? tk_convert(b, "arith.extui", source, type)
               : low_bits(b, source, type, levels);
  }
  if (is_modular(op)) {
    MlirValue x = low_bits(b, tk_operand(op, 0), type, levels - 1);
    return tk_binary(b, tk_name(op), x, low_bits(b, tk_operand(op, 1), type, levels - 1));
  }
  // Shifts and choices are no cheaper in fewer than 32 bits.
  if (bits == 32 && shifts_within(op, bits)) {
    MlirValue x = low_bits(b, tk_operand(op, 0), type, levels - 1);
    MlirValue amount = tk_binary_int(b, "arith.minui", tk_operand(op, 1), bits - 1);
    return tk_binary(b, "arith.shrsi", x, truncated(b, amount, type));
  }
  if (bits == 32 && tk_is(op, "arith.select")) {
    MlirValue x = low_bits(b, tk_operand(op, 1), type, levels - 1);
    return arith_select(b, tk_operand(op, 0), x, low_bits(b, tk_operand(op, 2), type, levels - 1));
  }
  return truncated(b, value, type);
}

MlirValue tk_low_bits(tk_builder *b, MlirValue value, MlirType type) {
  return low_bits(b, value, type, MOST_LEVELS);
}
