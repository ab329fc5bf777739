// The CPU driver: images, temporaries and the thread pool.
#include "test/unit/support/check.h"
#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { THREADS = 20 };  // more than the caller wakes by itself

static int count_entries(const char *path) {
  int count = 0;
  DIR *directory = opendir(path);
  REQUIRE(directory);
  while (readdir(directory)) count++;
  closedir(directory);
  return count;
}

// Comes first: the device reads the variable until it has opened once.
TEST(the_thread_count_must_be_a_positive_number) {
  static const char *const bad[] = {"0", "-2", "two", "2x", "99999999999999999999"};
  tk_device *device;
  for (size_t n = 0; n < LENGTH(bad); n++) {
    setenv("TK_NUM_THREADS", bad[n], true);
    EXPECT_INVALID(
        tk_device_open("cpu", &device),
        "opening cpu: expected TK_NUM_THREADS to be a number from 1 to 4096, but got '*'");
  }
  setenv("TK_NUM_THREADS", "20", true);
  EXPECT_OK(tk_device_open("cpu", &device));
  assert_non_null(strstr(tk_device_description(device), ", 20 threads"));
}

// Unless its blocks all run in one piece, each needs a thread of its own, or it never returns.
static const function_spec meet_function = {
    .name = "meet",
    .parameters = {{"words", I64, "n", .is_written = true}, {.name = "steps", .type = I64}},
    .steps = {SET(0, THREADS), SET(1, 1), OP(SCALAR, 2, 1, 0, 0), LAUNCH(MEET, 0, 1, 1, 2, 0)}};

typedef struct {
  int64_t arrived;
  struct {
    int64_t id, blocks_signals, stack_size;
  } threads[THREADS];
} meeting;

static meeting meet(int64_t steps) {
  meeting m = {0};
  DLTensor words = HOST(&m, I64, sizeof m / sizeof(int64_t));
  EXPECT_OK(CALL(keep_function(&meet_function, "cpu"), T(&words), N(steps)));
  return m;
}

static int count_workers(meeting m) {
  int count = 0;
  for (int t = 0; t < THREADS; t++) count += m.threads[t].id != (int64_t)pthread_self();
  return count;
}

TEST(small_launches_start_no_thread) {
  int before = count_entries("/proc/self/task");
  assert_int_equal(count_workers(meet(100)), 0);
  assert_int_equal(count_entries("/proc/self/task"), before);
}

TEST(large_launches_use_the_caller_and_every_worker) {
  meeting m = meet(INT64_MAX);
  assert_int_equal(count_workers(m), THREADS - 1);
  for (int t = 0; t < THREADS; t++) {
    bool is_worker = m.threads[t].id != (int64_t)pthread_self();
    assert_int_equal(m.threads[t].blocks_signals, is_worker);
    if (is_worker) assert_true(m.threads[t].stack_size >= 8 << 20);
  }
}

static int meet_all_workers(void) { return count_workers(meet(INT64_MAX)) != THREADS - 1; }

TEST(workers_wake_the_others_whether_they_spin_or_sleep) {
  for (int round = 0; round < 12; round++) {
    usleep(round % 3 * 5000);
    assert_int_equal(meet_all_workers(), 0);
  }
}

TEST(the_pool_works_on_both_sides_of_a_fork) {
  assert_int_equal(meet_all_workers(), 0);
  assert_int_equal(run_in_child(meet_all_workers), 0);
  assert_int_equal(meet_all_workers(), 0);
}

static tk_status store_one(const tk_function *store, int64_t expected) {
  int64_t word = 0;
  tk_status status = CALL(store, T(&HOST(&word, I64, 1)), N(1));
  assert_int_equal(word, expected);
  return status;
}

#define STORE_WITH(...) \
  keep_built(build_module(&(module_spec){.functions = {&store_function}, .images = {__VA_ARGS__}}))

