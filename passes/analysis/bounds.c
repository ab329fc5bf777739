#include "passes/analysis/bounds.h"

#include "base/integers.h"
#include "passes/analysis/values.h"

enum { FUEL = 200 };

typedef struct {
  tk_scope *scope;
  tk_builder *b;
  int fuel;
  tk_map seen;  // from a term to its bounds
} query;

static const tk_bounds unknown = {0};

static tk_bounds bounds(query *q, MlirValue index);

static tk_bounds between(query *q, tk_linear low, tk_linear high, int64_t width) {
  tk_linear difference = tk_linear_add(q->b->arena, high, -1, low);
  if (difference.terms.count == 0) width = tk_max(difference.constant, 0);
  return (tk_bounds){true, low, high, width};
}

static tk_bounds between_values(query *q, MlirValue low, MlirValue high, int64_t width) {
  return between(q, tk_linear_of(q->b->arena, low), tk_linear_of(q->b->arena, high), width);
}

static bool is_same_arithmetic(MlirOperation x, MlirOperation y) {
  bool same = tk_name(x) == tk_name(y) && tk_operand_count(x) == 2 &&
              tk_is_index(tk_result(x, 0)) && tk_is_index(tk_result(y, 0));
  for (int i = 0; same && i < 2; i++) {
    int64_t constant;
    same = tk_is_constant(tk_operand(x, i), &constant)
               ? tk_is_constant_equal(tk_operand(y, i), constant)
               : tk_same(tk_operand(x, i), tk_operand(y, i));
  }
  return same;
}

// The value at the cursor, if it is the same throughout the scope.
static MlirValue fixed_value(query *q, MlirValue value) {
  MlirValue mapped = {tk_map_get(&q->scope->fixed, value.ptr)};
  if (mapped.ptr) return mapped;
  if (!tk_defined_inside(value, q->scope->op)) return value;
  MlirOperation op = tk_definer(value);
  if (!op.ptr || !tk_host_computes(op) || --q->fuel <= 0) return (MlirValue){0};
  for (int i = 0; i < tk_operand_count(op); i++)
    if (!fixed_value(q, tk_operand(op, i)).ptr) return (MlirValue){0};
  MlirOperation copy = tk_clone(q->b, op, &q->scope->fixed);
  // Two accesses at the same place must get the same terms, or their box would seem to vary.
  TK_EACH (earlier, q->scope->copies) {
    if (!is_same_arithmetic(earlier, copy)) continue;
    tk_map_value(q->b, &q->scope->fixed, value, tk_result(earlier, 0));
    tk_erase(q->b, copy);
    return tk_result(earlier, 0);
  }
  TK_PUSH(q->b->arena, q->scope->copies, copy);
  return tk_mapped(&q->scope->fixed, value);
}

static tk_bounds loop_bounds(query *q, MlirOperation loop) {
  tk_bounds first = {.known = true}, limit = {.known = true};
  if (tk_is(loop, "scf.for")) {
    first = bounds(q, tk_operand(loop, 0));
    if (!first.known && tk_range_of(tk_operand(loop, 0)).low == 0) first = limit;
    limit = bounds(q, tk_operand(loop, 1));
  } else if (tk_operand_count(loop)) {
    limit = bounds(q, tk_operand(loop, 0));
  } else {
    limit.high.constant = tk_static_trips(loop);
  }
  if (!first.known || !limit.known) return unknown;
  limit.high.constant--;
  return between(q, first.low, limit.high, TK_DYNAMIC);
}

static tk_bounds product_bounds(query *q, tk_bounds x, tk_bounds y) {
  MlirValue low = {0}, high = {0};
  for (int corner = 0; corner < 4; corner++) {
    MlirValue left = tk_emit_linear(q->b, corner & 1 ? x.high : x.low);
    MlirValue product = index_mul(q->b, left, tk_emit_linear(q->b, corner & 2 ? y.high : y.low));
    low = corner ? index_min(q->b, low, product) : product;
    high = corner ? index_max(q->b, high, product) : product;
  }
  return between_values(q, low, high, TK_DYNAMIC);
}

// A monotonic op applied to the lower ends, and to the upper ends.
static tk_bounds monotonic_bounds(query *q, const char *low_op, const char *high_op, tk_bounds x,
                                  tk_bounds y, int64_t width) {
  MlirValue left = tk_emit_linear(q->b, x.low);
  MlirValue low = tk_binary(q->b, low_op, left, tk_emit_linear(q->b, y.low));
  left = tk_emit_linear(q->b, x.high);
  MlirValue high = tk_binary(q->b, high_op, left, tk_emit_linear(q->b, y.high));
  return between_values(q, low, high, width);
}

static bool is_multiple(tk_linear form, int64_t divisor) {
  TK_EACH (term, form.terms)
    if (term.coefficient % divisor) return false;
  return form.constant % divisor == 0;
}

