// Verifies host bytecode, so that the interpreter can index with whatever an instruction holds.
#include "runtime/module/reader.h"
#include <inttypes.h>

enum { MAX_INDEXED = UINT16_MAX + 1 };  // instructions name registers and buffers in 16 bits

typedef struct {
  tk_program *program;
  const tk_signature *signature;
  const tk_target *target;
  const tk_module *module;
  const tk_setup *setups;
  int level;
  bool *uses;  // for each parameter; and then for each temporary, whether it is state
  const tk_instruction *current, *last_write;  // the latter may write a parameter or state
  int once_depth;
  bool has_launched;  // a kernel or a callback
  tk_status status;   // the first fault found
} verifier;

static bool require(verifier *v, bool exists, const char *what, int64_t index) {
  if (!exists && !v->status) v->status = tk_malformed("there is no %s %" PRId64, what, index);
  return exists;
}

static bool require_index(verifier *v, int64_t index, size_t count, const char *what) {
  return require(v, (uint64_t)index < count, what, index);
}

static void require_register(verifier *v, int64_t index) {
  require_index(v, index, v->program->register_count, "register");
}

static bool require_parameter(verifier *v, uint16_t index, bool is_tensor) {
  bool exists = index < v->signature->parameter_count &&
                v->signature->parameters[index].is_tensor == is_tensor &&
                (v->level == TK_SETUP_LEVELS ||
                 (v->level == TK_SETUP_BOUND && v->signature->parameters[index].is_bound));
  return require(v, exists, is_tensor ? "tensor parameter" : "scalar parameter", index);
}

static bool require_temporary(verifier *v, uint16_t buffer) {
  size_t first = v->signature->parameter_count;
  return require(v, buffer >= first && buffer - first < v->program->temporary_count,
                 "temporary buffer", buffer);
}

static void require_buffer(verifier *v, uint16_t buffer) {
  if (buffer >= v->signature->parameter_count) {
    if (require_temporary(v, buffer) && v->uses[buffer]) v->last_write = v->current;
  } else if (require_parameter(v, buffer, true)) {
    v->uses[buffer] = true;
    if (v->signature->parameters[buffer].access & TK_ACCESS_WRITE) v->last_write = v->current;
  }
}

static void verify_data(verifier *v, const tk_instruction *data) {
  require_temporary(v, data->to);
  if (v->status) return;
  if (v->module->version == 1)
    v->status = tk_check_span(v->module, tk_data_span(data), 1, "bytes of a constant");
  else if (require_index(v, data->a, v->module->constant_count, "constant") &&
           v->module->constants[data->a].is_state)
    v->uses[data->to] = v->program->uses_state = true;
}

// What a tk.once writes on one device is not written on another.
static void verify_static(verifier *v, const tk_instruction *instruction) {
  int64_t slot = instruction->immediate;
  v->once_depth +=
      (instruction->opcode == TK_OP_ONCE_BEGIN) - (instruction->opcode == TK_OP_ONCE_END);
  v->program->updates_statics |= instruction->opcode == TK_OP_STATIC_STORE && v->once_depth <= 0;
  if (!require_index(v, slot, v->module->static_count, "static slot") ||
      instruction->opcode != TK_OP_ONCE_END)
    return;
  const tk_instruction *at = instruction;
  while (at > v->program->instructions && (at->opcode != TK_OP_ONCE_BEGIN || at->immediate != slot))
    at--;
  if (v->last_write && v->last_write > at) v->module->statics[slot].is_per_device = true;
}

static void verify_kept(verifier *v, const tk_instruction *kept) {
  require_temporary(v, kept->to);
  if (require(v, v->setups && kept->b < TK_SETUP_LEVELS && kept->b <= v->level, "setup", kept->b))
    require_index(v, kept->a, v->setups[kept->b].kept_count, "kept buffer");
}

static void verify_faults(verifier *v, const tk_instruction *faults) {
  require(v, v->module->version > 1, "opcode", faults->opcode);
  require_temporary(v, faults->to);
  if (require_index(v, faults->immediate, v->program->message_count, "message"))
    require_index(v, faults->immediate + (faults->b ? faults->b - 1 : 0), v->program->message_count,
                  "message");
  if (!v->status && (v->program->faults || v->has_launched))
    v->status = tk_malformed("a fault word must come once, ahead of all launches and callbacks");
  v->program->faults = faults;
}

static void verify_free(verifier *v, uint16_t buffer) {
  require_temporary(v, buffer);
  if (!v->status && v->program->faults && v->program->faults->to == buffer)
    v->status = tk_malformed("the fault word cannot be freed");
}

static void verify_launch(verifier *v, const tk_instruction *launch) {
  if (!require_index(v, launch->a, v->target->image.kernel_count, "kernel")) return;
  const tk_kernel_record *kernel = v->target->image.kernels[launch->a].record;
  int scalars_start = TK_LAUNCH_ARGUMENTS + kernel->buffer_count;
  int count = scalars_start + kernel->scalar_count;
  if (!require_index(v, launch->immediate, v->program->operand_count, "operand") ||
      !require_index(v, launch->immediate + count - 1, v->program->operand_count, "operand"))
    return;
  const uint16_t *operands = v->program->operands + launch->immediate;
  for (int n = 0; n < count; n++) {
    if (n >= TK_LAUNCH_ARGUMENTS && n < scalars_start)
      require_buffer(v, operands[n]);
    else
      require_register(v, operands[n]);
  }
}

