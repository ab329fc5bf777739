// libcuda.so.1. The toolkit is optional, so its numbers are written out here, from cuda.h.
#include "sim/tensor_map.h"
#include "test/doubles/engine.h"
#include <ctype.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

const struct vendor_facts vendor = {"CUDA", "sm_80,sm_90", 13000, .bad_stream = INVALID_HANDLE};

enum { UNSUPPORTED_PTX_VERSION = 222, OUT_OF_RESOURCES = 701, KIB = 1024, STACK_DEPTH = 64 };

// A CUdevice is not promised to be its ordinal.
enum { FIRST_DEVICE = 40 };

static const struct {
  int sm, lowest_ptx, shared_kib;
} chips[] = {{75, 63, 64},  {80, 70, 163},  {86, 71, 99},   {87, 74, 163}, {89, 78, 99},
             {90, 78, 227}, {100, 86, 227}, {103, 88, 227}, {120, 87, 99}, {121, 88, 99}};

static size_t chip_index(int sm) {
  for (size_t c = 0; c < sizeof chips / sizeof *chips; c++)
    if (chips[c].sm == sm) return c;
  breach("it does not know sm_%d", sm);
}

static int sm_of(int device) { return (int)strtol(machine.devices[device].chip + 3, NULL, 10); }

static int max_shared(int device) { return chips[chip_index(sm_of(device))].shared_kib * KIB; }

// --- Names that must not be looked up ------------------------------------------------------------

