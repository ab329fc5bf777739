// The CUDA driver. It works in each device's primary context, as CUDA's runtime API does, so that
// the memory and streams of a program that uses that are valid here.
#include "runtime/drivers/cuda_hip/gpu.h"
#include "runtime/drivers/tensor_map.h"
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  gpu_api common;
  CUDA_FUNCTIONS(GPU_VENDOR_FIELD)
  CUDA_OPTIONAL_FUNCTIONS(GPU_VENDOR_FIELD)
} cuda_api;

#define COMMON(field, cuda, ...) TK_SYMBOL(cuda)
#define COMMON_OPTIONAL(field, cuda, ...) TK_OPTIONAL_SYMBOL(cuda)
#define OWN(result, symbol, ...) TK_SYMBOL(symbol)
#define OWN_OPTIONAL(result, symbol, ...) TK_OPTIONAL_SYMBOL(symbol)
// clang-format off
static const char symbols[] =
    GPU_FUNCTIONS(COMMON)
    GPU_CAPTURE_FUNCTIONS(COMMON_OPTIONAL)
    GPU_GRAPH_FUNCTIONS(COMMON_OPTIONAL)
    GPU_OBJECT_FUNCTIONS(COMMON_OPTIONAL)
    CUDA_FUNCTIONS(OWN)
    CUDA_OPTIONAL_FUNCTIONS(OWN_OPTIONAL);
// clang-format on

#define CUDA_CALL(gpu, symbol, ...) GPU_CALL_IN(cuda_api, gpu, symbol, (__VA_ARGS__))

static const cuda_api *api_of(const gpu_device *gpu) { return (const cuda_api *)gpu->api; }

