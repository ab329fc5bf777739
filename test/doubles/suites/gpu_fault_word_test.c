// Which wait or call hears that a kernel's check has failed, among streams and graphs.
#include "test/doubles/suites/support.h"

// Its bytecode is edited, so that W is the fault word and the assertion's message is its first.
static const char source[] = "func.func @f(%N: memref<1xi32>, %W: memref<1xi32>, %yes: i1) {\n"
                             "  cf.assert %yes, \"it is wrong\"\n"
                             "  %c0 = arith.constant 0 : index\n"
                             "  %zero = arith.constant 0 : i32\n"
                             "  %n = memref.load %N[%c0] : memref<1xi32>\n"
                             "  %fails = arith.cmpi ne, %n, %zero : i32\n"
                             "  scf.if %fails { memref.store %n, %W[%c0] : memref<1xi32> }\n"
                             "  return\n"
                             "}";
enum { W = 1, WORD = 3 };

#define FAULT "an earlier call of f failed: *it is wrong"

static bytes code;
static tk_module *module;
static DLTensor *good, *bad, *unused;

static void *at(tk_span span) { return (char *)code.data + span.offset; }

static void make_fault_word(void) {
  tk_module_header *header = code.data;
  const tk_image_record *image = at(header->images);
  const tk_kernel_record *records = at(image->kernels);
  tk_program_record *program = at(image->programs);
  program->temporary_count = 1;
  for (tk_instruction *i = at(program->instructions); i->opcode != TK_OP_RETURN; i++) {
    if (i->opcode == TK_OP_REQUIRE) *i = (tk_instruction){TK_OP_FAULTS, WORD, 0, 1, i->immediate};
    if (i->opcode != TK_OP_LAUNCH) continue;
    uint16_t *buffers = (uint16_t *)at(program->operands) + i->immediate + TK_LAUNCH_ARGUMENTS;
    for (int n = 0; n < records[i->a].buffer_count; n++)
      if (buffers[n] == W) buffers[n] = WORD;
  }
  header->checksum = tk_module_checksum(header, header->size);
}

static void prepare(void) {
  start(NULL);
  code = compile(source, "tkm", TARGETS(EITHER("cuda:sm_80", "rocm:gfx942")));
  make_fault_word();
  module = load(code);
  good = ramp(1, 0);
  bad = ramp(1, 0);
  unused = ramp(1, 0);
  EXPECT_OK(tk_tensor_copy(bad, &HOST(&(int32_t){1}, I32, 1)));
}

static tk_status call_on(void *stream, const DLTensor *n) {
  EXPECT_OK(tk_stream_use(gpu, stream));
  return CALL(function_of(module, "f"), T(n), T(unused), N(1));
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
  DLTensor *x = good, *y = unused;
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
      BOTH(a_forked_child_does_not_look),
  };
  return run_vendor_cases(cases, LENGTH(cases));
}