#define WRONG_ABI(symbol) \
  TK_API int symbol(void) { breach(#symbol " is not the version that the header means"); }
WRONG_ABI(cuMemAlloc)
WRONG_ABI(cuMemFree)
WRONG_ABI(cuMemHostGetDevicePointer)
WRONG_ABI(cuMemcpyHtoDAsync)
WRONG_ABI(cuMemcpyDtoHAsync)
WRONG_ABI(cuMemcpyDtoDAsync)
WRONG_ABI(cuCtxPushCurrent)
WRONG_ABI(cuCtxPopCurrent)
WRONG_ABI(cuDevicePrimaryCtxRelease)
WRONG_ABI(cuStreamDestroy)
WRONG_ABI(cuEventDestroy)
WRONG_ABI(cuCtxSynchronize_v2)

#define HARMS_CALLER(symbol) \
  TK_API int symbol(void) { breach(#symbol " would disturb the program's own use of CUDA"); }
HARMS_CALLER(cuCtxCreate_v2)
HARMS_CALLER(cuCtxSetCurrent)
HARMS_CALLER(cuDevicePrimaryCtxReset_v2)

// --- Devices and contexts ------------------------------------------------------------------------

static bool is_retained[MOST_DEVICES];  // a context is the address of one of these
static _Thread_local int stack[STACK_DEPTH], depth;

TK_API int cuInit(unsigned flags) { return GUARDED(STARTS, flags ? INVALID_VALUE : 0); }

TK_API int cuDriverGetVersion(int *version) {
  return GUARDED(NEEDS_START, put_int(version, machine.version));
}

TK_API int cuGetErrorName(int error, const char **name) {
  static const char *const names[] = {
      [OUT_OF_MEMORY] = "CUDA_ERROR_OUT_OF_MEMORY",
      [NO_DEVICE] = "CUDA_ERROR_NO_DEVICE",
      [INVALID_PTX] = "CUDA_ERROR_INVALID_PTX",
      [ILLEGAL_ADDRESS] = "CUDA_ERROR_ILLEGAL_ADDRESS",
  };
  *name = error > 0 && error <= ILLEGAL_ADDRESS ? names[error] : NULL;
  return *name ? 0 : INVALID_VALUE;
}

TK_API int cuDeviceGetCount(int *count) {
  return GUARDED(NEEDS_START, put_int(count, machine.device_count));
}

TK_API int cuDeviceGet(int *device, int ordinal) {
  *device = FIRST_DEVICE + ordinal;
  return GUARDED(NEEDS_START, check_device(ordinal));
}

TK_API int cuDeviceGetName(char *name, int size, int device) {
  return GUARDED(NEEDS_START, name_device(name, size, device - FIRST_DEVICE));
}

static int device_attribute(int *value, int attribute, int device) {
  if (check_device(device)) return INVALID_DEVICE;
  switch (attribute) {
  case 16: return put_int(value, MULTIPROCESSORS);
  case 39: return put_int(value, THREADS_PER_MULTIPROCESSOR);
  case 75: return put_int(value, sm_of(device) / 10);
  case 76: return put_int(value, sm_of(device) % 10);
  case 97: return put_int(value, max_shared(device));
  default: breach("it does not know device attribute %d", attribute);
  }
}

TK_API int cuDeviceGetAttribute(int *value, int attribute, int device) {
  return GUARDED(NEEDS_START, device_attribute(value, attribute, device - FIRST_DEVICE));
}

static int retain(void **context, int device) {
  if (check_device(device)) return INVALID_DEVICE;
  is_retained[device] = true;
  *context = &is_retained[device];
  return 0;
}

TK_API int cuDevicePrimaryCtxRetain(void **context, int device) {
  return GUARDED(NEEDS_START, retain(context, device - FIRST_DEVICE));
}

static int push(const void *context) {
  uintptr_t device = (uintptr_t)context - (uintptr_t)is_retained;
  if (device >= MOST_DEVICES || !is_retained[device]) return INVALID_CONTEXT;
  if (depth == STACK_DEPTH) breach("contexts are pushed and not popped");
  stack[depth++] = current_device;
  current_device = (int)device;
  return 0;
}

static int pop(void **context) {
  if (depth == 0) breach("popping a context that was not pushed");
  if (context) *context = &is_retained[current_device];
  current_device = stack[--depth];
  return 0;
}

TK_API int cuCtxPushCurrent_v2(void *context) { return GUARDED(NEEDS_START, push(context)); }
TK_API int cuCtxPopCurrent_v2(void **context) { return GUARDED(NEEDS_START, pop(context)); }
TK_API int cuCtxSynchronize(void) { return GUARDED(NEEDS_DEVICE | WAITS, device_wait()); }

// --- Memory --------------------------------------------------------------------------------------

TK_API int cuMemAlloc_v2(uint64_t *address, size_t size) {
  return GUARDED(NEEDS_DEVICE, memory_alloc(address, size));
}

TK_API int cuMemFree_v2(uint64_t address) { return GUARDED(NEEDS_DEVICE, memory_free(address)); }

static int pointer_attribute(int *value, int attribute, uint64_t address) {
  if (attribute != 9) breach("it does not know pointer attribute %d", attribute);
  int owner = memory_owner(address, 1);
  return owner < 0 ? INVALID_VALUE : put_int(value, owner);
}

TK_API int cuPointerGetAttribute(int *value, int attribute, uint64_t address) {
  return GUARDED(NEEDS_START, pointer_attribute(value, attribute, address));
}

TK_API int cuMemHostAlloc(void **host, size_t size, unsigned flags) {
  return GUARDED(NEEDS_DEVICE, memory_alloc_mapped(host, size, flags == 2));
}

TK_API int cuMemFreeHost(void *host) { return GUARDED(NEEDS_DEVICE, memory_free_mapped(host)); }

TK_API int cuMemHostGetDevicePointer_v2(uint64_t *address, void *host, unsigned flags) {
  return GUARDED(NEEDS_DEVICE, flags ? INVALID_VALUE : memory_find_mapped(address, host));
}

TK_API int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t size, void *stream) {
  return GUARDED(NEEDS_DEVICE, memory_copy(NULL, to, from, 0, size, stream));
}

TK_API int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t size, void *stream) {
  return GUARDED(NEEDS_DEVICE, memory_copy(to, 0, NULL, from, size, stream));
}

TK_API int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size, void *stream) {
  return GUARDED(NEEDS_DEVICE, memory_copy(NULL, to, NULL, from, size, stream));
}

// --- Streams and events --------------------------------------------------------------------------

TK_API int cuStreamCreate(void **stream, unsigned flags) {
  return GUARDED(NEEDS_DEVICE, stream_create(stream, current_device, flags));
}

TK_API int cuStreamDestroy_v2(void *stream) {
  return GUARDED(NEEDS_DEVICE, stream_destroy(stream));
}

TK_API int cuStreamSynchronize(void *stream) {
  return GUARDED(NEEDS_DEVICE | WAITS, stream_wait(stream));
}

#ifndef OLD_LIBRARY
TK_API int cuStreamGetId(void *stream, unsigned long long *id) {
  return GUARDED(NEEDS_DEVICE, stream_serial(stream, id));
}

TK_API int cuStreamGetCaptureInfo(void *stream, int *status, unsigned long long *id) {
  return GUARDED(NEEDS_DEVICE, stream_capture_info(stream, status, id));
}

TK_API int cuThreadExchangeStreamCaptureMode(int *mode) {
  return GUARDED(NEEDS_START, exchange_capture_mode(mode));
}

TK_API int cuStreamGetCaptureInfo_v2(void *stream, int *status, unsigned long long *id,
                                     double_graph **graph, const void *nodes,
                                     const size_t *node_count) {
  if (nodes || node_count) breach("it does not know a graph's nodes");
  return GUARDED(NEEDS_DEVICE, graph_of_capture(stream, status, id, graph));
}

// As for a program that captures. A graph stands for its one instance too, and lasts as long.
TK_API int cuStreamBeginCapture_v2(void *stream, int mode) {
  if (mode) breach("it knows only the global mode of capture");
  return GUARDED(NEEDS_DEVICE, (capture_begin(stream), 0));
}

TK_API int cuStreamEndCapture(void *stream, double_graph **graph) {
  return GUARDED(NEEDS_DEVICE, (*graph = capture_end(stream)) ? 0 : CAPTURE_INVALIDATED);
}

TK_API int cuGraphInstantiateWithFlags(double_graph **instance, double_graph *graph,
                                       unsigned long long flags) {
  *instance = graph;
  return GUARDED(NEEDS_DEVICE, graph && !flags ? 0 : INVALID_VALUE);
}

TK_API int cuGraphLaunch(const double_graph *instance, void *stream) {
  return GUARDED(NEEDS_DEVICE, (graph_replay(instance, stream), 0));
}

TK_API int cuGraphDestroy(const double_graph *graph) {
  return GUARDED(NEEDS_DEVICE, graph ? 0 : INVALID_VALUE);
}

TK_API int cuGraphExecDestroy(double_graph *instance) {
  return GUARDED(NEEDS_DEVICE, (graph_destroy(instance), 0));
}

TK_API int cuUserObjectCreate(user_object **created, void *data, void (*destroy)(void *),
                              unsigned count, unsigned flags) {
  return GUARDED(NEEDS_START, object_create(created, data, destroy, count, flags));
}

TK_API int cuUserObjectRelease(user_object *object, unsigned count) {
  return GUARDED(NEEDS_START, object_release(object, count));
}

TK_API int cuGraphRetainUserObject(double_graph *graph, user_object *object, unsigned count,
                                   unsigned flags) {
  return GUARDED(NEEDS_START, object_give(graph, object, count, flags));
}
#endif

TK_API int cuEventCreate(event **created, unsigned flags) {
  return GUARDED(NEEDS_DEVICE, flags > 7 ? INVALID_VALUE : event_create(created, flags));
}

TK_API int cuEventRecord(event *e, void *stream) {
  return GUARDED(NEEDS_DEVICE, event_record(e, stream));
}

TK_API int cuStreamWaitEvent(void *stream, event *e, unsigned flags) {
  return GUARDED(NEEDS_DEVICE, event_await(stream, e, flags));
}

TK_API int cuEventSynchronize(event *e) { return GUARDED(NEEDS_DEVICE | WAITS, event_wait(e)); }

TK_API int cuEventElapsedTime(float *milliseconds, event *start, event *end) {
  return GUARDED(NEEDS_DEVICE, event_elapsed(milliseconds, start, end));
}

TK_API int cuEventDestroy_v2(event *e) { return GUARDED(NEEDS_DEVICE, event_destroy(e)); }

// --- Modules -------------------------------------------------------------------------------------

static int newest_ptx(void) {
  static const int releases[][2] = {{13000, 90}, {12080, 87}, {12040, 84}, {12000, 80},
                                    {11080, 78}, {11000, 70}, {0, 63}};
  size_t r = 0;
  while (releases[r][0] > machine.version) r++;
  return releases[r][1];
}

static int load_cubin(module **loaded, const void *code) {
  Elf64_Ehdr header;
  char chip[CHIP_SIZE];
  memcpy(&header, code, sizeof header);
  int sm = (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] == 7 ? 0 : 8) & 0xff);
  if (header.e_machine != EM_CUDA) return INVALID_IMAGE;
  if (sm / 10 != sm_of(current_device) / 10 || sm > sm_of(current_device)) return NO_BINARY_FOR_GPU;
  snprintf(chip, sizeof chip, "cubin sm_%d", sm);
  return module_load(loaded, code, elf_size(code), chip, false);
}

