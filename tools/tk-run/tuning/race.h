// Compares the speeds of functions that take the same arguments. They are timed turn by turn, so
// that a change in the machine's speed meets them all alike.
#ifndef TK_RUN_RACE_H
#define TK_RUN_RACE_H

#include "tools/tk-run/running/call.h"

enum { MAX_LAPS = 64 };

typedef struct {
  const tk_function *function;
  int64_t calls;  // in one lap; zero until its first
  int lap_count;
  double laps[MAX_LAPS];  // seconds for one call, the shortest first
} runner;

// Adds so many laps to each runner's, up to MAX_LAPS. It replaces the call's function.
tk_status race_run(call *c, runner *const *runners, int count, int laps);
// The lower quartile: a busy machine only ever adds time, and the very least may be luck.
static inline double runner_seconds(const runner *r) { return r->laps[r->lap_count / 4]; }

#endif
