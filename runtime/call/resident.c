#include "runtime/call/resident.h"

#include "runtime/device/device.h"
#include "runtime/status.h"
#include <stdlib.h>
#include <string.h>

enum { PART = 4 << 20 };

static bool serves_in_place(const tk_device *device, const tk_constant *constant) {
  return tk_is_cpu(device) && !constant->is_state && constant->stored == constant->size &&
         (uintptr_t)constant->bytes % TK_CONSTANT_ALIGNMENT == 0;
}

// A part at a time, so that the host never has all of it resident.
static tk_status fill(tk_device *device, const tk_constant *constant, const tk_buffer *whole) {
  unsigned char *pattern = NULL;
  if (constant->stored != constant->size) {
    size_t size = constant->size < PART ? constant->size : PART;
    pattern = malloc(size);
    if (!pattern) return tk_out_of_memory();
    for (size_t at = 0; at < size; at++) pattern[at] = constant->bytes[at & (constant->stored - 1)];
  }
  tk_status status = TK_OK;
  for (uint64_t at = 0; at < constant->size && !status; at += PART) {
    size_t size = constant->size - at < PART ? constant->size - at : PART;
    tk_buffer part = {whole->handle, at, 0, (int64_t)size};
    status = device->driver->write(device, &part, pattern ? pattern : constant->bytes + at);
    if (!pattern) tk_release_pages(&constant->owner->file, constant->bytes + at, size);
  }
  free(pattern);
  return status;
}

// A copy waits, which a stream cannot do while it is captured into a graph.
static tk_status fill_outside_capture(tk_device *device, const tk_constant *constant,
                                      const tk_buffer *whole) {
  const tk_stream_driver *streams = tk_streams_of(device);
  void *own = tk_stream_current(device), *other;
  tk_stream_identity identity;
  tk_status status = tk_identify_stream(device, own, &identity);
  if (status || !identity.capture) return status ? status : fill(device, constant, whole);
  status = streams->create(device, &other);
  if (status) return status;
  status = tk_stream_use(device, other);
  if (!status) status = fill(device, constant, whole);
  tk_status_free(tk_stream_use(device, own));
  streams->destroy(device, other);
  return status;
}

static tk_status make_copy(tk_device *device, tk_constant *constant, tk_temporary **copy) {
  tk_temporary *made = NULL;
  tk_status status = tk_verify_constant(constant);
  if (status) return status;
  TK_TRY(tk_temporary_create(device, (int64_t)constant->size, &made));
  TK_TRY(fill_outside_capture(device, constant, &made->buffer));
  TK_TRY(tk_check_file(constant->owner));
  *copy = made;
  return TK_OK;
done:
  if (made) tk_temporary_release(device, made);
  return tk_annotate(status, "copying its constants");
}

static tk_status place(tk_device *device, tk_constant *constant, tk_resident *resident) {
  if (serves_in_place(device, constant)) {
    resident->lent = (tk_temporary){{(void *)constant->bytes, .high = (int64_t)constant->size},
                                    .in_place = constant};
    return tk_verify_constant(constant);
  }
  tk_status status = make_copy(device, constant, &resident->copy);
  if (!status) resident->lent = (tk_temporary){resident->copy->buffer};
  return status;
}

tk_status tk_find_resident(const tk_binding *binding, size_t constant, bool is_brief,
                           tk_temporary **found) {
  tk_resident *resident = &binding->residents[constant];
  if (!atomic_load_explicit(&resident->placing.is_done, memory_order_acquire)) {
    tk_constant *own = &binding->holder->constants[constant];
    if (is_brief && !serves_in_place(binding->device, own))
      return make_copy(binding->device, own, found);
    int64_t must_place = 0;
    tk_status status = tk_once_begin(&resident->placing, &must_place, &must_place);
    if (!status && must_place) {
      status = place(binding->device, own, resident);
      tk_once_end(status ? NULL : &resident->placing, &must_place);
    }
    if (status) return status;
  }
  *found = &resident->lent;
  return TK_OK;
}

void tk_free_resident(tk_device *device, tk_resident *resident) {
  if (resident->copy) tk_temporary_release(device, resident->copy);
}
