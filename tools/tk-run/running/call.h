// A function with its own copy of the arguments, on a device.
#ifndef TK_RUN_CALL_H
#define TK_RUN_CALL_H

#include "tools/tk-run/running/arguments.h"

typedef struct {
  DLTensor *storage;  // flat
  DLTensor view;      // of the storage, with the strides that the parameter asks for
  int64_t shape[ARRAY_MAX_RANK], strides[ARRAY_MAX_RANK];
  bool is_row_major;
  bool is_borrowed;  // the storage is another's
  array result;      // once fetched
} device_tensor;

typedef struct {
  const tk_function *function;
  const argument_list *arguments;
  tk_device *device;
  device_tensor *tensors;
  tk_arg *values;
  tk_function *bound;  // if call_bind has made it: it then takes just the `values` that are left
} call;

tk_status call_create(const tk_function *function, const argument_list *arguments,
                      tk_device *device, call *c);
// Binds the parameters that are marked for it, as a program that keeps its weights would.
tk_status call_bind(call *c);
void call_free(call *c);

// Calls the function so many times, and waits for the device.
tk_status call_run(const call *c, int64_t times);
// Puts back the first contents of the tensors that the function both reads and writes.
tk_status call_reset(const call *c);
// The same for all that it writes, whose fetched results it forgets.
tk_status call_restart(call *c);
// Copies a tensor into its `result`, the first time it is asked for. Later calls leave that alone.
tk_status call_fetch(call *c, size_t index);

#endif
