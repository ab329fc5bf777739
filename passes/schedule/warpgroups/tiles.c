#include "passes/schedule/warpgroups/tiles.h"

#include "passes/schedule/combiner.h"

// --- Shapes --------------------------------------------------------------------------------------

static unsigned shape_of_role(const tk_tiles *t, int role) {
  return role == t->k->rows ? TK_ALONG_ROWS : role == t->across ? TK_ACROSS : 0;
}

unsigned tk_shape_in(tk_tiles *t, const tk_wg_stage *stage, MlirValue value) {
  static const unsigned shapes[] = {0, 1, 2, 3};
  const unsigned *known = tk_map_get(&t->shapes, value.ptr);
  if (known) return *known;
  if (!tk_defined_inside(value, stage->stage.op)) return 0;
  int axis = tk_axis_number(&stage->stage, value);
  if (axis >= 0) return shape_of_role(t, stage->roles[axis]);
  unsigned shape = 0;
  tk_values inputs = tk_inputs(t->k->b->arena, tk_definer(value));
  TK_EACH (input, inputs) shape |= tk_shape_in(t, stage, input);
  tk_map_put(t->k->b->arena, &t->shapes, value.ptr, &shapes[shape]);
  return shape;
}

static unsigned shape_of_results(const tk_tiles *t, const tk_wg_stage *stage) {
  unsigned shape = 0;
  for (int axis = 0; axis < stage->stage.spatial_count; axis++)
    shape |= shape_of_role(t, stage->roles[axis]);
  return shape;
}

static tk_spot within(unsigned shape, tk_spot at) {
  return (tk_spot){shape & TK_ALONG_ROWS ? at.r : 0, shape & TK_ACROSS ? at.c : 0};
}

// Where the element of a value, or of a stage's result, is kept once it has been computed.
static MlirValue *slot_of(tk_tiles *t, const void *key, tk_spot at) {
  MlirValue *slots = tk_map_get(&t->elements, key);
  if (!slots) {
    slots = TK_NEW(t->k->b->arena, MlirValue, TK_OWN_ROWS * tk_own_columns(t));
    tk_map_put(t->k->b->arena, &t->elements, key, slots);
  }
  return &slots[at.c * TK_OWN_ROWS + at.r];
}

// --- Indices -------------------------------------------------------------------------------------

// The constant comes last, so that no part of the sum is held through the loop over tiles.
static MlirValue index_at(tk_tiles *t, int role, tk_spot at) {
  tk_wg_kernel *k = t->k;
  tk_builder *b = k->b;
  if (role == TK_NO_ROLE) return arith_index(b, 0);
  unsigned shape = shape_of_role(t, role);
  if (!shape) return k->origins[role];
  at = within(shape, at);
  MlirValue *slot = slot_of(t, &k->origins[role], at);
  if (slot->ptr) return *slot;
  if (at.r || at.c) {
    MlirValue first = index_at(t, role, (tk_spot){0, 0});
    int64_t step = (int64_t)TK_COLUMN_GROUP * (at.r + at.c / 2) + at.c % 2;
    return *slot = index_add(b, first, arith_index(b, step));
  }
  MlirValue lanes = arith_index(b, TK_ROW_LANES), own;
  if (shape == TK_ACROSS) {
    own = index_rem(b, k->lane, lanes);
    own = index_mul(b, own, arith_index(b, 2));
  } else {
    own = index_mul(b, k->warp, arith_index(b, TK_WARP_ROWS));
    own = index_add(b, own, index_div(b, k->lane, lanes));
  }
  return *slot = index_add(b, k->origins[role], own);
}

static MlirValue is_inside_along(tk_tiles *t, int role, tk_spot at) {
  tk_wg_kernel *k = t->k;
  int64_t extent;
  // A block of keys may start anywhere if a mask limits them.
  bool may_shift = role == k->depth && k->online->limits.firsts;
  if (!may_shift && tk_is_constant(TK_AT(k->extents, role), &extent) &&
      extent % k->lengths[role] == 0)
    return (MlirValue){0};
  MlirValue *slot = slot_of(t, &k->lengths[role], within(shape_of_role(t, role), at));
  if (!slot->ptr) *slot = arith_cmpi(k->b, TK_SLT, index_at(t, role, at), TK_AT(k->extents, role));
  return *slot;
}

MlirValue tk_is_inside(tk_tiles *t, unsigned shape, tk_spot at) {
  MlirValue inside = {0};
  if (shape & TK_ALONG_ROWS) inside = is_inside_along(t, t->k->rows, at);
  if (shape & TK_ACROSS) inside = tk_and(t->k->b, inside, is_inside_along(t, t->across, at));
  return inside;
}

