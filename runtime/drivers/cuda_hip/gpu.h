// What the CUDA and HIP drivers share, which is most of each: HIP follows CUDA call for call.
#ifndef TK_RUNTIME_DRIVERS_CUDA_HIP_GPU_H
#define TK_RUNTIME_DRIVERS_CUDA_HIP_GPU_H

#include "runtime/drivers/cuda_hip/api.h"
#include "runtime/drivers/driver.h"
#include "runtime/status.h"

#define GPU_TYPEDEF(type, name, ...) typedef type name;
GPU_TYPES(GPU_TYPEDEF)
GPU_OBJECT_TYPES(GPU_TYPEDEF)
CUDA_TYPES(GPU_TYPEDEF)

// NOLINTBEGIN(bugprone-macro-parentheses): these declare names
#define GPU_FIELD(field, cuda, hip, ...) gpu_result (*field)(__VA_ARGS__);
#define GPU_VENDOR_FIELD(result, symbol, ...) result (*symbol)(__VA_ARGS__);
// NOLINTEND(bugprone-macro-parentheses)

// Each vendor's table starts with this, and its symbols are in the same order.
typedef struct {
  GPU_FUNCTIONS(GPU_FIELD)
  GPU_CAPTURE_FUNCTIONS(GPU_FIELD)
  GPU_GRAPH_FUNCTIONS(GPU_FIELD)
  GPU_OBJECT_FUNCTIONS(GPU_FIELD)
} gpu_api;

typedef struct gpu_device gpu_device;

typedef struct {
  gpu_function function;
  int max_threads;
  int64_t shared_bytes;  // static and dynamic
  unsigned dynamic_shared_bytes;
} gpu_kernel;

typedef struct {
  const char *name;  // "CUDA"
  const char *symbols;
  // Also forgets the error, where the library would show it to its next user.
  const char *(*take_error_name)(const gpu_api *api, gpu_result result);
  // Make the device current in this thread, and then restore what was.
  tk_status (*enter)(const gpu_device *gpu, int *previous);
  void (*leave)(const gpu_device *gpu, int previous);
  tk_status (*load)(const gpu_device *gpu, const tk_image *image, gpu_module *module);
  // Optional. Asks for as much as the device allows of the shared memory that a kernel needs.
  tk_status (*prepare)(const gpu_device *gpu, gpu_kernel *kernel);
  // Optional.
  tk_status (*stream_serial)(const gpu_device *gpu, gpu_stream stream, uint64_t *serial);
  // CUDA's alone. The device is entered.
  tk_status (*encode_map)(const gpu_device *gpu, const tk_launch *launch, size_t index,
                          gpu_tensor_map *map);
  gpu_device_attribute cores, core_threads, max_shared;
  bool free_waits;        // it promises that freeing waits for the whole device
  unsigned mapped_flags;  // for host memory that kernels store to without a cache
  uint32_t max_block_z;
  uint64_t max_threads_per_axis;  // of grid times block
} gpu_vendor;

enum { GPU_CHIP_SIZE = 64, GPU_NAME_SIZE = 128 };

struct gpu_device {
  const gpu_vendor *vendor;
  const gpu_api *api;
  unsigned forks;  // when the library was started
  int ordinal;
  int max_shared_bytes;
  bool graphs_keep_objects;  // until they, their instances and their launches are all gone
  pthread_mutex_t lock;      // for the next two
  struct gpu_known_stream *streams;
  struct gpu_unfreed *_Atomic unfreed;
  union {
    struct {
      gpu_context context;
      int sm, driver_version;  // 90, 12080
    };
    char chip[GPU_CHIP_SIZE];  // HIP's: "gfx90a:sramecc+:xnack-"
  };
};

// --- errors.c ------------------------------------------------------------------------------------

// `offset` is that of the function in the vendor's table.
TK_FAILS TK_GIVE tk_status gpu_failure(const gpu_device *gpu, gpu_result result, size_t offset);

static inline tk_status gpu_check(const gpu_device *gpu, gpu_result result, size_t offset) {
  return result ? gpu_failure(gpu, result, offset) : TK_OK;
}

#define GPU_CALL_IN(table, gpu, field, arguments) \
  gpu_check(gpu, ((const table *)(gpu)->api)->field arguments, offsetof(table, field))
