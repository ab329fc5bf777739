// Chooses among a device's memory types. The host reads uncached memory a word at a time, so a
// tensor is mapped only where that is no worse than a copy through the staging buffer:
//   Intel's integrated GPUs   local and cached       the tensor is mapped
//   AMD's integrated GPUs     local, or else cached  it is local, and the staging buffer is cached
#include "runtime/drivers/vulkan/vulkan.h"

enum {
  LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
  MAPPABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
  CACHED = MAPPABLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
};

// Vulkan lists a type ahead of those that have more properties, so the first is the plainest.
static int find_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                     VkMemoryPropertyFlags wanted) {
  for (uint32_t type = 0; type < memory->memoryTypeCount; type++)
    if ((allowed >> type & 1) && (memory->memoryTypes[type].propertyFlags & wanted) == wanted)
      return (int)type;
  return -1;
}

// Vulkan promises a buffer one local type and one mappable type, but none that is both.
vulkan_memory_choice vulkan_choose_memory(const VkPhysicalDeviceMemoryProperties *memory,
                                          uint32_t allowed, vulkan_memory_use use, bool may_map) {
  VkMemoryPropertyFlags for_host = find_type(memory, allowed, CACHED) < 0 ? MAPPABLE : CACHED;
  if (use == VULKAN_FOR_HOST)
    return (vulkan_memory_choice){find_type(memory, allowed, for_host), true};
  int both = may_map ? find_type(memory, allowed, LOCAL | for_host) : -1;
  return (vulkan_memory_choice){both < 0 ? find_type(memory, allowed, LOCAL) : both, both >= 0};
}
