// Most blocks of keys lie clear of every mask, and have scores of a modest size. There
//   x = s <= t ? dot * c : -inf;  m = max of x;  w = exp(x - m)
// takes half the instructions, as
//   m = c * max of dot;  w = exp2(dot * (c * log2 e) - m * log2 e)
// Each such step adds a condition, which a warp tests before it counts on the step.
#include "passes/schedule/warpgroups/tiles.h"

#include <math.h>

// The shift is rounded by itself, by up to 2^-24 of its size. So the weights stay within 1e-5.
static const double largest_shift = 256;
static const double least_mask = 1e4;  // as in the finite masks that stand for -inf
enum { DEEPEST = 32, STEEPEST = 1024 };

static bool is_number(MlirValue value, double *number) {
  MlirOperation op = tk_definer(value);
  if (!tk_is(op, "arith.constant") || !mlirAttributeIsAFloat(tk_attribute(op, "value")))
    return false;
  *number = mlirFloatAttrGetValueDouble(tk_attribute(op, "value"));
  return true;
}

// --- Masks ---------------------------------------------------------------------------------------

// A value of a stage that must be the same at both ends of a row, or must not wrap between them.
typedef struct {
  const tk_wg_stage *stage;
  MlirValue value;
  tk_int_predicate order;
} test;

typedef struct {
  tk_tiles *t;
  TK_LIST(test) tests;
} search;

// Follows a load from registers to what an elementwise stage yielded.
static void open_load(const tk_tiles *t, const tk_wg_stage **stage, MlirValue *value) {
  while (tk_is(tk_definer(*value), "memref.load") &&
         tk_defined_inside(*value, (*stage)->stage.op)) {
    MlirValue buffer = tk_operand(tk_definer(*value), 0);
    const tk_wg_stage *writer = tk_wg_writer(t->k, *stage, buffer);
    if (!writer || !tk_yielded_for(writer, buffer).ptr) return;
    *stage = writer, *value = tk_yielded_for(writer, buffer);
  }
}

static bool is_linear(search *s, const tk_wg_stage *stage, MlirValue value, int64_t *slope,
                      int depth);

// Between its ends, the value then changes by its slope for each key.
static bool runs_straight(search *s, const tk_wg_stage *stage, MlirValue value, bool is_unsigned,
                          int64_t *slope, int depth) {
  if (!is_linear(s, stage, value, slope, depth)) return false;
  tk_int_predicate order = *slope > 0    ? is_unsigned ? TK_ULT : TK_SLT
                           : is_unsigned ? TK_UGT
                                         : TK_SGT;
  if (*slope && tk_axis_number(&stage->stage, value) < 0)
    TK_PUSH(s->t->k->b->arena, s->tests, (test){stage, value, order});
  return true;
}

// In the value's own wrapping arithmetic.
static bool is_linear(search *s, const tk_wg_stage *stage, MlirValue value, int64_t *slope,
                      int depth) {
  open_load(s->t, &stage, &value);
  MlirOperation op = tk_definer(value);
  int64_t other;
  *slope = tk_shape_in(s->t, stage, value) & TK_ACROSS ? 1 : 0;
  if (!*slope || !op.ptr) return true;
  if (depth > DEEPEST || tk_bit_width(tk_type(value)) < 32) return false;
  if (tk_is(op, "arith.index_cast") || tk_is(op, "arith.extsi") || tk_is(op, "arith.trunci"))
    return runs_straight(s, stage, tk_operand(op, 0), false, slope, depth + 1);
  if (tk_is(op, "arith.index_castui") || tk_is(op, "arith.extui"))
    return runs_straight(s, stage, tk_operand(op, 0), true, slope, depth + 1);
  bool adds = tk_is(op, "arith.addi"), scales = tk_is(op, "arith.muli");
  if ((!adds && !scales && !tk_is(op, "arith.subi")) ||
      !is_linear(s, stage, tk_operand(op, 0), slope, depth + 1))
    return false;
  if (scales ? !tk_is_constant(tk_operand(op, 1), &other) || other > STEEPEST || other < -STEEPEST
             : !is_linear(s, stage, tk_operand(op, 1), &other, depth + 1))
    return false;
  *slope = scales ? *slope * other : adds ? *slope + other : *slope - other;
  return *slope <= STEEPEST && *slope >= -STEEPEST;
}

