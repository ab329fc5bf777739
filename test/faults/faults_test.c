// Each allocation and each driver call fails in turn, in a fresh process. The work must then give
// an error or the right answer, must succeed when it is tried again, and must leave nothing behind.
#include "test/faults/faults.h"
#include "test/unit/support/check.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZE = 9000 };  // enough to share among threads

#define TRY(call)              \
  do {                         \
    tk_status status = (call); \
    if (status) return status; \
  } while (0)

typedef struct {
  const char *device, *file;
  fault_kind kind;
  bool is_staged;
} trial;

typedef struct {
  tk_device *device;
  tk_module *module;
  DLTensor *x, *y, *w;
  tk_function *bound;
} belongings;

typedef struct {
  long allocations, driver_objects, files;
} holdings;

static const trial *current;
static size_t spared;
static struct {
  holdings without_fault;
  bool has_struck;
  size_t errors;
} *shared;  // with the child

static tk_status observe(void *user, tk_invocation *invocation) {
  (void)user;
  assert_int_equal(invocation->args[0].as.tensor->shape[0], SIZE);
  return TK_OK;
}

// Running out of memory takes the place of the message that a mistake would get.
static tk_status make_a_mistake(const tk_function *function, const DLTensor *x) {
  tk_status status = CALL(function, T(x), N(1));
  REQUIRE(status);
  if (tk_status_code(status) != TK_INVALID_ARGUMENT) return status;
  tk_status_free(status);
  return TK_OK;
}

static tk_status use(belongings *b) {
  static int32_t values[SIZE];
  const tk_function *function;
  for (int i = 0; i < SIZE; i++) values[i] = i;
  TRY(tk_device_open(current->device, &b->device));
  TRY(tk_module_load(current->file, &b->module));
  TRY(tk_registry_add(b->module));
  TRY(tk_registry_find("main", &function));
  TRY(tk_callback_set("observe", &(tk_callback){.function = observe}));
  TRY(tk_tensor_create(b->device, (DLDataType)I32, 1, LIST(SIZE), &b->x));
  TRY(tk_tensor_create(b->device, (DLDataType)I32, 1, LIST(SIZE), &b->y));
  TRY(tk_tensor_copy(b->y, &HOST(values, I32, SIZE)));
  TRY(tk_tensor_copy(b->x, b->y));
  TRY(tk_tensor_create(b->device, (DLDataType)I32, 1, LIST(1), &b->w));
  TRY(tk_tensor_copy(b->w, &HOST(values, I32, 1)));
  TRY(tk_bind(function, (tk_arg[]){T(b->x), tk_arg_none(), T(b->w)}, 3, &b->bound));
  TRY(make_a_mistake(function, b->x));
  TRY(CALL(function, T(b->x), T(b->y), T(b->w)));
  TRY(CALL(b->bound, T(b->y)));
  TRY(tk_tensor_copy(&HOST(values, I32, SIZE), b->y));
  for (int i = 0; i < SIZE; i++) assert_int_equal(values[i], i - (SIZE - 1) + (i % 4) + 1);
  return tk_device_wait(b->device);
}

static tk_status work(void) {
  belongings b = {0};
  tk_status status = use(&b);
  tk_function_destroy(b.bound);
  tk_module_destroy(b.module);
  tk_tensor_destroy(b.x);
  tk_tensor_destroy(b.y);
  tk_tensor_destroy(b.w);
  tk_status_free(tk_callback_remove("observe"));
  if (b.device) tk_device_trim(b.device);
  return status;
}

static holdings count_holdings(void) {
  holdings h = {held_allocations, held_driver_objects, 0};
  DIR *files = opendir("/proc/self/fd");
  REQUIRE(files);
  while (readdir(files)) h.files++;
  closedir(files);
  return h;
}

static int work_without_fault(void) {
  EXPECT_OK(work());
  shared->without_fault = count_holdings();
  return 0;
}

