// What the files of the Vulkan driver share.
#ifndef TK_RUNTIME_DRIVERS_VULKAN_VULKAN_H
#define TK_RUNTIME_DRIVERS_VULKAN_VULKAN_H

#include "runtime/drivers/driver.h"
#include "runtime/drivers/vulkan/api.h"
#include "runtime/status.h"
#include <pthread.h>
#include <sys/types.h>

// A Vulkan tensor's `data` points to one of these.
typedef struct {
  VkBuffer buffer;
  VkDeviceMemory memory;
  uint64_t size;  // as asked for; the buffer goes on to the next whole word
  char *mapped;   // NULL if the host must go through the staging buffer
} vulkan_buffer;

// A kernel may reach a narrow element through the 32-bit word that holds it.
static inline uint64_t vulkan_whole_words(uint64_t size) { return (size + 3) / 4 * 4; }

enum {
  VULKAN_MAX_BINDINGS = TK_MAX_KERNEL_ARGUMENTS + 2,  // with the arguments, and a watch
  VULKAN_BATCHES = 4,
  VULKAN_BATCH_LAUNCHES = 128,
  VULKAN_BATCH_DESCRIPTORS = 2048,
  VULKAN_ARGUMENT_BYTES = TK_MAX_KERNEL_ARGUMENTS * 8,  // a multiple of any offset alignment
};

// A command buffer, with all that must stay untouched until it has run.
typedef struct {
  VkCommandPool command_pool;
  VkCommandBuffer commands;
  VkDescriptorPool descriptor_pool;
  VkFence fence;
  vulkan_buffer arguments;  // a slot for each launch, for what push constants cannot hold
  uint32_t launch_count, descriptor_count;
  bool is_recording, is_pending;
} vulkan_batch;

// VkPhysicalDeviceCooperativeMatrixFeaturesKHR, which the headers of Debian 12 predate.
typedef struct {
  uint32_t type;
  void *next;
  VkBool32 cooperativeMatrix, is_robust;
} vulkan_matrix_features;

typedef struct {
  uint32_t sides[2], depth;  // M and N, and K
} vulkan_matrix_shape;

// The optional features that kernels may use, as structures ready to be chained.
typedef struct {
  VkPhysicalDeviceFeatures2 core;
  VkPhysicalDevice16BitStorageFeatures storage16;
  VkPhysicalDevice8BitStorageFeatures storage8;
  VkPhysicalDeviceShaderFloat16Int8Features small_types;
  VkPhysicalDeviceShaderAtomicInt64Features atomic_int64;
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_control;
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
  vulkan_matrix_features matrices;
  VkPhysicalDeviceFloatControlsProperties float_controls;
  VkPhysicalDeviceSubgroupProperties subgroups;
  const char *extensions[8];
  uint32_t extension_count;
} vulkan_features;

typedef struct vulkan_device {
  const vulkan_api *vk;
  VkDevice device;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  vulkan_features features;
  uint64_t max_allocation_size;
  uint32_t loop_limit;     // the loop iterations after which a thread silently stops, or 0
  uint32_t subgroup_size;  // 0 unless subgroups can shuffle, and be made full
  vulkan_matrix_shape matrix_shape;  // zeros unless it has cooperative matrices that tk can use
  bool maps_tensors;
  pid_t process;  // that opened the device
  struct vulkan_device *next;

  pthread_mutex_t lock;  // guards what follows, and the pipelines of every image
  bool is_exiting;
  VkQueue queue;
  vulkan_batch batches[VULKAN_BATCHES];
  unsigned current_batch;
  tk_status unreported;  // a failure of a call's launches, for the next submission to give
  void *buffers;         // a tsearch tree of the handles given out
  uint32_t allocation_count;
  vulkan_buffer dummy, staging, watch;
} vulkan_device;

// A block that is too large for the device may run as several workgroups, each in a dispatch.
enum { VULKAN_MAX_PARTS = 8 };

typedef struct {
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkPipeline parts[VULKAN_MAX_PARTS];
  uint32_t part_count;
  bool is_watched;  // has one more binding, to report a loop that was cut short
} vulkan_pipeline;

// What a kernel uses. A type's bit is its width in bytes, and for a float 16 times that.
enum {
  VULKAN_USES_INT8 = 1,
  VULKAN_USES_INT16 = 2,
  VULKAN_USES_INT64 = 8,
  VULKAN_USES_FLOAT16 = 2 * 16,
  VULKAN_USES_FLOAT64 = 8 * 16,
  VULKAN_USES_FLOAT_CONTROLS = 1 << 8,
  VULKAN_USES_WIDE_BUFFER_ATOMICS = 1 << 9,
  VULKAN_USES_WIDE_SHARED_ATOMICS = 1 << 10,
  VULKAN_USES_SHUFFLES = 1 << 11,
  VULKAN_USES_FIRST_THREAD = 1 << 12,
  VULKAN_USES_MATRICES = 1 << 13,  // where there are any
};

// The part of a SPIR-V module that one entry point needs.
typedef struct {
  const uint32_t *words, *end;
  const uint32_t *entry_point, *function;
  uint32_t uses;                  // VULKAN_USES_*
  uint32_t word_type, bool_type;  // 0 if the module has none
  struct vulkan_id {
    const uint32_t *definition;  // for an id inside a function, that function's
    bool is_live;
  } *ids;
} vulkan_slice;

