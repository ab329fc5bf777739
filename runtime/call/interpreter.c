#include "runtime/call/interpreter.h"

#include "runtime/call/callbacks.h"
#include "runtime/call/overlap.h"
#include "runtime/call/resident.h"
#include "runtime/call/setup.h"
#include "runtime/device/device.h"
#include "runtime/device/temporary.h"
#include "runtime/module/export.h"
#include "runtime/module/lazy.h"
#include <inttypes.h>
#include <string.h>

// Larger frames come from the CPU's pool of temporaries.
enum { STACK_REGISTERS = 1024, STACK_TEMPORARIES = 128 };
enum { DEFAULT_WORKERS = 256 };

static size_t first_temporary(const tk_frame *f) {
  return f->arguments->function->signature.parameter_count;
}

static tk_temporary **temporary_slot(const tk_frame *f, uint16_t buffer) {
  return &f->temporaries[buffer - first_temporary(f)];
}

static tk_status not_allocated(uint16_t buffer) {
  return tk_malformed("the program uses buffer %u while it is not allocated", buffer);
}

static tk_status run_alloc(const tk_frame *f, const tk_instruction *alloc) {
  tk_temporary **slot = temporary_slot(f, alloc->to);
  int64_t count = f->registers[alloc->a], size;
  if (*slot) return tk_malformed("the program allocates buffer %u twice", alloc->to);
  if (count < 0) return tk_invalid("a temporary would have %" PRId64 " elements", count);
  if (__builtin_mul_overflow(count, alloc->immediate, &size))
    return tk_invalid("a temporary of %" PRId64 " elements of %" PRId64 " bytes overflows 64 bits",
                      count, alloc->immediate);
  tk_device *device = f->binding->device;
  tk_status status = f->mode == TK_SET_UP ? tk_temporary_create(device, size, slot)
                                          : tk_temporary_acquire(device, size, slot);
  if (TK_HAS_GPUS && !status && device->driver->begin_temporary && f->mode != TK_REHEARSE)
    status = device->driver->begin_temporary(device, &(*slot)->buffer);
  return status ? tk_annotate(status, "making a temporary") : TK_OK;
}

static void release(const tk_frame *f, TK_TAKE tk_temporary *temporary) {
  tk_device *device = f->binding->device;
  if (TK_HAS_GPUS && device->driver->end_temporary && temporary != &f->faults->lent)
    device->driver->end_temporary(device, &temporary->buffer);
  tk_temporary_release(device, temporary);
}

// No kernel runs in a rehearsal, so there the word is empty.
__attribute__((cold)) static tk_status lend_fault_word(const tk_frame *f) {
  tk_fault_claim *claim = f->faults;
  claim->lent = (tk_temporary){0};
  if (f->mode == TK_REHEARSE) return TK_OK;
  return tk_claim_fault_word(f->binding, f->program, f->arguments->function->signature.name, claim);
}

static tk_status run_data(const tk_frame *f, const tk_instruction *data) {
  tk_temporary **slot = temporary_slot(f, data->to);
  if (*slot) return tk_malformed("the program allocates buffer %u twice", data->to);
  if (data->opcode == TK_OP_DATA)
    return tk_find_resident(f->binding, data->a, f->mode == TK_SET_UP, slot);
  if (data->opcode == TK_OP_KEPT) {
    *slot = &f->arguments->kept[data->b]->buffers[data->a];
    return TK_OK;
  }
  *slot = &f->faults->lent;
  if (!tk_is_cpu(f->binding->device)) return lend_fault_word(f);
  **slot = (tk_temporary){{&f->faults->value, .high = sizeof f->faults->value}};
  return TK_OK;
}

static tk_status run_free(const tk_frame *f, uint16_t buffer) {
  tk_temporary **slot = temporary_slot(f, buffer);
  if (!*slot) return not_allocated(buffer);
  const tk_constant *constant = (*slot)->in_place;
  if (constant && f->mode == TK_SET_UP)
    tk_release_pages(&constant->owner->file, constant->bytes, constant->stored);
  release(f, *slot);
  *slot = NULL;
  return TK_OK;
}

tk_status tk_find_buffer(const tk_frame *f, uint16_t number, const tk_buffer **buffer) {
  if (number < first_temporary(f))
    *buffer = &f->arguments->values[number].view.buffer;
  else if (*temporary_slot(f, number))
    *buffer = &(*temporary_slot(f, number))->buffer;
  else
    return not_allocated(number);
  return TK_OK;
}

// Follows a wait for the current stream.
static tk_status take_faults(const tk_frame *f, TK_TAKE tk_status status) {
  tk_device *device = f->binding->device;
  if (status || !tk_has_fault_words(device)) return status;
  return tk_take_stream_faults(device, tk_stream_current(device), f->faults);
}

