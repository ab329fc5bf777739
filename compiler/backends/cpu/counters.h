// The counter of a loop in LLVM IR, and the test that ends the loop.
#ifndef TK_COMPILER_BACKENDS_CPU_COUNTERS_H
#define TK_COMPILER_BACKENDS_CPU_COUNTERS_H

#include "compiler/backends/cpu/loop_nests.h"

// %index = phi i64 [%start, %next], where %next = %index + %step.
typedef struct {
  LLVMValueRef index, start, step, next;
} tk_counter;

// The comparison of integers that the block branches on, or null.
LLVMValueRef tk_branch_test(LLVMBasicBlockRef block);
// Of several, the one that the latch compares.
bool tk_find_counter(const tk_loop_nests *nests, const tk_llvm_loop *loop, tk_counter *counter);
// Adds a phi to which the end of each iteration adds `step`. A pointer's is in bytes.
LLVMValueRef tk_carry(LLVMBuilderRef builder, const tk_llvm_loop *loop, LLVMValueRef start,
                      LLVMValueRef step);
// Ends each iteration with as few instructions as the counter's other uses allow.
void tk_shorten_latch(LLVMBuilderRef builder, const tk_loop_nests *nests, const tk_llvm_loop *loop);

#endif
