#include "passes/analysis/linear.h"

#include "base/integers.h"

#include <stdlib.h>

enum { FUEL = 200 };

static int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static int64_t wrapping_mul(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

static void add_term(tk_arena *arena, tk_linear *form, MlirValue value, int64_t coefficient) {
  int at = 0;
  while (at < form->terms.count && !tk_same(TK_AT(form->terms, at).value, value)) at++;
  if (at == form->terms.count) TK_PUSH(arena, form->terms, (tk_linear_term){value, 0});
  tk_linear_term *term = &TK_AT(form->terms, at);
  term->coefficient = wrapping_add(term->coefficient, coefficient);
  if (term->coefficient == 0)
    memmove(term, term + 1, (size_t)(--form->terms.count - at) * sizeof *term);
}

static void accumulate(tk_arena *arena, tk_linear *form, MlirValue value, int64_t scale,
                       int *fuel) {
  int64_t constant;
  if (tk_is_constant(value, &constant)) {
    form->constant = wrapping_add(form->constant, wrapping_mul(scale, constant));
    return;
  }
  MlirOperation op = tk_is_index(value) && --*fuel > 0 ? tk_definer(value) : (MlirOperation){0};
  if (tk_is(op, "arith.addi") || tk_is(op, "arith.subi")) {
    accumulate(arena, form, tk_operand(op, 0), scale, fuel);
    accumulate(arena, form, tk_operand(op, 1),
               tk_is(op, "arith.addi") ? scale : wrapping_mul(scale, -1), fuel);
  } else if (tk_is(op, "arith.muli") && tk_is_constant(tk_operand(op, 1), &constant)) {
    accumulate(arena, form, tk_operand(op, 0), wrapping_mul(scale, constant), fuel);
  } else if (tk_is(op, "arith.muli") && tk_is_constant(tk_operand(op, 0), &constant)) {
    accumulate(arena, form, tk_operand(op, 1), wrapping_mul(scale, constant), fuel);
  } else if (tk_is(op, "arith.shli") && tk_is_constant(tk_operand(op, 1), &constant) &&
             constant >= 0 && constant < 63) {
    accumulate(arena, form, tk_operand(op, 0), wrapping_mul(scale, INT64_C(1) << constant), fuel);
  } else {
    add_term(arena, form, value, scale);
  }
}

tk_linear tk_linear_of(tk_arena *arena, MlirValue index) {
  tk_linear form = {0};
  int fuel = FUEL;
  accumulate(arena, &form, index, 1, &fuel);
  return form;
}

tk_linear tk_linear_add(tk_arena *arena, tk_linear a, int64_t scale, tk_linear b) {
  tk_linear sum = {.constant = wrapping_add(a.constant, wrapping_mul(scale, b.constant))};
  TK_EACH (term, a.terms) TK_PUSH(arena, sum.terms, term);
  TK_EACH (term, b.terms) add_term(arena, &sum, term.value, wrapping_mul(scale, term.coefficient));
  return sum;
}

int64_t tk_coefficient(tk_linear form, MlirValue term) {
  TK_EACH (candidate, form.terms)
    if (tk_same(candidate.value, term)) return candidate.coefficient;
  return 0;
}

tk_linear tk_linear_without(tk_arena *arena, tk_linear form, MlirValue term) {
  tk_linear rest = {.constant = form.constant};
  TK_EACH (candidate, form.terms)
    if (!tk_same(candidate.value, term)) TK_PUSH(arena, rest.terms, candidate);
  return rest;
}

MlirValue tk_emit_linear(tk_builder *b, tk_linear form) {
  MlirValue sum = {0};
  TK_EACH (term, form.terms) {
    if (term.coefficient < 0) continue;
    MlirValue part = index_mul(b, term.value, arith_index(b, term.coefficient));
    sum = sum.ptr ? index_add(b, sum, part) : part;
  }
  MlirValue constant = arith_index(b, form.constant);
  sum = sum.ptr ? index_add(b, sum, constant) : constant;
  TK_EACH (term, form.terms) {
    if (term.coefficient > 0) continue;
    MlirValue part = index_mul(b, term.value, arith_index(b, wrapping_mul(term.coefficient, -1)));
    sum = index_sub(b, sum, part);
  }
  return sum;
}

bool tk_divide_linear(tk_arena *arena, tk_linear form, int64_t divisor, tk_linear *quotient,
                      tk_linear *remainder) {
  *quotient = (tk_linear){.constant = tk_floor_div(form.constant, divisor)};
  *remainder = (tk_linear){.constant = form.constant - quotient->constant * divisor};
  TK_EACH (term, form.terms) {
    if (term.coefficient % divisor)
      TK_PUSH(arena, remainder->terms, term);
    else
      TK_PUSH(arena, quotient->terms, (tk_linear_term){term.value, term.coefficient / divisor});
  }
  tk_range range = tk_range_of_linear(*remainder);
  return range.low >= 0 && range.high < divisor;
}

bool tk_stays_in_period(tk_linear form, int64_t divisor, int64_t reach) {
  int64_t period = divisor;
  TK_EACH (term, form.terms) {
    if (term.coefficient == INT64_MIN) return false;
    for (int64_t other = llabs(term.coefficient); other;) {
      int64_t rest = period % other;
      period = other;
      other = rest;
    }
  }
  if (period == 0) return false;
  int64_t phase = form.constant % period;
  phase = tk_saturating_add(phase < 0 ? phase + period : phase, reach);
  return phase >= 0 && phase < period;
}

bool tk_orders_indices(MlirOperation op) {
  return (tk_is(op, "arith.cmpi") || tk_is(op, "arith.minsi") || tk_is(op, "arith.maxsi")) &&
         tk_is_index(tk_operand(op, 0));
}

bool tk_inequality_of(tk_arena *arena, MlirValue condition, tk_linear *form) {
  MlirOperation op = tk_definer(condition);
  if (!tk_is(op, "arith.cmpi") || !tk_is_index(tk_operand(op, 0))) return false;
  int64_t predicate = tk_integer_of(op, "predicate");
  if (predicate < TK_SLT) return false;
  if (predicate >= TK_ULT) {
    if (tk_range_of(tk_operand(op, 0)).low < 0 || tk_range_of(tk_operand(op, 1)).low < 0)
      return false;
    predicate -= TK_ULT - TK_SLT;
  }
  bool less = predicate == TK_SLT || predicate == TK_SLE;
  tk_linear smaller = tk_linear_of(arena, tk_operand(op, less ? 0 : 1));
  tk_linear larger = tk_linear_of(arena, tk_operand(op, less ? 1 : 0));
  *form = tk_linear_add(arena, larger, -1, smaller);
  if (predicate == TK_SLT || predicate == TK_SGT) form->constant = wrapping_add(form->constant, -1);

  // Huge numbers are a hash's, which counts on wrapping, and then the difference says nothing.
  const int64_t huge = INT64_C(1) << 40;
  TK_EACH (term, form->terms)
    if (term.coefficient > huge || term.coefficient < -huge) return false;
  return form->constant < huge * 1024 && form->constant > -huge * 1024;
}
