// --bench: times a call.
#ifndef TK_RUN_BENCH_H
#define TK_RUN_BENCH_H

#include "tools/tk-run/running/call.h"
#include "tools/tk-run/running/program.h"

#include <stdio.h>

typedef struct {
  double median, least;  // seconds for one call
  int samples;
  int64_t calls_per_sample;
  double flops, bytes;  // of one call; flops is negative if not known
} timing;

// In seconds, from some fixed time.
double bench_clock(void);
// Sorts the samples.
double bench_median(double *samples, int count);

// These three overwrite the call's tensors: fetch the results first.
tk_status bench_sample(const call *c, int64_t calls, double *seconds);
// Doubles `calls`, from 1 at least, until they fill a sample. Gives the time of that sample.
tk_status bench_calibrate(const call *c, int64_t *calls, double *seconds);
tk_status bench_measure(const call *c, timing *t);

void bench_print_seconds(FILE *stream, double seconds);
void bench_print(FILE *stream, const program *p, const timing *t);
void bench_print_json(FILE *stream, const program *p, const timing *t);

#endif
