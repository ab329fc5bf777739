// Gives a function the interface of a kernel: all that comes in or goes out is a parameter.
//   func @f(%x: tensor<4xf32>) -> tensor<4xf32>  =>  func @f(%x: memref<4xf32>, %result:
//   memref<4xf32>)
#include "passes/analysis/signature.h"
#include "passes/import/import.h"

static tk_integers shape_of(tk_arena *arena, MlirType type) {
  tk_integers shape = {0};
  for (int d = 0; mlirTypeIsAShaped(type) && d < mlirShapedTypeGetRank(type); d++)
    TK_PUSH(arena, shape, mlirShapedTypeGetDimSize(type, d));
  return shape;
}

MlirType tk_buffer_type(tk_arena *arena, MlirType type) {
  bool is_array = mlirTypeIsATensor(type) || mlirTypeIsAMemRef(type);
  tk_integers shape = is_array ? shape_of(arena, type) : (tk_integers){0};
  return tk_memref_type(is_array ? mlirShapedTypeGetElementType(type) : type, shape.count,
                        shape.items, (MlirAttribute){0});
}

bool tk_check_imported_type(MlirLocation at, MlirType type) {
  bool is_tensor = mlirTypeIsARankedTensor(type);
  if (is_tensor && mlirRankedTensorTypeGetEncoding(type).ptr)
    return tk_error_at(at, "cannot import %s, which has an encoding", tk_spell(type).text);
  return tk_is_supported_type(is_tensor ? mlirShapedTypeGetElementType(type) : type) ||
         tk_error_at(at,
                     "cannot import %s; tk takes ranked tensors of signless integers and floats",
                     tk_spell(type).text);
}

// Brings the function's type and its list of attributes into line with its block, which has gained
// arguments at the end, or lost the one at `erased`.
static void update_type(tk_import *in, int erased) {
  tk_builder *b = in->b;
  tk_values parameters = tk_arguments(b->arena, tk_body(in->function), 0);
  tk_set_function_type(b, in->function, tk_types_of(b, parameters));
  MlirAttribute old = tk_attribute(in->function, "arg_attrs");
  TK_LIST(MlirAttribute) all = {0};
  for (int i = 0; old.ptr && i < mlirArrayAttrGetNumElements(old); i++)
    if (i != erased) TK_PUSH(b->arena, all, mlirArrayAttrGetElement(old, i));
  while (all.count < parameters.count)
    TK_PUSH(b->arena, all, tk_dictionary_attr(b, (tk_attributes){0}));
  tk_set(in->function, "arg_attrs", mlirArrayAttrGet(b->context, all.count, all.items));
}

static MlirValue add_parameter(tk_import *in, MlirType type, const char *key, MlirAttribute value) {
  MlirBlock body = tk_body(in->function);
  MlirValue parameter = mlirBlockAddArgument(body, tk_buffer_type(in->b->arena, type), in->b->loc);
  update_type(in, -1);
  tk_set_argument_attribute(in->function, tk_argument_count(body) - 1, key, value);
  return parameter;
}

// Without `writable`, the buffer is never written.
static MlirValue to_tensor(tk_builder *b, MlirValue buffer, MlirType type) {
  return TK_VALUE(b, type, "bufferization.to_tensor", TK_VALUES(buffer),
                  .attributes = TK_ATTRIBUTES({"restrict", mlirUnitAttrGet(b->context)}));
}

static void import_parameter(tk_builder *b, MlirValue parameter) {
  MlirType type = tk_type(parameter);
  b->loc = mlirValueGetLocation(parameter);
  MlirValue tensor = to_tensor(b, parameter, type);
  mlirValueReplaceAllUsesOfWith(parameter, tensor);
  mlirOperationSetOperand(tk_definer(tensor), 0, parameter);
  mlirValueSetType(parameter, tk_buffer_type(b->arena, type));
}

static bool is_parameter_name(MlirOperation function, const char *name) {
  for (int i = 0; i < tk_argument_count(tk_body(function)); i++)
    if (tk_equal(tk_parameter_name(function, i), name)) return true;
  return false;
}

static void import_result(tk_import *in, MlirValue result, const char *name) {
  tk_builder *b = in->b;
  while (is_parameter_name(in->function, name)) name = tk_format(b->arena, "%s_", name);
  MlirValue output =
      add_parameter(in, tk_type(result), "tk.name", tk_string_attr(b->context, name));
  MlirAttribute yes = mlirUnitAttrGet(b->context);
  if (tk_is_tensor(result))
    TK_OP(b, "bufferization.materialize_in_destination", TK_VALUES(result, output),
          .attributes = TK_ATTRIBUTES({"restrict", yes}, {"writable", yes}));
  else if (tk_is_memref(result))
    TK_OP(b, "memref.copy", TK_VALUES(result, output));
  else
    memref_store(b, result, output, TK_NO_VALUES);
}

bool tk_import_interface(tk_import *in) {
  tk_builder *b = in->b;
  MlirOperation end = tk_last(in->function);
  if (!tk_is(end, "func.return")) return tk_error(end, "cannot import %s", tk_name(end));
  tk_values parameters = tk_arguments(b->arena, tk_body(in->function), 0);
  tk_values results = tk_operands(b->arena, end, 0);
  TK_EACH (parameter, parameters)
    if (tk_is_tensor(parameter) &&
        !tk_check_imported_type(mlirValueGetLocation(parameter), tk_type(parameter)))
      return false;
  TK_EACH (result, results)
    if (!tk_check_imported_type(tk_loc(end), tk_type(result))) return false;

  tk_move_to_start(b, tk_body(in->function));
  TK_EACH (parameter, parameters)
    if (tk_is_tensor(parameter)) import_parameter(b, parameter);
  tk_unset(in->function, "res_attrs");
  tk_move_before(b, end);
  for (int i = 0; i < results.count; i++)
    import_result(in, tk_operand(end, i),
                  results.count == 1 ? "result" : tk_format(b->arena, "result%d", i));
  mlirOperationSetOperands(end, 0, NULL);
  update_type(in, -1);
  return true;
}