static const char *error_name(const gpu_api *api, gpu_result result) {
  const char *name;
  return ((const cuda_api *)api)->cuGetErrorName(result, &name) ? NULL : name;
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUDA keeps a stack, so only HIP writes it
static tk_status enter(const gpu_device *gpu, int *previous) {
  (void)previous;
  return CUDA_CALL(gpu, cuCtxPushCurrent_v2, gpu->context);
}

static void leave(const gpu_device *gpu, int previous) {
  (void)previous;
  gpu_context popped;
  api_of(gpu)->cuCtxPopCurrent_v2(&popped);
}

static tk_status stream_serial(const gpu_device *gpu, gpu_stream stream, uint64_t *serial) {
  unsigned long long id = 0;
  if (!api_of(gpu)->cuStreamGetId) return TK_OK;
  tk_status status = CUDA_CALL(gpu, cuStreamGetId, stream, &id);
  *serial = id + 1;
  return status;
}

static tk_status encode_map(const gpu_device *gpu, const tk_launch *launch, size_t index,
                            gpu_tensor_map *map) {
  enum { LAST_FLAWED_DRIVER = 13010, SMALL_BYTES = 128 * 1024, FLAWED_BIT = 21 };
  tk_map_description d;
  *map = (gpu_tensor_map){0};
  tk_status status = tk_describe_tensor_map(launch, index, &d);
  if (status || !d.span) return status;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA takes this device address as a pointer
  void *address = (void *)(uintptr_t)d.address;
  status = CUDA_CALL(gpu, cuTensorMapEncodeTiled, map, d.data_type, d.rank, address, d.extents,
                     d.strides, d.box, d.steps, CUDA_MAP_NOT_INTERLEAVED, d.swizzle,
                     CUDA_MAP_FETCHES_128, CUDA_MAP_FILLS_ZEROS);
  // Drivers up to CUDA 13.1 may set this bit for a small tensor, where it must be clear. Triton
  // makes the same correction.
  if (gpu->driver_version <= LAST_FLAWED_DRIVER && d.span < SMALL_BYTES)
    map->words[1] &= ~(UINT64_C(1) << FLAWED_BIT);
  return status;
}

// --- Choosing an image ---------------------------------------------------------------------------

typedef struct {
  int sm;           // 0 if not known
  char suffix;      // 'a' is for that chip alone, and 'f' for its family
  int cuda_needed;  // by the PTX's version, as cuDriverGetVersion counts
  bool is_cubin;
} code_facts;

static bool is_cubin(const tk_image *image) {
  return image->code_size >= sizeof(Elf64_Ehdr) && memcmp(image->code, ELFMAG, SELFMAG) == 0;
}

// Reads at most three digits, and gives the character after them.
static int read_number(const char **text, size_t *length, char *next) {
  int number = 0;
  for (int digits = 0; *length; digits++) {
    *next = *(*text)++;
    --*length;
    if (*next < '0' || *next > '9' || digits == 3) return number;
    number = number * 10 + *next - '0';
  }
  *next = '\0';
  return number;
}

// PTX 6.3 came with CUDA 10.0, 7.n with 11.n, 8.n with 12.n, and so on. Where a CUDA release was
// skipped this is too low, and the driver refuses the code itself.
static int cuda_version_for(int major, int minor) {
  if (major <= 6) return 0;
  return (major + 4) * 1000 + (minor + (major == 8 && minor >= 6)) * 10;
}

// For a cubin that does not record ptxas's options, as later ones do.
static void read_cubin_header(const tk_image *image, code_facts *facts) {
  enum { FIRST_LAYOUT = 7, FIRST_LAYOUT_IS_SPECIFIC = 0x800 };
  Elf64_Ehdr header;
  memcpy(&header, image->code, sizeof header);
  bool is_first = header.e_ident[EI_ABIVERSION] <= FIRST_LAYOUT;
  facts->sm = (int)(header.e_flags >> (is_first ? 0 : 8) & 0xff);
  if (is_first && header.e_flags & FIRST_LAYOUT_IS_SPECIFIC) facts->suffix = 'a';
}

// The code knows best, but an image may have none yet.
static code_facts facts_of(const tk_image *image) {
  code_facts facts = {.is_cubin = is_cubin(image)};
  size_t length = 0;
  char next;
  const char *text = gpu_find_in_code(image, facts.is_cubin ? "-arch sm_" : ".target sm_", &length);
  const char *named = strstr(image->target, ":sm_");
  if (!text && facts.is_cubin) {
    read_cubin_header(image, &facts);
  } else if (!text && named) {
    text = named + strlen(":sm_");
    length = strlen(text);
  }
  if (text) facts.sm = read_number(&text, &length, &facts.suffix);
  if (facts.suffix != 'a' && facts.suffix != 'f') facts.suffix = '\0';
  text = facts.is_cubin ? NULL : gpu_find_in_code(image, ".version ", &length);
  if (text) {
    int major = read_number(&text, &length, &next);
    facts.cuda_needed = cuda_version_for(major, read_number(&text, &length, &next));
  }
  return facts;
}

// The latest chip wins, then code for that chip alone, then code that needs no compiling.
static tk_status score(tk_device *device, const tk_image *image, int *points) {
  const gpu_device *gpu = device->state;
  code_facts code = facts_of(image);
  bool keeps_to_family = code.is_cubin || code.suffix;
  if (code.sm > gpu->sm || (keeps_to_family && code.sm / 10 != gpu->sm / 10) ||
      (code.suffix == 'a' && code.sm != gpu->sm))
    return tk_fail(TK_UNAVAILABLE, "%s for sm_%d%.1s does not run on this GPU; compile for %s",
                   code.is_cubin ? "a cubin" : "PTX", code.sm, &code.suffix, device->target);
  if (code.cuda_needed > gpu->driver_version)
    return tk_fail(TK_UNAVAILABLE,
                   "the PTX for %s needs a driver for CUDA %d.%d, but this is %d.%d", image->target,
                   code.cuda_needed / 1000, code.cuda_needed % 1000 / 10,
                   gpu->driver_version / 1000, gpu->driver_version % 1000 / 10);
  for (size_t k = 0; k < image->kernel_count; k++)
    if (image->kernels[k].tensor_map_count && !api_of(gpu)->cuTensorMapEncodeTiled)
      return tk_fail(TK_UNAVAILABLE,
                     "the code for %s takes tensor maps, which need a driver for CUDA 12.0; this "
                     "one lacks cuTensorMapEncodeTiled",
                     image->target);
  *points = code.sm * 4 + (code.suffix ? 2 : 0) + code.is_cubin;
  return TK_OK;
}

// --- Loading -------------------------------------------------------------------------------------

// The driver takes no length: PTX ends at its NUL.
static tk_status load(const gpu_device *gpu, const tk_image *image, gpu_module *module) {
  const char *code = image->code;
  char log[2048] = "", *terminated = NULL;
  if (!is_cubin(image) && code[image->code_size - 1]) {
    code = terminated = strndup(code, image->code_size);
    if (!code) return tk_out_of_memory();
  }
  gpu_jit_option options[] = {CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_SIZE};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the size is passed in place of a pointer
  void *values[] = {log, (void *)(sizeof log - 1)};
  tk_status status = CUDA_CALL(gpu, cuModuleLoadDataEx, module, code, 2, options, values);
  free(terminated);
  return status && log[0] ? tk_append(status, "; its log says: %s", log) : status;
}

static tk_status prepare(const gpu_device *gpu, gpu_kernel *kernel) {
  if (kernel->shared_bytes <= TK_CUDA_STATIC_SHARED_BYTES) return TK_OK;
  int static_bytes = 0;
  tk_status status = GPU_CALL(gpu, function_attribute, &static_bytes, CUDA_FUNCTION_STATIC_SHARED,
                              kernel->function);
  kernel->dynamic_shared_bytes = (unsigned)kernel->shared_bytes;
  kernel->shared_bytes += static_bytes;
  if (status || kernel->shared_bytes > gpu->max_shared_bytes) return status;
  return CUDA_CALL(gpu, cuFuncSetAttribute, kernel->function, CUDA_FUNCTION_DYNAMIC_SHARED,
                   (int)kernel->dynamic_shared_bytes);
}

// --- Devices -------------------------------------------------------------------------------------

static const gpu_vendor vendor = {
    .name = "CUDA",
    .symbols = symbols,
    .take_error_name = error_name,
    .enter = enter,
    .leave = leave,
    .load = load,
    .prepare = prepare,
    .stream_serial = stream_serial,
    .encode_map = encode_map,
    .cores = CUDA_DEVICE_CORES,
    .core_threads = CUDA_DEVICE_CORE_THREADS,
    .max_shared = CUDA_DEVICE_MAX_SHARED,
    .mapped_flags = GPU_HOST_MAPPED,
    .max_block_z = 64,
    .max_threads_per_axis = UINT64_MAX,
};

static tk_status cuda_start(const void *api, void **platform, size_t *device_count) {
  gpu_device pattern = {.vendor = &vendor, .api = api, .graphs_keep_objects = true};
  tk_status status = CUDA_CALL(&pattern, cuInit, 0);
  if (!status) status = CUDA_CALL(&pattern, cuDriverGetVersion, &pattern.driver_version);
  return status ? status : gpu_start(&pattern, platform, device_count);
}

// The compiler cannot know every chip, and PTX runs on later ones.
static int nearest_target(int sm) {
  static const unsigned char targets[] = {120, 100, 90, 89, 86, 80, 75};
  for (size_t t = 0; t < TK_COUNT(targets); t++)
    if (targets[t] <= sm) return targets[t];
  return sm;
}

// The context is retained last, and for good: the last release would reset it.
static tk_status describe(gpu_device *gpu, tk_device *device) {
  tk_status status = TK_OK;
  char name[GPU_NAME_SIZE] = "";
  int handle, major, minor;
  TK_TRY(CUDA_CALL(gpu, cuDeviceGet, &handle, gpu->ordinal));
  TK_TRY(gpu_ask_common(gpu, device, handle, name));
  TK_TRY(GPU_CALL(gpu, device_attribute, &major, CUDA_DEVICE_MAJOR, handle));
  TK_TRY(GPU_CALL(gpu, device_attribute, &minor, CUDA_DEVICE_MINOR, handle));
  TK_TRY(CUDA_CALL(gpu, cuDevicePrimaryCtxRetain, &gpu->context, handle));
  gpu->sm = major * 10 + minor;
  snprintf(device->chip, TK_CHIP_SIZE, "sm_%d", nearest_target(gpu->sm));
  snprintf(device->description, TK_DESCRIPTION_SIZE, "%s, sm_%d, CUDA %d.%d", name, gpu->sm,
           gpu->driver_version / 1000, gpu->driver_version % 1000 / 10);
done:
  return status;
}

static tk_status cuda_open(void *platform, tk_device *device) {
  return gpu_open(platform, device, describe);
}

// It needs no context, so no other GPU is opened to ask.
static void find_home(void *platform, const void *address, int *number) {
  int home;
  if (!api_of(platform)->cuPointerGetAttribute(&home, CUDA_POINTER_DEVICE, (uintptr_t)address) &&
      home >= 0)
    *number = home;
}

const tk_driver tk_cuda_driver = {
    .name = "cuda",
    .device_type = kDLCUDA,
    .library = "libcuda.so.1",  // plain libcuda.so may be the toolkit's stub
    .symbols = symbols,
    .api_size = sizeof(cuda_api),
    .start = cuda_start,
    .open = cuda_open,
    .find_home = find_home,
    .score = score,
    GPU_DRIVER_ENTRIES,
};
