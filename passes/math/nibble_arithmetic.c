//   arith.divsi %x, %y : i4   =>   arith.divsi ((%x & 15) ^ 8) - 8, ((%y & 15) ^ 8) - 8 : i8
#include "passes/math/nibble_arithmetic.h"

#include "capi/elements.h"
#include "passes/math/floats.h"

enum { SIGN = 8 };

static bool is_i4(MlirType type) { return tk_element_is(tk_element_of(type), TK_ELEMENT_I4); }

static bool touches_i4(MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (tk_has_nibbles(tk_type(tk_operand(op, i))) && is_i4(tk_type(tk_operand(op, i))))
      return true;
  return tk_has_nibbles(tk_type(tk_result(op, 0))) && is_i4(tk_type(tk_result(op, 0)));
}

static bool takes_signed(MlirOperation op) {
  static const char *const names[] = {
      "arith.divsi", "arith.remsi", "arith.floordivsi",     "arith.ceildivsi", "arith.shrsi",
      "arith.maxsi", "arith.minsi", "arith.mulsi_extended", "arith.extsi",     "arith.sitofp",
      "math.absi",   "math.ipowi",  "math.fpowi",           "arith.index_cast"};
  for (int i = 0; i < TK_COUNT(names); i++)
    if (tk_is(op, names[i])) return true;
  // Sign extension keeps both the signed order and the unsigned one.
  return tk_is(op, "arith.cmpi") || tk_is(op, "vector.reduction");
}

static term in_byte(term x, bool is_signed) {
  if (!is_i4(tk_type_of(x))) return x;
  term low = bit_and(tk_cast("builtin.unrealized_conversion_cast", x, tk_integer_of_width(x, 8)),
                     TK_NIBBLE_MASK);
  return is_signed ? sub(bit_xor(low, SIGN), SIGN) : low;
}

// The results of an op whose meaning depends on the width; none for the others.
static tk_terms by_width(tk_run *run, MlirOperation op, tk_terms x) {
  tk_terms results = {0};
  tk_arena *arena = run->builder.arena;
  term first = TK_AT(x, 0);
  if (tk_is(op, "math.ctlz")) {
    TK_PUSH(arena, results, sub(tk_apply("math.ctlz", x), TK_NIBBLE_BITS));
  } else if (tk_is(op, "math.cttz")) {
    TK_PUSH(arena, results, tk_apply("math.cttz", TK_TERMS(bit_or(first, TK_NIBBLE_MASK + 1))));
  } else if (tk_is(op, "arith.addui_extended")) {
    TK_PUSH(arena, results, add(first, TK_AT(x, 1)));
    TK_PUSH(arena, results, gt(TK_AT(results, 0), TK_NIBBLE_MASK));
  } else if (tk_is(op, "arith.mulsi_extended") || tk_is(op, "arith.mului_extended")) {
    TK_PUSH(arena, results, mul(first, TK_AT(x, 1)));
    TK_PUSH(arena, results, shr(TK_AT(results, 0), TK_NIBBLE_BITS));
  }
  return results;
}

static term same_op(tk_run *run, MlirOperation op, tk_terms x) {
  tk_builder *b = &run->builder;
  MlirType type = tk_type(tk_result(op, 0));
  if (is_i4(type)) type = tk_type_like(type, tk_integer_type(b, 8));
  bool resizes = tk_is(op, "arith.extsi") || tk_is(op, "arith.extui") || tk_is(op, "arith.trunci");
  if (resizes && tk_same_type(type, tk_type_of(TK_AT(x, 0)))) return TK_AT(x, 0);
  tk_values operands = {0};
  TK_EACH (operand, x) TK_PUSH(b->arena, operands, tk_emit_term(operand));
  MlirOperation wide = tk_emit_like(b, op, operands, TK_TYPES(type));
  tk_unset(wide, "overflowFlags");  // which spoke of 4 bits
  return tk_input(run, tk_result(wide, 0));
}

void tk_widen_nibble_arithmetic(tk_run *run, MlirOperation op) {
  if (!touches_i4(op)) return;
  tk_arena *arena = run->builder.arena;
  tk_move_before(&run->builder, op);
  tk_terms operands = {0};
  for (int i = 0; i < tk_operand_count(op); i++)
    TK_PUSH(arena, operands, in_byte(tk_input(run, tk_operand(op, i)), takes_signed(op)));
  tk_terms results = by_width(run, op, operands);
  if (!results.count) TK_PUSH(arena, results, same_op(run, op, operands));
  TK_EACH (result, results)
    TK_AT(results, result_at) = tk_cast("builtin.unrealized_conversion_cast", result,
                                        tk_scalar_type(tk_type(tk_result(op, result_at))));
  tk_replace_with_terms(op, results);
}
