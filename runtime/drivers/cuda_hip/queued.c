// Keeps track of the streams that may hold tk's work, so that memory is freed only after it. CUDA
// does not promise that freeing waits, and waiting for the whole device would spoil any capture.
//
// tk can wait at any time for the default stream and for those that it created. Any other may be
// destroyed while its work runs on, and its handle be used again. So an event marks the end of each
// call on it, and comes after the previous mark under that handle.
#include "runtime/drivers/cuda_hip/gpu.h"
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_MARKED_STREAMS = 256 };

typedef struct gpu_known_stream {
  struct gpu_known_stream *next;  // the most recently used comes first
  void *handle;
  uintptr_t key;
  gpu_event mark;  // may be NULL
  bool is_ours;
  bool is_in_call;  // it has work since its mark, and cannot have been destroyed
} known_stream;

typedef struct gpu_unfreed {
  struct gpu_unfreed *next;
  void *handle;
} unfreed;

// A thread's own stream goes by the kernel's number for the thread, which unlike a pthread_t is not
// soon used again.
uintptr_t gpu_stream_key(const void *stream) {
  uintptr_t handle = (uintptr_t)stream;
  if (handle <= GPU_LEGACY_STREAM) return 0;
  return handle == GPU_PER_THREAD_STREAM ? (uintptr_t)syscall(SYS_gettid) : handle;
}

// --- Under the device's lock ---------------------------------------------------------------------

static known_stream **link_to_key(gpu_device *gpu, uintptr_t key) {
  known_stream **link = &gpu->streams;
  while (*link && (*link)->key != key) link = &(*link)->next;
  return link;
}

static known_stream **link_to(gpu_device *gpu, const void *stream) {
  return link_to_key(gpu, gpu_stream_key(stream));
}

static void drop(const gpu_device *gpu, known_stream **link) {
  known_stream *s = *link;
  if (s->mark) tk_status_free(GPU_CALL(gpu, destroy_event, s->mark));
  *link = s->next;
  free(s);
}

// A wait that fails for another reason than a capture means that the device runs nothing more.
static void finish_and_drop(const gpu_device *gpu, known_stream **link) {
  if ((*link)->mark) tk_status_free(GPU_CALL(gpu, finish_event, (*link)->mark));
  drop(gpu, link);
}

static void drop_stalest(tk_device *device) {
  gpu_device *gpu = device->state;
  known_stream **stalest = NULL;
  size_t count = 0;
  for (known_stream **link = &gpu->streams; *link; link = &(*link)->next) {
    if ((*link)->is_ours || (*link)->is_in_call) continue;
    stalest = link;
    count++;
  }
  if (count < MOST_MARKED_STREAMS) return;
  gpu_scope scope;
  tk_status status = gpu_enter_relaxed(device, &scope);
  if (!status) finish_and_drop(gpu, stalest);
  tk_status_free(gpu_leave(&scope, status));
}

// NULL if memory ran out.
static known_stream *find_or_add(tk_device *device, void *stream) {
  gpu_device *gpu = device->state;
  known_stream **link = link_to(gpu, stream), *s = *link;
  if (s) {
    *link = s->next;
  } else {
    drop_stalest(device);
    s = malloc(sizeof *s);
    if (!s) return NULL;
    *s = (known_stream){.handle = stream, .key = gpu_stream_key(stream)};
  }
  s->next = gpu->streams;
  return gpu->streams = s;
}

// The default stream counts as captured while a stream that is ordered with it is.
static bool is_captured(const gpu_device *gpu, void *stream) {
  gpu_capture_status capture = GPU_NOT_CAPTURING;
  gpu_id id;
  gpu_result result = gpu->api->capture_info ? gpu->api->capture_info(stream, &capture, &id) : 0;
  if (!result) return capture != GPU_NOT_CAPTURING;
  gpu->vendor->take_error_name(gpu->api, result);
  return result >= GPU_FIRST_CAPTURE_ERROR && result <= GPU_LAST_CAPTURE_ERROR;
}

static tk_status follow_mark(const gpu_device *gpu, const known_stream *s) {
  return s && s->mark ? GPU_CALL(gpu, wait_for_event, s->handle, s->mark, 0) : TK_OK;
}

// Work that cannot be marked is finished instead.
static tk_status mark(const gpu_device *gpu, known_stream *s) {
  tk_status status = TK_OK;
  s->is_in_call = false;
  if (is_captured(gpu, s->handle)) return TK_OK;
  TK_TRY(follow_mark(gpu, s));
  if (!s->mark) TK_TRY(GPU_CALL(gpu, create_event, &s->mark, GPU_EVENT_UNTIMED));
  TK_TRY(GPU_CALL(gpu, record_event, s->mark, s->handle));
done:
  if (status) tk_status_free(GPU_CALL(gpu, wait_for_stream, s->handle));
  return status;
}

static bool finish_stream(const gpu_device *gpu, void *stream) {
  if (is_captured(gpu, stream)) return false;
  tk_status_free(GPU_CALL(gpu, wait_for_stream, stream));
  return true;
}

// Waits for all that tk has queued, unless freeing will. False if a capture is in the way.
static bool prepare_to_free(gpu_device *gpu) {
  bool must_wait = !gpu->vendor->free_waits;
  if (must_wait && !finish_stream(gpu, NULL)) return false;
  for (known_stream **link = &gpu->streams; *link;) {
    known_stream *s = *link;
    if (s->is_ours) {
      if (must_wait && !finish_stream(gpu, s->handle)) return false;
      link = &s->next;
    } else if (must_wait) {
      if (s->is_in_call) tk_status_free(mark(gpu, s));
      finish_and_drop(gpu, link);
    } else {
      drop(gpu, link);
    }
  }
  return true;
}

