// Marks the buffers that nothing writes while a kernel runs, so that their loads may be reordered,
// and go through a GPU's read-only cache.
//   gpu.func @k(%A: memref<?xf32>)  =>  gpu.func @k(%A: memref<?xf32> {llvm.noalias,
//   llvm.readonly})
// A written buffer is never marked: LLVM would then keep its values across a barrier.
#include "passes/passes.h"

// Whether the call lets the parameter `other` be the very same view as `parameter`.
static bool lists_as_twin(MlirValue parameter, MlirValue other) {
  MlirAttribute twins = tk_argument_attribute(
      tk_argument_owner(parameter), (int)mlirBlockArgumentGetArgNumber(parameter), "tk.in_place");
  for (intptr_t i = 0; twins.ptr && i < mlirDenseArrayGetNumElements(twins); i++)
    if (mlirDenseI64ArrayGetElement(twins, i) == mlirBlockArgumentGetArgNumber(other)) return true;
  return false;
}

static bool is_parameter(MlirValue root) { return tk_is_host_function(tk_argument_owner(root)); }
static bool is_known(MlirValue root) {
  return is_parameter(root) || tk_is(tk_definer(root), "gpu.alloc");
}

static bool may_overlap(MlirValue one, MlirValue other) {
  one = tk_root_buffer(one), other = tk_root_buffer(other);
  if (tk_same(one, other) || !is_known(one) || !is_known(other)) return true;
  return is_parameter(one) && is_parameter(other) &&
         (lists_as_twin(one, other) || lists_as_twin(other, one));
}

static bool stays_unchanged(tk_arena *arena, MlirOperation kernel, tk_ops launches, int number) {
  TK_EACH (launch, launches) {
    tk_values arguments = tk_operands(arena, launch, TK_LAUNCH_SIZES);
    TK_EACH (other, arguments)
      if (tk_is_memref(other) && may_overlap(TK_AT(arguments, number), other) &&
          tk_may_write(arena, tk_argument(tk_body(kernel), other_at)))
        return false;
  }
  return true;
}

static void mark_kernel(tk_builder *b, MlirOperation kernel, tk_ops launches) {
  tk_values arguments = tk_operands(b->arena, TK_AT(launches, 0), TK_LAUNCH_SIZES);
  TK_EACH (argument, arguments) {
    if (!tk_is_memref(argument) || !stays_unchanged(b->arena, kernel, launches, argument_at))
      continue;
    tk_set_argument_attribute(kernel, argument_at, "llvm.noalias", mlirUnitAttrGet(b->context));
    tk_set_argument_attribute(kernel, argument_at, "llvm.readonly", mlirUnitAttrGet(b->context));
  }
}

static bool mark_read_only(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  MlirOperation kernels = tk_kernel_module(module);
  if (!kernels.ptr) return true;
  tk_ops all = tk_collect(b->arena, module, "gpu.launch_func");
  TK_EACH_OP (kernel, tk_body(kernels)) {
    tk_ops launches = {0};
    TK_EACH (launch, all) {
      MlirAttribute callee = tk_attribute(launch, "kernel");
      if (tk_equal(mlirSymbolRefAttrGetRootReference(callee).data,
                   tk_string_of(kernels, "sym_name")) &&
          tk_equal(mlirSymbolRefAttrGetLeafReference(callee).data,
                   tk_string_of(kernel, "sym_name")))
        TK_PUSH(b->arena, launches, launch);
    }
    if (launches.count) mark_kernel(b, kernel, launches);
  }
  return true;
}

const tk_pass tk_mark_read_only_pass = {
    .name = "tk-mark-read-only",
    .summary = "Mark the buffers that nothing writes while a kernel runs",
    .needs_llvm = true,
    .on_module = mark_read_only};
