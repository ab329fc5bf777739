// Other libraries' GPU memory, and when they get it back.
#include "test/doubles/suites/support.h"
#include <tk/dlpack.h>

enum { SIZE = 3 };

static int deletions;

static void count_deletion(DLManagedTensor *managed) {
  (void)managed;
  assert_int_equal(controls->state().queued, 0);
  deletions++;
}

static DLTensor *take(DLManagedTensor *managed) {
  DLTensor *tensor;
  managed->deleter = count_deletion;
  EXPECT_OK(tk_tensor_from_legacy_dlpack(managed, &tensor));
  return tensor;
}

TEST(the_deleter_waits_for_every_stream) {
  start(NULL);
  DLTensor *x = take(&(DLManagedTensor){*ramp(SIZE, 1)}), *y = ramp(SIZE, 0);
  EXPECT_OK(tk_stream_use(gpu, controls->create_stream(0, false)));
  EXPECT_OK(CALL(kernel("add"), T(x), T(x), T(y)));
  EXPECT_OK(tk_stream_use(gpu, NULL));
  tk_tensor_destroy(x);
  assert_int_equal(deletions, 1);
  expect_ramp(y, 2);
}

TEST(a_deleter_that_cannot_wait_is_put_off) {
  start(NULL);
  DLTensor *x = take(&(DLManagedTensor){*ramp(SIZE, 1)});
  DLTensor *y = take(&(DLManagedTensor){*ramp(SIZE, 0)});
  void *stream = controls->create_stream(0, false);
  EXPECT_OK(CALL(kernel("add"), T(x), T(x), T(y)));
  controls->begin_capture(stream);
  tk_tensor_destroy(x);
  controls->end_capture(stream);
  assert_int_equal(deletions, 0);
  tk_tensor_destroy(y);
  assert_int_equal(deletions, 2);
}

TEST(pinned_memory_is_the_cpus_but_waits_for_gpus) {
  int32_t values[SIZE] = {0};
  tk_device *device;
  start(NULL);
  DLManagedTensor pinned = {HOST(values, I32, SIZE)};
  pinned.dl_tensor.device.device_type = EITHER(kDLCUDAHost, kDLROCMHost);
  DLTensor *host = take(&pinned);
  EXPECT_OK(tk_tensor_device(host, &device));
  assert_int_equal(tk_device_id(device).device_type, kDLCPU);
  EXPECT_OK(tk_tensor_copy_async(host, ramp_on(open_numbered(1), SIZE, 4)));
  tk_tensor_destroy(host);
  assert_int_equal(deletions, 1);
  assert_int_equal(values[2], 8);
}

TEST(managed_memory_is_its_gpus) {
  start(NULL);
  DLTensor managed = *ramp(SIZE, 1), *y = ramp(SIZE, 0);
  managed.device.device_type = kDLCUDAManaged;
  EXPECT_OK(CALL(kernel("twice"), T(&managed), T(y)));
  EXPECT_OK(CALL(kernel("twice"), T(y), T(&managed)));
  expect_ramp(&managed, 4);
}

// DLPack gives it the number 0, wherever it was allocated.
static DLTensor managed_ramp(int home, int32_t step) {
  DLTensor tensor = *ramp_on(open_numbered(home), SIZE, step);
  controls->make_managed(tensor.data);
  tensor.device = (DLDevice){kDLCUDAManaged, 0};
  return tensor;
}

TEST(managed_memory_alone_runs_where_it_was_allocated) {
  tk_device *device;
  start(NULL);
  DLTensor x = managed_ramp(1, 1), y = managed_ramp(1, 0);
  EXPECT_OK(tk_tensor_device(&x, &device));
  assert_ptr_equal(device, open_numbered(1));
  EXPECT_OK(CALL(kernel("twice"), T(&x), T(&y)));
  EXPECT_OK(tk_device_wait(gpu));
  assert_int_equal(controls->state().queued, 2);
  expect_ramp(&y, 2);
}

TEST(managed_memory_goes_with_the_other_tensors_in_order) {
  tk_function *bound;
  start(NULL);
  DLTensor x = managed_ramp(0, 1), y = managed_ramp(0, 0), *z = ramp_on(open_numbered(1), SIZE, 0);
  EXPECT_OK(CALL(kernel("twice"), T(&x), T(&y)));
  EXPECT_OK(CALL(kernel("twice"), T(&y), T(z)));
  EXPECT_OK(CALL(kernel("twice"), T(z), T(&x)));
  expect_ramp(&x, 8);

  EXPECT_OK(CALL(kernel("twice"), T(&x), T(&y)));
  EXPECT_OK(tk_bind(kernel("add"), (tk_arg[]){T(&y), T(z), tk_arg_none()}, 3, &bound));
  EXPECT_OK(CALL(bound, T(&x)));
  expect_ramp(&x, 20);
  tk_function_destroy(bound);
  EXPECT_INVALID(CALL(kernel("twice"), T(&x), T(&HOST((int32_t[SIZE]){0}, I32, SIZE))),
                 "*: expected a tensor on cuda:0, like argument 0*, but got one on cpu");
}

TEST(views_may_be_shifted_pointers_or_offsets) {
  int32_t values[9];
  start(NULL);
  DLTensor *all = ramp(9, 1), shifted = *all, offset = *all;
  shifted.shape = offset.shape = LIST(SIZE);
  shifted.data = (int32_t *)all->data + 1;
  offset.byte_offset = 5 * sizeof(int32_t);
  EXPECT_OK(CALL(kernel("add"), T(&shifted), T(&shifted), T(&offset)));
  read_vector(all, values);
  assert_memory_equal(values, ((int32_t[]){0, 1, 2, 3, 4, 2, 4, 6, 8}), sizeof values);
  offset.byte_offset = 2 * sizeof(int32_t);
  EXPECT_INVALID(CALL(kernel("add"), T(&shifted), T(&shifted), T(&offset)), "* overlaps *");
  EXPECT_OK(tk_tensor_copy(&offset, &shifted));
  read_vector(all, values);
  assert_memory_equal(values, ((int32_t[]){0, 1, 1, 2, 3}), 5 * sizeof *values);
}

int main(void) {
  static const vendor_case cases[] = {
      BOTH(the_deleter_waits_for_every_stream),
      BOTH(a_deleter_that_cannot_wait_is_put_off),
      BOTH(pinned_memory_is_the_cpus_but_waits_for_gpus),
      CUDA(managed_memory_is_its_gpus),
      CUDA(managed_memory_alone_runs_where_it_was_allocated),
      CUDA(managed_memory_goes_with_the_other_tensors_in_order),
      BOTH(views_may_be_shifted_pointers_or_offsets),
  };
  return run_vendor_cases(cases, LENGTH(cases));
}
