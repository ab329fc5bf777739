// Says which of LLVM's instruction schedulers an x86 kernel is spared, and aligns tiny loops.
#ifndef TK_COMPILER_BACKENDS_CPU_INSTRUCTION_ORDER_H
#define TK_COMPILER_BACKENDS_CPU_INSTRUCTION_ORDER_H

#include "compiler/backends/llvm.h"

// For a module that has been optimized, last by loop-simplify.
void tk_keep_instruction_order(tk_arena *arena, tk_llvm *llvm, const tk_baseline *baseline);

#endif
