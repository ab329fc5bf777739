// The jobs that lower groups. A group with variants takes two rounds of them: one that schedules
// it, and then one for each variant.
#ifndef TK_COMPILER_GROUPS_GROUP_JOBS_H
#define TK_COMPILER_GROUPS_GROUP_JOBS_H

#include "compiler/groups/groups.h"

typedef struct {
  const char *name;
  tk_bytes input;         // bytecode of a module with one function, and its schedules
  MlirOperation lowered;  // that function, with no parent; null if a job had anything to report
} tk_group_job;
typedef TK_LIST(tk_group_job) tk_group_jobs;

void tk_run_group_jobs(tk_session *s, const tk_target *target, tk_group_passes passes,
                       tk_group_jobs groups);

#endif