// A module for one kernel on one device.
typedef struct {
  uint32_t *words, *end;
  uint32_t *function;      // of the entry point
  uint32_t *threads;       // the word that gives the workgroup's size along x
  uint32_t subgroup_size;  // as the device's, if the kernel is to shuffle by subgroups
  uint32_t watch_binding;  // 0 if it is not watched
  bool has_matrices;
} vulkan_shader;

// TK_OK for VK_SUCCESS. VULKAN_CALL names the function in a failure.
tk_status vulkan_check(VkResult result, const char *function);
#define VULKAN_CALL(vk, function, ...) vulkan_check((vk)->function(__VA_ARGS__), #function)

// device.c
tk_status vulkan_device_create(const vulkan_api *vk, VkInstance instance, VkPhysicalDevice physical,
                               uint32_t queue_family, tk_device *device);
// Fails, and leaves the lock alone, in a forked child and once the process is exiting.
tk_status vulkan_lock(vulkan_device *v);
void vulkan_unlock(vulkan_device *v);
// Locks and waits for queued work. If that gives false, nothing may be destroyed.
bool vulkan_lock_idle(vulkan_device *v);

// features.c
tk_status vulkan_query_features(vulkan_device *v, VkPhysicalDevice physical, bool *is_llvmpipe);
// Says whether a kernel with these uses needs the capability, and refuses it if the device lacks
// that.
tk_status vulkan_admit_capability(const vulkan_features *features, uint32_t capability,
                                  uint32_t uses, bool *is_needed);
tk_status vulkan_admit_floats(const vulkan_features *features, uint32_t width);

// slice.c
tk_status vulkan_check_image(const tk_image *image);
// For a checked image. The caller frees `slice->ids`.
tk_status vulkan_find_slice(const tk_image *image, const char *name, vulkan_slice *slice);
bool vulkan_slice_keeps(const vulkan_slice *slice, const uint32_t *op);

// shader.c: the caller sets the shader's options, and frees its words.
tk_status vulkan_write_shader(const vulkan_features *features, const vulkan_slice *slice,
                              vulkan_shader *shader);

// matrix_shapes.c: follows vulkan_query_features.
tk_status vulkan_choose_matrix_shape(vulkan_device *v, VkInstance instance,
                                     VkPhysicalDevice physical);

// matrices.c: may replace a written shader, which is then final, by one that has matrices.
tk_status vulkan_use_matrices(const vulkan_device *v, const tk_kernel_record *kernel,
                              vulkan_shader *shader);

// queue.c: all but the last two need the lock.
tk_status vulkan_batches_create(vulkan_device *v, uint32_t queue_family);
void vulkan_batches_destroy(vulkan_device *v);
// Gives a batch with room for one more command, which will run after all earlier ones.
tk_status vulkan_record(vulkan_device *v, uint32_t descriptor_count, vulkan_batch **out);
tk_status vulkan_finish(vulkan_device *v);
tk_status vulkan_submit(tk_device *device);
tk_status vulkan_wait(tk_device *device);

// memory_types.c
typedef enum { VULKAN_FOR_TENSOR, VULKAN_FOR_HOST } vulkan_memory_use;
typedef struct {
  int type;  // negative if there is none
  bool maps;
} vulkan_memory_choice;
// `allowed` has a bit for each type. `may_map` is for tensors.
vulkan_memory_choice vulkan_choose_memory(const VkPhysicalDeviceMemoryProperties *memory,
                                          uint32_t allowed, vulkan_memory_use use, bool may_map);

// memory.c: the first two need the lock.
tk_status vulkan_buffer_create(vulkan_device *v, uint64_t size, vulkan_memory_use use,
                               vulkan_buffer *buffer);
void vulkan_buffer_destroy(vulkan_device *v, vulkan_buffer *buffer);
tk_status vulkan_alloc(tk_device *device, size_t size, void **handle);
tk_status vulkan_alloc_mapped(tk_device *device, size_t size, void **handle, void **mapped);
void vulkan_free(tk_device *device, void *handle);
tk_status vulkan_check_buffer(tk_device *device, const tk_buffer *buffer);

// copy.c
tk_status vulkan_write(tk_device *device, const tk_buffer *to, const void *from);
tk_status vulkan_read(tk_device *device, void *to, const tk_buffer *from);
tk_status vulkan_copy(tk_device *device, const tk_buffer *to, const tk_buffer *from);

// pipeline.c
tk_status vulkan_load(tk_device *device, const tk_image *image, void **loaded);
void vulkan_unload(tk_device *device, void *loaded);
// Needs the lock. Compiles the kernel on first use.
tk_status vulkan_find_pipeline(vulkan_device *v, void *loaded, const tk_kernel *kernel,
                               const vulkan_pipeline **pipeline);

// launch.c
uint32_t vulkan_binding_count(const tk_kernel_record *kernel);
tk_status vulkan_check_launch(tk_device *device, const tk_launch *launch);
tk_status vulkan_launch(tk_device *device, const tk_launch *launch);

// probe.c
tk_status vulkan_measure_loop_limit(tk_device *device, uint32_t *limit);

// watch.c
typedef enum {
  VULKAN_DECORATIONS,
  VULKAN_GLOBALS,
  VULKAN_FUNCTIONS,
  VULKAN_SECTIONS
} vulkan_section;
enum { VULKAN_WATCH_WORDS = 160 };  // at most
// Adds to the end of a section what makes the shader report a loop that was cut short.
void vulkan_write_watch(const vulkan_slice *slice, vulkan_section section, vulkan_shader *shader);
// These need the lock. The second waits for the watched launch that follows the first.
tk_status vulkan_start_watch(vulkan_device *v);
tk_status vulkan_end_watch(vulkan_device *v);

#endif
