// Modules, their functions, and launches. Handles stay allocated, so that a stale one is noticed.
#include "test/doubles/engine.h"
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNASKED_SHARED_BYTES = 48 * 1024, MISALIGNED_ADDRESS = 716 };

static module *modules;

// Neither vendor is told the size. A cubin ends in its program headers.
size_t elf_size(const void *code) {
  Elf64_Ehdr header;
  memcpy(&header, code, sizeof header);
  size_t sections = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
  size_t segments = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
  return sections > segments ? sections : segments;
}

int module_load(module **loaded, const void *code, size_t size, const char *chip, bool can_run) {
  int error = check_unsafe_call();
  if (error) return error;
  module *m = allocate_zeroed(sizeof *m);
  *m = (module){.device = current_device, .code = allocate_zeroed(size + 1), .size = size};
  memcpy(m->code, code, size);
  tk_status status = can_run ? tk_sim_load(m->code, size, &m->program) : TK_OK;
  if (status) breach("the simulator cannot load the code: %s", tk_status_message(status));
  snprintf(machine.state.code_chip, sizeof machine.state.code_chip, "%s", chip);
  machine.state.modules++;
  m->next = modules;
  *loaded = modules = m;
  return 0;
}

static int check_module(const module *m) {
  const module *known = modules;
  while (known && known != m) known = known->next;
  return known && m->code && m->device == current_device ? 0 : INVALID_HANDLE;
}

int module_unload(module *m) {
  int error = check_module(m);
  if (error) return error;
  if (m->queued_launches) breach("unloading a module whose kernels have not finished");
  if (m->program) tk_sim_unload(m->program);
  free(m->code);
  m->code = NULL;
  machine.state.modules--;
  return 0;
}

int module_find(function **found, module *m, const char *name,
                int (*max_threads)(const module *m, const char *name)) {
  int error = check_module(m);
  if (error) return error;
  int threads = max_threads(m, name);
  if (threads == 0) return NOT_FOUND;
  function *f = allocate_zeroed(sizeof *f);
  *f = (function){.module = m, .max_threads = threads, .next = m->functions};
  if (threads > machine.kernel_threads) f->max_threads = machine.kernel_threads;
  if (m->program) f->kernel = tk_sim_find(m->program, name);
  if (m->program && !f->kernel) breach("the code has a kernel %s, but its lowering has not", name);
  if (f->kernel) f->static_shared_bytes = (int)f->kernel->static_shared_bytes;
  f->dynamic_shared_limit = UNASKED_SHARED_BYTES - f->static_shared_bytes;
  *found = m->functions = f;
  return 0;
}

int function_check(const function *f) { return f ? check_module(f->module) : INVALID_HANDLE; }

int function_attribute(int *value, int attribute, const function *f) {
  if (function_check(f)) return function_check(f);
  if (attribute == 0) return put_int(value, f->max_threads);
  return attribute == 1 ? put_int(value, f->static_shared_bytes) : INVALID_VALUE;
}

// --- Launches ------------------------------------------------------------------------------------

typedef struct {
  work work;
  const tk_sim_kernel *kernel;
  launch_request request;
  uint64_t values[MOST_PARAMETERS];  // each parameter starts a word, and a tensor map takes 16
} launch;

static size_t words_before(const tk_sim_kernel *kernel, size_t parameter) {
  size_t words = 0;
  for (size_t p = 0; p < parameter; p++) words += (kernel->parameter_sizes[p] + 7) / 8;
  return words;
}

static void fault(int device, int error, const char *reason) {
  fprintf(stderr, "%s double: a kernel faulted: %s\n", vendor.name, reason);
  machine.devices[device].fault = error;
}

static void run_launch(const work *w) {
  const launch *l = (const launch *)w;
  int device = w->module->device;
  void *parameters[MOST_PARAMETERS];
  if (!w->module->code) breach("a graph launches a kernel of an unloaded module");
  for (size_t p = 0; p < l->kernel->parameter_count; p++) {
    const uint64_t *value = &l->values[words_before(l->kernel, p)];
    int owner = memory_owner(*value, 1);
    parameters[p] = (void *)value;
    if (owner < 0 || owner == device || memory_is_managed(*value)) continue;
    fault(device, ILLEGAL_ADDRESS, "it was given another device's memory");
    return;
  }
  memory_show_to_kernel();
  tk_status status = tk_sim_launch(l->kernel, l->request.grid, l->request.block,
                                   l->request.dynamic_shared_bytes, parameters);
  memory_show_to_host();
  if (!status) return;
  bool is_misaligned = !vendor.is_hip && strstr(tk_status_message(status), "misaligned");
  fault(device, is_misaligned ? MISALIGNED_ADDRESS : ILLEGAL_ADDRESS, tk_status_message(status));
  tk_status_free(status);
}

// `extra` is: 1, a buffer of naturally aligned values, 2, a pointer to its size, and the end.
static int unpack(launch *l, void *const *extra, const void *end) {
  if ((uintptr_t)extra[0] != 1 || (uintptr_t)extra[2] != 2 || extra[4] != end) return INVALID_VALUE;
  size_t at = 0;
  for (size_t p = 0; p < l->kernel->parameter_count; p++) {
    size_t size = l->kernel->parameter_sizes[p];
    at = (at + size - 1) / size * size;
    if (at + size > *(const size_t *)extra[3]) return INVALID_VALUE;
    memcpy(&l->values[words_before(l->kernel, p)], (const char *)extra[1] + at, size);
    at += size;
  }
  return 0;
}

static int copy_parameters(launch *l, const void *end_of_extra) {
  const launch_request *request = &l->request;
  if (request->extra)
    return request->parameters ? INVALID_VALUE : unpack(l, request->extra, end_of_extra);
  for (size_t p = 0; p < l->kernel->parameter_count; p++) {
    if (!request->parameters) return INVALID_VALUE;
    if (memory_owner((uintptr_t)request->parameters[p], 1) >= 0)
      breach("parameter %zu is a device address, and not a pointer to one", p);
    memcpy(&l->values[words_before(l->kernel, p)], request->parameters[p],
           l->kernel->parameter_sizes[p]);
  }
  return 0;
}

int function_launch(function *f, const launch_request *request, const void *end_of_extra) {
  memcpy(machine.state.grid, request->grid, sizeof request->grid);
  machine.state.dynamic_shared_bytes = request->dynamic_shared_bytes;
  if (!f->kernel) return 0;  // nothing here can run a cubin
  size_t count = words_before(f->kernel, f->kernel->parameter_count);
  if (count > MOST_PARAMETERS) return INVALID_VALUE;
  size_t bytes = offsetof(launch, values) + count * sizeof(uint64_t);
  launch l = {{.bytes = bytes, .run = run_launch, .module = f->module}, f->kernel, *request};
  int error = copy_parameters(&l, end_of_extra);
  return error ? error : stream_queue(request->stream, &l.work);
}