// What follows text that lacks its NUL is seldom text.
static int load_ptx(module **loaded, const char *text, const char **complaint) {
  const char *version = strstr(text, "\n.version "), *target = strstr(text, "\n.target sm_");
  char *end, chip[CHIP_SIZE];
  *complaint = "ptxas fatal   : Unexpected non-ASCII character encountered";
  for (const char *c = text; *c; c++)
    if (!isprint((unsigned char)*c) && !isspace((unsigned char)*c)) return INVALID_PTX;
  *complaint = "ptxas fatal   : Missing .version or .target directive at start of file";
  if (!version || !target) return INVALID_PTX;
  int isa = (int)strtol(version + strlen("\n.version "), &end, 10) * 10 + end[1] - '0';
  int sm = (int)strtol(target + strlen("\n.target sm_"), &end, 10), ours = sm_of(current_device);
  *complaint = "ptxas fatal   : Unsupported .version";
  if (isa > newest_ptx()) return UNSUPPORTED_PTX_VERSION;
  *complaint = "ptxas fatal   : PTX .version does not support .target";
  if (isa < chips[chip_index(sm)].lowest_ptx || (*end == 'a' && isa < 80)) return INVALID_PTX;
  *complaint = "";
  if (sm > ours || (*end == 'a' && sm != ours) || (*end == 'f' && sm / 10 != ours / 10))
    return NO_BINARY_FOR_GPU;
  snprintf(chip, sizeof chip, "sm_%d%.*s", sm, isalpha((unsigned char)*end) != 0, end);
  return module_load(loaded, text, strlen(text) + 1, chip, true);
}

