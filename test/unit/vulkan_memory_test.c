// The choice of Vulkan's memory types, on tables like those of devices that are not at hand.
#include "runtime/drivers/vulkan/vulkan.h"
#include "test/unit/support/check.h"

enum {
  LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
  VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
  MAPPED = VISIBLE | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
  CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
  SLOW = VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD,
};

typedef VkPhysicalDeviceMemoryProperties table;

static const table amd_integrated = {8,
                                     {{LOCAL},
                                      {MAPPED},
                                      {LOCAL | MAPPED},
                                      {MAPPED | CACHED},
                                      {LOCAL | SLOW},
                                      {MAPPED | SLOW},
                                      {LOCAL | MAPPED | SLOW},
                                      {MAPPED | CACHED | SLOW}}};
static const table intel_integrated = {3, {{LOCAL}, {LOCAL | MAPPED}, {LOCAL | MAPPED | CACHED}}};
static const table discrete = {5, {{0}, {LOCAL}, {MAPPED}, {MAPPED | CACHED}, {LOCAL | MAPPED}}};
static const table mobile = {2, {{LOCAL | MAPPED}, {LOCAL | VISIBLE | CACHED}}};

static void expect(const table *memory, uint32_t allowed, bool may_map, int tensors, bool maps,
                   int staging) {
  vulkan_memory_choice choice = vulkan_choose_memory(memory, allowed, VULKAN_FOR_TENSOR, may_map);
  assert_int_equal(choice.type, tensors);
  assert_int_equal(choice.maps, maps);
  choice = vulkan_choose_memory(memory, allowed, VULKAN_FOR_HOST, may_map);
  assert_int_equal(choice.type, staging);
  assert_true(choice.maps);
}

TEST(results_are_read_from_cached_memory) {
  expect(&amd_integrated, ~0U, true, 0, false, 3);
  expect(&intel_integrated, ~0U, true, 2, true, 2);
  expect(&discrete, ~0U, false, 1, false, 3);
}

TEST(without_a_cached_type_a_second_copy_would_gain_nothing) {
  expect(&mobile, ~0U, true, 0, true, 0);
  expect(&amd_integrated, 0x7, true, 2, true, 1);
}

TEST(staging_can_be_forced) { expect(&intel_integrated, ~0U, false, 0, false, 2); }

TEST(only_allowed_types_are_taken) {
  expect(&amd_integrated, 0xe, true, 2, false, 3);
  expect(&discrete, 0x1, true, -1, false, -1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(results_are_read_from_cached_memory),
      CASE(without_a_cached_type_a_second_copy_would_gain_nothing),
      CASE(staging_can_be_forced),
      CASE(only_allowed_types_are_taken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
