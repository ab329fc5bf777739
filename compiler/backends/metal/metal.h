// What the two files of the Metal back end share.
#ifndef TK_COMPILER_BACKENDS_METAL_METAL_H
#define TK_COMPILER_BACKENDS_METAL_METAL_H

#include "compiler/backends/image.h"

typedef struct {
  const char *name;
  MlirOperation launch;  // the declaration that the host program calls
  int threads, buffer_count;
} tk_metal_kernel;
typedef TK_LIST(tk_metal_kernel) tk_metal_kernels;

bool tk_find_metal_kernels(tk_arena *arena, MlirOperation module, tk_metal_kernels *kernels);
// The comment that tells a host how to launch them.
void tk_write_metal_guide(tk_arena *arena, MlirOperation module, tk_metal_kernels kernels,
                          tk_bytes *source);

#endif
