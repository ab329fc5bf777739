// Streams, the pool of temporaries across them, and graph capture.
#include "test/doubles/suites/support.h"
#include <pthread.h>

enum { SIZE = 100, THREADS = 4 };

static void *use_new_stream(void) {
  void *stream;
  EXPECT_OK(tk_stream_create(gpu, &stream));
  EXPECT_OK(tk_stream_use(gpu, stream));
  return stream;
}

static void twice_on(void *stream, const DLTensor *x, const DLTensor *y) {
  EXPECT_OK(tk_stream_use(gpu, stream));
  EXPECT_OK(CALL(kernel("twice"), T(x), T(y)));
}

static void finish_all(void) {
  EXPECT_OK(tk_device_wait(gpu));
  EXPECT_OK(tk_stream_use(gpu, NULL));
}

TEST(calls_and_copies_take_the_current_stream_without_waiting) {
  int32_t values[3] = {0, 5, 10}, results[3] = {0};
  start(NULL);
  DLTensor *x = ramp(3, 0), *y = ramp(3, 0), *z = ramp(3, 0);
  void *stream = controls->create_stream(0, false);
  size_t waits = controls->state().waits;
  EXPECT_OK(tk_stream_use(gpu, stream));
  EXPECT_OK(tk_tensor_copy_async(x, &HOST(values, I32, 3)));
  EXPECT_OK(CALL(kernel("twice"), T(x), T(y)));
  EXPECT_OK(tk_tensor_copy(z, y));
  EXPECT_OK(tk_tensor_copy_async(&HOST(results, I32, 3), z));
  assert_int_equal(controls->state().waits, waits);
  EXPECT_OK(tk_stream_wait(gpu, NULL));
  assert_int_equal(controls->state().queued, 5);
  EXPECT_OK(tk_stream_wait(gpu, stream));
  assert_memory_equal(results, ((int32_t[]){0, 10, 20}), sizeof results);
}

TEST(a_plain_copy_is_done_with_host_memory_on_return) {
  int32_t values[2] = {0, 3};
  start(NULL);
  use_new_stream();
  DLTensor *x = ramp(2, 0);
  EXPECT_OK(tk_tensor_copy(x, &HOST(values, I32, 2)));
  values[1] = 99;
  expect_ramp(x, 3);
}

static void *current_stream(void *device) { return tk_stream_current(device); }

TEST(the_current_stream_belongs_to_a_thread_and_a_device) {
  pthread_t thread;
  void *seen;
  start(NULL);
  void *stream = use_new_stream();
  assert_ptr_equal(tk_stream_current(gpu), stream);
  assert_null(tk_stream_current(open_numbered(1)));
  assert_int_equal(pthread_create(&thread, NULL, current_stream, gpu), 0);
  pthread_join(thread, &seen);
  assert_null(seen);
}

TEST(one_stream_can_follow_another) {
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0), *z = ramp(SIZE, 0);
  void *first = use_new_stream(), *second = use_new_stream();
  twice_on(first, x, y);
  twice_on(second, y, z);
  expect_ramp(z, 0);
  EXPECT_OK(tk_stream_order(gpu, first, second));
  assert_int_equal(controls->state().queued, 2);
  twice_on(second, y, z);
  expect_ramp(z, 4);
  assert_int_equal(controls->state().events, 0);
}

TEST(a_stream_of_another_device_is_refused) {
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
  EXPECT_OK(tk_stream_use(gpu, controls->create_stream(1, false)));
  EXPECT_INVALID(CALL(kernel("add"), T(x), T(x), T(y)),
                 "calling add: kernel *: is the stream one of this device's, and still there?");
}

TEST(destroying_waits_and_leaves_nothing) {
  start(NULL);
  tk_module *module = load(kernels);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0), *z = ramp(SIZE, 0);
  void *stream = use_new_stream();
  EXPECT_OK(CALL(function_of(module, "twice"), T(x), T(y)));
  tk_stream_destroy(gpu, stream);
  assert_null(tk_stream_current(gpu));
  assert_int_equal(controls->state().allocations, 3);
  EXPECT_OK(CALL(function_of(module, "twice"), T(y), T(z)));
  tk_module_destroy(module);
  tk_tensor_destroy(x);
  tk_tensor_destroy(y);
  expect_ramp(z, 4);
  tk_tensor_destroy(z);
  tk_device_trim(gpu);
  double_state left = controls->state();
  assert_int_equal(left.allocations + left.modules + left.streams + left.events, 0);
}

