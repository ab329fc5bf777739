// The doubles refuse what the real libraries refuse. Without that, the other suites prove little.
#include "test/doubles/suites/support.h"
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

// Every parameter here is an integer or a pointer, so one type of call serves for all.
typedef int any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                         uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static int call(const char *symbol, const uintptr_t a[11]) {
  any_function *function = (any_function *)dlsym(library, symbol);
  REQUIRE(function);
  return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

#define P(pointer) ((uintptr_t)(pointer))
#define RAW(symbol, ...) call(symbol, (uintptr_t[11]){__VA_ARGS__})
#define EXPECT_RAW(error, ...) assert_int_equal(RAW(__VA_ARGS__), error)

static const char source[] = "func.func @put(%Y: memref<1xi32>, %a: i8, %b: i32) {\n"
                             "  %c0 = arith.constant 0 : index\n"
                             "  %wide = arith.extsi %a : i8 to i32\n"
                             "  %sum = arith.addi %wide, %b : i32\n"
                             "  memref.store %sum, %Y[%c0] : memref<1xi32>\n"
                             "  return\n"
                             "}";

static void *module, *function;

static void make_current(void) {
  int device;
  void *context;
  start(NULL);
  if (!is_cuda) return;
  EXPECT_RAW(0, "cuDeviceGet", P(&device), 0);
  EXPECT_RAW(0, "cuDevicePrimaryCtxRetain", P(&context), device);
  EXPECT_RAW(0, "cuCtxPushCurrent_v2", P(context));
}

static int load_code(const void *code) {
  return RAW(EITHER("cuModuleLoadDataEx", "hipModuleLoadData"), P(&module), P(code));
}

static bytes code_for(const char *target) {
  return compile(source, EITHER("ptx", "hsaco"), TARGETS(target));
}

static void load_function(void) {
  make_current();
  assert_int_equal(load_code(code_for(EITHER("cuda", "rocm:gfx942")).data), 0);
  EXPECT_RAW(0, EITHER("cuModuleGetFunction", "hipModuleGetFunction"), P(&function), P(module),
             P("tk_put_0"));
}

#define EXPECT_LAUNCH(error, ...) \
  EXPECT_RAW(error, EITHER("cuLaunchKernel", "hipModuleLaunchKernel"), P(function), __VA_ARGS__)

TEST(cuda_needs_starting_and_a_context) {
  uint64_t address;
  load_double(".");
  EXPECT_RAW(3, "cuMemAlloc_v2", P(&address), 4);
  start(NULL);
  EXPECT_RAW(201, "cuMemAlloc_v2", P(&address), 4);
  make_current();
  EXPECT_RAW(0, "cuMemAlloc_v2", P(&address), 4);
}

TEST(the_vendors_differ_on_zero_bytes) {
  uint64_t address = 1;
  make_current();
  EXPECT_RAW(EITHER(1, 0), EITHER("cuMemAlloc_v2", "hipMalloc"), P(&address), 0);
  assert_int_equal(address, 0);
}

TEST(code_must_suit_the_driver_and_the_chip) {
  setenv("TK_DOUBLE_CUDA_VERSION", "11080", true);
  make_current();
  assert_int_equal(load_code(code_for(EITHER("cuda:sm_90", "rocm:gfx90a")).data), 209);
  bytes good = code_for(EITHER("cuda", "rocm:gfx942"));
  char *code = good.data;
  if (is_cuda) {
    assert_int_equal(load_code(code_for("cuda:sm_90a").data), 222);
    code[strlen(code) - 1] = '\xff';
  } else {
    code[8] = 4;  // code object v6
  }
  assert_int_equal(load_code(code), 218);
}

TEST(launches_keep_to_limits) {
  load_function();
  int64_t values[3] = {0};
  void *parameters[] = {&values[0], &values[1], &values[2]};
  EXPECT_LAUNCH(1, 0, 1, 1, 1, 1, 1, 0, 0, P(parameters));
  EXPECT_LAUNCH(1, 1, 65537, 1, 1, 1, 1, 0, 0, P(parameters));
  EXPECT_LAUNCH(EITHER(701, 719), 1, 1, 1, 2, 1, 1, 0, 0, P(parameters));
  EXPECT_LAUNCH(EITHER(701, 9), 1 << 30, 1, 1, 4, 1, 1, 0, 0, P(parameters));
  EXPECT_LAUNCH(1, 1, 1, 1, 1, 1, 1, EITHER(48, 64) * 1024 + 1, 0, P(parameters));
  EXPECT_LAUNCH(EITHER(400, 709), 1, 1, 1, 1, 1, 1, 0, P(values), P(parameters));
  EXPECT_LAUNCH(0, 1, 1, 1, 1, 1, 1, 0, 0, P(parameters));
}

TEST(packed_arguments_are_aligned_and_end_in_the_vendors_marker) {
  int32_t sum;
  load_function();
  DLTensor *y = ramp(1, 0);
  struct {
    void *y;
    int8_t a;
    int32_t b;
  } packed = {y->data, -2, 44};
  size_t size = sizeof packed;
  uintptr_t extra[] = {1, P(&packed), 2, P(&size), EITHER(3, 0)};
  EXPECT_LAUNCH(1, 1, 1, 1, 1, 1, 1, 0, 0, 0, P(extra));
  extra[4] = EITHER(0, 3);
  EXPECT_LAUNCH(1, 1, 1, 1, 1, 1, 1, 0, 0, P(extra), P(extra));
  EXPECT_LAUNCH(0, 1, 1, 1, 1, 1, 1, 0, 0, 0, P(extra));
  read_vector(y, &sum);
  assert_int_equal(sum, 42);
}

TEST(a_capture_forbids_allocating_and_the_default_stream) {
  uint64_t address;
  make_current();
  void *stream = controls->create_stream(0, true);
  controls->begin_capture(stream);
  EXPECT_RAW(900, EITHER("cuMemAlloc_v2", "hipMalloc"), P(&address), 4);
  EXPECT_RAW(906, EITHER("cuStreamSynchronize", "hipStreamSynchronize"), 0);
  assert_null(controls->end_capture(stream));
}

TEST(a_capture_forbids_waiting_for_another_stream) {
  make_current();
  void *stream = controls->create_stream(0, false), *other = controls->create_stream(0, false);
  controls->begin_capture(stream);
  EXPECT_RAW(900, EITHER("cuStreamSynchronize", "hipStreamSynchronize"), P(other));
  assert_null(controls->end_capture(stream));
}

TEST(only_hip_waits_before_it_frees) {
  uint64_t address;
  int64_t value = 0;
  load_function();
  void *y = ramp(1, 0)->data, *parameters[] = {(void *)&y, &value, &value};
  EXPECT_LAUNCH(0, 1, 1, 1, 1, 1, 1, 0, 0, P(parameters));
  EXPECT_RAW(0, EITHER("cuMemAlloc_v2", "hipMalloc"), P(&address), 4);
  EXPECT_RAW(0, EITHER("cuMemFree_v2", "hipFree"), address);
  assert_int_equal(controls->state().queued, EITHER(1, 0));
}

static int use_the_old_abi(void) { return RAW("cuMemAlloc", 0) * 0; }

static int follow_a_device_pointer(void) {
  signal(SIGSEGV, SIG_DFL);
  return *(volatile int *)ramp(1, 0)->data * 0;
}

static int unload_too_soon(void) {
  int64_t value = 0;
  void *parameters[] = {&value, &value, &value};
  load_function();
  EXPECT_LAUNCH(0, 1, 1, 1, 1, 1, 1, 0, 0, P(parameters));
  return RAW("cuModuleUnload", P(module)) * 0;
}

static int (*misdeed)(void);

static int start_and_misbehave(void) {
  start(NULL);
  return misdeed();
}

TEST(silent_faults_end_the_process) {
  int (*const misdeeds[])(void) = {use_the_old_abi, follow_a_device_pointer, unload_too_soon};
  for (size_t n = 0; n < LENGTH(misdeeds); n++) {
    misdeed = misdeeds[n];
    assert_int_not_equal(run_in_child(start_and_misbehave), 0);
  }
}

int main(void) {
  static const vendor_case cases[] = {
      CUDA(cuda_needs_starting_and_a_context),
      BOTH(the_vendors_differ_on_zero_bytes),
      BOTH(code_must_suit_the_driver_and_the_chip),
      BOTH(launches_keep_to_limits),
      BOTH(packed_arguments_are_aligned_and_end_in_the_vendors_marker),
      BOTH(a_capture_forbids_allocating_and_the_default_stream),
      BOTH(a_capture_forbids_waiting_for_another_stream),
      BOTH(only_hip_waits_before_it_frees),
      CUDA(silent_faults_end_the_process),
  };
  return run_vendor_cases(cases, LENGTH(cases));
}
