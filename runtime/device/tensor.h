// The tensors that the runtime hands out: allocated here, or taken from another library.
#ifndef TK_RUNTIME_DEVICE_TENSOR_H
#define TK_RUNTIME_DEVICE_TENSOR_H

#include "runtime/drivers/driver.h"

typedef struct tk_owned_tensor tk_owned_tensor;
struct tk_owned_tensor {
  DLTensor tensor;
  tk_device *device;
  _Atomic size_t holders;  // its owner, and each DLPack wrapper given out
  void (*release)(TK_TAKE tk_owned_tensor *owned);
  void *storage;          // a driver's handle, or a DLPack wrapper
  bool is_versioned;      // which wrapper
  uint64_t flags;         // DLPack's, where they forbid writing
  tk_owned_tensor *next;  // on the list of read-only tensors, or of those about to be released
  int64_t numbers[];      // the shape, then the strides
};

// Refuses a type or shape that no tensor can have.
tk_status tk_count_bytes(DLDataType type, int32_t rank, const int64_t *shape, int64_t *size);
// A row-major tensor with no storage yet. NULL if memory ran out.
TK_GIVE tk_owned_tensor *tk_tensor_describe(tk_device *device, DLDataType type, int32_t rank,
                                            const int64_t *shape);

// A DLTensor has no room for flags, so tensors that have them are known by their addresses.
void tk_read_only_add(tk_owned_tensor *owned);
void tk_read_only_remove(tk_owned_tensor *owned);
tk_status tk_check_writable(const DLTensor *tensor);

// Zero in most programs, whose calls can then skip the check.
extern _Atomic size_t tk_read_only_count;

#endif