static void check_message(const char *message, const char *victim) {
  char words[128] = "";
  if (current->kind == FAULT_DRIVER) snprintf(words, sizeof words, "%s %s", victim, fault_words);
  if (strcmp(victim, "pthread_key_create") == 0) strcpy(words, "used up its thread-specific keys");
  // An OpenCL platform or device that does not answer is passed over, so as not to hide others.
  if (strstr(victim, "clGetDevice") && strstr(message, "no device can compile OpenCL C 1.2"))
    return;
  if (!message[0] || !strstr(message, words)) fail_msg("expected \"%s\" in: %s", words, message);
}

static int work_with_fault(void) {
  fault_arm(current->kind, spared);
  tk_status status = work();
  const char *victim = fault_victim();
  fault_arm(FAULT_NONE, 0);
  shared->has_struck = victim != NULL;
  shared->errors += status != TK_OK;
  if (!victim) EXPECT_OK(status);
  if (victim && status) check_message(tk_status_message(status), victim);
  tk_status_free(status);

  status = work();
  if (status) fail_msg("after %s failed: %s", victim, tk_status_message(status));
  holdings now = count_holdings(), usual = shared->without_fault;
  if (memcmp(&now, &usual, sizeof now) != 0)
    fail_msg("after %s failed, it holds %+ld allocations, %+ld driver objects and %+ld files",
             victim, now.allocations - usual.allocations, now.driver_objects - usual.driver_objects,
             now.files - usual.files);
  return 0;
}

static void fail_each_call(void **state) {
  current = *state;
  setenv("TK_VULKAN_STAGING", current->is_staged ? "1" : "0", true);
  setenv("CMOCKA_TEST_ABORT", "1", true);
  int failed = run_in_child(work_without_fault);
  shared->errors = spared = 0;
  for (shared->has_struck = !failed; shared->has_struck; spared++)
    if (run_in_child(work_with_fault)) failed = printf("# that was call %zu\n", spared);
  unsetenv("CMOCKA_TEST_ABORT");
  assert_false(failed);
  printf("# %zu faults, of which %zu gave an error\n", spared - 1, shared->errors);
  assert_true(shared->errors >= 10);
}

// It counts for itself, and LeakSanitizer's search would take most of each child's time.
int __lsan_is_turned_off(void);  // NOLINT(bugprone-reserved-identifier)
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) { return 1; }  // NOLINT

#define TRIAL(name, ...)                                             \
  {                                                                  \
    #name, fail_each_call, .initial_state = &(trial) { __VA_ARGS__ } \
  }

int main(void) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  // Or every child would compile the same kernels again.
  setenv("POCL_KERNEL_CACHE", "1", true);
  setenv("TK_NUM_THREADS", "3", true);
  REQUIRE(dlopen(DOUBLES "/libcuda.so.1", RTLD_NOW));
  REQUIRE(dlopen(DOUBLES "/libamdhip64.so.7", RTLD_NOW));
  const struct CMUnitTest tests[] = {
      TRIAL(memory_on_cpu, "cpu", MODULE, FAULT_C_LIBRARY),
      TRIAL(memory_with_an_export, "cpu", EXPORT, FAULT_C_LIBRARY),
      TRIAL(memory_on_cuda, "cuda", MODULE, FAULT_C_LIBRARY),
      TRIAL(memory_on_rocm, "rocm", MODULE, FAULT_C_LIBRARY),
      TRIAL(memory_on_vulkan, "vulkan", MODULE, FAULT_C_LIBRARY, .is_staged = true),
      TRIAL(memory_on_opencl, "opencl", MODULE, FAULT_C_LIBRARY),
      TRIAL(vulkan_calls, "vulkan", MODULE, FAULT_DRIVER),
      TRIAL(vulkan_calls_with_staging, "vulkan", MODULE, FAULT_DRIVER, .is_staged = true),
      TRIAL(opencl_calls, "opencl", MODULE, FAULT_DRIVER),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
