#include "runtime/module/lazy.h"

#include "runtime/locks.h"
#include "runtime/status.h"
#include <stdlib.h>
#include <string.h>

struct tk_supplied {
  void *code;  // the driver's
  tk_kernel kernel;
  tk_image image;
  char bytes[];
};

static size_t count_of(const tk_target *target) {
  return target->image.kernel_count + target->nest_count;
}

tk_status tk_want(const tk_binding *binding, size_t number, bool **wanted) {
  if (!*wanted) *wanted = calloc(count_of(binding->target), sizeof **wanted);
  if (!*wanted) return tk_out_of_memory();
  (*wanted)[number] = true;
  return TK_OK;
}

// Another thread may have loaded the same kernel meanwhile.
static tk_status load_kernel(const tk_binding *binding, size_t number, const char *bytes,
                             size_t size) {
  tk_device *device = binding->device;
  tk_supplied *own = calloc(1, sizeof *own + size);
  if (!own) return tk_out_of_memory();
  own->kernel = binding->target->image.kernels[number];
  own->kernel.index = 0;
  own->image = binding->target->image;
  own->image.code = memcpy(own->bytes, bytes, size);
  own->image.code_size = size;
  own->image.kernels = &own->kernel;
  own->image.kernel_count = 1;
  int score;
  tk_status status =
      device->driver->score ? device->driver->score(device, &own->image, &score) : TK_OK;
  tk_lock(TK_LOCK_IMAGES);
  if (!status && !binding->supplied[number]) {
    status = tk_load_image(device, &own->image, &own->code);
    if (!status) {
      binding->supplied[number] = own;
      own = NULL;
    }
  }
  tk_unlock(TK_LOCK_IMAGES);
  free(own);
  return status;
}

typedef struct {
  const tk_binding *binding;
  tk_status status;
} delivery;

static void take(void *user, int64_t what, const void *bytes, size_t size) {
  delivery *d = user;
  if (d->status) return;
  d->status =
      what == TK_SUPPLY_ERROR
          ? tk_fail(TK_UNAVAILABLE, "compiling what this call needs: %s", (const char *)bytes)
      : what == TK_SUPPLY_MODULE ? tk_replace_binding(d->binding, bytes, size)
                                 : load_kernel(d->binding, (size_t)what, bytes, size);
}

static tk_status supply(const tk_binding *binding, const bool *wanted) {
  const tk_image *image = &binding->target->image;
  delivery d = {binding};
  void *library;
  tk_supplier *supplier = (tk_supplier *)tk_enter_compiler(TK_SUPPLIER_NAME, &library);
  if (supplier)
    supplier(&(tk_shortage){image->code, image->code_size, image->target, wanted,
                            count_of(binding->target), take, &d});
  else
    d.status = tk_fail(TK_UNAVAILABLE, "the module is lazy, and its compiler is not loaded");
  tk_leave_compiler(library);
  return d.status;
}

tk_status tk_supply_wanted(const tk_binding *binding, bool *wanted, tk_status run) {
  tk_status status = run ? run : supply(binding, wanted);
  free(wanted);
  return status ? status : TK_SUPPLIED;
}

tk_status tk_find_supplied(const tk_binding *binding, tk_launch *launch, bool **wanted) {
  size_t number = launch->kernel->index;
  if (!binding->supplied[number]) {
    bool *own = NULL;
    tk_status status =
        tk_want(binding, binding->target->nest_count + number, wanted ? wanted : &own);
    if (own) status = tk_supply_wanted(binding, own, status);
    if (status != TK_SUPPLIED) return status;
  }
  const tk_supplied *supplied = binding->supplied[number];
  launch->code = supplied->code;
  launch->kernel = &supplied->kernel;
  return TK_OK;
}

void tk_unload_supplied(const tk_binding *binding) {
  for (size_t k = 0; k < binding->target->image.kernel_count; k++) {
    tk_supplied *own = binding->supplied[k];
    if (own) binding->device->driver->unload(binding->device, own->code);
    free(own);
  }
}
