#ifndef TK_PASSES_TARGETS_CUDA_MAP_PARAMETERS_H
#define TK_PASSES_TARGETS_CUDA_MAP_PARAMETERS_H

#include "passes/pass.h"

// Makes each tensor map's parameter a generic pointer, and casts that back to !tk.tensor_map.
void tk_lower_map_parameters(tk_builder *b, MlirOperation kernel);
// Passes them by value. It follows the conversion to llvm.func, which would drop the attributes.
void tk_pass_maps_by_value(tk_builder *b, MlirOperation kernels);

#endif
