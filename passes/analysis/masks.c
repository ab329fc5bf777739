#include "passes/analysis/masks.h"

#include "capi/elements.h"
#include "dialect/order.h"
#include "passes/analysis/extent.h"
#include "passes/analysis/values.h"

// An axis of up to this many iterations gains more from its static extent than from skipping some.
enum { SHORT_AXIS = 32 };
enum { DEEPEST = 8, MOST_COEFFICIENT = 1 << 20 };

bool tk_is_identity(const char *kind, MlirValue value) {
  int64_t n;
  if (tk_is_constant(value, &n)) {
    int unused = 64 - tk_bit_width(tk_type(value));
    uint64_t ones = UINT64_MAX >> unused, bits = (uint64_t)n & ones;
    return bits == (tk_equal(kind, "mul")                             ? 1
                    : tk_equal(kind, "max")                           ? (ones >> 1) + 1
                    : tk_equal(kind, "min")                           ? ones >> 1
                    : tk_equal(kind, "umin") || tk_equal(kind, "and") ? ones
                                                                      : 0);
  }
  if (!tk_is(tk_definer(value), "arith.constant") || !mlirTypeIsAFloat(tk_type(value)))
    return false;
  return mlirFloatAttrGetValueDouble(tk_attribute(tk_definer(value), "value")) ==
         (tk_equal(kind, "mul")   ? 1
          : tk_equal(kind, "max") ? tk_float_limit(tk_type(value), false)
          : tk_equal(kind, "min") ? tk_float_limit(tk_type(value), true)
                                  : 0);
}

// What one side of an scf.if or a select gives for `value`, which is one of its results.
static MlirValue side_of(MlirValue value, int side) {
  MlirOperation op = tk_definer(value);
  if (tk_is(op, "arith.select")) return tk_operand(op, 1 + side);
  return tk_operand(mlirBlockGetTerminator(tk_block(op, side)),
                    (int)mlirOpResultGetResultNumber(value));
}

static bool is_choice(MlirOperation op) {
  return tk_is(op, "scf.if") ||
         (tk_is(op, "arith.select") && !tk_lanes(tk_type(tk_operand(op, 0))));
}

// The side on which all the values are the identity, if they are chosen by one condition; or -1.
static int empty_side(const tk_stage *stage, tk_values values) {
  MlirOperation first = tk_definer(TK_AT(values, 0));
  for (int side = 1; side >= 0 && is_choice(first); side--) {
    bool is_empty = true;
    TK_EACH (value, values)
      is_empty = is_empty && is_choice(tk_definer(value)) &&
                 tk_same(tk_operand(tk_definer(value), 0), tk_operand(first, 0)) &&
                 tk_is_identity(tk_string_of(stage->op, "reduce"), side_of(value, side));
    if (is_empty) return side;
  }
  return -1;
}

static tk_values yielded_by(tk_arena *arena, const tk_stage *stage) {
  return tk_operands(arena, mlirBlockGetTerminator(tk_body(stage->op)), 0);
}

MlirOperation tk_mask_of(tk_arena *arena, const tk_stage *stage) {
  tk_values values = yielded_by(arena, stage);
  MlirValue presence = tk_take_presence(stage, &values);
  MlirOperation mask = values.count ? tk_definer(TK_AT(values, 0)) : (MlirOperation){0};
  bool fits = tk_is(mask, "scf.if") && tk_parent(mask).ptr == stage->op.ptr &&
              tk_result_count(mask) == values.count;
  TK_EACH (value, values) fits = fits && tk_same(value, tk_result(mask, value_at));
  if (fits)
    fits = stage->combiner.ptr ? tk_same(presence, tk_operand(mask, 0))
                               : empty_side(stage, values) == 1;
  return fits ? mask : (MlirOperation){0};
}

MlirValue tk_take_selects(const tk_stage *stage, tk_values values, bool *is_negated) {
  TK_EACH (value, values)
    if (!tk_is(tk_definer(value), "arith.select")) return (MlirValue){0};
  int side = stage->combiner.ptr ? -1 : empty_side(stage, values);
  if (side < 0) return (MlirValue){0};
  MlirValue condition = tk_operand(tk_definer(TK_AT(values, 0)), 0);
  TK_EACH (value, values) TK_AT(values, value_at) = side_of(value, !side);
  *is_negated = side == 0;
  return condition;
}

