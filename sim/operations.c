// Translates LLVM's instructions, other than branches, accesses and calls.
#include "sim/translate.h"

#include <math.h>

static sim_step *const steps[] = {
    [LLVMAdd] = sim_add,       [LLVMSub] = sim_sub,       [LLVMMul] = sim_mul,
    [LLVMUDiv] = sim_udiv,     [LLVMSDiv] = sim_sdiv,     [LLVMURem] = sim_urem,
    [LLVMSRem] = sim_srem,     [LLVMAnd] = sim_and,       [LLVMOr] = sim_or,
    [LLVMXor] = sim_xor,       [LLVMShl] = sim_shl,       [LLVMLShr] = sim_lshr,
    [LLVMAShr] = sim_ashr,     [LLVMFAdd] = sim_fadd,     [LLVMFSub] = sim_fsub,
    [LLVMFMul] = sim_fmul,     [LLVMFDiv] = sim_fdiv,     [LLVMFRem] = sim_binary,
    [LLVMFNeg] = sim_fneg,     [LLVMFCmp] = sim_fcmp,     [LLVMTrunc] = sim_trunc,
    [LLVMSExt] = sim_sext,     [LLVMFPExt] = sim_fpcast,  [LLVMFPTrunc] = sim_fpcast,
    [LLVMFPToSI] = sim_fptosi, [LLVMFPToUI] = sim_fptoui, [LLVMSIToFP] = sim_sitofp,
    [LLVMUIToFP] = sim_uitofp,
};

static sim_value translate_arithmetic(sim_translator *t, LLVMValueRef op, LLVMOpcode opcode) {
  sim_instruction in = {steps[opcode], .type = sim_type_of(sim_operand_type(op, 0)),
                        .to = sim_type_of(LLVMTypeOf(op))};
  if (opcode == LLVMFRem) in.binary = fmod;
  if (opcode == LLVMFCmp) in.number = LLVMGetFCmpPredicate(op);
  sim_value operands[2];
  int count = LLVMGetNumOperands(op);
  for (int n = 0; n < count; n++) operands[n] = sim_operand_of(t, op, n);
  return sim_emit_each(t, in, operands, count);
}

// Of pointers, their addresses.
static sim_value numbers_of(sim_translator *t, LLVMValueRef op, int operand) {
  sim_value all = sim_operand_of(t, op, operand), numbers = {0};
  int stride = all.count / sim_element_count(sim_operand_type(op, operand));
  for (int i = 0; i < all.count; i += stride) TK_PUSH(&t->scratch, numbers, all.items[i]);
  return numbers;
}

static sim_value make_pointers(sim_translator *t, sim_value addresses) {
  sim_value pointers = {0};
  TK_EACH (address, addresses)
    sim_append(t, &pointers, SIM_SLOTS(address, sim_number(t, SIM_ANY_STORAGE)));
  return pointers;
}

static sim_value translate_comparison(sim_translator *t, LLVMValueRef op) {
  static const struct {
    sim_step *step;
    bool swaps;
  } forms[] = {
      [LLVMIntEQ] = {sim_eq},         [LLVMIntNE] = {sim_ne},
      [LLVMIntULT] = {sim_ult},       [LLVMIntULE] = {sim_ule},
      [LLVMIntSLT] = {sim_slt},       [LLVMIntSLE] = {sim_sle},
      [LLVMIntUGT] = {sim_ult, true}, [LLVMIntUGE] = {sim_ule, true},
      [LLVMIntSGT] = {sim_slt, true}, [LLVMIntSGE] = {sim_sle, true},
  };
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(op);
  sim_value operands[2];
  for (int n = 0; n < 2; n++) operands[n ^ forms[predicate].swaps] = numbers_of(t, op, n);
  return sim_emit_each(t,
                       (sim_instruction){forms[predicate].step,
                                         .type = sim_type_of(sim_operand_type(op, 0)), .to = {1}},
                       operands, 2);
}

// Each slot of `conditions` decides for an equal share.
static sim_value choose(sim_translator *t, sim_value conditions, sim_value a, sim_value b) {
  sim_value result = sim_copy(t, a);
  for (int i = 0; i < a.count; i++)
    if (a.items[i] != TK_AT(b, i))
      result.items[i] = sim_emit(
          t, (sim_instruction){sim_select},
          SIM_SLOTS(TK_AT(conditions, i / (a.count / conditions.count)), a.items[i], b.items[i]));
  return result;
}

static sim_slot shift(sim_translator *t, sim_slot value, int left, sim_type type) {
  if (left == 0) return value;
  return sim_emit(t, (sim_instruction){left > 0 ? sim_shl : sim_lshr, .type = type},
                  SIM_SLOTS(value, sim_number(t, (uint64_t)(left > 0 ? left : -left))));
}

sim_value sim_pack(sim_translator *t, sim_value source, int from, sim_type to) {
  if (from == to.bits) return source;
  sim_value result = {0};
  int first = t->kernel->code.count;
  for (int low = 0; low < from * source.count; low += to.bits) {
    sim_slot bits = shift(t, source.items[low / from], -(low % from), SIM_I64);
    for (int i = low / from + 1; i * from < low + to.bits; i++)
      bits = sim_emit(t, (sim_instruction){sim_or},
                      SIM_SLOTS(bits, shift(t, source.items[i], i * from - low, SIM_I64)));
    TK_PUSH(&t->scratch, result,
            sim_emit(t, (sim_instruction){sim_trunc, .to = to}, SIM_SLOTS(bits)));
  }
  for (int i = first; i < t->kernel->code.count; i++) t->kernel->code.items[i].is_packing = true;
  return result;
}

