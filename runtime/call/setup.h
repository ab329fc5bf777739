// Runs the programs that come before a function's own, and keeps what they compute.
#ifndef TK_RUNTIME_CALL_SETUP_H
#define TK_RUNTIME_CALL_SETUP_H

#include "runtime/call/arguments.h"
#include "runtime/device/temporary.h"

// The results of a setup.
typedef struct tk_kept {
  tk_temporary *buffers;  // lent by the blocks
  tk_temporary **blocks;
  size_t block_count;
} tk_kept;

// Of a function on a device.
typedef struct tk_preparation {
  tk_static once;
  tk_kept kept;
} tk_preparation;

// Gives the arguments the results of each setup that they lack. Those that serve only this call go
// in `own`, which starts zeroed, and which the caller frees whatever the outcome.
tk_status tk_set_up_call(const tk_binding *binding, tk_arguments *arguments,
                         tk_kept own[TK_SETUP_LEVELS]);
// Runs the setup for bound parameters, which are the only ones that `arguments` needs, and waits.
tk_status tk_set_up_bound(const tk_binding *binding, tk_arguments *arguments,
                          TK_GIVE tk_kept *kept);
void tk_free_kept(tk_device *device, tk_kept *kept);

#endif
