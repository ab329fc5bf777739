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

// The same signs, from constants that are 0 or -1.
static LLVMValueRef with_plain_constants(LLVMBuilderRef builder, LLVMValueRef signs) {
  LLVMTypeRef type = LLVMTypeOf(signs);
  if (LLVMIsConstant(signs))
    return LLVMBuildSExt(
        builder, LLVMBuildICmp(builder, LLVMIntSLT, signs, LLVMConstNull(type), ""), type, "");
  if (!LLVMIsAInstruction(signs) || LLVMGetInstructionOpcode(signs) != LLVMAnd) return signs;
  LLVMValueRef left = with_plain_constants(builder, LLVMGetOperand(signs, 0));
  LLVMValueRef right = with_plain_constants(builder, LLVMGetOperand(signs, 1));
  if (left == LLVMGetOperand(signs, 0) && right == LLVMGetOperand(signs, 1)) return signs;
  LLVMPositionBuilderBefore(builder, signs);
  return LLVMBuildAnd(builder, left, right, "");
}

// Works around a bug of LLVM 22 on AVX2. It reduces the mask `(<2, 2, 1, 1> & x) < 0` to that
// constant, whose signs are right, and then loads every lane that is not zero.
static void mend_sign_test(LLVMBuilderRef builder, LLVMValueRef op) {
  if (LLVMGetICmpPredicate(op) != LLVMIntSLT || !LLVMIsNull(LLVMGetOperand(op, 1))) return;
  LLVMPositionBuilderBefore(builder, op);
  LLVMSetOperand(op, 0, with_plain_constants(builder, LLVMGetOperand(op, 0)));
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

static instructions collect(tk_arena *arena, LLVMModuleRef module,
                            bool (*is_wanted)(LLVMValueRef)) {
  instructions all = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
      for (LLVMValueRef op = LLVMGetFirstInstruction(b); op; op = LLVMGetNextInstruction(op))
        if (is_wanted(op)) TK_PUSH(arena, all, op);
  return all;
}

static bool is_index_to_pin(LLVMValueRef op) { return divides_by_variable(op) || is_clamp(op); }

void tk_pin_indices(tk_arena *arena, tk_llvm *llvm) {
  instructions all = collect(arena, llvm->module, is_index_to_pin);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(llvm->context);
  TK_EACH (op, all) pin_index(builder, op);
  LLVMDisposeBuilder(builder);
}

void tk_pin_masks(tk_arena *arena, tk_llvm *llvm, const tk_target *target) {
  instructions all = collect(arena, llvm->module, compares_lanes);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(llvm->context);
  TK_EACH (op, all) {
    mend_sign_test(builder, op);
    pin_mask(arena, builder, op, target->baseline->has_masks);
  }
  LLVMDisposeBuilder(builder);
}
