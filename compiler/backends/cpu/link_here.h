// Links the usual CPU code in this process. Starting ld.lld takes a fifth of a small compilation.
#ifndef TK_COMPILER_BACKENDS_CPU_LINK_HERE_H
#define TK_COMPILER_BACKENDS_CPU_LINK_HERE_H

#include "compiler/backends/image.h"

// Makes a shared library of objects from LLVM. False, with no error, unless they are for x86-64,
// have no writable data, and refer to nothing outside themselves.
bool tk_link_here(tk_arena *arena, tk_objects objects, tk_bytes *library);

#endif
