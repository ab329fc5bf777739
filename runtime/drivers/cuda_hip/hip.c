// The driver for ROCm devices, over HIP.
#include "runtime/drivers/cuda_hip/gpu.h"
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

// HIP 6.0 changed the struct that these fill, and the old name kept the old struct.
#define PROPERTY_FUNCTIONS(X)                        \
  X(gpu_result, hipGetDeviceProperties, void *, int) \
  X(gpu_result, hipGetDevicePropertiesR0600, void *, int)

typedef struct {
  gpu_api common;
  HIP_FUNCTIONS(GPU_VENDOR_FIELD)
  PROPERTY_FUNCTIONS(GPU_VENDOR_FIELD)
} hip_api;

#define COMMON(field, cuda, hip, ...) TK_SYMBOL(hip)
#define COMMON_OPTIONAL(field, cuda, hip, ...) TK_OPTIONAL_SYMBOL(hip)
#define OWN(result, symbol, ...) TK_SYMBOL(symbol)
#define OWN_OPTIONAL(result, symbol, ...) TK_OPTIONAL_SYMBOL(symbol)
// clang-format off
static const char symbols[] =
    GPU_FUNCTIONS(COMMON)
    GPU_CAPTURE_FUNCTIONS(COMMON_OPTIONAL)
    GPU_GRAPH_FUNCTIONS(COMMON_OPTIONAL)
    GPU_OBJECT_FUNCTIONS(COMMON_OPTIONAL)
    HIP_FUNCTIONS(OWN)
    PROPERTY_FUNCTIONS(OWN_OPTIONAL);
// clang-format on

#define HIP_CALL(gpu, symbol, ...) GPU_CALL_IN(hip_api, gpu, symbol, (__VA_ARGS__))

static const char *take_error_name(const gpu_api *api, gpu_result result) {
  const hip_api *hip = (const hip_api *)api;
  hip->hipGetLastError();
  return hip->hipGetErrorName(result);
}

static tk_status enter(const gpu_device *gpu, int *previous) {
  tk_status status = HIP_CALL(gpu, hipGetDevice, previous);
  return status || *previous == gpu->ordinal ? status : HIP_CALL(gpu, hipSetDevice, gpu->ordinal);
}

static void leave(const gpu_device *gpu, int previous) {
  if (previous != gpu->ordinal) tk_status_free(HIP_CALL(gpu, hipSetDevice, previous));
}

// --- Images --------------------------------------------------------------------------------------

// A code object's metadata has the MessagePack string "amdgcn-amd-amdhsa--gfx90a:xnack-", which
// follows its length. A target's name may have no chip, and an image may have no code yet.
static void find_chip(const tk_image *image, char chip[GPU_CHIP_SIZE]) {
  static const char triple[] = "amdgcn-amd-amdhsa--";
  enum { SHORT_STRING = 0xa0, TRIPLE_LENGTH = sizeof triple - 1 };
  size_t left = 0;
  const char *text = gpu_find_in_code(image, triple, &left), *colon = strchr(image->target, ':');
  snprintf(chip, GPU_CHIP_SIZE, "%s", colon ? colon + 1 : "");
  if (!text || text - TRIPLE_LENGTH == image->code) return;
  size_t length = (unsigned char)text[-TRIPLE_LENGTH - 1];
  length -= TRIPLE_LENGTH + (length >= SHORT_STRING ? SHORT_STRING : 0);
  if (length <= left) snprintf(chip, GPU_CHIP_SIZE, "%.*s", (int)length, text);
}

// The processor must be the device's, and so must each feature that the code names.
static tk_status score(tk_device *device, const tk_image *image, int *points) {
  const char *ours = ((const gpu_device *)device->state)->chip;
  char chip[GPU_CHIP_SIZE];
  find_chip(image, chip);
  size_t length = strcspn(chip, ":");
  bool runs = length == 0 || (length == strlen(device->chip) && memcmp(chip, ours, length) == 0);
  *points = length > 0;
  for (const char *feature = chip + length; runs && *feature; feature += length, ++*points) {
    length = 1 + strcspn(feature + 1, ":");
    runs = memmem(ours, strlen(ours), feature, length) != NULL;
  }
  if (runs) return TK_OK;
  return tk_fail(TK_UNAVAILABLE, "code for %s does not run on this %s; compile for %s", chip, ours,
                 device->target);
}

