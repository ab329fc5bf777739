// The table that exports call, and the life of their modules.
#include "runtime/module/export.h"

#include "runtime/call/interpreter.h"
#include "runtime/locks.h"
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

// A program that links the runtime statically may also have libtkrt.so, so users form a list.
typedef struct {
  tk_export_user link;
  tk_module *module;
} user;

static atomic_bool is_exiting;

static void note_exit(void) { is_exiting = true; }

// Exports are also unloaded at exit, when other threads may be calling them and drivers be gone.
static void release(tk_export_user *link) {
  if (is_exiting) return;
  if (link->next) link->next->release(link->next);
  tk_module *module = ((user *)link)->module;
  module->belongs_to_export = false;
  tk_module_destroy(module);
  free(link);
}

tk_status tk_export_load(const tk_export *exported, tk_module **module) {
  *module = NULL;
  if (exported->version > TK_EXPORT_VERSION)
    return tk_malformed("export version %" PRIu64 " is newer than this runtime, which takes "
                        "version %d",
                        exported->version, TK_EXPORT_VERSION);
  tk_status status = tk_module_load_in_place(exported->module, exported->module_size, module);
  if (status || !exported->programs) return status;
  tk_host_program *const *native = exported->programs;
  for (size_t t = 0; t < (*module)->target_count; t++)
    for (size_t f = 0; f < (*module)->function_count && (*module)->targets[t].programs; f++)
      (*module)->targets[t].programs[f].native = *native++;
  return TK_OK;
}

static tk_module *module_among(const tk_export_user *link) {
  while (link && link->release != release) link = link->next;
  return link ? ((const user *)link)->module : NULL;
}

// Of threads that race, the first to join the list wins.
__attribute__((cold, noinline)) static tk_status add_user(tk_export *exported, tk_module **module) {
  static atomic_flag watches_exit = ATOMIC_FLAG_INIT;
  tk_delay_forks();
  if (!atomic_flag_test_and_set(&watches_exit)) atexit(note_exit);
  tk_allow_forks();
  user *own = calloc(1, sizeof *own);
  if (!own) return tk_out_of_memory();
  tk_status status = tk_export_load(exported, &own->module);
  if (!status) {
    own->link.release = release;
    own->module->belongs_to_export = true;
    while (!(*module = module_among(own->link.next)))
      if (__atomic_compare_exchange_n(&exported->users, &own->link.next, &own->link, false,
                                      __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        *module = own->module;
        return TK_OK;
      }
    own->module->belongs_to_export = false;
  }
  tk_module_destroy(own->module);
  free(own);
  return status;
}

tk_status tk_export_module(tk_export *exported, tk_module **module) {
  bool is_known = exported->version <= TK_EXPORT_VERSION;
  *module = is_known ? module_among(__atomic_load_n(&exported->users, __ATOMIC_ACQUIRE)) : NULL;
  return *module ? TK_OK : add_user(exported, module);
}

static tk_status call(tk_export *exported, size_t function, const tk_arg *args, size_t count) {
  tk_module *module;
  tk_status status = tk_export_module(exported, &module);
  return status ? status : tk_call(&module->functions[function], args, count);
}

static int64_t scalar(const tk_frame *frame, size_t parameter) {
  return frame->arguments->values[parameter].scalar;
}

static int64_t extent(const tk_frame *frame, size_t parameter, size_t dimension) {
  return frame->arguments->values[parameter].view.shape[dimension];
}

static int64_t stride(const tk_frame *frame, size_t parameter, size_t dimension) {
  return frame->arguments->values[parameter].view.strides[dimension];
}

static tk_status run(const tk_frame *frame, size_t instruction) {
  return tk_run_effect(frame, &frame->program->instructions[instruction]);
}

const tk_runtime tk_this_runtime = {
    .version = TK_RUNTIME_VERSION,
    .call = call,
    .scalar = scalar,
    .extent = extent,
    .stride = stride,
    .run = run,
    .status_code = tk_status_code,
    .status_message = tk_status_message,
    .status_free = tk_status_free,
    .call_from_tvm_ffi = tk_call_from_tvm_ffi,
};

const tk_runtime *tk_runtime_table(void) { return &tk_this_runtime; }
