// libamdhip64, defined against HIP's own header.
#include "test/doubles/engine.h"
#include <elf.h>
#include <stdio.h>
#include <string.h>

// Only later headers have these, so they are defined here with types of the double's own.
#define hipUserObjectCreate declared_create
#define hipUserObjectRelease declared_release
#define hipGraphRetainUserObject declared_retain
#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#pragma GCC visibility pop
#undef hipUserObjectCreate
#undef hipUserObjectRelease
#undef hipGraphRetainUserObject

const struct vendor_facts vendor = {"HIP", "gfx942:sramecc+:xnack-,gfx1100,gfx90a:sramecc+:xnack-",
                                    6020, .is_hip = true, .bad_stream = hipErrorContextIsDestroyed};

enum { KIB = 1024 };

// `number` is the low byte of a code object's flags.
typedef struct {
  const char *name;
  unsigned number;
  int wave_size, shared_kib;
} processor;

static const processor *processor_of(int device) {
  static const processor known[] = {{"gfx908", 0x30, 64, 64},  {"gfx90a", 0x3f, 64, 64},
                                    {"gfx942", 0x4c, 64, 64},  {"gfx950", 0x4f, 64, 160},
                                    {"gfx1030", 0x36, 32, 64}, {"gfx1100", 0x41, 32, 64},
                                    {"gfx1101", 0x46, 32, 64}, {"gfx1201", 0x4e, 32, 64}};
  const char *chip = machine.devices[device].chip;
  for (size_t p = 0; p < sizeof known / sizeof *known; p++)
    if (strncmp(known[p].name, chip, strlen(known[p].name)) == 0) return &known[p];
  breach("it does not know %s", chip);
}

// --- Devices -------------------------------------------------------------------------------------

const char *hipGetErrorName(hipError_t error) {
  switch (error) {
  case hipErrorOutOfMemory: return "hipErrorOutOfMemory";
  case hipErrorNoDevice: return "hipErrorNoDevice";
  case hipErrorIllegalAddress: return "hipErrorIllegalAddress";
  default: return "hipErrorUnknown";
  }
}

hipError_t hipGetLastError(void) {
  int error = last_error;
  last_error = 0;
  return error;
}

hipError_t hipGetDeviceCount(int *count) {
  return GUARDED(NEEDS_START, put_int(count, machine.device_count));
}

hipError_t hipRuntimeGetVersion(int *version) {
  return GUARDED(NEEDS_START, put_int(version, (machine.version / 1000 * 10000000) +
                                                   (machine.version % 1000 * 10000)));
}

hipError_t hipGetDevice(int *device) {
  return GUARDED(NEEDS_START, put_int(device, current_device));
}

hipError_t hipSetDevice(int device) {
  return GUARDED(NEEDS_START,
                 check_device(device) ? INVALID_DEVICE : put_int(&current_device, device));
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
  return GUARDED(NEEDS_START, name_device(name, size, device));
}

static int device_attribute(int *value, hipDeviceAttribute_t attribute, int device) {
  if (check_device(device)) return INVALID_DEVICE;
  switch (attribute) {
  case hipDeviceAttributeWarpSize: return put_int(value, processor_of(device)->wave_size);
  case hipDeviceAttributeMultiprocessorCount: return put_int(value, MULTIPROCESSORS);
  case hipDeviceAttributeMaxThreadsPerMultiProcessor:
    return put_int(value, THREADS_PER_MULTIPROCESSOR);
  case hipDeviceAttributeMaxSharedMemoryPerBlock:
    return put_int(value, processor_of(device)->shared_kib * KIB);
  default: breach("it does not know device attribute %d", attribute);
  }
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
  return GUARDED(NEEDS_START, device_attribute(value, attribute, device));
}

static int fill_properties(void *properties, size_t size, size_t chip_at, int device) {
  if (check_device(device)) return INVALID_DEVICE;
  memset(properties, '?', size);
  snprintf((char *)properties + chip_at, 256, "%s", machine.devices[device].chip);
  return 0;
}

// From 6.0 on, the header renames this one to the next.
#undef hipGetDeviceProperties
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
TK_API hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  return GUARDED(NEEDS_START, fill_properties(properties, 792, 396, device));
}

#ifndef OLD_LIBRARY
TK_API hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t *properties, int device) {
  return GUARDED(NEEDS_START, fill_properties(properties, 1472, 1160, device));
}
#endif

