// Computes transcendental functions with the C library, in f64, so that the program which results
// are checked against owes nothing to --tk-expand-math. Expects scalars only.
//   math.erf %x : f32  =>  truncf(llvm.call @erf(extf %x))
#include "passes/passes.h"

#include <mlir-c/Dialect/LLVM.h>

static const char *const functions[] = {
    "acos",  "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt",
    "cos",   "cosh",  "erf",  "erfc",  "exp",  "exp2",  "expm1", "log",
    "log10", "log1p", "log2", "sin",   "sinh", "tan",   "tanh",
};

static const char *function_for(MlirOperation op) {
  if (!tk_starts_with(tk_name(op), "math.") || tk_lanes(tk_type(tk_result(op, 0)))) return NULL;
  for (int i = 0; i < TK_COUNT(functions); i++)
    if (tk_equal(tk_name(op) + strlen("math."), functions[i])) return functions[i];
  return tk_is(op, "math.powf") ? "pow" : NULL;
}

static void declare(tk_builder b, MlirOperation kernel, const char *name, tk_types inputs) {
  if (tk_lookup(tk_parent(kernel), name).ptr) return;
  MlirType type = mlirLLVMFunctionTypeGet(inputs.items[0], inputs.count, inputs.items, false);
  tk_move_before(&b, kernel);
  TK_OP(&b, "llvm.func", .regions = 1,
        .attributes = TK_ATTRIBUTES({"sym_name", tk_string_attr(b.context, name)},
                                    {"function_type", mlirTypeAttrGet(type)}));
}

static void call(tk_builder *b, MlirOperation kernel, MlirOperation op, const char *name) {
  MlirType f64 = mlirF64TypeGet(b->context);
  tk_move_before(b, op);
  tk_values arguments = {0};
  for (int i = 0; i < tk_operand_count(op); i++)
    TK_PUSH(b->arena, arguments, tk_convert(b, "arith.extf", tk_operand(op, i), f64));
  declare(*b, kernel, name, tk_types_of(b, arguments));
  MlirValue result =
      TK_VALUE(b, f64, "llvm.call", arguments,
               .attributes = TK_ATTRIBUTES(
                   {"callee", mlirFlatSymbolRefAttrGet(b->context, tk_ref(name))},
                   {"operandSegmentSizes", tk_segments_attr(b, 2, (int32_t[]){arguments.count, 0})},
                   {"op_bundle_sizes", tk_segments_attr(b, 0, NULL)}));
  tk_replace(b, op, TK_VALUES(tk_convert(b, "arith.truncf", result, tk_type(tk_result(op, 0)))));
}

static bool call_libm(tk_run *run, MlirOperation kernel) {
  tk_ops ops = tk_collect(run->builder.arena, kernel, NULL);
  TK_EACH (op, ops)
    if (function_for(op)) call(&run->builder, kernel, op, function_for(op));
  return true;
}

const tk_pass tk_call_libm_pass = {.name = "tk-call-libm",
                                   .summary = "Compute math functions with the C library",
                                   .default_target = "cpu",
                                   .needs_llvm = true,
                                   .on_kernel = call_libm};
