// Keeps the LLVM IR of CUDA and ROCm kernels for the simulator, and puts it in their code.
#ifndef TK_COMPILER_BACKENDS_LOWERING_H
#define TK_COMPILER_BACKENDS_LOWERING_H

#include "compiler/backends/llvm.h"

// Like tk_llvm_open. Leaves `lowering` empty if the output is to carry none.
bool tk_open_lowering(tk_session *s, MlirOperation kernels, const char *triple, const char *chip,
                      const char *features, tk_llvm *llvm, tk_bytes *lowering);
// Makes a piece of a kernel's code and its lowering.
void tk_pack_lowering(tk_arena *arena, tk_bytes lowering, tk_bytes *code);
// Returns such pieces with only their code, and gives the lowering of them all. `host` may be null.
tk_pieces tk_unpack_lowerings(tk_session *s, MlirOperation host, tk_pieces pieces,
                              tk_bytes *lowering);
// `code` is PTX or a linked code object.
void tk_attach_lowering(tk_arena *arena, tk_bytes lowering, tk_bytes *code);

#endif
