// Which wait or call hears that a kernel's check has failed, among streams and graphs.
#include "test/doubles/suites/support.h"

// Each fails unless I[0] is 0.
#define PARAMETERS "(%I: memref<1xi32>, %Y: memref<1xi32>) {\n"
#define GATHER                                    \
  "%c0 = arith.constant 0 : index\n"              \
  "%word = memref.load %I[%c0] : memref<1xi32>\n" \
  "%i = arith.index_cast %word : i32 to index\n"  \
  "%y = memref.load %I[%i] : memref<1xi32>\n"     \
  "memref.store %y, %Y[%c0] : memref<1xi32>\n"
static const char source[] =
    "func.func @f" PARAMETERS GATHER "return }\n"
    "func.func @once" PARAMETERS "tk.once {\n" GATHER "tk.call \"listen\"() : () -> () }\n"
    "return }";

#define FAULT "an earlier call of f failed: the load at kernels.mlir:5 went out of bounds*"

static bytes code;
static tk_module *module;
static DLTensor *good, *bad, *out;

static void prepare(void) {
  start(NULL);
  code = compile(source, "tkm", TARGETS(EITHER("cuda:sm_80", "rocm:gfx942")));
  module = load(code);
  good = ramp(1, 0);
  bad = ramp(1, 0);
  out = ramp(1, 0);
  EXPECT_OK(tk_tensor_copy(bad, &HOST(&(int32_t){1}, I32, 1)));
}

static tk_status call_on(void *stream, const DLTensor *n) {
  EXPECT_OK(tk_stream_use(gpu, stream));
  return CALL(function_of(module, "f"), T(n), T(out));
}

static void *new_stream(void) { return controls->create_stream(0, false); }

TEST(the_call_does_not_wait_and_looking_is_free) {
  prepare();
  double_state before = controls->state();
  EXPECT_OK(tk_device_wait(gpu));
  size_t calls_of_a_wait = controls->state().calls - before.calls;
  before = controls->state();
  EXPECT_OK(call_on(NULL, bad));
  assert_int_equal(controls->state().waits, before.waits);
  EXPECT_INVALID(tk_device_wait(gpu), FAULT);

  before = controls->state();
  EXPECT_OK(call_on(NULL, good));
  EXPECT_OK(tk_device_wait(gpu));
  assert_int_equal(controls->state().calls - before.calls, EITHER(3, 2) + calls_of_a_wait);
}

TEST(it_belongs_to_its_stream) {
  prepare();
  void *first = new_stream(), *second = new_stream();
  EXPECT_OK(call_on(first, bad));
  EXPECT_OK(tk_device_finish(gpu));
  EXPECT_OK(call_on(second, good));
  expect_ramp(good, 0);
  EXPECT_OK(tk_stream_wait(gpu, NULL));
  EXPECT_INVALID(tk_stream_wait(gpu, first), FAULT);
  EXPECT_OK(tk_device_wait(gpu));
}

TEST(a_stream_that_follows_it_hears_too) {
  prepare();
  void *first = new_stream(), *second = new_stream();
  EXPECT_OK(call_on(first, bad));
  EXPECT_OK(tk_stream_order(gpu, first, second));
  EXPECT_INVALID(tk_stream_wait(gpu, second), FAULT);
  EXPECT_OK(tk_stream_wait(gpu, first));
  EXPECT_OK(call_on(first, bad));
  EXPECT_OK(tk_device_finish(gpu));
  EXPECT_OK(tk_stream_wait(gpu, second));
}

TEST(a_later_call_is_refused_if_it_has_landed) {
  prepare();
  EXPECT_OK(call_on(NULL, bad));
  EXPECT_OK(tk_device_finish(gpu));
  DLTensor *x = good, *y = out;
  EXPECT_INVALID(CALL(kernel("add"), T(x), T(x), T(y)), "calling add: " FAULT);
  assert_int_equal(controls->state().queued, 0);
  EXPECT_OK(call_on(NULL, good));
  EXPECT_OK(tk_device_wait(gpu));
}

TEST(each_replay_of_a_graph_reports_it_on_any_stream) {
  prepare();
  void *captured = new_stream(), *other = new_stream();
  controls->begin_capture(captured);
  EXPECT_OK(call_on(captured, bad));
  double_graph *graph = controls->end_capture(captured);
  REQUIRE(graph);
  EXPECT_OK(tk_device_wait(gpu));
  for (int n = 0; n < 2; n++) {
    controls->replay(graph, other);
    EXPECT_INVALID(tk_stream_wait(gpu, other), FAULT);
  }
  EXPECT_OK(tk_device_wait(gpu));
}

