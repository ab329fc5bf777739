// A block stays with the stream that first used it, whose order is all that keeps one holder's work
// apart from the next's. A graph may run at any time and on any stream, so it has blocks of its
// own, which nothing else takes or frees until that graph is gone.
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

static bool is_live_graphs(const tk_temporary *block) {
  return TK_HAS_GPUS && block->user.capture && !block->is_graph_gone;
}

// A capture cannot replace a block that is too small.
static bool may_take(const tk_temporary *block, const tk_stream_identity *user, int64_t size) {
  if (!TK_HAS_GPUS) return true;
  const tk_stream_identity *last = &block->user;
  if (user->capture && block->capacity < size) return false;
  return block->is_graph_gone || (last->stream == user->stream && last->serial == user->serial &&
                                  last->capture == user->capture);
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

// Takes the block that has been idle longest, if more than `kept` are neither a live graph's nor
// `user`'s.
static tk_temporary *take_stalest(tk_device *device, const tk_stream_identity *user, size_t kept) {
  tk_temporary **stalest = NULL;
  size_t count = 0;
  tk_lock(TK_LOCK_TEMPORARIES);
  for (tk_temporary **link = &device->idle_temporaries; *link; link = &(*link)->next_idle) {
    if (is_live_graphs(*link) || (user && may_take(*link, user, 0))) continue;
    if (count++ == 0 || (*link)->released_at < (*stalest)->released_at) stalest = link;
  }
  return unlink_and_unlock(count > kept ? stalest : NULL);
}

// Takes one that is no live graph's, and is the stream's unless that is NULL.
static tk_temporary *take_of_stream(tk_device *device, const void *stream) {
  tk_lock(TK_LOCK_TEMPORARIES);
  tk_temporary **link = &device->idle_temporaries;
  while (*link && (is_live_graphs(*link) || (stream && (*link)->user.stream != (uintptr_t)stream)))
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

// Freeing waits for queued work, which a capture cannot do.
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

// After a failure the block is nobody's, until the driver says that it is free.
static tk_status give_to_graph(tk_device *device, const tk_stream_identity *user,
                               tk_temporary *block) {
  if (block->user.capture == user->capture && !block->is_graph_gone) return TK_OK;
  block->is_graph_gone = false;
  tk_status status =
      tk_streams_of(device)->watch_graph(device, tk_stream_current(device), &block->is_graph_gone);
  if (!status) return TK_OK;
  block->user.capture = UINT64_MAX;
  tk_temporary_release(device, block);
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
  if (user.capture)
    TK_TRY(give_to_graph(device, &user, block));
  else if (block->is_graph_gone)
    block->is_graph_gone = false;
  block->user = user;
  block->buffer.high = size;
  *temporary = block;
done:
  return status;
}
