// What comes before and after every call, and the controls.
#include "test/doubles/engine.h"
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pretended_machine machine;
_Thread_local int current_device = -1;
_Thread_local int capture_mode, last_error;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t starter;  // the process that initialized the library
static bool has_exited;
static int refusal;  // of the call in progress

static struct {
  size_t spared;
  int error;  // 0 if none is waiting
  const char *victim;
} injection;

void breach(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fprintf(stderr, "%s double: ", vendor.name);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
  abort();
}

void *allocate_zeroed(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) breach("out of memory");
  return memory;
}

int check_device(int device) {
  return device >= 0 && device < machine.device_count ? 0 : INVALID_DEVICE;
}

int put_int(int *to, int value) {
  *to = value;
  return 0;
}

int name_device(char *name, int size, int device) {
  if (!check_device(device)) snprintf(name, (size_t)size, "%s double %d", vendor.name, device);
  return check_device(device);
}

// --- Starting ------------------------------------------------------------------------------------

static const char *setting(const char *prefix, const char *name) {
  char variable[64];
  snprintf(variable, sizeof variable, "TK_DOUBLE_%s%s", prefix, name);
  return getenv(variable);
}

static long number_setting(const char *prefix, const char *name, long otherwise) {
  return setting(prefix, name) ? strtol(setting(prefix, name), NULL, 10) : otherwise;
}

static void shut_down(void) { has_exited = true; }

static void start(void) {
  const char *chips = setting(vendor.name, "_CHIPS");
  char *list = strdup(chips ? chips : vendor.chips), *rest = NULL;
  if (!list) breach("out of memory");
  for (char *chip = strtok_r(list, ",", &rest); chip; chip = strtok_r(NULL, ",", &rest)) {
    if (machine.device_count == MOST_DEVICES) breach("there are too many chips");
    snprintf(machine.devices[machine.device_count++].chip, CHIP_SIZE, "%s", chip);
  }
  free(list);
  machine.version = (int)number_setting(vendor.name, "_VERSION", vendor.version);
  machine.kernel_threads = (int)number_setting("", "KERNEL_THREADS", 1024);
  machine.memory = (size_t)number_setting("", "MEMORY", 1L << 34);
  starter = getpid();
  atexit(shut_down);
}

// --- Calls ---------------------------------------------------------------------------------------

static int injected_error(const char *symbol) {
  const char *always = setting("", "FAIL");
  size_t length = strlen(symbol);
  if (always && strncmp(always, symbol, length) == 0 && always[length] == ':')
    return (int)strtol(always + length + 1, NULL, 10);
  if (!injection.error || injection.spared--) return 0;
  int error = injection.error;
  injection.error = 0;
  injection.victim = symbol;
  return error;
}

// HIP starts itself at any call, on device 0.
static int check_needs(const char *symbol, int needs) {
  if (needs == ANY_TIME) return 0;
  if (starter && starter != getpid()) {
    if (vendor.is_hip) breach("%s in a child forked after HIP started: it may hang", symbol);
    return NOT_INITIALIZED;
  }
  if (has_exited) return DEINITIALIZED;
  if (!starter && (needs & STARTS || vendor.is_hip)) start();
  if (!starter) return NOT_INITIALIZED;
  if (machine.device_count == 0) return NO_DEVICE;
  if (vendor.is_hip && current_device < 0) current_device = 0;
  if (!(needs & NEEDS_DEVICE)) return 0;
  return current_device < 0 ? INVALID_CONTEXT : machine.devices[current_device].fault;
}

bool begin_call(const char *symbol, int needs) {
  pthread_mutex_lock(&lock);
  machine.state.calls++;
  machine.state.waits += (needs & WAITS) != 0;
  refusal = injected_error(symbol);
  if (refusal && !(needs & WAITS)) return false;
  int unmet = check_needs(symbol, needs);
  if (unmet) refusal = unmet;
  return !unmet;
}

int end_call(int result) {
  if (refusal) result = refusal;
  if (result && vendor.is_hip) last_error = result;
  pthread_mutex_unlock(&lock);
  return result;
}

// --- Controls ------------------------------------------------------------------------------------

static double_state state(void) {
  pthread_mutex_lock(&lock);
  double_state copy = machine.state;
  pthread_mutex_unlock(&lock);
  return copy;
}

static bool thread_is_untouched(void) {
  return current_device <= (vendor.is_hip ? 0 : -1) && capture_mode == 0 && last_error == 0;
}

static void inject(size_t spared, int error) {
  injection.spared = spared;
  injection.error = error;
  injection.victim = NULL;
}

static const char *failed(void) { return injection.victim; }

#define LOCKED(statement)        \
  do {                           \
    pthread_mutex_lock(&lock);   \
    statement;                   \
    pthread_mutex_unlock(&lock); \
  } while (0)

static void *create_stream(int device, bool is_blocking) {
  void *stream = NULL;
  LOCKED(stream_create(&stream, device, !is_blocking));
  return stream;
}

static void destroy_stream(void *stream) { LOCKED(stream_destroy(stream)); }

static void begin_capture(void *stream) { LOCKED(capture_begin(stream)); }

static double_graph *end_capture(void *stream) {
  double_graph *graph;
  LOCKED(graph = capture_end(stream));
  return graph;
}

static void replay(const double_graph *graph, void *stream) { LOCKED(graph_replay(graph, stream)); }

static void destroy_graph(double_graph *graph) { LOCKED(graph_destroy(graph)); }

static void make_managed(const void *pointer) { LOCKED(memory_make_managed((uintptr_t)pointer)); }

TK_API extern const double_control_table double_controls;
const double_control_table double_controls = {
    state,         thread_is_untouched, inject, failed,        create_stream, destroy_stream,
    begin_capture, end_capture,         replay, destroy_graph, make_managed,
};
