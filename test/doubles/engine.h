// The pretended GPUs behind both doubles. Functions give the error numbers that CUDA and HIP share.
#ifndef TK_TEST_DOUBLES_ENGINE_H
#define TK_TEST_DOUBLES_ENGINE_H

#include "sim/sim.h"
#include "test/doubles/controls.h"

enum {
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  DEINITIALIZED = 4,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  INVALID_CONTEXT = 201,
  NO_BINARY_FOR_GPU = 209,
  INVALID_PTX = 218,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  ILLEGAL_ADDRESS = 700,
  CAPTURE_UNSUPPORTED = 900,
  CAPTURE_INVALIDATED = 901,
  CAPTURE_ISOLATION = 905,
  CAPTURE_IMPLICIT = 906,
};

enum { MOST_DEVICES = 16, CHIP_SIZE = 64, MOST_PARAMETERS = 512, MODE_RELAXED = 2 };

enum { MULTIPROCESSORS = 3, THREADS_PER_MULTIPROCESSOR = 2048 };

typedef struct {
  char chip[CHIP_SIZE];
  size_t bytes_in_use;
  int fault;  // sticky
  struct stream *default_stream;
} pretended_device;

typedef struct {
  pretended_device devices[MOST_DEVICES];
  int device_count, version, kernel_threads;
  size_t memory;
  double_state state;
} pretended_machine;

extern pretended_machine machine;
extern _Thread_local int current_device;  // -1 for none
extern _Thread_local int capture_mode, last_error;

// Each double defines it.
extern const struct vendor_facts {
  const char *name;  // in the names of variables
  const char *chips;
  int version;
  bool is_hip;
  int bad_stream;  // the error
} vendor;

// --- calls.c -------------------------------------------------------------------------------------

enum {
  ANY_TIME = 0,
  STARTS = 1,        // initializes the library
  NEEDS_START = 2,   // fails until then
  NEEDS_DEVICE = 4,  // a current one, which has not faulted
  WAITS = 8,         // an injected error comes after the work is done
};

// Gives the value of `body`, under the lock, if the call is allowed.
#define GUARDED(needs, body) end_call(begin_call(__func__, needs) ? (body) : 0)
bool begin_call(const char *symbol, int needs);
int end_call(int result);

_Noreturn void breach(const char *format, ...) TK_PRINTF(1, 2);
void *allocate_zeroed(size_t size);
int check_device(int device);
int put_int(int *to, int value);
int name_device(char *name, int size, int device);

// --- memory.c ------------------------------------------------------------------------------------

int memory_alloc(uint64_t *address, size_t size);
int memory_free(uint64_t address);
// Host memory that kernels can store to.
int memory_alloc_mapped(void **host, size_t size, bool is_mapped);
int memory_free_mapped(void *host);
int memory_find_mapped(uint64_t *address, const void *host);
// These come before and after a kernel: it sees the host's stores, and then the host sees its own.
void memory_show_to_kernel(void);
void memory_show_to_host(void);
// The device whose allocation holds all the bytes, or -1.
int memory_owner(uint64_t address, size_t size);
void memory_make_managed(uint64_t address);
bool memory_is_managed(uint64_t address);
// Each end is the host's pointer if there is one, and else the device's address.
int memory_copy(void *to, uint64_t to_address, const void *from, uint64_t from_address, size_t size,
                void *stream);

// --- code.c --------------------------------------------------------------------------------------

typedef struct module {
  int device;
  char *code;  // NULL once unloaded
  size_t size, queued_launches;
  tk_sim_program *program;  // NULL for a cubin
  struct function *functions;
  struct module *next;
} module;

typedef struct function {
  module *module;
  const tk_sim_kernel *kernel;  // NULL in a cubin
  int max_threads, static_shared_bytes, dynamic_shared_limit;
  struct function *next;
} function;

typedef struct {
  unsigned grid[3], block[3], dynamic_shared_bytes;
  void *stream, **parameters, **extra;
} launch_request;

size_t elf_size(const void *code);
int module_load(module **loaded, const void *code, size_t size, const char *chip, bool can_run);
int module_unload(module *m);
// `max_threads` says what the code allows the named kernel.
int module_find(function **found, module *m, const char *name,
                int (*max_threads)(const module *m, const char *name));
int function_check(const function *f);
int function_attribute(int *value, int attribute, const function *f);
// Checks what the vendors agree on.
int function_launch(function *f, const launch_request *request, const void *end_of_extra);

// --- streams.c -----------------------------------------------------------------------------------

// A copy, a launch, or a wait for another stream.
typedef struct work {
  struct work *next;
  size_t bytes;  // of this struct
  void (*run)(const struct work *w);
  module *module;  // that it needs
  struct stream *awaited;
  uint64_t awaited_count;
} work;

typedef struct event event;

int stream_queue(void *handle, const work *w);
int stream_create(void **handle, int device, unsigned flags);
int stream_destroy(void *handle);
int stream_wait(void *handle);
int stream_serial(void *handle, unsigned long long *serial);
int stream_capture_info(void *handle, int *status, unsigned long long *id);
void finish_device(int device);
int device_wait(void);
// Spoils the captures that forbid this thread to allocate, free, load or wait.
int check_unsafe_call(void);
int exchange_capture_mode(int *mode);

// Both vendors' flag for an event that cannot be timed.
enum { DISABLE_TIMING = 2 };

int event_create(event **created, unsigned flags);
int event_record(event *e, void *handle);
int event_await(void *handle, const event *e, unsigned flags);
int event_wait(const event *e);
// The host's time, which the simulator spends on the work between the two.
int event_elapsed(float *milliseconds, const event *start, const event *end);
int event_destroy(event *e);

void capture_begin(void *handle);
double_graph *capture_end(void *handle);
void graph_replay(const double_graph *graph, void *handle);
void graph_destroy(double_graph *graph);
int graph_of_capture(void *handle, int *status, unsigned long long *id, double_graph **graph);

typedef struct user_object user_object;
int object_create(user_object **created, void *data, void (*destroy)(void *), unsigned count,
                  unsigned flags);
int object_release(user_object *object, unsigned count);
int object_give(double_graph *graph, user_object *object, unsigned count, unsigned flags);

#endif