static int load(module **loaded, const void *code, unsigned count, const int *options,
                void *const *values) {
  const char *complaint = "";
  char *log = NULL;
  size_t log_size = 0;
  for (unsigned n = 0; n < count; n++) {
    if (options[n] != 5 && options[n] != 6) breach("it does not know JIT option %d", options[n]);
    if (options[n] == 5) log = values[n];
    if (options[n] == 6) log_size = (unsigned)(uintptr_t)values[n];
  }
  bool is_elf = strncmp(code, ELFMAG, SELFMAG) == 0;
  int error = is_elf ? load_cubin(loaded, code) : load_ptx(loaded, code, &complaint);
  if (log) snprintf(log, log_size, "%s", complaint);
  return error;
}

TK_API int cuModuleLoadDataEx(module **loaded, const void *code, unsigned count, int *options,
                              void **values) {
  return GUARDED(NEEDS_DEVICE, load(loaded, code, count, options, values));
}

TK_API int cuModuleUnload(module *m) { return GUARDED(NEEDS_DEVICE, module_unload(m)); }

// The product of the numbers after .maxntid or .reqntid, between a kernel's name and its body.
static int max_threads(const module *m, const char *name) {
  char heading[1024];
  if (!m->program) return memmem(m->code, m->size, name, strlen(name) + 1) ? 1024 : 0;
  snprintf(heading, sizeof heading, ".entry %s(", name);
  char *entry = strstr(m->code, heading);
  if (!entry) return 0;
  char *at = strstr(strchr(entry, ')'), "ntid ");
  if (!at || at > strchr(entry, '{')) return 1024;
  long threads = strtol(at + strlen("ntid "), &at, 10);
  while (*at == ',') threads *= strtol(at + 1, &at, 10);
  return (int)threads;
}

