// Lowers tk.cooperative to calls of functions that do nothing, which the driver replaces where the
// device has cooperative matrices. So the module stays one that any device takes. See <tk/abi.h>.
//   tk.cooperative clear [64, 32]  =>  call @tk_matrices_clear(%present, 1, 64, 32)
#include "dialect/cooperative.h"
#include "passes/targets/vulkan/vulkan_spirv.h"

static void declare_function(tk_builder *b, MlirOperation kernel, const char *name, tk_types inputs,
                             tk_types results) {
  if (tk_lookup(tk_parent(kernel), name).ptr) return;
  tk_builder outside = *b;
  tk_move_before(&outside, kernel);
  MlirType type =
      mlirFunctionTypeGet(b->context, inputs.count, inputs.items, results.count, results.items);
  MlirBlock body = tk_new_block(b, inputs);
  TK_OP(&outside, "spirv.func", .regions = 1, .blocks = {body},
        .attributes =
            TK_ATTRIBUTES({"sym_name", tk_string_attr(b->context, name)},
                          {"function_type", mlirTypeAttrGet(type)},
                          {"function_control", tk_parse_attr(b, "#spirv.function_control<None>")}));
  tk_move_to_start(&outside, body);
  if (results.count == 0) {
    TK_OP(&outside, "spirv.Return");
    return;
  }
  MlirAttribute zero = mlirFloatAttrDoubleGet(b->context, TK_AT(results, 0), 0);
  MlirValue nothing = TK_VALUE(&outside, TK_AT(results, 0), "spirv.Constant",
                               .attributes = TK_ATTRIBUTES({"value", zero}));
  TK_OP(&outside, "spirv.ReturnValue", TK_VALUES(nothing));
}

static void lower_step(tk_builder *b, MlirOperation kernel, MlirOperation op) {
  MlirValue present = spirv_specialization(b, "has_matrices", TK_VULKAN_HAS_MATRICES);
  if (tk_step_of(op) == TK_MATRICES_PRESENT) {
    tk_replace(b, op, TK_VALUES(arith_cmpi_int(b, TK_NE, present, 0)));
    return;
  }
  MlirValue step = arith_int(b, tk_type(present), tk_step_of(op));
  tk_values arguments = tk_join(b, TK_VALUES(present, step), tk_operands(b->arena, op, 0));
  tk_integers sizes = tk_integers_of(b->arena, op, "sizes");
  TK_EACH (size, sizes) TK_PUSH(b->arena, arguments, arith_int(b, tk_type(present), size));
  const char *name = tk_format(b->arena, "tk_matrices_%s", tk_string_of(op, "step"));
  tk_types results = tk_types_of(b, tk_results(b->arena, op));
  declare_function(b, kernel, name, tk_types_of(b, arguments), results);
  MlirAttribute callee = mlirFlatSymbolRefAttrGet(b->context, tk_ref(name));
  MlirOperation call =
      TK_OP(b, "spirv.FunctionCall", arguments, results, TK_ATTRIBUTES({"callee", callee}));
  tk_replace(b, op, tk_results(b->arena, call));
}

void tk_vulkan_lower_matrices(tk_builder *b, MlirOperation kernel) {
  tk_ops steps = tk_collect(b->arena, kernel, "tk.cooperative");
  TK_EACH (op, steps) {
    tk_move_before(b, op);
    lower_step(b, kernel, op);
  }
}
