// A value becomes wide if it is rounded from what is accumulated, or is made from a wide value. An
// op that needs the narrow type, such as a bitcast or a store, gets it rounded.
//   %s = arith.addf %a, %b : f16           %s = arith.addf %a, %b : f32
//   %i = arith.bitcast %s : f16 to i16  => %i = arith.bitcast (arith.truncf %s) : f16 to i16
#include "passes/math/accumulators.h"

typedef struct {
  tk_builder *b;
  int bits;
  tk_ops ops;
  tk_map dependent;  // the values that follow from what is accumulated
  tk_map wide;       // from a value to its narrow type
  tk_map wide_ops;   // those that take all their narrow operands wide
  bool changed;
} widening;

static bool is_narrow(const widening *w, MlirType type) {
  return mlirTypeIsAFloat(tk_scalar_type(type)) && !mlirTypeIsAMemRef(type) &&
         tk_bit_width(tk_scalar_type(type)) < w->bits;
}

static MlirType wide_type(const widening *w, MlirType type) {
  MlirContext context = w->b->context;
  return tk_type_like(type, w->bits == 64 ? mlirF64TypeGet(context) : mlirF32TypeGet(context));
}

static bool is_conversion(MlirOperation op) {
  return tk_is(op, "arith.extf") || tk_is(op, "arith.truncf");
}

static bool rounds(MlirOperation op) {
  static const char *const names[] = {"arith.addf",   "arith.subf", "arith.mulf",      "arith.divf",
                                      "arith.truncf", "vector.fma", "vector.reduction"};
  for (int i = 0; i < TK_COUNT(names); i++)
    if (tk_is(op, names[i])) return true;
  return tk_starts_with(tk_name(op), "math.");
}

// What is normal depends on the type, and so does the place of a float's bits.
static bool works_in_any_type(MlirOperation op) {
  if (tk_is(op, "arith.bitcast") || tk_is(op, "vector.bitcast") || tk_is(op, "math.isnormal") ||
      tk_access_of(op).memref.ptr)
    return false;
  const char *name = tk_name(op);
  return tk_starts_with(name, "arith.") || tk_starts_with(name, "math.") ||
         tk_starts_with(name, "vector.") || tk_starts_with(name, "scf.");
}

// A loop or a branch and its terminators count as one op.
static MlirOperation unit_of(MlirOperation op) {
  return tk_is(op, "scf.yield") || tk_is(op, "scf.condition") ? tk_parent(op) : op;
}

// The op's results, and what its regions carry.
static tk_values defined_by(widening *w, MlirOperation op) {
  tk_values values = tk_results(w->b->arena, op);
  for (int i = 0; i < tk_region_count(op); i++)
    if (tk_block(op, i).ptr)
      values =
          tk_join(w->b, values, tk_arguments(w->b->arena, tk_block(op, i), tk_is(op, "scf.for")));
  return values;
}

static void mark(widening *w, tk_map *set, const void *key, const void *note) {
  if (tk_map_get(set, key)) return;
  tk_map_put(w->b->arena, set, key, (void *)note);
  w->changed = true;
}

static void mark_wide(widening *w, MlirValue value) {
  if (is_narrow(w, tk_type(value))) mark(w, &w->wide, value.ptr, tk_type(value).ptr);
}

static bool has_operand_in(const tk_map *set, MlirOperation op) {
  for (int i = 0; i < tk_operand_count(op); i++)
    if (tk_map_get(set, tk_operand(op, i).ptr)) return true;
  return false;
}

static void spread_through(widening *w, MlirOperation op) {
  if (!has_operand_in(&w->dependent, op)) return;
  MlirOperation unit = unit_of(op);
  bool is_wide = works_in_any_type(unit) && (rounds(op) || has_operand_in(&w->wide, op));
  if (is_wide) mark(w, &w->wide_ops, unit.ptr, unit.ptr);
  tk_values values = defined_by(w, unit);
  TK_EACH (value, values) {
    mark(w, &w->dependent, value.ptr, value.ptr);
    if (is_wide) mark_wide(w, value);
  }
}

static void spread(widening *w) {
  do {
    w->changed = false;
    TK_EACH (op, w->ops) spread_through(w, op);
  } while (w->changed);
}

static void fit_operands(widening *w, MlirOperation op) {
  tk_builder *b = w->b;
  bool takes_wide = tk_map_get(&w->wide_ops, unit_of(op).ptr);
  tk_move_before(b, op);
  for (int i = 0; i < tk_operand_count(op); i++) {
    MlirValue value = tk_operand(op, i);
    MlirType narrow = {tk_map_get(&w->wide, value.ptr)};
    if (takes_wide && is_narrow(w, tk_type(value)))
      value = tk_convert(b, "arith.extf", value, tk_scalar_type(wide_type(w, tk_type(value))));
    else if (!takes_wide && narrow.ptr)
      value = tk_convert(b, "arith.truncf", value, tk_scalar_type(narrow));
    mlirOperationSetOperand(op, i, value);
  }
}

