// Calls on managed memory, which runs on whichever CUDA GPU has the call's other tensors.
#ifndef TK_RUNTIME_CALL_MANAGED_H
#define TK_RUNTIME_CALL_MANAGED_H

#include "runtime/device/device.h"

// The argument whose device takes the call: `first`, which is a tensor, unless that is managed and
// a later one is a GPU's own.
size_t tk_deciding_tensor(const tk_arg *args, size_t count, size_t first);

// Copies of managed memory, and calls on it alone, go to its home GPU. So a call on another GPU
// comes after the home's current stream, and ahead of that stream's later work.
typedef enum { TK_BEFORE_CALL, TK_AFTER_CALL } tk_call_side;
tk_status tk_order_with_homes(tk_device *device, const tk_arg *args, size_t count,
                              tk_call_side side);

#endif