static tk_status run_read(const tk_frame *f, const tk_instruction *read) {
  const tk_buffer *whole;
  int64_t *word = &f->registers[read->to], most = sizeof *word;
  tk_status status = tk_find_buffer(f, read->a, &whole);
  *word = 0;
  if (status || f->mode == TK_REHEARSE || whole->high == 0) return status;
  tk_device *device = f->binding->device;
  tk_buffer first = {whole->handle, whole->offset, 0, whole->high < most ? whole->high : most};
  if (!tk_is_cpu(device)) return take_faults(f, device->driver->read(device, word, &first));
  memcpy(word, (char *)first.handle + first.offset, (size_t)first.high);
  return TK_OK;
}

static tk_status run_alignment(const tk_frame *f, const tk_instruction *instruction) {
  const tk_buffer *buffer;
  tk_status status = tk_find_buffer(f, instruction->a, &buffer);
  if (status) return status;
  uint64_t bits = tk_buffer_position(f->binding->device->driver, buffer) | TK_MAX_ALIGNMENT;
  f->registers[instruction->to] = (int64_t)(bits & -bits);
  return TK_OK;
}

static tk_status run_same(const tk_frame *f, const tk_instruction *instruction) {
  const tk_buffer *a, *b;
  tk_status status = tk_find_buffer(f, instruction->a, &a);
  if (!status) status = tk_find_buffer(f, instruction->b, &b);
  if (status) return status;
  const tk_driver *driver = f->binding->device->driver;
  f->registers[instruction->to] = (driver->handles_are_addresses || a->handle == b->handle) &&
                                  tk_buffer_position(driver, a) == tk_buffer_position(driver, b);
  return TK_OK;
}

static int64_t workers_of(const tk_device *device) {
  return device->workers > 0 ? device->workers : DEFAULT_WORKERS;
}

static tk_status submit(tk_device *device, bool wait) {
  if (tk_is_cpu(device)) return TK_OK;
  tk_status status = device->driver->submit ? device->driver->submit(device) : TK_OK;
  return status || !wait ? status : tk_stream_finish(device, tk_stream_current(device));
}

tk_status tk_finish_launches(tk_device *device, bool wait, tk_status status) {
  tk_status finished = submit(device, wait);
  if (!status && !finished && wait && tk_has_fault_words(device))
    return tk_take_stream_faults(device, tk_stream_current(device), NULL);
  if (!status) return finished;
  tk_status_free(finished);
  return status;
}

tk_status tk_flush_launches(const tk_frame *f, bool wait) {
  tk_status status = submit(f->binding->device, wait);
  return wait ? take_faults(f, status) : status;
}

// For work that counts as done for good. Another thread may have been the one to hear of its fault.
static tk_status confirm_launches(const tk_frame *f) {
  tk_status status = tk_flush_launches(f, true);
  return TK_HAS_GPUS && !status && f->faults->word ? tk_check_claim(f->faults) : status;
}

// Threads that go past a tk.once, on whatever stream, must find its work finished.
static tk_status run_once_end(const tk_frame *f, tk_static *once) {
  tk_status status = confirm_launches(f);
  if (!status) tk_once_end(once, f);
  return status;
}

// A call that updates static slots has them to itself from its first access, until it ends or comes
// to something that may wait for another call.
static void take_statics(const tk_frame *f) {
  if (f->program->updates_statics && f->mode == TK_PERFORM)
    tk_take_turn(&f->arguments->function->module->statics_turn, f->registers);
}

static void share_statics(const tk_frame *f) {
  if (f->program->updates_statics) tk_end_turn(f->registers);
}

// A graph would repeat the body at each launch, and cannot be waited for at the body's end.
static tk_status run_once_begin(const tk_frame *f, tk_static *once, int64_t *must_run) {
  tk_device *device = f->binding->device;
  tk_stream_identity stream = {0};
  if (!once->is_done) share_statics(f);
  tk_status status = tk_once_begin(once, f->mode == TK_PERFORM ? f : NULL, must_run);
  if (!status && *must_run) status = tk_identify_stream(device, tk_stream_current(device), &stream);
  if (status || !stream.capture) return status;
  return tk_invalid("a tk.once cannot be captured into a graph; call the function once before");
}

static tk_status run_static(const tk_frame *f, const tk_instruction *i) {
  tk_static *slot = &f->arguments->function->module->statics[i->immediate];
  int64_t *r = f->registers;
  bool performs = f->mode == TK_PERFORM;
  bool is_per_device = f->binding->holder->statics[i->immediate].is_per_device;
  tk_static *once = is_per_device ? &f->binding->onces[i->immediate] : slot;
  if (i->opcode == TK_OP_STATIC_LOAD || i->opcode == TK_OP_STATIC_STORE) take_statics(f);
  switch (i->opcode) {
  case TK_OP_STATIC_ADDRESS: r[i->to] = (intptr_t)&slot->word; return TK_OK;
  case TK_OP_STATIC_LOAD: r[i->to] = performs ? slot->word : 0; return TK_OK;
  case TK_OP_STATIC_STORE:
    if (performs) slot->word = r[i->a];
    return TK_OK;
  case TK_OP_ONCE_BEGIN: return run_once_begin(f, once, &r[i->to]);
  default: return performs ? run_once_end(f, once) : TK_OK;
  }
}

