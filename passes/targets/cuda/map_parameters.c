// A CUtensorMap is 128 bytes among the kernel's parameters. TMA reads it there, and only
// grid_constant keeps LLVM from copying it to the stack once its address is taken.
#include "passes/targets/cuda/map_parameters.h"

#include "passes/gpu/lowering.h"
#include "passes/gpu/tensor_maps.h"

#include <mlir-c/Dialect/LLVM.h>
#include <tk/abi.h>

void tk_lower_map_parameters(tk_builder *b, MlirOperation kernel) {
  tk_values parameters = tk_arguments(b->arena, tk_body(kernel), 0);
  parameters.count = tk_parameter_count(kernel);
  tk_move_before(b, tk_first(tk_body(kernel)));
  TK_EACH (parameter, parameters) {
    if (!tk_has_map_type(parameter)) continue;
    tk_ops users = tk_users(b->arena, parameter);
    mlirValueSetType(parameter, llvm_pointer_type(b));
    MlirValue map = unrealized_cast(b, parameter, tk_tensor_map_type(b->context));
    TK_EACH (user, users) mlirOperationReplaceUsesOfWith(user, parameter, map);
  }
  tk_set_function_type(b, kernel, tk_types_of(b, parameters));
}

// A buffer's pointer is to global memory, so a generic one is a map's.
void tk_pass_maps_by_value(tk_builder *b, MlirOperation kernels) {
  MlirType bytes = mlirLLVMArrayTypeGet(tk_integer_type(b, 8), TK_TENSOR_MAP_BYTES);
  TK_EACH_OP (kernel, tk_body(kernels)) {
    if (!tk_has(kernel, "nvvm.kernel")) continue;
    tk_values parameters = tk_arguments(b->arena, tk_body(kernel), 0);
    MlirAttribute *values = TK_NEW(b->arena, MlirAttribute, parameters.count);
    tk_attributes marks =
        TK_ATTRIBUTES({"llvm.byval", mlirTypeAttrGet(bytes)},
                      {"llvm.align", tk_i64_attr(b->context, TK_TENSOR_MAP_ALIGNMENT)},
                      {"nvvm.grid_constant", mlirUnitAttrGet(b->context)});
    TK_EACH (mark, marks) {
      TK_EACH (parameter, parameters)
        if (tk_same_type(tk_type(parameter), llvm_pointer_type(b)))
          values[parameter_at] = mark.value;
      tk_set_argument_attributes(kernel, mark.name, values);
    }
  }
}
