// The checks of a call's tensors, and the words of each refusal.
#include "test/unit/support/check.h"
#include <string.h>

static int32_t memory[3][64];
static DLTensor a, b, c;
static const tk_function *add;

// Starts from a call of add that is right.
static void reset(void) {
  static int64_t shapes[3];
  DLTensor *tensors[] = {&a, &b, &c};
  memset(memory, 1, sizeof memory);
  for (int n = 0; n < 3; n++) {
    shapes[n] = 8;
    *tensors[n] = (DLTensor){memory[n], {kDLCPU, 0}, 1, I32, &shapes[n], NULL, 0};
  }
  add = keep_function(&add_function, "cpu");
}

static bool is_untouched(void) {
  const unsigned char *bytes = (const unsigned char *)memory;
  return bytes[0] == 1 && memcmp(bytes, bytes + 1, sizeof memory - 1) == 0;
}

#define REFUSED(change, message)                                             \
  do {                                                                       \
    reset();                                                                 \
    (change);                                                                \
    EXPECT_INVALID(CALL(add, T(&a), T(&b), T(&c)), "calling add: " message); \
    assert_true(is_untouched());                                             \
  } while (0)

#define ACCEPTED(change)                       \
  do {                                         \
    reset();                                   \
    (change);                                  \
    EXPECT_OK(CALL(add, T(&a), T(&b), T(&c))); \
    assert_false(is_untouched());              \
  } while (0)

TEST(counts) {
  static const function_spec mixed = {.name = "f",
                                      .parameters = {{"x", F32, .shape = "n,4"},
                                                     {.name = "", .type = F16},
                                                     {"y", I8, .shape = ""}}};
  reset();
  EXPECT_INVALID(CALL(add, T(&a)),
                 "calling add: expected 3 arguments (A: i32[n], B: i32[n], C: i32[n]), but got 1; "
                 "the first one missing is argument 1 (B)");
  EXPECT_INVALID(CALL(keep_function(&mixed, "cpu"), N(0), N(0), N(0), N(0)),
                 "calling f: expected 3 arguments (x: f32[n, 4], f16, y: i8[]), but got 4");
  EXPECT_INVALID(tk_call(NULL, NULL, 0), "the function to call is NULL");
}

TEST(kinds) {
  reset();
  EXPECT_INVALID(CALL(add, T(&a), N(1), T(&c)),
                 "calling add: argument 1 (B): expected a tensor of i32, but got an integer");
  EXPECT_INVALID(CALL(add, tk_arg_float(1), T(&b), T(&c)), "* of i32, but got a float");
  EXPECT_INVALID(CALL(add, T(NULL), T(&b), T(&c)), "* of i32, but got a NULL pointer");
}

TEST(types) {
  REFUSED(b.dtype.code = kDLFloat, "argument 1 (B): expected elements of i32, but got f32");
  REFUSED(b.dtype.bits = 64, "argument 1 (B): expected elements of i32, but got i64");
  REFUSED(b.dtype.lanes = 2, "argument 1 (B): expected elements of i32, but got i32x2");
  ACCEPTED(b.dtype.code = kDLUInt);
}

TEST(shapes) {
  REFUSED(c.ndim = 0, "argument 2 (C): expected rank 1, but got 0");
  REFUSED(c.shape = NULL, "argument 2 (C): the shape is NULL");
  REFUSED(a.shape[0] = -8, "argument 0 (A): extent 0 is negative: -8");
  REFUSED(b.shape[0] = 7,
          "argument 1 (B): expected extent 0 to be n = 8, as in argument 0 (A), but got 7");
}

TEST(sizes) {
  static const function_spec spec = {.name = "f",
                                     .parameters = {{"Y", I8, .shape = "K*n*K/2,3"},
                                                    {"X", I8, .shape = "K"},
                                                    {"n", I64, .size = 'n'},
                                                    {"", I64, .size = 'K'}}};
  const tk_function *f = keep_function(&spec, "cpu");
  DLTensor x = HOST(memory, I8, 3), y = HOST(memory, I8, 22, 3);
  EXPECT_OK(CALL(f, T(&y), T(&x), N(5), N(3)));
  EXPECT_INVALID(CALL(f, T(&y), T(&x), N(4), N(3)),
                 "calling f: argument 0 (Y): expected extent 0 to be K*n*K/2 = 18, where K = 3, as "
                 "in argument 1 (X), and n = 4, as in argument 2 (n), but got 22");
  EXPECT_INVALID(CALL(f, T(&y), T(&x), N(INT64_MAX), N(3)), "*/2, which overflows, where K = 3, *");
  EXPECT_INVALID(CALL(f, T(&y), T(&x), N(5), N(4)),
                 "calling f: argument 3: expected K = 3, as in argument 1 (X), but got 4");
  y.shape[1] = 2;
  EXPECT_INVALID(CALL(f, T(&y), T(&x), N(5), N(3)),
                 "calling f: argument 0 (Y): expected extent 1 to be 3, but got 2");
}

TEST(devices) {
  REFUSED((c.device = (DLDevice){kDLVulkan, 1}),
          "argument 2 (C): expected a tensor on cpu, like argument 0 (A), but got one on vulkan:1");
  ACCEPTED(b.device.device_type = kDLCUDAHost);
}

TEST(addresses) {
  REFUSED(b.data = NULL, "argument 1 (B): the tensor is not empty, but its data is NULL");
  ACCEPTED(b.byte_offset = 2);
  REFUSED(c.byte_offset = 6,
          "argument 2 (C): expected data aligned to 4 bytes, but it is off by 2");
  REFUSED(b.byte_offset = -(uintptr_t)b.data - 4,
          "argument 1 (B): the tensor reaches outside its memory");
}

