#include "passes/schedule/combiner.h"

#include "capi/elements.h"
#include "dialect/order.h"
#include "passes/math/accumulators.h"
#include "passes/schedule/nest.h"

static const struct {
  const char *on_integers, *on_floats;
} operators[] = {
    [TK_REDUCE_ADD] = {"arith.addi", "arith.addf"},
    [TK_REDUCE_MUL] = {"arith.muli", "arith.mulf"},
    [TK_REDUCE_MAX] = {"arith.maxsi", "arith.maximumf"},
    [TK_REDUCE_MIN] = {"arith.minsi", "arith.minimumf"},
    [TK_REDUCE_UMAX] = {"arith.maxui"},
    [TK_REDUCE_UMIN] = {"arith.minui"},
    [TK_REDUCE_AND] = {"arith.andi"},
    [TK_REDUCE_OR] = {"arith.ori"},
};

static bool is_float(MlirType type) { return mlirTypeIsAFloat(tk_scalar_type(type)); }

tk_combiner tk_combiner_of(tk_builder *b, const tk_stage *stage, bool partial, int least_bits) {
  bool custom = stage->reduction == TK_REDUCE_CUSTOM;
  bool adds_old = stage->onto && !tk_is_ordered(stage->op);  // an ordered stage starts from that
  tk_combiner c = {b, stage, {0}, custom && (partial || adds_old), least_bits};
  MlirType wide = least_bits == 64 ? mlirF64TypeGet(b->context) : mlirF32TypeGet(b->context);
  if (custom) c.types = tk_accumulator_types(b, stage->combiner, least_bits);
  for (int i = 0; !custom && i < stage->outputs.count; i++) {
    MlirType type = tk_element_type(TK_AT(stage->outputs, i));
    if (is_float(type) && tk_bit_width(type) < least_bits) type = tk_type_like(type, wide);
    TK_PUSH(b->arena, c.types, type);
  }
  if (c.flags_presence) TK_PUSH(b->arena, c.types, b->bool_type);
  return c;
}

bool tk_fits_outputs(const tk_combiner *c) {
  TK_EACH (output, c->stage->outputs)
    if (!tk_same_type(tk_element_type(output), TK_AT(c->types, output_at))) return false;
  return !c->flags_presence;
}

// It is a value of the output's own type, since it may also stand for an element or a partial
// result.
static MlirValue identity(const tk_combiner *c, MlirType type, MlirValue output) {
  tk_reduction kind = c->stage->reduction;
  if (is_float(type)) {
    // Adding -0.0 leaves every old value as it is, while an empty sum is +0.0.
    tk_order order = tk_order_of(c->stage->op);
    double zero = c->stage->onto || (order.keeps_all && !order.is_exclusive) ? -0.0 : 0.0;
    if (kind != TK_REDUCE_MAX && kind != TK_REDUCE_MIN)
      return arith_float(c->b, type, kind == TK_REDUCE_MUL ? 1 : zero);
    return arith_float(c->b, type, tk_float_limit(tk_type(output), kind == TK_REDUCE_MIN));
  }
  int bits = tk_bit_width(type) < 64 ? tk_bit_width(type) : 64;  // tk-check refuses more
  int64_t greatest = (int64_t)((UINT64_C(1) << (bits - 1)) - 1);
  switch (kind) {
  case TK_REDUCE_MUL: return arith_int(c->b, type, 1);
  case TK_REDUCE_MAX: return arith_int(c->b, type, ~greatest);
  case TK_REDUCE_MIN: return arith_int(c->b, type, greatest);
  case TK_REDUCE_UMIN:
  case TK_REDUCE_AND: return arith_int(c->b, type, -1);
  default: return arith_int(c->b, type, 0);
  }
}

static tk_values with_flag(const tk_combiner *c, tk_values elements, bool present) {
  if (!c->flags_presence) return elements;
  return tk_join(c->b, elements, TK_VALUES(arith_int(c->b, c->b->bool_type, present)));
}

// Any value will do for one that is absent, and a constant needs no conversion on the device.
static tk_values absent(const tk_combiner *c) {
  tk_values elements = {0};
  tk_values initial = c->stage->initial;
  for (int i = 0; i < c->stage->outputs.count; i++) {
    MlirType type = TK_AT(c->types, i);
    bool fits = initial.count && tk_same_type(type, tk_type(TK_AT(initial, i)));
    TK_PUSH(c->b->arena, elements, fits ? TK_AT(initial, i) : arith_zero(c->b, type));
  }
  return with_flag(c, elements, false);
}

tk_values tk_empty_tuple(const tk_combiner *c) {
  if (c->stage->reduction == TK_REDUCE_CUSTOM)
    return c->flags_presence ? absent(c) : tk_tuple_of(c, c->stage->initial);
  tk_values tuple = {0};
  TK_EACH (type, c->types)
    TK_PUSH(c->b->arena, tuple, identity(c, type, TK_AT(c->stage->outputs, type_at)));
  return tuple;
}

