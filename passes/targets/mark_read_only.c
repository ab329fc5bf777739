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

static bool stays_unchanged(tk_ops launches, tk_integers written, int number) {
  TK_EACH (launch, launches)
    TK_EACH (other, written)
      if (may_overlap(tk_operand(launch, TK_LAUNCH_SIZES + number),
                      tk_operand(launch, TK_LAUNCH_SIZES + (int)other)))
        return false;
  return true;
}

static void mark_kernel(tk_builder *b, MlirOperation kernel, tk_ops launches) {
  tk_values arguments = tk_operands(b->arena, TK_AT(launches, 0), TK_LAUNCH_SIZES);
  tk_integers written = {0};
  TK_EACH (argument, arguments)
    if (tk_is_memref(argument) && tk_may_write(b->arena, tk_argument(tk_body(kernel), argument_at)))
      TK_PUSH(b->arena, written, argument_at);
  MlirAttribute *marks = TK_NEW(b->arena, MlirAttribute, tk_argument_count(tk_body(kernel)) + 1);
  bool has_marks = false;
  TK_EACH (argument, arguments) {
    if (!tk_is_memref(argument) || !stays_unchanged(launches, written, argument_at)) continue;
    marks[argument_at] = mlirUnitAttrGet(b->context);
    has_marks = true;
  }
  if (!has_marks) return;
  tk_set_argument_attributes(kernel, "llvm.noalias", marks);
  tk_set_argument_attributes(kernel, "llvm.readonly", marks);
}

static bool mark_read_only(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  MlirOperation kernels = tk_kernel_module(module);
  if (!kernels.ptr) return true;
  tk_ops all = tk_collect(b->arena, module, "gpu.launch_func");
  tk_map by_name = {0};  // names are interned
  TK_EACH (launch, all) {
    MlirAttribute callee = tk_attribute(launch, "kernel");
    if (!tk_equal(mlirSymbolRefAttrGetRootReference(callee).data,
                  tk_string_of(kernels, "sym_name")))
      continue;
    const char *name = mlirSymbolRefAttrGetLeafReference(callee).data;
    tk_ops *launches = tk_map_get(&by_name, name);
    if (!launches) tk_map_put(b->arena, &by_name, name, launches = TK_NEW(b->arena, tk_ops, 1));
    TK_PUSH(b->arena, *launches, launch);
  }
  TK_EACH_OP (kernel, tk_body(kernels)) {
    const tk_ops *launches = tk_map_get(&by_name, tk_string_of(kernel, "sym_name"));
    if (launches) mark_kernel(b, kernel, *launches);
  }
  return true;
}

const tk_pass tk_mark_read_only_pass = {
    .name = "tk-mark-read-only",
    .summary = "Mark the buffers that nothing writes while a kernel runs",
    .needs_llvm = true,
    .on_module = mark_read_only};
