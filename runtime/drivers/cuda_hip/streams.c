// Memory, copies and streams.
#include "runtime/drivers/cuda_hip/gpu.h"
#include <sys/syscall.h>
#include <unistd.h>

// --- Memory --------------------------------------------------------------------------------------

static tk_status allocate(tk_device *device, size_t size, gpu_address *address) {
  GPU_RETURN_CALL(gpu_enter_relaxed, device, alloc, address, size);
}

static void *handle_of(gpu_address address) {
  return (
      void *)(uintptr_t)address;  // NOLINT(performance-no-int-to-ptr): the host never follows it
}

tk_status gpu_alloc(tk_device *device, size_t size, void **handle) {
  gpu_address address = 0;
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

// Both vendors let queued work finish first. Asking them to would spoil a capture in any thread.
static tk_status deallocate(tk_device *device, void *handle) {
  GPU_RETURN_CALL(gpu_enter_relaxed, device, free, (uintptr_t)handle);
}

// It fails only when the memory is gone anyway: at exit, after a fault, or in a forked child.
void gpu_free(tk_device *device, void *handle) { tk_status_free(deallocate(device, handle)); }

// --- Streams -------------------------------------------------------------------------------------

static tk_status create_stream(tk_device *device, void **stream) {
  GPU_RETURN_CALL(gpu_enter, device, create_stream, stream, GPU_STREAM_NON_BLOCKING);
}

static tk_status try_to_destroy_stream(tk_device *device, void *stream) {
  GPU_RETURN_CALL(gpu_enter, device, destroy_stream, stream);
}

static void destroy_stream(tk_device *device, void *stream) {
  tk_status_free(try_to_destroy_stream(device, stream));
}

static tk_status wait_for_stream(tk_device *device, void *stream) {
  GPU_RETURN_CALL(gpu_enter, device, wait_for_stream, stream);
}

static tk_status order_streams(tk_device *device, void *first, void *then) {
  tk_status status = TK_OK;
  gpu_scope scope;
  gpu_event event = NULL;
  TK_TRY(gpu_enter(device, &scope));
  TK_TRY(GPU_CALL(scope.gpu, create_event, &event, GPU_EVENT_UNTIMED));
  TK_TRY(GPU_CALL(scope.gpu, record_event, event, first));
  TK_TRY(GPU_CALL(scope.gpu, wait_for_event, then, event, 0));
done:
  if (event) tk_status_free(GPU_CALL(scope.gpu, destroy_event, event));
  return gpu_leave(&scope, status);
}

// A stream's serial cannot be asked for during a capture.
static tk_status ask_identity(const gpu_device *gpu, void *stream, tk_stream_identity *identity) {
  tk_status status = TK_OK;
  gpu_capture_status capture = GPU_NOT_CAPTURING;
  gpu_id id = 0;
  if (gpu->api->capture_info) TK_TRY(GPU_CALL(gpu, capture_info, stream, &capture, &id));
  if (capture == GPU_CAPTURING)
    identity->capture = id + 1;
  else if (capture != GPU_NOT_CAPTURING)
    status = tk_invalid("an earlier error has spoilt the stream's capture; end it first");
  else if (gpu->vendor->stream_serial)
    status = gpu->vendor->stream_serial(gpu, stream, &identity->serial);
done:
  return status;
}

// The default stream lasts for ever, and cannot be captured. A thread's own stream goes by the
// kernel's number for the thread, which unlike a pthread_t is not soon used again.
static tk_status identify_stream(tk_device *device, void *stream, tk_stream_identity *identity) {
  uintptr_t handle = (uintptr_t)stream;
  *identity = (tk_stream_identity){0};
  if (handle <= GPU_LEGACY_STREAM) return TK_OK;
  identity->stream = handle == GPU_PER_THREAD_STREAM ? (uintptr_t)syscall(SYS_gettid) : handle;
  gpu_scope scope;
  tk_status status = gpu_enter(device, &scope);
  return gpu_leave(&scope, status ? status : ask_identity(scope.gpu, stream, identity));
}

// --- Copies --------------------------------------------------------------------------------------
//
// Even those that wait use the asynchronous forms, since the others run on the default stream.

static tk_status queue_write(tk_device *device, const tk_buffer *to, const void *from) {
  GPU_RETURN_CALL(gpu_enter, device, write, gpu_address_of(to), from, (size_t)to->high,
                  tk_stream_current(device));
}

static tk_status queue_read(tk_device *device, void *to, const tk_buffer *from) {
  GPU_RETURN_CALL(gpu_enter, device, read, to, gpu_address_of(from), (size_t)from->high,
                  tk_stream_current(device));
}

tk_status gpu_copy(tk_device *device, const tk_buffer *to, const tk_buffer *from) {
  GPU_RETURN_CALL(gpu_enter, device, copy, gpu_address_of(to), gpu_address_of(from),
                  (size_t)to->high, tk_stream_current(device));
}

// The scope is held throughout, so that entering cannot fail between queueing a copy and waiting.
static tk_status finish(tk_device *device, gpu_scope *scope, TK_TAKE tk_status queued) {
  void *stream = tk_stream_current(device);
  return gpu_leave(scope, queued ? queued : GPU_CALL(scope->gpu, wait_for_stream, stream));
}

tk_status gpu_write(tk_device *device, const tk_buffer *to, const void *from) {
  gpu_scope scope;
  tk_status status = gpu_enter(device, &scope);
  return finish(device, &scope, status ? status : queue_write(device, to, from));
}

tk_status gpu_read(tk_device *device, void *to, const tk_buffer *from) {
  gpu_scope scope;
  tk_status status = gpu_enter(device, &scope);
  return finish(device, &scope, status ? status : queue_read(device, to, from));
}

const tk_stream_driver gpu_streams = {
    .create = create_stream,
    .destroy = destroy_stream,
    .wait = wait_for_stream,
    .order = order_streams,
    .identify = identify_stream,
    .queue_write = queue_write,
    .queue_read = queue_read,
};
