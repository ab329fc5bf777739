// Schedules and lowers each group, and each function that is all one group, as a cached job.
#ifndef TK_COMPILER_GROUPS_GROUPS_H
#define TK_COMPILER_GROUPS_GROUPS_H

#include "base/target.h"
#include "compiler/session.h"

// Passes on functions, which read nothing but the function and its schedules, and change only its
// body. Either may be NULL.
typedef struct {
  const char *schedules;  // after which stages are loop nests
  const char *nests;      // which lower each of the host's branches without regard to the others
} tk_group_passes;

// Has the effect of running both on the module.
bool tk_lower_groups(tk_session *s, MlirOperation module, const tk_target *target,
                     tk_group_passes passes);

#endif
