// Reads an image's record: its code, its kernels and its host programs.
#include "runtime/module/reader.h"
#include "runtime/types.h"
#include <inttypes.h>
#include <string.h>

static tk_status read_work(const tk_module *module, tk_span more, tk_kernel *kernel) {
  kernel->work.lines = kernel->work.flops = kernel->work.bytes = "";
  if (more.count < sizeof(tk_kernel_work)) return TK_OK;
  tk_status status = tk_check_span(module, more, 1, "work");
  if (status) return status;
  tk_kernel_work work;
  memcpy(&work, tk_span_start(module, more), sizeof work);
  status = tk_read_string(module, work.lines, "work", &kernel->work.lines);
  if (!status) status = tk_read_string(module, work.flops, "work", &kernel->work.flops);
  return status ? status : tk_read_string(module, work.bytes, "work", &kernel->work.bytes);
}

static tk_status read_kernel(const tk_module *module, const tk_image *image,
                             const tk_kernel_record *record, tk_kernel *kernel) {
  if (record->buffer_count + record->scalar_count > TK_MAX_KERNEL_ARGUMENTS)
    return tk_malformed("%d arguments are more than %d",
                        record->buffer_count + record->scalar_count, TK_MAX_KERNEL_ARGUMENTS);
  if (!record->block[0] || !record->block[1] || !record->block[2])
    return tk_malformed("the block is empty");
  kernel->record = record;
  tk_status status = tk_read_string(module, record->name, "name", &kernel->name);
  if (TK_HAS_GPUS && !status) status = tk_read_tensor_maps(module, image, kernel);
  return status ? status : read_work(module, record->more, kernel);
}

static tk_status read_kernels(tk_module *module, tk_span span, tk_image *image) {
  tk_status status = tk_check_span(module, span, sizeof(tk_kernel_record), "kernels");
  if (status) return status;
  const tk_kernel_record *records = tk_span_start(module, span);
  tk_kernel *kernels = tk_module_alloc(module, span.count, sizeof *kernels);
  if (!kernels) return tk_out_of_memory();
  for (size_t k = 0; k < span.count && !status; k++) {
    kernels[k].index = k;
    status = tk_annotate(read_kernel(module, image, &records[k], &kernels[k]), "kernel %zu", k);
  }
  image->kernels = kernels;
  image->kernel_count = span.count;
  return status;
}

static bool is_known(const tk_value_record *value) {
  DLDataType type = tk_type_of(value);
  if (value->is_tensor) return value->rank <= TK_MAX_RANK && tk_type_is_known(type);
  return value->rank == 0 && type.lanes == 1 &&
         (tk_type_is_known(type) || (type.code == kDLOpaqueHandle && type.bits == 64));
}

static tk_status read_callback(const tk_module *module, const tk_callback_record *record,
                               tk_callback_type *type) {
  tk_status status = tk_check_span(module, record->arguments, sizeof(tk_value_record), "arguments");
  if (status) return status;
  *type = (tk_callback_type){.arguments = tk_span_start(module, record->arguments),
                             .argument_count = record->arguments.count,
                             .result = tk_type_of(&record->result)};
  bool known = type->argument_count <= TK_MAX_CALLBACK_ARGUMENTS && !record->result.is_tensor &&
               (!type->result.bits || is_known(&record->result));
  for (size_t n = 0; n < type->argument_count; n++) known &= is_known(&type->arguments[n]);
  if (!known) return tk_malformed("its type is not one that tk.call can have");
  return tk_read_string(module, record->name, "name", &type->name);
}

static tk_status read_callbacks(tk_module *module, tk_span span, tk_program *program) {
  tk_status status = tk_check_span(module, span, sizeof(tk_callback_record), "callbacks");
  if (status) return status;
  const tk_callback_record *records = tk_span_start(module, span);
  tk_callback_type *types = tk_module_alloc(module, span.count, sizeof *types);
  if (!types) return tk_out_of_memory();
  for (size_t c = 0; c < span.count && !status; c++)
    status = tk_annotate(read_callback(module, &records[c], &types[c]), "callback %zu", c);
  program->callbacks = types;
  program->callback_count = span.count;
  return status;
}