// --- Temporaries ---------------------------------------------------------------------------------

TEST(a_warm_call_only_launches) {
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
  void *streams[] = {NULL, use_new_stream()};
  for (int s = 0; s < 2; s++) twice_on(streams[s], x, y);
  double_state warm = controls->state();
  EXPECT_OK(CALL(kernel("add"), T(x), T(x), T(y)));
  assert_int_equal(controls->state().calls - warm.calls, EITHER(3, 2));
  for (int s = 0; s < 6; s++) twice_on(streams[s % 2], x, y);
  assert_int_equal(controls->state().allocations_made, warm.allocations_made);
  assert_int_equal(controls->state().waits, warm.waits);
}

TEST(streams_do_not_share_a_temporary) {
  start(NULL);
  DLTensor *a = ramp(SIZE, 1), *b = ramp(SIZE, 3), *y = ramp(SIZE, 0), *z = ramp(SIZE, 0);
  twice_on(use_new_stream(), a, y);
  twice_on(use_new_stream(), b, z);
  finish_all();
  expect_ramp(y, 2);
  expect_ramp(z, 6);
}

static void use_a_handle_again(bool has_call_between) {
  start(NULL);
  DLTensor *a = ramp(SIZE, 1), *b = ramp(SIZE, 3), *y = ramp(SIZE, 0), *z = ramp(SIZE, 0);
  void *stream = controls->create_stream(0, false);
  twice_on(stream, a, y);
  controls->destroy_stream(stream);
  assert_ptr_equal(controls->create_stream(0, false), stream);
  if (has_call_between) EXPECT_OK(tk_tensor_copy(z, b));
  twice_on(stream, b, z);
  finish_all();
  expect_ramp(y, 2);
  expect_ramp(z, 6);
}

TEST(a_handle_that_is_used_again_is_another_stream) { use_a_handle_again(false); }

TEST(a_handle_is_another_stream_to_an_old_library_too) {
  load_double("old");
  use_a_handle_again(false);
  use_a_handle_again(true);
}

// The temporary is replaced by a larger one, then the pool is trimmed, then an input is destroyed.
static void free_under_work(void *stream) {
  DLTensor *small = ramp(3, 1), *x = ramp(SIZE, 1), *y = ramp(SIZE, 0), *z = ramp(SIZE, 0);
  DLTensor *out = ramp(3, 0);
  twice_on(stream, small, out);
  twice_on(stream, x, y);
  tk_device_trim(gpu);
  twice_on(stream, y, z);
  EXPECT_OK(tk_stream_use(gpu, NULL));
  tk_tensor_destroy(y);
  finish_all();
  expect_ramp(out, 2);
  expect_ramp(z, 4);
}

TEST(memory_is_freed_only_after_the_work_that_uses_it) {
  void *own;
  start(NULL);
  EXPECT_OK(tk_stream_create(gpu, &own));
  void *streams[] = {NULL, own, controls->create_stream(0, false), (void *)2};
  for (size_t s = 0; s < LENGTH(streams); s++) free_under_work(streams[s]);

  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
  twice_on(streams[2], x, y);
  EXPECT_OK(tk_stream_use(gpu, NULL));
  controls->destroy_stream(streams[2]);
  tk_device_trim(gpu);
  finish_all();
  expect_ramp(y, 2);
  assert_int_equal(controls->state().events, 0);
}

TEST(abandoned_streams_do_not_keep_events_for_ever) {
  start(NULL);
  DLTensor *x = ramp(1, 1), *y = ramp(1, 0);
  for (int n = 0; n < 300; n++) {
    EXPECT_OK(tk_stream_use(gpu, controls->create_stream(0, false)));
    EXPECT_OK(tk_tensor_copy(y, x));
  }
  assert_int_equal(controls->state().events, 256);
}

TEST(abandoned_streams_do_not_keep_memory_for_ever) {
  start(NULL);
  DLTensor *x = ramp(1, 1), *y = ramp(1, 0);
  for (int n = 0; n < 200; n++) twice_on(controls->create_stream(0, false), x, y);
  assert_int_equal(controls->state().allocations, 2 + 129);
}