TEST(each_module_runs_its_own_image) {
  int descriptors = count_entries("/proc/self/fd");
  for (int round = 0; round < 2; round++) {
    EXPECT_OK(store_one(STORE_WITH({"cpu", .is_biased = round}), round ? 1001 : 1));
    EXPECT_OK(store_one(STORE_WITH({"cpu", .is_biased = !round}), round ? 1 : 1001));
    clean_up(NULL);
  }
  assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static int keep_more_modules_than_descriptors(void) {
  enum { DESCRIPTORS = 32 };
  const tk_function *stores[3 * DESCRIPTORS];
  assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}), 0);
  for (int round = 0; round < 2; round++) {
    for (size_t m = 0; m < LENGTH(stores); m++) {
      if (round == 0) stores[m] = STORE_WITH({"cpu", .is_biased = m % 2});
      EXPECT_OK(store_one(stores[m], m % 2 ? 1001 : 1));
    }
  }
  const tk_function *last = STORE_WITH({"cpu"});
  int first = dup(STDERR_FILENO);
  while (dup(STDERR_FILENO) >= 0) continue;
  EXPECT_FAILURE(store_one(last, 0), TK_LIMIT_EXCEEDED,
                 "*: memfd_create failed: Too many open files");
  close(first);
  EXPECT_FAILURE(store_one(last, 0), TK_LIMIT_EXCEEDED, "*: dlopen failed: *: Too many open files");
  for (int descriptor = first; descriptor < DESCRIPTORS; descriptor++) close(descriptor);
  EXPECT_OK(store_one(last, 1));
  return 0;
}

TEST(a_module_holds_no_descriptor) {
  setenv("CMOCKA_TEST_ABORT", "1", true);
  int failed = run_in_child(keep_more_modules_than_descriptors);
  unsetenv("CMOCKA_TEST_ABORT");
  assert_false(failed);
}

static char module_path[32];
static _Atomic bool has_forked_enough;

static int load_call_and_destroy(void) {
  tk_module *module;
  int64_t word = 0;
  tk_status status = tk_module_load(module_path, &module);
  if (!status) status = CALL(tk_module_function(module, 0), T(&HOST(&word, I64, 1)), N(1));
  tk_status_free(status);
  tk_module_destroy(module);
  return word != 1;
}

static void *load_until_told(void *failures) {
  while (!has_forked_enough) *(int *)failures += load_call_and_destroy();
  return NULL;
}

// exit would do the same to open files, but LeakSanitizer would count what the other thread held.
static int load_in_child(void) {
  int failed = load_call_and_destroy();
  fcloseall();
  _exit(failed);
}

TEST(a_child_can_load_whatever_another_thread_was_doing) {
  pthread_t thread;
  int in_thread = 0, in_children = 0;
  tk_module_header *header = build_function(&store_function, "cpu");
  int file = memfd_create("module", 0);
  assert_int_equal(write(file, header, header->size), header->size);
  snprintf(module_path, sizeof module_path, "/proc/self/fd/%d", file);
  assert_int_equal(pthread_create(&thread, NULL, load_until_told, &in_thread), 0);
  for (int n = 0; n < 100; n++) in_children += run_in_child(load_in_child);
  has_forked_enough = true;
  pthread_join(thread, NULL);
  close(file);
  assert_int_equal(in_thread + in_children, 0);
}

TEST(the_best_baseline_that_runs_here_wins) {
  const image_spec plain = {.target = "cpu"}, foreign = {"cpu:u74", "riscv64", false};
  EXPECT_FAILURE(store_one(STORE_WITH(foreign), 0), TK_UNAVAILABLE,
                 "calling store: the code for cpu:u74 needs riscv64, but this machine is *");
  EXPECT_OK(store_one(STORE_WITH(foreign, plain), 1));
#if defined(__x86_64__)
  const image_spec newer = {"cpu:next", "x86-64+unheard_of", true};
  EXPECT_FAILURE(store_one(STORE_WITH(newer), 0), TK_UNAVAILABLE,
                 "* cpu:next needs x86-64+unheard_of, but this machine is *: it lacks unheard_of");
  EXPECT_OK(store_one(STORE_WITH(newer, plain), 1));
  const image_spec v2 = {"cpu", "x86-64-v2", true}, v4 = {"cpu:znver4", "x86-64-v4", false};
  EXPECT_OK(store_one(STORE_WITH(plain, v2, plain), 1001));
  if (__builtin_cpu_supports("avx512vl"))
    EXPECT_OK(store_one(STORE_WITH(v2, v4), 1));
  else
    EXPECT_FAILURE(store_one(STORE_WITH(v4), 0), TK_UNAVAILABLE,
                   "* cpu:znver4 needs x86-64-v4, but this machine is x86-64*: it lacks AVX*");
#endif
}

