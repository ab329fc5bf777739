// A block stays with the stream that first used it, whose order is all that keeps one holder's work
// apart from the next's. One that a graph has captured stays with that graph, which may run at any
// time, and only tk_device_trim frees it.
//
// When no idle block of a stream is large enough, its largest is replaced. So a stream never holds
// more blocks than were once in use together, and growing sizes leave no trail of smaller ones.
#include "runtime/device/temporary.h"

#include "runtime/device/device.h"
#include "runtime/locks.h"
#include "runtime/status.h"
#include <stdlib.h>

// Nothing tells us when another library destroys a stream, or a thread ends.
enum { MOST_BLOCKS_OF_OTHER_STREAMS = 128 };

static uint64_t release_count;  // under TK_LOCK_TEMPORARIES

// A graph may take over the blocks that warmed its stream up. It cannot replace any.
static bool may_take(const tk_temporary *block, const tk_stream_identity *user, int64_t size) {
  const tk_stream_identity *last = &block->user;
  if (last->stream != user->stream) return false;
  if (!user->capture) return !last->capture && last->serial == user->serial;
  return block->capacity >= size && (!last->capture || last->capture == user->capture);
}

// Ends a search that began by taking the lock.
static tk_temporary *unlink_and_unlock(tk_temporary **link) {
  tk_temporary *block = link ? *link : NULL;
  if (block) *link = block->next_idle;
  tk_unlock(TK_LOCK_TEMPORARIES);
  return block;
}

// Takes the smallest block that fits, or else the largest. The list is sorted, smallest first.
static tk_temporary *take_idle(tk_device *device, const tk_stream_identity *user, int64_t size) {
  tk_temporary **best = NULL;
  tk_lock(TK_LOCK_TEMPORARIES);
  for (tk_temporary **link = &device->idle_temporaries; *link; link = &(*link)->next_idle) {
    if (!may_take(*link, user, size)) continue;
    best = link;
    if ((*link)->capacity >= size) break;
  }
  return unlink_and_unlock(best);
}

// Takes the block that has been idle longest, if more than `kept` are neither a graph's nor
// `user`'s.
static tk_temporary *take_stalest(tk_device *device, const tk_stream_identity *user, size_t kept) {
  tk_temporary **stalest = NULL;
  size_t count = 0;
  tk_lock(TK_LOCK_TEMPORARIES);
  for (tk_temporary **link = &device->idle_temporaries; *link; link = &(*link)->next_idle) {
    if ((*link)->user.capture || (user && may_take(*link, user, 0))) continue;
    if (count++ == 0 || (*link)->released_at < (*stalest)->released_at) stalest = link;
  }
  return unlink_and_unlock(count > kept ? stalest : NULL);
}

// Takes one that is the stream's and no graph's. With no stream, takes any.
static tk_temporary *take_of_stream(tk_device *device, const void *stream) {
  tk_lock(TK_LOCK_TEMPORARIES);
  tk_temporary **link = &device->idle_temporaries;
  while (stream && *link && ((*link)->user.stream != (uintptr_t)stream || (*link)->user.capture))
    link = &(*link)->next_idle;
  return unlink_and_unlock(link);
}

// False if there was none.
static bool destroy(tk_device *device, TK_TAKE tk_temporary *block) {
  if (!block) return false;
  device->driver->free(device, block->buffer.handle);
  free(block);
  return true;
}

void tk_temporary_release(tk_device *device, tk_temporary *temporary) {
  if (temporary->capacity <= TK_LENT) {
    if (temporary->capacity == TK_UNPOOLED) destroy(device, temporary);
    return;
  }
  tk_lock(TK_LOCK_TEMPORARIES);
  tk_temporary **link = &device->idle_temporaries;
  while (*link && (*link)->capacity < temporary->capacity) link = &(*link)->next_idle;
  temporary->released_at = release_count++;
  temporary->next_idle = *link;
  *link = temporary;
  tk_unlock(TK_LOCK_TEMPORARIES);
}

void tk_temporary_forget_stream(tk_device *device, const void *stream) {
  while (destroy(device, take_of_stream(device, stream))) continue;
}

void tk_device_trim(tk_device *device) { tk_temporary_forget_stream(device, NULL); }

tk_status tk_alloc_making_room(tk_device *device, size_t size, void **handle) {
  for (;;) {
    tk_status status = device->driver->alloc(device, size, handle);
    if (tk_status_code(status) != TK_OUT_OF_MEMORY) return status;
    if (!destroy(device, take_stalest(device, NULL, 0))) return status;
    tk_status_free(status);
  }
}

// Freeing waits for the device, so nothing is freed during a capture.
static tk_status alloc_for(tk_device *device, const tk_stream_identity *user, size_t size,
                           void **handle) {
  if (user->capture) return device->driver->alloc(device, size, handle);
  destroy(device, take_stalest(device, user, MOST_BLOCKS_OF_OTHER_STREAMS));
  return tk_alloc_making_room(device, size, handle);
}

__attribute__((cold)) static tk_status create(tk_device *device, const tk_stream_identity *user,
                                              int64_t size, tk_temporary **out) {
  tk_temporary *block = calloc(1, sizeof *block);
  if (!block) return tk_out_of_memory();
  block->capacity = size ? size : 1;
  tk_status status = alloc_for(device, user, (size_t)block->capacity, &block->buffer.handle);
  if (status)
    free(block);
  else
    *out = block;
  return status;
}

tk_status tk_temporary_create(tk_device *device, int64_t size, tk_temporary **temporary) {
  tk_temporary *block = malloc(sizeof *block);
  if (!block) return tk_out_of_memory();
  *block = (tk_temporary){.buffer.high = size, .capacity = TK_UNPOOLED};
  tk_status status = tk_alloc_making_room(device, size ? (size_t)size : 1, &block->buffer.handle);
  if (status)
    free(block);
  else
    *temporary = block;
  return status;
}

tk_status tk_temporary_acquire(tk_device *device, int64_t size, tk_temporary **temporary) {
  tk_stream_identity user;
  tk_status status = TK_OK;
  TK_TRY(tk_identify_stream(device, tk_stream_current(device), &user));
  tk_temporary *block = take_idle(device, &user, size);
  if (!block || block->capacity < size) {
    destroy(device, block);
    TK_TRY(create(device, &user, size, &block));
  }
  block->user = user;
  block->buffer.high = size;
  *temporary = block;
done:
  return status;
}
