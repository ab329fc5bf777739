// --profile on sim: the simulator's counts for each kernel that ran.
#ifndef TK_RUN_PROFILE_H
#define TK_RUN_PROFILE_H

#include "tools/tk-run/running/program.h"
#include "tools/tk-run/running/resources.h"

#include <stdio.h>

typedef struct {
  tk_sim_profile *counts;
  resources *resources;  // of each kernel
} profile;

// Ends what tk_sim_profile_start began.
tk_status profile_collect(profile *p);
void profile_free(profile *p);

void profile_print(FILE *stream, const profile *p);
void profile_print_json(FILE *stream, const program *of, const profile *p);

#endif
