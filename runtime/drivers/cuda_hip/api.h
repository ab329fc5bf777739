// The functions and constants of CUDA's driver and of HIP that tk uses, so that building needs
// neither's headers. test/doubles/declarations.c compares them with those headers.
#ifndef TK_RUNTIME_DRIVERS_CUDA_HIP_API_H
#define TK_RUNTIME_DRIVERS_CUDA_HIP_API_H

#include <stddef.h>
#include <stdint.h>

// The vendors' own types differ from these in name, and not in how they are passed.
#define GPU_TYPES(X)                                                          \
  X(int, gpu_result, CUresult, hipError_t)                                    \
  X(uint64_t, gpu_address, CUdeviceptr, hipDeviceptr_t)                       \
  X(const void *, gpu_source, const void *, void *)                           \
  X(void *, gpu_context, CUcontext, hipCtx_t)                                 \
  X(void *, gpu_module, CUmodule, hipModule_t)                                \
  X(void *, gpu_function, CUfunction, hipFunction_t)                          \
  X(void *, gpu_stream, CUstream, hipStream_t)                                \
  X(void *, gpu_event, CUevent, hipEvent_t)                                   \
  X(void *, gpu_graph, CUgraph, hipGraph_t)                                   \
  X(void *, gpu_node, CUgraphNode, hipGraphNode_t)                            \
  X(uint64_t, gpu_id, cuuint64_t, unsigned long long)                         \
  X(int, gpu_device_attribute, CUdevice_attribute, hipDeviceAttribute_t)      \
  X(int, gpu_function_attribute, CUfunction_attribute, hipFunction_attribute) \
  X(int, cuda_pointer_attribute, CUpointer_attribute, int)                    \
  X(int, gpu_jit_option, CUjit_option, hipJitOption)                          \
  X(int, gpu_capture_mode, CUstreamCaptureMode, hipStreamCaptureMode)         \
  X(int, gpu_capture_status, CUstreamCaptureStatus, hipStreamCaptureStatus)

// Each is X(field, CUDA's symbol, HIP's symbol, parameters). CUDA's header adds "_v2" by macro, and
// dlsym does not: without it, those names are functions of an older ABI.
#define GPU_FUNCTIONS(X)                                                                          \
  X(device_count, cuDeviceGetCount, hipGetDeviceCount, int *)                                     \
  X(device_name, cuDeviceGetName, hipDeviceGetName, char *, int, int)                             \
  X(device_attribute, cuDeviceGetAttribute, hipDeviceGetAttribute, int *, gpu_device_attribute,   \
    int)                                                                                          \
  X(wait, cuCtxSynchronize, hipDeviceSynchronize, void)                                           \
  X(alloc, cuMemAlloc_v2, hipMalloc, gpu_address *, size_t)                                       \
  X(free, cuMemFree_v2, hipFree, gpu_address)                                                     \
  X(alloc_host, cuMemHostAlloc, hipHostMalloc, void **, size_t, unsigned)                         \
  X(free_host, cuMemFreeHost, hipHostFree, void *)                                                \
  X(map_host, cuMemHostGetDevicePointer_v2, hipHostGetDevicePointer, gpu_address *, void *,       \
    unsigned)                                                                                     \
  X(write, cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, gpu_address, gpu_source, size_t, gpu_stream) \
  X(read, cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, void *, gpu_address, size_t, gpu_stream)      \
  X(copy, cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, gpu_address, gpu_address, size_t, gpu_stream) \
  X(unload, cuModuleUnload, hipModuleUnload, gpu_module)                                          \
  X(find_function, cuModuleGetFunction, hipModuleGetFunction, gpu_function *, gpu_module,         \
    const char *)                                                                                 \
  X(function_attribute, cuFuncGetAttribute, hipFuncGetAttribute, int *, gpu_function_attribute,   \
    gpu_function)                                                                                 \
  X(launch, cuLaunchKernel, hipModuleLaunchKernel, gpu_function, unsigned, unsigned, unsigned,    \
    unsigned, unsigned, unsigned, unsigned, gpu_stream, void **, void **)                         \
  X(create_stream, cuStreamCreate, hipStreamCreateWithFlags, gpu_stream *, unsigned)              \
  X(destroy_stream, cuStreamDestroy_v2, hipStreamDestroy, gpu_stream)                             \
  X(wait_for_stream, cuStreamSynchronize, hipStreamSynchronize, gpu_stream)                       \
  X(wait_for_event, cuStreamWaitEvent, hipStreamWaitEvent, gpu_stream, gpu_event, unsigned)       \
  X(create_event, cuEventCreate, hipEventCreateWithFlags, gpu_event *, unsigned)                  \
  X(record_event, cuEventRecord, hipEventRecord, gpu_event, gpu_stream)                           \
  X(finish_event, cuEventSynchronize, hipEventSynchronize, gpu_event)                             \
  X(destroy_event, cuEventDestroy_v2, hipEventDestroy, gpu_event)

