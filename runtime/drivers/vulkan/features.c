// Finds the optional features of a device, and refuses a kernel that needs one that it lacks.
#include "runtime/drivers/vulkan/spirv.h"
#include "runtime/drivers/vulkan/vulkan.h"
#include <stdlib.h>
#include <string.h>

enum { MATRIX_FEATURES = 1000506000 };  // the type of a vulkan_matrix_features

typedef struct {
  VkExtensionProperties *list;
  uint32_t count;
} extensions;

static tk_status list_extensions(const vulkan_api *vk, VkPhysicalDevice physical,
                                 extensions *found) {
  tk_status status =
      VULKAN_CALL(vk, vkEnumerateDeviceExtensionProperties, physical, NULL, &found->count, NULL);
  if (status) return status;
  found->list = calloc((size_t)found->count + 1, sizeof *found->list);
  if (!found->list) return tk_out_of_memory();
  return VULKAN_CALL(vk, vkEnumerateDeviceExtensionProperties, physical, NULL, &found->count,
                     found->list);
}

static bool has(extensions available, const char *name) {
  for (uint32_t n = 0; n < available.count; n++)
    if (strcmp(available.list[n].extensionName, name) == 0) return true;
  return false;
}

static bool enable(vulkan_features *f, extensions available, const char *name) {
  if (!has(available, name)) return false;
  f->extensions[f->extension_count++] = name;
  return true;
}

static void chain(void **head, void *structure, VkStructureType type) {
  VkBaseOutStructure link = {type, *head};
  memcpy(structure, &link, sizeof link);
  *head = structure;
}

