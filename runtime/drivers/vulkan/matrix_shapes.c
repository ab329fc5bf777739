// Finds the shape of cooperative matrices that a device multiplies f16 in, with sums of f32.
#include "runtime/drivers/vulkan/vulkan.h"
#include <stdlib.h>

// VkCooperativeMatrixPropertiesKHR and its numbers, which the headers of Debian 12 predate.
typedef struct {
  uint32_t type;
  void *next;
  vulkan_matrix_shape shape;
  uint32_t left, right, sums, results, saturates, scope;
} listed_shape;
enum { LISTED_SHAPE = 1000506001, FLOAT16 = 0, FLOAT32 = 1, SUBGROUP = 3 };
typedef VkResult(VKAPI_PTR *list_shapes)(VkPhysicalDevice, uint32_t *, listed_shape *);

static const char list_name[] = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";

// With these, all rows start at multiples of 16 bytes, and the matrices fill a kernel's tile.
static bool is_side(uint32_t n) {
  return n == TK_VULKAN_MATRIX_SIDE || 2 * n == TK_VULKAN_MATRIX_SIDE;
}

static uint32_t volume(vulkan_matrix_shape s) {
  return is_side(s.sides[0]) && is_side(s.sides[1]) && is_side(s.depth)
             ? s.sides[0] * s.sides[1] * s.depth
             : 0;
}

static tk_status choose_largest(vulkan_device *v, VkPhysicalDevice physical, list_shapes list) {
  uint32_t count = 0;
  tk_status status = vulkan_check(list(physical, &count, NULL), list_name);
  if (status) return status;
  listed_shape *all = calloc((size_t)count + 1, sizeof *all);
  if (!all) return tk_out_of_memory();
  for (uint32_t n = 0; n < count; n++) all[n].type = LISTED_SHAPE;
  status = vulkan_check(list(physical, &count, all), list_name);
  for (const listed_shape *s = all; !status && s < all + count; s++)
    if (s->left == FLOAT16 && s->right == FLOAT16 && s->sums == FLOAT32 && s->results == FLOAT32 &&
        !s->saturates && s->scope == SUBGROUP && volume(s->shape) > volume(v->matrix_shape))
      v->matrix_shape = s->shape;
  free(all);
  return status;
}

tk_status vulkan_choose_matrix_shape(vulkan_device *v, VkInstance instance,
                                     VkPhysicalDevice physical) {
  const vulkan_features *f = &v->features;
  if (!f->matrices.cooperativeMatrix || !f->memory_model.vulkanMemoryModel || !v->subgroup_size)
    return TK_OK;
  list_shapes list = (list_shapes)v->vk->vkGetInstanceProcAddr(instance, list_name);
  return list ? choose_largest(v, physical, list) : TK_OK;
}
