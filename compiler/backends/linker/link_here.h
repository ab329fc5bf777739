// Links a module's image in this process. Starting ld.lld takes longer than a small compilation.
#ifndef TK_COMPILER_BACKENDS_LINKER_LINK_HERE_H
#define TK_COMPILER_BACKENDS_LINKER_LINK_HERE_H

#include "compiler/backends/image.h"

// Makes a shared library of objects from LLVM, for x86-64, AArch64 or an AMD GPU. A CPU's code may
// call other libraries: for this machine, only the C library and its math. False, with no error,
// for what tk's own kernels never need, such as writable data.
bool tk_link_here(tk_arena *arena, tk_objects objects, bool for_this_machine, tk_bytes *library);

#endif