// A library may be too old to have these. The first is CUDA 10.1's form, which later ones keep.
#define GPU_CAPTURE_FUNCTIONS(X)                                                                  \
  X(capture_info, cuStreamGetCaptureInfo, hipStreamGetCaptureInfo, gpu_stream,                    \
    gpu_capture_status *, gpu_id *)                                                               \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode, \
    gpu_capture_mode *)

// These tell when a graph is gone. They came with CUDA 11.3 and HIP 5.3.
#define GPU_GRAPH_FUNCTIONS(X)                                                         \
  X(captured_graph, cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2, gpu_stream, \
    gpu_capture_status *, gpu_id *, gpu_graph *, const gpu_node **, size_t *)
#define GPU_OBJECT_FUNCTIONS(X)                                                            \
  X(create_object, cuUserObjectCreate, hipUserObjectCreate, gpu_object *, void *,          \
    void (*)(void *), unsigned, unsigned)                                                  \
  X(release_object, cuUserObjectRelease, hipUserObjectRelease, gpu_object, unsigned)       \
  X(give_object, cuGraphRetainUserObject, hipGraphRetainUserObject, gpu_graph, gpu_object, \
    unsigned, unsigned)
#define GPU_OBJECT_TYPES(X) X(void *, gpu_object, CUuserObject, hipUserObject_t)
#define GPU_OBJECT_CONSTANTS(X)                                      \
  X(GPU_OBJECT_UNSYNCHRONIZED, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, \
    hipUserObjectNoDestructorSync)                                   \
  X(GPU_OBJECT_MOVE, 1, CU_GRAPH_USER_OBJECT_MOVE, hipGraphUserObjectMove)

// Each is X(result, symbol, parameters).
#define CUDA_FUNCTIONS(X)                                                           \
  X(gpu_result, cuInit, unsigned)                                                   \
  X(gpu_result, cuDriverGetVersion, int *)                                          \
  X(gpu_result, cuGetErrorName, gpu_result, const char **)                          \
  X(gpu_result, cuDeviceGet, int *, int)                                            \
  X(gpu_result, cuDevicePrimaryCtxRetain, gpu_context *, int)                       \
  X(gpu_result, cuPointerGetAttribute, void *, cuda_pointer_attribute, gpu_address) \
  X(gpu_result, cuCtxPushCurrent_v2, gpu_context)                                   \
  X(gpu_result, cuCtxPopCurrent_v2, gpu_context *)                                  \
  X(gpu_result, cuFuncSetAttribute, gpu_function, gpu_function_attribute, int)      \
  X(gpu_result, cuModuleLoadDataEx, gpu_module *, const void *, unsigned, gpu_jit_option *, void **)

// These came with CUDA 12.0.
#define CUDA_OPTIONAL_FUNCTIONS(X)                                                               \
  X(gpu_result, cuStreamGetId, gpu_stream, unsigned long long *)                                 \
  X(gpu_result, cuTensorMapEncodeTiled, cuda_tensor_map *, cuda_map_type, uint32_t, void *,      \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *, cuda_map_interleave, \
    cuda_map_swizzle, cuda_map_promotion, cuda_map_fill)