static bool can_write(const tk_instruction *instruction) {
  uint16_t opcode = instruction->opcode;
  return opcode == TK_OP_LAUNCH || opcode == TK_OP_CALL || opcode == TK_OP_STATIC_STORE ||
         opcode == TK_OP_MISSING;
}

static bool can_refuse(const tk_instruction *instruction) {
  uint16_t opcode = instruction->opcode;
  return opcode == TK_OP_REQUIRE || opcode == TK_OP_ALLOC || opcode == TK_OP_DATA ||
         opcode == TK_OP_CALL || opcode == TK_OP_ONCE_BEGIN;
}

// A lazy image's launch may find its code missing, but does so before it writes.
static bool can_stop(const tk_instruction *instruction, bool is_lazy) {
  return can_refuse(instruction) || (is_lazy && can_write(instruction));
}

static bool is_jump(const tk_instruction *instruction) {
  return instruction->opcode == TK_OP_JUMP || instruction->opcode == TK_OP_JUMP_UNLESS;
}

// Walking backwards, `reach` becomes the earliest instruction that may run from there on.
static bool may_refuse_from(const tk_program *program, size_t reach, bool is_lazy) {
  for (size_t n = program->instruction_count; n-- > reach;) {
    const tk_instruction *instruction = &program->instructions[n];
    if (can_stop(instruction, is_lazy)) return true;
    if (is_jump(instruction) && (size_t)instruction->immediate < reach)
      reach = (size_t)instruction->immediate;
  }
  return false;
}

// A write in one branch does not come before the other, which the first one's end jumps over.
static bool may_refuse_after_launch(const tk_program *program, bool is_lazy) {
  size_t first_landing = SIZE_MAX, last_landing = 0;  // of the jumps that follow a write
  bool written = false;
  for (size_t n = 0; n < program->instruction_count; n++) {
    const tk_instruction *instruction = &program->instructions[n];
    written |= n >= first_landing && n <= last_landing;
    if (written && can_stop(instruction, is_lazy)) return true;
    if (can_write(instruction) && can_refuse(instruction)) return true;
    written |= can_write(instruction);
    if (!written || !is_jump(instruction)) continue;
    size_t landing = (size_t)instruction->immediate;
    if (landing <= n) return may_refuse_from(program, landing, is_lazy);
    if (landing < first_landing) first_landing = landing;
    if (landing > last_landing) last_landing = landing;
    written = instruction->opcode != TK_OP_JUMP;
  }
  return false;
}

static tk_status read_program(tk_module *module, const tk_program_record *record,
                              const tk_function *function, const tk_target *target,
                              const tk_setup *setups, int level, tk_program *program) {
  tk_status status = TK_OK;
  TK_TRY(tk_check_span(module, record->instructions, sizeof(tk_instruction), "instructions"));
  TK_TRY(tk_check_span(module, record->operands, sizeof(uint16_t), "operands"));
  *program = (tk_program){.instructions = tk_span_start(module, record->instructions),
                          .instruction_count = record->instructions.count,
                          .operands = tk_span_start(module, record->operands),
                          .operand_count = record->operands.count,
                          .message_count = record->messages.count,
                          .register_count = record->register_count,
                          .temporary_count = record->temporary_count};
  TK_TRY(tk_read_strings(module, record->messages, "messages", &program->messages));
  TK_TRY(read_callbacks(module, record->callbacks, program));
  TK_TRY(tk_verify_program(program, function, target, setups, level));
  program->may_refuse_after_launch =
      may_refuse_after_launch(program, target->form == TK_IMAGE_LAZY);
  for (size_t n = 0; n < program->instruction_count; n++)
    program->is_rehearsed_in_part |= program->instructions[n].opcode == TK_OP_REHEARSING;
done:
  return tk_annotate(status, "%s of %s", level < TK_SETUP_LEVELS ? "setup" : "program",
                     function->signature.name);
}

static tk_status read_kept(const tk_module *module, tk_span span, tk_setup *setup) {
  tk_status status = tk_check_span(module, span, sizeof *setup->kept, "kept buffers");
  if (status) return status;
  setup->kept = tk_span_start(module, span);
  setup->kept_count = span.count;
  uint64_t total = 0;
  for (size_t k = 0; k < span.count; k++) {
    total += (uint64_t)setup->kept[k];
    if (setup->kept[k] < 0 || total >> 56)
      return tk_malformed("the kept buffers are impossibly large");
  }
  return TK_OK;
}

