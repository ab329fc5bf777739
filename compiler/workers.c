#include "compiler/workers.h"

#include "base/integers.h"
#include "base/jobs.h"
#include "capi/bytecode.h"
#include "compiler/cache/cache.h"

#include <mlir-c/Diagnostics.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

// Those that own the threads' contexts. The first stays unused.
struct tk_workers {
  tk_session sessions[TK_MOST_JOB_THREADS];
};

static const char *const extensions[] = {[TK_GROUP_JOB] = "group", [TK_KERNEL_JOB] = "kernel"};

typedef struct {
  tk_job *job;
  tk_key key;
} task;
typedef TK_LIST(task) tasks;

typedef struct {
  tk_session *s;
  const tk_job_runner *runner;
  tk_cache cache;
  tasks missing;
  atomic_int next;
  pthread_mutex_t lock;  // of the session's arena
} queue;

static MlirContext context_of(tk_session *s, int thread) {
  if (thread == 0) return s->context;
  tk_session *owner = &s->workers->sessions[thread];
  if (!owner->context.ptr) tk_open_session(owner, &s->source, s->options);
  return owner->context;
}

static void run_task(queue *q, task t, MlirContext context) {
  const tk_session *s = q->s;
  tk_compile_options options = *s->options;
  tk_session worker = {.context = context,
                       .options = &options,
                       .name = s->name,
                       .source = s->source,
                       .meter = s->meter,
                       .text = s->text};
  worker.lines = s->lines;
  tk_printout messages = {&worker.arena, {0}};
  options.report = tk_keep_message;
  options.user = &messages;
  MlirDiagnosticHandlerID handler = tk_take_diagnostics(&worker);
  tk_bytes output = {0};
  tk_lap lap = tk_begin_job(s->meter, q->runner->kind, t.job->name);
  t.job->ok = q->runner->run(&worker, t.job, q->runner->data, &output);
  tk_end_lap(lap);
  tk_count_jobs(s->meter, q->runner->kind, TK_JOB_COMPILED, 1);
  mlirContextDetachDiagnosticHandler(context, handler);
  if (t.job->ok && !messages.bytes.count) tk_cache_store(&q->cache, t.key, output);

  pthread_mutex_lock(&q->lock);
  if (output.count) tk_append(&q->s->arena, &t.job->output, output.items, (size_t)output.count);
  if (messages.bytes.count)
    tk_append(&q->s->arena, &t.job->messages, messages.bytes.items, (size_t)messages.bytes.count);
  pthread_mutex_unlock(&q->lock);
  tk_arena_free(&worker.arena);
}

// A thread takes a task only once it has its context, so that no task waits for one.
static void work(void *data, int share, int thread) {
  (void)share;
  queue *q = data;
  if (q->next >= q->missing.count) return;
  MlirContext context = context_of(q->s, thread);
  for (int i = q->next++; i < q->missing.count; i = q->next++)
    run_task(q, TK_AT(q->missing, i), context);
}

static void run_missing(queue *q) {
  int64_t bytes = 0;
  TK_EACH (t, q->missing) bytes += t_at ? t.job->input.count : 0;  // the caller has the first
  int threads = (int)tk_min(1 + bytes / tk_max(q->runner->bytes_for_thread, 1), q->missing.count);
  if (threads > 1 && !q->s->workers) q->s->workers = TK_NEW(&q->s->arena, struct tk_workers, 1);
  tk_run_jobs(threads, work, q);
}

// Equal tasks come to stand together.
static int largest_first(const void *a, const void *b) {
  const task *x = a, *y = b;
  int larger = y->job->input.count - x->job->input.count;
  return larger ? larger : tk_compare_hashes(&x->key.hash, &y->key.hash);
}

static bool is_repeat(tasks sorted, int i) {
  return i > 0 && largest_first(&TK_AT(sorted, i - 1), &TK_AT(sorted, i)) == 0;
}

static void take_results(tk_job *job, const tk_job *equal) {
  const char *name = job->name;
  *job = *equal;
  job->name = name;
}

void tk_run_cached_jobs(tk_session *s, const tk_target *target, const tk_job_runner *runner,
                        tk_jobs jobs) {
  queue q = {s, runner, tk_open_cache(&s->arena, target, s->options->cache),
             .lock = PTHREAD_MUTEX_INITIALIZER};
  tasks all = {0};
  TK_EACH (job, jobs)
    TK_PUSH(&s->arena, all,
            (task){&TK_AT(jobs, job_at),
                   tk_cache_key(&q.cache, extensions[runner->kind], job.options, job.input)});
  if (all.count > 1) qsort(all.items, (size_t)all.count, sizeof(task), largest_first);
  TK_EACH (t, all) {
    if (is_repeat(all, t_at)) continue;
    t.job->ok = tk_cache_fetch(&q.cache, &s->arena, t.key, &t.job->output);
    tk_count_jobs(s->meter, runner->kind, TK_JOB_PLANNED, 1);
    if (t.job->ok)
      tk_count_jobs(s->meter, runner->kind, TK_JOB_CACHED, 1);
    else
      TK_PUSH(&s->arena, q.missing, t);
  }
  run_missing(&q);
  TK_EACH (t, all)
    if (is_repeat(all, t_at)) take_results(t.job, TK_AT(all, t_at - 1).job);
}

void tk_close_workers(tk_session *s) {
  for (int i = 0; s->workers && i < TK_MOST_JOB_THREADS; i++)
    if (s->workers->sessions[i].context.ptr) tk_close_session(&s->workers->sessions[i]);
  s->workers = NULL;
}

tk_bytes tk_bytecode_of(tk_arena *arena, MlirOperation op) {
  tk_printout printout = {arena, {0}};
  mlirOperationWriteBytecode(op, tk_add_piece, &printout);
  return printout.bytes;
}

MlirOperation tk_read_bytecode(tk_session *s, tk_bytes bytecode) {
  return tk_bridge_read_bytecode(s->context,
                                 (MlirStringRef){bytecode.items, (size_t)bytecode.count});
}
