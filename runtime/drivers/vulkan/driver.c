// The Vulkan driver: its instance, the order of its devices, and its table.
#include "runtime/drivers/vulkan/vulkan.h"
#include <stdlib.h>

enum { MAX_DEVICES = 64, MAX_QUEUE_FAMILIES = 32 };

typedef struct {
  const vulkan_api *vk;
  VkInstance instance;
  size_t count;
  struct {
    VkPhysicalDevice physical;
    uint32_t queue_family;
  } devices[MAX_DEVICES];
} vulkan_platform;

tk_status vulkan_check(VkResult result, const char *function) {
  switch (result) {
  case VK_SUCCESS:
  case VK_INCOMPLETE: return TK_OK;
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return tk_fail(TK_OUT_OF_MEMORY, "%s ran out of host memory", function);
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    return tk_fail(TK_OUT_OF_MEMORY, "%s ran out of device memory", function);
  case VK_ERROR_INCOMPATIBLE_DRIVER:
    return tk_fail(TK_UNAVAILABLE, "%s found no Vulkan driver", function);
  case VK_ERROR_INITIALIZATION_FAILED:
    return tk_fail(TK_UNAVAILABLE, "%s could not initialize the driver", function);
  case VK_ERROR_DEVICE_LOST: return tk_fail(TK_DEVICE_ERROR, "%s lost the device", function);
  default: return tk_fail(TK_DEVICE_ERROR, "%s failed with VkResult %d", function, result);
  }
}

static bool find_compute_family(const vulkan_api *vk, VkPhysicalDevice physical, uint32_t *family) {
  VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
  uint32_t count = MAX_QUEUE_FAMILIES;
  vk->vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  for (*family = 0; *family < count; ++*family)
    if (families[*family].queueFlags & VK_QUEUE_COMPUTE_BIT) return true;
  return false;
}

static void add_if_usable(vulkan_platform *p, VkPhysicalDevice physical,
                          VkPhysicalDeviceType type) {
  VkPhysicalDeviceProperties properties;
  uint32_t family;
  p->vk->vkGetPhysicalDeviceProperties(physical, &properties);
  if (properties.deviceType != type || properties.apiVersion < VK_API_VERSION_1_1 ||
      !find_compute_family(p->vk, physical, &family))
    return;
  p->devices[p->count].physical = physical;
  p->devices[p->count++].queue_family = family;
}

static tk_status list_devices(vulkan_platform *p, VkInstance instance) {
  static const VkPhysicalDeviceType best_first[] = {
      VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
      VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER,
      VK_PHYSICAL_DEVICE_TYPE_CPU};
  VkPhysicalDevice all[MAX_DEVICES];
  uint32_t count = MAX_DEVICES;
  tk_status status = VULKAN_CALL(p->vk, vkEnumeratePhysicalDevices, instance, &count, all);
  if (status) return status;
  for (size_t t = 0; t < TK_COUNT(best_first); t++)
    for (uint32_t d = 0; d < count; d++) add_if_usable(p, all[d], best_first[t]);
  return p->count ? TK_OK : tk_fail(TK_UNAVAILABLE, "no device can compute with Vulkan 1.1");
}

static tk_status vulkan_start(const void *api, void **platform, size_t *device_count) {
  tk_status status = TK_OK;
  VkInstance instance = VK_NULL_HANDLE;
  vulkan_platform *p = calloc(1, sizeof *p);
  if (!p) return tk_out_of_memory();
  p->vk = api;
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pEngineName = "tk",
                                   .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  TK_TRY(VULKAN_CALL(p->vk, vkCreateInstance, &info, NULL, &instance));
  TK_TRY(list_devices(p, instance));
  p->instance = instance;
  *platform = p;
  *device_count = p->count;
  return TK_OK;
done:
  if (instance) p->vk->vkDestroyInstance(instance, NULL);
  free(p);
  return status;
}

static tk_status vulkan_open(void *platform, tk_device *device) {
  const vulkan_platform *p = platform;
  int index = device->id.device_id;
  return vulkan_device_create(p->vk, p->instance, p->devices[index].physical,
                              p->devices[index].queue_family, device);
}

const tk_driver tk_vulkan_driver = {
    .name = "vulkan",
    .device_type = kDLVulkan,
    .library = "libvulkan.so.1",
    .symbols = VULKAN_SYMBOLS(TK_SYMBOL),
    .api_size = sizeof(vulkan_api),
    .start = vulkan_start,
    .open = vulkan_open,
    .alloc = vulkan_alloc,
    .free = vulkan_free,
    .alloc_mapped = vulkan_alloc_mapped,
    .check_buffer = vulkan_check_buffer,
    .write = vulkan_write,
    .read = vulkan_read,
    .copy = vulkan_copy,
    .load = vulkan_load,
    .unload = vulkan_unload,
    .check_launch = vulkan_check_launch,
    .launch = vulkan_launch,
    .submit = vulkan_submit,
    .wait = vulkan_wait,
};
