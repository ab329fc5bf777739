// Gives elements the types of tk's language. An integer loses its signedness, which only its ops
// need. A complex number becomes a vector of its two parts, and so keeps its place in memory.
//   tensor<4xui8>  =>  tensor<4xi8>        tensor<4xcomplex<f32>>  =>  tensor<4xvector<2xf32>>
#include "passes/import/import.h"

enum { PARTS = 2 };

static MlirType with_element(tk_arena *arena, MlirType shaped, MlirType element, bool adds_parts) {
  tk_integers shape = {0};
  for (int d = 0; d < mlirShapedTypeGetRank(shaped); d++)
    TK_PUSH(arena, shape, mlirShapedTypeGetDimSize(shaped, d));
  if (adds_parts) TK_PUSH(arena, shape, PARTS);
  if (mlirTypeIsAMemRef(shaped))
    return mlirMemRefTypeGet(element, shape.count, shape.items, mlirMemRefTypeGetLayout(shaped),
                             mlirMemRefTypeGetMemorySpace(shaped));
  return mlirRankedTensorTypeGet(shape.count, shape.items, element,
                                 mlirRankedTensorTypeGetEncoding(shaped));
}

MlirType tk_own_element(MlirType type) {
  if (mlirTypeIsAComplex(type)) return tk_vector_type(PARTS, mlirComplexTypeGetElementType(type));
  if (!mlirTypeIsAInteger(type) || mlirIntegerTypeIsSignless(type)) return type;
  return mlirIntegerTypeGet(mlirTypeGetContext(type), mlirIntegerTypeGetWidth(type));
}

static MlirType own_type(tk_arena *arena, MlirType type) {
  if (!mlirTypeIsARankedTensor(type) && !mlirTypeIsAMemRef(type)) return tk_own_element(type);
  MlirType element = mlirShapedTypeGetElementType(type);
  if (tk_same_type(tk_own_element(element), element)) return type;
  return with_element(arena, type, tk_own_element(element), false);
}

static MlirValue parts_of(tk_builder *b, MlirValue number) {
  return unrealized_cast(b, number, tk_own_element(tk_type(number)));
}

// Upstream would add the parts one by one, which would hide that a reduction is a sum.
void tk_keep_complex_sums(tk_import *in) {
  tk_builder *b = in->b;
  tk_ops sums = tk_collect(b->arena, in->function, "complex.add");
  TK_EACH (op, sums) {
    tk_move_before(b, op);
    MlirValue x = parts_of(b, tk_operand(op, 0));
    MlirValue sum = tk_binary(b, "arith.addf", x, parts_of(b, tk_operand(op, 1)));
    tk_replace(b, op, TK_VALUES(unrealized_cast(b, sum, tk_type(tk_result(op, 0)))));
  }
}

// --- Constants -----------------------------------------------------------------------------------

static MlirValue constant_of(tk_builder *b, MlirAttribute value) {
  return TK_VALUE(b, mlirAttributeGetType(value), "arith.constant",
                  .attributes = TK_ATTRIBUTES({"value", value}));
}

// The same bytes, as many as `type` needs.
static MlirValue constant_as(tk_builder *b, MlirAttribute elements, MlirType type) {
  if (mlirAttributeIsADenseResourceElements(elements))
    return constant_of(b, tk_bridge_resource_as(elements, type));
  int64_t bytes = tk_byte_size(type);
  if (mlirDenseElementsAttrIsSplat(elements) &&
      tk_same_type(tk_scalar_type(type),
                   tk_own_element(tk_scalar_type(mlirAttributeGetType(elements)))))
    bytes = tk_byte_size(tk_scalar_type(type));
  return constant_of(b, mlirDenseElementsAttrRawBufferGet(
                            type, (size_t)bytes, mlirDenseElementsAttrGetRawData(elements)));
}