MlirValue tk_is_key(tk_tiles *t, tk_spot at) {
  return t->is_whole ? (MlirValue){0} : tk_is_inside(t, TK_ACROSS, at);
}

// --- Reading buffers -----------------------------------------------------------------------------

// Null if registers do not hold the buffer when that stage runs.
static MlirValue held_element(tk_tiles *t, const tk_wg_stage *reader, MlirValue buffer,
                              tk_spot at) {
  const tk_wg_stage *writer = tk_wg_writer(t->k, reader, buffer);
  if (writer) return tk_result_at(t, writer, buffer, at);
  if (t->k->online)
    TK_EACH (c, t->k->online->carried)
      if (tk_same(c.before, buffer) || tk_same(c.after, buffer))
        return TK_AT(t->running, TK_OWN_ROWS * c_at + at.r);
  return (MlirValue){0};
}

// Null if TMA does not bring what that load or that output gives.
static MlirValue input_element(const tk_tiles *t, MlirValue use, tk_spot at) {
  const tk_wg_input *input = tk_map_get(&t->k->input_of, use.ptr);
  return input ? input->elements[at.c * TK_OWN_ROWS + at.r] : (MlirValue){0};
}

static MlirValue old_element(tk_tiles *t, const tk_wg_stage *stage, MlirValue buffer, tk_spot at) {
  tk_builder *b = t->k->b;
  MlirValue held = held_element(t, stage, buffer, at);
  if (!held.ptr) held = input_element(t, buffer, at);
  if (held.ptr) return held;
  tk_values indices = {0};
  for (int axis = 0; axis < stage->stage.spatial_count; axis++)
    TK_PUSH(b->arena, indices, index_at(t, stage->roles[axis], at));
  MlirValue inside = tk_is_inside(t, shape_of_results(t, stage), at);
  MlirValue loaded = memref_load(b, buffer, indices);
  if (!inside.ptr) return loaded;
  tk_builder guard = *b;
  return tk_result(scf_guard(&guard, tk_definer(loaded), inside), 0);
}

// --- Elements ------------------------------------------------------------------------------------

static bool is_zero(MlirValue value) {
  MlirOperation op = tk_definer(value);
  return tk_is(op, "arith.constant") && mlirAttributeIsAFloat(tk_attribute(op, "value")) &&
         mlirFloatAttrGetValueDouble(tk_attribute(op, "value")) == 0;
}

// The side that a select or a branch takes, if its condition is assumed; else null.
static MlirValue assumed_side(const tk_tiles *t, MlirValue value) {
  MlirOperation op = tk_definer(value);
  if (!tk_is(op, "arith.select") && !tk_is(op, "scf.if")) return (MlirValue){0};
  const bool *outcome = tk_map_get(&t->outcomes, tk_operand(op, 0).ptr);
  if (!outcome) return (MlirValue){0};
  if (tk_is(op, "arith.select")) return tk_operand(op, *outcome ? 1 : 2);
  MlirOperation yield = mlirBlockGetTerminator(tk_block(op, !*outcome));
  return tk_operand(yield, (int)mlirOpResultGetResultNumber(value));
}

// Copies the op for one spot. Outside the extents it must not touch memory, and gives zeros.
static MlirOperation copy_op(tk_tiles *t, const tk_wg_stage *stage, MlirOperation op, tk_spot at,
                             unsigned shape) {
  tk_builder *b = t->k->b;
  tk_map map = {0};
  tk_values inputs = tk_inputs(b->arena, op), held = {0};
  TK_EACH (input, inputs) tk_map_value(b, &map, input, tk_element_at(t, stage, input, at));
  tk_ops loads = tk_collect(b->arena, op, "memref.load");
  TK_EACH (load, loads) TK_PUSH(b->arena, held, held_element(t, stage, tk_operand(load, 0), at));
  MlirValue inside = tk_has_no_effects(op) ? (MlirValue){0} : tk_is_inside(t, shape, at);
  MlirOperation copy = tk_clone(b, op, &map);
  loads = tk_collect(b->arena, copy, "memref.load");
  TK_EACH (element, held)
    if (element.ptr) tk_replace(b, TK_AT(loads, element_at), TK_VALUES(element));
  tk_builder guard = *b;
  return inside.ptr && !tk_has_no_effects(copy) ? scf_guard(&guard, copy, inside) : copy;
}

static bool is_weight(MlirOperation op) { return tk_has(op, TK_WEIGHT); }

