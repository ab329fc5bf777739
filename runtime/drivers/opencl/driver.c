// The OpenCL driver: the devices of all platforms, their opening, and its table.
#include "runtime/drivers/opencl/opencl.h"
#include <CL/cl_ext.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PLATFORMS = 32, TEXT_SIZE = 256 };

typedef struct {
  size_t count;
  opencl_device devices[OPENCL_MAX_DEVICES];
} opencl_platforms;

static opencl_device *_Atomic open_devices;

tk_status opencl_check(cl_int result, const char *function) {
  if (result == CL_SUCCESS) return TK_OK;
  if (result == CL_OUT_OF_HOST_MEMORY || result == CL_MEM_OBJECT_ALLOCATION_FAILURE)
    return tk_fail(TK_OUT_OF_MEMORY, "%s ran out of %s memory", function,
                   result == CL_OUT_OF_HOST_MEMORY ? "host" : "device");
  return tk_fail(TK_DEVICE_ERROR, "%s failed with OpenCL error %d", function, result);
}

bool opencl_is_alive(const opencl_device *d) { return !d->is_exiting && getpid() == d->process; }

tk_status opencl_check_alive(const opencl_device *d) {
  if (opencl_is_alive(d)) return TK_OK;
  return tk_fail(TK_UNAVAILABLE, "%s",
                 d->is_exiting ? "the process is exiting"
                               : "OpenCL was started before fork, so the child cannot use it");
}

// Drivers take themselves apart at exit, and crash if work or calls come after that.
// Oclgrind has begun that before any handler runs, so an idle device is not called.
static void stop_at_exit(void) {
  for (opencl_device *d = open_devices; d; d = d->next) {
    if (d->is_busy && opencl_is_alive(d)) d->cl->clFinish(d->queue);
    d->is_exiting = true;
  }
}

#define QUERY(d, what, value) (d)->cl->clGetDeviceInfo((d)->id, what, sizeof(value), &(value), NULL)

// The version reads "OpenCL C 1.2 ...". A query that fails leaves its zero.
static bool is_usable(const opencl_device *d) {
  cl_bool is_available = 0, compiles = 0, is_little_endian = 0;
  char version[TEXT_SIZE] = "";
  QUERY(d, CL_DEVICE_AVAILABLE, is_available);
  QUERY(d, CL_DEVICE_COMPILER_AVAILABLE, compiles);
  QUERY(d, CL_DEVICE_ENDIAN_LITTLE, is_little_endian);
  QUERY(d, CL_DEVICE_OPENCL_C_VERSION, version);
  return is_available && compiles && is_little_endian && strcmp(version, "OpenCL C 1.2") >= 0;
}

// A platform that has no device, or fails, must not hide those of the others.
static void add_devices(const opencl_api *cl, cl_platform_id platform, bool gpus,
                        opencl_platforms *all) {
  cl_device_id ids[OPENCL_MAX_DEVICES];
  cl_uint count = 0;
  if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, OPENCL_MAX_DEVICES, ids, &count)) return;
  for (cl_uint n = 0; n < count && n < OPENCL_MAX_DEVICES && all->count < OPENCL_MAX_DEVICES; n++) {
    opencl_device *d = &all->devices[all->count];
    d->cl = cl;
    d->id = ids[n];
    d->process = getpid();
    QUERY(d, CL_DEVICE_TYPE, d->type);
    all->count += (bool)(d->type & CL_DEVICE_TYPE_GPU) == gpus && is_usable(d);
  }
}

static tk_status opencl_start(const void *api, void **platform, size_t *device_count) {
  const opencl_api *cl = api;
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  cl_int result = cl->clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
  if (result && result != CL_PLATFORM_NOT_FOUND_KHR)
    return opencl_check(result, "clGetPlatformIDs");
  if (result || count == 0) return tk_fail(TK_UNAVAILABLE, "no OpenCL platform is installed");
  opencl_platforms *all = calloc(1, sizeof *all);
  if (!all) return tk_out_of_memory();
  for (int gpus = 1; gpus >= 0; gpus--)
    for (cl_uint n = 0; n < count && n < MAX_PLATFORMS; n++)
      add_devices(cl, platforms[n], gpus, all);
  *device_count = all->count;
  if (all->count) {
    *platform = all;
    return TK_OK;
  }
  free(all);
  return tk_fail(TK_UNAVAILABLE, "no device can compile OpenCL C 1.2");
}