TEST(a_capture_leaves_it_for_later) {
  prepare();
  void *stream = new_stream();
  EXPECT_OK(call_on(stream, bad));
  EXPECT_OK(tk_device_finish(gpu));
  controls->begin_capture(stream);
  EXPECT_OK(call_on(stream, good));
  REQUIRE(controls->end_capture(stream));
  EXPECT_INVALID(call_on(stream, good), "calling f: " FAULT);
}

TEST(it_outlives_its_stream_and_its_module) {
  void *stream;
  prepare();
  EXPECT_OK(tk_stream_create(gpu, &stream));
  EXPECT_OK(call_on(stream, bad));
  tk_stream_destroy(gpu, stream);
  EXPECT_INVALID(tk_stream_wait(gpu, NULL), FAULT);
  EXPECT_OK(call_on(NULL, bad));
  tk_module_destroy(module);
  EXPECT_INVALID(tk_stream_wait(gpu, NULL), FAULT);
  EXPECT_OK(tk_device_wait(gpu));
}

TEST(it_outlives_a_module_that_could_not_wait) {
  prepare();
  void *stream = new_stream();
  EXPECT_OK(call_on(NULL, bad));
  controls->begin_capture(stream);
  tk_module_destroy(module);
  controls->end_capture(stream);
  EXPECT_INVALID(tk_device_wait(gpu),
                 "an earlier call failed a check, and its module has since been destroyed");
  EXPECT_OK(tk_device_wait(gpu));
}

// Three modules fill more than a page of words, and the last streams share one.
TEST(one_wait_reports_all_however_many_streams_there_are) {
  void *streams[150];
  prepare();
  for (size_t s = 0; s < LENGTH(streams); s++) streams[s] = new_stream();
  for (int m = 0; m < 3; m++) {
    module = load(code);
    for (size_t s = 0; s < LENGTH(streams); s++)
      EXPECT_OK(call_on(streams[s], s == (size_t)m * 70 ? bad : good));
  }
  EXPECT_INVALID(tk_device_wait(gpu), FAULT "; " FAULT "; " FAULT);
  EXPECT_OK(tk_device_wait(gpu));
}

// It plays another thread, whose wait on the stream is the one to hear.
static tk_status listen(void *heard, tk_invocation *invocation) {
  tk_status status = tk_stream_wait(invocation->device, NULL);
  *(int *)heard += status != TK_OK;
  tk_status_free(status);
  return TK_OK;
}

TEST(a_once_is_not_done_though_another_wait_took_its_fault) {
  int heard = 0;
  prepare();
  EXPECT_OK(tk_callback_set("listen", &(tk_callback){listen, &heard, .only_queues = true}));
  for (int n = 1; n <= 2; n++) {
    EXPECT_INVALID(CALL(function_of(module, "once"), T(bad), T(out)),
                   "calling once: this or an earlier call of once failed: the load at *");
    assert_int_equal(heard, n);
  }
  EXPECT_OK(CALL(function_of(module, "once"), T(good), T(out)));
  EXPECT_OK(CALL(function_of(module, "once"), T(bad), T(out)));
  EXPECT_OK(tk_device_wait(gpu));
}

static int call_in_child(void) {
  EXPECT_FAILURE(call_on(NULL, good), TK_UNAVAILABLE, "* before this process was forked, *");
  tk_module_destroy(module);
  return 0;
}

TEST(a_forked_child_does_not_look) {
  prepare();
  EXPECT_OK(call_on(NULL, bad));
  assert_int_equal(run_aborting(call_in_child), 0);
  EXPECT_INVALID(tk_device_wait(gpu), FAULT);
}

int main(void) {
  static const vendor_case cases[] = {
      BOTH(the_call_does_not_wait_and_looking_is_free),
      BOTH(it_belongs_to_its_stream),
      BOTH(a_stream_that_follows_it_hears_too),
      BOTH(a_later_call_is_refused_if_it_has_landed),
      BOTH(each_replay_of_a_graph_reports_it_on_any_stream),
      BOTH(a_capture_leaves_it_for_later),
      BOTH(it_outlives_its_stream_and_its_module),
      BOTH(it_outlives_a_module_that_could_not_wait),
      BOTH(one_wait_reports_all_however_many_streams_there_are),
      BOTH(a_once_is_not_done_though_another_wait_took_its_fault),
      BOTH(a_forked_child_does_not_look),
  };
  return run_vendor_cases(cases, LENGTH(cases));
}
