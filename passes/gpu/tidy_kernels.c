// Runs upstream's folding and merging on tk's kernels, and on nothing else in the module.
#include "passes/passes.h"

static bool tidy_kernel(tk_run *run, MlirOperation kernel) {
  tk_tidy(run, kernel);
  return true;
}

const tk_pass tk_tidy_kernels_pass = {.name = "tk-tidy-kernels",
                                      .summary = "Run canonicalize and cse on tk's kernels",
                                      .on_kernel = tidy_kernel};
