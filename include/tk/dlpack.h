// libtkrt: passing tensors, with their ownership, to and from other libraries. Only to call a
// kernel on another library's tensor, none of this is needed: pass its DLTensor to tk_call.
#ifndef TK_DLPACK_H
#define TK_DLPACK_H

#include <tk/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

// The parts of DLPack 1.0 that earlier headers lack.
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_FLAG_BITMASK_READ_ONLY (1UL << 0)
#define DLPACK_FLAG_BITMASK_IS_COPIED (1UL << 1)

typedef struct {
  uint32_t major, minor;
} DLPackVersion;

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

// From DLPack 1.1: each element of under 8 bits has a byte to itself.
#ifndef DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED
#define DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED (1UL << 2)
#endif

// The deleter is called once: on failure, or else when the tensor is destroyed and its device has
// finished all queued work. A tensor flagged read-only, or a copy, is refused where it would be
// written; a view made by copying the struct does not carry that flag. A tensor of 4-bit elements
// that is flagged as padded must be on the CPU, and is taken as a packed copy.
TK_API tk_status tk_tensor_from_dlpack(TK_TAKE struct DLManagedTensorVersioned *managed,
                                       TK_GIVE DLTensor **tensor);
TK_API tk_status tk_tensor_from_legacy_dlpack(TK_TAKE DLManagedTensor *managed,
                                              TK_GIVE DLTensor **tensor);

// `tensor` is from tk_tensor_create or one of the two above, and is still the caller's to destroy.
// Its memory lasts until then, and until the deleter of each wrapper has been called. Neither of
// these waits for queued work: see tk_stream_order.
TK_API tk_status tk_tensor_to_dlpack(DLTensor *tensor,
                                     TK_GIVE struct DLManagedTensorVersioned **managed);
TK_API tk_status tk_tensor_to_legacy_dlpack(DLTensor *tensor, TK_GIVE DLManagedTensor **managed);

#ifdef __cplusplus
}
#endif

#endif
