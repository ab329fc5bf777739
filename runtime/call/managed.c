#include "runtime/call/managed.h"

#include "runtime/status.h"

static const DLTensor *tensor_in(const tk_arg *arg) {
  return arg->kind == TK_ARG_TENSOR ? arg->as.tensor : NULL;
}

size_t tk_deciding_tensor(const tk_arg *args, size_t count, size_t first) {
  if (!tk_is_managed(args[first].as.tensor)) return first;
  for (size_t p = first + 1; p < count; p++)
    if (tensor_in(&args[p]) && args[p].as.tensor->device.device_type == kDLCUDA) return p;
  return first;
}

// A graph is launched by the program, which orders it as it sees fit.
static tk_status order_with_home(tk_device *device, const DLTensor *managed, tk_call_side side) {
  tk_status status = TK_OK;
  tk_device *home;
  tk_stream_identity identity;
  TK_TRY(tk_device_find(tk_home_of(managed), &home));
  if (home == device) return TK_OK;
  TK_TRY(tk_identify_stream(device, tk_stream_current(device), &identity));
  if (identity.capture) return TK_OK;
  tk_device *first = side == TK_BEFORE_CALL ? home : device, *then = first == home ? device : home;
  status = device->driver->streams->order(first, tk_stream_current(first), then,
                                          tk_stream_current(then));
done:
  return status;
}

tk_status tk_order_with_homes(tk_device *device, const tk_arg *args, size_t count,
                              tk_call_side side) {
  tk_status status = TK_OK;
  for (size_t p = 0; p < count && !status; p++) {
    const DLTensor *tensor = tensor_in(&args[p]);
    if (tensor && tensor->data && tk_is_managed(tensor))
      status = order_with_home(device, tensor, side);
  }
  return tk_annotate(status, "ordering managed memory");
}
