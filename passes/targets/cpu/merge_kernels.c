// Keeps one of the kernels that come from the same line and are alike but for their names. The
// variants of a stage often share a copy, an epilogue, or the stage that adds up split-K's parts.
//   gpu.launch_func @k1 ...; gpu.launch_func @k2 ...  =>  both launch @k1, and @k2 goes
// Kernels from different lines stay, so that a profile tells them apart.
#include "passes/passes.h"

static bool are_twins(MlirOperation first, MlirOperation other) {
  MlirAttribute name = tk_attribute(other, "sym_name");
  tk_set(other, "sym_name", tk_attribute(first, "sym_name"));
  bool are_alike = tk_are_equivalent(first, other);
  tk_set(other, "sym_name", name);
  return are_alike;
}

// The first twin among the kernels seen so far; failing that, `kernel`, which joins them.
static MlirOperation first_twin(tk_arena *arena, tk_map *by_position, MlirOperation kernel) {
  const void *position = tk_file_position(tk_loc(kernel)).ptr;
  if (!tk_map_get(by_position, position))
    tk_map_put(arena, by_position, position, TK_NEW(arena, tk_ops, 1));
  tk_ops *seen = tk_map_get(by_position, position);
  TK_EACH (other, *seen)
    if (are_twins(other, kernel)) return other;
  TK_PUSH(arena, *seen, kernel);
  return kernel;
}

static MlirAttribute reference_to(tk_builder *b, MlirOperation kernel) {
  MlirAttribute inner =
      mlirFlatSymbolRefAttrGet(b->context, tk_ref(tk_string_of(kernel, "sym_name")));
  return mlirSymbolRefAttrGet(b->context, tk_ref(tk_string_of(tk_parent(kernel), "sym_name")), 1,
                              &inner);
}

static bool merge_kernels(tk_run *run, MlirOperation module) {
  tk_builder *b = &run->builder;
  MlirOperation kernels = tk_unlowered_kernels(module);
  if (!kernels.ptr) return true;
  tk_map replacements = {0}, by_position = {0}, launched = {0};
  tk_ops launches = tk_collect(b->arena, module, "gpu.launch_func");
  TK_EACH (launch, launches)
    tk_map_put(b->arena, &launched, tk_attribute(launch, "kernel").ptr, launch.ptr);
  TK_EACH_OP (kernel, tk_body(kernels)) {
    // Once its launches are calls to the runtime, a kernel must stay.
    if (!tk_is(kernel, "gpu.func") || !tk_map_get(&launched, reference_to(b, kernel).ptr)) continue;
    MlirOperation twin = first_twin(b->arena, &by_position, kernel);
    if (twin.ptr == kernel.ptr) continue;
    tk_map_put(b->arena, &replacements, reference_to(b, kernel).ptr, reference_to(b, twin).ptr);
    tk_erase(b, kernel);
  }
  TK_EACH (launch, launches) {
    MlirAttribute twin = {tk_map_get(&replacements, tk_attribute(launch, "kernel").ptr)};
    if (twin.ptr) tk_set(launch, "kernel", twin);
  }
  return true;
}

const tk_pass tk_merge_kernels_pass = {.name = "tk-merge-kernels",
                                       .summary = "Keep one of the kernels that are alike",
                                       .on_module = merge_kernels};