typedef struct {
  const tk_function *function;
  void *stream;
  DLTensor *x, *y;
} caller;

static void *call_repeatedly(void *context) {
  const caller *c = context;
  tk_status status = tk_stream_use(gpu, c->stream);
  for (int n = 0; n < 20 && !status; n++) status = CALL(c->function, T(c->x), T(c->y));
  return status;
}

static void join(pthread_t thread) {
  void *status;
  pthread_join(thread, &status);
  EXPECT_OK(status);
}

// Threads that run one after another get the same pthread_t, and leave their work queued.
static void call_from_threads(void *stream, bool at_once) {
  caller callers[THREADS];
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++)
    callers[t] = (caller){kernel("twice"), stream, ramp(SIZE, t + 1), ramp(SIZE, 0)};
  for (int t = 0; t < THREADS; t++) {
    assert_int_equal(pthread_create(&threads[t], NULL, call_repeatedly, &callers[t]), 0);
    if (!at_once) join(threads[t]);
  }
  for (int t = 0; at_once && t < THREADS; t++) join(threads[t]);
  finish_all();
  for (int t = 0; t < THREADS; t++) expect_ramp(callers[t].y, 2 * (t + 1));
}

TEST(threads_may_share_a_stream_or_have_one_each) {
  void *per_thread = (void *)2;  // cudaStreamPerThread, hipStreamPerThread
  start(NULL);
  call_from_threads(NULL, true);
  call_from_threads(controls->create_stream(0, true), true);
  call_from_threads(per_thread, true);
  call_from_threads(per_thread, false);
}

TEST(calls_that_use_state_keep_their_order_across_streams) {
  static const char source[] = "memref.global \"private\" @count : memref<i32> = dense<0>\n"
                               "func.func @f(%Y: memref<1xi32>) {\n"
                               "  %count = memref.get_global @count : memref<i32>\n"
                               "  %one = arith.constant 1 : i32\n"
                               "  tk.for %i in 1 parallel {\n"
                               "    %old = memref.load %count[] : memref<i32>\n"
                               "    %new = arith.addi %old, %one : i32\n"
                               "    memref.store %new, %Y[%i] : memref<1xi32>\n"
                               "    memref.store %new, %count[] : memref<i32>\n"
                               "  }\n"
                               "  return\n"
                               "}";
  start(NULL);
  tk_module *module = load(compile(source, "tkm", TARGETS(tk_device_target(gpu))));
  void *foreign = controls->create_stream(0, false), *own = use_new_stream();
  void *streams[] = {NULL, own, foreign, foreign, own, (void *)2, own, NULL};
  DLTensor *counts[LENGTH(streams)];
  for (size_t s = 0; s < LENGTH(streams); s++) counts[s] = ramp(1, 0);
  for (size_t s = 0; s < LENGTH(streams); s++) {
    EXPECT_OK(tk_stream_use(gpu, streams[s]));
    EXPECT_OK(CALL(function_of(module, "f"), T(counts[s])));
    if (streams[s] != foreign) continue;
    controls->destroy_stream(foreign);
    assert_ptr_equal(controls->create_stream(0, false), foreign);
  }
  finish_all();
  for (size_t s = 0; s < LENGTH(streams); s++) {
    int32_t count;
    read_vector(counts[s], &count);
    assert_int_equal(count, s + 1);
  }

  EXPECT_OK(tk_stream_use(gpu, own));
  EXPECT_OK(CALL(function_of(module, "f"), T(counts[0])));
  controls->begin_capture(own);
  EXPECT_OK(tk_stream_use(gpu, foreign));
  EXPECT_INVALID(
      CALL(function_of(module, "f"), T(counts[0])),
      "calling f: the module's state was last used on a stream that is now being captured");
  REQUIRE(controls->end_capture(own));
  tk_module_destroy(module);
}

// --- Graphs --------------------------------------------------------------------------------------

static double_graph *capture_twice(void *stream, const DLTensor *x, const DLTensor *y) {
  controls->begin_capture(stream);
  twice_on(stream, x, y);
  twice_on(stream, x, y);
  double_graph *graph = controls->end_capture(stream);
  REQUIRE(graph);
  assert_true(controls->thread_is_untouched());
  return graph;
}

