// Chooses a module's image for a device, and loads it once.
#include "runtime/call/resident.h"
#include "runtime/call/setup.h"
#include "runtime/device/faults.h"
#include "runtime/locks.h"
#include "runtime/module/lazy.h"
#include "runtime/status.h"
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

static tk_status no_image(const tk_module *module, const tk_device *device) {
  tk_status status = tk_fail(TK_UNAVAILABLE, "the module has no code for %s", device->driver->name);
  for (size_t t = 0; t < module->target_count; t++)
    status = tk_append(status, "%s%s", t ? ", " : "; it was compiled for ",
                       module->targets[t].image.target);
  return status;
}

tk_status tk_lacks_code(const tk_target *target) {
  return tk_fail(TK_UNAVAILABLE,
                 "the module is a host half, and its device code for %s has not been imported; use "
                 "tk_module_import, or tk-run --import",
                 target->image.target);
}

static bool takes_type(const tk_driver *driver, int32_t type) {
  return type == (int32_t)driver->device_type ||
         (type >= 0 && type < 32 && driver->foreign_images >> type & 1);
}

static tk_status score_target(tk_device *device, const tk_target *target, int *score) {
  *score = target->options & TK_DEFER_CHIP ? INT_MAX : 0;
  if (target->form == TK_IMAGE_HOST_HALF) return tk_lacks_code(target);
  // A lazy image's kernels are scored as they come.
  bool runs_anywhere = *score || target->image.code_size == 0 || target->form == TK_IMAGE_LAZY;
  return runs_anywhere || !device->driver->score
             ? TK_OK
             : device->driver->score(device, &target->image, score);
}

// If the device can run none of its images, gives the reason for the first.
static tk_status choose_target(const tk_module *module, tk_device *device, const tk_target **best) {
  const tk_driver *driver = device->driver;
  tk_status first_refusal = TK_OK;
  int best_score = 0;
  *best = NULL;
  for (size_t t = 0; t < module->target_count; t++) {
    const tk_target *target = &module->targets[t];
    if (!takes_type(driver, target->image.device_type)) continue;
    int score;
    tk_status refusal = score_target(device, target, &score);
    if (!refusal && (!*best || score > best_score)) {
      *best = target;
      best_score = score;
    }
    if (first_refusal)
      tk_status_free(refusal);
    else
      first_refusal = refusal;
  }
  if (!*best) return first_refusal ? first_refusal : no_image(module, device);
  tk_status_free(first_refusal);
  return TK_OK;
}

static const tk_binding *find_binding(const tk_module *module, const tk_device *device) {
  const tk_binding *binding = atomic_load_explicit(&module->bindings, memory_order_acquire);
  while (binding && binding->device != device) binding = binding->next;
  return binding;
}

static void free_binding(tk_binding *binding) {
  for (size_t c = 0; binding->residents && c < binding->holder->constant_count; c++)
    tk_free_resident(binding->device, &binding->residents[c]);
  for (size_t f = 0; binding->preparations && f < binding->holder->function_count; f++)
    tk_free_kept(binding->device, &binding->preparations[f].kept);
  free((void *)binding->supplied);
  free(binding->residents);
  free(binding->preparations);
  free(binding->onces);
  free(binding);
}

tk_status tk_load_image(tk_device *device, const tk_image *image, void **code) {
  return tk_annotate(device->driver->load(device, image, code), "loading the code for %s",
                     image->target);
}

// Takes `*finished`, unless it fails or another thread has come first. `*out` starts as the binding
// to replace, if any.
static tk_status add_binding(tk_module *module, tk_device *device, const tk_target *target,
                             tk_module **finished, const tk_binding **out) {
  const tk_binding *old = *out;
  *out = find_binding(module, device);
  if (*out != old) return TK_OK;
  tk_binding *binding = malloc(sizeof *binding);
  if (!binding) return tk_out_of_memory();
  tk_module *holder = *finished ? *finished : module;
  *binding =
      (tk_binding){.next = module->bindings,
                   .device = device,
                   .target = target,
                   .module = module,
                   .finished = *finished,
                   .holder = holder,
                   .residents = calloc(holder->constant_count + 1, sizeof(tk_resident)),
                   .preparations = calloc(holder->function_count + 1, sizeof(tk_preparation)),
                   .onces = calloc(holder->static_count + 1, sizeof(tk_static))};
  binding->supplied =
      (tk_supplied * _Atomic *)calloc(target->image.kernel_count + 1, sizeof *binding->supplied);
  tk_status status =
      binding->residents && binding->preparations && binding->onces && binding->supplied
          ? TK_OK
          : tk_out_of_memory();
  if (!status && target->image.kernel_count && target->form != TK_IMAGE_LAZY)
    status = tk_load_image(device, &target->image, &binding->code);
  if (status) {
    free_binding(binding);
    return status;
  }
  *finished = NULL;
  *out = module->bindings = binding;
  return TK_OK;
}

// Binds the best code of `finished`, or without one of the module itself.
static tk_status bind_best(tk_module *module, tk_device *device, tk_module **finished,
                           const tk_binding **binding) {
  const tk_target *target;
  tk_status status = choose_target(*finished ? *finished : module, device, &target);
  if (status) return status;
  // Compiling holds no lock, since it is slow.
  if (target->form == TK_IMAGE_DEFERRED && !*finished) {
    status = tk_finish_target(module, target, device, finished);
    return status ? status : bind_best(module, device, finished, binding);
  }
  tk_lock(TK_LOCK_IMAGES);
  status = add_binding(module, device, target, finished, binding);
  tk_unlock(TK_LOCK_IMAGES);
  return status;
}

__attribute__((noinline)) static tk_status bind_first(tk_module *module, tk_device *device,
                                                      const tk_binding **binding) {
  tk_module *finished = NULL;
  tk_status status = bind_best(module, device, &finished, binding);
  tk_module_destroy(finished);
  return status;
}

tk_status tk_module_bind(tk_module *module, tk_device *device, const tk_binding **binding) {
  *binding = find_binding(module, device);
  return *binding ? TK_OK : bind_first(module, device, binding);
}

tk_status tk_replace_binding(const tk_binding *old, const void *bytes, size_t size) {
  tk_module *finished = NULL;
  tk_status status = tk_load_finished(old->module, bytes, size, &finished);
  if (!status) status = bind_best(old->module, old->device, &finished, &old);
  tk_module_destroy(finished);
  return status;
}

void tk_module_unbind_all(tk_module *module) {
  tk_binding *next = module->bindings;
  while (next) {
    tk_binding *binding = next;
    next = binding->next;
    if (tk_has_fault_words(binding->device)) tk_retire_binding_faults(binding);
    if (binding->code) binding->device->driver->unload(binding->device, binding->code);
    if (TK_HAS_LAZY) tk_unload_supplied(binding);
    tk_module *finished = binding->finished;
    free_binding(binding);
    tk_module_destroy(finished);
  }
}
