// Tests a formula in the host's 64-bit arithmetic. A sum that might overflow there is worked out in
// digits instead, as on paper.
#include "passes/prove/formula.h"

static const int64_t digit_mask = (INT64_C(1) << TK_DIGIT_BITS) - 1;

static MlirValue saturated(tk_builder *b, MlirValue product, MlirValue x, MlirValue y) {
  MlirValue is_exact = arith_cmpi(b, TK_EQ, tk_binary(b, "arith.divsi", product, y), x);
  is_exact = tk_binary(b, "arith.ori", is_exact, arith_cmpi_int(b, TK_EQ, y, 0));
  return arith_select(b, is_exact, product, arith_index(b, INT64_MAX));
}

// As the kernel computes it, but from the parameters alone.
static MlirValue emit_quantity(tk_builder *b, tk_quantity *q) {
  if (q->emitted.ptr) return q->emitted;
  tk_values operands = {0};
  TK_EACH (operand, q->operands) TK_PUSH(b->arena, operands, emit_quantity(b, operand));
  if (!q->op)
    q->emitted =
        q->leaf.value.ptr ? tk_emit_extent(b, q->leaf) : arith_int(b, q->type, q->leaf.constant);
  else if (tk_equal(q->op, "arith.cmpi"))
    q->emitted = arith_cmpi(b, q->predicate, emit_quantity(b, q->operands.items[0]),
                            emit_quantity(b, q->operands.items[1]));
  else
    q->emitted = TK_VALUE(b, q->type, q->op, operands);
  if (q->saturates)
    q->emitted = saturated(b, q->emitted, emit_quantity(b, q->operands.items[0]),
                           emit_quantity(b, q->operands.items[1]));
  return q->emitted;
}

static MlirValue emit_symbol(tk_builder *b, tk_quantity *symbol) {
  const char *cast = tk_bit_width(symbol->type) == 1 ? "arith.index_castui" : "arith.index_cast";
  return tk_convert(b, cast, emit_quantity(b, symbol), b->index_type);
}

// --- Sums that fit -------------------------------------------------------------------------------

typedef struct {
  tk_wide low, high;
} interval;

static bool fits(tk_wide number) { return number >= INT64_MIN && number <= INT64_MAX; }

// Whether the sum and all that it divides stay within 64 bits. On the way they may wrap.
static bool sum_fits(tk_sum sum, interval *total) {
  *total = (interval){sum.constant, sum.constant};
  TK_EACH (summand, sum.summands) {
    interval own;
    if (summand.symbol)
      own = (interval){tk_symbol_low(summand.symbol), tk_symbol_high(summand.symbol)};
    else if (sum_fits(*summand.dividend, &own))
      own = (interval){own.low / summand.divisor - (own.low < 0), own.high / summand.divisor};
    else
      return false;
    if (summand.coefficient < INT32_MIN || summand.coefficient > INT32_MAX) return false;
    total->low += summand.coefficient * (summand.coefficient > 0 ? own.low : own.high);
    total->high += summand.coefficient * (summand.coefficient > 0 ? own.high : own.low);
  }
  return fits(sum.constant) && fits(total->low) && fits(total->high);
}

static MlirValue add_multiple(tk_builder *b, MlirValue total, int64_t factor, MlirValue x) {
  if (factor == -1) return index_sub(b, total, x);
  if (factor != 1) x = index_mul(b, x, arith_index(b, factor));
  return index_add(b, total, x);
}

static MlirValue emit_sum(tk_builder *b, tk_sum sum) {
  MlirValue total = arith_index(b, (int64_t)sum.constant);
  TK_EACH (summand, sum.summands) {
    MlirValue x = summand.symbol ? emit_symbol(b, summand.symbol) : emit_sum(b, *summand.dividend);
    if (!summand.symbol) x = tk_binary_int(b, "arith.floordivsi", x, summand.divisor);
    total = add_multiple(b, total, (int64_t)summand.coefficient, x);
  }
  return total;
}

// --- Sums in digits ------------------------------------------------------------------------------
//
// The lowest digit comes first. Once carried, the last has the sign and the others fit the mask.

static void carry(tk_builder *b, tk_values digits) {
  for (int i = 0; i + 1 < digits.count; i++) {
    MlirValue over = tk_binary_int(b, "arith.shrsi", digits.items[i], TK_DIGIT_BITS);
    digits.items[i] = tk_binary_int(b, "arith.andi", digits.items[i], digit_mask);
    digits.items[i + 1] = index_add(b, digits.items[i + 1], over);
  }
}

