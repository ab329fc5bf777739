// Stores that pass a CPU's caches by.
#ifndef TK_PASSES_TARGETS_CPU_STREAM_STORES_H
#define TK_PASSES_TARGETS_CPU_STREAM_STORES_H

#include "passes/pass.h"

// Gives the kernel's streaming stores a second form, for the buffers whose bits are set in `huge`,
// an i64. Returns an i1 that says whether the kernel must end in a fence; null if it never must.
MlirValue tk_stream_stores(tk_builder *b, MlirOperation kernel, MlirValue huge);

#endif
