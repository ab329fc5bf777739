// Jobs that are pure functions from bytes to bytes. They run on all cores, each in a session of its
// thread's, and their results are cached by content.
#ifndef TK_COMPILER_WORKERS_H
#define TK_COMPILER_WORKERS_H

#include "base/target.h"
#include "compiler/session.h"

typedef struct {
  // These are the key, with the kind, the target and the toolchain. The output may depend on
  // nothing else.
  const char *options;
  tk_bytes input;
  const char *name;  // for --time
  // The results, in the caller's arena. A job that fails or gives a message is not cached.
  bool ok;
  tk_bytes output, messages;
} tk_job;
typedef TK_LIST(tk_job) tk_jobs;

typedef struct {
  tk_job_kind kind;
  // The worker has the caller's options and source. Its arena, where the output may lie, lasts for
  // the job. Its context is the caller's on the caller's thread, so a job must touch no IR but what
  // it parses.
  bool (*run)(tk_session *worker, const tk_job *job, void *data, tk_bytes *output);
  void *data;
  int bytes_for_thread;  // of input, whose work pays for starting a thread and its context
} tk_job_runner;

// Equal jobs run once, and the largest first. All are done when it returns, even if one has failed.
void tk_run_cached_jobs(tk_session *s, const tk_target *target, const tk_job_runner *runner,
                        tk_jobs jobs);

// The contexts of other threads are made on first need, and last until the session closes.
void tk_close_workers(tk_session *s);

tk_bytes tk_bytecode_of(tk_arena *arena, MlirOperation op);
// Reads that back, without verifying it. Null after an error.
TK_GIVE MlirOperation tk_read_bytecode(tk_session *s, tk_bytes bytecode);

#endif
