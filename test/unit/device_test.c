// Tensors, copies and launches, on each device.
#include "test/unit/support/check.h"
#include <pthread.h>
#include <string.h>

enum { LONGEST = 4500007, THREADS = 4 };  // over 16 MiB, and over 65,535 blocks of 64

static int32_t counting[LONGEST], seen[LONGEST];

// Element i is i.
static DLTensor *ramp(int64_t length) {
  for (int32_t i = 0; i < length; i++) counting[i] = i;
  return keep_vector(device_name, (DLDataType)I32, length, counting);
}

static DLTensor view(const DLTensor *tensor, uint64_t first, int64_t *length) {
  DLTensor part = *tensor;
  part.byte_offset = first * sizeof(int32_t);
  part.shape = length;
  return part;
}

static void expect_multiples(const DLTensor *tensor, int32_t factor) {
  read_vector(tensor, seen);
  for (int32_t i = 0; i < tensor->shape[0]; i++)
    if (seen[i] != factor * i) fail_msg("element %d is %d", i, seen[i]);
}

static tk_device *device(void) {
  tk_device *opened;
  EXPECT_OK(tk_device_open(device_name, &opened));
  return opened;
}

TEST(any_size_runs) {
  static const int64_t lengths[] = {0, 1, 1027, LONGEST};
  const tk_function *add = keep_function(&add_function, device_name);
  for (size_t n = 0; n < LENGTH(lengths); n++) {
    DLTensor *a = ramp(lengths[n]), *c = ramp(lengths[n]);
    assert_int_equal(a->data == NULL, lengths[n] == 0);
    EXPECT_OK(CALL(add, T(a), T(a), T(c)));
    EXPECT_OK(CALL(add, T(a), T(c), T(c)));
    expect_multiples(c, 3);
  }
  EXPECT_OK(tk_device_wait(device()));
}

TEST(views_may_start_anywhere_and_run_backwards) {
  int64_t length = 5, stride = -3;
  DLTensor *all = ramp(200);
  DLTensor a = view(all, 141, &length), b = view(all, 1, &length), c = view(all, 67, &length);
  a.strides = &stride;
  EXPECT_OK(CALL(keep_function(&add_function, device_name), T(&a), T(&b), T(&c)));
  read_vector(all, seen);
  for (int i = 0; i < 200; i++)
    assert_int_equal(seen[i], i >= 67 && i < 72 ? 142 - 2 * (i - 67) : i);
}

TEST(overlapping_views_are_refused) {
  int64_t length = 5;
  DLTensor *all = ramp(9), a = view(all, 0, &length), c = view(all, 4, &length);
  EXPECT_INVALID(CALL(keep_function(&add_function, device_name), T(&a), T(&c), T(&c)),
                 "calling add: argument 2 (C): it is written, but overlaps argument 0 (A)");
  expect_multiples(all, 1);
}

TEST(each_block_of_a_grid_runs_once) {
  static const function_spec spec = {.name = "visit",
                                     .parameters = {{"V", I32, "x*y*z", .is_written = true},
                                                    {"x", I64, .size = 'x'},
                                                    {"y", I64, .size = 'y'},
                                                    {"z", I64, .size = 'z'}},
                                     .steps = {OP(SCALAR, 1, 1, 0, 0), OP(SCALAR, 2, 2, 0, 0),
                                               OP(SCALAR, 3, 3, 0, 0), SET(4, 3),
                                               LAUNCH(VISIT, 1, 2, 3, 4, 0, 1, 2, 3)}};
  static const int64_t grids[][3] = {{3, 5, 7}, {1, 70001, 1}, {2, 1, 66001}};
  const tk_function *visit = keep_function(&spec, device_name);
  for (size_t n = 0; n < LENGTH(grids); n++) {
    DLTensor *visits = ramp(grids[n][0] * grids[n][1] * grids[n][2]);
    EXPECT_OK(CALL(visit, T(visits), N(grids[n][0]), N(grids[n][1]), N(grids[n][2])));
    read_vector(visits, seen);
    for (int i = 0; i < visits->shape[0]; i++) assert_int_equal(seen[i], i + 1);
  }
}

