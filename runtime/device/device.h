// Finding the device of a tensor, and asking about its streams.
#ifndef TK_RUNTIME_DEVICE_DEVICE_H
#define TK_RUNTIME_DEVICE_DEVICE_H

#include "runtime/drivers/driver.h"

// Any CUDA GPU can use it.
static inline bool tk_is_managed(const DLTensor *tensor) {
  return TK_HAS_GPUS && tensor->device.device_type == kDLCUDAManaged;
}

// The GPU that managed memory was allocated on. DLPack gives all of it the number 0.
DLDevice tk_home_of(const DLTensor *managed);

// Pinned memory is the CPU's too, and all CPUs are one device.
static inline DLDevice tk_device_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  if (tk_is_managed(tensor)) return tk_home_of(tensor);
  bool is_host = type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
  return is_host ? (DLDevice){kDLCPU, 0} : tensor->device;
}

static inline bool tk_same_device(DLDevice a, DLDevice b) {
  return a.device_type == b.device_type && a.device_id == b.device_id;
}

// Takes no lock once the device is open.
tk_status tk_device_find(DLDevice id, tk_device **device);

// tk_stream_wait, as tk_device_finish is to tk_device_wait.
tk_status tk_stream_finish(tk_device *device, void *stream);

// All zeros on a device without streams.
static inline tk_status tk_identify_stream(tk_device *device, void *stream,
                                           tk_stream_identity *identity) {
  *identity = (tk_stream_identity){0};
  return tk_streams_of(device) ? tk_streams_of(device)->identify(device, stream, identity) : TK_OK;
}

// The first of a list, linked by `next`.
tk_device *tk_open_devices(void);

// Writes a name such as "cpu" or "vulkan:1", and returns `text`.
enum { TK_DEVICE_NAME_SIZE = 40 };
const char *tk_device_name(DLDevice id, char text[TK_DEVICE_NAME_SIZE]);

#endif
