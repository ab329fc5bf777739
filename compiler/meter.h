// Measures a compilation for --time, and shows its progress on a terminal. Sessions on several
// threads may share one meter. Every function here is thread-safe, and does nothing with NULL.
//   tk_lap lap = tk_begin_job(s->meter, TK_KERNEL_JOB, name);
//   ...
//   tk_end_lap(lap);
//   tk_count_jobs(s->meter, TK_KERNEL_JOB, TK_JOB_COMPILED, 1);
#ifndef TK_COMPILER_METER_H
#define TK_COMPILER_METER_H

#include "base/arena.h"

#include <stdbool.h>

typedef struct tk_meter tk_meter;

typedef enum {
  TK_PHASE_OTHER,
  TK_PHASE_READING,
  TK_PHASE_IMPORT,
  TK_PHASE_PROOFS,
  TK_PHASE_GRAPH,
  TK_PHASE_SCHEDULING,
  TK_PHASE_LOWERING,
  TK_PHASE_LLVM,
  TK_PHASE_LINKING,
  TK_PHASE_TOOLS,
  TK_PHASE_WRITING,
  TK_PHASE_COUNT,
} tk_phase;

typedef enum { TK_GROUP_JOB, TK_KERNEL_JOB, TK_JOB_KIND_COUNT } tk_job_kind;

// Jobs are planned first, so that progress has a total. Each then has one of the other outcomes.
typedef enum {
  TK_JOB_PLANNED,
  TK_JOB_COMPILED,
  TK_JOB_CACHED,
  TK_JOB_LEFT,  // for later
  TK_OUTCOME_COUNT,
} tk_outcome;

// NULL if there would be nothing to show.
TK_GIVE tk_meter *tk_open_meter(bool keeps_time, bool shows_progress);
void tk_close_meter(TK_TAKE tk_meter *meter);
// The table of times, as whole lines.
const char *tk_meter_table(tk_meter *meter, tk_arena *arena);
// Erases the line of progress, ahead of other output.
void tk_erase_progress(tk_meter *meter);

// Laps nest, and each ends on the thread where it began. CPU time goes to the innermost phase.
// Passes, LLVM, linking and other programs are measured where they are run.
typedef struct {
  tk_meter *meter;
  struct tk_meter_item *item;
  tk_phase outer;
  double start;
} tk_lap;

tk_lap tk_begin_phase(tk_meter *meter, tk_phase phase);
// These two are also listed by name, if they are among the slowest. The name is copied.
tk_lap tk_begin_pass(tk_meter *meter, const char *name);
tk_lap tk_begin_job(tk_meter *meter, tk_job_kind kind, const char *name);
void tk_end_lap(tk_lap lap);

// For the time of another process.
void tk_add_time(tk_meter *meter, tk_phase phase, double seconds);
void tk_count_jobs(tk_meter *meter, tk_job_kind kind, tk_outcome outcome, int count);

// A tool's run may compile several times, and finish kernels during its calls. Between these two,
// sessions with no meter of their own share one, which shows progress. The second prints the table
// on standard error, if time is kept. No compilation may be under way at either.
TK_API void tk_start_process_meter(bool keeps_time);
TK_API void tk_stop_process_meter(void);
tk_meter *tk_process_meter(void);

#endif
