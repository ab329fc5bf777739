// Linked into a libtkrt, in place of two of its own functions. That runtime runs kernels that count
// their instructions, and notes the count of each range of blocks that its pool hands out.
#include "runtime/device/thread_pool.h"
#include "runtime/drivers/cpu_library.h"

#include <dlfcn.h>
#include <pthread.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's own names
tk_status __wrap_tk_cpu_library_open(const void *bytes, size_t size, tk_hole hole, void **library);
void __wrap_tk_thread_pool_run(const tk_job *job);
void __real_tk_thread_pool_run(const tk_job *job);
// NOLINTEND(bugprone-reserved-identifier)

// The test sets these two.
const char *counting_library;
void (*note_range)(int launch, int most_threads, int64_t first, int64_t instructions);

static const int64_t *counter;
static const tk_job *current;
static int launches;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

tk_status __wrap_tk_cpu_library_open(const void *bytes, size_t size, tk_hole hole, void **library) {
  (void)bytes, (void)size, (void)hole;
  *library = dlopen(counting_library, RTLD_NOW);
  if (!*library) return tk_status_create(TK_UNAVAILABLE, "%s", dlerror());
  counter = dlsym(*library, "counter");
  return TK_OK;
}

static void run_range(const tk_slot *arguments, const int64_t *grid, int64_t first, int64_t last) {
  pthread_mutex_lock(&turn);
  int64_t before = *counter;
  current->kernel(arguments, grid, first, last);
  note_range(launches, current->most_threads, first, *counter - before);
  pthread_mutex_unlock(&turn);
}

void __wrap_tk_thread_pool_run(const tk_job *job) {
  tk_job watched = *job;
  watched.kernel = run_range;
  current = job;
  launches++;
  __real_tk_thread_pool_run(&watched);
}
