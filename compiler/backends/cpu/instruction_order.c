// A register tile loads each operand just before its multiply-adds, and so fits in the registers.
// LLVM's first scheduler would load early, to hide a latency that the core hides anyway, and then
// accumulators would be spilled. Its second, after register allocation, pays only where it can
// interleave long chains, which are the polynomials of math functions.
#include "compiler/backends/cpu/instruction_order.h"

#include "base/integers.h"
#include "capi/bridge_llvm.h"
#include "compiler/backends/cpu/loop_nests.h"

static bool is_vector(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

// Its accumulators fill half of the registers or more.
static bool is_tile(const tk_llvm *llvm, const tk_llvm_loop *loop, const tk_baseline *baseline) {
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(llvm->module);
  int64_t registers = 0;
  for (LLVMValueRef phi = LLVMGetFirstInstruction(loop->header); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi))
    if (is_vector(phi))
      registers += tk_ceil_div((int64_t)LLVMStoreSizeOfType(layout, LLVMTypeOf(phi)),
                               baseline->vector_bytes);
  return loop->height == 0 && 2 * registers >= baseline->vector_registers;
}

static bool calls(LLVMValueRef op, const char *intrinsic) {
  return LLVMIsAIntrinsicInst(op) && LLVMGetIntrinsicID(LLVMGetCalledValue(op)) ==
                                         LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic));
}

// Instruction selection moves up to four loads from one pointer together, but not across a fence.
// One that is only for this thread is no instruction.
static void pin_loads(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
  bool has_loaded = false, has_computed = false;
  for (LLVMValueRef op = LLVMGetFirstInstruction(block); op; op = LLVMGetNextInstruction(op)) {
    if (!is_vector(op)) continue;
    if (!LLVMIsALoadInst(op) && !calls(op, "llvm.masked.load")) {
      has_computed |= has_loaded && (LLVMIsABinaryOperator(op) || LLVMIsACallInst(op));
      continue;
    }
    LLVMPositionBuilderBefore(builder, op);
    if (has_computed) LLVMBuildFence(builder, LLVMAtomicOrderingAcquire, true, "");
    has_loaded = true, has_computed = false;
  }
}

// A loop of a few instructions takes twice as long if it lies across two cache lines.
static void align_if_tiny(const tk_llvm *llvm, const tk_llvm_loop *loop) {
  enum { MOST_INSTRUCTIONS = 12, BYTES = 32 };
  if (loop->header != loop->latch) return;
  int count = 0;
  for (LLVMValueRef op = LLVMGetFirstInstruction(loop->header); op; op = LLVMGetNextInstruction(op))
    count += !LLVMIsAPHINode(op);
  if (count <= MOST_INSTRUCTIONS)
    tk_set_loop_metadata(loop, "llvm.loop.align",
                         LLVMConstInt(LLVMInt32TypeInContext(llvm->context), BYTES, false));
}

// A contraction's multiply-adds are still two instructions here.
static bool has_polynomial(LLVMValueRef function) {
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef op = LLVMGetFirstInstruction(b); op; op = LLVMGetNextInstruction(op))
      if (calls(op, "llvm.fma")) return true;
  return false;
}

void tk_keep_instruction_order(tk_arena *arena, tk_llvm *llvm, const tk_baseline *baseline) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(llvm->context);
  for (LLVMValueRef f = LLVMGetFirstFunction(llvm->module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f)) continue;
    if (baseline->has_fma && !has_polynomial(f))
      LLVMAddTargetDependentFunctionAttr(f, TK_SKIPS "post-RA-sched", "");
    tk_loop_nests nests = tk_find_loop_nests(arena, f);
    TK_EACH (loop, nests.loops) {
      align_if_tiny(llvm, loop);
      if (!is_tile(llvm, loop, baseline)) continue;
      LLVMAddTargetDependentFunctionAttr(f, TK_SKIPS "machine-scheduler", "");
      TK_EACH (block, loop->blocks) pin_loads(builder, block);
    }
  }
  LLVMDisposeBuilder(builder);
}