hipError_t hipDeviceSynchronize(void) { return GUARDED(NEEDS_DEVICE | WAITS, device_wait()); }

// --- Memory --------------------------------------------------------------------------------------

hipError_t hipMalloc(void **pointer, size_t size) {
  uint64_t address = 0;
  hipError_t error = GUARDED(NEEDS_DEVICE, memory_alloc(&address, size));
  memcpy(pointer, &address, sizeof *pointer);
  return error;
}

hipError_t hipFree(void *pointer) { return GUARDED(NEEDS_DEVICE, memory_free((uintptr_t)pointer)); }

hipError_t hipHostMalloc(void **host, size_t size, unsigned flags) {
  bool is_mapped = flags == (hipHostMallocMapped | hipHostMallocCoherent);
  return GUARDED(NEEDS_DEVICE, memory_alloc_mapped(host, size, is_mapped));
}

hipError_t hipHostFree(void *host) { return GUARDED(NEEDS_DEVICE, memory_free_mapped(host)); }

hipError_t hipHostGetDevicePointer(void **pointer, void *host, unsigned flags) {
  uint64_t address = 0;
  hipError_t error =
      GUARDED(NEEDS_DEVICE, flags ? INVALID_VALUE : memory_find_mapped(&address, host));
  memcpy(pointer, &address, sizeof *pointer);
  return error;
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t size, hipStream_t stream) {
  return GUARDED(NEEDS_DEVICE, memory_copy(NULL, (uintptr_t)to, from, 0, size, stream));
}

hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t size, hipStream_t stream) {
  return GUARDED(NEEDS_DEVICE, memory_copy(to, 0, NULL, (uintptr_t)from, size, stream));
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t size,
                              hipStream_t stream) {
  return GUARDED(NEEDS_DEVICE,
                 memory_copy(NULL, (uintptr_t)to, NULL, (uintptr_t)from, size, stream));
}

// --- Streams and events --------------------------------------------------------------------------

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  return GUARDED(NEEDS_DEVICE, stream_create((void **)stream, current_device, flags));
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return GUARDED(NEEDS_DEVICE, stream_destroy(stream));
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return GUARDED(NEEDS_DEVICE | WAITS, stream_wait(stream));
}

#ifndef OLD_LIBRARY
hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status,
                                   unsigned long long *id) {
  return GUARDED(NEEDS_DEVICE, stream_capture_info(stream, (int *)status, id));
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
  return GUARDED(NEEDS_START, exchange_capture_mode((int *)mode));
}

hipError_t
hipStreamGetCaptureInfo_v2(hipStream_t stream, hipStreamCaptureStatus *status,
                           unsigned long long *id, hipGraph_t *graph, const hipGraphNode_t **nodes,
                           size_t *node_count) {  // NOLINT(readability-non-const-parameter)
  if (nodes || node_count) breach("it does not know a graph's nodes");
  return GUARDED(NEEDS_DEVICE, graph_of_capture(stream, (int *)status, id, (double_graph **)graph));
}

TK_API hipError_t hipUserObjectCreate(user_object **created, void *data, void (*destroy)(void *),
                                      unsigned count, unsigned flags) {
  return GUARDED(NEEDS_START, object_create(created, data, destroy, count, flags));
}

TK_API hipError_t hipUserObjectRelease(user_object *object, unsigned count) {
  return GUARDED(NEEDS_START, object_release(object, count));
}

TK_API hipError_t hipGraphRetainUserObject(double_graph *graph, user_object *object, unsigned count,
                                           unsigned flags) {
  return GUARDED(NEEDS_START, object_give(graph, object, count, flags));
}
#endif

hipError_t hipEventCreateWithFlags(hipEvent_t *created, unsigned flags) {
  bool is_known = !(flags & ~(unsigned)(hipEventBlockingSync | hipEventDisableTiming));
  return GUARDED(NEEDS_DEVICE, is_known ? event_create((event **)created, flags) : INVALID_VALUE);
}

hipError_t hipEventRecord(hipEvent_t e, hipStream_t stream) {
  return GUARDED(NEEDS_DEVICE, event_record((event *)e, stream));
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t e, unsigned flags) {
  return GUARDED(NEEDS_DEVICE, event_await(stream, (event *)e, flags));
}

