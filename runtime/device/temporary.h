// Each device's pool of scratch memory, which spares a warm call from allocating.
#ifndef TK_RUNTIME_DEVICE_TEMPORARY_H
#define TK_RUNTIME_DEVICE_TEMPORARY_H

#include "runtime/drivers/driver.h"

// Releasing does nothing to the first, and frees the second.
enum { TK_LENT = 0, TK_UNPOOLED = -1 };

typedef struct tk_temporary {
  tk_buffer buffer;                    // covers the bytes that were asked for
  int64_t capacity;                    // if it belongs to the pool; else TK_LENT or TK_UNPOOLED
  const struct tk_constant *in_place;  // the constant whose own bytes these are, or NULL
  tk_stream_identity user;
  _Atomic bool is_graph_gone;  // if `user` is a capture: nothing uses it any more
  uint64_t released_at;        // counts releases
  struct tk_temporary *next_idle;
} tk_temporary;

// For work on this thread's current stream.
tk_status tk_temporary_acquire(tk_device *device, int64_t size, TK_GIVE tk_temporary **temporary);
// For what lasts long, or is needed only once.
tk_status tk_temporary_create(tk_device *device, int64_t size, TK_GIVE tk_temporary **temporary);
// Queued work may still use it: the device runs that before the work of its next holder.
void tk_temporary_release(tk_device *device, TK_TAKE tk_temporary *temporary);
void tk_temporary_forget_stream(tk_device *device, const void *stream);

// The driver's `alloc`, which frees idle temporaries for as long as memory is short.
tk_status tk_alloc_making_room(tk_device *device, size_t size, void **handle);

#endif
