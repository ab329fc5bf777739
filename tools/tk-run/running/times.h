// --profile on a real device: the time, rates and share of each kernel.
#ifndef TK_RUN_TIMES_H
#define TK_RUN_TIMES_H

#include "runtime/drivers/driver.h"
#include "tools/tk-run/running/call.h"
#include "tools/tk-run/running/program.h"

#include <stdio.h>

enum { TIMES_MAX_CALLS = 51 };

// All but `samples` are for one call of the function.
typedef struct {
  const tk_kernel *kernel;
  int64_t launches;
  double seconds, bytes;
  double flops;  // negative if not known
  double samples[TIMES_MAX_CALLS];
} kernel_time;

typedef struct {
  kernel_time *kernels;  // the slowest first
  size_t count;
  int calls;
  double seconds;  // of all kernels
} kernel_times;

// The call has run before, so that what runs only once is left out. Overwrites the call's tensors.
tk_status times_measure(const call *c, kernel_times *t);
void times_free(kernel_times *t);

void times_print(FILE *stream, const program *p, const kernel_times *t);
void times_print_json(FILE *stream, const program *p, const kernel_times *t);

#endif
