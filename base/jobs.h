// Runs independent jobs on the cores that this thread may use.
#ifndef TK_BASE_JOBS_H
#define TK_BASE_JOBS_H

enum { TK_MOST_JOB_THREADS = 32 };

// `thread` is below TK_MOST_JOB_THREADS and the count of jobs, and no two jobs that run at once
// have the same. The caller is thread 0.
typedef void tk_job_function(void *data, int job, int thread);

// Calls `run` once for each job below `count`, starting them in order, and returns when all have
// ended. No thread outlives the call. TK_NUM_THREADS bounds their number, the caller included.
// Within a job that has other threads beside it, the caller runs them all.
void tk_run_jobs(int count, tk_job_function *run, void *data);

#endif
