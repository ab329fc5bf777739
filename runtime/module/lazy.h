// Has the compiler that the process has loaded supply what a lazy image lacks.
#ifndef TK_RUNTIME_MODULE_LAZY_H
#define TK_RUNTIME_MODULE_LAZY_H

#include "runtime/module/module.h"

// One kernel, loaded as an image of its own.
typedef struct tk_supplied tk_supplied;

// A run of a program notes what it lacks in `*wanted`, which starts as NULL. The nests are
// numbered first, and then the kernels.
tk_status tk_want(const tk_binding *binding, size_t number, bool **wanted);
// Gives the launch its kernel's code. If that is missing, it is noted and the launch gets none; or
// with no `wanted`, it is compiled now.
tk_status tk_find_supplied(const tk_binding *binding, tk_launch *launch, bool **wanted);
// Ends a run that has noted something. Unless that has failed, it loads the kernels, or for a nest
// gives the device a new binding, and returns TK_SUPPLIED.
tk_status tk_supply_wanted(const tk_binding *binding, TK_TAKE bool *wanted, TK_TAKE tk_status run);
void tk_unload_supplied(const tk_binding *binding);

#endif
