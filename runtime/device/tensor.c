// Creates and destroys tensors.
#include "runtime/device/tensor.h"

#include "runtime/device/temporary.h"
#include "runtime/status.h"
#include "runtime/types.h"
#include <inttypes.h>
#include <stdlib.h>

tk_status tk_count_bytes(DLDataType type, int32_t rank, const int64_t *shape, int64_t *size) {
  char name[TK_TYPE_NAME_SIZE];
  *size = tk_type_size(type);
  if (*size == 0 || (type.bits % 8 && !tk_is_nibble(type)))
    return tk_invalid("an element of %s is not made of whole bytes", tk_type_name(type, name));
  if (rank < 0) return tk_invalid("the rank is %d", rank);
  if (rank > 0 && !shape) return tk_invalid("the shape is NULL");
  for (int32_t d = 0; d < rank; d++) {
    if (shape[d] < 0) return tk_invalid("extent %d is negative: %" PRId64, d, shape[d]);
    if (shape[d] == 0) *size = 0;
  }
  for (int32_t d = 0; d < rank; d++)
    if (__builtin_mul_overflow(*size, shape[d], size))
      return tk_invalid("its size in bytes overflows 64 bits");
  if (tk_is_nibble(type)) *size -= *size / 2;
  return TK_OK;
}

tk_owned_tensor *tk_tensor_describe(tk_device *device, DLDataType type, int32_t rank,
                                    const int64_t *shape) {
  tk_owned_tensor *owned = calloc(1, sizeof *owned + sizeof(int64_t) * 2 * (size_t)rank);
  if (!owned) return NULL;
  owned->device = device;
  owned->holders = 1;
  owned->tensor = (DLTensor){.device = device->id,
                             .ndim = rank,
                             .dtype = type,
                             .shape = owned->numbers,
                             .strides = owned->numbers + rank};
  uint64_t stride = 1;  // may wrap, but only in an empty tensor
  for (int32_t d = rank - 1; d >= 0; d--) {
    owned->tensor.shape[d] = shape[d];
    owned->tensor.strides[d] = (int64_t)stride;
    stride *= (uint64_t)shape[d];
  }
  return owned;
}

static void free_allocation(tk_owned_tensor *owned) {
  if (owned->storage) owned->device->driver->free(owned->device, owned->storage);
  free(owned);
}

tk_status tk_tensor_create(tk_device *device, DLDataType type, int32_t rank, const int64_t *shape,
                           DLTensor **tensor) {
  tk_status status = TK_OK;
  tk_owned_tensor *owned = NULL;
  int64_t size;
  *tensor = NULL;
  TK_TRY(tk_count_bytes(type, rank, shape, &size));
  owned = tk_tensor_describe(device, type, rank, shape);
  if (!owned) return tk_out_of_memory();
  if (size) TK_TRY(tk_alloc_making_room(device, (size_t)size, &owned->storage));
  owned->tensor.data = owned->storage;
  owned->release = free_allocation;
  *tensor = &owned->tensor;
  return TK_OK;
done:
  free(owned);
  return tk_annotate(status, "creating a tensor");
}

void tk_tensor_destroy(DLTensor *tensor) {
  tk_owned_tensor *owned = (tk_owned_tensor *)tensor;
  if (owned && --owned->holders == 0) owned->release(owned);
}