static void extend(tk_builder *b, tk_values *digits, int count) {
  while (digits->count < count) TK_PUSH(b->arena, *digits, arith_index(b, 0));
}

static tk_values digits_of(tk_builder *b, MlirValue x) {
  tk_values digits = {0};
  TK_PUSH(b->arena, digits, x);
  extend(b, &digits, 64 / TK_DIGIT_BITS + 1);
  carry(b, digits);
  return digits;
}

static void add_digits(tk_builder *b, tk_values *total, tk_wide factor, tk_values x) {
  int sign = factor < 0 ? -1 : 1, position = 0;
  for (tk_wide rest = factor * sign; rest; rest >>= TK_DIGIT_BITS, position++) {
    extend(b, total, position + x.count);
    TK_EACH (digit, x) {
      MlirValue *place = &total->items[position + digit_at];
      *place = add_multiple(b, *place, sign * (int64_t)(rest & digit_mask), digit);
    }
  }
}

static tk_values divide_digits(tk_builder *b, tk_values digits, int64_t divisor) {
  extend(b, &digits, digits.count + 1);  // keeps the quotient's last digit small
  carry(b, digits);
  MlirValue rest = arith_index(b, 0);
  for (int i = digits.count - 1; i >= 0; i--) {
    rest = add_multiple(b, digits.items[i], digit_mask + 1, rest);
    digits.items[i] = tk_binary_int(b, "arith.floordivsi", rest, divisor);
    rest = add_multiple(b, rest, -divisor, digits.items[i]);
  }
  return digits;
}

// Not yet carried.
static tk_values emit_digits(tk_builder *b, tk_sum sum) {
  tk_values total = {0};
  extend(b, &total, 1);
  add_digits(b, &total, sum.constant, TK_VALUES(arith_index(b, 1)));
  TK_EACH (summand, sum.summands) {
    tk_values x = summand.symbol
                      ? digits_of(b, emit_symbol(b, summand.symbol))
                      : divide_digits(b, emit_digits(b, *summand.dividend), summand.divisor);
    add_digits(b, &total, summand.coefficient, x);
  }
  return total;
}

// --- Formulas ------------------------------------------------------------------------------------

// x - y, or x - y - 1: the commonest sums, whose sign a comparison gives.
static bool is_difference(tk_relation relation) {
  const tk_summand *s = relation.sum.summands.items;
  return relation.sum.summands.count == 2 && s[0].symbol && s[1].symbol &&
         s[0].coefficient == -s[1].coefficient &&
         (s[0].coefficient == 1 || s[1].coefficient == 1) &&
         (relation.sum.constant == 0 || (relation.sum.constant == -1 && !relation.is_equation));
}

static MlirValue emit_failure(tk_builder *b, tk_relation relation) {
  tk_int_predicate fails = relation.is_equation ? TK_NE : TK_SLT;
  if (is_difference(relation)) {
    const tk_summand *s = relation.sum.summands.items;
    MlirValue x = emit_symbol(b, s[s[0].coefficient < 0].symbol);
    MlirValue y = emit_symbol(b, s[s[0].coefficient > 0].symbol);
    return arith_cmpi(b, relation.sum.constant ? TK_SLE : fails, x, y);
  }
  tk_sum variable = {relation.sum.summands, 0};
  interval range;
  if (sum_fits(variable, &range) && fits(-relation.sum.constant))
    return arith_cmpi_int(b, fails, emit_sum(b, variable), (int64_t)-relation.sum.constant);
  tk_values digits = emit_digits(b, relation.sum);
  carry(b, digits);
  MlirValue telling = {0};  // the last digit for the sign, and all of them for zero
  TK_EACH (digit, digits)
    telling = relation.is_equation && digit_at ? tk_binary(b, "arith.ori", telling, digit) : digit;
  return arith_cmpi_int(b, fails, telling, 0);
}

MlirValue tk_emit_negation(tk_builder *b, tk_formula formula) {
  MlirValue all_fail = {0};
  TK_EACH (relations, formula) {
    MlirValue one_fails = {0};
    TK_EACH (relation, relations) {
      MlirValue fails = emit_failure(b, relation);
      one_fails = one_fails.ptr ? tk_binary(b, "arith.ori", one_fails, fails) : fails;
    }
    all_fail = tk_and(b, all_fail, one_fails.ptr ? one_fails : arith_int(b, b->bool_type, 0));
  }
  return all_fail.ptr ? all_fail : arith_int(b, b->bool_type, 1);
}
