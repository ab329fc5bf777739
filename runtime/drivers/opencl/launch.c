// Checks a launch against the device's limits, and enqueues it. abi.h describes the arguments.
#include "runtime/drivers/opencl/opencl.h"
#include "runtime/locks.h"
#include <inttypes.h>

enum { GRID = 3, SPANS = 6 };  // a block's three axes, then the grid's

static opencl_kernel *kernel_of(const tk_launch *launch) {
  return &((opencl_program *)launch->code)->kernels[launch->kernel->index];
}

static tk_status check_limit(uint64_t needed, const char *what, const char *name, uint64_t limit) {
  if (needed <= limit) return TK_OK;
  return tk_fail(TK_LIMIT_EXCEEDED, "it needs %" PRIu64 " %s, but %s is %" PRIu64 " on this device",
                 needed, what, name, limit);
}

static tk_status check_stack(const opencl_device *d, const tk_kernel_record *record,
                             uint64_t threads) {
  return check_limit(threads * record->local_bytes, "bytes of local storage in a block",
                     "the room on a thread's stack", d->stack_room);
}

tk_status opencl_check_block(const opencl_device *d, const opencl_kernel *kernel,
                             const tk_kernel_record *record) {
  uint64_t threads = 1;
  for (int axis = 0; axis < 3; axis++) {
    static const char along[][16] = {"threads along x", "threads along y", "threads along z"};
    tk_status status = check_limit(record->block[axis], along[axis],
                                   "CL_DEVICE_MAX_WORK_ITEM_SIZES", d->max_block[axis]);
    if (status) return status;
    threads *= record->block[axis];
  }
  tk_status status = check_limit(threads, "threads in a block", "its CL_KERNEL_WORK_GROUP_SIZE",
                                 kernel->max_threads);
  return status ? status : check_stack(d, record, threads);
}

tk_status opencl_check_launch(tk_device *device, const tk_launch *launch) {
  const opencl_device *d = device->state;
  const opencl_kernel *kernel = kernel_of(launch);
  const tk_kernel_record *record = launch->kernel->record;
  uint64_t shared = record->shared_bytes;
  tk_status status = TK_OK;
  TK_TRY(opencl_check_alive(d));
  TK_TRY(kernel->required_block[0] ? opencl_check_block(d, kernel, record)
                                   : check_stack(d, record, 1));
  TK_TRY(check_limit(shared > kernel->shared_bytes ? shared : kernel->shared_bytes,
                     "bytes of shared memory", "CL_DEVICE_LOCAL_MEM_SIZE", d->max_shared_bytes));
  TK_TRY(check_limit((opencl_argument_count(record) - 2) * sizeof(cl_ulong) + 2 * sizeof(cl_ulong4),
                     "bytes of arguments", "CL_DEVICE_MAX_PARAMETER_SIZE", d->max_parameter_bytes));
done:
  return status;
}

// Sets all but `first`.
static tk_status set_arguments(const opencl_device *d, cl_kernel kernel, const tk_launch *launch) {
  const tk_kernel_record *record = launch->kernel->record;
  const int64_t grid[4] = {launch->grid[0], launch->grid[1], launch->grid[2]};
  cl_uint buffers = record->buffer_count, offsets = buffers + record->scalar_count;
  cl_int result = d->cl->clSetKernelArg(kernel, offsets + buffers + 1, sizeof grid, grid);
  for (cl_uint n = 0; n < buffers && !result; n++) {
    static const tk_buffer empty;
    const tk_buffer *buffer = launch->buffers[n];
    if (buffer->low == buffer->high) buffer = &empty;
    result = d->cl->clSetKernelArg(kernel, n, sizeof buffer->handle, &buffer->handle);
    if (!result)
      result = d->cl->clSetKernelArg(kernel, offsets + n, sizeof buffer->offset, &buffer->offset);
  }
  for (cl_uint n = buffers; n < offsets && !result; n++)
    result = d->cl->clSetKernelArg(kernel, n, sizeof(int64_t), &launch->scalars[n - buffers]);
  return opencl_check(result, "clSetKernelArg");
}

// The part of one axis, of the block or of the grid, that is launched next.
typedef struct {
  int64_t first, most, whole;
} span;

static int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

// OpenCL states no limit on a grid, but drivers count its threads in 32 bits, and hand y and z to
// hardware that stops at 65,535.
static void cut(const opencl_device *d, const tk_launch *launch, span spans[SPANS]) {
  uint64_t threads = kernel_of(launch)->max_threads, each = launch->kernel->record->local_bytes;
  if (each && threads > d->stack_room / each) threads = d->stack_room / each;
  int64_t room = INT32_MAX, room_in_block = (int64_t)threads;
  for (int n = 0; n < SPANS; n++) {
    int64_t whole = n < GRID ? launch->kernel->record->block[n] : launch->grid[n - GRID];
    int64_t limit = n < GRID    ? lesser(room_in_block, (int64_t)d->max_block[n])
                    : n == GRID ? room
                                : lesser(room, TK_PORTABLE_GRID);
    spans[n] = (span){0, lesser(whole, limit), whole};
    room /= spans[n].most;
    room_in_block /= spans[n].most;
  }
}

static size_t length_of(span s) { return (size_t)lesser(s.most, s.whole - s.first); }

static tk_status launch_part(const opencl_device *d, const tk_launch *launch,
                             const span spans[SPANS]) {
  cl_kernel kernel = kernel_of(launch)->handle;
  size_t offset[3], global[3], local[3];
  int64_t first[4] = {0};
  for (int axis = 0; axis < 3; axis++) {
    offset[axis] = (size_t)spans[axis].first;
    local[axis] = length_of(spans[axis]);
    global[axis] = local[axis] * length_of(spans[GRID + axis]);
    first[axis] = spans[GRID + axis].first;
  }
  cl_uint position = opencl_argument_count(launch->kernel->record) - 2;
  tk_status status = OPENCL_CALL(d, clSetKernelArg, kernel, position, sizeof first, first);
  if (status) return status;
  return OPENCL_CALL(d, clEnqueueNDRangeKernel, d->queue, kernel, 3, offset, global, local, 0, NULL,
                     NULL);
}

// False after the last part.
static bool advance(span spans[SPANS]) {
  for (span *s = spans; s < spans + SPANS; s++) {
    s->first = s->whole - s->first > s->most ? s->first + s->most : 0;
    if (s->first) return true;
  }
  return false;
}

tk_status opencl_launch(tk_device *device, const tk_launch *launch) {
  opencl_device *d = device->state;
  opencl_kernel *kernel = kernel_of(launch);
  span spans[SPANS];
  cut(d, launch, spans);
  tk_delay_forks();  // at a first launch, PoCL compiles the kernel and opens it with dlopen
  pthread_mutex_lock(&d->lock);
  tk_status status = set_arguments(d, kernel->handle, launch);
  for (bool more = true; more && !status; more = advance(spans))
    status = launch_part(d, launch, spans);
  bool is_first = !kernel->has_run;
  kernel->has_run = d->is_busy = true;
  pthread_mutex_unlock(&d->lock);
  if (is_first && !status) status = opencl_settle(device);
  tk_allow_forks();
  return status;
}
