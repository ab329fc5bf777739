// What the runtime asks of a driver.
//
// A device runs launches and copies in the order in which they were made; one with streams does so
// within each, and puts work on the calling thread's current one. Entries marked optional
// may be NULL. All may be called from several threads at once, except `start`, `open` and `load`.
#ifndef TK_RUNTIME_DRIVERS_DRIVER_H
#define TK_RUNTIME_DRIVERS_DRIVER_H

#include <pthread.h>
#include <tk/runtime.h>

typedef struct {
  const char *name;
  size_t index;  // in its image
  const tk_kernel_record *record;
  struct {
    const char *lines, *flops, *bytes;
  } work;  // of its tk_kernel_work
  const tk_tensor_map_record *tensor_maps;
  size_t tensor_map_count;
} tk_kernel;

typedef struct {
  const char *target, *baseline;
  int32_t device_type;
  const void *code;
  size_t code_size;
  const tk_kernel *kernels;
  size_t kernel_count;
} tk_image;

// The part of an allocation that a tensor or temporary covers. It is empty if `low` equals `high`.
typedef struct {
  void *handle;       // a DLTensor's `data`
  uint64_t offset;    // bytes from the handle to the element at index 0
  int64_t low, high;  // the bytes covered, from that element; negative strides make `low` negative
} tk_buffer;

typedef struct {
  void *code;  // from `load`
  const tk_kernel *kernel;
  int64_t grid[3];  // positive, and not yet clamped
  int64_t steps;    // not negative
  const tk_buffer *const *buffers;
  const int64_t *scalars;
  const struct tk_arguments *arguments;  // of the call, whose views are among `buffers`; or NULL
} tk_launch;

// A vendor's functions are listed in one string, which needs no relocations, in the order of the
// driver's table. An optional one is NULL there if the library lacks it.
#define TK_SYMBOL(name) #name "\0"
#define TK_OPTIONAL_SYMBOL(name) "?" TK_SYMBOL(name)

const char *tk_symbol_name(const char *symbols, size_t index);

// Tells streams apart where their handles do not. Work of one identity runs in order.
typedef struct {
  uintptr_t stream;
  uint64_t serial;   // differs when a handle is used again; 0 if the vendor does not say
  uint64_t capture;  // the graph that the stream is being captured into, or 0
} tk_stream_identity;

typedef struct {
  tk_status (*create)(tk_device *device, void **stream);
  void (*destroy)(tk_device *device, void *stream);
  tk_status (*wait)(tk_device *device, void *stream);
  // `then` is a stream of `follower`, which is this device or another of its driver.
  tk_status (*order)(tk_device *device, void *first, tk_device *follower, void *then);
  // Where a handle is used again and there is no serial, it orders the new stream after the old.
  tk_status (*identify)(tk_device *device, void *stream, tk_stream_identity *identity);
  // Orders the current stream after the finished calls on the `stream` of an identity, even if that
  // has since been destroyed.
  tk_status (*follow)(tk_device *device, uintptr_t stream);
  // For a stream that is being captured. From any thread, and even after a failure, sets `is_gone`
  // once that graph can no longer run. If the vendor's library does not say, that is never.
  tk_status (*watch_graph)(tk_device *device, void *stream, _Atomic bool *is_gone);
  // `write` and `read`, without waiting until the host's memory is free again.
  tk_status (*queue_write)(tk_device *device, const tk_buffer *to, const void *from);
  tk_status (*queue_read)(tk_device *device, void *to, const tk_buffer *from);
} tk_stream_driver;

