// Times are each thread's CPU time, so they add up over threads, and waiting counts for nothing.
#include "compiler/meter.h"

#include "compiler/progress.h"
#include "passes/auto/counters.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_LISTED = 5 };

typedef struct tk_meter_item {
  const char *name;
  double seconds;
} item;
typedef TK_LIST(item *) items;

struct tk_meter {
  bool keeps_time;
  double start;
  tk_progress *progress;
  _Atomic tk_phase latest;
  atomic_int counts[TK_JOB_KIND_COUNT][TK_OUTCOME_COUNT];
  pthread_mutex_t lock;  // for the rest
  tk_arena arena;
  double seconds[TK_PHASE_COUNT];
  items passes, jobs[TK_JOB_KIND_COUNT];
};

static const char *const phase_names[TK_PHASE_COUNT] = {
    [TK_PHASE_OTHER] = "other",       [TK_PHASE_READING] = "reading",
    [TK_PHASE_IMPORT] = "import",     [TK_PHASE_PROOFS] = "proofs",
    [TK_PHASE_GRAPH] = "graph",       [TK_PHASE_SCHEDULING] = "scheduling",
    [TK_PHASE_LOWERING] = "lowering", [TK_PHASE_LLVM] = "LLVM",
    [TK_PHASE_LINKING] = "linking",   [TK_PHASE_TOOLS] = "other programs",
    [TK_PHASE_WRITING] = "writing",
};
static const char *const job_names[TK_JOB_KIND_COUNT] = {"groups", "kernels"};

// The passes of each phase, between spaces. All others are lowering.
static const char *const passes_of[TK_PHASE_COUNT] = {
    [TK_PHASE_IMPORT] = " tk-from-linalg tk-import-own tk-inline-calls tk-normalize "
                        "tk-normalize-host tk-expand-sorts tk-expand-scatters "
                        "tk-lower-assertions tk-check ",
    [TK_PHASE_PROOFS] = " tk-bounds-checks tk-prove-bounds tk-prove-races tk-prove-written "
                        "tk-tame-comparisons tk-update-slices tk-skip-copies tk-signature "
                        "tk-note-work ",
    [TK_PHASE_GRAPH] = " tk-share-scatters tk-lower-nibbles tk-fold-views tk-lift-masks "
                       "tk-inline-stages tk-narrow-constants tk-narrow-integers tk-lift-scales "
                       "tk-split-softmax tk-store-repeats tk-choose-layouts tk-fold-constants "
                       "tk-widen-products tk-halve-factors tk-find-dots tk-outline-groups "
                       "tk-inline-groups tk-hoist-launches tk-hoist-setup tk-plan-memory ",
    [TK_PHASE_SCHEDULING] =
        " tk-auto-schedule tk-complete-schedule tk-apply-schedule tk-unschedule ",
};

static tk_phase phase_of_pass(const char *name) {
  char word[64];
  snprintf(word, sizeof word, " %s ", name);
  for (int phase = 0; phase < TK_PHASE_COUNT; phase++)
    if (passes_of[phase] && strstr(passes_of[phase], word)) return (tk_phase)phase;
  return TK_PHASE_LOWERING;
}

static double read_clock(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return (double)t.tv_sec + (1e-9 * (double)t.tv_nsec);
}

// --- Measuring -----------------------------------------------------------------------------------

// What this thread is at, and since when.
static _Thread_local struct {
  int depth;
  tk_phase phase;
  double since;
} here;

void tk_add_time(tk_meter *m, tk_phase phase, double seconds) {
  if (!m) return;
  pthread_mutex_lock(&m->lock);
  m->seconds[phase] += seconds;
  pthread_mutex_unlock(&m->lock);
}

static void turn_to(tk_meter *m, tk_phase phase) {
  double now = read_clock(CLOCK_THREAD_CPUTIME_ID) + tk_borrowed_seconds();
  if (here.depth) tk_add_time(m, here.phase, now - here.since);
  here.phase = phase;
  here.since = now;
  if (phase != TK_PHASE_OTHER) m->latest = phase;
}

tk_lap tk_begin_phase(tk_meter *m, tk_phase phase) {
  if (!m) return (tk_lap){0};
  tk_phase outer = here.phase;
  turn_to(m, phase);
  if (here.depth++ == 0) tk_progress_enter(m->progress);
  return (tk_lap){m, NULL, outer, here.since};
}

// A pass runs many times, and has one item for them all.
static item *item_for(tk_meter *m, items *list, const char *name) {
  pthread_mutex_lock(&m->lock);
  item *found = NULL;
  for (int i = 0; list == &m->passes && !found && i < list->count; i++)
    if (strcmp(list->items[i]->name, name) == 0) found = list->items[i];
  if (!found) {
    found = TK_NEW(&m->arena, item, 1);
    found->name = tk_format(&m->arena, "%s", name);
    TK_PUSH(&m->arena, *list, found);
  }
  pthread_mutex_unlock(&m->lock);
  return found;
}

tk_lap tk_begin_pass(tk_meter *m, const char *name) {
  if (!m) return (tk_lap){0};
  tk_lap lap = tk_begin_phase(m, phase_of_pass(name));
  if (m->keeps_time) lap.item = item_for(m, &m->passes, name);
  return lap;
}

tk_lap tk_begin_job(tk_meter *m, tk_job_kind kind, const char *name) {
  tk_lap lap = tk_begin_phase(m, TK_PHASE_OTHER);
  if (m && m->keeps_time) lap.item = item_for(m, &m->jobs[kind], name);
  return lap;
}

