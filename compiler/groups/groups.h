// Schedules and lowers each group, and each function that is all one group, as a cached job.
#ifndef TK_COMPILER_GROUPS_GROUPS_H
#define TK_COMPILER_GROUPS_GROUPS_H

#include "base/target.h"
#include "compiler/session.h"

// Has the effect of running `passes` on the module. Each must be a pass on functions that reads
// nothing but the function and its schedules, and changes only its body.
bool tk_lower_groups(tk_session *s, MlirOperation module, const tk_target *target,
                     const char *passes);

#endif
