// Turns constants into parameters that the module supplies, each tensor once.
//   func @f(...) { %w = arith.constant dense<[...]> : tensor<4xf32> }
//   =>  func @f(..., %w: memref<4xf32> {tk.constant = dense<[...]>})
#include "passes/analysis/signature.h"
#include "passes/import/import.h"

// The function's type and attributes are rebuilt once, after all its new parameters are there.
typedef struct {
  tk_import *in;
  tk_map parameters;                // by their elements
  TK_LIST(MlirAttribute) elements;  // of each parameter; null for those that are passed
} constants;

static constants open_constants(tk_import *in) {
  constants c = {in};
  tk_values parameters = tk_arguments(in->b->arena, tk_body(in->function), 0);
  TK_EACH (parameter, parameters) {
    MlirAttribute elements = tk_argument_attribute(in->function, parameter_at, "tk.constant");
    if (elements.ptr) tk_map_put(in->b->arena, &c.parameters, elements.ptr, parameter.ptr);
    TK_PUSH(in->b->arena, c.elements, elements);
  }
  return c;
}

static void update_type(tk_import *in) {
  tk_values parameters = tk_arguments(in->b->arena, tk_body(in->function), 0);
  tk_set_function_type(in->b, in->function, tk_types_of(in->b, parameters));
}

static void close_constants(constants *c) {
  update_type(c->in);
  tk_set_argument_attributes(c->in->function, "tk.constant", c->elements.items);
}

static MlirType buffer_for(tk_arena *arena, MlirType tensor) {
  tk_integers shape = {0};
  for (int d = 0; d < mlirShapedTypeGetRank(tensor); d++)
    TK_PUSH(arena, shape, mlirShapedTypeGetDimSize(tensor, d));
  return tk_memref_type(mlirShapedTypeGetElementType(tensor), shape.count, shape.items,
                        (MlirAttribute){0});
}

static MlirValue constant_parameter(constants *c, MlirAttribute elements) {
  tk_builder *b = c->in->b;
  MlirValue parameter = {tk_map_get(&c->parameters, elements.ptr)};
  if (parameter.ptr) return parameter;
  parameter = mlirBlockAddArgument(tk_body(c->in->function),
                                   buffer_for(b->arena, mlirAttributeGetType(elements)), b->loc);
  tk_map_put(b->arena, &c->parameters, elements.ptr, parameter.ptr);
  TK_PUSH(b->arena, c->elements, elements);
  return parameter;
}

// Null after an error.
static MlirAttribute elements_of(MlirOperation op, MlirAttribute value) {
  if (mlirAttributeIsADenseResourceElements(value) &&
      tk_byte_size(mlirAttributeGetType(value)) > TK_SMALL_CONSTANT_BYTES)
    return value;
  MlirAttribute dense = tk_bridge_dense_elements(value);
  if (!dense.ptr)
    tk_error(op, "cannot import this constant: its elements are neither dense nor a resource that "
                 "the file holds");
  return dense;
}

static bool import_global(constants *c, MlirOperation use, MlirOperation global) {
  if (!tk_has(global, "constant") || !tk_has(global, "initial_value") ||
      !tk_is_packed(tk_type(tk_result(use, 0))))
    return tk_error(use, "cannot import @%s, which is no row-major constant; make it a parameter",
                    tk_string_of(use, "name"));
  MlirAttribute elements = elements_of(global, tk_attribute(global, "initial_value"));
  if (!elements.ptr) return false;
  tk_move_before(c->in->b, use);
  tk_replace(c->in->b, use, TK_VALUES(constant_parameter(c, elements)));
  return true;
}

bool tk_import_globals(tk_import *in) {
  tk_arena *arena = in->b->arena;
  tk_map globals = {0};  // names are interned, so their addresses tell them apart
  TK_EACH_OP (op, tk_body(tk_parent(in->function)))
    if (tk_is(op, "memref.global"))
      tk_map_put(arena, &globals, tk_string_of(op, "sym_name"), op.ptr);
  constants c = open_constants(in);
  tk_ops uses = tk_collect(arena, in->function, "memref.get_global");
  bool ok = true;
  TK_EACH (use, uses)
    ok = ok &&
         import_global(&c, use, (MlirOperation){tk_map_get(&globals, tk_string_of(use, "name"))});
  close_constants(&c);
  return ok;
}

static MlirValue tensor_of(constants *c, MlirAttribute elements) {
  tk_builder *b = c->in->b;
  MlirType type = mlirAttributeGetType(elements);
  // Without `writable`, bufferization never writes to the buffer.
  if (!mlirAttributeIsADenseElements(elements) || !mlirDenseElementsAttrIsSplat(elements))
    return TK_VALUE(b, type, "bufferization.to_tensor", TK_VALUES(constant_parameter(c, elements)),
                    .attributes = TK_ATTRIBUTES({"restrict", mlirUnitAttrGet(b->context)}));
  MlirAttribute each = mlirDenseElementsAttrGetSplatValue(elements);
  MlirValue scalar = TK_VALUE(b, mlirAttributeGetType(each), "arith.constant",
                              .attributes = TK_ATTRIBUTES({"value", each}));
  return TK_VALUE(b, type, "tensor.splat", TK_VALUES(scalar));
}

static bool import_constant(constants *c, MlirOperation op) {
  if (!tk_check_imported_type(tk_loc(op), tk_type(tk_result(op, 0)))) return false;
  MlirAttribute elements = elements_of(op, tk_attribute(op, "value"));
  if (!elements.ptr) return false;
  tk_move_before(c->in->b, op);
  tk_replace(c->in->b, op, TK_VALUES(tensor_of(c, elements)));
  return true;
}

bool tk_import_constants(tk_import *in) {
  constants c = open_constants(in);
  tk_ops ops = tk_collect(in->b->arena, in->function, "arith.constant");
  bool ok = true;
  TK_EACH (op, ops) ok = ok && (!tk_is_tensor(tk_result(op, 0)) || import_constant(&c, op));
  close_constants(&c);
  return ok;
}

void tk_drop_unused_constants(tk_import *in) {
  tk_builder *b = in->b;
  MlirBlock body = tk_body(in->function);
  tk_values parameters = tk_arguments(b->arena, body, 0);
  int passed = tk_passed_count(in->function);
  if (passed == parameters.count) return;
  MlirAttribute old = tk_attribute(in->function, "arg_attrs");
  TK_LIST(MlirAttribute) kept = {0};
  TK_EACH (parameter, parameters)
    if (parameter_at < passed || tk_is_used(parameter))
      TK_PUSH(b->arena, kept, mlirArrayAttrGetElement(old, parameter_at));
  for (int i = parameters.count - 1; i >= passed; i--)
    if (!tk_is_used(TK_AT(parameters, i))) mlirBlockEraseArgument(body, (unsigned)i);
  update_type(in);
  tk_set(in->function, "arg_attrs", mlirArrayAttrGet(b->context, kept.count, kept.items));
}
