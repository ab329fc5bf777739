// Respells the ops on tensors that upstream's bufferization would refuse, crash on, or leave to
// chance.
#include "compiler/reference/steps.h"

static tk_integers shape_of(tk_builder *b, MlirType type) {
  tk_integers shape = {0};
  for (int d = 0; mlirTypeIsAShaped(type) && d < mlirShapedTypeGetRank(type); d++)
    TK_PUSH(b->arena, shape, mlirShapedTypeGetDimSize(type, d));
  return shape;
}

static MlirType tensor_like(tk_builder *b, MlirType shaped, MlirType element) {
  tk_integers shape = shape_of(b, shaped);
  return mlirRankedTensorTypeGet(shape.count, shape.items, element, (MlirAttribute){0});
}

MlirType tk_plain_memref(tk_builder *b, MlirType type) {
  if (!mlirTypeIsATensor(type) && !mlirTypeIsAMemRef(type))
    return tk_memref_type(type, 0, NULL, (MlirAttribute){0});
  tk_integers shape = shape_of(b, type);
  return tk_memref_type(mlirShapedTypeGetElementType(type), shape.count, shape.items,
                        (MlirAttribute){0});
}

static MlirValue allocate(tk_builder *b, MlirType memref, tk_values extents) {
  const int32_t segments[] = {extents.count, 0};
  return TK_VALUE(b, memref, "memref.alloc", extents,
                  .attributes =
                      TK_ATTRIBUTES({"operandSegmentSizes", tk_segments_attr(b, 2, segments)}));
}

MlirValue tk_allocate_like(tk_builder *b, MlirType memref, MlirValue like) {
  tk_values extents = {0};
  for (int d = 0; d < mlirShapedTypeGetRank(memref); d++)
    if (mlirShapedTypeIsDynamicDim(memref, d))
      TK_PUSH(b->arena, extents, tk_extent_now(b, like, d));
  return allocate(b, memref, extents);
}

MlirValue tk_tensor_on(tk_builder *b, MlirValue fresh_memref, MlirType type) {
  MlirAttribute yes = mlirUnitAttrGet(b->context);
  return TK_VALUE(b, type, "bufferization.to_tensor", TK_VALUES(fresh_memref),
                  .attributes = TK_ATTRIBUTES({"restrict", yes}, {"writable", yes}));
}

// Upstream does not look for later writes to a memref that has become a tensor.
static MlirValue snapshot(tk_builder *b, MlirValue memref) {
  MlirValue copy = tk_allocate_like(b, tk_plain_memref(b, tk_type(memref)), memref);
  tk_copy_by_loops(b, memref, copy);
  return tk_tensor_on(b, copy, tensor_like(b, tk_type(memref), tk_element_type(memref)));
}

static void store_tensor(tk_builder *b, MlirValue tensor, MlirValue memref) {
  TK_OP(b, "bufferization.materialize_in_destination", TK_VALUES(tensor, memref),
        .attributes = TK_ATTRIBUTES({"writable", mlirUnitAttrGet(b->context)}));
}

// The reference allocates nothing but zeros.
static void replace_empty(tk_builder *b, MlirOperation op) {
  MlirType type = tk_type(tk_result(op, 0));
  MlirValue zeros = allocate(b, tk_plain_memref(b, type), tk_operands(b->arena, op, 0));
  tk_replace(b, op, TK_VALUES(tk_tensor_on(b, zeros, type)));
}

// Upstream decomposes only a softmax of tensors, and keeps its sum in the elements' type.
static void replace_softmax(tk_builder *b, MlirOperation op) {
  MlirValue x = tk_operand(op, 0);
  if (tk_is_memref(x)) x = snapshot(b, x);
  MlirType own = tk_result_count(op) ? tk_type(tk_result(op, 0)) : tk_type(x);
  bool is_narrow = tk_bit_width(tk_element_type(x)) < 32;
  if (is_narrow)
    x = TK_VALUE(b, tensor_like(b, own, mlirF32TypeGet(b->context)), "arith.extf", TK_VALUES(x));
  x = TK_VALUE(b, tk_type(x), "linalg.softmax", TK_VALUES(x, x),
               .attributes = TK_ATTRIBUTES({"dimension", tk_attribute(op, "dimension")}));
  if (is_narrow) x = TK_VALUE(b, own, "arith.truncf", TK_VALUES(x));
  if (!tk_result_count(op)) store_tensor(b, x, tk_operand(op, 1));
  tk_replace(b, op, tk_result_count(op) ? TK_VALUES(x) : TK_NO_VALUES);
}

// A tensor.extract_slice or insert_slice of all of the part that `like` names, in its full rank.
static MlirValue slice_whole(tk_builder *b, MlirOperation like, tk_values operands, MlirType type) {
  MlirAttribute segments = tk_attribute(like, "operandSegmentSizes");
  int tensors = operands.count, rank = tk_integers_of(b->arena, like, "static_sizes").count;
  int first = tensors + mlirDenseI32ArrayGetElement(segments, tensors);
  int32_t counts[] = {1, 1, 0, mlirDenseI32ArrayGetElement(segments, tensors + 1), 0};
  operands = tk_join(b, operands, TK_NO_VALUES);
  for (int i = 0; i < counts[3]; i++) TK_PUSH(b->arena, operands, tk_operand(like, first + i));
  int64_t *zeros = TK_NEW(b->arena, int64_t, rank), *ones = TK_NEW(b->arena, int64_t, rank);
  for (int d = 0; d < rank; d++) ones[d] = 1;
  return TK_VALUE(
      b, type, tk_name(like), operands,
      .attributes = TK_ATTRIBUTES(
          {"operandSegmentSizes", tk_segments_attr(b, tensors + 3, counts + 2 - tensors)},
          {"static_offsets", mlirDenseI64ArrayGet(b->context, rank, zeros)},
          {"static_sizes", tk_attribute(like, "static_sizes")},
          {"static_strides", mlirDenseI64ArrayGet(b->context, rank, ones)}));
}

