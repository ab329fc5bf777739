#include "capi/ops.h"

#include "base/integers.h"

static MlirValue arith_constant(tk_builder *b, MlirType type, MlirAttribute scalar) {
  MlirAttribute value = tk_lanes(type) ? mlirDenseElementsAttrSplatGet(type, scalar) : scalar;
  return TK_VALUE(b, type, "arith.constant", .attributes = TK_ATTRIBUTES({"value", value}));
}

MlirValue arith_int(tk_builder *b, MlirType type, int64_t value) {
  // MLIR wants a value that fits the type when read as signed.
  int unused = 64 - (int)tk_min(tk_bit_width(type), 64);
  value = (int64_t)((uint64_t)value << unused) >> unused;
  MlirType scalar = tk_scalar_type(type);
  return arith_constant(b, type,
                        unused == 63 ? mlirBoolAttrGet(b->context, value != 0)
                                     : mlirIntegerAttrGet(scalar, value));
}

MlirValue arith_float(tk_builder *b, MlirType type, double value) {
  return arith_constant(b, type, mlirFloatAttrDoubleGet(b->context, tk_scalar_type(type), value));
}

MlirValue arith_zero(tk_builder *b, MlirType type) {
  return mlirTypeIsAFloat(tk_scalar_type(type)) ? arith_float(b, type, 0) : arith_int(b, type, 0);
}

MlirValue arith_index(tk_builder *b, int64_t value) { return arith_int(b, b->index_type, value); }

MlirValue arith_ints(tk_builder *b, MlirType scalar, tk_integers values) {
  MlirAttribute *lanes = TK_NEW(b->arena, MlirAttribute, values.count);
  TK_EACH (value, values)
    lanes[value_at] = tk_bit_width(scalar) == 1 ? mlirBoolAttrGet(b->context, value != 0)
                                                : mlirIntegerAttrGet(scalar, value);
  MlirType type = tk_vector_type(values.count, scalar);
  MlirAttribute all = mlirDenseElementsAttrGet(type, values.count, lanes);
  return TK_VALUE(b, type, "arith.constant", .attributes = TK_ATTRIBUTES({"value", all}));
}

MlirValue tk_binary(tk_builder *b, const char *name, MlirValue x, MlirValue y) {
  return TK_VALUE(b, tk_type(x), name, .operands = TK_VALUES(x, y));
}

MlirValue tk_binary_int(tk_builder *b, const char *name, MlirValue x, int64_t y) {
  return tk_binary(b, name, x, arith_int(b, tk_type(x), y));
}

MlirValue tk_convert(tk_builder *b, const char *name, MlirValue x, MlirType to) {
  MlirType type = tk_type_like(tk_type(x), to);
  return tk_same_type(type, tk_type(x)) ? x : TK_VALUE(b, type, name, .operands = TK_VALUES(x));
}

MlirValue tk_as_float(tk_builder *b, MlirValue x, MlirType to) {
  if (tk_bit_width(tk_type(x)) == tk_bit_width(to) && !tk_same_type(tk_type(x), to))
    x = tk_convert(b, "arith.extf", x, mlirF32TypeGet(b->context));
  return tk_convert(b, tk_bit_width(tk_type(x)) < tk_bit_width(to) ? "arith.extf" : "arith.truncf",
                    x, to);
}

MlirValue arith_cmpi(tk_builder *b, tk_int_predicate predicate, MlirValue x, MlirValue y) {
  MlirType type = tk_type_like(tk_type(x), b->bool_type);
  MlirAttribute code = tk_i64_attr(b->context, predicate);
  return TK_VALUE(b, type, "arith.cmpi", .operands = TK_VALUES(x, y),
                  .attributes = TK_ATTRIBUTES({"predicate", code}));
}

MlirValue arith_cmpi_int(tk_builder *b, tk_int_predicate predicate, MlirValue x, int64_t y) {
  return arith_cmpi(b, predicate, x, arith_int(b, tk_type(x), y));
}

MlirValue arith_cmpf(tk_builder *b, tk_float_predicate predicate, MlirValue x, MlirValue y) {
  return TK_VALUE(b, tk_type_like(tk_type(x), b->bool_type), "arith.cmpf", TK_VALUES(x, y),
                  .attributes = TK_ATTRIBUTES({"predicate", tk_i64_attr(b->context, predicate)}));
}

MlirValue arith_select(tk_builder *b, MlirValue condition, MlirValue yes, MlirValue no) {
  return TK_VALUE(b, tk_type(yes), "arith.select", .operands = TK_VALUES(condition, yes, no));
}

MlirValue tk_and(tk_builder *b, MlirValue x, MlirValue y) {
  if (!x.ptr || !y.ptr) return x.ptr ? x : y;
  return tk_binary(b, "arith.andi", x, y);
}

MlirValue index_add(tk_builder *b, MlirValue x, MlirValue y) {
  int64_t p, q, sum;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q) && !__builtin_add_overflow(p, q, &sum))
    return arith_index(b, sum);
  if (tk_is_constant_equal(x, 0)) return y;
  return tk_is_constant_equal(y, 0) ? x : tk_binary(b, "arith.addi", x, y);
}