TEST(an_image_must_be_a_shared_object) {
  tk_module_header *header = build_function(&store_function, "cpu");
  *(char *)records(first_image()->code) = 0;
  EXPECT_FAILURE(store_one(keep_built(header), 0), TK_INVALID_MODULE,
                 "calling store: loading the code for cpu: dlopen failed: *");
}

TEST(a_function_without_tensors_runs_here) {
  static const function_spec spec = {.name = "f",
                                     .parameters = {{.name = "x", .type = I1}},
                                     .steps = {OP(SCALAR, 0, 0, 0, 0), OP(REQUIRE, 0, 0, 0, 0)}};
  tk_module_header *header = build_function(&spec, "cpu");
  first_image()->code = first_image()->kernels = (tk_span){0};
  const tk_function *f = keep_built(header);
  EXPECT_OK(CALL(f, N(1)));
  EXPECT_INVALID(CALL(f, N(0)), "calling f: the answer is no");
}

TEST(temporaries_are_aligned_and_always_come_back) {
  static const function_spec spec = {
      .name = "f",
      .parameters = {{"out", I64, "1", .is_written = true}, {.name = "goes_on", .type = I1}},
      .steps = {SET(0, 1), OP(SCALAR, 1, 1, 0, 0), OP(ALLOC, 2, 0, 0, 3), OP(REQUIRE, 0, 1, 0, 0),
                LAUNCH(LOCATE, 0, 0, 0, 0, 0, 2)},
      .temporary_count = 1};
  const tk_function *f = keep_function(&spec, "cpu");
  int64_t first = 1, second = 2;
  EXPECT_OK(CALL(f, T(&HOST(&first, I64, 1)), N(1)));
  EXPECT_INVALID(CALL(f, T(&HOST(&second, I64, 1)), N(0)), "calling f: the answer is no");
  EXPECT_OK(CALL(f, T(&HOST(&second, I64, 1)), N(1)));
  assert_int_equal(first % 64, 0);
  assert_int_equal(first, second);
}

TEST(what_no_machine_could_do_is_refused) {
  function_spec spec = store_function;
  spec.temporary_count = 1;
  spec.steps[1] = (step_spec)SET(1, INT64_C(1) << 60);
  EXPECT_FAILURE(store_one(keep_function(&spec, "cpu"), 0), TK_LIMIT_EXCEEDED,
                 "calling store: kernel store: the number of blocks overflows 64 bits");
  spec.steps[2] = (step_spec)OP(ALLOC, 2, 1, 0, 1);
  EXPECT_FAILURE(store_one(keep_function(&spec, "cpu"), 0), TK_OUT_OF_MEMORY,
                 "calling store: making a temporary: cannot allocate 1152921504606846976 bytes");
}

static int run_cases(void) {
  const struct CMUnitTest tests[] = {
      CASE(the_thread_count_must_be_a_positive_number),
      CASE(small_launches_start_no_thread),
      CASE(large_launches_use_the_caller_and_every_worker),
      CASE(workers_wake_the_others_whether_they_spin_or_sleep),
      CASE(the_pool_works_on_both_sides_of_a_fork),
      CASE(each_module_runs_its_own_image),
      CASE(a_module_holds_no_descriptor),
      CASE(a_child_can_load_whatever_another_thread_was_doing),
      CASE(the_best_baseline_that_runs_here_wins),
      CASE(an_image_must_be_a_shared_object),
      CASE(a_function_without_tensors_runs_here),
      CASE(temporaries_are_aligned_and_always_come_back),
      CASE(what_no_machine_could_do_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return run_in_child(run_cases); }
