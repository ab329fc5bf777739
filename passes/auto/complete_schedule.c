// Adds the auto-scheduler's directives for the stages that a schedule never names, so that tuning
// one stage by hand does not leave the others on a single thread.
#include "passes/auto/rules.h"
#include "passes/passes.h"

static bool complete_schedule(tk_run *run, MlirOperation function) {
  MlirOperation schedule;
  if (!tk_choose_schedule(run, function, &schedule)) return false;
  if (schedule.ptr) tk_write_missing_directives(run, function, schedule, NULL);
  return true;
}

const tk_pass tk_complete_schedule_pass = {
    .name = "tk-complete-schedule",
    .summary = "Schedule the stages that a function's schedule does not name",
    .on_function = complete_schedule};