// The chain that the query fills is the one that creates the device, so all it finds is enabled.
static void query_features(const vulkan_api *vk, VkPhysicalDevice physical, extensions available,
                           vulkan_features *f) {
  void **head = &f->core.pNext;
  f->core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
  chain(head, &f->storage16, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES);
  if (enable(f, available, VK_KHR_8BIT_STORAGE_EXTENSION_NAME))
    chain(head, &f->storage8, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES);
  if (enable(f, available, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME))
    chain(head, &f->small_types, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES);
  if (enable(f, available, VK_KHR_SHADER_ATOMIC_INT64_EXTENSION_NAME))
    chain(head, &f->atomic_int64, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES);
  if (enable(f, available, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
    chain(head, &f->subgroup_control,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
  if (enable(f, available, "VK_KHR_cooperative_matrix")) {
    f->matrices = (vulkan_matrix_features){MATRIX_FEATURES, *head};
    *head = &f->matrices;
    if (enable(f, available, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME))
      chain(head, &f->memory_model, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES);
  }
  enable(f, available, VK_KHR_STORAGE_BUFFER_STORAGE_CLASS_EXTENSION_NAME);
  vk->vkGetPhysicalDeviceFeatures2(physical, &f->core);

  // Of the core features take only the types: robust buffer access, for one, costs time.
  VkPhysicalDeviceFeatures all = f->core.features;
  f->core.features = (VkPhysicalDeviceFeatures){.shaderInt16 = all.shaderInt16,
                                                .shaderInt64 = all.shaderInt64,
                                                .shaderFloat64 = all.shaderFloat64};
  f->matrices.is_robust = false;
  // The model without that scope would forbid the atomics of other kernels.
  f->memory_model.vulkanMemoryModel &= f->memory_model.vulkanMemoryModelDeviceScope;
}

// Gives whether the driver is llvmpipe.
static bool query_properties(vulkan_device *v, VkPhysicalDevice physical, extensions available) {
  vulkan_features *f = &v->features;
  VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceMaintenance3Properties allocations = {0};
  VkPhysicalDeviceDriverProperties driver = {.driverID = VK_DRIVER_ID_MAX_ENUM};
  chain(&all.pNext, &f->subgroups, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  if (enable(f, available, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME))
    chain(&all.pNext, &f->float_controls,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
  chain(&all.pNext, &allocations, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  if (has(available, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
    chain(&all.pNext, &driver, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
  v->vk->vkGetPhysicalDeviceProperties2(physical, &all);
  v->properties = all.properties;
  v->max_allocation_size = allocations.maxMemoryAllocationSize;
  return driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
}

// --- What a kernel needs -------------------------------------------------------------------------

// A number in SPIR-V, and the bits of a 32-bit field of vulkan_features that allow it.
typedef struct {
  uint16_t number, uses, offset, bits;
  const char *name;
} requirement;

// NOLINTBEGIN(bugprone-macro-parentheses): a member's path can have none
#define FEATURE(number, uses, group, name) \
  {number, uses, offsetof(vulkan_features, group.name), 1, #name}
// NOLINTEND(bugprone-macro-parentheses)

// A capability is needed only by kernels that have one of its uses.
static const requirement capabilities[] = {
    FEATURE(SPIRV_FLOAT16, VULKAN_USES_FLOAT16, small_types, shaderFloat16),
    FEATURE(SPIRV_FLOAT64, VULKAN_USES_FLOAT64, core.features, shaderFloat64),
    FEATURE(SPIRV_INT8, VULKAN_USES_INT8, small_types, shaderInt8),
    FEATURE(SPIRV_INT16, VULKAN_USES_INT16, core.features, shaderInt16),
    FEATURE(SPIRV_INT64, VULKAN_USES_INT64, core.features, shaderInt64),
    FEATURE(SPIRV_INT64_ATOMICS, VULKAN_USES_WIDE_BUFFER_ATOMICS, atomic_int64,
            shaderBufferInt64Atomics),
    FEATURE(SPIRV_INT64_ATOMICS, VULKAN_USES_WIDE_SHARED_ATOMICS, atomic_int64,
            shaderSharedInt64Atomics),
    FEATURE(SPIRV_STORAGE_BUFFER_8, VULKAN_USES_INT8, storage8, storageBuffer8BitAccess),
    FEATURE(SPIRV_STORAGE_BUFFER_16, VULKAN_USES_INT16 | VULKAN_USES_FLOAT16, storage16,
            storageBuffer16BitAccess),
    {SPIRV_SUBGROUP_SHUFFLE, VULKAN_USES_SHUFFLES,
     offsetof(vulkan_features, subgroups.supportedOperations), VK_SUBGROUP_FEATURE_SHUFFLE_BIT,
     "subgroupShuffle"},
    FEATURE(SPIRV_COOPERATIVE_MATRIX, VULKAN_USES_MATRICES, matrices, cooperativeMatrix),
};

static const requirement float_widths[] = {
    FEATURE(16, 0, float_controls, shaderSignedZeroInfNanPreserveFloat16),
    FEATURE(32, 0, float_controls, shaderSignedZeroInfNanPreserveFloat32),
    FEATURE(64, 0, float_controls, shaderSignedZeroInfNanPreserveFloat64),
};

static tk_status require(const vulkan_features *features, const requirement *r) {
  const uint32_t *field = (const uint32_t *)((const char *)features + r->offset);
  return *field & r->bits ? TK_OK : tk_fail(TK_UNAVAILABLE, "the device lacks %s", r->name);
}

tk_status vulkan_admit_capability(const vulkan_features *features, uint32_t capability,
                                  uint32_t uses, bool *is_needed) {
  tk_status status = TK_OK;
  bool is_core = capability <= SPIRV_SHADER || capability == SPIRV_SUBGROUP;
  bool is_known = is_core || capability == SPIRV_PRESERVE_SPECIALS;
  *is_needed = is_core || (is_known && (uses & VULKAN_USES_FLOAT_CONTROLS));
  for (const requirement *r = capabilities; r < capabilities + TK_COUNT(capabilities); r++) {
    is_known |= r->number == capability;
    if (r->number != capability || !(r->uses & uses)) continue;
    *is_needed = true;
    TK_TRY(require(features, r));
  }
  if (!is_known)
    status = tk_fail(TK_UNAVAILABLE, "this runtime does not know SPIR-V capability %u", capability);
done:
  return status;
}

tk_status vulkan_admit_floats(const vulkan_features *features, uint32_t width) {
  for (size_t n = 0; n < TK_COUNT(float_widths); n++)
    if (float_widths[n].number == width) return require(features, &float_widths[n]);
  return tk_malformed("there are no floats of %u bits", width);
}

// --- Standing in for a lesser device -------------------------------------------------------------

static tk_status withhold(vulkan_features *features, const char *name, size_t length) {
  for (const requirement *r = capabilities; r < capabilities + TK_COUNT(capabilities); r++) {
    if (strlen(r->name) != length || memcmp(r->name, name, length) != 0) continue;
    *(uint32_t *)((char *)features + r->offset) &= ~(uint32_t)r->bits;
    return TK_OK;
  }
  return tk_invalid("TK_VULKAN_WITHOUT names '%.*s', which is no feature that tk uses", (int)length,
                    name);
}

static tk_status heed_environment(vulkan_device *v) {
  tk_status status = TK_OK;
  const char *threads = getenv("TK_VULKAN_THREADS"), *names = getenv("TK_VULKAN_WITHOUT");
  while (names && !status) {
    const char *comma = strchr(names, ',');
    size_t length = comma ? (size_t)(comma - names) : strlen(names);
    if (length) status = withhold(&v->features, names, length);
    names = comma ? comma + 1 : NULL;
  }
  if (status || !threads) return status;
  char *end;
  long most = strtol(threads, &end, 10);
  if (*end || most < TK_VULKAN_PORTABLE_THREADS)
    return tk_invalid("TK_VULKAN_THREADS is '%s'; expected a number from %d up", threads,
                      TK_VULKAN_PORTABLE_THREADS);
  uint32_t *limit = &v->properties.limits.maxComputeWorkGroupInvocations;
  if (most < *limit) *limit = (uint32_t)most;
  return TK_OK;
}

tk_status vulkan_query_features(vulkan_device *v, VkPhysicalDevice physical, bool *is_llvmpipe) {
  tk_status status = TK_OK;
  const vulkan_features *f = &v->features;
  extensions available = {0};
  TK_TRY(list_extensions(v->vk, physical, &available));
  query_features(v->vk, physical, available, &v->features);
  *is_llvmpipe = query_properties(v, physical, available);
  TK_TRY(heed_environment(v));
  if (f->subgroup_control.computeFullSubgroups &&
      (f->subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT))
    v->subgroup_size = f->subgroups.subgroupSize;
done:
  free(available.list);
  return status;
}
