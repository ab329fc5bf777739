// Takes tensors from DLPack's two wrappers, and gives them out in either.
#include "base/nibbles.h"
#include "runtime/device/device.h"
#include "runtime/device/tensor.h"
#include "runtime/locks.h"
#include "runtime/status.h"
#include "runtime/types.h"
#include <stdlib.h>
#include <string.h>
#include <tk/dlpack.h>

typedef struct DLManagedTensorVersioned versioned_tensor;

enum {
  MAJOR_VERSION = 1,
  UNWRITABLE = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED,
};

// --- Giving --------------------------------------------------------------------------------------

static void delete_versioned(versioned_tensor *managed) {
  tk_tensor_destroy(managed->manager_ctx);
  free(managed);
}

static void delete_legacy(DLManagedTensor *managed) {
  tk_tensor_destroy(managed->manager_ctx);
  free(managed);
}

tk_status tk_tensor_to_dlpack(DLTensor *tensor, versioned_tensor **managed) {
  tk_owned_tensor *owned = (tk_owned_tensor *)tensor;
  *managed = NULL;
  if (!owned) return tk_invalid("the tensor is NULL");
  *managed = malloc(sizeof **managed);
  if (!*managed) return tk_out_of_memory();
  **managed = (versioned_tensor){.version = {MAJOR_VERSION, 0},
                                 .manager_ctx = owned,
                                 .deleter = delete_versioned,
                                 .flags = owned->flags ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
                                 .dl_tensor = *tensor};
  owned->holders++;
  return TK_OK;
}

tk_status tk_tensor_to_legacy_dlpack(DLTensor *tensor, DLManagedTensor **managed) {
  tk_owned_tensor *owned = (tk_owned_tensor *)tensor;
  *managed = NULL;
  if (!owned) return tk_invalid("the tensor is NULL");
  if (owned->flags) return tk_invalid("legacy DLPack cannot say that a tensor is read-only");
  *managed = malloc(sizeof **managed);
  if (!*managed) return tk_out_of_memory();
  **managed = (DLManagedTensor){*tensor, owned, delete_legacy};
  owned->holders++;
  return TK_OK;
}

// --- Taking --------------------------------------------------------------------------------------

// Any of a vendor's GPUs may be copying to or from its pinned memory.
static bool may_use(const tk_device *device, const tk_owned_tensor *owned) {
  DLDeviceType memory = owned->tensor.device.device_type, type = device->id.device_type;
  return device == owned->device || (memory == kDLCUDAHost && type == kDLCUDA) ||
         (memory == kDLROCMHost && type == kDLROCM);
}

// False if a device refuses to wait, as it does during a capture. One that has failed, or has shut
// down, runs nothing more.
static bool finish_work_on(const tk_owned_tensor *owned) {
  bool is_finished = true;
  for (tk_device *device = tk_open_devices(); device; device = device->next) {
    tk_status status = may_use(device, owned) ? tk_device_finish(device) : TK_OK;
    is_finished &= tk_status_code(status) != TK_INVALID_ARGUMENT;
    tk_status_free(status);
  }
  return is_finished;
}

// Calls the deleter, if there is one.
static void give_back(void *managed, bool is_versioned) {
  versioned_tensor *versioned = managed;
  DLManagedTensor *legacy = managed;
  if (is_versioned && versioned->deleter) versioned->deleter(versioned);
  if (!is_versioned && legacy->deleter) legacy->deleter(legacy);
}

// Those that could not be given back when they were destroyed wait here for the next that is.
static tk_owned_tensor *unreleased;  // under TK_LOCK_TEMPORARIES

static void release_taken(tk_owned_tensor *owned) {
  if (owned->flags) tk_read_only_remove(owned);
  tk_lock(TK_LOCK_TEMPORARIES);
  owned->next = unreleased;
  unreleased = NULL;
  tk_unlock(TK_LOCK_TEMPORARIES);
  for (tk_owned_tensor *next; owned; owned = next) {
    next = owned->next;
    if (finish_work_on(owned)) {
      give_back(owned->storage, owned->is_versioned);
      free(owned);
      continue;
    }
    tk_lock(TK_LOCK_TEMPORARIES);
    owned->next = unreleased;
    unreleased = owned;
    tk_unlock(TK_LOCK_TEMPORARIES);
  }
}

