// Opens a device, and borrows the calling thread for it.
#include "runtime/drivers/cuda_hip/gpu.h"
#include <stdlib.h>
#include <string.h>

// A child inherits its parent's libraries, but not the threads and mappings that they rely on.
static unsigned forks;  // that led to this process

static void count_fork(void) { forks++; }

tk_status gpu_check_process(const gpu_device *gpu) {
  if (gpu->forks == forks) return TK_OK;
  return tk_fail(TK_UNAVAILABLE,
                 "%s was started before this process was forked, so it cannot be used here; fork "
                 "first, or spawn the process",
                 gpu->vendor->name);
}

tk_status gpu_start(const gpu_device *pattern, void **platform, size_t *device_count) {
  int count = 0;
  tk_status status = GPU_CALL(pattern, device_count, &count);
  if (status) return status;
  gpu_device *kept = malloc(sizeof *kept);
  if (!kept) return tk_out_of_memory();
  *kept = *pattern;
  kept->forks = forks;
  *platform = kept;
  *device_count = (size_t)count;
  return TK_OK;
}

// pthread_atfork cannot be called under one of the runtime's locks, as `start` is.
__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, count_fork);
}

tk_status gpu_open(const gpu_device *pattern, tk_device *device,
                   tk_status (*describe)(gpu_device *gpu, tk_device *device)) {
  tk_status status = TK_OK;
  gpu_device *gpu = malloc(sizeof *gpu);
  if (!gpu) return tk_out_of_memory();
  *gpu = *pattern;
  gpu->ordinal = device->id.device_id;
  TK_TRY(gpu_check_process(gpu));
  TK_TRY(describe(gpu, device));
  pthread_mutex_init(&gpu->lock, NULL);
  device->state = gpu;
  return TK_OK;
done:
  free(gpu);
  return status;
}

tk_status gpu_ask_common(gpu_device *gpu, tk_device *device, int handle, char name[GPU_NAME_SIZE]) {
  enum { USUAL_BLOCK = 256 };
  const gpu_vendor *vendor = gpu->vendor;
  tk_status status = TK_OK;
  int cores, core_threads;
  TK_TRY(GPU_CALL(gpu, device_name, name, GPU_NAME_SIZE - 1, handle));
  TK_TRY(GPU_CALL(gpu, device_attribute, &gpu->max_shared_bytes, vendor->max_shared, handle));
  TK_TRY(GPU_CALL(gpu, device_attribute, &cores, vendor->cores, handle));
  TK_TRY(GPU_CALL(gpu, device_attribute, &core_threads, vendor->core_threads, handle));
  device->workers = cores * (core_threads / USUAL_BLOCK);
done:
  return status;
}

tk_status gpu_enter(const tk_device *device, gpu_scope *scope) {
  const gpu_device *gpu = device->state;
  *scope = (gpu_scope){.gpu = gpu};
  tk_status status = gpu_check_process(gpu);
  if (!status) status = gpu->vendor->enter(gpu, &scope->previous);
  scope->is_entered = !status;
  return status;
}

tk_status gpu_enter_relaxed(const tk_device *device, gpu_scope *scope) {
  tk_status status = gpu_enter(device, scope);
  if (status || !scope->gpu->api->exchange_capture_mode) return status;
  scope->capture_mode = GPU_CAPTURE_RELAXED;
  status = GPU_CALL(scope->gpu, exchange_capture_mode, &scope->capture_mode);
  scope->is_relaxed = !status;
  return status;
}

// The work is done or queued by now, so a failure here is left for the next call to meet.
tk_status gpu_leave(gpu_scope *scope, tk_status status) {
  const gpu_device *gpu = scope->gpu;
  if (scope->is_relaxed) tk_status_free(GPU_CALL(gpu, exchange_capture_mode, &scope->capture_mode));
  if (scope->is_entered) gpu->vendor->leave(gpu, scope->previous);
  return status;
}

static tk_status wait_for_device(tk_device *device) { GPU_RETURN_CALL(gpu_enter, device, wait, ); }

tk_status gpu_wait(tk_device *device) {
  tk_status status = wait_for_device(device);
  if (!status) gpu_free(device, NULL);
  return status;
}

const char *gpu_find_in_code(const tk_image *image, const char *word, size_t *bytes_left) {
  const char *start = image->code, *found = NULL;
  if (start) found = memmem(start, image->code_size, word, strlen(word));
  if (!found) return NULL;
  found += strlen(word);
  *bytes_left = image->code_size - (size_t)(found - start);
  return found;
}
