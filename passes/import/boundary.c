// Gives a function the interface of a kernel: all that comes in or goes out is a parameter.
//   func @f(%x: tensor<4xf32>) -> tensor<4xf32>
//     =>  func @f(%x: memref<4xf32>, %result: memref<4xf32>)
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
  if (is_tensor && mlirShapedTypeGetRank(type) > TK_MAX_RANK)
    return tk_error_at(at, "a tensor may have at most %d dimensions", TK_MAX_RANK);
  return tk_is_supported_type(
             tk_own_element(is_tensor ? mlirShapedTypeGetElementType(type) : type)) ||
         tk_error_at(
             at,
             "cannot import %s; tk takes ranked tensors of integers of 1, 4 and 8 to 64 bits, "
             "f4E2M1FN, f8E4M3FN, f8E5M2, f8E8M0FNU, f16, bf16, f32, f64 and complex numbers",
             tk_spell(type).text);
}

// Brings the function's type and its list of attributes into line with its block, which has gained
// arguments. `names` has one for each of those, at its position.
static void update_type(tk_import *in, const MlirAttribute *names) {
  tk_builder *b = in->b;
  tk_values parameters = tk_arguments(b->arena, tk_body(in->function), 0);
  tk_set_function_type(b, in->function, tk_types_of(b, parameters));
  MlirAttribute old = tk_attribute(in->function, "arg_attrs");
  TK_LIST(MlirAttribute) all = {0};
  for (int i = 0; i < parameters.count; i++)
    TK_PUSH(b->arena, all,
            old.ptr && i < mlirArrayAttrGetNumElements(old)
                ? mlirArrayAttrGetElement(old, i)
                : tk_dictionary_attr(b, TK_ATTRIBUTES({"tk.name", names[i]})));
  tk_set(in->function, "arg_attrs", mlirArrayAttrGet(b->context, all.count, all.items));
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

// By the position of the parameter that each result becomes.
static MlirAttribute *name_results(tk_import *in, int count) {
  tk_builder *b = in->b;
  int first = tk_argument_count(tk_body(in->function));
  MlirAttribute *names = TK_NEW(b->arena, MlirAttribute, first + count);
  tk_map taken = {0};
  for (int i = 0; i < first; i++)
    tk_map_put(b->arena, &taken, tk_string_attr(b->context, tk_parameter_name(in->function, i)).ptr,
               names);
  for (int i = 0; i < count; i++) {
    const char *name = count == 1 ? "result" : tk_format(b->arena, "result%d", i);
    while (tk_map_get(&taken, tk_string_attr(b->context, name).ptr))
      name = tk_format(b->arena, "%s_", name);
    names[first + i] = tk_string_attr(b->context, name);
  }
  return names;
}

static void import_result(tk_import *in, MlirValue result) {
  tk_builder *b = in->b;
  MlirValue output = mlirBlockAddArgument(tk_body(in->function),
                                          tk_buffer_type(b->arena, tk_type(result)), b->loc);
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
  TK_EACH (parameter, parameters)
    if (mlirTypeIsAComplex(tk_type(parameter)))
      return tk_error_at(mlirValueGetLocation(parameter),
                         "pass this complex number in a tensor of rank 0");
  TK_EACH (result, results)
    if (!tk_check_imported_type(tk_loc(end), tk_type(result))) return false;

  tk_move_to_start(b, tk_body(in->function));
  TK_EACH (parameter, parameters)
    if (tk_is_tensor(parameter)) import_parameter(b, parameter);
  tk_unset(in->function, "res_attrs");
  tk_move_before(b, end);
  const MlirAttribute *names = name_results(in, results.count);
  for (int i = 0; i < results.count; i++) import_result(in, tk_operand(end, i));
  mlirOperationSetOperands(end, 0, NULL);
  update_type(in, names);
  return true;
}