// A weight takes its exponent's divisor into its own factor.
static bool divides_by_row(tk_tiles *t, const tk_wg_stage *stage, MlirOperation op) {
  return tk_is(op, "arith.divf") && tk_shape_in(t, stage, tk_operand(op, 0)) & TK_ACROSS &&
         !(tk_shape_in(t, stage, tk_operand(op, 1)) & TK_ACROSS) &&
         !tk_find(stage->stage.op, is_weight).ptr;
}

// Four columns are divided as a vector, which is what --tk-share-reciprocals looks for.
static MlirValue quotient_at(tk_tiles *t, const tk_wg_stage *stage, MlirOperation op, tk_spot at) {
  enum { LANES = 4 };
  tk_builder *b = t->k->b;
  int first = at.c - at.c % LANES;
  tk_values dividends = {0};
  for (int c = first; c < first + LANES; c++)
    TK_PUSH(b->arena, dividends, tk_element_at(t, stage, tk_operand(op, 0), (tk_spot){at.r, c}));
  MlirValue divisor = vector_broadcast(b, LANES, tk_element_at(t, stage, tk_operand(op, 1), at));
  MlirValue vector = vector_from_elements(b, dividends);
  vector = tk_result(tk_emit_like(b, op, TK_VALUES(vector, divisor), TK_TYPES(tk_type(vector))), 0);
  for (int lane = 0; lane < LANES; lane++)
    *slot_of(t, tk_result(op, 0).ptr, (tk_spot){at.r, first + lane}) =
        vector_extract(b, vector, lane);
  return *slot_of(t, tk_result(op, 0).ptr, at);
}

// What stands for the value without a copy of its op; or null.
static MlirValue special_element(tk_tiles *t, const tk_wg_stage *stage, MlirValue value,
                                 tk_spot at) {
  MlirOperation op = tk_definer(value);
  if (input_element(t, value, at).ptr) return input_element(t, value, at);
  if (tk_is(op, "memref.load")) return held_element(t, stage, tk_operand(op, 0), at);
  if (assumed_side(t, value).ptr) return tk_element_at(t, stage, assumed_side(t, value), at);
  if (is_weight(op) && mlirTypeIsAF32(tk_type(value)))
    return tk_weight_at(t, op, tk_element_at(t, stage, tk_operand(op, 0), at), at,
                        tk_shape_in(t, stage, value) & TK_ACROSS);
  if (divides_by_row(t, stage, op)) return quotient_at(t, stage, op, at);
  // What is left of a mask that is added.
  for (int side = 0; side < 2 && tk_is(op, "arith.addf"); side++) {
    MlirValue addend = tk_operand(op, side);
    if (assumed_side(t, addend).ptr && is_zero(assumed_side(t, addend)))
      return tk_element_at(t, stage, tk_operand(op, !side), at);
  }
  return (MlirValue){0};
}

MlirValue tk_element_at(tk_tiles *t, const tk_wg_stage *stage, MlirValue value, tk_spot at) {
  if (!tk_defined_inside(value, stage->stage.op)) return value;
  int axis = tk_axis_number(&stage->stage, value);
  if (axis >= 0) return index_at(t, stage->roles[axis], at);
  unsigned shape = tk_shape_in(t, stage, value);
  at = within(shape, at);
  MlirValue *slot = slot_of(t, value.ptr, at);
  if (!slot->ptr) *slot = special_element(t, stage, value, at);
  if (!slot->ptr) {
    MlirOperation op = tk_definer(value), copy = copy_op(t, stage, op, at, shape);
    for (int i = 0; i < tk_result_count(op); i++)
      *slot_of(t, tk_result(op, i).ptr, at) = tk_result(copy, i);
  }
  if (shape & TK_ACROSS) tk_map_put(t->k->b->arena, &t->varying, slot->ptr, slot);
  return *slot;
}

// --- Results of stages ---------------------------------------------------------------------------

static MlirValue finish_product(tk_tiles *t, const tk_wg_stage *stage, tk_spot at) {
  tk_builder *b = t->k->b;
  MlirValue output = TK_AT(stage->stage.outputs, 0);
  MlirValue sum = vector_extract(b, t->sums, at.c / 2 * 4 + at.r * 2 + at.c % 2);
  if (stage->stage.onto) {
    MlirValue old = tk_as_float(b, old_element(t, stage, output, at), tk_type(sum));
    sum = tk_binary(b, "arith.addf", old, sum);
  }
  return tk_as_float(b, sum, tk_element_type(output));
}