static const tk_function *add_twice(void) {
  function_spec spec = add_twice_function();
  return keep_function(&spec, device_name);
}

TEST(temporaries_grow_while_work_is_queued) {
  static const int64_t lengths[] = {0, 10, 100000, 1000, 300000};
  const tk_function *function = add_twice();
  DLTensor *inputs[LENGTH(lengths)], *outputs[LENGTH(lengths)];
  for (size_t n = 0; n < LENGTH(lengths); n++) {
    inputs[n] = ramp(lengths[n]);
    outputs[n] = ramp(lengths[n]);
  }
  for (size_t n = 0; n < LENGTH(lengths); n++)
    EXPECT_OK(CALL(function, T(inputs[n]), T(inputs[n]), T(outputs[n])));
  for (size_t n = 0; n < LENGTH(lengths); n++) expect_multiples(outputs[n], 3);
}

enum { REPEATS = 30 };

typedef struct {
  const tk_function *function;
  DLTensor *input, *output;
} caller;

static void *call_repeatedly(void *context) {
  const caller *c = context;
  tk_status status = TK_OK;
  for (int n = 0; n < REPEATS && !status; n++)
    status = CALL(c->function, T(c->input), T(c->input), T(c->output));
  return status;
}

// They also race to load the image.
TEST(threads_call_at_once) {
  const tk_function *function = add_twice();
  caller callers[THREADS];
  pthread_t threads[THREADS];
  void *results[THREADS];
  for (int t = 0; t < THREADS; t++)
    callers[t] = (caller){function, ramp(60000 + t), ramp(60000 + t)};
  for (int t = 0; t < THREADS; t++)
    assert_int_equal(pthread_create(&threads[t], NULL, call_repeatedly, &callers[t]), 0);
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], &results[t]);
  for (int t = 0; t < THREADS; t++) {
    EXPECT_OK(results[t]);
    expect_multiples(callers[t].output, 1 + 2 * REPEATS);
  }
}

TEST(copies_within_a_device_may_overlap) {
  int64_t length = 3;
  DLTensor *all = ramp(8);
  DLTensor first = view(all, 0, &length), second = view(all, 1, &length);
  DLTensor last = view(all, 5, &length);
  EXPECT_OK(tk_tensor_copy(&second, &first));
  EXPECT_OK(tk_tensor_copy(&last, &second));
  read_vector(all, seen);
  assert_memory_equal(seen, ((int32_t[]){0, 0, 1, 2, 4, 0, 1, 2}), 8 * sizeof *seen);
}

TEST(copies_move_single_bytes) {
  char text[6] = "";
  DLTensor *all = keep_vector(device_name, (DLDataType)I8, 5, "hello"), middle = *all;
  middle.byte_offset = 1;
  middle.shape = LIST(3);
  EXPECT_OK(tk_tensor_copy(&middle, &HOST("ipp", I8, 3)));
  read_vector(all, text);
  assert_string_equal(text, "hippo");
}

TEST(unlike_tensors_are_not_copied) {
  DLTensor *to = ramp(4), strided = HOST(seen, I32, 4);
  strided.strides = LIST(2);
  EXPECT_INVALID(tk_tensor_copy(to, &HOST(seen, F32, 4)),
                 "copying a tensor: the destination holds i32, but the source f32");
  EXPECT_INVALID(tk_tensor_copy(to, &HOST(seen, I32, 2, 2)),
                 "copying a tensor: the destination has rank 1, but the source 2");
  EXPECT_INVALID(tk_tensor_copy(to, &HOST(seen, I32, 5)),
                 "copying a tensor: extent 0 is 4 in the destination, but 5 in the source");
  EXPECT_INVALID(tk_tensor_copy(to, &strided), "copying a tensor: the source: expected a row-major "
                                               "tensor, but stride 0 is 2 and not 1");
  EXPECT_INVALID(
      tk_tensor_copy(&HOST(NULL, I32, 4), to),
      "copying a tensor: the destination: the tensor is not empty, but its data is NULL");
  EXPECT_INVALID(tk_tensor_copy(to, NULL), "copying a tensor: got a NULL pointer");
  expect_multiples(to, 1);
}