// Whether the value is the same for all keys of a block, if the tests that this adds pass. Two
// straight lines cross once at most, so their order at both ends holds between.
static bool is_steady(search *s, const tk_wg_stage *stage, MlirValue value, int depth) {
  tk_arena *arena = s->t->k->b->arena;
  open_load(s->t, &stage, &value);
  MlirOperation op = tk_definer(value);
  if (!(tk_shape_in(s->t, stage, value) & TK_ACROSS)) return true;
  if (!op.ptr || depth > DEEPEST || s->tests.count > DEEPEST || !tk_has_no_effects(op))
    return false;
  int64_t predicate = tk_is(op, "arith.cmpi") ? tk_integer_of(op, "predicate") : TK_EQ, slope;
  int before = s->tests.count;
  if (predicate >= TK_SLT &&
      runs_straight(s, stage, tk_operand(op, 0), predicate >= TK_ULT, &slope, depth) &&
      runs_straight(s, stage, tk_operand(op, 1), predicate >= TK_ULT, &slope, depth)) {
    TK_PUSH(arena, s->tests, (test){stage, value, TK_EQ});
    return true;
  }
  s->tests.count = before;
  tk_values inputs = tk_inputs(arena, op);
  TK_EACH (input, inputs)
    if (!is_steady(s, stage, input, depth + 1)) return false;
  return true;
}

// A mask has a number on one side. If it has two, one of them drowns the score.
static bool find_open_side(MlirOperation op, bool *outcome) {
  double numbers[2] = {0};
  bool are_numbers[2];
  for (int side = 0; side < 2; side++)
    are_numbers[side] =
        is_number(tk_is(op, "scf.if") ? tk_operand(mlirBlockGetTerminator(tk_block(op, side)), 0)
                                      : tk_operand(op, 1 + side),
                  &numbers[side]);
  if (are_numbers[0] != are_numbers[1]) {
    *outcome = are_numbers[1];
    return true;
  }
  *outcome = numbers[1] < numbers[0];
  return fmin(numbers[0], numbers[1]) <= -least_mask;
}

// Its open side runs before the warp knows that it may, so that must not read memory.
static bool is_choice(const tk_wg_kernel *k, const tk_wg_stage *stage, MlirOperation op) {
  if (!tk_is(op, "scf.if") || !tk_result_count(op)) return tk_is(op, "arith.select");
  tk_ops loads = tk_collect(k->b->arena, op, "memref.load");
  TK_EACH (load, loads)
    if (!tk_wg_writer(k, stage, tk_operand(load, 0))) return false;
  return !tk_find(op, tk_is_expectation).ptr;
}

static MlirValue pass_tests(search *s, const tk_wg_stage *stage, MlirValue condition,
                            bool outcome) {
  tk_builder *b = s->t->k->b;
  MlirValue all = {0};
  for (int row = 0; row < TK_OWN_ROWS; row++) {
    tk_spot first = {row, 0}, last = {row, tk_own_columns(s->t) - 1};
    TK_EACH (one, s->tests) {
      MlirValue start = tk_element_at(s->t, one.stage, one.value, first);
      MlirValue end = tk_element_at(s->t, one.stage, one.value, last);
      all = tk_and(b, all, arith_cmpi(b, one.order, start, end));
    }
    MlirValue holds = tk_element_at(s->t, stage, condition, last);
    all = tk_and(b, all, outcome ? holds : tk_binary_int(b, "arith.xori", holds, 1));
  }
  return all;
}

MlirValue tk_assume_masks(tk_tiles *plain, tk_tiles *whole) {
  static const bool outcomes[] = {false, true};
  tk_wg_kernel *k = plain->k;
  MlirValue all = tk_is_inside(plain, TK_ACROSS, (tk_spot){0, tk_own_columns(plain) - 1});
  TK_EACH (stage, k->stages) {
    if (stage->number > k->product->number) break;
    TK_EACH_OP (op, tk_body(stage->stage.op)) {
      bool open;
      search s = {plain};
      if (!is_choice(k, stage, op) || !(tk_shape_in(plain, stage, tk_operand(op, 0)) & TK_ACROSS) ||
          tk_map_get(&whole->outcomes, tk_operand(op, 0).ptr) || !find_open_side(op, &open) ||
          !is_steady(&s, stage, tk_operand(op, 0), 0))
        continue;
      all = tk_and(k->b, all, pass_tests(&s, stage, tk_operand(op, 0), open));
      tk_map_put(k->b->arena, &whole->outcomes, tk_operand(op, 0).ptr, &outcomes[open]);
    }
  }
  return all;
}

