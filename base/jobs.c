#include "base/jobs.h"

#include "base/integers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

// LLVM recurses, and counts on the stack of a main thread.
enum { STACK_BYTES = 8 << 20 };

typedef struct {
  tk_job_function *run;
  void *data;
  int count;
  atomic_int next, threads;
} queue;

static _Thread_local bool has_company;

static void take_jobs(queue *q, int thread) {
  for (int job = q->next++; job < q->count; job = q->next++) q->run(q->data, job, thread);
}

static void *work(void *data) {
  queue *q = data;
  has_company = true;
  take_jobs(q, ++q->threads);
  return NULL;
}

static int64_t allowed_threads(void) {
  const char *setting = getenv("TK_NUM_THREADS");
  long wanted = setting ? strtol(setting, NULL, 10) : 0;
  if (wanted > 0) return wanted;
  cpu_set_t mask;
  // The call fails if the machine has more processors than the mask has bits.
  return sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : TK_MOST_JOB_THREADS;
}

// Returns how many started. They leave signals to the program's own threads.
static int start(queue *q, pthread_t *threads, int64_t wanted) {
  pthread_attr_t attributes;
  if (wanted < 1 || pthread_attr_init(&attributes)) return 0;
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  int started = 0;
  while (started < wanted && !pthread_create(&threads[started], &attributes, work, q)) started++;
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

void tk_run_jobs(int count, tk_job_function *run, void *data) {
  queue q = {run, data, count};
  pthread_t threads[TK_MOST_JOB_THREADS];
  bool had_company = has_company;
  int64_t most = had_company || count < 2 ? 1 : tk_min(allowed_threads(), TK_MOST_JOB_THREADS);
  int started = start(&q, threads, tk_min(most, count) - 1);
  has_company = had_company || started > 0;
  take_jobs(&q, 0);
  has_company = had_company;
  for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
}