tk_values tk_tuple_of(const tk_combiner *c, tk_values elements) {
  tk_values tuple = {0};
  TK_EACH (element, elements) {
    MlirType scalar = tk_scalar_type(TK_AT(c->types, element_at));
    MlirValue term = c->stage->reduction == TK_REDUCE_ADD ? tk_unrounded_term(element) : element;
    TK_PUSH(c->b->arena, tuple, tk_convert(c->b, "arith.extf", term, scalar));
  }
  return with_flag(c, tuple, true);
}

tk_values tk_yielded_tuple(const tk_combiner *c, tk_values yielded) {
  MlirValue presence = tk_take_presence(c->stage, &yielded);
  tk_values tuple = tk_tuple_of(c, yielded);
  assert(!presence.ptr || c->flags_presence);
  if (presence.ptr) TK_AT(tuple, tuple.count - 1) = presence;
  return tuple;
}

static tk_values combine_custom(const tk_combiner *c, tk_values left, tk_values right) {
  tk_builder *b = c->b;
  int count = c->stage->outputs.count;
  tk_values arguments =
      tk_join(b, (tk_values){left.items, count, 0}, (tk_values){right.items, count, 0});
  tk_values both = tk_apply_combiner(b, c->stage->combiner, arguments, c->least_bits);
  if (!c->flags_presence) return both;

  MlirValue has_left = TK_AT(left, count), has_right = TK_AT(right, count);
  for (int i = 0; i < count; i++) {
    MlirValue given_left = arith_select(b, has_right, TK_AT(both, i), TK_AT(left, i));
    TK_AT(both, i) = arith_select(b, has_left, given_left, TK_AT(right, i));
  }
  TK_PUSH(b->arena, both, tk_binary(b, "arith.ori", has_left, has_right));
  return both;
}

tk_values tk_combine(const tk_combiner *c, tk_values left, tk_values right) {
  tk_reduction kind = c->stage->reduction;
  if (kind == TK_REDUCE_CUSTOM) return combine_custom(c, left, right);
  tk_values both = {0};
  TK_EACH (type, c->types) {
    const char *name = is_float(type) ? operators[kind].on_floats : operators[kind].on_integers;
    TK_PUSH(c->b->arena, both, tk_binary(c->b, name, TK_AT(left, type_at), TK_AT(right, type_at)));
  }
  return both;
}

tk_values tk_advance(const tk_combiner *c, tk_values state, tk_values yielded) {
  if (tk_order_of(c->stage->op).kind != TK_FOLD)
    return tk_combine(c, state, tk_tuple_of(c, yielded));
  return tk_apply_combiner(c->b, c->stage->combiner, tk_join(c->b, state, yielded), c->least_bits);
}

tk_values tk_finish(const tk_combiner *c, tk_values tuple, tk_values old, tk_values indices) {
  const tk_stage *stage = c->stage;
  if (stage->onto || c->flags_presence) {
    tk_values start = stage->onto ? tk_load_each(c->b, old, indices) : stage->initial;
    tuple = tk_combine(c, tk_tuple_of(c, start), tuple);
  }
  tk_values elements = {0};
  TK_EACH (output, stage->outputs) {
    MlirType scalar = tk_scalar_type(tk_type(output));
    TK_PUSH(c->b->arena, elements,
            tk_convert(c->b, "arith.truncf", TK_AT(tuple, output_at), scalar));
  }
  return elements;
}

MlirOperation tk_open_combining_stage(const tk_combiner *c, MlirAttribute name, tk_values outputs,
                                      tk_values extents) {
  tk_builder *b = c->b;
  if (!c->stage->combiner.ptr) {
    MlirOperation op = tk_compute(b, name, outputs, extents, c->stage->op);
    tk_set(op, "reduce", tk_attribute(c->stage->op, "reduce"));
    return op;
  }
  tk_values initial = tk_empty_tuple(c);
  MlirOperation op = tk_compute(b, name, outputs, extents, c->stage->op);
  tk_values operands = tk_join(b, tk_operands(b->arena, op, 0), initial);
  mlirOperationSetOperands(op, operands.count, operands.items);

  MlirBlock block = tk_new_block(b, tk_types_of(b, tk_join(b, initial, initial)));
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(op, 1), block);
  tk_move_to_start(b, block);
  tk_values left = tk_arguments(b->arena, block, 0);
  tk_yield(b, tk_combine(c, (tk_values){left.items, initial.count, 0},
                         tk_arguments(b->arena, block, initial.count)));
  tk_move_to_start(b, tk_body(op));
  return op;
}
