// The set of tensors that their DLPack producers do not want written.
#include "runtime/device/tensor.h"
#include "runtime/locks.h"
#include "runtime/status.h"
#include <tk/dlpack.h>

enum { BUCKETS = 251 };

static tk_owned_tensor *buckets[BUCKETS];  // under TK_LOCK_TEMPORARIES
_Atomic size_t tk_read_only_count;

// The link that points to the tensor, or else the last of its bucket.
static tk_owned_tensor **link_to(const DLTensor *tensor) {
  tk_owned_tensor **link = &buckets[(uintptr_t)tensor % BUCKETS];
  while (*link && &(*link)->tensor != tensor) link = &(*link)->next;
  return link;
}

void tk_read_only_add(tk_owned_tensor *owned) {
  tk_lock(TK_LOCK_TEMPORARIES);
  *link_to(&owned->tensor) = owned;
  tk_read_only_count++;
  tk_unlock(TK_LOCK_TEMPORARIES);
}

void tk_read_only_remove(tk_owned_tensor *owned) {
  tk_lock(TK_LOCK_TEMPORARIES);
  *link_to(&owned->tensor) = owned->next;
  tk_read_only_count--;
  tk_unlock(TK_LOCK_TEMPORARIES);
}

tk_status tk_check_writable(const DLTensor *tensor) {
  if (!tk_read_only_count) return TK_OK;
  tk_lock(TK_LOCK_TEMPORARIES);
  const tk_owned_tensor *owned = *link_to(tensor);
  uint64_t flags = owned ? owned->flags : 0;
  tk_unlock(TK_LOCK_TEMPORARIES);
  if (!flags) return TK_OK;
  return tk_invalid("it is written, but its DLPack flags say that it is %s",
                    flags & DLPACK_FLAG_BITMASK_READ_ONLY ? "read-only" : "a copy of the original");
}
