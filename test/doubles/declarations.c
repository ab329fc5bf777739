// Compiles only if the drivers' declarations agree with a vendor's header: CUDA's, or with
// CHECK_HIP defined, HIP's.
#include "runtime/drivers/cuda_hip/api.h"
#include <assert.h>

#ifdef CHECK_HIP
#include <hip/hip_runtime_api.h>
#define THEIRS(cuda, hip) hip
#else
#include <cuda.h>
#include <cudaTypedefs.h>
#define THEIRS(cuda, hip) cuda
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names

// From here on, our names for types mean the vendor's.
#define SAME_PASSING(ours, name, cuda, hip) \
  typedef THEIRS(cuda, hip) name;           \
  static_assert(sizeof(ours) == sizeof(name), #name);
GPU_TYPES(SAME_PASSING)  // NOLINT(bugprone-sizeof-expression): the pointers' sizes are meant

#if !defined(CHECK_HIP) || HIP_VERSION >= 50300000
#define HAS_OBJECTS
GPU_OBJECT_TYPES(SAME_PASSING)  // NOLINT(bugprone-sizeof-expression)
#endif

#define SAME_VALUE(name, value, theirs) static_assert((value) == (int)(theirs), #name);
#define SAME_SHARED_VALUE(name, value, cuda, hip) SAME_VALUE(name, value, THEIRS(cuda, hip))
GPU_CONSTANTS(SAME_SHARED_VALUE)

// `spelling` is the symbol before the header's macros have seen it. They only ever add a suffix, so
// one that is longer after them is of another version.
#define TEXT(symbol) #symbol
#define SAME_FUNCTION(spelling, result, symbol, ...)                               \
  static_assert(sizeof(spelling) == sizeof(TEXT(symbol)), spelling " is renamed"); \
  static_assert(_Generic(&symbol, result (*)(__VA_ARGS__): 1, default: 0), spelling " differs");
// NOLINTEND(bugprone-macro-parentheses)
#define SAME_OWN(result, symbol, ...) SAME_FUNCTION(#symbol, result, symbol, __VA_ARGS__)

#ifdef CHECK_HIP
#define SAME_SHARED(field, cuda, hip, ...) SAME_FUNCTION(#hip, gpu_result, hip, __VA_ARGS__)
HIP_CONSTANTS(SAME_VALUE)
HIP_FUNCTIONS(SAME_OWN)
static_assert(offsetof(hipDeviceProp_t, gcnArchName) ==
                  (HIP_VERSION_MAJOR < 6 ? HIP_CHIP_OFFSET : HIP_CHIP_OFFSET_R0600),
              "gcnArchName");
static_assert(sizeof(hipDeviceProp_t) <= HIP_PROPERTIES_ROOM, "hipDeviceProp_t");
#else
#define SAME_SHARED(field, cuda, hip, ...) SAME_FUNCTION(#cuda, gpu_result, cuda, __VA_ARGS__)
#define SAME_OWN_PASSING(ours, name, cuda) SAME_PASSING(ours, name, cuda, )
CUDA_TYPES(SAME_OWN_PASSING)
static_assert(_Alignof(gpu_tensor_map) >= _Alignof(CUtensorMap), "CUtensorMap");
CUDA_CONSTANTS(SAME_VALUE)
CUDA_FUNCTIONS(SAME_OWN)
CUDA_OPTIONAL_FUNCTIONS(SAME_OWN)
// The one function whose earlier versions are meant.
#undef cuStreamGetCaptureInfo
extern __typeof__(*(PFN_cuStreamGetCaptureInfo_v10010)0) cuStreamGetCaptureInfo;
extern __typeof__(*(PFN_cuStreamGetCaptureInfo_v11030)0) cuStreamGetCaptureInfo_v2;
#endif

GPU_FUNCTIONS(SAME_SHARED)
GPU_CAPTURE_FUNCTIONS(SAME_SHARED)
GPU_GRAPH_FUNCTIONS(SAME_SHARED)
#ifdef HAS_OBJECTS
GPU_OBJECT_FUNCTIONS(SAME_SHARED)
GPU_OBJECT_CONSTANTS(SAME_SHARED_VALUE)
#endif