TEST(tensors_are_row_major) {
  DLTensor *tensor;
  EXPECT_OK(tk_tensor_create(device(), (DLDataType)F16, 3, LIST(2, 3, 4), &tensor));
  assert_memory_equal(tensor->strides, LIST(12, 4, 1), 3 * sizeof(int64_t));
  assert_int_equal(tensor->device.device_type, tk_device_id(device()).device_type);
  tk_tensor_destroy(tensor);
  EXPECT_OK(tk_tensor_create(device(), (DLDataType)F16, 0, NULL, &tensor));
  assert_non_null(tensor->data);
  tk_tensor_destroy(tensor);
}

TEST(impossible_tensors_are_refused) {
  DLTensor *tensor;
  const DLDataType word = I32, crumb = {kDLInt, 2, 1};
  EXPECT_INVALID(tk_tensor_create(device(), word, 2, LIST(0, -1), &tensor),
                 "creating a tensor: extent 1 is negative: -1");
  EXPECT_INVALID(tk_tensor_create(device(), word, 2, LIST(INT32_MAX, INT32_MAX), &tensor),
                 "creating a tensor: its size in bytes overflows 64 bits");
  EXPECT_INVALID(tk_tensor_create(device(), word, -1, NULL, &tensor),
                 "creating a tensor: the rank is -1");
  EXPECT_INVALID(tk_tensor_create(device(), word, 1, NULL, &tensor),
                 "creating a tensor: the shape is NULL");
  EXPECT_INVALID(tk_tensor_create(device(), crumb, 0, NULL, &tensor),
                 "creating a tensor: an element of i2 is not made of whole bytes");
}

TEST(a_kernel_must_be_in_its_image) {
  tk_module_header *header = build_function(&store_function, device_name);
  *(char *)records(kernel_record(STORE)->name) = 'x';
  DLTensor *out = keep_vector(device_name, (DLDataType)I64, 1, NULL);
  EXPECT_FAILURE(CALL(keep_built(header), T(out), N(1)), TK_INVALID_MODULE,
                 "calling store: loading the code for *: it has no kernel 'xtore'");
}

TEST(the_tensors_choose_the_image) {
  module_spec spec = {.functions = {&store_function},
                      .images = {{.target = "cuda"},
                                 {.target = "vulkan"},
                                 {.target = "opencl"},
                                 {"cpu", .is_biased = true}}};
  DLTensor *out = keep_vector(device_name, (DLDataType)I64, 1, NULL);
  EXPECT_OK(CALL(keep_built(build_module(&spec)), T(out), N(1)));
  assert_int_equal(read_word(out), out->device.device_type == kDLCPU ? 1001 : 1);
}

static int run_cases(void) {
  const struct CMUnitTest tests[] = {
      CASE(any_size_runs),
      CASE(views_may_start_anywhere_and_run_backwards),
      CASE(overlapping_views_are_refused),
      CASE(each_block_of_a_grid_runs_once),
      CASE(temporaries_grow_while_work_is_queued),
      CASE(threads_call_at_once),
      CASE(copies_within_a_device_may_overlap),
      CASE(copies_move_single_bytes),
      CASE(unlike_tensors_are_not_copied),
      CASE(tensors_are_row_major),
      CASE(impossible_tensors_are_refused),
      CASE(a_kernel_must_be_in_its_image),
      CASE(the_tensors_choose_the_image),
  };
  return cmocka_run_group_tests_name(device_name, tests, NULL, NULL);
}

int main(void) { return run_on_each_device(run_cases); }
