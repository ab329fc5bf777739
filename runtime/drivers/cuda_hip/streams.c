// Memory, copies and streams.
#include "runtime/drivers/cuda_hip/gpu.h"

// --- Memory --------------------------------------------------------------------------------------

static tk_status allocate(tk_device *device, size_t size, gpu_address *address) {
  GPU_RETURN_CALL(gpu_enter_relaxed, device, alloc, address, size);
}

static void *handle_of(gpu_address address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the host never follows it
  return (void *)(uintptr_t)address;
}

tk_status gpu_alloc(tk_device *device, size_t size, void **handle) {
  gpu_address address = 0;
  gpu_free(device, NULL);
  tk_status status = allocate(device, size, &address);
  *handle = handle_of(address);
  return tk_annotate(status, "allocating %zu bytes", size);
}

tk_status gpu_alloc_mapped(tk_device *device, size_t size, void **handle, void **mapped) {
  tk_status status = TK_OK;
  gpu_scope scope;
  gpu_address address = 0;
  TK_TRY(gpu_enter_relaxed(device, &scope));
  TK_TRY(GPU_CALL(scope.gpu, alloc_host, mapped, size, scope.gpu->vendor->mapped_flags));
  status = GPU_CALL(scope.gpu, map_host, &address, *mapped, 0);
  if (status) tk_status_free(GPU_CALL(scope.gpu, free_host, *mapped));
  *handle = handle_of(address);
done:
  return gpu_leave(&scope, status);
}

// --- Streams -------------------------------------------------------------------------------------

static tk_status create_stream(tk_device *device, void **stream) {
  tk_status status = TK_OK;
  gpu_scope scope;
  void *made = NULL;
  TK_TRY(gpu_enter_relaxed(device, &scope));
  TK_TRY(GPU_CALL(scope.gpu, create_stream, &made, GPU_STREAM_NON_BLOCKING));
  status = gpu_adopt_stream(device, made);
  if (status)
    tk_status_free(GPU_CALL(scope.gpu, destroy_stream, made));
  else
    *stream = made;
done:
  return gpu_leave(&scope, status);
}

static void destroy_stream(tk_device *device, void *stream) {
  gpu_scope scope;
  tk_status status = gpu_enter_relaxed(device, &scope);
  if (!status) {
    gpu_disown_stream(device, stream);
    status = GPU_CALL(scope.gpu, destroy_stream, stream);
  }
  tk_status_free(gpu_leave(&scope, status));
}

// Unless the thread is relaxed, waiting for one stream spoils the capture of any other.
static tk_status wait_for_stream(tk_device *device, void *stream) {
  GPU_RETURN_CALL(gpu_enter_relaxed, device, wait_for_stream, stream);
}

static tk_status await_elsewhere(tk_device *device, void *stream, gpu_event event) {
  GPU_RETURN_CALL(gpu_enter, device, wait_for_event, stream, event, 0);
}

static tk_status order_streams(tk_device *device, void *first, tk_device *follower, void *then) {
  tk_status status = TK_OK;
  gpu_scope scope;
  gpu_event event = NULL;
  TK_TRY(gpu_enter(device, &scope));
  TK_TRY(GPU_CALL(scope.gpu, create_event, &event, GPU_EVENT_UNTIMED));
  TK_TRY(GPU_CALL(scope.gpu, record_event, event, first));
  status = follower == device ? GPU_CALL(scope.gpu, wait_for_event, then, event, 0)
                              : await_elsewhere(follower, then, event);
done:
  if (event) tk_status_free(GPU_CALL(scope.gpu, destroy_event, event));
  return gpu_leave(&scope, status);
}

// A stream's serial cannot be asked for during a capture.
static tk_status ask_identity(tk_device *device, void *stream, tk_stream_identity *identity) {
  const gpu_device *gpu = device->state;
  tk_status status = TK_OK;
  gpu_capture_status capture = GPU_NOT_CAPTURING;
  gpu_id id = 0;
  if (gpu->api->capture_info) TK_TRY(GPU_CALL(gpu, capture_info, stream, &capture, &id));
  if (capture == GPU_CAPTURING) {
    identity->capture = id + 1;
    return TK_OK;
  }
  if (capture != GPU_NOT_CAPTURING)
    return tk_invalid("an earlier error has spoilt the stream's capture; end it first");
  if (gpu->vendor->stream_serial)
    TK_TRY(gpu->vendor->stream_serial(gpu, stream, &identity->serial));
  if (!identity->serial) status = gpu_follow_handle(device, stream);
done:
  return status;
}

