#include "runtime/module/expression.h"

#include "runtime/status.h"
#include <inttypes.h>

static bool is_operand(tk_term term) {
  return term.kind == TK_TERM_CONSTANT || term.kind == TK_TERM_SIZE;
}

static int64_t operand_value(tk_term term, const int64_t *sizes) {
  return term.kind == TK_TERM_SIZE ? sizes[term.value] : term.value;
}

tk_status tk_expression_verify(tk_expression expression, size_t size_count) {
  int depth = 0;
  for (size_t n = 0; n < expression.count; n++) {
    tk_term term = expression.terms[n];
    if (term.kind < 0 || term.kind > TK_TERM_MAX)
      return tk_malformed("an expression has a term of unknown kind %" PRId64, term.kind);
    if (term.kind == TK_TERM_SIZE && (uint64_t)term.value >= size_count)
      return tk_malformed("there is no size %" PRId64, term.value);
    depth += is_operand(term) ? 1 : -1;
    if (depth < 1) return tk_malformed("an expression lacks an operand");
    if (depth > TK_MAX_EXPRESSION_DEPTH)
      return tk_malformed("an expression is more than %d deep", TK_MAX_EXPRESSION_DEPTH);
  }
  return depth > 1 ? tk_malformed("an expression lacks an operator") : TK_OK;
}

static bool apply(int64_t kind, int64_t a, int64_t b, int64_t *result) {
  if (kind == TK_TERM_ADD) return !__builtin_add_overflow(a, b, result);
  if (kind == TK_TERM_SUB) return !__builtin_sub_overflow(a, b, result);
  if (kind == TK_TERM_MUL) return !__builtin_mul_overflow(a, b, result);
  if (kind == TK_TERM_MIN || kind == TK_TERM_MAX) {
    *result = (a < b) == (kind == TK_TERM_MIN) ? a : b;
    return true;
  }
  *result = 0;
  if (b == 0) return true;
  if (b == -1) return kind == TK_TERM_MOD || !__builtin_sub_overflow(0, a, result);
  bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  *result = kind == TK_TERM_DIV ? a / b - rounded_up : a % b + (rounded_up ? b : 0);
  return true;
}

bool tk_expression_value(tk_expression expression, const int64_t *sizes, int64_t *value) {
  int64_t below[TK_MAX_EXPRESSION_DEPTH], top = 0;
  int depth = 0;
  for (size_t n = 0; n < expression.count; n++) {
    tk_term term = expression.terms[n];
    if (is_operand(term)) {
      below[depth++] = top;
      top = operand_value(term, sizes);
    } else if (depth > 0) {
      if (!apply(term.kind, below[--depth], top, &top)) return false;
    }
  }
  *value = top;
  return true;
}

static bool is_exact(double value) { return value > -0x1p53 && value < 0x1p53; }

static double estimate(int64_t kind, double a, double b) {
  int64_t exact;
  if (is_exact(a) && is_exact(b) && apply(kind, (int64_t)a, (int64_t)b, &exact))
    return (double)exact;
  switch (kind) {
  case TK_TERM_ADD: return a + b;
  case TK_TERM_SUB: return a - b;
  case TK_TERM_MUL: return a * b;
  case TK_TERM_DIV: return b == 0 ? 0 : a / b;
  case TK_TERM_MIN: return a < b ? a : b;
  case TK_TERM_MAX: return a < b ? b : a;
  default: return 0;  // the remainder is lost with the low bits
  }
}

double tk_expression_estimate(tk_expression expression, const int64_t *sizes) {
  double stack[TK_MAX_EXPRESSION_DEPTH] = {0};
  int depth = 0;
  for (size_t n = 0; n < expression.count; n++) {
    tk_term term = expression.terms[n];
    if (is_operand(term)) {
      stack[depth++] = (double)operand_value(term, sizes);
    } else if (depth >= 2) {
      depth--;
      stack[depth - 1] = estimate(term.kind, stack[depth - 1], stack[depth]);
    }
  }
  return stack[0];
}
