// Says what a vendor's error means for the caller.
#include "runtime/drivers/cuda_hip/gpu.h"

static const char *explain(gpu_result result, tk_code *code) {
  *code = TK_UNAVAILABLE;
  switch (result) {
  case GPU_NO_DEVICE: return "there is no GPU";
  case CUDA_STUB: return "the library is the toolkit's stub, and not a driver";
  case HIP_OLD_DRIVER:
  case CUDA_DRIVER_MISMATCH:
  case CUDA_COMPAT_MISMATCH: return "the library does not match the kernel's driver";
  case CUDA_DEVICE_BUSY: return "the GPU is reserved for another process";
  case GPU_NOT_INITIALIZED: return "was this process forked from one that had used the GPU?";
  case GPU_DEINITIALIZED: return "the process is exiting";
  case CUDA_NO_JIT: return "the driver's PTX compiler is not installed";
  case CUDA_PTX_TOO_NEW: return "the driver is too old for this PTX";
  case GPU_NO_CODE_FOR_CHIP: return "the code is not for this GPU, or is too new for the library";
  case GPU_OUT_OF_MEMORY: *code = TK_OUT_OF_MEMORY; return NULL;
  case GPU_OUT_OF_RESOURCES: *code = TK_LIMIT_EXCEEDED; return NULL;
  case GPU_INVALID_IMAGE:
  case GPU_INVALID_CODE: *code = TK_INVALID_MODULE; return NULL;
  case GPU_INVALID_HANDLE:
  case GPU_CONTEXT_DESTROYED:
    *code = TK_INVALID_ARGUMENT;
    return "is the stream one of this device's, and still there?";
  default: break;
  }
  *code = TK_INVALID_ARGUMENT;
  if (result >= GPU_FIRST_CAPTURE_ERROR && result <= GPU_LAST_CAPTURE_ERROR)
    return "this cannot be done while a graph is being captured";
  *code = TK_DEVICE_ERROR;
  if (result == GPU_ILLEGAL_ADDRESS || result == GPU_TIMEOUT || result == GPU_ASSERTION ||
      (result >= CUDA_FIRST_FAULT && result <= GPU_LAST_FAULT))
    return "some earlier kernel faulted, and this process can no longer use the GPU";
  return NULL;
}

tk_status gpu_failure(const gpu_device *gpu, gpu_result result, size_t offset) {
  const char *symbol = tk_symbol_name(gpu->vendor->symbols, offset / sizeof(void *));
  tk_code code;
  const char *meaning = explain(result, &code);
  const char *name = gpu->vendor->take_error_name(gpu->api, result);
  tk_status status = tk_fail(code, "%s gave %s (%d)", symbol, name ? name : "an error", result);
  return meaning ? tk_append(status, ": %s", meaning) : status;
}