// --- Limits --------------------------------------------------------------------------------------

typedef struct {
  tk_arena *arena;
  const tk_stage *stage;
  MlirValue axis;
  tk_limits found;
} search;

// Whether the value can be computed outside the axis's loop, and outside the body's branches.
static bool is_available(const search *s, MlirValue value) {
  tk_values sources = tk_sources(s->arena, value);
  TK_EACH (source, sources) {
    MlirOperation op = tk_definer(source);
    if (tk_same(source, s->axis)) return false;
    if (!op.ptr || !tk_defined_inside(source, s->stage->op)) continue;
    bool is_pure = !tk_region_count(op) && tk_has_no_effects(op);
    if (tk_is_memref(source) || (!is_pure && tk_parent(op).ptr != s->stage->op.ptr)) return false;
  }
  return true;
}

static bool is_margin(const search *s, tk_linear form) {
  TK_EACH (term, form.terms)
    if (!tk_is_tame(term.value) || term.coefficient > MOST_COEFFICIENT ||
        term.coefficient < -MOST_COEFFICIENT ||
        (!tk_same(term.value, s->axis) && !is_available(s, term.value)))
      return false;
  return form.constant > -(TK_FAR >> 10) && form.constant < TK_FAR >> 10;
}

// Tries to read `sign` * (`other` - `own`) >= `gap` as a limit of the axis in `own`.
static bool add_limit(search *s, MlirValue own, MlirValue other, int sign, int gap,
                      bool is_unsigned) {
  tk_limit limit = {.sign = sign, .is_unsigned = is_unsigned};
  if (tk_is(tk_definer(own), "arith.index_cast") && tk_is_index(tk_operand(tk_definer(own), 0))) {
    int bits = tk_bit_width(tk_type(own));
    own = tk_operand(tk_definer(own), 0);
    limit.is_narrow = bits < 64;
    if (bits < 32 || (limit.is_narrow && !tk_same(own, s->axis))) return false;
  }
  if (!tk_is_index(own) || (is_unsigned && !tk_is_natural(own))) return false;
  tk_linear form = tk_linear_of(s->arena, own);
  if (!is_margin(s, form)) return false;
  limit.margin = tk_linear_add(s->arena, (tk_linear){.constant = -gap}, -sign, form);
  if (tk_is_index(other) && (!is_unsigned || tk_is_natural(other)) && !limit.is_narrow &&
      is_margin(s, tk_linear_of(s->arena, other)))
    limit.margin = tk_linear_add(s->arena, limit.margin, sign, tk_linear_of(s->arena, other));
  else if (is_available(s, other))
    limit.bound = other;
  else
    return false;
  if (!tk_coefficient(limit.margin, s->axis)) return false;
  TK_PUSH(s->arena, s->found, limit);
  return true;
}

static void add_inequality(search *s, MlirValue smaller, MlirValue larger, int gap,
                           bool is_unsigned) {
  if (!add_limit(s, smaller, larger, 1, gap, is_unsigned))
    add_limit(s, larger, smaller, -1, gap, is_unsigned);
}

static void add_comparison(search *s, MlirOperation op, int64_t predicate, bool holds) {
  MlirValue x = tk_operand(op, 0), y = tk_operand(op, 1);
  if (predicate == (holds ? TK_EQ : TK_NE)) {
    add_inequality(s, x, y, 0, false);
    add_inequality(s, y, x, 0, false);
  }
  if (predicate < TK_SLT) return;
  bool is_unsigned = predicate >= TK_ULT;
  if (is_unsigned) predicate -= TK_ULT - TK_SLT;
  bool is_less = (predicate == TK_SLT || predicate == TK_SLE) == holds;
  bool is_strict = (predicate == TK_SLT || predicate == TK_SGT) == holds;
  add_inequality(s, is_less ? x : y, is_less ? y : x, is_strict, is_unsigned);
}

