// DLPack's wrappers, and streams on the devices that have none.
#include "test/unit/support/check.h"
#include <string.h>
#include <tk/dlpack.h>

typedef struct DLManagedTensorVersioned versioned_tensor;

_Static_assert(offsetof(versioned_tensor, dl_tensor) == 32, "as in DLPack 1.x");

static int32_t values[6];
static int deletions;

static void count_deletion(versioned_tensor *managed) {
  (void)managed;
  deletions++;
}

static void count_legacy_deletion(DLManagedTensor *managed) {
  (void)managed;
  deletions++;
}

static versioned_tensor wrap(DLTensor tensor, uint64_t flags) {
  deletions = 0;
  return (versioned_tensor){{1, 3}, NULL, count_deletion, flags, tensor};
}

static DLTensor *take(versioned_tensor *managed) {
  DLTensor *tensor;
  EXPECT_OK(tk_tensor_from_dlpack(managed, &tensor));
  return tensor;
}

TEST(a_taken_tensor_keeps_its_view_and_always_has_strides) {
  versioned_tensor managed = wrap(HOST(values, I32, 2, 2), 0);
  managed.dl_tensor.byte_offset = 4;
  DLTensor *tensor = take(&managed);
  assert_ptr_equal(tensor->data, values);
  assert_int_equal(tensor->byte_offset, 4);
  assert_memory_equal(tensor->strides, LIST(2, 1), 2 * sizeof(int64_t));
  tk_tensor_destroy(tensor);
  managed.dl_tensor.strides = LIST(1, 3);
  managed.deleter = NULL;
  tensor = take(&managed);
  assert_memory_equal(tensor->strides, LIST(1, 3), 2 * sizeof(int64_t));
  tk_tensor_destroy(tensor);
  assert_int_equal(deletions, 1);
}

TEST(padded_elements_are_taken_as_a_packed_copy) {
  uint8_t padded[] = {1, 0xF2, 3, 4, 5, 6};
  const DLDataType nibble = {kDLInt, 4, 1};
  versioned_tensor managed =
      wrap(HOST(padded, nibble, 3, 1), DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);
  managed.dl_tensor.byte_offset = 1;
  managed.dl_tensor.strides = LIST(2, 1);
  DLTensor *tensor = take(&managed);
  assert_memory_equal(tensor->data, "\x42\x06", 2);
  EXPECT_INVALID(tk_tensor_copy(tensor, tensor),
                 "copying a tensor: the destination: it is written, but its DLPack flags say that "
                 "it is a copy of the original");
  tk_tensor_destroy(tensor);
  assert_int_equal(deletions, 1);
  managed.dl_tensor.dtype.lanes = 2;
  EXPECT_INVALID(tk_tensor_from_dlpack(&managed, &tensor),
                 "taking a DLPack tensor: padded 4-bit elements must be scalars in the CPU's "
                 "memory; pack them");
}

TEST(the_last_holder_calls_the_deleter) {
  DLManagedTensor source = {HOST(values, I32, 6), NULL, count_legacy_deletion}, *legacy;
  versioned_tensor *versioned;
  DLTensor *tensor;
  deletions = 0;
  EXPECT_OK(tk_tensor_from_legacy_dlpack(&source, &tensor));
  EXPECT_OK(tk_tensor_to_dlpack(tensor, &versioned));
  EXPECT_OK(tk_tensor_to_legacy_dlpack(tensor, &legacy));
  tk_tensor_destroy(tensor);
  assert_int_equal(versioned->version.major, 1);
  assert_int_equal(versioned->flags, 0);
  versioned->deleter(versioned);
  assert_int_equal(legacy->dl_tensor.shape[0], 6);
  assert_int_equal(deletions, 0);
  legacy->deleter(legacy);
  assert_int_equal(deletions, 1);
}

TEST(a_refused_tensor_is_given_back) {
  DLTensor *tensor;
  versioned_tensor managed = wrap(HOST(values, I32, -1), 0);
  EXPECT_INVALID(tk_tensor_from_dlpack(&managed, &tensor),
                 "taking a DLPack tensor: extent 0 is negative: -1");
  managed.version.major = 2;
  EXPECT_INVALID(tk_tensor_from_dlpack(&managed, &tensor),
                 "taking a DLPack tensor: its major version is 2, but tk knows 1");
  assert_null(tensor);
  assert_int_equal(deletions, 2);
  EXPECT_INVALID(tk_tensor_from_dlpack(NULL, &tensor), "the DLPack tensor is NULL");
  versioned_tensor *given;
  EXPECT_INVALID(tk_tensor_to_dlpack(NULL, &given), "the tensor is NULL");
}

