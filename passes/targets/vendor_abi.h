// The calling convention that CUDA and ROCm have in common.
#ifndef TK_PASSES_TARGETS_VENDOR_ABI_H
#define TK_PASSES_TARGETS_VENDOR_ABI_H

#include "passes/gpu/lowering.h"
#include "passes/gpu/shuffle.h"

typedef struct {
  unsigned local_space;                    // LLVM's number for it
  int64_t static_shared_bytes;             // beyond this, the launch gives all shared storage
  const char *device_scope, *block_scope;  // LLVM's names, for atomics
  tk_exchange *exchange;                   // within a warp
} tk_vendor;

bool tk_lower_vendor_kernel(tk_run *run, MlirOperation kernel, const tk_vendor *vendor);

#endif