static tk_status read_with_setups(tk_module *module, const tk_program_record *record,
                                  const tk_function *function, const tk_target *target,
                                  tk_program *program) {
  tk_status status = TK_OK;
  tk_program_extension more;
  tk_setup *setups = NULL;
  TK_TRY(tk_read_extension(module, record->more, &more, sizeof more));
  for (int level = 0; level < TK_SETUP_LEVELS; level++) {
    const tk_setup_record *own = &more.setups[level];
    if (!own->program.instructions.count) continue;
    if (!setups) setups = tk_module_alloc(module, TK_SETUP_LEVELS, sizeof *setups);
    if (!setups) return tk_out_of_memory();
    TK_TRY(read_kept(module, own->kept, &setups[level]));
    TK_TRY(read_program(module, &own->program, function, target, setups, level,
                        &setups[level].program));
    setups[level].program.is_rehearsed_in_part = true;  // not at all, so it checks as it launches
  }
  TK_TRY(read_program(module, record, function, target, setups, TK_SETUP_LEVELS, program));
  program->setups = setups;
done:
  return status;
}

static tk_status read_programs(tk_module *module, tk_span span, tk_target *target) {
  if (span.count != module->function_count)
    return tk_malformed("there are %u programs for %zu functions", span.count,
                        module->function_count);
  tk_status status = tk_check_span(module, span, sizeof(tk_program_record), "programs");
  if (status) return status;
  const tk_program_record *records = tk_span_start(module, span);
  tk_program *programs = tk_module_alloc(module, span.count, sizeof *programs);
  if (!programs) return tk_out_of_memory();
  for (size_t f = 0; f < span.count && !status; f++)
    status = read_with_setups(module, &records[f], &module->functions[f], target, &programs[f]);
  target->programs = programs;
  return status;
}

bool tk_is_text(const tk_image *image) {
  return strnlen(image->code, image->code_size) + 1 == image->code_size;
}

static tk_status check_form(const tk_image_record *record, const tk_image *image) {
  if (!TK_HAS_LAZY && record->form == TK_IMAGE_LAZY)
    return tk_fail(TK_UNAVAILABLE, "a lazy module needs libtkrt, not libtkrt-cpu");
  switch (record->form) {
  case TK_IMAGE_READY:
  case TK_IMAGE_LAZY:
    return record->kernels.count && !image->code_size
               ? tk_malformed("there are kernels but no code")
               : TK_OK;
  case TK_IMAGE_HOST_HALF: return image->code_size ? tk_malformed("a host half has code") : TK_OK;
  case TK_IMAGE_DEFERRED:
    return tk_is_text(image) ? TK_OK : tk_malformed("the deferred code is not text");
  default: return tk_malformed("unknown form %u", record->form);
  }
}

tk_status tk_read_target(tk_module *module, const tk_image_record *record, tk_target *target) {
  tk_status status = TK_OK;
  tk_image *image = &target->image;
  if (record->device_type < 1 || record->device_type > INT32_MAX)
    return tk_malformed("unknown device type %" PRId64, record->device_type);
  image->device_type = (int32_t)record->device_type;
  TK_TRY(tk_read_string(module, record->target, "target", &image->target));
  TK_TRY(tk_read_string(module, record->baseline, "baseline", &image->baseline));
  TK_TRY(tk_check_span(module, record->code, 1, "bytes of code"));
  image->code = tk_span_start(module, record->code);
  image->code_size = record->code.count;
  TK_TRY(check_form(record, image));
  target->form = (tk_image_form)record->form;
  target->options = record->form == TK_IMAGE_DEFERRED ? record->options : 0;
  target->nest_count = record->form == TK_IMAGE_LAZY ? record->options : 0;
  target->stamp = record->stamp;
  if (record->form == TK_IMAGE_DEFERRED) return TK_OK;
  TK_TRY(read_kernels(module, record->kernels, image));
  TK_TRY(read_programs(module, record->programs, target));
done:
  return status;
}