static tk_status dispatch(const tk_frame *f, const tk_launch *launch) {
  tk_device *device = f->binding->device;
  tk_status status = TK_OK;
  if (device->driver->check_launch && (f->mode == TK_REHEARSE || f->program->is_rehearsed_in_part))
    status = device->driver->check_launch(device, launch);
  if (!status && f->mode != TK_REHEARSE)
    status = device->launcher.launch
                 ? device->launcher.launch(device->launcher.user, device, launch)
                 : device->driver->launch(device, launch);
  if (status) return tk_annotate(status, "kernel %s", launch->kernel->name);
  uint32_t fault = f->faults->value;
  return fault ? tk_invalid("%s", tk_fault_message(f->program, fault)) : TK_OK;
}

static tk_status run_launch(const tk_frame *f, const tk_instruction *instruction) {
  const tk_kernel *kernel = &f->binding->target->image.kernels[instruction->a];
  const uint16_t *operands = f->program->operands + instruction->immediate;
  const int64_t *r = f->registers;
  size_t buffer_count = kernel->record->buffer_count, scalar_count = kernel->record->scalar_count;
  const tk_buffer *buffers[TK_MAX_KERNEL_ARGUMENTS];
  int64_t scalars[TK_MAX_KERNEL_ARGUMENTS];
  int64_t x = r[operands[TK_LAUNCH_GRID_X]], y = r[operands[TK_LAUNCH_GRID_Y]],
          z = r[operands[TK_LAUNCH_GRID_Z]], steps = r[operands[TK_LAUNCH_STEPS]];
  if (x <= 0 || y <= 0 || z <= 0) return TK_OK;
  tk_launch launch = {.code = f->binding->code,
                      .kernel = kernel,
                      .grid = {x, y, z},
                      .steps = steps > 0 ? steps : 0,
                      .buffers = buffers,
                      .scalars = scalars,
                      .arguments = f->arguments};
  if (TK_HAS_LAZY && !launch.code) {
    // A rehearsal only notes what is missing, so that it is all compiled at once.
    tk_status status =
        tk_find_supplied(f->binding, &launch, f->mode == TK_REHEARSE ? f->wanted : NULL);
    if (!launch.code) return status;
  }
  operands += TK_LAUNCH_ARGUMENTS;
  for (size_t n = 0; n < buffer_count; n++) {
    tk_status status = tk_find_buffer(f, operands[n], &buffers[n]);
    if (status) return status;
  }
  operands += buffer_count;
  for (size_t n = 0; n < scalar_count; n++) scalars[n] = r[operands[n]];
  return dispatch(f, &launch);
}

// Dividing the lowest integer by -1 would trap.
static int64_t divide(int64_t a, int64_t b) {
  if (b == -1) return (int64_t)-(uint64_t)a;
  return b ? a / b : 0;
}

static int64_t compute(uint16_t opcode, int64_t a, int64_t b) {
  uint64_t x = (uint64_t)a, y = (uint64_t)b;
  switch (opcode) {
  case TK_OP_ADD: return (int64_t)(x + y);
  case TK_OP_SUB: return (int64_t)(x - y);
  case TK_OP_MUL: return (int64_t)(x * y);
  case TK_OP_DIV: return divide(a, b);
  case TK_OP_DIV_UNSIGNED: return y ? (int64_t)(x / y) : 0;
  case TK_OP_REM: return b == 0 || b == -1 ? 0 : a % b;
  case TK_OP_REM_UNSIGNED: return y ? (int64_t)(x % y) : 0;
  case TK_OP_MIN: return a < b ? a : b;
  case TK_OP_MAX: return a > b ? a : b;
  case TK_OP_AND: return a & b;
  case TK_OP_OR: return a | b;
  case TK_OP_XOR: return a ^ b;
  case TK_OP_SHIFT_LEFT: return (int64_t)(x << (y & 63));
  case TK_OP_SHIFT_RIGHT: return a >> (y & 63);
  case TK_OP_SHIFT_RIGHT_UNSIGNED: return (int64_t)(x >> (y & 63));
  case TK_OP_EQUAL: return a == b;
  case TK_OP_LESS: return a < b;
  default: return x < y;
  }
}