// It costs nothing, unless the upper bits may be in use (wgmma.h).
static sim_value translate_zext(sim_translator *t, LLVMValueRef op) {
  sim_value value = sim_operand_of(t, op, 0);
  sim_type type = sim_type_of(sim_operand_type(op, 0));
  if (!t->kernel->wgmma_count || type.bits != 32) return value;
  return sim_emit_each(t, (sim_instruction){sim_trunc, .to = type}, &value, 1);
}

// --- Rearranging ---------------------------------------------------------------------------------

static sim_value equals(sim_translator *t, sim_value index, int number) {
  return sim_emit_each(t, (sim_instruction){sim_eq},
                       (sim_value[]){index, SIM_SLOTS(sim_number(t, (uint64_t)number))}, 2);
}

static sim_value translate_element(sim_translator *t, LLVMValueRef op, bool inserts) {
  sim_value vector = sim_operand_of(t, op, 0), index = sim_operand_of(t, op, 1 + inserts);
  LLVMValueRef fixed = LLVMIsAConstantInt(LLVMGetOperand(op, 1 + inserts));
  int count = sim_element_count(sim_operand_type(op, 0)), size = vector.count / count;
  sim_value result = inserts ? (sim_value){0} : sim_part(vector, 0, size);
  for (int i = 0; i < count; i++) {
    sim_value here = sim_part(vector, i, size);
    sim_value hit = inserts ? sim_operand_of(t, op, 1) : here, chosen = inserts ? here : result;
    if (!fixed)
      chosen = choose(t, equals(t, index, i), hit, chosen);
    else if (LLVMConstIntGetZExtValue(fixed) == (uint64_t)i)
      chosen = hit;
    if (inserts)
      sim_append(t, &result, chosen);
    else
      result = chosen;
  }
  return result;
}

static sim_value translate_shuffle(sim_translator *t, LLVMValueRef op) {
  sim_value both = sim_copy(t, sim_operand_of(t, op, 0)), result = {0};
  int size = both.count / sim_element_count(sim_operand_type(op, 0));
  sim_append(t, &both, sim_operand_of(t, op, 1));
  for (unsigned i = 0; i < LLVMGetNumMaskElements(op); i++) {
    int source = LLVMGetMaskValue(op, i);
    sim_append(t, &result, sim_part(both, source < 0 ? 0 : source, size));
  }
  return result;
}

static sim_value translate_member(sim_translator *t, LLVMValueRef op, bool inserts) {
  LLVMTypeRef type = sim_operand_type(op, 0);
  int first = 0;
  for (unsigned level = 0; level < LLVMGetNumIndices(op); level++) {
    LLVMTypeRef outer = type;
    for (unsigned n = 0; n <= LLVMGetIndices(op)[level]; n++) {
      if (n > 0) first += sim_slot_count(t, type);
      type = LLVMGetTypeKind(outer) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(outer, n)
                                                          : LLVMGetElementType(outer);
    }
  }
  sim_value whole = sim_copy(t, sim_operand_of(t, op, 0));
  if (!inserts) return (sim_value){whole.items + first, sim_slot_count(t, type)};
  sim_value member = sim_operand_of(t, op, 1);
  TK_EACH (slot, member) TK_AT(whole, first + slot_at) = slot;
  return whole;
}

static sim_value refuse_operation(sim_translator *t, LLVMValueRef op) {
  char *text = LLVMPrintValueToString(op);
  sim_refuse(t, "'%s'", text + strspn(text, " "));
  LLVMDisposeMessage(text);
  return (sim_value){0};
}

sim_value sim_translate_operation(sim_translator *t, LLVMValueRef op, LLVMOpcode opcode) {
  if ((int)opcode < TK_COUNT(steps) && steps[opcode]) return translate_arithmetic(t, op, opcode);
  switch (opcode) {
  case LLVMZExt: return translate_zext(t, op);
  case LLVMFreeze:
  case LLVMAddrSpaceCast: return sim_operand_of(t, op, 0);
  case LLVMPtrToInt:
    return sim_emit_each(t, (sim_instruction){sim_trunc, .to = sim_type_of(LLVMTypeOf(op))},
                         (sim_value[]){numbers_of(t, op, 0)}, 1);
  case LLVMIntToPtr: return make_pointers(t, sim_operand_of(t, op, 0));
  case LLVMBitCast:
    return sim_pack(t, sim_operand_of(t, op, 0), sim_type_of(sim_operand_type(op, 0)).bits,
                    sim_type_of(LLVMTypeOf(op)));
  case LLVMICmp: return translate_comparison(t, op);
  case LLVMSelect: {
    sim_value operands[3];
    for (int n = 0; n < 3; n++) operands[n] = sim_operand_of(t, op, n);
    return choose(t, operands[0], operands[1], operands[2]);
  }
  case LLVMExtractElement:
  case LLVMInsertElement: return translate_element(t, op, opcode == LLVMInsertElement);
  case LLVMShuffleVector: return translate_shuffle(t, op);
  case LLVMExtractValue:
  case LLVMInsertValue: return translate_member(t, op, opcode == LLVMInsertValue);
  case LLVMAlloca: return sim_declare_alloca(t, op);
  case LLVMGetElementPtr: return sim_translate_address(t, op);
  case LLVMLoad:
  case LLVMStore:
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg: return sim_translate_access(t, op);
  case LLVMFence: return (sim_value){0};  // only barriers order accesses here
  case LLVMCall: return sim_translate_call(t, op);
  default: return refuse_operation(t, op);
  }
}
