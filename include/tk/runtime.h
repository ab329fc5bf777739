// libtkrt: loads modules, holds tensors on devices, and calls kernels.
//
// Every function is thread-safe. None exits, aborts or prints.
#ifndef TK_RUNTIME_H
#define TK_RUNTIME_H

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tk/abi.h>
#include <tk/api.h>

#ifdef __cplusplus
extern "C" {
#endif

// --- Errors --------------------------------------------------------------------------------------

// TK_OK, or a failure that the caller passes on or frees.
typedef struct tk_failure *tk_status;
#define TK_OK ((tk_status)0)

typedef enum {
  TK_SUCCESS,
  TK_INVALID_ARGUMENT,  // the call does not fit the function, or the request makes no sense
  TK_INVALID_MODULE,    // damaged, not a module, or of a newer format
  TK_NOT_FOUND,         // no such file, function or device
  TK_UNAVAILABLE,       // a driver, a feature or an image for this device is missing
  TK_LIMIT_EXCEEDED,    // more than the device can do
  TK_OUT_OF_MEMORY,
  TK_DEVICE_ERROR,
} tk_code;

TK_API TK_GIVE tk_status tk_status_create(tk_code code, const char *format, ...) TK_PRINTF(2, 3);
// Puts "context: " before a failure's message. TK_OK passes through.
TK_API TK_GIVE tk_status tk_annotate(TK_TAKE tk_status status, const char *format, ...)
    TK_PRINTF(2, 3);
TK_API tk_code tk_status_code(tk_status status);
TK_API const char *tk_status_message(tk_status status);
TK_API void tk_status_free(TK_TAKE tk_status status);

// --- Devices -------------------------------------------------------------------------------------

// Devices are opened on first use and last as long as the process.
typedef struct tk_device tk_device;

// The drivers in this library ("cpu", "cuda", ...), then NULL. This starts none of them.
TK_API const char *tk_driver_name(size_t index);
// TK_UNAVAILABLE, with the reason, where the driver cannot start on this machine.
TK_API tk_status tk_driver_device_count(const char *driver, size_t *count);

// `name` is a driver's, with an optional number: "cpu", "vulkan", "vulkan:1".
TK_API tk_status tk_device_open(const char *name, tk_device **device);
TK_API const char *tk_device_description(const tk_device *device);
// What to compile for, to run here: "cpu", "cuda:sm_90", "rocm:gfx1100".
TK_API const char *tk_device_target(const tk_device *device);
TK_API DLDevice tk_device_id(const tk_device *device);
// Waits for the calls made so far, on every stream, and reports a failure among them.
TK_API tk_status tk_device_wait(tk_device *device);
// The same for a caller that cannot pass a failure on, such as a destructor. A kernel's failed
// check is left for the next wait to report.
TK_API tk_status tk_device_finish(tk_device *device);
// Frees the temporaries that calls keep for next time, but not those of live captured graphs.
TK_API void tk_device_trim(tk_device *device);

// --- Streams -------------------------------------------------------------------------------------

// A stream is a cudaStream_t or a hipStream_t, whoever made it. NULL is the default stream, and the
// only one on other devices. Each thread has a current stream on each device, at first NULL, which
// takes the thread's calls and copies.
TK_API tk_status tk_stream_use(tk_device *device, void *stream);
TK_API void *tk_stream_current(const tk_device *device);
// The new stream is not ordered with the default one. On a device without streams it is NULL.
TK_API tk_status tk_stream_create(tk_device *device, TK_GIVE void **stream);
// Waits for it first. If it is this thread's current stream, NULL takes its place.
TK_API void tk_stream_destroy(tk_device *device, TK_TAKE void *stream);
TK_API tk_status tk_stream_wait(tk_device *device, void *stream);
// Makes later work on `then` wait for the work so far on `first`. The host does not wait.
TK_API tk_status tk_stream_order(tk_device *device, void *first, void *then);

// --- Tensors -------------------------------------------------------------------------------------

enum { TK_DL_BOOL = 6 };  // DLPack's code for bool, which headers before 0.8 lack

// A row-major tensor with undefined contents. For a view, copy the struct and change its
// byte_offset, shape and strides. On the CPU, any DLTensor serves as well as one made here.
TK_API tk_status tk_tensor_create(tk_device *device, DLDataType type, int32_t rank,
                                  const int64_t *shape, TK_GIVE DLTensor **tensor);
// Queued work that uses the tensor still finishes.
TK_API void tk_tensor_destroy(TK_TAKE DLTensor *tensor);
// The device whose kernels take the tensor: the CPU for pinned memory, its home GPU for managed.
TK_API tk_status tk_tensor_device(const DLTensor *tensor, tk_device **device);
// Copies between row-major tensors of one type and shape, on any devices, after earlier calls on
// their current streams. On return, host memory is filled or free to be used again.
TK_API tk_status tk_tensor_copy(const DLTensor *to, const DLTensor *from);
// The same, but the caller must wait for the stream before touching or freeing the host's memory.
TK_API tk_status tk_tensor_copy_async(const DLTensor *to, const DLTensor *from);

// Writes a name such as "f32", "i1" or "f16x2", and returns `text`.
enum { TK_TYPE_NAME_SIZE = 24 };
TK_API const char *tk_type_name(DLDataType type, char text[TK_TYPE_NAME_SIZE]);

// --- Modules -------------------------------------------------------------------------------------

// A module is code: load only those that you would trust as shared libraries.
typedef struct tk_module tk_module;
typedef struct tk_function tk_function;  // lasts as long as its module

// Each takes a module file or an exported shared library. The first maps large constants from the
// file: replace it by renaming another over it, since calls fail once it has been written to.
TK_API tk_status tk_module_load(const char *path, TK_GIVE tk_module **module);
// Copies the bytes.
TK_API tk_status tk_module_load_bytes(const void *bytes, size_t size, TK_GIVE tk_module **module);
TK_API void tk_module_destroy(TK_TAKE tk_module *module);

// Each gives NULL past the last.
TK_API const char *tk_module_target(const tk_module *module, size_t index);
TK_API const tk_function *tk_module_function(const tk_module *module, size_t index);

// Says where the functions that take no tensors run. At first that is the CPU if the module has
// code for it, and otherwise the first device of its first target.
TK_API void tk_module_set_device(tk_module *module, const tk_device *device);

// Joins a host half to the device code of one of its targets, which it copies. Code with another
// stamp is refused.
TK_API tk_status tk_module_import(tk_module *module, const char *path);
TK_API tk_status tk_module_import_bytes(tk_module *module, const void *bytes, size_t size);
// These two count targets as tk_module_target does. The source has no NUL of its own, and lasts as
// long as the module. Where the code is binary or absent, TK_UNAVAILABLE says which.
TK_API tk_image_form tk_module_form(const tk_module *module, size_t index);
TK_API tk_status tk_module_source(const tk_module *module, size_t index, const char **text,
                                  size_t *length);

// A NULL name finds the entry function: a lone one, or else the one named "main".
TK_API tk_status tk_module_find(const tk_module *module, const char *name,
                                const tk_function **function);

// The registry finds a function of any registered module, by its prefix and name joined. A module
// leaves it when destroyed. Registering one twice is harmless; a name that is taken is refused.
TK_API tk_status tk_registry_add(tk_module *module);
TK_API tk_status tk_registry_find(const char *name, const tk_function **function);
// The module with just this prefix; among several, the one with this function, unless that is NULL.
// An export made with --system-lib is registered while it is loaded, and destroying it does
// nothing.
TK_API tk_status tk_registry_find_module(const char *prefix, const char *name, tk_module **module);

// --- Signatures ----------------------------------------------------------------------------------

typedef struct {
  int64_t extent;    // or TK_EXTENT_DYNAMIC
  int64_t stride;    // or TK_STRIDE_ANY, TK_STRIDE_PACKED
  const char *text;  // "K/2"; may be empty where the extent is static
  int32_t size;      // the size that the extent is simply equal to, or -1
} tk_dimension;

typedef struct {
  const char *name;  // may be empty
  DLDataType type;
  bool is_tensor;
  bool is_bound;    // it is marked tk.bound, and tk_bind can compute ahead from it
  unsigned access;  // TK_ACCESS_*
  int32_t size;     // the size that this scalar is equal to, or -1
  int32_t rank;
  const tk_dimension *dimensions;
} tk_parameter;

typedef struct {
  const char *name;
  size_t parameter_count;
  const tk_parameter *parameters;
  size_t size_count;
  const char *const *size_names;
} tk_signature;

TK_API const tk_signature *tk_function_signature(const tk_function *function);
// These take a value for each of the signature's sizes. An extent that overflows is -1.
TK_API int64_t tk_function_extent(const tk_function *function, size_t parameter, int32_t dimension,
                                  const int64_t *sizes);
// Floating-point operations in one call, or a negative number if the compiler could not count them.
TK_API double tk_function_flops(const tk_function *function, const int64_t *sizes);

// --- Calls ---------------------------------------------------------------------------------------

// A pointer is for callbacks alone, and the last for callbacks and tk_bind.
typedef enum { TK_ARG_TENSOR, TK_ARG_INT, TK_ARG_FLOAT, TK_ARG_POINTER, TK_ARG_NONE } tk_arg_kind;

typedef struct {
  tk_arg_kind kind;
  union {
    const DLTensor *tensor;
    int64_t integer;  // must fit the parameter, signed or unsigned; serves for a float too
    double real;
    void *pointer;
  } as;
} tk_arg;

static inline tk_arg tk_arg_tensor(const DLTensor *tensor) {
  tk_arg arg = {TK_ARG_TENSOR, {tensor}};
  return arg;
}

static inline tk_arg tk_arg_int(int64_t integer) {
  tk_arg arg = {TK_ARG_INT, {NULL}};
  arg.as.integer = integer;
  return arg;
}

static inline tk_arg tk_arg_float(double real) {
  tk_arg arg = {TK_ARG_FLOAT, {NULL}};
  arg.as.real = real;
  return arg;
}

static inline tk_arg tk_arg_pointer(void *pointer) {
  tk_arg arg = {TK_ARG_POINTER, {NULL}};
  arg.as.pointer = pointer;
  return arg;
}

static inline tk_arg tk_arg_none(void) {
  tk_arg arg = {TK_ARG_NONE, {NULL}};
  return arg;
}

// Runs the function on the device of its tensors. The arguments and the device's limits are checked
// first, and a refused call writes nothing. A GPU may still be at work on return.
//
// If a kernel's check of its data fails, so does the call on the CPU. On other devices that failure
// comes once, from the stream's next wait or copy with the host, or from a later call on it.
TK_API tk_status tk_call(const tk_function *function, const tk_arg *args, size_t count);

// Gives a function that takes only the arguments for which `args` has tk_arg_none(). If that binds
// all the parameters marked tk.bound, what depends only on those is computed now, and kept.
//
// What the function only reads is taken by value: on return, the caller may change or free it. A
// tensor that it writes is taken by reference, and its memory must outlast the bound function.
TK_API tk_status tk_bind(const tk_function *function, const tk_arg *args, size_t count,
                         TK_GIVE tk_function **bound);
// For what tk_bind gave. It must come before the module is destroyed.
TK_API void tk_function_destroy(TK_TAKE tk_function *bound);

// --- Callbacks -----------------------------------------------------------------------------------

// What a tk.call passes. It all lasts until the callback returns.
typedef struct {
  const tk_arg *args;  // tensors are on `device`, and have strides; integers are sign-extended
  size_t count;
  tk_device *device;
  tk_arg result;  // TK_ARG_NONE, until the callback sets it
} tk_invocation;

typedef struct {
  // Runs on the caller's thread, and may call tk. A failure, from tk_status_create, ends the call.
  tk_status (*function)(void *user, tk_invocation *invocation);
  void *user;
  // May be NULL. Runs when the callback has been replaced or removed, and no call is in it.
  void (*destroy)(void *user);
  // The device finishes its earlier work before the callback runs, unless this says that the
  // callback only queues more behind it.
  bool only_queues;
} tk_callback;

// Gives tk.call "name" its function, in every module, replacing any earlier one. Copies both
// arguments. After a failure, `user` is still the caller's.
TK_API tk_status tk_callback_set(const char *name, const tk_callback *callback);
TK_API tk_status tk_callback_remove(const char *name);

#ifdef __cplusplus
}
#endif

#endif
