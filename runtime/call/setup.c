#include "runtime/call/setup.h"

#include "runtime/call/interpreter.h"
#include "runtime/device/device.h"
#include <stdlib.h>

void tk_free_kept(tk_device *device, tk_kept *kept) {
  for (size_t b = 0; b < kept->block_count; b++) tk_temporary_release(device, kept->blocks[b]);
  free((void *)kept->blocks);
  free(kept->buffers);
  *kept = (tk_kept){0};
}

static int64_t padded(int64_t size) { return (int64_t)tk_padded_size((uint64_t)size); }

static tk_status add_block(tk_device *device, int64_t size, bool lasts, tk_kept *kept) {
  tk_temporary **block = &kept->blocks[kept->block_count];
  tk_status status =
      lasts ? tk_temporary_create(device, size, block) : tk_temporary_acquire(device, size, block);
  kept->block_count += !status;
  return status;
}

// The CPU takes one block for all. That is large enough for huge pages, where one layer's weights
// may not be, and it becomes resident only as it is written. Other devices limit a block's size.
static tk_status make_room(tk_device *device, const tk_setup *setup, bool lasts, tk_kept *kept) {
  tk_status status = TK_OK;
  bool is_joined = tk_is_cpu(device);
  kept->buffers = calloc(setup->kept_count + 1, sizeof *kept->buffers);
  kept->blocks = (tk_temporary **)calloc(setup->kept_count + 1, sizeof *kept->blocks);
  if (!kept->buffers || !kept->blocks) return tk_out_of_memory();
  int64_t total = 0;
  for (size_t k = 0; k < setup->kept_count; k++) total += padded(setup->kept[k]);
  if (is_joined) TK_TRY(add_block(device, total, lasts, kept));
  uint64_t offset = 0;
  for (size_t k = 0; k < setup->kept_count; k++) {
    if (!is_joined) TK_TRY(add_block(device, setup->kept[k], lasts, kept));
    void *handle = kept->blocks[kept->block_count - 1]->buffer.handle;
    kept->buffers[k].buffer = (tk_buffer){handle, offset, 0, setup->kept[k]};
    if (is_joined) offset += (uint64_t)padded(setup->kept[k]);
  }
done:
  return status;
}

static const tk_setup *setup_of(const tk_binding *binding, const tk_arguments *arguments,
                                int level) {
  const tk_setup *setups = binding->target->programs[arguments->function->index].setups;
  return setups && setups[level].program.instruction_count ? &setups[level] : NULL;
}

// Results that last may be read from any stream, so they must be finished.
static tk_status run(const tk_binding *binding, tk_arguments *arguments, int level, bool lasts,
                     tk_kept *kept) {
  const tk_setup *setup = setup_of(binding, arguments, level);
  arguments->kept[level] = kept;
  tk_status status = make_room(binding->device, setup, lasts, kept);
  if (!status)
    status = tk_run_program(&setup->program, binding, arguments, lasts ? TK_SET_UP : TK_PERFORM);
  status = tk_finish_launches(binding->device, lasts, status);
  if (!status && lasts && tk_is_cpu(binding->device))
    status = tk_check_file(arguments->function->module);
  return tk_annotate(status, "setting up");
}

// If it fails, the next call tries again.
static tk_status prepare(const tk_binding *binding, tk_arguments *arguments) {
  tk_preparation *preparation = &binding->preparations[arguments->function->index];
  int64_t must_run = 0;
  tk_status status = tk_once_begin(&preparation->once, &must_run, &must_run);
  if (!status && must_run) {
    tk_kept kept = {0};
    status = run(binding, arguments, TK_SETUP_DEVICE, true, &kept);
    if (status) tk_free_kept(binding->device, &kept);
    preparation->kept = kept;
    tk_once_end(status ? NULL : &preparation->once, &must_run);
  }
  arguments->kept[TK_SETUP_DEVICE] = &preparation->kept;
  return status;
}

// A graph does no work while it is captured, so one that comes first holds a setup of its own.
static tk_status set_up_device(const tk_binding *binding, tk_arguments *arguments, tk_kept *own) {
  tk_device *device = binding->device;
  tk_stream_identity stream = {0};
  tk_status status = TK_OK;
  if (!binding->preparations[arguments->function->index].once.is_done)
    status = tk_identify_stream(device, tk_stream_current(device), &stream);
  if (status) return status;
  return stream.capture ? run(binding, arguments, TK_SETUP_DEVICE, false, own)
                        : prepare(binding, arguments);
}

tk_status tk_set_up_call(const tk_binding *binding, tk_arguments *arguments,
                         tk_kept own[TK_SETUP_LEVELS]) {
  tk_status status = TK_OK;
  if (setup_of(binding, arguments, TK_SETUP_DEVICE))
    status = set_up_device(binding, arguments, &own[TK_SETUP_DEVICE]);
  if (status || arguments->kept[TK_SETUP_BOUND] || !setup_of(binding, arguments, TK_SETUP_BOUND))
    return status;
  return run(binding, arguments, TK_SETUP_BOUND, false, &own[TK_SETUP_BOUND]);
}

tk_status tk_set_up_bound(const tk_binding *binding, tk_arguments *arguments, tk_kept *kept) {
  if (!setup_of(binding, arguments, TK_SETUP_BOUND)) return TK_OK;
  tk_status status = tk_check_file(arguments->function->module);
  if (!status && setup_of(binding, arguments, TK_SETUP_DEVICE))
    status = prepare(binding, arguments);
  return status ? status : run(binding, arguments, TK_SETUP_BOUND, true, kept);
}
