// --tune: searches for a faster schedule by measuring, and prints the best.
#ifndef TK_RUN_TUNE_H
#define TK_RUN_TUNE_H

#include "tools/tk-run/running/call.h"
#include "tools/tk-run/running/program.h"

// `first` has been run options->repeat times. What it wrote is the answer that candidates must
// give.
tk_status tune(const run_options *options, const program *p, call *first);

#endif