MlirValue index_sub(tk_builder *b, MlirValue x, MlirValue y) {
  int64_t p, q, difference;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q) && !__builtin_sub_overflow(p, q, &difference))
    return arith_index(b, difference);
  return tk_is_constant_equal(y, 0) ? x : tk_binary(b, "arith.subi", x, y);
}

MlirValue index_mul(tk_builder *b, MlirValue x, MlirValue y) {
  int64_t p, q, product;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q) && !__builtin_mul_overflow(p, q, &product))
    return arith_index(b, product);
  if (tk_is_constant_equal(x, 1) || tk_is_constant_equal(y, 0)) return y;
  if (tk_is_constant_equal(y, 1) || tk_is_constant_equal(x, 0)) return x;
  return tk_binary(b, "arith.muli", x, y);
}

MlirValue index_div(tk_builder *b, MlirValue x, MlirValue y) {
  int64_t p, q;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q) && q > 0) return arith_index(b, p / q);
  return tk_is_constant_equal(y, 1) ? x : tk_binary(b, "arith.divui", x, y);
}

MlirValue index_rem(tk_builder *b, MlirValue x, MlirValue y) {
  int64_t p, q;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q) && q > 0) return arith_index(b, p % q);
  return tk_is_constant_equal(y, 1) ? arith_index(b, 0) : tk_binary(b, "arith.remui", x, y);
}

MlirValue index_ceildiv(tk_builder *b, MlirValue x, MlirValue y) {
  MlirValue slack = index_sub(b, y, arith_index(b, 1));
  return index_div(b, index_add(b, x, slack), y);
}

MlirValue index_min(tk_builder *b, MlirValue x, MlirValue y) {
  int64_t p, q;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q)) return p < q ? x : y;
  return tk_same(x, y) ? x : tk_binary(b, "arith.minsi", x, y);
}

MlirValue index_max(tk_builder *b, MlirValue x, MlirValue y) {
  int64_t p, q;
  if (tk_is_constant(x, &p) && tk_is_constant(y, &q)) return p > q ? x : y;
  return tk_same(x, y) ? x : tk_binary(b, "arith.maxsi", x, y);
}

MlirValue memref_load(tk_builder *b, MlirValue memref, tk_values indices) {
  tk_values operands = tk_join(b, TK_VALUES(memref), indices);
  return TK_VALUE(b, tk_element_type(memref), "memref.load", .operands = operands);
}

void memref_store(tk_builder *b, MlirValue value, MlirValue memref, tk_values indices) {
  TK_OP(b, "memref.store", .operands = tk_join(b, TK_VALUES(value, memref), indices));
}

MlirValue memref_alloca(tk_builder *b, MlirType type) {
  MlirAttribute segments = tk_segments_attr(b, 2, (int32_t[]){0, 0});
  return TK_VALUE(b, type, "memref.alloca",
                  .attributes = TK_ATTRIBUTES({"operandSegmentSizes", segments}));
}

MlirValue vector_broadcast(tk_builder *b, int64_t lanes, MlirValue scalar) {
  MlirType type = tk_vector_type(lanes, tk_type(scalar));
  return TK_VALUE(b, type, "vector.broadcast", .operands = TK_VALUES(scalar));
}

MlirValue vector_extract(tk_builder *b, MlirValue vector, int64_t lane) {
  MlirAttribute position = mlirDenseI64ArrayGet(b->context, 1, &lane);
  return TK_VALUE(b, tk_element_type(vector), "vector.extract", .operands = TK_VALUES(vector),
                  .attributes = TK_ATTRIBUTES({"static_position", position}));
}

MlirValue vector_reduction(tk_builder *b, const char *kind, MlirValue vector) {
  MlirAttribute how = tk_parse_attr(b, tk_format(b->arena, "#vector.kind<%s>", kind));
  return TK_VALUE(b, tk_element_type(vector), "vector.reduction", .operands = TK_VALUES(vector),
                  .attributes = TK_ATTRIBUTES({"kind", how}));
}

MlirValue vector_from_elements(tk_builder *b, tk_values lanes) {
  MlirType type = tk_vector_type(lanes.count, tk_type(lanes.items[0]));
  return TK_VALUE(b, type, "vector.from_elements", .operands = lanes);
}

MlirValue vector_shuffle(tk_builder *b, MlirValue x, MlirValue y, tk_integers picks) {
  MlirAttribute mask = mlirDenseI64ArrayGet(b->context, picks.count, picks.items);
  return TK_VALUE(b, tk_vector_type(picks.count, tk_element_type(x)), "vector.shuffle",
                  TK_VALUES(x, y), .attributes = TK_ATTRIBUTES({"mask", mask}));
}

MlirValue vector_create_mask(tk_builder *b, int64_t lanes, MlirValue count) {
  return TK_VALUE(b, tk_vector_type(lanes, b->bool_type), "vector.create_mask", TK_VALUES(count));
}