TK_API int cuModuleGetFunction(function **found, module *m, const char *name) {
  return GUARDED(NEEDS_DEVICE, module_find(found, m, name, max_threads));
}

TK_API int cuFuncGetAttribute(int *value, int attribute, function *f) {
  return GUARDED(NEEDS_DEVICE, function_attribute(value, attribute, f));
}

static int set_attribute(function *f, int attribute, int value) {
  if (function_check(f)) return function_check(f);
  if (attribute != 8) breach("it does not know function attribute %d", attribute);
  if (value < 0 || value > max_shared(current_device) - f->static_shared_bytes)
    return INVALID_VALUE;
  return put_int(&f->dynamic_shared_limit, value);
}

TK_API int cuFuncSetAttribute(function *f, int attribute, int value) {
  return GUARDED(NEEDS_DEVICE, set_attribute(f, attribute, value));
}

#ifndef OLD_LIBRARY
// The simulator's encoder has the manual's rules for all but the map's own address.
static int encode_map(tk_sim_tensor_map *map, TK_TAKE tk_status refusal, uint64_t address) {
  int error = refusal || (uintptr_t)map % 64 ? INVALID_VALUE : 0;
  tk_status_free(refusal);
  if (error) return error;
  if (sm_of(current_device) < 90) breach("a tensor map needs sm_90 or later");
  if (memory_owner(address, 1) != current_device && !memory_is_managed(address))
    breach("a tensor map describes memory that is not this device's");
  machine.state.tensor_map_count++;
  machine.state.tensor_map = *map;
  return 0;
}

TK_API int cuTensorMapEncodeTiled(tk_sim_tensor_map *map, int type, uint32_t rank, uint64_t address,
                                  const uint64_t *extents, const uint64_t *strides,
                                  const uint32_t *box, const uint32_t *steps, int interleave,
                                  int swizzle, int promotion, int fill) {
  return GUARDED(NEEDS_DEVICE, encode_map(map,
                                          tk_sim_encode_tensor_map(
                                              map, type, rank, address, extents, strides, box,
                                              steps, interleave, swizzle, promotion, fill),
                                          address));
}
#endif

static int launch(function *f, const launch_request *r) {
  static const unsigned grids[] = {INT32_MAX, 65535, 65535}, blocks[] = {1024, 1024, 64};
  if (function_check(f)) return function_check(f);
  for (int axis = 0; axis < 3; axis++)
    if (r->grid[axis] - 1 >= grids[axis] || r->block[axis] - 1 >= blocks[axis])
      return INVALID_VALUE;
  int threads = (int)(r->block[0] * r->block[1] * r->block[2]);
  if (threads > 1024 || r->dynamic_shared_bytes > (int64_t)f->dynamic_shared_limit)
    return INVALID_VALUE;
  return threads > f->max_threads ? OUT_OF_RESOURCES : function_launch(f, r, NULL);
}

TK_API int cuLaunchKernel(function *f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                          unsigned by, unsigned bz, unsigned shared_bytes, void *stream,
                          void **parameters, void **extra) {
  launch_request request = {{gx, gy, gz}, {bx, by, bz}, shared_bytes, stream, parameters, extra};
  return GUARDED(NEEDS_DEVICE, launch(f, &request));
}