tk_status tk_run_effect(const tk_frame *f, const tk_instruction *i) {
  const tk_arguments *arguments = f->arguments;
  int64_t *r = f->registers;
  switch (i->opcode) {
  case TK_OP_SCALAR: r[i->to] = arguments->values[i->a].scalar; return TK_OK;
  case TK_OP_EXTENT: r[i->to] = arguments->values[i->a].view.shape[i->b]; return TK_OK;
  case TK_OP_STRIDE: r[i->to] = arguments->values[i->a].view.strides[i->b]; return TK_OK;
  case TK_OP_REQUIRE: return r[i->a] ? TK_OK : tk_invalid("%s", f->program->messages[i->immediate]);
  case TK_OP_ALLOC: return run_alloc(f, i);
  case TK_OP_DATA:
  case TK_OP_KEPT:
  case TK_OP_FAULTS: return run_data(f, i);
  case TK_OP_FREE: return run_free(f, i->a);
  case TK_OP_LAUNCH: return run_launch(f, i);
  case TK_OP_READ: return run_read(f, i);
  case TK_OP_ALIGNMENT: return run_alignment(f, i);
  case TK_OP_SAME: return run_same(f, i);
  case TK_OP_WORKERS: r[i->to] = workers_of(f->binding->device); return TK_OK;
  case TK_OP_REHEARSING: r[i->to] = f->mode == TK_REHEARSE; return TK_OK;
  case TK_OP_CALL: share_statics(f); return tk_run_callback(f, i);
  case TK_OP_MISSING:
    return TK_HAS_LAZY ? tk_want(f->binding, (size_t)i->immediate, f->wanted) : TK_OK;
  default: return run_static(f, i);
  }
}

static tk_status execute(const tk_frame *f) {
  const tk_instruction *start = f->program->instructions, *next = start;
  int64_t *r = f->registers;
  memset(r, 0, f->program->register_count * sizeof *r);
  for (tk_status status = TK_OK;;) {
    const tk_instruction *i = next++;
    switch (i->opcode) {
    case TK_OP_RETURN: return TK_OK;
    case TK_OP_CONSTANT: r[i->to] = i->immediate; break;
    case TK_OP_MOVE: r[i->to] = r[i->a]; break;
    case TK_OP_ADD ... TK_OP_LESS_UNSIGNED: r[i->to] = compute(i->opcode, r[i->a], r[i->b]); break;
    case TK_OP_SELECT: r[i->to] = r[i->a] ? r[i->b] : r[i->immediate]; break;
    case TK_OP_JUMP: next = start + i->immediate; break;
    case TK_OP_JUMP_UNLESS: next = r[i->a] ? next : start + i->immediate; break;
    default:
      status = tk_run_effect(f, i);
      if (status) return status;
    }
  }
}

static tk_status run_frame(const tk_frame *f) {
  size_t temporary_count = f->program->temporary_count;
  for (size_t t = 0; t < temporary_count; t++) f->temporaries[t] = NULL;
  tk_host_program *native = f->program->native;
  tk_status status = native ? native(&tk_this_runtime, f, f->registers) : execute(f);
  if (TK_HAS_GPUS && !status && f->mode == TK_SET_UP) status = confirm_launches(f);
  share_statics(f);
  if (f->arguments->function->module->static_count) tk_once_end(NULL, f);
  for (size_t t = 0; t < temporary_count; t++)
    if (f->temporaries[t]) release(f, f->temporaries[t]);
  return status;
}

static tk_status run_large_frame(tk_frame f) {
  tk_status status = TK_OK;
  tk_device *host;
  tk_temporary *storage;
  size_t size = f.program->register_count * sizeof *f.registers +
                f.program->temporary_count * sizeof(tk_temporary *);
  TK_TRY(tk_device_find((DLDevice){kDLCPU, 0}, &host));
  TK_TRY(tk_temporary_acquire(host, (int64_t)size, &storage));
  f.registers = storage->buffer.handle;
  f.temporaries = (tk_temporary **)(f.registers + f.program->register_count);
  status = run_frame(&f);
  tk_temporary_release(host, storage);
done:
  return status;
}

tk_status tk_run_program(const tk_program *program, const tk_binding *binding,
                         const tk_arguments *arguments, tk_run_mode mode) {
  int64_t registers[STACK_REGISTERS];
  tk_temporary *temporaries[STACK_TEMPORARIES];
  tk_fault_claim faults;
  faults.value = 0;
  faults.word = NULL;
  bool *wanted = NULL;
  tk_frame f = {program, binding, arguments, mode, registers, temporaries, &faults, &wanted};
  bool fits =
      program->register_count <= STACK_REGISTERS && program->temporary_count <= STACK_TEMPORARIES;
  tk_status status = fits ? run_frame(&f) : run_large_frame(f);
  return TK_HAS_LAZY && wanted ? tk_supply_wanted(binding, wanted, status) : status;
}
