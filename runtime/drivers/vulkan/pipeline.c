// Loads an image, and makes each kernel's pipeline when it is first launched: a module's other
// kernels cost no time, and one that exceeds the device does not stop the rest.
#include "runtime/drivers/vulkan/spirv.h"
#include "runtime/drivers/vulkan/vulkan.h"
#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  tk_image image;
  vulkan_pipeline pipelines[];
} vulkan_code;

tk_status vulkan_load(tk_device *device, const tk_image *image, void **loaded) {
  (void)device;
  tk_status status = vulkan_check_image(image);
  if (status) return status;
  vulkan_code *code = calloc(1, sizeof *code + image->kernel_count * sizeof code->pipelines[0]);
  if (!code) return tk_out_of_memory();
  code->image = *image;
  *loaded = code;
  return TK_OK;
}

static void destroy_pipeline(vulkan_device *v, vulkan_pipeline *p) {
  for (uint32_t n = 0; n < p->part_count; n++)
    v->vk->vkDestroyPipeline(v->device, p->parts[n], NULL);
  v->vk->vkDestroyPipelineLayout(v->device, p->layout, NULL);
  v->vk->vkDestroyDescriptorSetLayout(v->device, p->set_layout, NULL);
  *p = (vulkan_pipeline){0};
}

void vulkan_unload(tk_device *device, void *loaded) {
  vulkan_device *v = device->state;
  vulkan_code *code = loaded;
  if (vulkan_lock_idle(v)) {
    for (size_t k = 0; k < code->image.kernel_count; k++) destroy_pipeline(v, &code->pipelines[k]);
    vulkan_unlock(v);
  }
  free(code);
}

static tk_status check_limit(uint64_t need, const char *what, uint32_t limit, const char *name) {
  if (need <= limit) return TK_OK;
  return tk_fail(TK_LIMIT_EXCEEDED, "it needs %" PRIu64 " %s, but the device's %s is %u", need,
                 what, name, limit);
}

#define CHECK_LIMIT(need, what, limit) TK_TRY(check_limit(need, what, limits->limit, #limit))

static tk_status check_limits(const VkPhysicalDeviceLimits *limits, const tk_kernel_record *kernel,
                              uint64_t threads, uint32_t bindings) {
  tk_status status = TK_OK;
  CHECK_LIMIT(threads, "threads in a block", maxComputeWorkGroupInvocations);
  CHECK_LIMIT(threads, "threads in a block", maxComputeWorkGroupSize[0]);
  CHECK_LIMIT(kernel->shared_bytes, "bytes of shared memory", maxComputeSharedMemorySize);
  CHECK_LIMIT(bindings, "storage buffers", maxPerStageDescriptorStorageBuffers);
  CHECK_LIMIT(bindings, "storage buffers", maxDescriptorSetStorageBuffers);
  CHECK_LIMIT(bindings, "storage buffers", maxPerStageResources);
done:
  return status;
}

static tk_status create_layouts(vulkan_device *v, uint32_t binding_count, vulkan_pipeline *p) {
  VkDescriptorSetLayoutBinding bindings[VULKAN_MAX_BINDINGS];
  for (uint32_t n = 0; n < binding_count; n++)
    bindings[n] = (VkDescriptorSetLayoutBinding){n, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                 VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkDescriptorSetLayoutCreateInfo set = {.sType =
                                             VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                         .bindingCount = binding_count,
                                         .pBindings = bindings};
  VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, TK_VULKAN_PUSH_BYTES};
  VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &p->set_layout,
                                       .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &push};
  tk_status status =
      VULKAN_CALL(v->vk, vkCreateDescriptorSetLayout, v->device, &set, NULL, &p->set_layout);
  if (status) return status;
  return VULKAN_CALL(v->vk, vkCreatePipelineLayout, v->device, &layout, NULL, &p->layout);
}