typedef struct {
  const char *name;
  DLDeviceType device_type;
  bool handles_are_addresses;  // if so, buffers with different handles may overlap
  uint32_t foreign_images;     // bit t: `score` is also offered the images of device type t

  // Optional. The runtime opens the library and fills a table of `api_size` bytes for `start`.
  const char *library;
  const char *const *other_libraries;  // optional: more names to try in order, then NULL
  const char *symbols;
  size_t api_size;

  // Called until it succeeds. `platform` is for `open`, which sets the state and description.
  tk_status (*start)(const void *api, void **platform, size_t *device_count);
  tk_status (*open)(void *platform, tk_device *device);
  // Optional: sets the number of the device that managed memory was allocated on, if it knows it.
  void (*find_home)(void *platform, const void *address, int *number);

  // Sizes are positive. `free` and `unload` let queued work finish first.
  tk_status (*alloc)(tk_device *device, size_t size, void **handle);
  void (*free)(tk_device *device, void *handle);
  // Optional: memory that is never freed, and that the host can use while kernels store to it.
  // It holds fault words alone. If `mapped` is set to NULL, they are copied like any other memory.
  tk_status (*alloc_mapped)(tk_device *device, size_t size, void **handle, void **mapped);
  // Optional: refuses a caller's buffer that the device does not own.
  tk_status (*check_buffer)(tk_device *device, const tk_buffer *buffer);
  // Optional, for a simulator: a program's temporary begins its life, unwritten, or ends it.
  tk_status (*begin_temporary)(tk_device *device, const tk_buffer *buffer);
  void (*end_temporary)(tk_device *device, const tk_buffer *buffer);
  // Each moves the `high` bytes of a buffer whose `low` is zero. Those of `copy` do not overlap.
  // The CPU needs only `write`.
  tk_status (*write)(tk_device *device, const tk_buffer *to, const void *from);
  tk_status (*read)(tk_device *device, void *to, const tk_buffer *from);
  tk_status (*copy)(tk_device *device, const tk_buffer *to, const tk_buffer *from);

  // Optional: refuses an image of the right type that the device cannot run. The best score wins.
  tk_status (*score)(tk_device *device, const tk_image *image, int *score);
  tk_status (*load)(tk_device *device, const tk_image *image, void **code);
  void (*unload)(tk_device *device, void *code);

  // Optional: sees every launch of a call before the first is made.
  tk_status (*check_launch)(tk_device *device, const tk_launch *launch);
  tk_status (*launch)(tk_device *device, const tk_launch *launch);
  // Optional: `submit` ends a call, or precedes a callback or follows one that queues work. It
  // starts the work that `launch` held back.
  tk_status (*submit)(tk_device *device);
  tk_status (*wait)(tk_device *device);

  const tk_stream_driver *streams;  // optional
} tk_driver;

// A profiler's stand-in for the driver's `launch`, which it sets while no call is running.
typedef struct {
  tk_status (*launch)(void *user, tk_device *device, const tk_launch *launch);
  void *user;
} tk_launcher;

enum { TK_DESCRIPTION_SIZE = 320, TK_CHIP_SIZE = 32 };

struct tk_device {
  const tk_driver *driver;
  DLDevice id;
  void *state;  // the driver's
  char description[TK_DESCRIPTION_SIZE];
  char chip[TK_CHIP_SIZE];        // to compile for: "gfx942", "sm_90"; may be empty
  char target[2 * TK_CHIP_SIZE];  // the runtime joins the driver's name and the chip
  pthread_key_t current_stream;   // if the driver has streams
  int workers;  // the blocks that it runs at once, for tk.workers; 0 if the driver cannot say
  struct tk_temporary *idle_temporaries;      // under TK_LOCK_TEMPORARIES
  struct tk_fault_page *_Atomic fault_pages;  // only grows, under TK_LOCK_FAULTS
  tk_launcher launcher;
  tk_device *next;
};

// In libtkrt-cpu.a these are constants, which leaves out the code that only GPUs and lazy
// modules need.
#ifdef TK_CPU_ONLY
enum { TK_HAS_GPUS = false, TK_HAS_LAZY = false };
#else
enum { TK_HAS_GPUS = true, TK_HAS_LAZY = true };
#endif

static inline bool tk_is_cpu(const tk_device *device) {
  return !TK_HAS_GPUS || device->id.device_type == kDLCPU;
}

static inline const tk_stream_driver *tk_streams_of(const tk_device *device) {
  return TK_HAS_GPUS ? device->driver->streams : NULL;
}

extern const tk_driver tk_cpu_driver, tk_cuda_driver, tk_hip_driver, tk_opencl_driver,
    tk_vulkan_driver;

// Adds a driver from outside this library, for good. Repeating is harmless; a name or a device type
// that another driver has is refused.
TK_API tk_status tk_driver_add(const tk_driver *driver);

// Opens the driver's library, which then stays open, and gives its table of functions.
tk_status tk_driver_load_library(const tk_driver *driver, TK_GIVE void **api);

#endif
