// How a tk.tensor_map gets from a bound nest to its kernel's launch.
#ifndef TK_PASSES_GPU_TENSOR_MAPS_H
#define TK_PASSES_GPU_TENSOR_MAPS_H

#include "dialect/tensor_map.h"
#include "passes/pass.h"

// Computes the maps' operands ahead of the nest, and gives those that the kernel must be passed.
bool tk_hoist_map_operands(tk_builder *b, MlirOperation nest, tk_values *passed);

// Refuses maps on a target without TMA.
bool tk_check_tensor_maps(tk_run *run, MlirOperation kernel);

// Replaces each map by a parameter after the kernel's scalars, and gives the recipes from which the
// driver encodes those. `recipes` is null if there are none.
bool tk_make_map_parameters(tk_builder *b, MlirOperation kernel, MlirAttribute *recipes);

static inline bool tk_has_map_type(MlirValue value) {
  return tk_same_type(tk_type(value), tk_tensor_map_type(mlirValueGetContext(value)));
}

// For a persistent kernel's grid: the device's number of SMs, if it is the target's own chip.
MlirValue tk_multiprocessors(tk_builder *b, const tk_target *target);

#endif