// Each is X(type, name, CUDA's name).
#define CUDA_TYPES(X)                                \
  X(gpu_tensor_map, cuda_tensor_map, CUtensorMap)    \
  X(int, cuda_map_type, CUtensorMapDataType)         \
  X(int, cuda_map_interleave, CUtensorMapInterleave) \
  X(int, cuda_map_swizzle, CUtensorMapSwizzle)       \
  X(int, cuda_map_promotion, CUtensorMapL2promotion) \
  X(int, cuda_map_fill, CUtensorMapFloatOOBfill)

typedef struct {
  _Alignas(128) uint64_t words[16];
} gpu_tensor_map;

#define HIP_FUNCTIONS(X)                       \
  X(const char *, hipGetErrorName, gpu_result) \
  X(gpu_result, hipGetLastError, void)         \
  X(gpu_result, hipRuntimeGetVersion, int *)   \
  X(gpu_result, hipGetDevice, int *)           \
  X(gpu_result, hipSetDevice, int)             \
  X(gpu_result, hipModuleLoadData, gpu_module *, const void *)

// Each is X(name, value, CUDA's name, HIP's name).
#define GPU_CONSTANTS(X)                                                                         \
  X(GPU_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)                         \
  X(GPU_NOT_INITIALIZED, 3, CUDA_ERROR_NOT_INITIALIZED, hipErrorNotInitialized)                  \
  X(GPU_DEINITIALIZED, 4, CUDA_ERROR_DEINITIALIZED, hipErrorDeinitialized)                       \
  X(GPU_NO_DEVICE, 100, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice)                                  \
  X(GPU_INVALID_IMAGE, 200, CUDA_ERROR_INVALID_IMAGE, hipErrorInvalidImage)                      \
  X(GPU_NO_CODE_FOR_CHIP, 209, CUDA_ERROR_NO_BINARY_FOR_GPU, hipErrorNoBinaryForGpu)             \
  X(GPU_INVALID_CODE, 218, CUDA_ERROR_INVALID_PTX, hipErrorInvalidKernelFile)                    \
  X(GPU_INVALID_HANDLE, 400, CUDA_ERROR_INVALID_HANDLE, hipErrorInvalidHandle)                   \
  X(GPU_NOT_FOUND, 500, CUDA_ERROR_NOT_FOUND, hipErrorNotFound)                                  \
  X(GPU_ILLEGAL_ADDRESS, 700, CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress)                \
  X(GPU_OUT_OF_RESOURCES, 701, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, hipErrorLaunchOutOfResources) \
  X(GPU_TIMEOUT, 702, CUDA_ERROR_LAUNCH_TIMEOUT, hipErrorLaunchTimeOut)                          \
  X(GPU_CONTEXT_DESTROYED, 709, CUDA_ERROR_CONTEXT_IS_DESTROYED, hipErrorContextIsDestroyed)     \
  X(GPU_ASSERTION, 710, CUDA_ERROR_ASSERT, hipErrorAssert)                                       \
  X(GPU_LAST_FAULT, 719, CUDA_ERROR_LAUNCH_FAILED, hipErrorLaunchFailure)                        \
  X(GPU_FIRST_CAPTURE_ERROR, 900, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,                         \
    hipErrorStreamCaptureUnsupported)                                                            \
  X(GPU_LAST_CAPTURE_ERROR, 908, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,                         \
    hipErrorStreamCaptureWrongThread)                                                            \
  X(GPU_FUNCTION_MAX_THREADS, 0, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,                        \
    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                                                    \
  X(GPU_STREAM_NON_BLOCKING, 1, CU_STREAM_NON_BLOCKING, hipStreamNonBlocking)                    \
  X(GPU_HOST_MAPPED, 2, CU_MEMHOSTALLOC_DEVICEMAP, hipHostMallocMapped)                          \
  X(GPU_EVENT_UNTIMED, 2, CU_EVENT_DISABLE_TIMING, hipEventDisableTiming)                        \
  X(GPU_NOT_CAPTURING, 0, CU_STREAM_CAPTURE_STATUS_NONE, hipStreamCaptureStatusNone)             \
  X(GPU_CAPTURING, 1, CU_STREAM_CAPTURE_STATUS_ACTIVE, hipStreamCaptureStatusActive)             \
  X(GPU_CAPTURE_RELAXED, 2, CU_STREAM_CAPTURE_MODE_RELAXED, hipStreamCaptureModeRelaxed)

// Each is X(name, value, the vendor's name).
#define CUDA_CONSTANTS(X)                                                              \
  X(CUDA_STUB, 34, CUDA_ERROR_STUB_LIBRARY)                                            \
  X(CUDA_DEVICE_BUSY, 46, CUDA_ERROR_DEVICE_UNAVAILABLE)                               \
  X(CUDA_NO_JIT, 221, CUDA_ERROR_JIT_COMPILER_NOT_FOUND)                               \
  X(CUDA_PTX_TOO_NEW, 222, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)                         \
  X(CUDA_FIRST_FAULT, 714, CUDA_ERROR_HARDWARE_STACK_ERROR)                            \
  X(CUDA_DRIVER_MISMATCH, 803, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)                      \
  X(CUDA_COMPAT_MISMATCH, 804, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)              \
  X(CUDA_DEVICE_CORES, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                   \
  X(CUDA_DEVICE_CORE_THREADS, 39, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)  \
  X(CUDA_DEVICE_MAJOR, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)               \
  X(CUDA_DEVICE_MINOR, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)               \
  X(CUDA_DEVICE_MAX_SHARED, 97, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) \
  X(CUDA_FUNCTION_STATIC_SHARED, 1, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)               \
  X(CUDA_FUNCTION_DYNAMIC_SHARED, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)  \
  X(CUDA_POINTER_DEVICE, 9, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)                       \
  X(CUDA_MAP_NOT_INTERLEAVED, 0, CU_TENSOR_MAP_INTERLEAVE_NONE)                        \
  X(CUDA_MAP_FETCHES_128, 2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B)                       \
  X(CUDA_MAP_FILLS_ZEROS, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)                        \
  X(CUDA_JIT_ERROR_LOG, 5, CU_JIT_ERROR_LOG_BUFFER)                                    \
  X(CUDA_JIT_ERROR_LOG_SIZE, 6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)

#define HIP_CONSTANTS(X)                                                        \
  X(HIP_OLD_DRIVER, 35, hipErrorInsufficientDriver)                             \
  X(HIP_HOST_COHERENT, 0x40000000, hipHostMallocCoherent)                       \
  X(HIP_DEVICE_CORE_THREADS, 57, hipDeviceAttributeMaxThreadsPerMultiProcessor) \
  X(HIP_DEVICE_CORES, 63, hipDeviceAttributeMultiprocessorCount)                \
  X(HIP_DEVICE_MAX_SHARED, 74, hipDeviceAttributeMaxSharedMemoryPerBlock)       \
  X(HIP_DEVICE_WAVE_SIZE, 87, hipDeviceAttributeWarpSize)

#define GPU_ENUMERATOR(name, value, ...) name = (value),
enum { GPU_OBJECT_CONSTANTS(GPU_ENUMERATOR) };
enum { GPU_CONSTANTS(GPU_ENUMERATOR) CUDA_CONSTANTS(GPU_ENUMERATOR) HIP_CONSTANTS(GPU_ENUMERATOR) };

// Handles that name no stream of their own. The second is another stream in each thread.
enum { GPU_LEGACY_STREAM = 1, GPU_PER_THREAD_STREAM = 2 };

// Where gcnArchName is in what hipGetDeviceProperties fills, and hipGetDevicePropertiesR0600.
enum { HIP_CHIP_OFFSET = 396, HIP_CHIP_OFFSET_R0600 = 1160, HIP_PROPERTIES_ROOM = 4096 };

#endif
