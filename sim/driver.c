// The simulator as a device of the runtime. It plays the chip that the module's code is for.
#include "runtime/drivers/driver.h"
#include "runtime/drivers/tensor_map.h"
#include "sim/launch.h"
#include "sim/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  tk_sim_program *program;
  const sim_kernel *kernels[];
} sim_code;

static char chosen_target[64];  // under the lock

void tk_sim_choose_target(const char *target) {
  sim_lock();
  snprintf(chosen_target, sizeof chosen_target, "%s", target ? target : "");
  sim_unlock();
}

static tk_status driver_start(const void *api, void **platform, size_t *device_count) {
  (void)api;
  *platform = NULL;
  *device_count = 1;
  return TK_OK;
}

static tk_status driver_open(void *platform, tk_device *device) {
  // As three of Hopper's SMs would: so few that a small test goes round a persistent kernel's loop.
  enum { WORKERS = 3 * 2048 / 256 };
  (void)platform;
  device->workers = WORKERS;
  snprintf(device->description, sizeof device->description,
           "simulator of cuda and rocm code, on the CPU, with race and bounds checks");
  return TK_OK;
}

// --- Memory --------------------------------------------------------------------------------------

static uint64_t address(const tk_buffer *buffer) {
  return (uintptr_t)buffer->handle + buffer->offset;
}

static tk_status driver_alloc(tk_device *device, size_t size, void **handle) {
  (void)device;
  uint64_t start = 0;
  tk_status status = tk_sim_alloc(size, &start);
  memcpy(handle, &start, sizeof *handle);
  return status;
}

// The runtime asks for this for its fault words. It copies them, since they are not mapped here.
static tk_status driver_alloc_mapped(tk_device *device, size_t size, void **handle, void **mapped) {
  tk_status status = driver_alloc(device, size, handle);
  if (!status) tk_sim_allow_races((uintptr_t)*handle);
  *mapped = NULL;
  return status;
}

static void driver_free(tk_device *device, void *handle) {
  (void)device;
  tk_status_free(tk_sim_free((uintptr_t)handle));
}

static tk_status driver_check_buffer(tk_device *device, const tk_buffer *buffer) {
  (void)device;
  if (buffer->low == buffer->high) return TK_OK;
  uint64_t low = address(buffer) + (uint64_t)buffer->low;
  sim_lock();
  sim_allocation allocation = sim_allocation_at(low);
  sim_unlock();
  if (allocation.bytes &&
      (uint64_t)(buffer->high - buffer->low) <= allocation.address + allocation.size - low)
    return TK_OK;
  return tk_status_create(TK_INVALID_ARGUMENT,
                          "it is not within one of the simulator's allocations");
}

static tk_status driver_begin_temporary(tk_device *device, const tk_buffer *buffer) {
  (void)device;
  return sim_begin_temporary(address(buffer), (uint64_t)buffer->high);
}

static void driver_end_temporary(tk_device *device, const tk_buffer *buffer) {
  (void)device;
  sim_end_temporary(address(buffer));
}

static tk_status driver_write(tk_device *device, const tk_buffer *to, const void *from) {
  (void)device;
  return tk_sim_write(address(to), from, (size_t)to->high);
}

static tk_status driver_read(tk_device *device, void *to, const tk_buffer *from) {
  (void)device;
  return tk_sim_read(to, address(from), (size_t)from->high);
}

static tk_status driver_copy(tk_device *device, const tk_buffer *to, const tk_buffer *from) {
  (void)device;
  return tk_sim_copy(address(to), address(from), (size_t)to->high);
}

// --- Code ----------------------------------------------------------------------------------------

static tk_status driver_score(tk_device *device, const tk_image *image, int *score) {
  (void)device;
  sim_lock();
  *score = strcmp(image->target, chosen_target) == 0;
  sim_unlock();
  return TK_OK;
}

static void driver_unload(tk_device *device, void *loaded) {
  (void)device;
  tk_sim_unload(((sim_code *)loaded)->program);
  free(loaded);
}

