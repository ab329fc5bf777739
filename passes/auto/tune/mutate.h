// Small random changes to a schedule, for the tuner to measure.
#ifndef TK_PASSES_AUTO_TUNE_MUTATE_H
#define TK_PASSES_AUTO_TUNE_MUTATE_H

#include "passes/auto/call_sizes.h"
#include "passes/pass.h"

// Changes a schedule of `function`, which is ready for --tk-apply-schedule. Stages that the call
// never reaches keep their directives. After false, the schedule is fit only to be erased; true
// means that it can be applied, though a later pass may still refuse it. Errors are reported.
bool tk_mutate_schedule(tk_run *run, MlirOperation function, MlirOperation schedule,
                        tk_call_extents call, uint64_t seed);

#endif
