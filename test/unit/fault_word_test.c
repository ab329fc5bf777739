// What becomes of a kernel's store to its fault word, on each device.
#include "test/unit/support/check.h"
#include <pthread.h>
#include <string.h>
#include <tk/dlpack.h>

enum { OUT, FAULT, NOTHING, WORD, TEMPORARY };
enum { ZERO, ONE, RESULT };

#define PROGRAM(...)                                                               \
  ((function_spec){.name = "f",                                                    \
                   .parameters = {{"out", I64, "1", .is_written = true},           \
                                  {"fault", I32, "n"},                             \
                                  {"zero", I32, "1"}},                             \
                   .steps = {OP(FAULTS, WORD, 0, 2, 0), SET(ZERO, 0), SET(ONE, 1), \
                             OP(EXTENT, RESULT, FAULT, 0, 0), __VA_ARGS__},        \
                   .temporary_count = 2,                                           \
                   .second_message = "line 2 is wrong"})
// Stores fault[0], if there is one.
#define CHECK LAUNCH(ADD, RESULT, ONE, ONE, ONE, FAULT, NOTHING, WORD, ONE, ONE)
#define COUNT_ONE LAUNCH(COUNT, ONE, ONE, ONE, ONE, OUT, ONE, ONE)

static bool is_cpu;
static tk_device *device;
static DLTensor *out, *zero, *faults[4];

static int set_up(void **state) {
  (void)state;
  is_cpu = strcmp(device_name, "cpu") == 0;
  EXPECT_OK(tk_device_open(device_name, &device));
  out = keep_vector(device_name, (DLDataType)I64, 1, LIST(0));
  zero = keep_vector(device_name, (DLDataType)I32, 1, &(int32_t){0});
  for (int32_t n = 0; n < 4; n++) faults[n] = keep_vector(device_name, (DLDataType)I32, n > 0, &n);
  return 0;
}

static tk_status call(const tk_function *f, int fault) {
  return CALL(f, T(out), T(faults[fault]), T(zero));
}

static tk_status call_and_wait(const tk_function *f, int fault) {
  tk_status status = call(f, fault);
  if (is_cpu) return status;
  EXPECT_OK(status);
  return tk_device_wait(device);
}

#define EITHER(cpu, other) (is_cpu ? (cpu) : (other))
#define LATER "an earlier call of f failed: "
#define WITHIN "calling f: this or an earlier call of f failed: "

TEST(each_number_has_its_message_and_is_reported_once) {
  const tk_function *f = keep_function(&PROGRAM(CHECK, OP(REQUIRE, 0, ONE, 0, 0)), device_name);
  EXPECT_OK(call_and_wait(f, 0));
  EXPECT_INVALID(call_and_wait(f, 1),
                 EITHER("calling f: the answer is no", LATER "the answer is no"));
  EXPECT_OK(call_and_wait(f, 0));
  EXPECT_INVALID(call_and_wait(f, 2),
                 EITHER("calling f: line 2 is wrong", LATER "line 2 is wrong"));
  EXPECT_INVALID(call_and_wait(f, 3), "*: a kernel stored an unknown number in the fault word");
  EXPECT_OK(tk_device_wait(device));
}

TEST(a_wait_within_the_call_reports_it) {
  function_spec spec =
      PROGRAM(OP(ALLOC, TEMPORARY, ONE, 0, 8), CHECK, OP(READ, RESULT, TEMPORARY, 0, 0), COUNT_ONE);
  EXPECT_INVALID(call(keep_function(&spec, device_name), 2),
                 EITHER("calling f: line 2 is wrong", WITHIN "line 2 is wrong"));
  assert_int_equal(read_word(out), 0);
}

TEST(a_once_that_faults_is_not_done) {
  function_spec spec = PROGRAM(OP(ONCE_BEGIN, 3, 0, 0, 0), OP(JUMP_UNLESS, 0, 3, 0, 9), COUNT_ONE,
                               CHECK, OP(ONCE_END, 0, 0, 0, 0));
  tk_module_header *header = build_function(&spec, device_name);
  header->static_count = 1;
  const tk_function *f = keep_built(header);
  EXPECT_INVALID(call(f, 2), EITHER("calling f: line 2 is wrong", WITHIN "line 2 is wrong"));
  EXPECT_OK(call(f, 0));
  EXPECT_OK(call(f, 2));
  assert_int_equal(read_word(out), 2);
}

typedef struct {
  const tk_function *function;
  int fault, failures;
} caller;

static void *call_repeatedly(void *context) {
  caller *c = context;
  for (int n = 0; n < 2000; n++) {
    tk_status status = call(c->function, c->fault);
    c->failures += status != TK_OK;
    tk_status_free(status);
  }
  return NULL;
}

TEST(calls_do_not_share_a_word) {
  const tk_function *f = keep_function(&PROGRAM(CHECK), device_name);
  caller good = {f, 0}, bad = {f, 1};
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, call_repeatedly, &bad), 0);
  call_repeatedly(&good);
  pthread_join(thread, NULL);
  assert_int_equal(good.failures, 0);
  assert_int_equal(bad.failures, 2000);
}

TEST(stream_waits_and_copies_report_it) {
  const tk_function *f = keep_function(&PROGRAM(CHECK), device_name);
  DLTensor host = HOST(LIST(0), I64, 1);
  EXPECT_OK(call(f, 2));
  EXPECT_INVALID(tk_stream_wait(device, NULL), LATER "line 2 is wrong");
  EXPECT_OK(call(f, 2));
  EXPECT_INVALID(tk_tensor_copy(&host, out), "copying a tensor: " LATER "line 2 is wrong");
  EXPECT_OK(call(f, 2));
  EXPECT_INVALID(tk_tensor_copy(out, &host), "copying a tensor: " LATER "line 2 is wrong");
  EXPECT_OK(tk_tensor_copy(&host, out));
}

TEST(destructors_do_not_lose_it) {
  tk_module *module;
  DLManagedTensor *managed;
  DLTensor *taken;
  EXPECT_OK(load_built(build_function(&PROGRAM(CHECK), device_name), &module));
  EXPECT_OK(tk_tensor_to_legacy_dlpack(zero, &managed));
  EXPECT_OK(tk_tensor_from_legacy_dlpack(managed, &taken));
  EXPECT_OK(call(tk_module_function(module, 0), 2));
  tk_tensor_destroy(taken);
  tk_module_destroy(module);
  tk_device_trim(device);
  EXPECT_INVALID(tk_device_wait(device), LATER "line 2 is wrong");
  EXPECT_OK(call_and_wait(keep_function(&PROGRAM(CHECK), device_name), 0));
}

static int run_cases(void) {
#define FAULT_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, clean_up)
  const struct CMUnitTest everywhere[] = {
      FAULT_CASE(each_number_has_its_message_and_is_reported_once),
      FAULT_CASE(a_wait_within_the_call_reports_it),
      FAULT_CASE(a_once_that_faults_is_not_done),
  };
  const struct CMUnitTest on_the_cpu[] = {FAULT_CASE(calls_do_not_share_a_word)};
  const struct CMUnitTest elsewhere[] = {
      FAULT_CASE(stream_waits_and_copies_report_it),
      FAULT_CASE(destructors_do_not_lose_it),
  };
  int failed = cmocka_run_group_tests_name(device_name, everywhere, NULL, NULL);
  return failed | (is_cpu ? cmocka_run_group_tests_name(device_name, on_the_cpu, NULL, NULL)
                          : cmocka_run_group_tests_name(device_name, elsewhere, NULL, NULL));
}

int main(void) { return run_on_each_device(run_cases); }
