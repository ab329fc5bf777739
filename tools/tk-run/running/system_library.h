// --prefix: the module comes from the system library.
#ifndef TK_RUN_SYSTEM_LIBRARY_H
#define TK_RUN_SYSTEM_LIBRARY_H

#include "tools/tk-run/running/program.h"

// Opens FILE, which is a module or any shared library, and sets the program's module.
tk_status system_library_load(const run_options *options, program *p);

#endif
