// A module's constants and the first values of its state. Large ones are verified when a device
// first needs them, so that loading reads none.
#ifndef TK_RUNTIME_MODULE_CONSTANTS_H
#define TK_RUNTIME_MODULE_CONSTANTS_H

#include "runtime/module/file.h"
#include <stdatomic.h>

typedef struct tk_constant {
  const char *name;
  tk_module *owner;            // of the bytes; NULL in finished code, until it has borrowed them
  const unsigned char *bytes;  // `stored` of them, which repeat to fill `size`
  uint64_t stored, size;
  bool is_state;
  tk_constant_sum sum;
  atomic_bool is_verified;
} tk_constant;

// Needs the module's file.
tk_status tk_read_constants(tk_module *module, tk_span span);
// Version 1 has no table: its programs say where each constant is.
tk_status tk_collect_constants(tk_module *module);
tk_status tk_borrow_constants(tk_module *finished, const tk_module *deferred);

// Comes before any read of its bytes.
tk_status tk_verify_constant(tk_constant *constant);
// Refuses a module whose file has been written to.
tk_status tk_check_file(tk_module *module);

#endif
