// Commands go into a ring of batches. A batch is submitted when a call ends or it is full, and
// reused once its fence has signalled.
#include "runtime/drivers/vulkan/vulkan.h"

static tk_status create_batch(vulkan_device *v, uint32_t queue_family, vulkan_batch *batch) {
  tk_status status = TK_OK;
  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                  .queueFamilyIndex = queue_family};
  TK_TRY(VULKAN_CALL(v->vk, vkCreateCommandPool, v->device, &pool, NULL, &batch->command_pool));
  VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = batch->command_pool,
                                          .commandBufferCount = 1};
  TK_TRY(VULKAN_CALL(v->vk, vkAllocateCommandBuffers, v->device, &commands, &batch->commands));
  VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VULKAN_BATCH_DESCRIPTORS};
  VkDescriptorPoolCreateInfo descriptors = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                            .maxSets = VULKAN_BATCH_LAUNCHES,
                                            .poolSizeCount = 1,
                                            .pPoolSizes = &size};
  TK_TRY(VULKAN_CALL(v->vk, vkCreateDescriptorPool, v->device, &descriptors, NULL,
                     &batch->descriptor_pool));
  VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  TK_TRY(VULKAN_CALL(v->vk, vkCreateFence, v->device, &fence, NULL, &batch->fence));
  TK_TRY(vulkan_buffer_create(v, (uint64_t)VULKAN_BATCH_LAUNCHES * VULKAN_ARGUMENT_BYTES,
                              VULKAN_FOR_HOST, &batch->arguments));
done:
  return status;
}

tk_status vulkan_batches_create(vulkan_device *v, uint32_t queue_family) {
  tk_status status = TK_OK;
  for (int n = 0; n < VULKAN_BATCHES && !status; n++)
    status = create_batch(v, queue_family, &v->batches[n]);
  return status;
}

void vulkan_batches_destroy(vulkan_device *v) {
  for (int n = 0; n < VULKAN_BATCHES; n++) {
    vulkan_batch *batch = &v->batches[n];
    vulkan_buffer_destroy(v, &batch->arguments);
    v->vk->vkDestroyFence(v->device, batch->fence, NULL);
    v->vk->vkDestroyDescriptorPool(v->device, batch->descriptor_pool, NULL);
    v->vk->vkDestroyCommandPool(v->device, batch->command_pool, NULL);
  }
}

enum {
  DEVICE_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
  DEVICE_READS = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
  DEVICE_WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
};

// Orders all earlier work, that of earlier batches too, before the given stages.
static void record_barrier(vulkan_device *v, vulkan_batch *batch, VkPipelineStageFlags stages,
                           VkAccessFlags access) {
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = DEVICE_WRITES,
                             .dstAccessMask = access};
  v->vk->vkCmdPipelineBarrier(batch->commands, DEVICE_STAGES, stages, 0, 1, &barrier, 0, NULL, 0,
                              NULL);
}

static tk_status retire(vulkan_device *v, vulkan_batch *batch) {
  tk_status status = TK_OK;
  if (!batch->is_pending) return TK_OK;
  TK_TRY(VULKAN_CALL(v->vk, vkWaitForFences, v->device, 1, &batch->fence, VK_TRUE, UINT64_MAX));
  TK_TRY(VULKAN_CALL(v->vk, vkResetFences, v->device, 1, &batch->fence));
  batch->is_pending = false;
done:
  return status;
}

static tk_status begin(vulkan_device *v, vulkan_batch *batch) {
  tk_status status = TK_OK;
  VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                   .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  TK_TRY(retire(v, batch));
  TK_TRY(VULKAN_CALL(v->vk, vkResetCommandPool, v->device, batch->command_pool, 0));
  TK_TRY(VULKAN_CALL(v->vk, vkResetDescriptorPool, v->device, batch->descriptor_pool, 0));
  TK_TRY(VULKAN_CALL(v->vk, vkBeginCommandBuffer, batch->commands, &info));
  batch->launch_count = batch->descriptor_count = 0;
  batch->is_recording = true;
done:
  return status;
}

static tk_status submit(vulkan_device *v) {
  tk_status status = v->unreported;
  vulkan_batch *batch = &v->batches[v->current_batch];
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &batch->commands};
  bool was_recording = batch->is_recording;
  batch->is_recording = false;
  v->unreported = TK_OK;
  if (status || !was_recording) return status;
  // The fence alone would not make the results visible to the host.
  record_barrier(v, batch, VK_PIPELINE_STAGE_HOST_BIT,
                 VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  TK_TRY(VULKAN_CALL(v->vk, vkEndCommandBuffer, batch->commands));
  TK_TRY(VULKAN_CALL(v->vk, vkQueueSubmit, v->queue, 1, &info, batch->fence));
  batch->is_pending = true;
  v->current_batch = (v->current_batch + 1) % VULKAN_BATCHES;
done:
  return status;
}

tk_status vulkan_record(vulkan_device *v, uint32_t descriptor_count, vulkan_batch **out) {
  tk_status status = TK_OK;
  vulkan_batch *batch = &v->batches[v->current_batch];
  if (batch->launch_count == VULKAN_BATCH_LAUNCHES ||
      batch->descriptor_count + descriptor_count > VULKAN_BATCH_DESCRIPTORS)
    TK_TRY(submit(v));
  batch = *out = &v->batches[v->current_batch];
  if (!batch->is_recording) TK_TRY(begin(v, batch));
  batch->descriptor_count += descriptor_count;
  record_barrier(v, batch, DEVICE_STAGES, DEVICE_READS | DEVICE_WRITES);
done:
  return status;
}

tk_status vulkan_finish(vulkan_device *v) {
  tk_status status = submit(v);
  for (int n = 0; n < VULKAN_BATCHES && !status; n++) status = retire(v, &v->batches[n]);
  return status;
}

static tk_status while_locked(vulkan_device *v, tk_status (*action)(vulkan_device *)) {
  tk_status status = vulkan_lock(v);
  if (status) return status;
  status = action(v);
  vulkan_unlock(v);
  return status;
}

tk_status vulkan_submit(tk_device *device) { return while_locked(device->state, submit); }

tk_status vulkan_wait(tk_device *device) { return while_locked(device->state, vulkan_finish); }
