// The runtime under many threads, and over many calls.
#include "test/unit/support/check.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 8, SIZE = 300 };

static void *module_bytes;
static size_t module_size;
static int rounds;

static void build_add_twice(void) {
  function_spec spec = add_twice_function();
  const tk_module_header *header = build_function(&spec, device_name);
  module_size = header->size;
  module_bytes = malloc(module_size);
  REQUIRE(module_bytes);
  memcpy(module_bytes, header, module_size);
}

static tk_status load_call_and_unload(int32_t value) {
  int32_t values[SIZE];
  for (int i = 0; i < SIZE; i++) values[i] = value + i;
  DLTensor host = HOST(values, I32, SIZE), *tensors[2] = {0};
  tk_device *device = NULL;
  tk_module *module = NULL;
  tk_status status = tk_device_open(device_name, &device);
  if (!status) status = tk_module_load_bytes(module_bytes, module_size, &module);
  for (int t = 0; t < 2 && !status; t++) {
    status = tk_tensor_create(device, host.dtype, 1, host.shape, &tensors[t]);
    if (!status) status = tk_tensor_copy(tensors[t], &host);
  }
  if (!status)
    status = CALL(tk_module_function(module, 0), T(tensors[0]), T(tensors[0]), T(tensors[1]));
  tk_module_destroy(module);  // while its work may still be queued
  if (!status) status = tk_tensor_copy(&host, tensors[1]);
  for (int i = 0; i < SIZE && !status; i++)
    if (values[i] != 3 * (value + i)) status = tk_status_create(TK_DEVICE_ERROR, "%d is wrong", i);
  for (int t = 0; t < 2; t++) tk_tensor_destroy(tensors[t]);
  if (device && value % 3 == 0) tk_device_trim(device);
  return status;
}

// cmocka's assertions work only in the main thread.
static void *work(void *first_value) {
  tk_status status = TK_OK;
  for (int round = 0; round < rounds && !status; round++)
    status = load_call_and_unload(*(int32_t *)first_value + round);
  return status;
}

TEST(threads_load_call_and_unload_at_once) {
  pthread_t threads[THREADS];
  int32_t first_values[THREADS];
  void *results[THREADS];
  build_add_twice();
  rounds = strcmp(device_name, "cpu") == 0 ? 100 : strcmp(device_name, "vulkan") == 0 ? 5 : 1;
  for (int t = 0; t < THREADS; t++) {
    first_values[t] = 1000 * t;
    REQUIRE(pthread_create(&threads[t], NULL, work, &first_values[t]) == 0);
  }
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], &results[t]);
  for (int t = 0; t < THREADS; t++) EXPECT_OK(results[t]);
}

static long resident_bytes(void) {
  char line[128] = "", *second;
  FILE *file = fopen("/proc/self/statm", "r");
  REQUIRE(file);
  bool was_read = fgets(line, sizeof line, file) != NULL;
  fclose(file);
  REQUIRE(was_read && strtol(line, &second, 10) > 0);
  return strtol(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

// Every tenth call is refused, and so makes a message.
static void call_often(const tk_function *function, DLTensor *a, DLTensor *c, int count) {
  for (int n = 0; n < count; n++) {
    EXPECT_OK(CALL(function, T(a), T(a), T(c)));
    if (n % 10 == 0) EXPECT_INVALID(CALL(function, T(a), T(a), N(n)), "*");
  }
}

TEST(a_million_calls_leave_memory_flat) {
  enum { WARMING = 50000, CALLS = 1000000, SLACK = 256 << 10 };
  function_spec spec = add_twice_function();
  const tk_function *function = keep_function(&spec, "cpu");
  int32_t ones[SIZE], sums[SIZE] = {0};
  for (int i = 0; i < SIZE; i++) ones[i] = 1;
  DLTensor a = HOST(ones, I32, SIZE), c = HOST(sums, I32, SIZE);
  call_often(function, &a, &c, WARMING);
  long before = resident_bytes();
  call_often(function, &a, &c, CALLS);
  long growth = resident_bytes() - before;
  if (growth > SLACK) fail_msg("memory grew by %ld bytes", growth);
  assert_int_equal(sums[SIZE - 1], 2 * (WARMING + CALLS));
}

static int run_threads(void) {
  const struct CMUnitTest tests[] = {CASE(threads_load_call_and_unload_at_once)};
  return cmocka_run_group_tests_name(device_name, tests, NULL, NULL);
}

static int run_calls(void) {
  const struct CMUnitTest tests[] = {CASE(a_million_calls_leave_memory_flat)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// AddressSanitizer would hold on to what is freed, and to the frames of calls that have returned.
const char *__asan_default_options(void);  // NOLINT(bugprone-reserved-identifier)
__attribute__((visibility("default"))) const char *__asan_default_options(void) {  // NOLINT
  return "quarantine_size_mb=1:detect_stack_use_after_return=0";
}

int main(void) { return run_on_each_device(run_threads) | run_in_child(run_calls); }
