// --check: compares what a call wrote with what the reference program writes.
#ifndef TK_RUN_CHECK_H
#define TK_RUN_CHECK_H

#include "tools/tk-run/running/reference.h"

#include <stdio.h>

// `checked` has been run options->repeat times. Reports each argument that agrees to `report`, and
// each that does not to stderr.
tk_status check_call(call *checked, reference *r, const run_options *options, FILE *report);
// Whether two calls on the same arguments wrote the same, by the same rules. Reports nothing.
tk_status check_agreement(call *checked, call *trusted, const run_options *options, bool *agree);

#endif