TEST(a_graph_may_run_beside_the_calls_that_warmed_its_stream) {
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0), *w = ramp(SIZE, 3), *z = ramp(SIZE, 0);
  void *stream = use_new_stream();
  twice_on(stream, w, z);
  size_t made = controls->state().allocations_made;
  double_graph *graph = capture_twice(stream, x, y);
  assert_int_equal(controls->state().allocations_made, made + 1);
  controls->replay(graph, controls->create_stream(0, false));
  finish_all();
  expect_ramp(y, 2);
  expect_ramp(z, 6);
}

TEST(a_cold_call_is_captured_and_its_graph_keeps_the_temporary) {
  setenv("TK_DOUBLE_HIP_VERSION", "6030", true);
  start(NULL);
  DLTensor *x[3], *y[3];
  for (int n = 0; n < 3; n++) {
    x[n] = ramp(SIZE, n + 1);
    y[n] = ramp(SIZE, 0);
  }
  void *stream = use_new_stream();
  double_graph *graphs[] = {capture_twice(stream, x[0], y[0]), capture_twice(stream, x[1], y[1])};
  assert_int_equal(controls->state().allocations, 6 + 2);
  twice_on(stream, x[2], y[2]);
  for (int n = 0; n < 2; n++) controls->replay(graphs[n], controls->create_stream(0, false));
  finish_all();
  for (int n = 0; n < 3; n++) expect_ramp(y[n], 2 * (n + 1));

  tk_stream_destroy(gpu, stream);
  assert_int_equal(controls->state().allocations, 6 + 2);
  for (int n = 0; n < 2; n++) {
    controls->replay(graphs[n], controls->create_stream(0, false));
    controls->destroy_graph(graphs[n]);
  }
  tk_device_trim(gpu);
  assert_int_equal(controls->state().allocations, 6 + 2);
  finish_all();
  tk_device_trim(gpu);
  assert_int_equal(controls->state().allocations, 6);
}

TEST(a_graph_that_is_gone_leaves_its_temporary_to_the_next) {
  setenv("TK_DOUBLE_HIP_VERSION", "6030", true);
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
  void *stream = use_new_stream();
  for (int n = 0; n < 5; n++) controls->destroy_graph(capture_twice(stream, x, y));
  double_graph *last = capture_twice(stream, x, y);
  tk_device_trim(gpu);
  assert_int_equal(controls->state().allocations_made, 2 + 1);
  controls->replay(last, stream);
  expect_ramp(y, 2);
}

TEST(a_graph_keeps_its_temporary_where_nothing_tells_of_its_end) {
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
  void *stream = use_new_stream();
  double_graph *graph = capture_twice(stream, x, y);
  tk_device_trim(gpu);
  assert_int_equal(controls->state().allocations, 2 + 1);
  controls->replay(graph, stream);
  expect_ramp(y, 2);
}

TEST(a_tensor_that_is_destroyed_during_a_capture_is_freed_after_its_work) {
  start(NULL);
  void *streams[] = {use_new_stream(), controls->create_stream(0, true)};
  for (int s = 0; s < 2; s++) {
    EXPECT_OK(tk_stream_use(gpu, s == 0 ? streams[0] : NULL));
    DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
    EXPECT_OK(CALL(kernel("add"), T(x), T(x), T(y)));
    controls->begin_capture(streams[s]);
    tk_tensor_destroy(x);
    REQUIRE(controls->end_capture(streams[s]));
    finish_all();
    assert_int_equal(controls->state().allocations, s + 1);
    expect_ramp(y, 2);
  }
}

TEST(a_once_is_refused_and_the_capture_goes_on) {
  static const char source[] = "func.func @f(%A: memref<i32>, %v: i32) {\n"
                               "  tk.once { memref.store %v, %A[] : memref<i32> }\n"
                               "  return\n"
                               "}";
  start(NULL);
  tk_module *module = load(compile(source, "tkm", TARGETS(tk_device_target(gpu))));
  DLTensor scalar = *ramp(1, 0);
  scalar.ndim = 0;
  void *stream = use_new_stream();
  controls->begin_capture(stream);
  EXPECT_INVALID(
      CALL(function_of(module, "f"), T(&scalar), N(1)),
      "calling f: a tk.once cannot be captured into a graph; call the function once before");
  REQUIRE(controls->end_capture(stream));
  EXPECT_OK(CALL(function_of(module, "f"), T(&scalar), N(1)));
  controls->begin_capture(stream);
  EXPECT_OK(CALL(function_of(module, "f"), T(&scalar), N(1)));
  REQUIRE(controls->end_capture(stream));
  tk_module_destroy(module);
}

