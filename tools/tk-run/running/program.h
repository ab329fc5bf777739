// FILE, as a loaded module, and the device to run it on.
#ifndef TK_RUN_PROGRAM_H
#define TK_RUN_PROGRAM_H

#include "tools/common/input.h"
#include "tools/tk-run/options.h"
#include "tools/tk-run/running/reference.h"

enum { DRIVER_NAME_SIZE = 32 };

typedef struct {
  input file;
  tk_module *module;
  size_t module_size;  // in bytes, if it was compiled here
  tk_module *opened;   // FILE, where --prefix finds another module
  const tk_function *function;
  reference reference;  // only for --check
  tk_device *device;
  const char *device_name, *target;
  char driver[DRIVER_NAME_SIZE];
} program;

bool is_simulator(const char *device);
// Whether `target` is `wanted`, or a variety of it. NULL wants any.
bool target_is(const char *target, const char *wanted);

// All but the target.
tk_compile_options program_compile_options(const run_options *options);
// Reads FILE, and compiles it unless it is a module.
tk_status program_load(const run_options *options, program *p);
// Finds the function, its device and its reference.
tk_status program_prepare(const run_options *options, program *p);
void program_free(program *p);

#endif