void tk_end_lap(tk_lap lap) {
  tk_meter *m = lap.meter;
  if (!m) return;
  turn_to(m, lap.outer);
  if (--here.depth == 0) tk_progress_leave(m->progress);
  if (!lap.item) return;
  pthread_mutex_lock(&m->lock);
  lap.item->seconds += here.since - lap.start;
  pthread_mutex_unlock(&m->lock);
}

void tk_count_jobs(tk_meter *m, tk_job_kind kind, tk_outcome outcome, int count) {
  if (m) m->counts[kind][outcome] += count;
}

// --- Showing -------------------------------------------------------------------------------------

static int ended_jobs(tk_meter *m, int kind) {
  atomic_int *counts = m->counts[kind];
  return counts[TK_JOB_COMPILED] + counts[TK_JOB_CACHED] + counts[TK_JOB_LEFT];
}

static void describe(void *meter, char *text, size_t size) {
  tk_meter *m = meter;
  const char *phase = phase_names[m->latest];
  snprintf(text, size, "%s", phase);
  for (int kind = 0; kind < TK_JOB_KIND_COUNT; kind++) {
    int ended = ended_jobs(m, kind), planned = m->counts[kind][TK_JOB_PLANNED];
    if (ended < planned)
      snprintf(text, size, "%s, %d of %d %s", phase, ended, planned, job_names[kind]);
  }
}

void tk_erase_progress(tk_meter *m) {
  if (m) tk_progress_pause(m->progress);
}

static void add_row(tk_arena *arena, tk_bytes *table, item row, double total) {
  tk_append_format(arena, table, "  %5.1f%% %10.1f  %s\n",
                   total > 0 ? 100 * row.seconds / total : 0, 1e3 * row.seconds, row.name);
}

static int slowest_first(const void *left, const void *right) {
  const item *a = *(item *const *)left, *b = *(item *const *)right;
  return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void add_slowest(tk_arena *arena, tk_bytes *table, const char *title, items list,
                        double total) {
  if (!list.count) return;
  qsort((void *)list.items, (size_t)list.count, sizeof *list.items, slowest_first);
  tk_append_format(arena, table, "slowest %s:\n", title);
  for (int i = 0; i < list.count && i < MOST_LISTED; i++)
    add_row(arena, table, *list.items[i], total);
}

const char *tk_meter_table(tk_meter *m, tk_arena *arena) {
  if (!m) return "";
  pthread_mutex_lock(&m->lock);
  double total = 0;
  for (int phase = 0; phase < TK_PHASE_COUNT; phase++) total += m->seconds[phase];
  tk_bytes table = {0};
  tk_append_format(arena, &table, "time: %.1f ms in all, and %.1f ms of CPU time in the compiler\n",
                   1e3 * (read_clock(CLOCK_MONOTONIC) - m->start), 1e3 * total);
  tk_append_format(arena, &table, "  %6s %10s  %s\n", "share", "CPU ms", "phase");
  for (int i = 1; i <= TK_PHASE_COUNT; i++) {
    int phase = i % TK_PHASE_COUNT;  // "other" comes last
    if (m->seconds[phase] > 0)
      add_row(arena, &table, (item){phase_names[phase], m->seconds[phase]}, total);
  }
  add_slowest(arena, &table, "passes", m->passes, total);
  for (int kind = 0; kind < TK_JOB_KIND_COUNT; kind++)
    add_slowest(arena, &table, job_names[kind], m->jobs[kind], total);
  for (int kind = 0; kind < TK_JOB_KIND_COUNT; kind++) {
    atomic_int *counts = m->counts[kind];
    if (ended_jobs(m, kind))
      tk_append_format(arena, &table, "%s: %d compiled, %d from the cache, %d left for later\n",
                       job_names[kind], counts[TK_JOB_COMPILED], counts[TK_JOB_CACHED],
                       counts[TK_JOB_LEFT]);
  }
  pthread_mutex_unlock(&m->lock);
  return table.items;
}

// --- Lifetimes -----------------------------------------------------------------------------------

tk_meter *tk_open_meter(bool keeps_time, bool shows_progress) {
  if (!keeps_time && !shows_progress) return NULL;
  tk_arena arena = {0};
  tk_meter *m = TK_NEW(&arena, tk_meter, 1);
  m->arena = arena;
  m->keeps_time = keeps_time;
  m->start = read_clock(CLOCK_MONOTONIC);
  pthread_mutex_init(&m->lock, NULL);
  if (shows_progress) m->progress = tk_open_progress(describe, m);
  if (keeps_time || m->progress) return m;
  tk_close_meter(m);
  return NULL;
}

void tk_close_meter(tk_meter *m) {
  if (!m) return;
  tk_close_progress(m->progress);
  pthread_mutex_destroy(&m->lock);
  tk_arena arena = m->arena;  // which holds the meter
  tk_arena_free(&arena);
}

static tk_meter *process_meter;

tk_meter *tk_process_meter(void) { return process_meter; }

void tk_start_process_meter(bool keeps_time) { process_meter = tk_open_meter(keeps_time, true); }

void tk_stop_process_meter(void) {
  tk_meter *m = process_meter;
  process_meter = NULL;
  if (m && m->keeps_time) fputs(tk_meter_table(m, &m->arena), stderr);
  tk_close_meter(m);
}