TEST(a_cold_capture_holds_a_setup_of_its_own) {
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0), *z = ramp(SIZE, 0);
  void *stream = use_new_stream();
  controls->begin_capture(stream);
  EXPECT_OK(CALL(kernel("prepared"), T(x), T(y)));
  double_graph *graph = controls->end_capture(stream);
  REQUIRE(graph);
  EXPECT_OK(CALL(kernel("prepared"), T(x), T(z)));
  expect_ramp(z, 2);
  expect_ramp(y, 0);
  controls->replay(graph, stream);
  expect_ramp(y, 2);
}

TEST(a_capture_survives_growth_and_work_beside_it) {
  start(NULL);
  DLTensor *small = ramp(3, 1), *out = ramp(3, 0), *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
  void *stream = use_new_stream();
  controls->begin_capture(stream);
  twice_on(stream, small, out);
  twice_on(stream, x, y);
  use_new_stream();
  tk_tensor_destroy(ramp(SIZE, 1));
  double_graph *graph = controls->end_capture(stream);
  REQUIRE(graph);
  controls->replay(graph, stream);
  finish_all();
  expect_ramp(out, 2);
  expect_ramp(y, 2);
}

TEST(waiting_during_a_capture_is_explained) {
  start(NULL);
  DLTensor *x = ramp(SIZE, 1), *y = ramp(SIZE, 0);
  void *stream = use_new_stream();
  controls->begin_capture(stream);
  EXPECT_INVALID(tk_stream_wait(gpu, stream),
                 "* (900): this cannot be done while a graph is being captured");
  EXPECT_INVALID(CALL(kernel("twice"), T(x), T(y)),
                 "*: an earlier error has spoilt the stream's capture; end it first");
  assert_null(controls->end_capture(stream));
  twice_on(stream, x, y);
  expect_ramp(y, 2);
}

int main(void) {
  static const vendor_case cases[] = {
      BOTH(calls_and_copies_take_the_current_stream_without_waiting),
      BOTH(a_plain_copy_is_done_with_host_memory_on_return),
      BOTH(the_current_stream_belongs_to_a_thread_and_a_device),
      BOTH(one_stream_can_follow_another),
      BOTH(a_stream_of_another_device_is_refused),
      BOTH(destroying_waits_and_leaves_nothing),
      BOTH(a_warm_call_only_launches),
      BOTH(streams_do_not_share_a_temporary),
      BOTH(a_handle_that_is_used_again_is_another_stream),
      BOTH(a_handle_is_another_stream_to_an_old_library_too),
      BOTH(memory_is_freed_only_after_the_work_that_uses_it),
      BOTH(abandoned_streams_do_not_keep_events_for_ever),
      BOTH(abandoned_streams_do_not_keep_memory_for_ever),
      BOTH(threads_may_share_a_stream_or_have_one_each),
      BOTH(calls_that_use_state_keep_their_order_across_streams),
      BOTH(a_graph_may_run_beside_the_calls_that_warmed_its_stream),
      BOTH(a_cold_call_is_captured_and_its_graph_keeps_the_temporary),
      BOTH(a_graph_that_is_gone_leaves_its_temporary_to_the_next),
      HIP(a_graph_keeps_its_temporary_where_nothing_tells_of_its_end),
      BOTH(a_tensor_that_is_destroyed_during_a_capture_is_freed_after_its_work),
      BOTH(a_once_is_refused_and_the_capture_goes_on),
      BOTH(a_cold_capture_holds_a_setup_of_its_own),
      BOTH(a_capture_survives_growth_and_work_beside_it),
      BOTH(waiting_during_a_capture_is_explained),
  };
  return run_vendor_cases(cases, LENGTH(cases));
}
