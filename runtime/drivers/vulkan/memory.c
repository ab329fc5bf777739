// Buffers, each in an allocation of its own, and the record of which handles are ours.
#include "runtime/drivers/vulkan/vulkan.h"
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

static tk_status check_allocation(const vulkan_device *v, uint64_t size) {
  if (size > v->max_allocation_size)
    return tk_fail(TK_LIMIT_EXCEEDED,
                   "%" PRIu64 " bytes are more than the device's maxMemoryAllocationSize, %" PRIu64,
                   size, v->max_allocation_size);
  if (v->allocation_count >= v->properties.limits.maxMemoryAllocationCount)
    return tk_fail(TK_LIMIT_EXCEEDED,
                   "there are more buffers than the device's maxMemoryAllocationCount, %u",
                   v->properties.limits.maxMemoryAllocationCount);
  return TK_OK;
}

static tk_status attach_memory(vulkan_device *v, vulkan_memory_use use, vulkan_buffer *buffer) {
  tk_status status = TK_OK;
  VkMemoryRequirements needs;
  VkDeviceMemory memory;
  void *mapped = NULL;
  v->vk->vkGetBufferMemoryRequirements(v->device, buffer->buffer, &needs);
  vulkan_memory_choice choice =
      vulkan_choose_memory(&v->memory, needs.memoryTypeBits, use, v->maps_tensors);
  if (choice.type < 0)
    return tk_fail(TK_UNAVAILABLE, "the device has no memory for storage buffers");
  VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                               .allocationSize = needs.size,
                               .memoryTypeIndex = (uint32_t)choice.type};
  if (needs.size >
      v->memory.memoryHeaps[v->memory.memoryTypes[info.memoryTypeIndex].heapIndex].size)
    return tk_fail(TK_OUT_OF_MEMORY, "%" PRIu64 " bytes are more than the device has", needs.size);
  TK_TRY(VULKAN_CALL(v->vk, vkAllocateMemory, v->device, &info, NULL, &memory));
  buffer->memory = memory;
  v->allocation_count++;
  TK_TRY(VULKAN_CALL(v->vk, vkBindBufferMemory, v->device, buffer->buffer, memory, 0));
  if (choice.maps)
    TK_TRY(VULKAN_CALL(v->vk, vkMapMemory, v->device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  buffer->mapped = mapped;
done:
  return status;
}

tk_status vulkan_buffer_create(vulkan_device *v, uint64_t size, vulkan_memory_use use,
                               vulkan_buffer *buffer) {
  tk_status status = TK_OK;
  VkBuffer created;
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = vulkan_whole_words(size),
                             .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  *buffer = (vulkan_buffer){.size = size};
  TK_TRY(check_allocation(v, info.size));
  TK_TRY(VULKAN_CALL(v->vk, vkCreateBuffer, v->device, &info, NULL, &created));
  buffer->buffer = created;
  TK_TRY(attach_memory(v, use, buffer));
done:
  if (status) vulkan_buffer_destroy(v, buffer);
  return status;
}

void vulkan_buffer_destroy(vulkan_device *v, vulkan_buffer *buffer) {
  v->vk->vkDestroyBuffer(v->device, buffer->buffer, NULL);
  v->vk->vkFreeMemory(v->device, buffer->memory, NULL);
  if (buffer->memory) v->allocation_count--;
  *buffer = (vulkan_buffer){0};
}

static int compare_handles(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static tk_status allocate(tk_device *device, size_t size, vulkan_memory_use use, void **handle) {
  vulkan_device *v = device->state;
  tk_status status = vulkan_lock(v);
  if (status) return status;
  vulkan_buffer *buffer = malloc(sizeof *buffer);
  status = buffer ? vulkan_buffer_create(v, size, use, buffer) : tk_out_of_memory();
  if (!status && !tsearch(buffer, &v->buffers, compare_handles)) {
    vulkan_buffer_destroy(v, buffer);
    status = tk_out_of_memory();
  }
  vulkan_unlock(v);
  if (status)
    free(buffer);
  else
    *handle = buffer;
  return status;
}

tk_status vulkan_alloc(tk_device *device, size_t size, void **handle) {
  return allocate(device, size, VULKAN_FOR_TENSOR, handle);
}

tk_status vulkan_alloc_mapped(tk_device *device, size_t size, void **handle, void **mapped) {
  tk_status status = allocate(device, size, VULKAN_FOR_HOST, handle);
  if (!status) *mapped = ((const vulkan_buffer *)*handle)->mapped;
  return status;
}

void vulkan_free(tk_device *device, void *handle) {
  vulkan_device *v = device->state;
  if (!vulkan_lock_idle(v)) return;
  tdelete(handle, &v->buffers, compare_handles);
  vulkan_buffer_destroy(v, handle);
  vulkan_unlock(v);
  free(handle);
}

// DLPack does not say what a Vulkan tensor's `data` is, so a stranger's must not even be read.
tk_status vulkan_check_buffer(tk_device *device, const tk_buffer *buffer) {
  vulkan_device *v = device->state;
  tk_status status = vulkan_lock(v);
  if (status) return status;
  bool is_ours = tfind(buffer->handle, &v->buffers, compare_handles);
  vulkan_unlock(v);
  if (!is_ours) return tk_invalid("its data is not from tk_tensor_create on this device");
  uint64_t size = ((const vulkan_buffer *)buffer->handle)->size;
  if (buffer->offset > size || (uint64_t)buffer->high > size - buffer->offset)
    return tk_invalid("the tensor reaches outside its memory, which has %" PRIu64 " bytes", size);
  return TK_OK;
}