static tk_status load(const gpu_device *gpu, const tk_image *image, gpu_module *module) {
  return HIP_CALL(gpu, hipModuleLoadData, module, image->code);
}

// --- Devices -------------------------------------------------------------------------------------

static const gpu_vendor vendor = {
    .name = "HIP",
    .symbols = symbols,
    .take_error_name = take_error_name,
    .enter = enter,
    .leave = leave,
    .load = load,
    .cores = HIP_DEVICE_CORES,
    .core_threads = HIP_DEVICE_CORE_THREADS,
    .max_shared = HIP_DEVICE_MAX_SHARED,
    .free_waits = true,
    .mapped_flags = GPU_HOST_MAPPED | HIP_HOST_COHERENT,
    .max_block_z = 1024,
    .max_threads_per_axis = UINT32_MAX,
};

// Any call initializes HIP. With no GPU, hipInit would say only "invalid device".
static tk_status hip_start(const void *api, void **platform, size_t *device_count) {
  return gpu_start(&(gpu_device){.vendor = &vendor, .api = api}, platform, device_count);
}

// No attribute gives it.
static tk_status ask_for_chip(gpu_device *gpu) {
  const hip_api *hip = (const hip_api *)gpu->api;
  alignas(max_align_t) char properties[HIP_PROPERTIES_ROOM] = {0};
  const char *chip = properties + HIP_CHIP_OFFSET;
  tk_status status = TK_OK;
  if (hip->hipGetDevicePropertiesR0600) {
    chip = properties + HIP_CHIP_OFFSET_R0600;
    status = HIP_CALL(gpu, hipGetDevicePropertiesR0600, properties, gpu->ordinal);
  } else if (hip->hipGetDeviceProperties) {
    status = HIP_CALL(gpu, hipGetDeviceProperties, properties, gpu->ordinal);
  }
  memcpy(gpu->chip, chip, sizeof gpu->chip - 1);
  if (status || strncmp(chip, "gfx", 3) == 0) return status;
  return tk_fail(TK_UNAVAILABLE, "HIP does not name the device as an AMD GPU, gfx...");
}

// From HIP 6.3 on, a user object is known to last as long as its graph's launches.
enum { OBJECTS_OUTLAST_LAUNCHES = 60300000 };

static tk_status describe(gpu_device *gpu, tk_device *device) {
  tk_status status = TK_OK;
  char name[GPU_NAME_SIZE] = "";
  int wave, version, ordinal = gpu->ordinal;
  TK_TRY(ask_for_chip(gpu));
  TK_TRY(gpu_ask_common(gpu, device, ordinal, name));
  TK_TRY(GPU_CALL(gpu, device_attribute, &wave, HIP_DEVICE_WAVE_SIZE, ordinal));
  TK_TRY(HIP_CALL(gpu, hipRuntimeGetVersion, &version));
  gpu->graphs_keep_objects = version >= OBJECTS_OUTLAST_LAUNCHES;
  snprintf(device->chip, TK_CHIP_SIZE, "%.*s", (int)strcspn(gpu->chip, ":"), gpu->chip);
  snprintf(device->description, TK_DESCRIPTION_SIZE, "%s, %s, waves of %d", name, gpu->chip, wave);
done:
  return status;
}

static tk_status hip_open(void *platform, tk_device *device) {
  return gpu_open(platform, device, describe);
}

static const char *const older_libraries[] = {"libamdhip64.so.6", "libamdhip64.so.5",
                                              "libamdhip64.so", NULL};

const tk_driver tk_hip_driver = {
    .name = "rocm",
    .device_type = kDLROCM,
    .library = "libamdhip64.so.7",
    .other_libraries = older_libraries,
    .symbols = symbols,
    .api_size = sizeof(hip_api),
    .start = hip_start,
    .open = hip_open,
    .score = score,
    GPU_DRIVER_ENTRIES,
};
