#include "compiler/backends/cpu/counters.h"

#include "base/integers.h"

static LLVMValueRef incoming(LLVMValueRef phi, LLVMBasicBlockRef from) {
  return LLVMGetIncomingValue(phi, LLVMGetIncomingBlock(phi, 0) != from);
}

static bool is_counter(const tk_loop_nests *nests, const tk_llvm_loop *loop, LLVMValueRef phi,
                       tk_counter *counter) {
  LLVMTypeRef type = LLVMTypeOf(phi);
  if (type != LLVMInt64TypeInContext(LLVMGetTypeContext(type))) return false;
  LLVMValueRef next = incoming(phi, loop->latch);
  if (!LLVMIsAInstruction(next) || LLVMGetInstructionOpcode(next) != LLVMAdd) return false;
  unsigned side = LLVMGetOperand(next, 0) != phi;
  *counter = (tk_counter){phi, incoming(phi, loop->preheader), LLVMGetOperand(next, !side), next};
  return LLVMGetOperand(next, side) == phi && !tk_is_in_loop(nests, loop, counter->step);
}

LLVMValueRef tk_branch_test(LLVMBasicBlockRef block) {
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block));
  return branch && LLVMIsConditional(branch) ? LLVMIsAICmpInst(LLVMGetCondition(branch)) : NULL;
}

static bool compares(LLVMValueRef test, const tk_counter *counter) {
  return test &&
         (LLVMGetOperand(test, 0) == counter->index || LLVMGetOperand(test, 0) == counter->next);
}

bool tk_find_counter(const tk_loop_nests *nests, const tk_llvm_loop *loop, tk_counter *counter) {
  bool found = false;
  tk_counter one;
  for (LLVMValueRef phi = LLVMGetFirstInstruction(loop->header); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi))
    if (is_counter(nests, loop, phi, &one) &&
        (!found || compares(tk_branch_test(loop->latch), &one)))
      *counter = one, found = true;
  return found;
}

LLVMValueRef tk_carry(LLVMBuilderRef builder, const tk_llvm_loop *loop, LLVMValueRef start,
                      LLVMValueRef step) {
  LLVMTypeRef type = LLVMTypeOf(start), byte = LLVMInt8TypeInContext(LLVMGetTypeContext(type));
  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(loop->header));
  LLVMValueRef phi = LLVMBuildPhi(builder, type, "");
  LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(loop->latch));
  LLVMValueRef next = LLVMGetTypeKind(type) == LLVMPointerTypeKind
                          ? LLVMBuildGEP2(builder, byte, phi, &step, 1, "")
                          : LLVMBuildAdd(builder, phi, step, "");
  LLVMAddIncoming(phi, (LLVMValueRef[]){start, next},
                  (LLVMBasicBlockRef[]){loop->preheader, loop->latch}, 2);
  return phi;
}

static int count_uses(LLVMValueRef value) {
  int count = 0;
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) count++;
  return count;
}

// So that sums of a few cannot overflow.
static bool is_small(LLVMValueRef value, int64_t *number) {
  if (!LLVMIsAConstantInt(value)) return false;
  *number = LLVMConstIntGetSExtValue(value);
  return *number >= 0 && *number < INT64_MAX / 4;
}

static bool is_entered_if_less(const tk_llvm_loop *loop, LLVMValueRef a, LLVMValueRef b) {
  LLVMBasicBlockRef guard = tk_sole_predecessor(loop->preheader);
  LLVMValueRef test = guard ? tk_branch_test(guard) : NULL;
  if (!test || LLVMGetSuccessor(LLVMGetBasicBlockTerminator(guard), 0) != loop->preheader)
    return false;
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
  unsigned side = predicate == LLVMIntSGT;
  return (side || predicate == LLVMIntSLT) && LLVMGetOperand(test, side) == a &&
         LLVMGetOperand(test, !side) == b;
}

// For a loop that goes on while next < bound. Null if that is not cheap to know.
static LLVMValueRef count_trips(LLVMBuilderRef builder, const tk_llvm_loop *loop,
                                const tk_counter *c, LLVMValueRef bound) {
  int64_t start, step, end;
  if (!is_small(c->step, &step) || step == 0) return NULL;
  if (is_small(c->start, &start) && is_small(bound, &end))
    return LLVMConstInt(LLVMTypeOf(bound), (uint64_t)tk_max(1, tk_ceil_div(end - start, step)), 0);
  if (step != 1 || !is_entered_if_less(loop, c->start, bound)) return NULL;
  LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(loop->preheader));
  return LLVMIsConstant(c->start) && LLVMIsNull(c->start)
             ? bound
             : LLVMBuildSub(builder, bound, c->start, "");
}

// The index and its next value then need only one register between them.
static void compare_next(LLVMValueRef test, const tk_counter *c) {
  int64_t start, step, end;
  if (LLVMGetOperand(test, 0) != c->index || !is_small(c->start, &start) ||
      !is_small(c->step, &step) || !is_small(LLVMGetOperand(test, 1), &end))
    return;
  LLVMSetOperand(test, 0, c->next);
  LLVMSetOperand(test, 1, LLVMConstInt(LLVMTypeOf(c->index), (uint64_t)(end + step), false));
}

static void move_before(LLVMBuilderRef builder, LLVMValueRef op, LLVMValueRef place) {
  LLVMInstructionRemoveFromParent(op);
  LLVMPositionBuilderBefore(builder, place);
  LLVMInsertIntoBuilder(builder, op);
}

// A counter that serves only the test counts down, which sets the flags without a comparison.
void tk_shorten_latch(LLVMBuilderRef builder, const tk_loop_nests *nests,
                      const tk_llvm_loop *loop) {
  tk_counter c;
  LLVMValueRef test = tk_branch_test(loop->latch),
               branch = LLVMGetBasicBlockTerminator(loop->latch);
  if (!tk_find_counter(nests, loop, &c) || !compares(test, &c) || count_uses(test) > 1 ||
      LLVMGetICmpPredicate(test) != LLVMIntSLT || LLVMGetSuccessor(branch, 0) != loop->header ||
      tk_is_in_loop(nests, loop, LLVMGetOperand(test, 1)))
    return;
  move_before(builder, test, branch);
  compare_next(test, &c);
  if (LLVMGetOperand(test, 0) != c.next || count_uses(c.next) > 2) return;
  move_before(builder, c.next, test);
  LLVMValueRef trips =
      count_uses(c.index) == 1 ? count_trips(builder, loop, &c, LLVMGetOperand(test, 1)) : NULL;
  if (!trips) return;
  LLVMTypeRef type = LLVMTypeOf(trips);
  LLVMValueRef left = incoming(tk_carry(builder, loop, trips, LLVMConstAllOnes(type)), loop->latch);
  LLVMSetCondition(branch, LLVMBuildICmp(builder, LLVMIntNE, left, LLVMConstNull(type), ""));
  LLVMInstructionEraseFromParent(test);
  LLVMReplaceAllUsesWith(c.index, c.start);
  LLVMInstructionEraseFromParent(c.index);
  LLVMInstructionEraseFromParent(c.next);
}
