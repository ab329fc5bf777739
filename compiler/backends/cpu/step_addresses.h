// Strength reduction for x86, in place of LLVM's, whose search takes a quarter of its time.
#ifndef TK_COMPILER_BACKENDS_CPU_STEP_ADDRESSES_H
#define TK_COMPILER_BACKENDS_CPU_STEP_ADDRESSES_H

#include "compiler/backends/llvm.h"

// For a module that has been optimized, last by loop-simplify.
void tk_step_addresses(tk_llvm *llvm, const tk_baseline *baseline);

#endif