// Upstream crashes on some views that both take steps and drop dimensions, so each does one.
static void split_slice(tk_builder *b, MlirOperation op) {
  bool inserts = tk_is(op, "tensor.insert_slice"), takes_steps = false;
  MlirValue part = inserts ? tk_operand(op, 0) : tk_result(op, 0);
  MlirType own = tk_type(part);
  tk_integers sizes = tk_integers_of(b->arena, op, "static_sizes");
  tk_integers strides = tk_integers_of(b->arena, op, "static_strides");
  TK_EACH (stride, strides) takes_steps |= stride != 1;
  if (!takes_steps || tk_rank(part) == sizes.count) return;
  MlirType full =
      mlirRankedTensorTypeGet(sizes.count, sizes.items, tk_element_type(part), (MlirAttribute){0});
  if (inserts) {
    tk_values extents = {0};
    for (int d = 0; d < tk_rank(part); d++)
      if (tk_static_extent(part, d) == TK_DYNAMIC)
        TK_PUSH(b->arena, extents, tk_extent_now(b, part, d));
    MlirValue room = tk_tensor_on(b, allocate(b, tk_plain_memref(b, full), extents), full);
    mlirOperationSetOperand(op, 0, slice_whole(b, op, TK_VALUES(part, room), full));
    return;
  }
  MlirValue strided =
      tk_result(tk_emit_like(b, op, tk_operands(b->arena, op, 0), TK_TYPES(full)), 0);
  tk_replace(b, op, TK_VALUES(slice_whole(b, op, TK_VALUES(strided), own)));
}

// Upstream crashes on a view that splits an extent in two dynamic ones.
static void replace_expansion(tk_builder *b, MlirOperation op) {
  if (tk_operand_count(op) < 3) return;
  tk_integers shape = tk_integers_of(b->arena, op, "static_output_shape");
  tk_values extents = {0};
  int64_t rank = shape.count;
  int next = 1;
  TK_EACH (extent, shape)
    TK_PUSH(b->arena, extents,
            extent == TK_DYNAMIC ? tk_operand(op, next++) : arith_index(b, extent));
  MlirValue listed =
      TK_VALUE(b, mlirRankedTensorTypeGet(1, &rank, b->index_type, (MlirAttribute){0}),
               "tensor.from_elements", extents);
  tk_replace(b, op,
             TK_VALUES(TK_VALUE(b, tk_type(tk_result(op, 0)), "tensor.reshape",
                                TK_VALUES(tk_operand(op, 0), listed))));
}

// Upstream bufferizes no scalar global, and lets a store change what an earlier load gave.
static void replace_global(tk_builder *b, MlirOperation op) {
  MlirType type = mlirTypeAttrGetValue(tk_attribute(op, "type"));
  MlirAttribute value = tk_attribute(op, "value");
  if (value.ptr && !mlirTypeIsAShaped(type))
    value = mlirDenseElementsAttrSplatGet(tensor_like(b, type, type), value);
  TK_OP(b, "memref.global",
        .attributes =
            TK_ATTRIBUTES({"sym_name", tk_attribute(op, "sym_name")},
                          {"sym_visibility", tk_string_attr(b->context, "private")},
                          {"type", mlirTypeAttrGet(tk_plain_memref(b, type))},
                          {"initial_value", value.ptr ? value : mlirUnitAttrGet(b->context)}));
  tk_erase(b, op);
}

static void replace_global_access(tk_builder *b, MlirOperation op) {
  MlirValue value = tk_result_count(op) ? tk_result(op, 0) : tk_operand(op, 0);
  MlirValue memref = TK_VALUE(b, tk_plain_memref(b, tk_type(value)), "memref.get_global",
                              .attributes = TK_ATTRIBUTES({"name", tk_attribute(op, "global")}));
  bool is_tensor = mlirTypeIsATensor(tk_type(value));
  if (tk_result_count(op))
    mlirValueReplaceAllUsesOfWith(value, is_tensor ? snapshot(b, memref)
                                                   : memref_load(b, memref, TK_NO_VALUES));
  else if (is_tensor)
    store_tensor(b, value, memref);
  else
    memref_store(b, value, memref, TK_NO_VALUES);
  tk_erase(b, op);
}

void tk_prepare_tensors(tk_lowering *l) {
  tk_builder *b = l->b;
  tk_ops ops = tk_collect(b->arena, l->module, NULL);
  TK_EACH (op, ops) {
    tk_move_before(b, op);
    if (tk_is(op, "tensor.empty"))
      replace_empty(b, op);
    else if (tk_is(op, "bufferization.to_tensor"))
      tk_replace(b, op, TK_VALUES(snapshot(b, tk_operand(op, 0))));
    else if (tk_is(op, "linalg.softmax"))
      replace_softmax(b, op);
    else if (tk_is(op, "tensor.extract_slice") || tk_is(op, "tensor.insert_slice"))
      split_slice(b, op);
    else if (tk_is(op, "tensor.expand_shape"))
      replace_expansion(b, op);
    else if (tk_is(op, "ml_program.global"))
      replace_global(b, op);
    else if (tk_starts_with(tk_name(op), "ml_program.global_"))
      replace_global_access(b, op);
    else if (tk_is(op, "memref.dealloc"))
      tk_erase(b, op);
  }
}
