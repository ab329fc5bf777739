// Types, slots and constants, and the writing of instructions.
#include "sim/memory.h"
#include "sim/translate.h"

static const char *place_of(sim_translator *t) {
  unsigned length, line = t->current ? LLVMGetDebugLocLine(t->current) : 0;
  if (!line) return NULL;
  const char *text = LLVMGetDebugLocDirectory(t->current, &length);
  const char *folder = length ? tk_format(&t->scratch, "%.*s/", (int)length, text) : "";
  text = LLVMGetDebugLocFilename(t->current, &length);
  return tk_format(t->lasting, "%s%.*s:%u:%u", folder, (int)length, text ? text : "", line,
                   LLVMGetDebugLocColumn(t->current));
}

const char *sim_kernel_attribute(sim_translator *t, const char *key) {
  LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(
      t->function, LLVMAttributeFunctionIndex, key, (unsigned)strlen(key));
  unsigned length = 0;
  const char *value = attribute ? LLVMGetStringAttributeValue(attribute, &length) : NULL;
  return length ? tk_format(&t->scratch, "%.*s", (int)length, value) : "";
}

sim_value sim_refuse(sim_translator *t, const char *format, ...) {
  if (t->kernel->problem) return (sim_value){0};
  va_list arguments;
  va_start(arguments, format);
  const char *what = tk_vformat(&t->scratch, format, arguments), *place = place_of(t);
  va_end(arguments);
  t->kernel->problem = tk_format(t->lasting, "the simulator cannot run %s%s%s", what,
                                 place ? " at " : "", place ? place : "");
  return (sim_value){0};
}

static sim_value refuse_printed(sim_translator *t, const char *kind, TK_TAKE char *text) {
  sim_refuse(t, "the %s '%s'", kind, text);
  LLVMDisposeMessage(text);
  return (sim_value){0};
}

// --- Types ---------------------------------------------------------------------------------------

sim_type sim_type_of(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMVectorTypeKind: return sim_type_of(LLVMGetElementType(type));
  case LLVMHalfTypeKind: return (sim_type){16, 10};
  case LLVMBFloatTypeKind: return (sim_type){16, 7};
  case LLVMFloatTypeKind: return (sim_type){32, 23};
  case LLVMDoubleTypeKind: return SIM_F64;
  case LLVMPointerTypeKind: return SIM_I64;
  case LLVMIntegerTypeKind:
    return (sim_type){LLVMGetIntTypeWidth(type) <= 64 ? (uint8_t)LLVMGetIntTypeWidth(type) : 0};
  default: return (sim_type){0};
  }
}

static bool has_elements(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind == LLVMVectorTypeKind || kind == LLVMArrayTypeKind || kind == LLVMStructTypeKind;
}

int sim_element_count(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMVectorTypeKind: return (int)LLVMGetVectorSize(type);
  case LLVMArrayTypeKind: return (int)LLVMGetArrayLength2(type);
  case LLVMStructTypeKind: return (int)LLVMCountStructElementTypes(type);
  default: return 1;
  }
}

int sim_slot_count(sim_translator *t, LLVMTypeRef type) {
  int count = 0;
  switch (LLVMGetTypeKind(type)) {
  case LLVMVoidTypeKind:
  case LLVMLabelTypeKind: return 0;
  case LLVMPointerTypeKind: return 2;
  case LLVMVectorTypeKind:
  case LLVMArrayTypeKind:
    return sim_element_count(type) * sim_slot_count(t, LLVMGetElementType(type));
  case LLVMStructTypeKind:
    for (int n = 0; n < sim_element_count(type); n++)
      count += sim_slot_count(t, LLVMStructGetTypeAtIndex(type, (unsigned)n));
    return count;
  default:
    if (!sim_type_of(type).bits) refuse_printed(t, "type", LLVMPrintTypeToString(type));
    return 1;
  }
}

// --- Slots ---------------------------------------------------------------------------------------

sim_value sim_fresh(sim_translator *t, int count) {
  sim_value value = {TK_NEW(&t->scratch, sim_slot, count), count, count};
  for (int i = 0; i < count; i++) value.items[i] = t->kernel->slot_count++;
  return value;
}

sim_slot sim_number(sim_translator *t, uint64_t value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the map's keys are pointers, and never null
  const void *key = value == UINT64_MAX - 1 ? NULL : (const void *)(uintptr_t)(value + 2);
  sim_slot *slot = key ? tk_map_get(&t->constants, key) : NULL;
  if (slot) return *slot;
  slot = sim_fresh(t, 1).items;
  if (key) tk_map_put(&t->scratch, &t->constants, key, slot);
  TK_PUSH(t->lasting, t->kernel->constants, (sim_constant){*slot, value});
  return *slot;
}

void sim_append(sim_translator *t, sim_value *to, sim_value more) {
  TK_EACH (slot, more) TK_PUSH(&t->scratch, *to, slot);
}

sim_value sim_copy(sim_translator *t, sim_value value) {
  sim_value copy = {0};
  sim_append(t, &copy, value);
  return copy;
}

