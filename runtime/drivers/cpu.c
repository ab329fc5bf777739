// The CPU as a device: an image is a shared object, and a launch is a parallel loop over blocks.
#include "runtime/device/processors.h"
#include "runtime/device/thread_pool.h"
#include "runtime/drivers/cpu_baseline.h"
#include "runtime/drivers/cpu_library.h"
#include "runtime/status.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  ALIGNMENT = 64,
  HUGE_PAGES_FROM = 4 << 20,
  // In instructions. Twice this, some 15 microseconds, is over before a worker can wake.
  WORK_PER_THREAD = 50000,
  BEYOND_CACHES = 32 << 20,  // bytes
};

typedef struct {
  void *library;
  tk_cpu_kernel *kernels[];
} cpu_code;

static tk_status cpu_start(const void *api, void **platform, size_t *device_count) {
  (void)api;
  *platform = NULL;
  *device_count = 1;
  return TK_OK;
}

static tk_status cpu_open(void *platform, tk_device *device) {
  (void)platform;
  int threads;
  tk_status status = tk_thread_pool_configure(&threads);
  if (status) return status;
  tk_cpu_baseline *baseline = malloc(sizeof *baseline);
  if (!baseline) return tk_out_of_memory();
  *baseline = tk_cpu_baseline_detect();
  device->state = baseline;
  device->workers = threads;
  snprintf(device->description, sizeof device->description, "%s, %d thread%s", baseline->name,
           threads, threads == 1 ? "" : "s");
  return TK_OK;
}

// --- Memory --------------------------------------------------------------------------------------

static void ask_for_huge_pages(char *memory, size_t size) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)memory % page;
  madvise(memory + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
}

static tk_status cpu_alloc(tk_device *device, size_t size, void **handle) {
  (void)device;
  if (posix_memalign(handle, ALIGNMENT, size))
    return tk_fail(TK_OUT_OF_MEMORY, "cannot allocate %zu bytes", size);
  if (size >= HUGE_PAGES_FROM) ask_for_huge_pages(*handle, size);
  return TK_OK;
}

static void cpu_free(tk_device *device, void *handle) {
  (void)device;
  free(handle);
}

static void *address(const tk_buffer *buffer) {
  return buffer->handle ? (char *)buffer->handle + buffer->offset : NULL;
}

static tk_status cpu_write(tk_device *device, const tk_buffer *to, const void *from) {
  (void)device;
  memmove((char *)to->handle + to->offset, from, (size_t)to->high);
  return TK_OK;
}

// --- Code ----------------------------------------------------------------------------------------

static tk_status cpu_score(tk_device *device, const tk_image *image, int *score) {
  return tk_cpu_baseline_check(device->state, image, score);
}

static tk_status open_library(const tk_image *image, cpu_code *code) {
  tk_status status =
      tk_cpu_library_open(image->code, image->code_size, (tk_hole){0}, &code->library);
  if (status) return status;
  for (size_t k = 0; k < image->kernel_count; k++) {
    code->kernels[k] = (tk_cpu_kernel *)dlsym(code->library, image->kernels[k].name);
    if (!code->kernels[k]) return tk_malformed("it has no kernel '%s'", image->kernels[k].name);
  }
  return TK_OK;
}

static void cpu_unload(tk_device *device, void *loaded) {
  (void)device;
  cpu_code *code = loaded;
  tk_cpu_library_close(code->library);
  free(code);
}

static tk_status cpu_load(tk_device *device, const tk_image *image, void **loaded) {
  cpu_code *code = calloc(1, sizeof *code + image->kernel_count * sizeof code->kernels[0]);
  if (!code) return tk_out_of_memory();
  tk_status status = open_library(image, code);
  if (status)
    cpu_unload(device, code);
  else
    *loaded = code;
  return status;
}

// --- Launches ------------------------------------------------------------------------------------

static int threads_worth_using(const tk_launch *launch, int64_t blocks) {
  uint32_t step_cost = launch->kernel->record->step_cost;
  double work = (double)blocks * ((double)launch->steps + 1) * (step_cost ? step_cost : 1);
  return work < (double)WORK_PER_THREAD * TK_MAX_THREADS ? (int)(work / WORK_PER_THREAD)
                                                         : TK_MAX_THREADS;
}

static int64_t find_huge_buffers(const tk_launch *launch) {
  int64_t bits = 0;
  for (size_t n = 0; n < launch->kernel->record->buffer_count && n < 63; n++)
    if (launch->buffers[n]->high - launch->buffers[n]->low >= BEYOND_CACHES)
      bits |= INT64_C(1) << n;
  return bits;
}

static tk_status cpu_launch(tk_device *device, const tk_launch *launch) {
  (void)device;
  const tk_kernel_record *record = launch->kernel->record;
  const cpu_code *code = launch->code;
  int64_t grid[] = {launch->grid[0], launch->grid[1], launch->grid[2], [TK_CPU_HUGE] = 0};
  tk_cpu_kernel *kernel = code->kernels[launch->kernel->index];
  tk_slot slots[TK_MAX_KERNEL_ARGUMENTS], *scalars = slots + record->buffer_count;
  int64_t blocks;
  if (__builtin_mul_overflow(grid[0], grid[1], &blocks) ||
      __builtin_mul_overflow(blocks, grid[2], &blocks))
    return tk_fail(TK_LIMIT_EXCEEDED, "the number of blocks overflows 64 bits");
  for (size_t n = 0; n < record->buffer_count; n++) slots[n].buffer = address(launch->buffers[n]);
  for (size_t n = 0; n < record->scalar_count; n++) scalars[n].scalar = launch->scalars[n];
  int threads = threads_worth_using(launch, blocks);
  if (threads > 1) grid[TK_CPU_HUGE] = find_huge_buffers(launch);
  if (threads > 1 && blocks > 1)
    tk_thread_pool_run(&(tk_job){kernel, slots, grid, blocks, threads});
  else
    kernel(slots, grid, 0, blocks);
  return TK_OK;
}

const tk_driver tk_cpu_driver = {
    .name = "cpu",
    .device_type = kDLCPU,
    .handles_are_addresses = true,
    .start = cpu_start,
    .open = cpu_open,
    .alloc = cpu_alloc,
    .free = cpu_free,
    .write = cpu_write,
    .score = cpu_score,
    .load = cpu_load,
    .unload = cpu_unload,
    .launch = cpu_launch,
};