// x < y || x == y  is  x <= y, as torch-mlir writes it.
static void add_either(search *s, MlirOperation order, MlirOperation equality) {
  if (!tk_is(order, "arith.cmpi") || !tk_is(equality, "arith.cmpi") ||
      tk_integer_of(equality, "predicate") != TK_EQ)
    return;
  int64_t predicate = tk_integer_of(order, "predicate");
  bool is_strict =
      predicate == TK_SLT || predicate == TK_SGT || predicate == TK_ULT || predicate == TK_UGT;
  for (int i = 0; is_strict && i < 2; i++)
    if (tk_same(tk_operand(order, 0), tk_operand(equality, i)) &&
        tk_same(tk_operand(order, 1), tk_operand(equality, !i)))
      add_comparison(s, order, predicate + (TK_SLE - TK_SLT), true);
}

// Adds the limits that follow if the condition has this outcome.
static void add_condition(search *s, MlirValue condition, bool holds, int fuel) {
  MlirOperation op = tk_definer(condition);
  if (fuel == 0) return;
  if (tk_is(op, "arith.cmpi")) add_comparison(s, op, tk_integer_of(op, "predicate"), holds);
  for (int i = 0; holds && tk_is(op, "arith.ori") && i < 2; i++)
    add_either(s, tk_definer(tk_operand(op, i)), tk_definer(tk_operand(op, !i)));
  if (tk_is(op, holds ? "arith.andi" : "arith.ori")) {
    add_condition(s, tk_operand(op, 0), holds, fuel - 1);
    add_condition(s, tk_operand(op, 1), holds, fuel - 1);
  }
  int64_t other;
  if (tk_is(op, "arith.xori") && tk_is_constant(tk_operand(op, 1), &other) && other)
    add_condition(s, tk_operand(op, 0), !holds, fuel - 1);
  if (tk_is(op, "scf.if") && holds && tk_is_constant_equal(side_of(condition, 1), 0)) {
    add_condition(s, tk_operand(op, 0), true, fuel - 1);
    add_condition(s, side_of(condition, 0), true, fuel - 1);
  }
}

tk_limits tk_limits_of(tk_arena *arena, const tk_stage *stage, int axis) {
  search s = {arena, stage, tk_axis_index(stage, axis)};
  tk_extent extent = tk_extent_of_axis(arena, stage, axis);
  if ((!extent.value.ptr && extent.constant <= SHORT_AXIS) || stage->axis_count > TK_MOST_AXES)
    return s.found;
  tk_values values = yielded_by(arena, stage);
  MlirValue presence = tk_take_presence(stage, &values);
  if (presence.ptr) add_condition(&s, presence, true, DEEPEST);
  for (int side; !stage->combiner.ptr && (side = empty_side(stage, values)) >= 0;) {
    add_condition(&s, tk_operand(tk_definer(TK_AT(values, 0)), 0), side == 1, DEEPEST);
    TK_EACH (value, values) TK_AT(values, value_at) = side_of(value, !side);
  }
  return s.found;
}

tk_values tk_terms_of_limit(tk_arena *arena, const tk_stage *stage, tk_limit limit, int axis) {
  tk_values terms = {0};
  TK_EACH (term, limit.margin.terms)
    if (tk_axis_number(stage, term.value) != axis) TK_PUSH(arena, terms, term.value);
  if (limit.bound.ptr) TK_PUSH(arena, terms, limit.bound);
  return terms;
}

static bool is_loaded(tk_arena *arena, MlirValue value) {
  tk_values sources = tk_sources(arena, value);
  TK_EACH (source, sources)
    if (tk_is_memref(source) && !tk_is_host_value(arena, value)) return true;
  return false;
}

bool tk_has_loaded_limits(tk_arena *arena, const tk_stage *stage, tk_axis_set *axes) {
  bool found = false;
  for (int axis = stage->spatial_count; axis < stage->axis_count; axis++) {
    tk_limits limits = tk_limits_of(arena, stage, axis);
    TK_EACH (limit, limits) {
      tk_values terms = tk_terms_of_limit(arena, stage, limit, axis);
      TK_EACH (term, terms) {
        if (!is_loaded(arena, term)) continue;
        found = true;
        *axes |= tk_axes_behind(arena, stage, term) & (tk_only(stage->spatial_count) - 1);
      }
    }
  }
  return found;
}