static tk_status find_kernel(sim_code *code, const tk_kernel *kernel) {
  const tk_sim_kernel *found = tk_sim_find(code->program, kernel->name);
  if (!found) return tk_status_create(TK_INVALID_MODULE, "it has no kernel '%s'", kernel->name);
  code->kernels[kernel->index] = (const sim_kernel *)found;
  int count =
      kernel->record->buffer_count + kernel->record->scalar_count + (int)kernel->tensor_map_count;
  if (found->parameter_count == (size_t)count) return TK_OK;
  return tk_status_create(TK_INVALID_MODULE,
                          "kernel '%s' has %zu parameters, but is launched with %d", kernel->name,
                          found->parameter_count, count);
}

static tk_status driver_load(tk_device *device, const tk_image *image, void **loaded) {
  sim_code *code = calloc(1, sizeof *code + image->kernel_count * sizeof(sim_kernel *));
  if (!code) return sim_out_of_memory();
  tk_status status = tk_sim_load(image->code, image->code_size, &code->program);
  for (size_t k = 0; k < image->kernel_count && !status; k++)
    status = find_kernel(code, &image->kernels[k]);
  if (status)
    driver_unload(device, code);
  else
    *loaded = code;
  return status;
}

// --- Launches ------------------------------------------------------------------------------------

static void describe_launch(const tk_launch *launch, sim_request *request) {
  const tk_kernel_record *record = launch->kernel->record;
  const sim_kernel *kernel = ((const sim_code *)launch->code)->kernels[launch->kernel->index];
  request->kernel = kernel;
  bool is_dynamic = !kernel->chip->is_amd && record->shared_bytes > TK_CUDA_STATIC_SHARED_BYTES;
  request->dynamic_shared_bytes = is_dynamic ? record->shared_bytes : 0;
  for (int axis = 0; axis < 3; axis++) {
    uint32_t limit = sim_grid_limit(kernel->chip, axis, record->block[axis]);
    request->block[axis] = record->block[axis];
    request->grid[axis] = launch->grid[axis] < limit ? (uint32_t)launch->grid[axis] : limit;
  }
}

static tk_status driver_check_launch(tk_device *device, const tk_launch *launch) {
  (void)device;
  sim_request request;
  describe_launch(launch, &request);
  return sim_check_request(&request);
}

static tk_status encode_map(const tk_launch *launch, size_t index, tk_sim_tensor_map *map) {
  tk_map_description d;
  *map = (tk_sim_tensor_map){0};
  tk_status status = tk_describe_tensor_map(launch, index, &d);
  if (status || !d.span) return status;
  return tk_sim_encode_tensor_map(map, d.data_type, d.rank, d.address, d.extents, d.strides, d.box,
                                  d.steps, 0, d.swizzle, 0, 0);
}

static tk_status driver_launch(tk_device *device, const tk_launch *launch) {
  (void)device;
  const tk_kernel_record *record = launch->kernel->record;
  sim_request request;
  describe_launch(launch, &request);
  sim_argument *next = request.arguments;
  for (int n = 0; n < record->buffer_count; n++) {
    const tk_buffer *buffer = launch->buffers[n];
    *next++ = (sim_argument){address(buffer), true, buffer->low, buffer->high,
                             sim_layout_of(launch, buffer)};
  }
  for (int n = 0; n < record->scalar_count; n++)
    *next++ = (sim_argument){(uint64_t)launch->scalars[n]};
  tk_sim_tensor_map maps[TK_MAX_TENSOR_MAPS];
  for (size_t n = 0; n < launch->kernel->tensor_map_count; n++) {
    tk_status status = encode_map(launch, n, &maps[n]);
    if (status) return status;
    *next++ = (sim_argument){.map = &maps[n]};
  }
  return sim_perform(&request);
}

static const tk_driver driver = {
    .name = "sim",
    .device_type = kDLExtDev,
    .handles_are_addresses = true,
    .foreign_images = 1U << kDLCUDA | 1U << kDLROCM,
    .start = driver_start,
    .open = driver_open,
    .alloc = driver_alloc,
    .free = driver_free,
    .alloc_mapped = driver_alloc_mapped,
    .check_buffer = driver_check_buffer,
    .begin_temporary = driver_begin_temporary,
    .end_temporary = driver_end_temporary,
    .write = driver_write,
    .read = driver_read,
    .copy = driver_copy,
    .score = driver_score,
    .load = driver_load,
    .unload = driver_unload,
    .check_launch = driver_check_launch,
    .launch = driver_launch,
};

tk_status tk_sim_register(void) { return tk_driver_add(&driver); }
