// Opens a Vulkan device, and keeps it from being used where it no longer works.
#include "runtime/drivers/vulkan/vulkan.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DUMMY_SIZE = 256, LLVMPIPE_LANES = 8 };

static vulkan_device *_Atomic open_devices;

tk_status vulkan_lock(vulkan_device *v) {
  if (getpid() != v->process)
    return tk_fail(TK_UNAVAILABLE, "a Vulkan device that was opened before fork cannot be used in "
                                   "the child");
  pthread_mutex_lock(&v->lock);
  if (!v->is_exiting) return TK_OK;
  pthread_mutex_unlock(&v->lock);
  return tk_fail(TK_UNAVAILABLE, "the process is exiting");
}

void vulkan_unlock(vulkan_device *v) { pthread_mutex_unlock(&v->lock); }

bool vulkan_lock_idle(vulkan_device *v) {
  tk_status status = vulkan_lock(v);
  if (status) {
    tk_status_free(status);
    return false;
  }
  // A lost device has nothing left to run, and the next tk_device_wait reports the loss. But a call
  // that frees between its launches must hear if some of those were dropped.
  bool is_in_call = v->batches[v->current_batch].is_recording || v->unreported;
  status = vulkan_finish(v);
  if (status) tk_status_free(vulkan_finish(v));  // what was submitted may still be running
  if (is_in_call)
    v->unreported = status;
  else
    tk_status_free(status);
  return true;
}

// Drivers and layers take themselves apart at exit, and crash if work or calls come after that.
static void stop_at_exit(void) {
  for (vulkan_device *v = open_devices; v; v = v->next) {
    if (!vulkan_lock_idle(v)) continue;
    v->is_exiting = true;
    vulkan_unlock(v);
  }
}

static tk_status create_logical_device(vulkan_device *v, VkPhysicalDevice physical,
                                       uint32_t queue_family) {
  const float priority = 1;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = queue_family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &v->features.core,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = v->features.extension_count,
                             .ppEnabledExtensionNames = v->features.extensions};
  tk_status status = VULKAN_CALL(v->vk, vkCreateDevice, physical, &info, NULL, &v->device);
  if (!status) v->vk->vkGetDeviceQueue(v->device, queue_family, 0, &v->queue);
  return status;
}

static void destroy(TK_TAKE vulkan_device *v) {
  if (v->device) {
    vulkan_batches_destroy(v);
    vulkan_buffer_destroy(v, &v->dummy);
    vulkan_buffer_destroy(v, &v->staging);
    vulkan_buffer_destroy(v, &v->watch);
    v->vk->vkDestroyDevice(v->device, NULL);
  }
  pthread_mutex_destroy(&v->lock);
  free(v);
}

// The host reads a discrete GPU's memory slowly, even where it can map it.
static bool should_map_tensors(const vulkan_device *v) {
  const char *staging = getenv("TK_VULKAN_STAGING");
  if (staging && strcmp(staging, "1") == 0) return false;
  return v->properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

tk_status vulkan_device_create(const vulkan_api *vk, VkInstance instance, VkPhysicalDevice physical,
                               uint32_t queue_family, tk_device *device) {
  tk_status status = TK_OK;
  bool is_llvmpipe;
  vulkan_device *v = device->state = calloc(1, sizeof *v);
  if (!v) return tk_out_of_memory();
  v->vk = vk;
  v->process = getpid();
  pthread_mutex_init(&v->lock, NULL);
  vk->vkGetPhysicalDeviceMemoryProperties(physical, &v->memory);
  TK_TRY(vulkan_query_features(v, physical, &is_llvmpipe));
  // llvmpipe lists its matrices for wider vectors too, and then crashes in compiling them.
  if (!is_llvmpipe || v->subgroup_size == LLVMPIPE_LANES)
    TK_TRY(vulkan_choose_matrix_shape(v, instance, physical));
  v->maps_tensors = should_map_tensors(v);
  TK_TRY(create_logical_device(v, physical, queue_family));
  TK_TRY(vulkan_batches_create(v, queue_family));
  TK_TRY(vulkan_buffer_create(v, DUMMY_SIZE, VULKAN_FOR_TENSOR, &v->dummy));
  if (is_llvmpipe) TK_TRY(vulkan_measure_loop_limit(device, &v->loop_limit));

  snprintf(device->description, sizeof device->description, "%.200s, Vulkan %u.%u%s%s%s",
           v->properties.deviceName, VK_API_VERSION_MAJOR(v->properties.apiVersion),
           VK_API_VERSION_MINOR(v->properties.apiVersion),
           v->subgroup_size ? ", subgroup shuffles" : "",
           v->matrix_shape.depth ? ", cooperative matrices" : "",
           v->dummy.mapped ? "" : ", staged copies");
  v->next = open_devices;
  open_devices = v;
  atexit(stop_at_exit);  // each time, so that it runs before the handlers that this driver added
  return TK_OK;
done:
  destroy(v);
  return status;
}