// An index is never so negative that an unsigned division means to read it as huge, so the ends of
// its range, which guards may keep it from, are divided as signed numbers.
static tk_bounds quotient_bounds(query *q, MlirOperation op, tk_bounds x, tk_bounds y) {
  if (y.width != 0 || (tk_range_of(tk_operand(op, 1)).low < 0 && !tk_is(op, "arith.divui")))
    return unknown;
  int64_t divisor, width = TK_DYNAMIC;
  if (tk_is_constant(tk_operand(op, 1), &divisor) && divisor > 0 && x.width != TK_DYNAMIC)
    width = is_multiple(x.low, divisor) && !tk_is(op, "arith.divsi")
                ? x.width / divisor
                : tk_ceil_div(x.width, divisor);
  if (y.low.terms.count + x.low.terms.count + x.high.terms.count == 0 && y.low.constant > 0 &&
      x.low.constant >= 0 && x.high.constant >= 0)
    return between(q, (tk_linear){.constant = x.low.constant / y.low.constant},
                   (tk_linear){.constant = x.high.constant / y.low.constant}, width);
  const char *name = tk_is(op, "arith.divui") ? "arith.floordivsi" : tk_name(op);
  return monotonic_bounds(q, name, name, x, y, width);
}

static tk_bounds op_bounds(query *q, MlirOperation op) {
  int operands = tk_operand_count(op);
  if (!tk_starts_with(tk_name(op), "arith.") || operands < 2) return unknown;
  tk_bounds y = bounds(q, tk_operand(op, operands - 1));
  if (!y.known) return unknown;
  if (tk_is(op, "arith.remui")) {
    y.high.constant--;
    return between(q, (tk_linear){0}, y.high, TK_DYNAMIC);
  }
  tk_bounds x = bounds(q, tk_operand(op, operands - 2));
  if (!x.known) return unknown;
  if (tk_is(op, "arith.muli")) return product_bounds(q, x, y);
  if (tk_is(op, "arith.select"))
    return monotonic_bounds(q, "arith.minsi", "arith.maxsi", x, y, TK_DYNAMIC);
  if (tk_is(op, "arith.minsi") || tk_is(op, "arith.maxsi")) {
    bool narrow = x.width != TK_DYNAMIC && y.width != TK_DYNAMIC;
    return monotonic_bounds(q, tk_name(op), tk_name(op), x, y,
                            narrow ? tk_max(x.width, y.width) : TK_DYNAMIC);
  }
  if (tk_is(op, "arith.divui") || tk_is(op, "arith.divsi") || tk_is(op, "arith.floordivsi"))
    return quotient_bounds(q, op, x, y);
  return unknown;
}

static tk_bounds term_bounds(query *q, MlirValue term) {
  MlirValue fixed = fixed_value(q, term);
  if (fixed.ptr) return between_values(q, fixed, fixed, 0);
  if (--q->fuel <= 0) return unknown;
  MlirOperation owner = tk_argument_owner(term);
  tk_bounds found = unknown;
  if (!owner.ptr)
    found = op_bounds(q, tk_definer(term));
  else if ((tk_is(owner, "tk.for") || tk_is(owner, "scf.for")) &&
           tk_same(term, tk_loop_index(owner)))
    found = loop_bounds(q, owner);

  // A constant range serves where it is all there is, or is the narrower.
  const int64_t modest = INT64_C(1) << 24;
  tk_range range = tk_range_of(term);
  if (range.low < -modest || range.high > modest) return found;
  if (!found.known)
    return between(q, (tk_linear){.constant = range.low}, (tk_linear){.constant = range.high}, 0);
  if (found.width == TK_DYNAMIC && range.low == 0 && found.low.terms.count == 0 &&
      found.low.constant == 0)
    found.width = range.high;
  return found;
}

// The bounds of a part are themselves made of a few terms, each used many times.
static tk_bounds remembered_bounds(query *q, MlirValue term) {
  tk_bounds *found = tk_map_get(&q->seen, term.ptr);
  if (found) return *found;
  found = TK_NEW(q->b->arena, tk_bounds, 1);
  *found = term_bounds(q, term);
  tk_map_put(q->b->arena, &q->seen, term.ptr, found);
  return *found;
}

static tk_bounds bounds(query *q, MlirValue index) {
  tk_arena *arena = q->b->arena;
  tk_linear form = tk_linear_of(arena, index);
  tk_bounds sum = {true, {.constant = form.constant}, {.constant = form.constant}, 0};
  TK_EACH (term, form.terms) {
    tk_bounds part = remembered_bounds(q, term.value);
    if (!part.known || term.coefficient == INT64_MIN) return unknown;
    bool rises = term.coefficient > 0;
    sum.low = tk_linear_add(arena, sum.low, term.coefficient, rises ? part.low : part.high);
    sum.high = tk_linear_add(arena, sum.high, term.coefficient, rises ? part.high : part.low);
    int64_t step = rises ? term.coefficient : -term.coefficient;
    sum.width = sum.width == TK_DYNAMIC || part.width == TK_DYNAMIC
                    ? TK_DYNAMIC
                    : tk_saturating_add(sum.width, tk_saturating_mul(step, part.width));
  }
  return sum;
}

tk_bounds tk_bounds_of(tk_scope *scope, MlirValue index) {
  query q = {scope, scope->builder, FUEL, {0}};
  return tk_is_index(index) ? bounds(&q, index) : unknown;
}

MlirValue tk_upper_bound(tk_scope *scope, MlirValue index) {
  tk_bounds found = tk_bounds_of(scope, index);
  if (!found.known) return (MlirValue){0};
  return tk_at_least_zero(scope->builder, tk_emit_linear(scope->builder, found.high));
}

MlirValue tk_most_trips(tk_scope *scope, MlirOperation loop) {
  int64_t trips = tk_static_trips(loop);
  if (trips != TK_DYNAMIC) return arith_index(scope->builder, trips);
  return tk_upper_bound(scope, tk_operand(loop, 0));
}