TEST(strides) {
  int64_t two = 2, zero = 0, huge = INT64_MAX / 8, lowest = INT64_MIN;
  REFUSED(b.strides = &two, "argument 1 (B): expected stride 0 to be 1 (row-major), but got 2");
  REFUSED(a.strides = &huge, "argument 0 (A): its size in bytes overflows 64 bits");
  REFUSED(a.strides = &lowest, "argument 0 (A): its size in bytes overflows 64 bits");
  ACCEPTED(a.strides = &zero);
  ACCEPTED((a.shape[0] = b.shape[0] = c.shape[0] = 1, c.strides = &huge));
}

// Calls a function that gives stride 0 of its first argument.
static tk_status first_stride(parameter_spec parameter, DLTensor tensor, int64_t *strides,
                              int64_t expected) {
  function_spec spec = {
      .name = "f",
      .parameters = {parameter, {"out", I64, "1", .is_written = true}},
      .steps = {SET(1, 1), OP(STRIDE, 2, 0, 0, 0), LAUNCH(STORE, 1, 1, 1, 0, 1, 0, 2)}};
  int64_t word = -99;
  tensor.strides = strides;
  tk_status status = CALL(keep_function(&spec, "cpu"), T(&tensor), T(&HOST(&word, I64, 1)));
  assert_int_equal(word, status ? -99 : expected);
  return status;
}

TEST(static_strides) {
  parameter_spec padded = {"X", I32, "m,n", .strides = {8, 1}};
  EXPECT_OK(first_stride(padded, HOST(memory, I32, 2, 3), LIST(8, 1), 8));
  EXPECT_OK(first_stride(padded, HOST(memory, I32, 1, 3), LIST(1, 1), 8));
  EXPECT_OK(first_stride(padded, HOST(NULL, I32, 2, 0), LIST(5, 5), 8));
  EXPECT_INVALID(first_stride(padded, HOST(memory, I32, 2, 3), NULL, 0),
                 "calling f: argument 0 (X): expected stride 0 to be 8, but got 3");
}

TEST(a_written_tensor_must_not_overlap_itself) {
  parameter_spec any = {"X", I32, "m,n", true, .strides = {TK_STRIDE_ANY, TK_STRIDE_ANY}};
  DLTensor x = HOST(memory[1], I32, 3, 4);
  EXPECT_OK(first_stride(any, x, LIST(1, 3), 1));
  EXPECT_OK(first_stride(any, x, LIST(-4, -1), -4));
  EXPECT_INVALID(first_stride(any, x, LIST(0, 1), 0),
                 "calling f: argument 0 (X): it is written, but stride 0 is 0, so its elements may "
                 "overlap");
  EXPECT_INVALID(first_stride(any, x, LIST(-3, 1), 0), "* stride 0 is -3, so its elements *");
  EXPECT_INVALID(first_stride(any, x, LIST(2, 2), 0), "* stride 0 is 2, so its elements *");
}

TEST(vector_elements) {
  parameter_spec triples = {"X", {kDLInt, 32, 3}, "n", .strides = {TK_STRIDE_ANY}};
  DLTensor lanes = HOST(&memory[0][1], I32, 4), trailing = HOST(memory, I32, 4, 3);
  lanes.dtype.lanes = 3;
  EXPECT_OK(first_stride(triples, lanes, LIST(2), 2));
  EXPECT_OK(first_stride(triples, trailing, LIST(6, 1), 2));
  EXPECT_OK(first_stride(triples, trailing, NULL, 1));
  EXPECT_INVALID(first_stride(triples, HOST(memory, I32, 12), NULL, 0),
                 "* (X): expected rank 2, with the lanes last, but got 1");
  EXPECT_INVALID(first_stride(triples, HOST(memory, I32, 4, 2), NULL, 0),
                 "* (X): expected extent 1 to be the 3 lanes of an element, but got 2");
  EXPECT_INVALID(first_stride(triples, trailing, LIST(4, 1), 0),
                 "* (X): expected stride 0 to be a multiple of the 3 lanes, but got 4");
  EXPECT_INVALID(first_stride(triples, trailing, LIST(6, 2), 0),
                 "* (X): expected stride 1, between lanes, to be 1, but got 2");
  triples.strides[0] = 0;
  EXPECT_INVALID(first_stride(triples, trailing, LIST(6, 1), 0),
                 "* (X): expected stride 0 to be 1 (row-major), counting vectors, but got 2");
}

TEST(overlap) {
  int64_t backwards = -1;
  REFUSED(c.data = a.data, "argument 2 (C): it is written, but overlaps argument 0 (A)");
  REFUSED(c.data = &memory[1][7], "argument 2 (C): it is written, but overlaps argument 1 (B) "
                                  "without being the very same view");
  REFUSED((a.data = &memory[2][14], a.strides = &backwards), "* overlaps argument 0 (A)");
  ACCEPTED((a.data = &memory[2][15], a.strides = &backwards));
  ACCEPTED(c.data = &memory[1][8]);
  ACCEPTED((c.data = memory[0], c.byte_offset = sizeof memory[0]));
  ACCEPTED(a.data = &memory[1][1]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(counts),          CASE(kinds),
      CASE(types),           CASE(shapes),
      CASE(sizes),           CASE(devices),
      CASE(addresses),       CASE(strides),
      CASE(static_strides),  CASE(a_written_tensor_must_not_overlap_itself),
      CASE(vector_elements), CASE(overlap),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
