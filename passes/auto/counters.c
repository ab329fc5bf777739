#include "passes/auto/counters.h"

#include "base/integers.h"
#include "base/jobs.h"

#include <stdatomic.h>
#include <time.h>

enum {
  COUNTS_FOR_THREAD = 1000,  // these take several times as long as starting one
  MARGIN_BYTES = 128,        // the longest cache line
};

typedef struct {
  tk_shape_counter *count;
  void *data;
  int shapes;
  atomic_int next;
  struct timespec spent[TK_MOST_COUNTERS];  // by each thread that was started for it
} batch;

static _Thread_local int own_number;
static _Thread_local double borrowed_seconds;

double tk_borrowed_seconds(void) { return borrowed_seconds; }

int tk_counter(void) { return own_number; }

void *tk_new_memo(tk_arena *arena, size_t size) {
  return (char *)tk_arena_alloc(arena, 1, MARGIN_BYTES + size + MARGIN_BYTES) + MARGIN_BYTES;
}

static void take_shapes(void *data, int counter, int thread) {
  batch *b = data;
  own_number = counter;
  for (int shape = b->next++; shape < b->shapes; shape = b->next++) b->count(b->data, shape);
  own_number = 0;
  if (thread > 0) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &b->spent[thread]);
}

// The GPUs' rules have few candidates.
void tk_count_shapes(const tk_target *target, int shapes, int64_t counts, tk_shape_counter *count,
                     void *data) {
  int64_t most = target->backend == TK_CPU ? tk_min(shapes, TK_MOST_COUNTERS) : 1;
  batch b = {count, data, shapes};
  tk_run_jobs((int)tk_max(tk_min(counts / COUNTS_FOR_THREAD, most), 1), take_shapes, &b);
  for (int i = 1; i < TK_MOST_COUNTERS; i++)
    borrowed_seconds += (double)b.spent[i].tv_sec + 1e-9 * (double)b.spent[i].tv_nsec;
}
