// Finds the loops of a function in LLVM IR.
#ifndef TK_COMPILER_BACKENDS_CPU_LOOP_NESTS_H
#define TK_COMPILER_BACKENDS_CPU_LOOP_NESTS_H

#include "base/map.h"

#include <llvm-c/Core.h>
#include <stdbool.h>

typedef TK_LIST(LLVMValueRef) tk_llvm_values;

// Its header is entered from the preheader and from the latch, and from nowhere else.
typedef struct tk_llvm_loop {
  LLVMBasicBlockRef preheader, header, latch;
  TK_LIST(LLVMBasicBlockRef) blocks;  // those in no inner loop, each after those that dominate it
  struct tk_llvm_loop *parent;
  int height;  // of the loops inside, and so 0 for an innermost one
} tk_llvm_loop;

typedef struct {
  TK_LIST(tk_llvm_loop *) loops;  // each before its parent
  tk_map nodes;
} tk_loop_nests;

// Finds none unless all have the form that LLVM's loop-simplify gives.
tk_loop_nests tk_find_loop_nests(tk_arena *arena, LLVMValueRef function);
// Is greater for a block than for any other that dominates it.
int tk_block_rank(const tk_loop_nests *nests, LLVMBasicBlockRef block);
// The innermost that computes the value, or null.
const tk_llvm_loop *tk_loop_of(const tk_loop_nests *nests, LLVMValueRef value);
bool tk_is_in_loop(const tk_loop_nests *nests, const tk_llvm_loop *loop, LLVMValueRef value);
// Replaces the loop's metadata by one entry. `number` may be null.
void tk_set_loop_metadata(const tk_llvm_loop *loop, const char *name, LLVMValueRef number);
// Null unless the block has exactly one.
LLVMBasicBlockRef tk_sole_predecessor(LLVMBasicBlockRef block);

#endif
