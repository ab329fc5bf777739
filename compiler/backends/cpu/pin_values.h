// Keeps LLVM's code generator from computing values again inside a hot loop, by freezing them.
#ifndef TK_COMPILER_BACKENDS_CPU_PIN_VALUES_H
#define TK_COMPILER_BACKENDS_CPU_PIN_VALUES_H

#include "compiler/backends/llvm.h"

// These are for a module that has been optimized. The first serves LLVM's strength reduction.
void tk_pin_indices(tk_arena *arena, tk_llvm *llvm);
void tk_pin_masks(tk_arena *arena, tk_llvm *llvm, const tk_target *target);

#endif