MlirValue vector_load(tk_builder *b, MlirValue buffer, MlirValue index, int64_t lanes) {
  return TK_VALUE(b, tk_vector_type(lanes, tk_element_type(buffer)), "vector.load",
                  TK_VALUES(buffer, index));
}

MlirValue vector_maskedload(tk_builder *b, MlirValue buffer, MlirValue index, MlirValue mask,
                            MlirValue others) {
  return TK_VALUE(b, tk_type(others), "vector.maskedload", TK_VALUES(buffer, index, mask, others));
}

void vector_store(tk_builder *b, MlirValue data, MlirValue buffer, MlirValue index) {
  TK_OP(b, "vector.store", TK_VALUES(data, buffer, index));
}

void vector_maskedstore(tk_builder *b, MlirValue data, MlirValue buffer, MlirValue index,
                        MlirValue mask) {
  TK_OP(b, "vector.maskedstore", TK_VALUES(buffer, index, mask, data));
}

void scf_yield(tk_builder *b, tk_values values) { TK_OP(b, "scf.yield", .operands = values); }

static void enter(tk_builder *b, MlirOperation op, MlirBlock block) {
  tk_move_to_start(b, block);
  if (tk_result_count(op) == 0) scf_yield(b, TK_NO_VALUES);
  tk_move_to_start(b, block);
}

MlirOperation scf_for(tk_builder *b, MlirValue from, MlirValue below, MlirValue step,
                      tk_values initial) {
  MlirBlock body = tk_new_block(b, tk_types_of(b, tk_join(b, TK_VALUES(from), initial)));
  tk_values operands = tk_join(b, TK_VALUES(from, below, step), initial);
  MlirOperation loop = TK_OP(b, "scf.for", .operands = operands, .results = tk_types_of(b, initial),
                             .regions = 1, .blocks = {body});
  enter(b, loop, body);
  return loop;
}

MlirOperation scf_if(tk_builder *b, MlirValue condition, tk_types results) {
  MlirBlock then = tk_new_block(b, (tk_types){0});
  MlirOperation branch = TK_OP(b, "scf.if", .operands = TK_VALUES(condition), .results = results,
                               .regions = 2, .blocks = {then});
  enter(b, branch, then);
  return branch;
}

void scf_else(tk_builder *b, MlirOperation branch) {
  if (tk_block(branch, 1).ptr) {
    tk_move_to_end(b, tk_block(branch, 1));
    return;
  }
  MlirBlock otherwise = tk_new_block(b, (tk_types){0});
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(branch, 1), otherwise);
  enter(b, branch, otherwise);
}

tk_values scf_close_if(tk_builder *b, MlirOperation branch, tk_values values) {
  if (values.count) {
    scf_yield(b, values);
    scf_else(b, branch);
    tk_values zeros = {0};
    TK_EACH (value, values) TK_PUSH(b->arena, zeros, arith_zero(b, tk_type(value)));
    scf_yield(b, zeros);
  }
  tk_move_after(b, branch);
  return tk_results(b->arena, branch);
}

MlirOperation scf_guard(tk_builder *b, MlirOperation op, MlirValue condition) {
  tk_values results = tk_results(b->arena, op);
  tk_move_before(b, op);
  MlirOperation branch = scf_if(b, condition, tk_types_of(b, results));
  tk_take(b, op);
  TK_EACH (result, results) mlirValueReplaceAllUsesOfWith(result, tk_result(branch, result_at));
  scf_close_if(b, branch, results);
  return branch;
}

MlirAttribute tk_launch_segments(tk_builder *b, int argument_count) {
  const int32_t segments[] = {0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, argument_count, 0};
  return tk_segments_attr(b, TK_COUNT(segments), segments);
}

MlirOperation cf_assert(tk_builder *b, MlirValue condition, const char *message) {
  return TK_OP(b, "cf.assert", TK_VALUES(condition),
               .attributes = TK_ATTRIBUTES({"msg", tk_string_attr(b->context, message)}));
}

void tk_set_function_type(tk_builder *b, MlirOperation function, tk_types inputs) {
  MlirType type = mlirFunctionTypeGet(b->context, inputs.count, inputs.items, 0, NULL);
  tk_set(function, "function_type", mlirTypeAttrGet(type));
}

MlirOperation func_func(tk_builder *b, const char *name, tk_types inputs, MlirBlock body) {
  MlirOperation function = TK_OP(b, "func.func", .regions = 1, .blocks = {body});
  tk_set(function, "sym_name", tk_string_attr(b->context, name));
  if (!body.ptr) tk_set(function, "sym_visibility", tk_string_attr(b->context, "private"));
  tk_set_function_type(b, function, inputs);
  return function;
}

MlirValue unrealized_cast(tk_builder *b, MlirValue value, MlirType to) {
  return TK_VALUE(b, to, "builtin.unrealized_conversion_cast", .operands = TK_VALUES(value));
}