static void free_now(const gpu_device *gpu, void *handle) {
  if (handle) tk_status_free(GPU_CALL(gpu, free, (uintptr_t)handle));
}

static void free_or_put_off(gpu_device *gpu, void *handle) {
  if (!handle && !gpu->unfreed) return;
  if (!prepare_to_free(gpu)) {
    unfreed *kept = handle ? malloc(sizeof *kept) : NULL;
    if (!kept) return;
    *kept = (unfreed){gpu->unfreed, handle};
    gpu->unfreed = kept;
    return;
  }
  free_now(gpu, handle);
  for (unfreed *first; (first = gpu->unfreed); free(first)) {
    gpu->unfreed = first->next;
    free_now(gpu, first->handle);
  }
}

// --- Taking the lock -----------------------------------------------------------------------------

// It fails only when the memory is gone anyway: at exit, after a fault, or in a forked child.
void gpu_free(tk_device *device, void *handle) {
  gpu_device *gpu = device->state;
  gpu_scope scope;
  if (!handle && !gpu->unfreed) return;
  tk_status status = gpu_enter_relaxed(device, &scope);
  if (!status) {
    pthread_mutex_lock(&gpu->lock);
    free_or_put_off(gpu, handle);
    pthread_mutex_unlock(&gpu->lock);
  }
  tk_status_free(gpu_leave(&scope, status));
}

tk_status gpu_adopt_stream(tk_device *device, void *stream) {
  gpu_device *gpu = device->state;
  pthread_mutex_lock(&gpu->lock);
  known_stream *s = find_or_add(device, stream);
  tk_status status = s ? follow_mark(gpu, s) : tk_out_of_memory();
  if (!status) s->is_ours = true;
  pthread_mutex_unlock(&gpu->lock);
  return status;
}

void gpu_disown_stream(tk_device *device, void *stream) {
  gpu_device *gpu = device->state;
  pthread_mutex_lock(&gpu->lock);
  known_stream **link = link_to(gpu, stream);
  if (*link && (*link)->is_ours) drop(gpu, link);
  pthread_mutex_unlock(&gpu->lock);
}

// No other thread could mark a thread's own stream, so that is done at once.
tk_status gpu_note_work(tk_device *device, bool is_last) {
  gpu_device *gpu = device->state;
  void *stream = tk_stream_current(device);
  tk_status status = TK_OK;
  if ((uintptr_t)stream <= GPU_LEGACY_STREAM) return TK_OK;
  pthread_mutex_lock(&gpu->lock);
  known_stream *s = find_or_add(device, stream);
  if (s && !s->is_ours) {
    s->is_in_call = true;
    if (is_last || (uintptr_t)stream == GPU_PER_THREAD_STREAM) status = mark(gpu, s);
  }
  pthread_mutex_unlock(&gpu->lock);
  if (s) return status;
  tk_status_free(GPU_CALL(gpu, wait_for_stream, stream));
  return tk_out_of_memory();
}

tk_status gpu_follow_handle(tk_device *device, void *stream) {
  gpu_device *gpu = device->state;
  pthread_mutex_lock(&gpu->lock);
  const known_stream *s = *link_to(gpu, stream);
  tk_status status = s && s->is_ours ? TK_OK : follow_mark(gpu, s);
  pthread_mutex_unlock(&gpu->lock);
  return status;
}

// A stream that is not known has finished. One that is being captured cannot be followed.
tk_status gpu_follow_stream(tk_device *device, uintptr_t key) {
  gpu_device *gpu = device->state;
  void *stream = tk_stream_current(device);
  if (!key) return gpu_streams.order(device, NULL, device, stream);
  gpu_scope scope;
  tk_status status = gpu_enter(device, &scope);
  if (status) return gpu_leave(&scope, status);
  pthread_mutex_lock(&gpu->lock);
  const known_stream *s = *link_to_key(gpu, key);
  if (s && s->is_ours && is_captured(gpu, s->handle))
    status = tk_invalid("the module's state was last used on a stream that is now being captured");
  else if (s && s->is_ours)
    status = gpu_streams.order(device, s->handle, device, stream);
  else if (s && s->mark)
    status = GPU_CALL(gpu, wait_for_event, stream, s->mark, 0);
  pthread_mutex_unlock(&gpu->lock);
  return gpu_leave(&scope, status);
}

static bool is_ours(gpu_device *gpu, const void *stream) {
  pthread_mutex_lock(&gpu->lock);
  const known_stream *s = *link_to(gpu, stream);
  bool found = s && s->is_ours;
  pthread_mutex_unlock(&gpu->lock);
  return found;
}

// The handle must not be used once its call has returned.
static void abandon_call(gpu_device *gpu, const void *stream) {
  pthread_mutex_lock(&gpu->lock);
  known_stream *s = *link_to(gpu, stream);
  if (s) s->is_in_call = false;
  pthread_mutex_unlock(&gpu->lock);
}

tk_status gpu_submit(tk_device *device) {
  gpu_device *gpu = device->state;
  void *stream = tk_stream_current(device);
  if ((uintptr_t)stream <= GPU_LEGACY_STREAM) return TK_OK;
  tk_status status = gpu_check_process(gpu);
  if (status || is_ours(gpu, stream)) return status;
  gpu_scope scope;
  status = gpu_enter(device, &scope);
  if (status) abandon_call(gpu, stream);
  return gpu_leave(&scope, status ? status : gpu_note_work(device, true));
}
