// Spares LLVM the search for the trip counts of loops whose extents are known only at the call.
#ifndef TK_COMPILER_BACKENDS_CPU_KEEP_ROLLED_H
#define TK_COMPILER_BACKENDS_CPU_KEEP_ROLLED_H

#include "compiler/backends/llvm.h"

// For a module as MLIR has left it, with each loop's test in its header.
void tk_keep_loops_rolled(tk_arena *arena, tk_llvm *llvm);

#endif