static uint16_t take_operand(verifier *v, int64_t *next) {
  return require_index(v, *next, v->program->operand_count, "operand")
             ? v->program->operands[(*next)++]
             : 0;
}

static void verify_call(verifier *v, const tk_instruction *call) {
  if (!require_index(v, call->a, v->program->callback_count, "callback")) return;
  const tk_callback_type *type = &v->program->callbacks[call->a];
  int64_t next = call->immediate;
  require_index(v, next, v->program->operand_count + 1, "operand");
  for (size_t n = 0; n < type->argument_count; n++) {
    if (type->arguments[n].is_tensor) require_buffer(v, take_operand(v, &next));
    for (int k = 0; k <= 2 * type->arguments[n].rank; k++)
      require_register(v, take_operand(v, &next));
  }
}

static void verify_registers(verifier *v, const tk_instruction *instruction) {
  uint16_t opcode = instruction->opcode;
  if (opcode >= TK_OP_CONSTANT && opcode <= TK_OP_SELECT) require_register(v, instruction->to);
  if (opcode >= TK_OP_MOVE && opcode <= TK_OP_ALLOC && opcode != TK_OP_JUMP)
    require_register(v, instruction->a);
  if (opcode >= TK_OP_ADD && opcode <= TK_OP_SELECT) require_register(v, instruction->b);
  if (opcode == TK_OP_STATIC_STORE) require_register(v, instruction->a);
  if ((opcode >= TK_OP_READ && opcode <= TK_OP_STATIC_LOAD) || opcode == TK_OP_ONCE_BEGIN ||
      opcode == TK_OP_SAME)
    require_register(v, instruction->to);
  if (opcode == TK_OP_SELECT) require_register(v, instruction->immediate);
}

static void verify_instruction(verifier *v, const tk_instruction *instruction) {
  int64_t immediate = instruction->immediate;
  verify_registers(v, instruction);
  switch (instruction->opcode) {
  case TK_OP_SCALAR: require_parameter(v, instruction->a, false); break;
  case TK_OP_EXTENT:
  case TK_OP_STRIDE:
    if (require_parameter(v, instruction->a, true))
      require_index(v, instruction->b, v->signature->parameters[instruction->a].rank, "dimension");
    break;
  case TK_OP_JUMP:
  case TK_OP_JUMP_UNLESS:
    require_index(v, immediate, v->program->instruction_count, "instruction");
    break;
  case TK_OP_REQUIRE: require_index(v, immediate, v->program->message_count, "message"); break;
  case TK_OP_ALLOC:
    require_temporary(v, instruction->to);
    require(v, immediate > 0, "element of size", immediate);
    break;
  case TK_OP_DATA: verify_data(v, instruction); break;
  case TK_OP_KEPT: verify_kept(v, instruction); break;
  case TK_OP_FAULTS: verify_faults(v, instruction); break;
  case TK_OP_FREE: verify_free(v, instruction->a); break;
  case TK_OP_READ: require_temporary(v, instruction->a); break;
  case TK_OP_ALIGNMENT: require_buffer(v, instruction->a); break;
  case TK_OP_SAME:
    require_buffer(v, instruction->a);
    require_buffer(v, instruction->b);
    break;
  case TK_OP_CALL: verify_call(v, instruction); break;
  case TK_OP_STATIC_ADDRESS ... TK_OP_ONCE_END: verify_static(v, instruction); break;
  case TK_OP_MISSING: require_index(v, immediate, v->target->nest_count, "nest"); break;
  case TK_OP_LAUNCH: verify_launch(v, instruction); break;
  default: require_index(v, instruction->opcode, TK_OP_COUNT, "opcode"); break;
  }
  v->has_launched |= instruction->opcode == TK_OP_LAUNCH || instruction->opcode == TK_OP_CALL;
}

tk_status tk_verify_program(tk_program *program, const tk_function *function,
                            const tk_target *target, const tk_setup *setups, int level) {
  size_t count = program->instruction_count;
  if (program->register_count > MAX_INDEXED || program->temporary_count > MAX_INDEXED)
    return tk_malformed("there are more than %d registers or temporaries", MAX_INDEXED);
  if (count == 0 || program->instructions[count - 1].opcode != TK_OP_RETURN)
    return tk_malformed("the last instruction is not a return");
  bool *uses =
      tk_module_alloc(function->module,
                      function->signature.parameter_count + program->temporary_count, sizeof *uses);
  if (!uses) return tk_out_of_memory();
  program->uses = uses;
  verifier v = {program, &function->signature, target, function->module, setups, level, uses};
  for (size_t n = 0; n < count; n++) {
    v.current = &program->instructions[n];
    verify_instruction(&v, v.current);
    if (v.status) return tk_annotate(v.status, "instruction %zu", n);
  }
  return TK_OK;
}
