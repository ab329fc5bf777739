// The spirv ops that --tk-vulkan-abi builds inside a gpu.func, and the steps of that pass. They
// serve Metal too, whose source is made from SPIR-V.
#ifndef TK_PASSES_TARGETS_VULKAN_VULKAN_SPIRV_H
#define TK_PASSES_TARGETS_VULKAN_VULKAN_SPIRV_H

#include "passes/pass.h"

// On a kernel that --tk-narrow-indices has seen: 32 or 64.
#define TK_INDEX_BITS "index_bits"

// vulkan_spirv.c
MlirType spirv_type(tk_builder *b, const char *format, ...) TK_PRINTF(2, 3);
// A pointer to the variable of this name, which is declared beside the kernel if it is new.
MlirValue spirv_global(tk_builder *b, const char *name, MlirType pointer,
                       tk_attributes decorations);
// The value of a 32-bit specialization constant, which is 0 unless the driver sets it.
MlirValue spirv_specialization(tk_builder *b, const char *name, int id);
// A pointer to an element of an array, which is the one member of a block if `storage` needs that.
MlirValue spirv_element(tk_builder *b, MlirValue array, MlirValue index, MlirType element,
                        const char *storage);
MlirValue spirv_load(tk_builder *b, MlirValue pointer, MlirType type);
MlirValue spirv_vector(tk_builder *b, tk_values lanes);
// An index as an integer. Where it was cast from one, no index is left in the result.
MlirValue tk_index_as_integer(tk_builder *b, MlirValue index, int bits);

// vulkan_memory.c: each declares a variable at the cursor, and makes the memref's accesses use it.
typedef struct {
  int binding;
  MlirValue byte_offset;  // i32: from the binding's start to the element at index 0
  int index_bits;
  bool is_aliased, is_coherent;
} tk_vulkan_binding;
void tk_vulkan_lower_buffer(tk_builder *b, MlirValue memref, const char *name,
                            tk_vulkan_binding binding);
void tk_vulkan_lower_shared(tk_builder *b, MlirValue memref, const char *name, bool is_padded);
void tk_vulkan_lower_local(tk_builder *b, MlirValue memref);

bool tk_vulkan_is_written(tk_arena *arena, MlirValue memref);
// The spirv op that does a memref.atomic_rmw in one step, or NULL.
const char *tk_vulkan_atomic_instruction(MlirOperation atomic);

// vulkan_threads.c
// 0 unless the driver promises full subgroups that can shuffle.
MlirValue tk_vulkan_subgroup_size(tk_builder *b);
MlirValue tk_vulkan_workgroup_id(tk_builder *b, int axis);
// Lowers ids and barriers, and sets the size of the workgroup.
void tk_vulkan_lower_threads(tk_run *run, MlirOperation kernel);

// vulkan_constants.c: expects the kernel to have its memrefs still.
void tk_vulkan_hide_constants(tk_builder *b, MlirOperation kernel);

// vulkan_matrices.c
void tk_vulkan_lower_matrices(tk_builder *b, MlirOperation kernel);

// exact_floats.c: for a spirv.func.
void tk_vulkan_keep_floats_exact(tk_builder *b, MlirOperation function);

// vulkan_workarounds.c
void tk_vulkan_work_around(tk_run *run, MlirOperation kernel);

#endif
