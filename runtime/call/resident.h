// A module's constants and state on a device. Each goes there when a program first asks for it.
#ifndef TK_RUNTIME_CALL_RESIDENT_H
#define TK_RUNTIME_CALL_RESIDENT_H

#include "runtime/device/temporary.h"
#include "runtime/module/module.h"

typedef struct tk_resident {
  tk_static placing;
  tk_temporary lent;
  tk_temporary *copy;  // NULL where the CPU reads the module's own bytes
} tk_resident;

// It stays on the device, unless this use `is_brief`. The caller releases it either way.
tk_status tk_find_resident(const tk_binding *binding, size_t constant, bool is_brief,
                           tk_temporary **found);
void tk_free_resident(tk_device *device, tk_resident *resident);

#endif