TEST(flags_forbid_writing) {
  const tk_function *add = keep_function(&add_function, "cpu");
  int32_t sums[6];
  DLTensor out = HOST(sums, I32, 6);
  versioned_tensor constant = wrap(HOST(values, I32, 6), DLPACK_FLAG_BITMASK_READ_ONLY), *given;
  versioned_tensor copied = wrap(HOST(values, I32, 6), DLPACK_FLAG_BITMASK_IS_COPIED);
  DLTensor *a = take(&constant), *b = take(&copied);
  EXPECT_OK(CALL(add, T(a), T(b), T(&out)));
  EXPECT_INVALID(CALL(add, T(&out), T(&out), T(a)),
                 "calling add: argument 2 (C): it is written, but its DLPack flags say that it is "
                 "read-only");
  EXPECT_INVALID(tk_tensor_copy(b, &out),
                 "copying a tensor: the destination: it is written, but its DLPack flags say that "
                 "it is a copy of the original");
  EXPECT_OK(CALL(add, T(&out), T(&out), T(&HOST(values, I32, 6))));

  DLManagedTensor *legacy;
  EXPECT_INVALID(tk_tensor_to_legacy_dlpack(a, &legacy),
                 "legacy DLPack cannot say that a tensor is read-only");
  EXPECT_OK(tk_tensor_to_dlpack(a, &given));
  assert_int_equal(given->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  given->deleter(given);
  tk_tensor_destroy(a);
  tk_tensor_destroy(b);
  assert_int_equal(deletions, 2);
}

TEST(many_tensors_may_be_read_only) {
  static DLTensor *tensors[1000];
  versioned_tensor constant = wrap(HOST(values, I32, 6), DLPACK_FLAG_BITMASK_READ_ONLY);
  for (size_t n = 0; n < LENGTH(tensors); n++) tensors[n] = take(&constant);
  for (size_t n = 0; n < LENGTH(tensors); n++) {
    DLTensor *tensor = tensors[n * 7 % LENGTH(tensors)];
    EXPECT_INVALID(tk_tensor_copy(tensor, tensor), "* read-only");
    tk_tensor_destroy(tensor);
  }
}

static tk_device *device(void) {
  tk_device *opened;
  EXPECT_OK(tk_device_open(device_name, &opened));
  return opened;
}

TEST(our_own_tensors_come_back) {
  DLTensor *tensor;
  versioned_tensor *given;
  char text[6] = "";
  EXPECT_OK(tk_tensor_create(device(), (DLDataType)I8, 1, LIST(5), &tensor));
  EXPECT_OK(tk_tensor_copy_async(tensor, &HOST("hello", I8, 5)));
  EXPECT_OK(tk_tensor_to_dlpack(tensor, &given));
  tk_tensor_destroy(tensor);
  tensor = take(given);
  read_vector(tensor, text);
  assert_string_equal(text, "hello");
  versioned_tensor foreign = wrap(*tensor, 0);
  DLTensor *refused;
  if (strcmp(device_name, "cpu") != 0)
    EXPECT_INVALID(tk_tensor_from_dlpack(&foreign, &refused),
                   "taking a DLPack tensor: only tk's own tensors can be used on *");
  tk_tensor_destroy(tensor);
}

TEST(the_only_stream_is_null) {
  static const char message[] = "* has no stream but the default one, NULL";
  void *stream = values;
  EXPECT_INVALID(tk_stream_use(device(), stream), message);
  EXPECT_INVALID(tk_stream_wait(device(), stream), message);
  EXPECT_INVALID(tk_stream_order(device(), NULL, stream), message);
  EXPECT_OK(tk_stream_create(device(), &stream));
  assert_null(stream);
  EXPECT_OK(tk_stream_use(device(), stream));
  assert_null(tk_stream_current(device()));
  EXPECT_OK(tk_stream_order(device(), stream, stream));
  EXPECT_OK(tk_stream_wait(device(), stream));
  tk_stream_destroy(device(), stream);
}

static int run_device_cases(void) {
  const struct CMUnitTest tests[] = {CASE(our_own_tensors_come_back),
                                     CASE(the_only_stream_is_null)};
  return cmocka_run_group_tests_name(device_name, tests, NULL, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_taken_tensor_keeps_its_view_and_always_has_strides),
      CASE(padded_elements_are_taken_as_a_packed_copy),
      CASE(the_last_holder_calls_the_deleter),
      CASE(a_refused_tensor_is_given_back),
      CASE(flags_forbid_writing),
      CASE(many_tensors_may_be_read_only),
  };
  int failed = run_on_each_device(run_device_cases);
  return cmocka_run_group_tests(tests, NULL, NULL) || failed;
}
