// Exports: modules that are linked into a program or a shared library.
#ifndef TK_RUNTIME_MODULE_EXPORT_H
#define TK_RUNTIME_MODULE_EXPORT_H

#include "runtime/module/module.h"
#include <stdio.h>
#include <tk/export.h>

extern const tk_runtime tk_this_runtime;

// Makes a new module, which needs the export to stay loaded.
tk_status tk_export_load(const tk_export *exported, TK_GIVE tk_module **module);
// Gives the module that the export's entry points and the registry share, and the export owns.
tk_status tk_export_module(tk_export *exported, tk_module **module);

int tk_call_from_tvm_ffi(tk_export *exported, size_t function, const void *args, int32_t count);

// The first takes any number of bytes. The module has a copy of the library all to itself.
bool tk_is_elf(const void *bytes, size_t size);
tk_status tk_export_load_library(const void *bytes, size_t size, TK_GIVE tk_module **module);
// `start` has been read from the file already.
tk_status tk_export_load_file(FILE *file, const void *start, size_t size,
                              TK_GIVE tk_module **module);

// Visits each system library in the process, until one visit fails.
tk_status tk_each_system_library(tk_status (*visit)(tk_export *, const void *), const void *user);

#endif
