// The process's one pool of threads, which runs the blocks of CPU kernels.
#ifndef TK_RUNTIME_DEVICE_THREAD_POOL_H
#define TK_RUNTIME_DEVICE_THREAD_POOL_H

#include <tk/runtime.h>

typedef struct {
  tk_cpu_kernel *kernel;
  const tk_slot *arguments;
  const int64_t *grid;
  int64_t block_count;
  int most_threads;  // that its work is worth waking, the caller included
} tk_job;

// Sizes the pool from TK_NUM_THREADS, or else from the processors and the quota that the process
// has, before its first job. Starts no thread.
tk_status tk_thread_pool_configure(int *thread_count);

// Returns when every block has run. The caller takes part, and works alone if the pool is busy.
void tk_thread_pool_run(const tk_job *job);

#endif
