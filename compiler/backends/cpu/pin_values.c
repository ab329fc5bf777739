#include "compiler/backends/cpu/pin_values.h"

typedef TK_LIST(LLVMValueRef) instructions;

static bool divides_by_variable(LLVMValueRef op) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(op);
  return (opcode == LLVMUDiv || opcode == LLVMURem) && !LLVMIsConstant(LLVMGetOperand(op, 1));
}

static bool is_clamp(LLVMValueRef op) {
  if (!LLVMIsAIntrinsicInst(op) || LLVMGetTypeKind(LLVMTypeOf(op)) != LLVMIntegerTypeKind)
    return false;
  return LLVMGetIntrinsicID(LLVMGetCalledValue(op)) ==
         LLVMLookupIntrinsicID("llvm.smin", strlen("llvm.smin"));
}

// The code generator steps pointers through a loop only if it could work out their start anew. It
// will not do that across a division, and it computes the clamps of a tile's rows a second time.
// Frozen, each is just a value to it.
static void pin_index(LLVMBuilderRef builder, LLVMValueRef op) {
  LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(op));
  LLVMValueRef frozen = LLVMBuildFreeze(builder, op, "");
  LLVMReplaceAllUsesWith(op, frozen);
  LLVMSetOperand(frozen, 0, op);
}

static bool compares_lanes(LLVMValueRef op) {
  return LLVMIsAICmpInst(op) && LLVMGetTypeKind(LLVMTypeOf(op)) == LLVMVectorTypeKind &&
         LLVMGetTypeKind(LLVMGetElementType(LLVMTypeOf(LLVMGetOperand(op, 0)))) ==
             LLVMIntegerTypeKind;
}

// It copies a comparison into each block that uses it, which undoes the hoisting of a tail's mask.
// Without mask registers, the mask is kept in lanes' sign bits, and testing those costs nothing.
static void pin_mask(tk_arena *arena, LLVMBuilderRef builder, LLVMValueRef op, bool has_masks) {
  instructions users = {0};
  for (LLVMUseRef use = LLVMGetFirstUse(op); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMGetInstructionParent(user) != LLVMGetInstructionParent(op) && !LLVMIsAPHINode(user))
      TK_PUSH(arena, users, user);
  }
  if (users.count == 0) return;
  LLVMTypeRef wide = LLVMTypeOf(LLVMGetOperand(op, 0));
  LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(op));
  LLVMValueRef kept =
      LLVMBuildFreeze(builder, has_masks ? op : LLVMBuildSExt(builder, op, wide, ""), "");
  TK_EACH (user, users) {
    LLVMPositionBuilderBefore(builder, user);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(user); i++)
      if (LLVMGetOperand(user, i) == op)
        LLVMSetOperand(
            user, i,
            has_masks ? kept : LLVMBuildICmp(builder, LLVMIntSLT, kept, LLVMConstNull(wide), ""));
  }
}

void tk_pin_values(tk_arena *arena, tk_llvm *llvm, const tk_target *target) {
  instructions all = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(llvm->module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
      for (LLVMValueRef op = LLVMGetFirstInstruction(b); op; op = LLVMGetNextInstruction(op))
        if (divides_by_variable(op) || is_clamp(op) || compares_lanes(op)) TK_PUSH(arena, all, op);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(llvm->context);
  TK_EACH (op, all) {
    if (compares_lanes(op))
      pin_mask(arena, builder, op, target->baseline->has_masks);
    else
      pin_index(builder, op);
  }
  LLVMDisposeBuilder(builder);
}