// --- Scales --------------------------------------------------------------------------------------

// Splits a product into what varies along the keys, and a scale that does not. That must be
// positive, and so far from the ends of f32's range that its product with log2 e is normal too.
static bool split_scale(tk_tiles *t, MlirValue *value, MlirValue *scale, bool is_first) {
  tk_builder *b = t->k->b;
  MlirOperation op = tk_definer(*value);
  if (!tk_is(op, "arith.mulf") || !mlirTypeIsAF32(tk_type(*value))) return false;
  bool varies[] = {tk_map_get(&t->varying, tk_operand(op, 0).ptr),
                   tk_map_get(&t->varying, tk_operand(op, 1).ptr)};
  if (varies[0] == varies[1]) return false;
  *value = tk_operand(op, varies[1]), *scale = tk_operand(op, varies[0]);
  if (!is_first) return true;
  MlirValue least = arith_float(b, tk_type(*scale), 0x1p-64);
  MlirValue most = arith_float(b, tk_type(*scale), 0x1p64);
  TK_PUSH(b->arena, t->conditions, arith_cmpf(b, TK_OGT, *scale, least));
  TK_PUSH(b->arena, t->conditions, arith_cmpf(b, TK_OLT, *scale, most));
  return true;
}

// Rounding keeps the order of products with a positive scale.
MlirValue tk_take_scale(tk_tiles *t, tk_values terms) {
  MlirValue scale = {0};
  TK_EACH (term, terms)
    if (split_scale(t, &term, &scale, term_at == 0)) TK_AT(terms, term_at) = term;
  return scale;
}

// --- Weights -------------------------------------------------------------------------------------

static MlirValue times(tk_builder *b, MlirValue x, double factor) {
  return factor == 1 ? x : tk_binary(b, "arith.mulf", x, arith_float(b, tk_type(x), factor));
}

// (score - shift) * factor, in one multiply-add for each key. A modest shift is not -inf, and so
// needs no guard against that. A correction must be exactly 1 where the maximum has stayed.
static MlirValue modest_exponent(tk_tiles *t, MlirOperation difference, double factor, tk_spot at,
                                 bool is_per_key) {
  tk_builder *b = t->k->b;
  MlirValue score = tk_operand(difference, 0),
            top = tk_operand(tk_definer(tk_operand(difference, 1)), 2);
  MlirValue shift = times(b, top, -factor);
  if (at.c == 0) {
    MlirValue size = TK_VALUE(b, tk_type(shift), "math.absf", TK_VALUES(shift));
    MlirValue most = arith_float(b, tk_type(shift), largest_shift);
    TK_PUSH(b->arena, t->conditions, arith_cmpf(b, TK_OLE, size, most));
  }
  if (!is_per_key) return times(b, tk_binary(b, "arith.subf", score, top), factor);
  MlirValue scale, slope = split_scale(t, &score, &scale, at.c == 0)
                               ? times(b, scale, factor)
                               : arith_float(b, tk_type(score), factor);
  return TK_VALUE(b, tk_type(score), "math.fma", TK_VALUES(score, slope, shift));
}

MlirValue tk_weight_at(tk_tiles *t, MlirOperation op, MlirValue x, tk_spot at, bool is_per_key) {
  tk_builder *b = t->k->b;
  double base = tk_is(op, "math.exp") ? M_LOG2E : 1, factor = base, number;
  MlirOperation inner = tk_definer(x);
  for (; tk_is(inner, "arith.mulf") || tk_is(inner, "arith.divf");
       inner = tk_definer(tk_operand(inner, 0))) {
    if (!is_number(tk_operand(inner, 1), &number)) break;
    factor = tk_is(inner, "arith.mulf") ? factor * number : factor / number;
  }
  // As tk.online writes it: score - (top == -inf ? 0 : top).
  bool is_shifted =
      tk_is(inner, "arith.subf") && tk_is(tk_definer(tk_operand(inner, 1)), "arith.select");
  MlirValue exponent = t->is_whole && is_shifted && factor > 0x1p-32 && factor < 0x1p32
                           ? modest_exponent(t, inner, factor, at, is_per_key)
                           : times(b, x, base);
  return TK_VALUE(b, tk_type(x), "math.exp2", TK_VALUES(exponent),
                  .attributes = TK_ATTRIBUTES({TK_WEIGHT, mlirUnitAttrGet(b->context)}));
}