MlirValue tk_join_lanes(tk_builder *b, const tk_wg_stage *reduction, MlirValue part) {
  tk_combiner combiner = tk_combiner_of(b, &reduction->stage, false, 32);
  for (int64_t mask = 1; mask < TK_ROW_LANES; mask *= 2) {
    tk_values both =
        tk_combine(&combiner, TK_VALUES(part), TK_VALUES(tk_swap_lanes(b, part, mask)));
    part = TK_AT(both, 0);
  }
  return part;
}

// The maximum comes before the weights.
bool tk_stays_in_lanes(const tk_wg_kernel *k, const tk_wg_stage *reduction) {
  TK_EACH (c, k->online->carried)
    if (tk_same(c.of_block, TK_AT(reduction->stage.outputs, 0)))
      return mlirOperationIsBeforeInBlock(k->online->weights->op, reduction->stage.op);
  return false;
}

// Two chains halve the latency.
static MlirValue reduce_row(tk_tiles *t, const tk_wg_stage *stage, int row) {
  tk_builder *b = t->k->b;
  tk_combiner combiner = tk_combiner_of(b, &stage->stage, false, 32);
  MlirValue yielded = tk_operand(mlirBlockGetTerminator(tk_body(stage->stage.op)), 0);
  tk_values terms = {0}, identity = tk_empty_tuple(&combiner), chains[2] = {0};
  for (tk_spot at = {row, 0}; at.c < tk_own_columns(t); at.c++) {
    tk_values term = tk_tuple_of(&combiner, TK_VALUES(tk_element_at(t, stage, yielded, at)));
    MlirValue inside = tk_is_key(t, at), own = TK_AT(term, 0);
    TK_PUSH(b->arena, terms, inside.ptr ? arith_select(b, inside, own, TK_AT(identity, 0)) : own);
  }
  bool is_maximum = stage->stage.reduction == TK_REDUCE_MAX;
  MlirValue scale = is_maximum && t->is_whole ? tk_take_scale(t, terms) : (MlirValue){0};
  TK_EACH (term, terms) {
    tk_values *chain = &chains[term_at % 2];
    *chain = chain->count ? tk_combine(&combiner, *chain, TK_VALUES(term))
                          : tk_join(b, TK_VALUES(term), TK_NO_VALUES);
  }
  tk_values total = tk_combine(&combiner, chains[0], chains[1]);
  if (!tk_stays_in_lanes(t->k, stage)) TK_AT(total, 0) = tk_join_lanes(b, stage, TK_AT(total, 0));
  if (scale.ptr) TK_AT(total, 0) = tk_binary(b, "arith.mulf", TK_AT(total, 0), scale);
  total = tk_finish(&combiner, total, TK_NO_VALUES, TK_NO_VALUES);
  return TK_AT(total, 0);
}

MlirValue tk_yielded_for(const tk_wg_stage *stage, MlirValue buffer) {
  if (stage->stage.reduction != TK_ELEMENTWISE) return (MlirValue){0};
  MlirOperation yield = mlirBlockGetTerminator(tk_body(stage->stage.op));
  return tk_operand(yield, tk_position(stage->stage.outputs, buffer));
}

MlirValue tk_result_at(tk_tiles *t, const tk_wg_stage *stage, MlirValue buffer, tk_spot at) {
  MlirValue yielded = tk_yielded_for(stage, buffer);
  if (yielded.ptr) return tk_element_at(t, stage, yielded, at);
  at = within(shape_of_results(t, stage), at);
  MlirValue *slot = slot_of(t, stage, at);
  if (!slot->ptr)
    *slot = stage == t->k->product || stage == t->k->scores ? finish_product(t, stage, at)
                                                            : reduce_row(t, stage, at.r);
  return *slot;
}

// One instruction rounds two.
MlirValue tk_pair_of(tk_builder *b, MlirValue first, MlirValue second) {
  MlirOperation x = tk_definer(first), y = tk_definer(second);
  bool are_rounded = tk_is(x, "arith.truncf") && tk_is(y, "arith.truncf") &&
                     tk_have_same_attributes(x, y) && mlirTypeIsAF32(tk_type(tk_operand(x, 0))) &&
                     mlirTypeIsAF32(tk_type(tk_operand(y, 0)));
  MlirValue both = vector_from_elements(
      b, are_rounded ? TK_VALUES(tk_operand(x, 0), tk_operand(y, 0)) : TK_VALUES(first, second));
  if (are_rounded)
    both = tk_result(
        tk_emit_like(b, x, TK_VALUES(both), TK_TYPES(tk_vector_type(2, tk_type(first)))), 0);
  MlirType word = tk_vector_type(1, tk_integer_type(b, 32));
  return vector_extract(b, TK_VALUE(b, word, "vector.bitcast", TK_VALUES(both)), 0);
}
