#include "runtime/call/copies.h"

#include "runtime/call/overlap.h"

tk_status tk_move_to_copy(tk_device *device, tk_buffer *buffer, bool lasts, tk_temporary **copy) {
  const tk_driver *driver = device->driver;
  tk_buffer from = {buffer->handle, buffer->offset + (uint64_t)buffer->low, 0,
                    buffer->high - buffer->low};
  *copy = NULL;
  tk_status status = lasts ? tk_temporary_create(device, from.high, copy)
                           : tk_temporary_acquire(device, from.high, copy);
  if (status) return status;
  const tk_buffer *to = &(*copy)->buffer;
  *buffer = (tk_buffer){to->handle, (uint64_t)-buffer->low, buffer->low, buffer->high};
  return driver->copy ? driver->copy(device, to, &from)
                      : driver->write(device, to, (char *)from.handle + (int64_t)from.offset);
}

tk_status tk_align_inputs(tk_arguments *arguments) {
  const tk_signature *signature = &arguments->function->signature;
  tk_status status = TK_OK;
  for (size_t p = 0; arguments->has_misaligned && p < signature->parameter_count; p++) {
    if (!signature->parameters[p].is_tensor) continue;
    tk_view *view = &arguments->values[p].view;
    uint64_t position = tk_buffer_position(arguments->device->driver, &view->buffer);
    view->copy = NULL;
    if (status || !tk_misalignment(&signature->parameters[p], position)) continue;
    status = tk_move_to_copy(arguments->device, &view->buffer, false, &view->copy);
    if (status)
      status = tk_blame_argument(tk_annotate(status, "aligning it"), arguments->function, p);
  }
  return status;
}

void tk_release_aligned(tk_arguments *arguments) {
  const tk_signature *signature = &arguments->function->signature;
  for (size_t p = 0; arguments->has_misaligned && p < signature->parameter_count; p++)
    if (signature->parameters[p].is_tensor && arguments->values[p].view.copy)
      tk_temporary_release(arguments->device, arguments->values[p].view.copy);
}