static tk_status add_part(vulkan_device *v, const vulkan_shader *shader, const char *name,
                          uint32_t first_thread, vulkan_pipeline *p) {
  static const VkSpecializationMapEntry places[] = {{TK_VULKAN_SUBGROUP_SIZE, 0, 4},
                                                    {TK_VULKAN_FIRST_THREAD, 4, 4},
                                                    {TK_VULKAN_HAS_MATRICES, 8, 4}};
  const uint32_t values[] = {shader->subgroup_size, first_thread, shader->has_matrices};
  VkSpecializationInfo constants = {TK_COUNT(places), places, sizeof values, values};
  VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = (size_t)(shader->end - shader->words) * 4,
                                   .pCode = shader->words};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = name,
                .pSpecializationInfo = &constants},
      .layout = p->layout};
  if (shader->subgroup_size)
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  tk_status status =
      VULKAN_CALL(v->vk, vkCreateShaderModule, v->device, &code, NULL, &info.stage.module);
  if (status) return status;
  status = VULKAN_CALL(v->vk, vkCreateComputePipelines, v->device, VK_NULL_HANDLE, 1, &info, NULL,
                       &p->parts[p->part_count++]);
  v->vk->vkDestroyShaderModule(v->device, info.stage.module, NULL);
  return status;
}

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

// Threads that never meet can run in any groups.
static uint64_t threads_in_part(const vulkan_device *v, const vulkan_slice *slice,
                                uint64_t threads) {
  const VkPhysicalDeviceLimits *limits = &v->properties.limits;
  uint64_t most = least(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
  bool splits = (slice->uses & VULKAN_USES_FIRST_THREAD) && threads <= most * VULKAN_MAX_PARTS;
  return splits ? least(threads, most) : threads;
}

static tk_status create_pipeline(vulkan_device *v, const tk_image *image, const tk_kernel *kernel,
                                 vulkan_pipeline *p) {
  tk_status status = TK_OK;
  vulkan_slice slice;
  vulkan_shader shader = {0};
  const uint32_t *block = kernel->record->block;
  uint64_t threads = least((uint64_t)block[0] * block[1], UINT32_MAX) * block[2];
  uint32_t bindings = vulkan_binding_count(kernel->record);
  TK_TRY(vulkan_find_slice(image, kernel->name, &slice));
  bool fills_subgroups = v->subgroup_size && threads % v->subgroup_size == 0;
  if ((slice.uses & VULKAN_USES_SHUFFLES) && fills_subgroups)
    shader.subgroup_size = v->subgroup_size;
  p->is_watched = v->loop_limit && (slice.function[3] & SPIRV_CONTROL_DONT_INLINE) && bindings &&
                  slice.word_type && slice.bool_type;
  if (p->is_watched) shader.watch_binding = bindings++;
  uint64_t part = threads_in_part(v, &slice, threads);
  TK_TRY(check_limits(&v->properties.limits, kernel->record, part, bindings));
  TK_TRY(vulkan_write_shader(&v->features, &slice, &shader));
  if ((slice.uses & VULKAN_USES_MATRICES) && v->matrix_shape.depth && fills_subgroups &&
      part == threads)
    TK_TRY(vulkan_use_matrices(v, kernel->record, &shader));
  TK_TRY(create_layouts(v, bindings, p));
  for (uint64_t first = 0; first < threads; first += part) {
    if (part < threads) *shader.threads = (uint32_t)least(part, threads - first);
    TK_TRY(add_part(v, &shader, kernel->name, (uint32_t)first, p));
  }
done:
  free(shader.words);
  free(slice.ids);
  if (status) destroy_pipeline(v, p);
  return status;
}

tk_status vulkan_find_pipeline(vulkan_device *v, void *loaded, const tk_kernel *kernel,
                               const vulkan_pipeline **pipeline) {
  vulkan_code *code = loaded;
  vulkan_pipeline *p = &code->pipelines[kernel->index];
  *pipeline = p;
  return p->part_count ? TK_OK : create_pipeline(v, &code->image, kernel, p);
}
