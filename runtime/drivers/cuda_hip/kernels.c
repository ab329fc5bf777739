// Loads code, checks kernels against the device's limits, and launches them.
#include "runtime/drivers/cuda_hip/gpu.h"
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_GRID_X = INT32_MAX, MAX_GRID_Y_AND_Z = 65535 };

typedef struct {
  gpu_module module;
  gpu_kernel kernels[];
} gpu_code;

static tk_status find_kernel(const gpu_device *gpu, gpu_module module, const tk_kernel *wanted,
                             gpu_kernel *kernel) {
  tk_status status = TK_OK;
  gpu_result result = gpu->api->find_function(&kernel->function, module, wanted->name);
  status = gpu_check(gpu, result, offsetof(gpu_api, find_function));
  if (result == GPU_NOT_FOUND) {
    tk_status_free(status);
    return tk_malformed("it has no kernel '%s'", wanted->name);
  }
  if (status) return status;
  kernel->shared_bytes = wanted->record->shared_bytes;
  TK_TRY(GPU_CALL(gpu, function_attribute, &kernel->max_threads, GPU_FUNCTION_MAX_THREADS,
                  kernel->function));
  if (gpu->vendor->prepare) TK_TRY(gpu->vendor->prepare(gpu, kernel));
done:
  return status;
}

tk_status gpu_load(tk_device *device, const tk_image *image, void **loaded) {
  tk_status status = TK_OK;
  gpu_scope scope;
  gpu_code *code = calloc(1, sizeof *code + image->kernel_count * sizeof code->kernels[0]);
  if (!code) return tk_out_of_memory();
  TK_TRY(gpu_enter_relaxed(device, &scope));
  TK_TRY(scope.gpu->vendor->load(scope.gpu, image, &code->module));
  for (size_t k = 0; k < image->kernel_count && !status; k++)
    status = find_kernel(scope.gpu, code->module, &image->kernels[k], &code->kernels[k]);
  if (status) tk_status_free(GPU_CALL(scope.gpu, unload, code->module));
done:
  if (status)
    free(code);
  else
    *loaded = code;
  return gpu_leave(&scope, status);
}

// If the device cannot wait, as during a capture, the code stays: a kernel may be running it.
void gpu_unload(tk_device *device, void *loaded) {
  gpu_code *code = loaded;
  gpu_scope scope;
  tk_status status = gpu_enter(device, &scope);
  if (!status) status = GPU_CALL(scope.gpu, wait, );
  if (!status) status = GPU_CALL(scope.gpu, unload, code->module);
  tk_status_free(gpu_leave(&scope, status));
  free(code);
}

static const gpu_kernel *kernel_of(const tk_launch *launch) {
  return &((const gpu_code *)launch->code)->kernels[launch->kernel->index];
}

static tk_status check_limit(int64_t need, const char *what, const char *whose, int64_t limit) {
  if (need <= limit) return TK_OK;
  return tk_fail(TK_LIMIT_EXCEEDED, "it needs %" PRId64 " %s, but %s allows %" PRId64, need, what,
                 whose, limit);
}

// Here and not at loading, so that a kernel that is too large does not stop the module's others.
tk_status gpu_check_launch(tk_device *device, const tk_launch *launch) {
  const gpu_device *gpu = device->state;
  const gpu_kernel *kernel = kernel_of(launch);
  const uint32_t *block = launch->kernel->record->block;
  tk_status status = TK_OK;
  int64_t threads;
  if (__builtin_mul_overflow((uint64_t)block[0] * block[1], block[2], &threads))
    threads = INT64_MAX;
  TK_TRY(check_limit(block[2], "threads along z", "the device", gpu->vendor->max_block_z));
  TK_TRY(
      check_limit(threads, "threads in a block", "its code, on this device,", kernel->max_threads));
  TK_TRY(check_limit(kernel->shared_bytes, "bytes of shared memory", "the device",
                     gpu->max_shared_bytes));
done:
  return status;
}

static unsigned clamped_grid(const gpu_device *gpu, const tk_launch *launch, int axis) {
  uint64_t limit = axis == 0 ? MAX_GRID_X : MAX_GRID_Y_AND_Z, blocks = (uint64_t)launch->grid[axis];
  uint64_t block = launch->kernel->record->block[axis], threads = gpu->vendor->max_threads_per_axis;
  if (blocks > limit) blocks = limit;
  return (unsigned)(blocks * block > threads ? threads / block : blocks);
}

// A parameter that is narrower than its scalar reads the low bytes, which come first.
tk_status gpu_launch(tk_device *device, const tk_launch *launch) {
  const gpu_device *gpu = device->state;
  const gpu_kernel *kernel = kernel_of(launch);
  const tk_kernel_record *record = launch->kernel->record;
  gpu_address addresses[TK_MAX_KERNEL_ARGUMENTS];
  void *parameters[TK_MAX_KERNEL_ARGUMENTS];
  for (int n = 0; n < record->buffer_count; n++) {
    addresses[n] = gpu_address_of(launch->buffers[n]);
    parameters[n] = &addresses[n];
  }
  for (int n = 0; n < record->scalar_count; n++)
    parameters[record->buffer_count + n] = (void *)&launch->scalars[n];
  tk_status status = TK_OK;
  gpu_scope scope;
  gpu_tensor_map maps[TK_MAX_TENSOR_MAPS];  // the launch copies them, also into a graph
  TK_TRY(gpu_enter(device, &scope));
  for (size_t n = 0; n < launch->kernel->tensor_map_count; n++) {
    TK_TRY(gpu->vendor->encode_map(gpu, launch, n, &maps[n]));
    parameters[record->buffer_count + record->scalar_count + n] = &maps[n];
  }
  TK_TRY(GPU_CALL(gpu, launch, kernel->function, clamped_grid(gpu, launch, 0),
                  clamped_grid(gpu, launch, 1), clamped_grid(gpu, launch, 2), record->block[0],
                  record->block[1], record->block[2], kernel->dynamic_shared_bytes,
                  tk_stream_current(device), parameters, NULL));
  status = gpu_note_work(device, false);
done:
  return gpu_leave(&scope, status);
}