// A constant holds scalars, so a stage pairs them up.
static MlirValue complex_constant(tk_builder *b, MlirAttribute elements, MlirType type) {
  MlirType part = mlirComplexTypeGetElementType(mlirShapedTypeGetElementType(type));
  bool is_splat = mlirAttributeIsADenseElements(elements) && mlirDenseElementsAttrIsSplat(elements);
  MlirType like = is_splat ? mlirRankedTensorTypeGet(0, NULL, part, (MlirAttribute){0}) : type;
  MlirValue scalars = constant_as(b, elements, with_element(b->arena, like, part, true));
  tk_values extents = {0}, parts = {0};
  for (int d = 0; d < mlirShapedTypeGetRank(type); d++)
    TK_PUSH(b->arena, extents, arith_index(b, mlirShapedTypeGetDimSize(type, d)));
  MlirOperation pairs = tensor_generate(b, own_type(b->arena, type), extents);
  tk_values at = is_splat ? TK_NO_VALUES : tk_arguments(b->arena, tk_body(pairs), 0);
  for (int i = 0; i < PARTS; i++)
    TK_PUSH(b->arena, parts,
            tensor_extract(b, scalars, tk_join(b, at, TK_VALUES(arith_index(b, i)))));
  TK_OP(b, "tensor.yield", TK_VALUES(vector_from_elements(b, parts)));
  return tk_result(pairs, 0);
}

// Null for a value that the constants' own import will refuse.
static MlirValue own_constant(tk_builder *b, MlirAttribute value) {
  if (!mlirAttributeIsADenseElements(value) && !mlirAttributeIsADenseResourceElements(value))
    return (MlirValue){0};
  MlirType type = mlirAttributeGetType(value), element = mlirShapedTypeGetElementType(type);
  if (!mlirTypeIsARankedTensor(type) || tk_bit_width(tk_own_element(element)) % 4)
    return (MlirValue){0};
  return mlirTypeIsAComplex(element) ? complex_constant(b, value, type)
                                     : constant_as(b, value, own_type(b->arena, type));
}

// --- The whole -----------------------------------------------------------------------------------

// What stands for the op, whose operands and result have their new types; null if it stays.
static MlirValue replacement_of(tk_builder *b, MlirOperation op) {
  if (tk_is(op, "complex.create")) return vector_from_elements(b, tk_operands(b->arena, op, 0));
  if (tk_is(op, "complex.re") || tk_is(op, "complex.im"))
    return vector_extract(b, tk_operand(op, 0), tk_is(op, "complex.im"));
  if (tk_is(op, "complex.constant")) {
    MlirValue real = constant_of(b, mlirArrayAttrGetElement(tk_attribute(op, "value"), 0));
    return vector_from_elements(
        b, TK_VALUES(real, constant_of(b, mlirArrayAttrGetElement(tk_attribute(op, "value"), 1))));
  }
  bool is_idle = (tk_is(op, "builtin.unrealized_conversion_cast") || tk_is(op, "tensor.bitcast")) &&
                 tk_operand_count(op) == 1 && tk_result_count(op) == 1 &&
                 tk_same_type(tk_type(tk_operand(op, 0)), tk_type(tk_result(op, 0)));
  return is_idle ? tk_operand(op, 0) : (MlirValue){0};
}

// Whether the type changed.
static bool retype(tk_arena *arena, MlirValue value) {
  MlirType old = tk_type(value);
  mlirValueSetType(value, own_type(arena, old));
  return !tk_same_type(old, tk_type(value));
}

static void retype_arguments(tk_arena *arena, MlirOperation op) {
  for (int region = 0; region < tk_region_count(op); region++)
    for (int i = 0; tk_block(op, region).ptr && i < tk_argument_count(tk_block(op, region)); i++)
      retype(arena, tk_argument(tk_block(op, region), i));
}

void tk_convert_element_types(tk_import *in) {
  tk_builder *b = in->b;
  retype_arguments(b->arena, in->function);
  tk_set_function_type(b, in->function,
                       tk_types_of(b, tk_arguments(b->arena, tk_body(in->function), 0)));
  tk_ops ops = tk_collect(b->arena, in->function, NULL);
  TK_EACH (op, ops) {
    bool has_changed = false;
    retype_arguments(b->arena, op);
    for (int i = 0; i < tk_result_count(op); i++) has_changed |= retype(b->arena, tk_result(op, i));
    tk_move_before(b, op);
    MlirValue with = has_changed && tk_is(op, "arith.constant")
                         ? own_constant(b, tk_attribute(op, "value"))
                         : replacement_of(b, op);
    if (with.ptr) tk_replace(b, op, TK_VALUES(with));
  }
}
