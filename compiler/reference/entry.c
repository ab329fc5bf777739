// How the reference meets its caller: by the parameters of tk's kernel, and the source's weights.
#include "compiler/blobs.h"
#include "compiler/reference/steps.h"

// Upstream may update a tensor parameter in place, and tk never does.
static MlirValue copy_of(tk_builder *b, MlirValue memref) {
  MlirValue copy = tk_allocate_like(b, tk_type(memref), memref);
  tk_copy_by_loops(b, memref, copy);
  return copy;
}

static void hand_over(tk_builder *b, MlirValue result, MlirValue output, int number) {
  if (!tk_is_memref(result)) {
    memref_store(b, result, output, TK_NO_VALUES);
    return;
  }
  for (int d = 0; d < tk_rank(result); d++) {
    MlirValue extent = tk_extent_now(b, result, d);
    cf_assert(b, arith_cmpi(b, TK_EQ, extent, tk_extent_now(b, output, d)),
              tk_format(b->arena, "its result %d has another extent %d than tk's", number, d));
  }
  tk_copy_by_loops(b, result, output);
}

void tk_add_entry(tk_lowering *l, MlirType type) {
  tk_builder *b = l->b;
  MlirType on_buffers = mlirTypeAttrGetValue(tk_attribute(l->function, "function_type"));
  tk_types parameters = tk_types_of(b, tk_arguments(b->arena, tk_body(l->function), 0));
  tk_types results = {0};
  int inputs = parameters.count;
  for (int i = 0; i < mlirFunctionTypeGetNumResults(on_buffers); i++) {
    TK_PUSH(b->arena, results, mlirFunctionTypeGetResult(on_buffers, i));
    TK_PUSH(b->arena, parameters, tk_plain_memref(b, TK_AT(results, i)));
  }
  tk_move_after(b, l->function);
  MlirBlock body = tk_new_block(b, parameters);
  func_func(b, TK_REFERENCE_ENTRY, parameters, body);
  tk_move_to_start(b, body);
  tk_move_before(b, TK_OP(b, "func.return"));
  tk_values arguments = tk_arguments(b->arena, body, 0);
  arguments.count = inputs;
  TK_EACH (argument, arguments)
    if (mlirTypeIsATensor(mlirFunctionTypeGetInput(type, argument_at)))
      TK_AT(arguments, argument_at) = copy_of(b, argument);
  MlirStringRef name = tk_ref(tk_string_of(l->function, "sym_name"));
  MlirOperation call =
      TK_OP(b, "func.call", arguments, results,
            .attributes = TK_ATTRIBUTES({"callee", mlirFlatSymbolRefAttrGet(b->context, name)}));
  for (int i = 0; i < results.count; i++)
    hand_over(b, tk_result(call, i), tk_argument(body, inputs + i), i);
}

static bool read_weights(tk_session *s, MlirAttribute resource, size_t size, unsigned char *data) {
  const tk_blob *blob = tk_blob_of(s, resource);
  bool is_bits = blob && tk_is_bits(blob, mlirAttributeGetType(resource));
  if (!blob || blob->size != (is_bits ? (size + 7) / 8 : size))
    return tk_fail(s, "the file lacks the elements of a constant");
  if (!tk_read_blob(s, blob, 0, blob->size, (char *)data)) return false;
  for (size_t i = size; is_bits && i-- > 0;) data[i] = data[i / 8] >> (i % 8) & 1;
  return true;
}

// MLIR holds no weights, only their names. A global with no value starts as zeros.
bool tk_move_globals_outside(tk_lowering *l) {
  tk_ops globals = tk_collect(l->b->arena, l->module, "memref.global");
  TK_EACH (op, globals) {
    MlirAttribute value = tk_attribute(op, "initial_value");
    bool has_weights = value.ptr && mlirAttributeIsADenseResourceElements(value);
    if (!has_weights && !(value.ptr && mlirAttributeIsAUnit(value))) continue;
    MlirType type = mlirTypeAttrGetValue(tk_attribute(op, "type"));
    MlirType element = mlirShapedTypeGetElementType(type);
    size_t size = mlirTypeIsAComplex(element)
                      ? 2 * (size_t)tk_byte_size(mlirComplexTypeGetElementType(element))
                      : (size_t)tk_byte_size(element);
    for (int d = 0; d < mlirShapedTypeGetRank(type); d++)
      size *= (size_t)mlirShapedTypeGetDimSize(type, d);
    unsigned char *data = TK_NEW(l->b->arena, unsigned char, size);
    if (has_weights && !read_weights(l->s, value, size, data)) return false;
    TK_PUSH(l->b->arena, l->globals, (tk_outside_global){tk_string_of(op, "sym_name"), data});
    tk_unset(op, "initial_value");
    tk_unset(op, "alignment");
  }
  return true;
}