#define GPU_CALL(gpu, field, ...) GPU_CALL_IN(gpu_api, gpu, field, (__VA_ARGS__))

// --- device.c ------------------------------------------------------------------------------------

// Once the library is initialized: counts its devices, and gives a platform that is a pattern for
// the state of each.
tk_status gpu_start(const gpu_device *pattern, void **platform, size_t *device_count);
// `describe` fills the rest of the state, and the device's description and chip.
tk_status gpu_open(const gpu_device *pattern, tk_device *device,
                   tk_status (*describe)(gpu_device *gpu, tk_device *device));

// For `describe`: what both vendors can be asked alike. `handle` is the vendor's for the device.
tk_status gpu_ask_common(gpu_device *gpu, tk_device *device, int handle, char name[GPU_NAME_SIZE]);

// Refuses a forked child.
tk_status gpu_check_process(const gpu_device *gpu);

// Every use of a device comes between these two. `gpu_leave` passes its status on.
typedef struct {
  const gpu_device *gpu;
  int previous;
  gpu_capture_mode capture_mode;
  bool is_entered, is_relaxed;
} gpu_scope;

tk_status gpu_enter(const tk_device *device, gpu_scope *scope);
// Also allows what any thread's capture would otherwise forbid, and be spoilt by.
tk_status gpu_enter_relaxed(const tk_device *device, gpu_scope *scope);
tk_status gpu_leave(gpu_scope *scope, TK_TAKE tk_status status);

// The body of a function that makes one call.
#define GPU_RETURN_CALL(enter, device, field, ...) \
  gpu_scope scope;                                 \
  tk_status entered = enter(device, &scope);       \
  return gpu_leave(&scope,                         \
                   entered ? entered : GPU_CALL_IN(gpu_api, scope.gpu, field, (__VA_ARGS__)))

// --- queued.c ------------------------------------------------------------------------------------

// The same for each stream that a handle may name at one time, and 0 for the default stream.
uintptr_t gpu_stream_key(const void *stream);
// The `follow` of tk_stream_driver.
tk_status gpu_follow_stream(tk_device *device, uintptr_t key);
// The others need the device to be entered.
tk_status gpu_adopt_stream(tk_device *device, void *stream);
void gpu_disown_stream(tk_device *device, void *stream);
// Follows each launch or copy on the current stream. `gpu_submit` must follow if it is not the
// last.
tk_status gpu_note_work(tk_device *device, bool is_last);
// Makes the stream wait for what tk has queued under its handle.
tk_status gpu_follow_handle(tk_device *device, void *stream);

// --- The entries of tk_driver --------------------------------------------------------------------

tk_status gpu_alloc(tk_device *device, size_t size, void **handle);
tk_status gpu_alloc_mapped(tk_device *device, size_t size, void **handle, void **mapped);
// With NULL, it frees only what a capture made it put off.
void gpu_free(tk_device *device, void *handle);
tk_status gpu_write(tk_device *device, const tk_buffer *to, const void *from);
tk_status gpu_read(tk_device *device, void *to, const tk_buffer *from);
tk_status gpu_copy(tk_device *device, const tk_buffer *to, const tk_buffer *from);
tk_status gpu_load(tk_device *device, const tk_image *image, void **loaded);
void gpu_unload(tk_device *device, void *loaded);
tk_status gpu_check_launch(tk_device *device, const tk_launch *launch);
tk_status gpu_launch(tk_device *device, const tk_launch *launch);
tk_status gpu_submit(tk_device *device);
tk_status gpu_wait(tk_device *device);
extern const tk_stream_driver gpu_streams;

#define GPU_DRIVER_ENTRIES                                                                        \
  .handles_are_addresses = true, .alloc = gpu_alloc, .free = gpu_free, .write = gpu_write,        \
  .read = gpu_read, .copy = gpu_copy, .load = gpu_load, .unload = gpu_unload,                     \
  .check_launch = gpu_check_launch, .launch = gpu_launch, .submit = gpu_submit, .wait = gpu_wait, \
  .alloc_mapped = gpu_alloc_mapped, .streams = &gpu_streams

static inline gpu_address gpu_address_of(const tk_buffer *buffer) {
  return (uintptr_t)buffer->handle + buffer->offset;
}

// Gives what follows the first `word` in the image's code, or NULL.
const char *gpu_find_in_code(const tk_image *image, const char *word, size_t *bytes_left);

#endif
