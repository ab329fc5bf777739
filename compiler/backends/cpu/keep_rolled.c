// That search is a fifth of the time of the IR's passes. A mark only ever forbids unrolling, so a
// loop in doubt goes without.
#include "compiler/backends/cpu/keep_rolled.h"

#include "compiler/backends/cpu/counters.h"

enum { MOST_STEPS = 64 };

// A phi may be the index of a loop that will be unrolled, and then is a constant.
static bool comes_from_call(LLVMValueRef value, int *steps) {
  if (LLVMIsAArgument(value)) return true;
  if (!LLVMIsAInstruction(value) || LLVMIsAPHINode(value) || ++*steps > MOST_STEPS) return false;
  for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
    if (comes_from_call(LLVMGetOperand(value, i), steps)) return true;
  return false;
}

// The same pass takes the first iterations out of a loop that treats them apart.
static bool is_compared_with_constant(LLVMValueRef index) {
  for (LLVMUseRef use = LLVMGetFirstUse(index); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAICmpInst(user) && LLVMIsConstant(LLVMGetOperand(user, 1))) return true;
  }
  return false;
}

static bool has_unknown_trips(const tk_loop_nests *nests, const tk_llvm_loop *loop) {
  tk_counter c;
  LLVMValueRef test = tk_branch_test(loop->header);
  if (!test || !tk_find_counter(nests, loop, &c) || LLVMGetOperand(test, 0) != c.index ||
      is_compared_with_constant(c.index))
    return false;
  // From %x to %x + 4 is four trips, but so large a body is not unrolled.
  return comes_from_call(LLVMGetOperand(test, 1), &(int){0}) &&
         (LLVMIsConstant(c.start) || loop->height > 1);
}

void tk_keep_loops_rolled(tk_arena *arena, tk_llvm *llvm) {
  for (LLVMValueRef f = LLVMGetFirstFunction(llvm->module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f)) continue;
    tk_loop_nests nests = tk_find_loop_nests(arena, f);
    TK_EACH (loop, nests.loops)
      if (has_unknown_trips(&nests, loop))
        tk_set_loop_metadata(loop, "llvm.loop.unroll.disable", NULL);
  }
}
