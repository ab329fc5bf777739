// Calls an export's function for tvm-ffi: with its arguments, on its stream, raising its errors.
#include "runtime/call/arguments.h"
#include "runtime/call/managed.h"
#include "runtime/device/device.h"
#include "runtime/module/export.h"
#include <dlfcn.h>
#include <stdlib.h>

// tvm-ffi's TVMFFIAny, and the type indices that a kernel can take.
typedef struct {
  int32_t type;
  uint32_t unused;
  union {
    int64_t integer;
    double real;
    const char *pointer;
  } as;
} any;

enum { NONE = 0, INT = 1, BOOL = 2, FLOAT = 3, TENSOR_POINTER = 7, TENSOR_OBJECT = 70 };
enum { OBJECT_HEADER_BYTES = 24 };

typedef void *stream_getter(int32_t device_type, int32_t device_id);
typedef void raiser(const char *kind, const char *message);

static tk_status convert(const any *value, tk_arg *arg) {
  switch (value->type) {
  case INT:
  case BOOL: *arg = tk_arg_int(value->as.integer); return TK_OK;
  case FLOAT: *arg = tk_arg_float(value->as.real); return TK_OK;
  case TENSOR_POINTER: *arg = tk_arg_tensor((const DLTensor *)value->as.pointer); return TK_OK;
  case TENSOR_OBJECT:
    *arg = tk_arg_tensor((const DLTensor *)(value->as.pointer + OBJECT_HEADER_BYTES));
    return TK_OK;
  case NONE: return tk_invalid("expected a tensor or a number, but got None");
  default:
    return tk_invalid("expected a tensor or a number, but got tvm-ffi's type %d", value->type);
  }
}

// tvm-ffi may enter the process after the runtime, so a miss is never remembered.
static void *stream_of_caller(DLDevice id) {
  static stream_getter *_Atomic kept;
  stream_getter *get = kept;
  if (!get) kept = get = (stream_getter *)dlsym(RTLD_DEFAULT, "TVMFFIEnvGetStream");
  return get ? get((int32_t)id.device_type, id.device_id) : NULL;
}

static tk_status call_on_device(const tk_function *function, const tk_arg *args, size_t count,
                                const DLTensor *tensor) {
  tk_status status = TK_OK;
  tk_device *device;
  TK_TRY(tk_tensor_device(tensor, &device));
  // Another library's Vulkan or OpenCL tensor points to a struct of that library's own.
  if (!device->driver->handles_are_addresses)
    TK_TRY(tk_invalid("tensors on %s cannot come through tvm-ffi", device->driver->name));
  if (!tk_streams_of(device)) return tk_call(function, args, count);
  void *before = tk_stream_current(device);
  TK_TRY(tk_stream_use(device, stream_of_caller(device->id)));
  status = tk_call(function, args, count);
  tk_status_free(tk_stream_use(device, before));
  return status;
done:
  return tk_annotate(status, "calling %s", function->signature.name);
}

static tk_status convert_and_call(const tk_function *function, const any *values, size_t count,
                                  tk_arg *args) {
  size_t first = count;
  for (size_t n = 0; n < count; n++) {
    tk_status status = convert(&values[n], &args[n]);
    if (status)
      return tk_annotate(tk_blame_argument(status, function, n), "calling %s",
                         function->signature.name);
    if (first == count && args[n].kind == TK_ARG_TENSOR && args[n].as.tensor) first = n;
  }
  if (!TK_HAS_GPUS || first == count || args[first].as.tensor->device.device_type == kDLCPU)
    return tk_call(function, args, count);
  return call_on_device(function, args, count,
                        args[tk_deciding_tensor(args, count, first)].as.tensor);
}

static tk_status call(const tk_function *function, const any *values, size_t count) {
  tk_arg few[64];
  // A wrong count is refused before any argument is read.
  if (count != function->signature.parameter_count) return tk_call(function, &(tk_arg){0}, count);
  if (count <= TK_COUNT(few)) return convert_and_call(function, values, count, few);
  tk_arg *many = calloc(count, sizeof *many);
  tk_status status = many ? convert_and_call(function, values, count, many) : tk_out_of_memory();
  free(many);
  return status;
}

int tk_call_from_tvm_ffi(tk_export *exported, size_t function, const void *args, int32_t count) {
  tk_module *module;
  tk_status status = tk_export_module(exported, &module);
  if (!status) status = call(&module->functions[function], args, (size_t)count);
  if (!status) return 0;
  tk_code code = tk_status_code(status);
  const char *kind = code == TK_INVALID_ARGUMENT ? "ValueError"
                     : code == TK_OUT_OF_MEMORY  ? "MemoryError"
                                                 : "RuntimeError";
  raiser *fail = (raiser *)dlsym(RTLD_DEFAULT, TK_TVM_FFI_RAISE);
  if (fail) fail(kind, tk_status_message(status));
  tk_status_free(status);
  return -1;
}
