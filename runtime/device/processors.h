// The processors that this process may use, and how much of their time.
#ifndef TK_RUNTIME_DEVICE_PROCESSORS_H
#define TK_RUNTIME_DEVICE_PROCESSORS_H

#include <sched.h>

enum { TK_MAX_THREADS = 4096 };

typedef struct {
  cpu_set_t sets[TK_MAX_THREADS / CPU_SETSIZE];
} tk_processors;

// The calling thread's affinity mask; or, if OpenMP has pinned the thread to one of its places,
// all of those. Gives their number, or 0 if the system does not say.
int tk_find_processors(tk_processors *processors);

// The least of `most` and the CPU quotas of this process's cgroups, in processors, rounded up.
int tk_limit_to_quota(int most);

#endif
