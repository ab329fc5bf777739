// A module's constant tensors go to a device once, when its code does.
#include "runtime/device/temporary.h"
#include "runtime/module/module.h"
#include "runtime/status.h"
#include <stdlib.h>

static tk_status upload(tk_device *device, const void *bytes, size_t size, tk_buffer *buffer) {
  tk_status status = device->driver->alloc(device, size ? size : 1, &buffer->handle);
  buffer->high = (int64_t)size;
  return status || !size ? status : device->driver->write(device, buffer, bytes);
}

tk_status tk_load_constants(const tk_module *module, tk_binding *binding) {
  const tk_target *target = binding->target;
  if (!target->constant_count) return TK_OK;
  binding->constants = calloc(target->constant_count, sizeof *binding->constants);
  if (!binding->constants) return tk_out_of_memory();
  tk_status status = TK_OK;
  for (size_t f = 0; f < module->function_count; f++)
    for (size_t n = 0; n < target->programs[f].instruction_count && !status; n++) {
      const tk_instruction *i = &target->programs[f].instructions[n];
      if (i->opcode != TK_OP_DATA || binding->constants[i->a].buffer.handle) continue;
      tk_span bytes = tk_data_span(i);
      status = upload(binding->device, module->bytes + (bytes.count ? bytes.offset : 0),
                      bytes.count, &binding->constants[i->a].buffer);
    }
  return tk_annotate(status, "copying its constants");
}

void tk_unload_constants(tk_binding *binding) {
  for (size_t c = 0; binding->constants && c < binding->target->constant_count; c++)
    if (binding->constants[c].buffer.handle)
      binding->device->driver->free(binding->device, binding->constants[c].buffer.handle);
  free(binding->constants);
}
