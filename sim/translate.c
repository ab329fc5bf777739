// A kernel's blocks, in their order, with each phi as moves on the edges that lead to it.
#include "sim/translate.h"

#include "sim/wgmma.h"

#include <stdlib.h>

typedef struct {
  int instruction;
  LLVMBasicBlockRef block;
} jump;

typedef struct {
  sim_translator *t;
  tk_map starts;  // from a block to the number of its first instruction
  TK_LIST(jump) jumps;
} walk;

static LLVMValueRef incoming(LLVMValueRef phi, LLVMBasicBlockRef from) {
  unsigned n = 0;
  while (LLVMGetIncomingBlock(phi, n) != from) n++;
  return LLVMGetIncomingValue(phi, n);
}

static bool mentions(sim_value value, sim_slot slot) {
  TK_EACH (item, value)
    if (item == slot) return true;
  return false;
}

static void take_edge(walk *w, LLVMBasicBlockRef to) {
  sim_translator *t = w->t;
  LLVMBasicBlockRef from = LLVMGetInstructionParent(t->current);
  sim_value phis = {0}, sources = {0};
  for (LLVMValueRef op = LLVMGetFirstInstruction(to); LLVMIsAPHINode(op);
       op = LLVMGetNextInstruction(op)) {
    sim_append(t, &phis, sim_value_of(t, op));
    sim_append(t, &sources, sim_value_of(t, incoming(op, from)));
  }
  if (t->kernel->problem) return;
  // All phis take their values at once.
  TK_EACH (source, sources)
    if (source != TK_AT(phis, source_at) && mentions(phis, source))
      sources.items[source_at] = sim_emit(t, (sim_instruction){sim_move}, SIM_SLOTS(source));
  TK_EACH (phi, phis)
    if (phi != TK_AT(sources, phi_at))
      sim_emit_to(t, (sim_instruction){sim_move}, SIM_SLOTS(phi), sim_part(sources, phi_at, 1));
  TK_PUSH(&t->scratch, w->jumps, (jump){t->kernel->code.count, to});
  sim_emit_to(t, (sim_instruction){sim_jump}, (sim_value){0}, (sim_value){0});
}

// The code that follows is for the lanes without the condition.
static void take_edge_if(walk *w, sim_slot condition, LLVMBasicBlockRef to) {
  sim_translator *t = w->t;
  int branch = t->kernel->code.count;
  sim_emit_to(t, (sim_instruction){sim_branch, .targets = {(uint32_t)branch + 1}}, (sim_value){0},
              SIM_SLOTS(condition));
  if (LLVMIsAPHINode(LLVMGetFirstInstruction(to)))
    take_edge(w, to);
  else
    TK_PUSH(&t->scratch, w->jumps, (jump){branch, to});
  TK_AT(t->kernel->code, branch).targets[1] = (uint32_t)t->kernel->code.count;
}

static void translate_branch(walk *w, LLVMValueRef branch) {
  sim_translator *t = w->t;
  unsigned ways = LLVMGetNumSuccessors(branch);
  bool is_switch = LLVMIsASwitchInst(branch);
  sim_value value = ways > 1 ? sim_operand_of(t, branch, 0) : (sim_value){0};
  if (t->kernel->problem) return;
  for (unsigned way = 1; way < ways; way++) {
    sim_slot condition = TK_AT(value, 0);
    if (is_switch) {
      uint64_t label = LLVMConstIntGetZExtValue(LLVMGetSwitchCaseValue(branch, way));
      condition =
          sim_emit(t, (sim_instruction){sim_eq}, SIM_SLOTS(condition, sim_number(t, label)));
    }
    take_edge_if(w, condition, LLVMGetSuccessor(branch, is_switch ? way : 0));
  }
  take_edge(w, LLVMGetSuccessor(branch, is_switch ? 0 : ways - 1));
}