// Follows `spread`. The ops must include all that use a wide value.
static void retype(widening *w) {
  TK_EACH (op, w->ops) {
    tk_values values = defined_by(w, op);
    TK_EACH (value, values)
      if (tk_map_get(&w->wide, value.ptr)) mlirValueSetType(value, wide_type(w, tk_type(value)));
  }
  TK_EACH (op, w->ops) fit_operands(w, op);
  TK_EACH (op, w->ops)
    if (is_conversion(op) && tk_same_type(tk_type(tk_operand(op, 0)), tk_type(tk_result(op, 0))))
      tk_replace(w->b, op, TK_VALUES(tk_operand(op, 0)));
}

static void add_with_contents(widening *w, MlirOperation op) {
  TK_PUSH(w->b->arena, w->ops, op);
  tk_ops inside = tk_collect(w->b->arena, op, NULL);
  TK_EACH (inner, inside) TK_PUSH(w->b->arena, w->ops, inner);
}

tk_types tk_accumulator_types(tk_builder *b, MlirBlock combiner, int bits) {
  widening w = {b, bits};
  MlirOperation yield = mlirBlockGetTerminator(combiner);
  tk_values arguments = tk_arguments(b->arena, combiner, 0);
  tk_values results = tk_operands(b->arena, yield, 0);
  TK_EACH_OP (op, combiner) add_with_contents(&w, op);
  TK_EACH (argument, arguments) mark(&w, &w.dependent, argument.ptr, argument.ptr);
  do {
    spread(&w);
    TK_EACH (argument, arguments)
      if (tk_map_get(&w.wide, TK_AT(results, argument_at % results.count).ptr))
        mark_wide(&w, argument);
  } while (w.changed);
  tk_types types = {0};
  TK_EACH (result, results)
    TK_PUSH(b->arena, types,
            tk_map_get(&w.wide, result.ptr) ? wide_type(&w, tk_type(result)) : tk_type(result));
  return types;
}

// The copy first stands between conversions, which then go with the roundings inside it.
tk_values tk_apply_combiner(tk_builder *b, MlirBlock combiner, tk_values arguments, int bits) {
  widening w = {b, bits};
  tk_map map = {0};
  bool is_widened = false;
  TK_EACH (argument, arguments) {
    MlirValue own = tk_argument(combiner, argument_at);
    MlirValue narrow = tk_convert(b, "arith.truncf", argument, tk_scalar_type(tk_type(own)));
    tk_map_value(b, &map, own, narrow);
    mark(&w, &w.dependent, argument.ptr, argument.ptr);
    if (tk_same(narrow, argument)) continue;
    add_with_contents(&w, tk_definer(narrow));
    is_widened = true;
  }
  if (!is_widened) return tk_clone_block(b, combiner, &map);

  TK_EACH_OP (op, combiner) add_with_contents(&w, tk_clone(b, op, &map));
  MlirOperation yield = TK_AT(w.ops, w.ops.count - 1);
  tk_builder inside = *b;
  tk_move_before(&inside, yield);
  for (int i = 0; i < tk_operand_count(yield); i++) {
    MlirValue narrow = tk_operand(yield, i);
    MlirType type = tk_scalar_type(tk_type(TK_AT(arguments, i)));
    MlirValue result = tk_convert(&inside, "arith.extf", narrow, type);
    if (!tk_same(result, narrow)) add_with_contents(&w, tk_definer(result));
    mlirOperationSetOperand(yield, i, result);
  }
  w.b = &inside;
  spread(&w);
  retype(&w);
  tk_values results = tk_operands(b->arena, yield, 0);
  tk_erase(b, yield);
  return results;
}

#define CONTRACT "#arith.fastmath<contract>"

MlirValue tk_fused_term(tk_builder *b, MlirValue wide, MlirType type) {
  if (tk_same_type(tk_type(wide), type)) return wide;
  return TK_VALUE(b, type, "arith.truncf", TK_VALUES(wide),
                  .attributes = TK_ATTRIBUTES({"fastmath", tk_parse_attr(b, CONTRACT)}));
}

MlirValue tk_unrounded_term(MlirValue term) {
  MlirOperation op = tk_definer(term);
  bool is_fused = tk_is(op, "arith.truncf") && tk_has(op, "fastmath") &&
                  mlirTypeIsAF32(tk_type(tk_operand(op, 0))) &&
                  tk_equal(tk_spell_attribute(tk_attribute(op, "fastmath")).text, CONTRACT);
  return is_fused ? tk_operand(op, 0) : term;
}

void tk_carry_in_f32(tk_builder *b, MlirOperation loop) {
  tk_builder own = *b;
  widening w = {&own, 32};
  add_with_contents(&w, loop);
  tk_values carried = defined_by(&w, loop), results = tk_results(b->arena, loop);
  TK_EACH (value, carried) mark(&w, &w.dependent, value.ptr, value.ptr);
  spread(&w);
  if (!tk_map_get(&w.wide_ops, loop.ptr)) return;
  retype(&w);
  tk_move_after(&own, loop);
  TK_EACH (result, results) {
    MlirType narrow = {tk_map_get(&w.wide, result.ptr)};
    if (!narrow.ptr) continue;
    MlirValue rounded = tk_convert(&own, "arith.truncf", result, tk_scalar_type(narrow));
    mlirValueReplaceAllUsesExcept(result, rounded, 1, (MlirOperation[]){tk_definer(rounded)});
  }
}
