// Opens a shared library from memory.
#ifndef TK_RUNTIME_DRIVERS_CPU_LIBRARY_H
#define TK_RUNTIME_DRIVERS_CPU_LIBRARY_H

#include <tk/runtime.h>

typedef struct tk_cpu_library {
  void *handle;  // dlopen's
  int descriptor;
} tk_cpu_library;

// A part of the bytes that is left as zeros, for the caller to map.
typedef struct {
  size_t offset, size;
} tk_hole;

tk_status tk_cpu_library_open(const void *bytes, size_t size, tk_hole hole,
                              TK_GIVE tk_cpu_library **library);
// Accepts NULL.
void tk_cpu_library_close(TK_TAKE tk_cpu_library *library);

#endif
