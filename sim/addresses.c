// Translates addresses, and the instructions that touch memory.
#include "sim/translate.h"

static sim_slot add_scaled(sim_translator *t, sim_slot address, sim_slot index, sim_type type,
                           uint64_t scale) {
  return sim_emit(t, (sim_instruction){sim_index, .type = type, .number = (int64_t)scale},
                  SIM_SLOTS(address, index));
}

static sim_slot translate_one_address(sim_translator *t, LLVMValueRef gep, int element,
                                      sim_slot address) {
  LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
  uint64_t offset = 0;
  for (int n = 1; n < LLVMGetNumOperands(gep); n++) {
    LLVMValueRef index = LLVMGetOperand(gep, (unsigned)n);
    if (LLVMIsAConstant(index) && LLVMGetTypeKind(LLVMTypeOf(index)) == LLVMVectorTypeKind)
      index = LLVMGetAggregateElement(index, (unsigned)element);
    if (n > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      unsigned field = (unsigned)LLVMConstIntGetZExtValue(index);
      offset += LLVMOffsetOfElement(t->layout, type, field);
      type = LLVMStructGetTypeAtIndex(type, field);
      continue;
    }
    if (n > 1) type = LLVMGetElementType(type);
    uint64_t scale = LLVMABISizeOfType(t->layout, type);
    sim_value value = sim_value_of(t, index);
    if (LLVMIsAConstantInt(index) && !t->kernel->problem)
      offset += scale * (uint64_t)LLVMConstIntGetSExtValue(index);
    else
      address = add_scaled(t, address, TK_AT(value, value.count > 1 ? element : 0),
                           sim_type_of(LLVMTypeOf(index)), scale);
  }
  return offset ? add_scaled(t, address, SIM_TRUE, SIM_I64, offset) : address;
}

// Each buffer in the launch's shared memory starts a constant number of bytes from its symbol. LLVM
// folds a constant index into that number.
static bool is_dynamic_part(LLVMValueRef gep) {
  LLVMValueRef base = LLVMGetOperand(gep, 0);
  return LLVMIsAGlobalVariable(base) && LLVMIsDeclaration(base) && LLVMGetNumOperands(gep) == 2 &&
         LLVMIsAConstantInt(LLVMGetOperand(gep, 1));
}

sim_value sim_translate_address(sim_translator *t, LLVMValueRef gep) {
  sim_value base = sim_operand_of(t, gep, 0), result = {0};
  if (is_dynamic_part(gep)) {
    uint64_t offset = LLVMABISizeOfType(t->layout, LLVMGetGEPSourceElementType(gep)) *
                      (uint64_t)LLVMConstIntGetSExtValue(LLVMGetOperand(gep, 1));
    base = sim_copy(t, SIM_SLOTS(TK_AT(base, 0), sim_dynamic_part(t, (int64_t)offset)));
  }
  for (int i = 0; i < sim_element_count(LLVMTypeOf(gep)); i++) {
    sim_value pointer = sim_part(base, base.count > 2 ? i : 0, 2);
    sim_append(t, &result,
               SIM_SLOTS(translate_one_address(t, gep, i, pointer.items[0]), pointer.items[1]));
  }
  return result;
}

typedef struct {
  sim_step *step;
  LLVMTypeRef type;
  uint64_t alignment;
  sim_value pointer, data;
  sim_slot predicate;
  int result_count;
  bool is_narrow;
} access;

static bool is_plain_data(LLVMTypeRef type) {
  bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
  int bits = sim_type_of(type).bits;
  if (LLVMGetTypeKind(is_vector ? LLVMGetElementType(type) : type) == LLVMPointerTypeKind)
    return false;
  return bits == 8 || bits == 16 || bits == 32 || bits == 64 || (bits == 1 && !is_vector);
}

static sim_value emit_access(sim_translator *t, access a) {
  if (!is_plain_data(a.type)) {
    char *text = LLVMPrintTypeToString(a.type);
    sim_refuse(t, "an access of type '%s'", text);
    LLVMDisposeMessage(text);
  }
  sim_instruction in = {a.step, .type = sim_type_of(a.type), .is_access = true};
  in.is_narrow = a.is_narrow;
  int size = sim_bytes(in.type);
  in.number = a.alignment > (uint64_t)size ? (int64_t)a.alignment : size;
  sim_value operands = sim_copy(t, a.pointer), results = sim_fresh(t, a.result_count);
  sim_append(t, &operands, SIM_SLOTS(a.predicate));
  sim_append(t, &operands, a.data);
  sim_emit_to(t, in, results, operands);
  return results;
}

