// Stands in for libvulkan.so.1, and passes every call on to the library that LOADER names. It
// writes the shaders to 0.spv and so on. With SHAPES="16x8x16 8x8x8", the device lists those
// instead of its own.
#include "runtime/drivers/vulkan/api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef LOADER
#define LOADER "/usr/lib/libvulkan.so.1"
#endif

typedef intptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j
typedef word (*function)(WORDS);

typedef struct {
  uint32_t type;
  void *next;
  uint32_t m, n, k, left, right, sums, results, saturates, scope;
} shape;
enum { FLOAT16, FLOAT32, SUBGROUP = 3 };

// Each shape comes with sums of f16 first, which tk must pass over.
static VkResult list_shapes(VkPhysicalDevice device, uint32_t *count, shape *shapes) {
  (void)device;
  *count = 0;
  for (char *text = getenv("SHAPES"); text && *text;) {
    shape s = {.scope = SUBGROUP};
    s.m = (uint32_t)strtoul(text, &text, 10);
    s.n = (uint32_t)strtoul(text + 1, &text, 10);
    s.k = (uint32_t)strtoul(text + 1, &text, 10);
    for (s.sums = FLOAT16; s.sums <= FLOAT32; s.sums++, ++*count) {
      s.results = s.sums;
      if (shapes) shapes[*count] = s;
    }
  }
  return VK_SUCCESS;
}

static void keep_shader(const VkShaderModuleCreateInfo *info) {
  static int count;
  char name[32];
  snprintf(name, sizeof name, "%d.spv", count++);
  FILE *file = fopen(name, "wb");
  if (!file || fwrite(info->pCode, info->codeSize, 1, file) != 1 || fclose(file)) abort();
}

static word call(const char *name, WORDS) {
  const void *second;
  memcpy((void *)&second, &b, sizeof second);
  if (strcmp(name, "vkCreateShaderModule") == 0) keep_shader(second);
  if (strcmp(name, "vkGetInstanceProcAddr") == 0 && getenv("SHAPES") &&
      strstr(second, "CooperativeMatrixProperties"))
    return (word)list_shapes;
  void *symbol = dlsym(dlopen(LOADER, RTLD_NOW), name);
  function real;
  memcpy((void *)&real, (const void *)&symbol, sizeof real);
  return real(a, b, c, d, e, f, g, h, i, j);
}

#define PASS_ON(name) \
  word name(WORDS);   \
  word name(WORDS) { return call(#name, a, b, c, d, e, f, g, h, i, j); }
VULKAN_SYMBOLS(PASS_ON)
