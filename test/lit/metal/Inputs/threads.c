// Dispatches a Metal kernel that was compiled as C++. Threads take turns from one barrier to the
// next, each on a fiber, so a barrier that is missing gives a wrong answer in one order or the
// other.
#undef _FORTIFY_SOURCE  // which would refuse a jump to another stack
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 18, MOST_THREADS = 1024, POISON = 0xff };

typedef struct {
  uint32_t x, y, z;
} uint3;
typedef void entry(void **buffers, uint3 thread, uint3 group, uint3 groups);

// Kernels call the first two, and as_cpp.py the last.
void wait_at_barrier(void);
void begin_threadgroup_memory(void *memory, size_t size);
bool dispatch(entry *kernel, void **buffers, const uint3 *groups, uint32_t threads,
              bool has_barriers);

static struct {
  entry *kernel;
  void **buffers;
  uint3 group, groups;
  uint32_t thread;
  bool is_first;  // of its threadgroup to run
} now;

static struct {
  jmp_buf place;
  const void *barrier;  // where it waits, or null once it has ended
  char stack[STACK_BYTES];
} fibers[MOST_THREADS];
static jmp_buf host;

static void run_thread(void) {
  now.kernel(now.buffers, (uint3){now.thread, 0, 0}, now.group, now.groups);
}

static void yield(const void *barrier) {
  fibers[now.thread].barrier = barrier;
  if (!_setjmp(fibers[now.thread].place)) _longjmp(host, 1);
}

static void run_fiber(void) {
  for (;;) {
    yield(NULL);
    run_thread();
  }
}

// A context only starts a fiber, since switching one costs a system call.
static void start_fiber(void) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = fibers[now.thread].stack, .ss_size = STACK_BYTES};
  context.uc_link = NULL;
  makecontext(&context, run_fiber, 0);
  if (!_setjmp(host)) setcontext(&context);
}

static void resume(void) {
  if (!_setjmp(host)) _longjmp(fibers[now.thread].place, 1);
}

// Gives false if some threads wait at a barrier that others do not reach.
static bool run_group(uint32_t threads, bool has_barriers, bool backward) {
  now.is_first = true;
  do {
    for (uint32_t turn = 0; turn < threads; turn++, now.is_first = false) {
      now.thread = backward ? threads - 1 - turn : turn;
      (has_barriers ? resume : run_thread)();
    }
    for (uint32_t t = 0; t < threads; t++)
      if (fibers[t].barrier != fibers[0].barrier) return false;
  } while (fibers[0].barrier);
  return true;
}

void wait_at_barrier(void) { yield(__builtin_return_address(0)); }

void begin_threadgroup_memory(void *memory, size_t size) {
  if (now.is_first) memset(memory, POISON, size);
}

bool dispatch(entry *kernel, void **buffers, const uint3 *groups, uint32_t threads,
              bool has_barriers) {
  static uint32_t started, groups_run;
  for (; started < threads; started++) {
    now.thread = started;
    start_fiber();
  }
  now.kernel = kernel, now.buffers = buffers, now.groups = *groups;
  for (now.group.z = 0; now.group.z < groups->z; now.group.z++)
    for (now.group.y = 0; now.group.y < groups->y; now.group.y++)
      for (now.group.x = 0; now.group.x < groups->x; now.group.x++)
        if (!run_group(threads, has_barriers, groups_run++ % 2)) {
          started = 0;  // the fibers are lost in the kernel
          for (uint32_t t = 0; t < threads; t++) fibers[t].barrier = NULL;
          return false;
        }
  return true;
}