// A compare-and-swap loop starts from a plain load, which is only a guess.
static bool is_first_guess(LLVMValueRef load) {
  LLVMUseRef use = LLVMGetFirstUse(load);
  if (!use || LLVMGetNextUse(use) || !LLVMIsAPHINode(LLVMGetUser(use))) return false;
  for (use = LLVMGetFirstUse(LLVMGetUser(use)); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAAtomicCmpXchgInst(user) && LLVMGetOperand(user, 0) == LLVMGetOperand(load, 0))
      return true;
  }
  return false;
}

static bool spans_blocks(LLVMValueRef atomic) {
  static const char *const scopes[] = {"", "device", "agent", "one-as", "agent-one-as"};
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(atomic));
  for (int i = 0; i < TK_COUNT(scopes); i++)
    if (LLVMGetAtomicSyncScopeID(atomic) ==
        LLVMGetSyncScopeID(context, scopes[i], strlen(scopes[i])))
      return true;
  return false;
}

sim_value sim_translate_access(sim_translator *t, LLVMValueRef op) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(op);
  bool stores = opcode == LLVMStore, is_atomic = LLVMIsAtomic(op);
  access a = {.type = opcode == LLVMLoad ? LLVMTypeOf(op) : sim_operand_type(op, !stores),
              .alignment = LLVMGetAlignment(op),
              .pointer = sim_operand_of(t, op, stores),
              .predicate = SIM_TRUE,
              .result_count = sim_slot_count(t, LLVMTypeOf(op))};
  a.is_narrow = is_atomic && !spans_blocks(op);
  if (opcode != LLVMLoad) a.data = sim_copy(t, sim_operand_of(t, op, !stores));
  if (opcode == LLVMLoad) {
    a.step = is_atomic || is_first_guess(op) ? sim_atomic_load : sim_load;
  } else if (stores) {
    a.step = is_atomic ? sim_atomic_store : sim_store;
  } else if (opcode == LLVMAtomicRMW) {
    a.step = sim_atomicrmw;
    sim_append(t, &a.data, SIM_SLOTS(sim_number(t, LLVMGetAtomicRMWBinOp(op))));
  } else {
    a.step = sim_cmpxchg;
    sim_append(t, &a.data, sim_operand_of(t, op, 2));
  }
  return emit_access(t, a);
}

// GPUs have no masked accesses, so LLVM too makes one for each element.
sim_value sim_translate_masked(sim_translator *t, LLVMValueRef call, bool stores) {
  sim_value pointers = sim_operand_of(t, call, stores), mask = sim_operand_of(t, call, 1 + stores);
  int data_operand = stores ? 0 : 2;
  sim_value data = sim_operand_of(t, call, data_operand), result = {0};
  LLVMTypeRef type = LLVMGetElementType(sim_operand_type(call, data_operand));
  LLVMAttributeRef align = LLVMGetCallSiteEnumAttribute(
      call, 1 + stores, LLVMGetEnumAttributeKindForName("align", strlen("align")));
  uint64_t claim = align ? LLVMGetEnumAttributeValue(align) : 1;
  TK_EACH (predicate, mask) {
    bool is_apart = pointers.count > 2;
    uint64_t offset = is_apart ? 0 : (uint64_t)predicate_at * LLVMABISizeOfType(t->layout, type);
    access a = {stores ? sim_store : sim_load,
                type,
                (claim | offset) & -(claim | offset),
                sim_copy(t, sim_part(pointers, is_apart ? predicate_at : 0, 2)),
                .predicate = predicate,
                .result_count = !stores};
    if (offset) TK_AT(a.pointer, 0) = add_scaled(t, TK_AT(a.pointer, 0), SIM_TRUE, SIM_I64, offset);
    if (stores) a.data = sim_part(data, predicate_at, 1);
    sim_value loaded = emit_access(t, a);
    if (!stores)
      TK_PUSH(&t->scratch, result,
              sim_emit(t, (sim_instruction){sim_select},
                       SIM_SLOTS(predicate, TK_AT(loaded, 0), TK_AT(data, predicate_at))));
  }
  return result;
}