hipError_t hipEventSynchronize(hipEvent_t e) {
  return GUARDED(NEEDS_DEVICE | WAITS, event_wait((event *)e));
}

hipError_t hipEventDestroy(hipEvent_t e) {
  return GUARDED(NEEDS_DEVICE, event_destroy((event *)e));
}

// --- Modules -------------------------------------------------------------------------------------

// Two bits of the flags: unsupported, any, off, on.
static bool agrees_on(const char *feature, unsigned bits) {
  const char *ours = strstr(machine.devices[current_device].chip, feature);
  return bits < 2 || (ours && ours[strlen(feature)] == (bits == 3 ? '+' : '-'));
}

static int load(module **loaded, const void *code) {
  enum { CODE_OBJECT_V6 = 4 };
  Elf64_Ehdr header;
  if (strncmp(code, ELFMAG, SELFMAG) != 0) return hipErrorInvalidKernelFile;
  memcpy(&header, code, sizeof header);
  if (header.e_machine != EM_AMDGPU || header.e_type != ET_DYN ||
      (header.e_ident[EI_ABIVERSION] >= CODE_OBJECT_V6 && machine.version < 6030))
    return hipErrorInvalidKernelFile;
  const processor *ours = processor_of(current_device);
  if ((header.e_flags & 0xff) != ours->number || !agrees_on("xnack", header.e_flags >> 8 & 3) ||
      !agrees_on("sramecc", header.e_flags >> 10 & 3))
    return hipErrorNoBinaryForGpu;
  return module_load(loaded, code, elf_size(code), ours->name, true);
}

hipError_t hipModuleLoadData(hipModule_t *loaded, const void *code) {
  return GUARDED(NEEDS_DEVICE, load((module **)loaded, code));
}

hipError_t hipModuleUnload(hipModule_t m) {
  return GUARDED(NEEDS_DEVICE, module_unload((module *)m));
}

// In the MessagePack metadata, a kernel's keys are sorted, so its limit comes before its symbol.
static int max_threads(const module *m, const char *name) {
  static const char key[] = ".max_flat_workgroup_size";
  char symbol[1024];
  size_t length = (size_t)snprintf(symbol, sizeof symbol, "%s.kd", name);
  const char *end = m->code + m->size, *limit = NULL;
  for (const char *at = m->code; at + sizeof key + length < end; at++) {
    if (memcmp(at, key, sizeof key - 1) == 0) limit = at + sizeof key - 1;
    if (!limit || memcmp(at, ".symbol", 7) != 0) continue;
    const unsigned char *value = (const unsigned char *)limit;
    if (memcmp(at + (length < 32 ? 8 : length < 256 ? 9 : 10), symbol, length) == 0)
      return value[0] == 0xcd ? value[1] << 8 | value[2] : value[value[0] == 0xcc];
  }
  return 0;
}

hipError_t hipModuleGetFunction(hipFunction_t *found, hipModule_t m, const char *name) {
  return GUARDED(NEEDS_DEVICE, module_find((function **)found, (module *)m, name, max_threads));
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t f) {
  return GUARDED(NEEDS_DEVICE, function_attribute(value, (int)attribute, (function *)f));
}

static int launch(function *f, const launch_request *r) {
  if (function_check(f)) return function_check(f);
  for (int axis = 0; axis < 3; axis++) {
    if (!r->grid[axis] || r->block[axis] - 1 >= 1024 || (axis > 0 && r->grid[axis] > 65536))
      return hipErrorInvalidValue;
    if ((uint64_t)r->grid[axis] * r->block[axis] > UINT32_MAX) return hipErrorInvalidConfiguration;
  }
  if ((int64_t)r->dynamic_shared_bytes + f->static_shared_bytes >
      (int64_t)processor_of(current_device)->shared_kib * KIB)
    return hipErrorInvalidValue;
  if ((int)(r->block[0] * r->block[1] * r->block[2]) > f->max_threads) return hipErrorLaunchFailure;
  return function_launch(f, r, HIP_LAUNCH_PARAM_END);
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz,
                                 unsigned bx, unsigned by, unsigned bz, unsigned shared_bytes,
                                 hipStream_t stream, void **parameters, void **extra) {
  launch_request request = {{gx, gy, gz}, {bx, by, bz}, shared_bytes, stream, parameters, extra};
  return GUARDED(NEEDS_DEVICE, launch((function *)f, &request));
}
