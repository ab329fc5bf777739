// Opens a shared library from memory.
#ifndef TK_RUNTIME_DRIVERS_CPU_LIBRARY_H
#define TK_RUNTIME_DRIVERS_CPU_LIBRARY_H

#include <tk/runtime.h>

// A part of the bytes that is left as zeros, for the caller to map.
typedef struct {
  size_t offset, size;
} tk_hole;

// Gives dlopen's handle, and keeps no file open.
tk_status tk_cpu_library_open(const void *bytes, size_t size, tk_hole hole, TK_GIVE void **library);
// Accepts NULL, and any handle of dlopen's.
void tk_cpu_library_close(TK_TAKE void *library);

#endif
