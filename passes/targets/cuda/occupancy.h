// What ptxas is told about spending registers.
#ifndef TK_PASSES_TARGETS_CUDA_OCCUPANCY_H
#define TK_PASSES_TARGETS_CUDA_OCCUPANCY_H

#include "passes/pass.h"

// Sets the kernel's nvvm.minctasm, unless it has bounds already or ptxas chooses well by itself.
void tk_ask_for_occupancy(tk_run *run, MlirOperation kernel);
// Says of each loop of unknown length who may unroll it: ptxas alone, or no one.
void tk_limit_unrolling(tk_builder *b, MlirOperation kernel);

#endif