static tk_status take(const DLTensor *source, bool is_ours, tk_owned_tensor **out) {
  tk_device *device;
  int64_t size;
  tk_status status = tk_count_bytes(source->dtype, source->ndim, source->shape, &size);
  if (!status) status = tk_device_find(tk_device_of(source), &device);
  if (status) return status;
  if (!device->driver->handles_are_addresses && !is_ours)
    return tk_invalid("only tk's own tensors can be used on %s", device->driver->name);
  tk_owned_tensor *owned = tk_tensor_describe(device, source->dtype, source->ndim, source->shape);
  if (!owned) return tk_out_of_memory();
  owned->tensor.data = source->data;
  owned->tensor.device = source->device;
  owned->tensor.byte_offset = source->byte_offset;
  if (source->strides)
    memcpy(owned->tensor.strides, source->strides, sizeof(int64_t) * (size_t)source->ndim);
  owned->release = release_taken;
  *out = owned;
  return TK_OK;
}

static void release_packed(tk_owned_tensor *owned) {
  free(owned->tensor.data);  // no call on the CPU is still running
  release_taken(owned);
}

static tk_status take_padded(const DLTensor *source, tk_owned_tensor **owned) {
  DLTensor packed = *source;
  int64_t size;
  tk_status status = tk_count_bytes(source->dtype, source->ndim, source->shape, &size);
  if (status) return status;
  if (source->device.device_type != kDLCPU || source->dtype.lanes != 1 || (size && !source->data))
    return tk_invalid("padded 4-bit elements must be scalars in the CPU's memory; pack them");
  packed.data = malloc((size_t)size + 1), packed.byte_offset = 0, packed.strides = NULL;
  status = packed.data ? take(&packed, false, owned) : tk_out_of_memory();
  if (status) {
    free(packed.data);
    return status;
  }
  tk_padded padded = {NULL, size > 0, source->ndim, source->shape, source->strides};
  for (int32_t d = 0; d < source->ndim; d++) padded.count *= (size_t)source->shape[d];
  if (size) padded.origin = (uint8_t *)source->data + source->byte_offset;
  tk_pack_nibbles(packed.data, &padded);
  (*owned)->release = release_packed;
  return TK_OK;
}

static tk_status take_versioned(const versioned_tensor *managed, tk_owned_tensor **owned) {
  if (managed->version.major != MAJOR_VERSION)
    return tk_invalid("its major version is %u, but tk knows %d", managed->version.major,
                      MAJOR_VERSION);
  const DLTensor *source = &managed->dl_tensor;
  bool is_padded =
      managed->flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED && tk_is_nibble(source->dtype);
  uint64_t flags = (managed->flags & UNWRITABLE) | (is_padded ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
  tk_status status = is_padded ? take_padded(source, owned)
                               : take(source, managed->deleter == delete_versioned, owned);
  if (status || !flags) return status;
  (*owned)->flags = flags;
  tk_read_only_add(*owned);
  return TK_OK;
}

static tk_status take_either(void *managed, bool is_versioned, DLTensor **tensor) {
  const DLManagedTensor *legacy = managed;
  tk_owned_tensor *owned = NULL;
  *tensor = NULL;
  if (!managed) return tk_invalid("the DLPack tensor is NULL");
  tk_status status = is_versioned
                         ? take_versioned(managed, &owned)
                         : take(&legacy->dl_tensor, legacy->deleter == delete_legacy, &owned);
  if (status) {
    give_back(managed, is_versioned);
    return tk_annotate(status, "taking a DLPack tensor");
  }
  owned->storage = managed;
  owned->is_versioned = is_versioned;
  *tensor = &owned->tensor;
  return TK_OK;
}

tk_status tk_tensor_from_dlpack(versioned_tensor *managed, DLTensor **tensor) {
  return take_either(managed, true, tensor);
}

tk_status tk_tensor_from_legacy_dlpack(DLManagedTensor *managed, DLTensor **tensor) {
  return take_either(managed, false, tensor);
}