// The default stream lasts for ever, and cannot be captured.
static tk_status identify_stream(tk_device *device, void *stream, tk_stream_identity *identity) {
  *identity = (tk_stream_identity){gpu_stream_key(stream)};
  if (!identity->stream) return TK_OK;
  gpu_scope scope;
  tk_status status = gpu_enter(device, &scope);
  return gpu_leave(&scope, status ? status : ask_identity(device, stream, identity));
}

// --- Graphs --------------------------------------------------------------------------------------

static void note_gone(void *is_gone) { *(_Atomic bool *)is_gone = true; }

// The graph gets a user object, whose destructor the library runs on a thread of its own.
static tk_status watch_graph(tk_device *device, void *stream, _Atomic bool *is_gone) {
  const gpu_device *gpu = device->state;
  if (!gpu->graphs_keep_objects || !gpu->api->give_object) return TK_OK;
  tk_status status = TK_OK;
  gpu_scope scope;
  gpu_capture_status capture;
  gpu_id id;
  gpu_graph graph = NULL;
  gpu_object object = NULL;
  TK_TRY(gpu_enter_relaxed(device, &scope));
  TK_TRY(GPU_CALL(gpu, captured_graph, stream, &capture, &id, &graph, NULL, NULL));
  TK_TRY(GPU_CALL(gpu, create_object, &object, (void *)is_gone, note_gone, 1,
                  GPU_OBJECT_UNSYNCHRONIZED));
  TK_TRY(GPU_CALL(gpu, give_object, graph, object, 1, GPU_OBJECT_MOVE));
done:
  if (status && object) tk_status_free(GPU_CALL(gpu, release_object, object, 1));
  if (status && !object) *is_gone = true;
  return gpu_leave(&scope, status);
}

// --- Copies --------------------------------------------------------------------------------------
//
// Even those that wait use the asynchronous forms, since the others run on the default stream. Any
// may wait if the host's memory is not pinned, so all are relaxed. The scope is held throughout, so
// that entering cannot fail between queueing a copy and waiting.

#define RETURN_COPY(device, waits, field, ...)           \
  gpu_scope scope;                                       \
  tk_status entered = gpu_enter_relaxed(device, &scope); \
  return end_copy(device, &scope, waits,                 \
                  entered ? entered                      \
                          : GPU_CALL(scope.gpu, field, __VA_ARGS__, tk_stream_current(device)))

static tk_status end_copy(tk_device *device, gpu_scope *scope, bool waits,
                          TK_TAKE tk_status status) {
  if (status) return gpu_leave(scope, status);
  return gpu_leave(scope, waits ? GPU_CALL(scope->gpu, wait_for_stream, tk_stream_current(device))
                                : gpu_note_work(device, true));
}

static tk_status queue_write(tk_device *device, const tk_buffer *to, const void *from) {
  RETURN_COPY(device, false, write, gpu_address_of(to), from, (size_t)to->high);
}

static tk_status queue_read(tk_device *device, void *to, const tk_buffer *from) {
  RETURN_COPY(device, false, read, to, gpu_address_of(from), (size_t)from->high);
}

tk_status gpu_copy(tk_device *device, const tk_buffer *to, const tk_buffer *from) {
  RETURN_COPY(device, false, copy, gpu_address_of(to), gpu_address_of(from), (size_t)to->high);
}

tk_status gpu_write(tk_device *device, const tk_buffer *to, const void *from) {
  RETURN_COPY(device, true, write, gpu_address_of(to), from, (size_t)to->high);
}

tk_status gpu_read(tk_device *device, void *to, const tk_buffer *from) {
  RETURN_COPY(device, true, read, to, gpu_address_of(from), (size_t)from->high);
}

const tk_stream_driver gpu_streams = {
    .create = create_stream,
    .destroy = destroy_stream,
    .wait = wait_for_stream,
    .order = order_streams,
    .identify = identify_stream,
    .follow = gpu_follow_stream,
    .watch_graph = watch_graph,
    .queue_write = queue_write,
    .queue_read = queue_read,
};