// A CPU runs a whole group on one thread, and PoCL overflows that thread's stack rather than
// refuse.
static size_t stack_room(const opencl_device *d) {
  pthread_attr_t defaults;
  size_t size = 0;
  if (!(d->type & CL_DEVICE_TYPE_CPU) || pthread_attr_init(&defaults)) return SIZE_MAX;
  pthread_attr_getstacksize(&defaults, &size);
  pthread_attr_destroy(&defaults);
  return size / 2;
}

static tk_status query_device(opencl_device *d, tk_device *device, cl_platform_id *platform) {
  char name[TEXT_SIZE] = "", version[TEXT_SIZE] = "";
  cl_device_fp_config single_precision = 0;
  cl_uint compute_units = 0;
  QUERY(d, CL_DEVICE_NAME, name);
  QUERY(d, CL_DEVICE_VERSION, version);
  snprintf(device->description, sizeof device->description, "%.160s, %.150s", name, version);
  cl_int result = d->cl->clGetDeviceInfo(d->id, CL_DEVICE_PLATFORM, sizeof(void *), platform, NULL);
  if (!result) result = QUERY(d, CL_DEVICE_MAX_MEM_ALLOC_SIZE, d->max_allocation);
  if (!result) result = QUERY(d, CL_DEVICE_LOCAL_MEM_SIZE, d->max_shared_bytes);
  if (!result) result = QUERY(d, CL_DEVICE_MAX_PARAMETER_SIZE, d->max_parameter_bytes);
  if (!result) result = QUERY(d, CL_DEVICE_MAX_WORK_ITEM_SIZES, d->max_block);
  if (!result) result = QUERY(d, CL_DEVICE_SINGLE_FP_CONFIG, single_precision);
  if (!result) result = QUERY(d, CL_DEVICE_MAX_COMPUTE_UNITS, compute_units);
  device->workers = (int)compute_units;
  d->stack_room = stack_room(d);
  d->rounds_correctly = single_precision & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  return opencl_check(result, "clGetDeviceInfo");
}

static tk_status opencl_open(void *platforms, tk_device *device) {
  opencl_device *d = &((opencl_platforms *)platforms)->devices[device->id.device_id];
  cl_platform_id platform;
  cl_int result;
  tk_status status = opencl_check_alive(d);
  if (!status) status = query_device(d, device, &platform);
  if (status) return status;
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
  d->context = d->cl->clCreateContext(properties, 1, &d->id, NULL, NULL, &result);
  if (result) return opencl_check(result, "clCreateContext");
  d->queue = d->cl->clCreateCommandQueue(d->context, d->id, 0, &result);
  if (result) {
    d->cl->clReleaseContext(d->context);
    return opencl_check(result, "clCreateCommandQueue");
  }
  pthread_mutex_init(&d->lock, NULL);
  device->state = d;
  d->next = open_devices;
  open_devices = d;
  atexit(stop_at_exit);  // each time, so that it runs before the handlers that this platform added
  return TK_OK;
}

static tk_status opencl_submit(tk_device *device) {
  const opencl_device *d = device->state;
  tk_status status = opencl_check_alive(d);
  return status ? status : OPENCL_CALL(d, clFlush, d->queue);
}

static tk_status opencl_wait(tk_device *device) {
  opencl_device *d = device->state;
  d->is_busy = false;
  tk_status status = opencl_check_alive(d);
  return status ? status : OPENCL_CALL(d, clFinish, d->queue);
}

// PoCL compiles a kernel at its first launch, on a thread of its own, and adds exit handlers as it
// does. They would run before ours, and pull the compiler from under that thread.
tk_status opencl_settle(tk_device *device) {
  opencl_device *d = device->state;
  tk_status status = opencl_wait(device);
  if (!atomic_exchange(&d->has_run, true)) atexit(stop_at_exit);
  return status;
}

const tk_driver tk_opencl_driver = {
    .name = "opencl",
    .device_type = kDLOpenCL,
    .library = "libOpenCL.so.1",
    .symbols = OPENCL_SYMBOLS(TK_SYMBOL),
    .api_size = sizeof(opencl_api),
    .start = opencl_start,
    .open = opencl_open,
    .alloc = opencl_alloc,
    .free = opencl_free,
    .check_buffer = opencl_check_buffer,
    .write = opencl_write,
    .read = opencl_read,
    .copy = opencl_copy,
    .load = opencl_load,
    .unload = opencl_unload,
    .check_launch = opencl_check_launch,
    .launch = opencl_launch,
    .submit = opencl_submit,
    .wait = opencl_wait,
};
