// What tk-run prints for --devices and --list, and about a call's results.
#ifndef TK_RUN_SHOW_H
#define TK_RUN_SHOW_H

#include "tools/tk-run/running/call.h"

void show_devices(void);
// Shows the function called `only`, or with NULL all of them.
tk_status show_module(const tk_module *module, const char *only);
// `only` is a target, or NULL for all.
tk_status show_source(const tk_module *module, const char *only);
tk_status show_results(call *c);

#endif
