// One caller at a time owns the pool. It opens a gate, and workers that enter claim chunks until
// none are left. It then shuts the gate and waits only for those inside, so a worker that is slow
// to wake delays nobody.
#include "runtime/device/thread_pool.h"

#include "runtime/device/processors.h"
#include "runtime/status.h"
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  CHUNKS_PER_THREAD = 4,
  WAKES_PER_THREAD = 8,
  SPINS = 2048,  // some tens of microseconds: about what sleeping and waking would cost
  STACK_SIZE = 8 << 20,
  CACHE_LINE = 64,
  GATE_OPEN = 1 << 30,
};

// A number that threads can wait on.
typedef struct {
  _Alignas(CACHE_LINE) atomic_uint value;
  atomic_uint sleepers;
} event;

static struct {
  event jobs_posted;
  event gate;  // GATE_OPEN, plus the number of workers inside
  _Alignas(CACHE_LINE) atomic_int next_chunk;
  atomic_int wakes_left;
  atomic_bool is_owned;
  // Only the owner writes these, and only while the gate is shut.
  const tk_job *job;
  int chunk_count;
  bool is_started;
  int thread_count, worker_count;
} pool;

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

static unsigned wait_for_change(event *e, unsigned old) {
  for (int spin = 0; spin < SPINS && e->value == old; spin++) relax();
  while (e->value == old) {
    e->sleepers++;
    syscall(SYS_futex, &e->value, FUTEX_WAIT_PRIVATE, old, NULL, NULL, 0);
    e->sleepers--;
  }
  return e->value;
}

static void wake(event *e, int count) {
  if (e->sleepers) syscall(SYS_futex, &e->value, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

// Chunks differ in length by one block at most.
static void run_chunks(void) {
  const tk_job *job = pool.job;
  int count = pool.chunk_count;
  int64_t length = job->block_count / count, longer = job->block_count % count;
  for (int chunk = pool.next_chunk++; chunk < count; chunk = pool.next_chunk++) {
    int64_t first = chunk * length + (chunk < longer ? chunk : longer);
    job->kernel(job->arguments, job->grid, first, first + length + (chunk < longer));
  }
}

// Each thread that is woken costs its waker microseconds, so those that join in wake the next.
static void wake_some_workers(void) {
  if (pool.wakes_left <= 0) return;
  int left = atomic_fetch_sub(&pool.wakes_left, WAKES_PER_THREAD);
  if (left > 0) wake(&pool.jobs_posted, left < WAKES_PER_THREAD ? left : WAKES_PER_THREAD);
}

static void *work(void *unused) {
  (void)unused;
  pthread_setname_np(pthread_self(), "tk worker");
  for (unsigned seen = 0;;) {
    seen = wait_for_change(&pool.jobs_posted, seen);
    if (!(pool.gate.value & GATE_OPEN)) continue;
    // The gate may shut meanwhile. Many workers at once would make a compare-and-swap loop slow.
    if (pool.gate.value++ & GATE_OPEN) {
      wake_some_workers();
      run_chunks();
    }
    if (--pool.gate.value == 0) wake(&pool.gate, 1);
  }
  return NULL;
}

// Workers leave signals to the program's own threads, except the faults that they cause themselves:
// blocking those would bypass crash handlers. If fewer workers start, they share the same chunks.
static void start_workers(void) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t n = 0; n < TK_COUNT(faults); n++) sigdelset(&blocked, faults[n]);
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes)) return;
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  tk_processors processors;
  bool is_known = tk_find_processors(&processors);
  for (pool.worker_count = 0; pool.worker_count < pool.thread_count - 1; pool.worker_count++) {
    pthread_t thread;
    if (pthread_create(&thread, &attributes, work, NULL)) break;
    // It would keep the mask of a caller that OpenMP has pinned.
    if (is_known) pthread_setaffinity_np(thread, sizeof processors, processors.sets);
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  pool.is_started = true;
}

void tk_thread_pool_run(const tk_job *job) {
  if (pool.thread_count == 1 || atomic_exchange(&pool.is_owned, true)) {
    job->kernel(job->arguments, job->grid, 0, job->block_count);
    return;
  }
  if (!pool.is_started) start_workers();
  int threads = job->most_threads < pool.thread_count ? job->most_threads : pool.thread_count;
  int most_chunks = threads * CHUNKS_PER_THREAD;
  pool.job = job;
  pool.chunk_count = job->block_count < most_chunks ? (int)job->block_count : most_chunks;
  pool.next_chunk = 0;
  pool.wakes_left = 0;
  pool.gate.value += GATE_OPEN;
  pool.jobs_posted.value++;
  // A worker that is not yet counted as a sleeper will see the job by itself.
  int awake = pool.worker_count - (int)pool.jobs_posted.sleepers;
  pool.wakes_left = (pool.chunk_count < threads ? pool.chunk_count : threads) - 1 - awake;
  wake_some_workers();
  run_chunks();
  for (unsigned inside = pool.gate.value -= GATE_OPEN; inside;)
    inside = wait_for_change(&pool.gate, inside);
  pool.is_owned = false;
}

// A child has none of its parent's other threads. It starts workers of its own when it needs them.
static void forget_threads(void) {
  pool.jobs_posted.sleepers = pool.gate.sleepers = pool.gate.value = 0;
  pool.is_owned = pool.is_started = false;
}

__attribute__((constructor)) static void survive_fork(void) {
  pthread_atfork(NULL, NULL, forget_threads);
}

tk_status tk_thread_pool_configure(int *thread_count) {
  const char *text = getenv("TK_NUM_THREADS");
  if (text && *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > TK_MAX_THREADS)
      return tk_invalid("expected TK_NUM_THREADS to be a number from 1 to %d, but got '%s'",
                        TK_MAX_THREADS, text);
    pool.thread_count = (int)count;
  } else {
    tk_processors processors;
    int count = tk_find_processors(&processors);
    pool.thread_count = tk_limit_to_quota(count ? count : 1);
  }
  *thread_count = pool.thread_count;
  return TK_OK;
}
