// What the passes that give kernels a target's calling convention have in common.
#ifndef TK_PASSES_GPU_LOWERING_H
#define TK_PASSES_GPU_LOWERING_H

#include "passes/pass.h"

enum { TK_GLOBAL_SPACE = 1, TK_SHARED_SPACE = 3 };  // LLVM's numbers, for CUDA and ROCm alike

// Refuses a gpu.func whose memory is not as --tk-to-gpu leaves it.
bool tk_check_kernel_buffers(tk_arena *arena, MlirOperation kernel);

// Gives the bytes of the kernel's shared storage, and refuses more than the target has.
bool tk_check_shared_size(tk_run *run, MlirOperation kernel, int64_t *bytes);
// For shared storage that comes with the launch: a shuffle that was lowered after that has more.
bool tk_check_launch_gives(tk_builder *b, MlirOperation kernel, int64_t bytes);

// Runs `lower` on each kernel, and records the target on their module. Refuses a target that is not
// of this backend, and kernels that are lowered for another. Does nothing the second time.
bool tk_lower_kernels(tk_run *run, MlirOperation module, tk_backend backend,
                      bool (*lower)(tk_run *run, MlirOperation kernel));

// How many of the kernel's block arguments are parameters; the rest are its shared storage.
int tk_parameter_count(MlirOperation kernel);
MlirValue tk_add_shared_storage(tk_builder *b, MlirOperation kernel, MlirType element,
                                int64_t count);
// A scalar of any type from the integer that holds its bits.
MlirValue tk_scalar_from_bits(tk_builder *b, MlirValue bits, MlirType type);

MlirType llvm_pointer_type(tk_builder *b);
MlirType llvm_struct_type(tk_builder *b, tk_types fields);
MlirValue llvm_extractvalue(tk_builder *b, MlirValue whole, int64_t field);
MlirValue llvm_getelementptr(tk_builder *b, MlirValue pointer, MlirType element, MlirValue index);
// A flat memref at `pointer`, through a cast that upstream's conversion cancels.
MlirValue tk_buffer_at(tk_builder *b, MlirValue pointer, MlirType memref);
// The other way.
MlirValue tk_pointer_to(tk_builder *b, MlirValue buffer);
// One that is not a number counts as 0.
unsigned tk_address_space(MlirValue buffer);
MlirOperation llvm_call_intrinsic(tk_builder *b, const char *name, tk_values operands,
                                  tk_types results);

// Replaces an atomic of either form by LLVM's, which orders nothing but itself. `scope` names the
// threads that it is atomic among; NULL is all.
void tk_lower_atomic(tk_builder *b, MlirOperation atomic, const char *scope);

#endif