// Refusing the operands first leaves each instruction's translation with values that it can index.
static bool has_known_types(sim_translator *t, LLVMValueRef op) {
  int count = LLVMIsACallInst(op) ? (int)LLVMGetNumArgOperands(op) : LLVMGetNumOperands(op);
  sim_slot_count(t, LLVMTypeOf(op));
  for (int n = 0; n < count; n++)
    if (LLVMIsAConstant(LLVMGetOperand(op, (unsigned)n)))
      sim_operand_of(t, op, n);
    else
      sim_slot_count(t, sim_operand_type(op, n));
  return !t->kernel->problem;
}

static void translate_instruction(walk *w, LLVMValueRef op) {
  sim_translator *t = w->t;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(op);
  t->current = op;
  t->kernel->has_lines |= LLVMGetDebugLocLine(op) > 0;
  if (opcode == LLVMPHI || (sim_is_wide(op) && (LLVMIsABinaryOperator(op) || LLVMIsACastInst(op))))
    return;
  if (opcode == LLVMTrunc && sim_is_wide(LLVMGetOperand(op, 0))) {
    sim_define(t, op, sim_translate_wide_product(t, op));
    return;
  }
  if (!has_known_types(t, op)) return;
  if (opcode == LLVMBr || opcode == LLVMSwitch)
    translate_branch(w, op);
  else if (opcode == LLVMRet || opcode == LLVMUnreachable)
    sim_emit_to(t, (sim_instruction){opcode == LLVMRet ? sim_return : sim_trap}, (sim_value){0},
                (sim_value){0});
  else
    sim_define(t, op, sim_translate_operation(t, op, opcode));
}

static void translate_body(sim_translator *t, LLVMValueRef function) {
  walk w = {t};
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block)) {
    uint32_t *start = TK_NEW(&t->scratch, uint32_t, 1);
    *start = (uint32_t)t->kernel->code.count;
    tk_map_put(&t->scratch, &w.starts, block, start);
    for (LLVMValueRef op = LLVMGetFirstInstruction(block); op; op = LLVMGetNextInstruction(op)) {
      translate_instruction(&w, op);
      if (t->kernel->code.count >> SIM_INSTRUCTION_BITS) sim_refuse(t, "so long a kernel");
      if (t->kernel->problem) return;
    }
  }
  TK_EACH (pending, w.jumps)
    TK_AT(t->kernel->code, pending.instruction).targets[0] =
        *(uint32_t *)tk_map_get(&w.starts, pending.block);
  if (t->kernel->wgmma_count) sim_guard_registers(t->lasting, t->kernel);
  if (t->kernel->code.count >> SIM_INSTRUCTION_BITS) sim_refuse(t, "so long a kernel");
  sim_place_dynamic(t);
  sim_note_accesses(t->kernel);
  sim_share_slots(t->kernel);
}

// Reads a list such as "256,1,1" or "1,256" from an attribute.
static uint64_t block_promise(sim_translator *t, const char *key, bool is_range) {
  const char *value = sim_kernel_attribute(t, key);
  if (!value[0]) return 0;
  uint64_t threads = 1;
  char *next = tk_format(&t->scratch, ",%s", value);
  while (*next == ',') threads = (is_range ? 1 : threads) * strtoull(next + 1, &next, 10);
  return threads;
}

sim_kernel sim_translate(tk_arena *arena, LLVMValueRef function, const sim_chip *chip) {
  sim_kernel kernel = {{tk_format(arena, "%s", sim_name(function))}, chip};
  sim_translator t = {&kernel, arena,
                      .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)),
                      .function = function};
  sim_number(&t, 1);  // SIM_TRUE
  kernel.max_threads = chip->is_amd ? block_promise(&t, "amdgpu-flat-work-group-size", true)
                                    : block_promise(&t, "nvvm.maxntid", false);
  if (!kernel.max_threads) kernel.max_threads = block_promise(&t, "nvvm.reqntid", false);
  kernel.min_blocks = block_promise(&t, "nvvm.minctasm", false);
  kernel.max_registers = block_promise(&t, "nvvm.maxnreg", false);
  sim_declare_parameters(&t, function);
  if (!kernel.problem) translate_body(&t, function);
  tk_arena_free(&t.scratch);
  return kernel;
}