// A pointer's second slot is then SIM_ANY_STORAGE.
static void append_filled(sim_translator *t, sim_value *to, LLVMTypeRef type, uint64_t bits) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  bool is_struct = kind == LLVMStructTypeKind;
  if (has_elements(type))
    for (int n = 0; n < sim_element_count(type); n++)
      append_filled(
          t, to, is_struct ? LLVMStructGetTypeAtIndex(type, (unsigned)n) : LLVMGetElementType(type),
          bits);
  else
    sim_append(t, to, SIM_SLOTS(sim_number(t, bits & sim_mask(sim_type_of(type).bits))));
  if (kind == LLVMPointerTypeKind) sim_append(t, to, SIM_SLOTS(sim_number(t, SIM_ANY_STORAGE)));
}

static uint64_t scalar_bits(LLVMValueRef constant) {
  if (LLVMIsAConstantFP(constant)) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    LLVMTypeRef bits = LLVMIntTypeInContext(LLVMGetTypeContext(type), sim_type_of(type).bits);
    constant = LLVMConstBitCast(constant, bits);
  }
  return LLVMConstIntGetZExtValue(constant);
}

static sim_value translate_constant(sim_translator *t, LLVMValueRef constant) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  sim_value value = {0};
  if (LLVMIsAGlobalVariable(constant)) return sim_declare_global(t, constant);
  if (LLVMIsUndef(constant) || LLVMIsNull(constant))
    append_filled(t, &value, type, LLVMIsUndef(constant) ? SIM_GARBAGE * (UINT64_MAX / 255) : 0);
  else if (has_elements(type))
    for (int n = 0; n < sim_element_count(type); n++)
      sim_append(t, &value, sim_value_of(t, LLVMGetAggregateElement(constant, (unsigned)n)));
  else if (LLVMIsAConstantInt(constant) || LLVMIsAConstantFP(constant))
    sim_append(t, &value, SIM_SLOTS(sim_number(t, scalar_bits(constant))));
  else
    refuse_printed(t, "constant", LLVMPrintValueToString(constant));
  return value;
}

static void remember(sim_translator *t, LLVMValueRef value, sim_value slots) {
  sim_value *kept = TK_NEW(&t->scratch, sim_value, 1);
  *kept = sim_copy(t, slots);
  tk_map_put(&t->scratch, &t->values, value, kept);
}

// A phi, and whatever else is used above its definition, gets slots of its own now. A constant
// expression is computed at each use.
sim_value sim_value_of(sim_translator *t, LLVMValueRef value) {
  const sim_value *known = tk_map_get(&t->values, value);
  if (known) return *known;
  int count = sim_slot_count(t, LLVMTypeOf(value)), before = t->kernel->code.count;
  sim_value slots = {0};
  if (!t->kernel->problem && LLVMIsAConstantExpr(value))
    slots = sim_translate_operation(t, value, LLVMGetConstOpcode(value));
  else if (!t->kernel->problem && LLVMIsAConstant(value))
    slots = translate_constant(t, value);
  if (slots.count != count) slots = sim_fresh(t, count);
  if (t->kernel->code.count == before) remember(t, value, slots);
  return slots;
}

void sim_define(sim_translator *t, LLVMValueRef value, sim_value slots) {
  const sim_value *early = tk_map_get(&t->values, value);
  if (!early) remember(t, value, slots);
  for (int i = 0; early && i < slots.count; i++)
    sim_emit_to(t, (sim_instruction){sim_move}, sim_part(*early, i, 1), sim_part(slots, i, 1));
}

// --- Instructions --------------------------------------------------------------------------------

void sim_emit_to(sim_translator *t, sim_instruction in, sim_value results, sim_value operands) {
  if (t->placed != t->current) t->place = place_of(t);
  t->placed = t->current;
  in.place = t->place;
  in.result_count = results.count;
  in.operand_count = operands.count;
  in.slots = TK_NEW(t->lasting, sim_slot, results.count + operands.count);
  TK_EACH (result, results) in.slots[result_at] = result;
  TK_EACH (operand, operands) in.slots[results.count + operand_at] = operand;
  TK_PUSH(t->lasting, t->kernel->code, in);
}

sim_slot sim_emit(sim_translator *t, sim_instruction in, sim_value operands) {
  sim_slot result = t->kernel->slot_count++;
  sim_emit_to(t, in, SIM_SLOTS(result), operands);
  return result;
}

// An operand of one slot serves for every element.
sim_value sim_emit_each(sim_translator *t, sim_instruction in, const sim_value *operands,
                        int count) {
  sim_value results = {0}, row = {TK_NEW(&t->scratch, sim_slot, count), count};
  int elements = 0;
  for (int n = 0; n < count; n++)
    elements = operands[n].count > elements ? operands[n].count : elements;
  for (int i = 0; i < elements; i++) {
    for (int n = 0; n < count; n++)
      row.items[n] = TK_AT(operands[n], operands[n].count > 1 ? i : 0);
    TK_PUSH(&t->scratch, results, sim_emit(t, in, row));
  }
  return results;
}
