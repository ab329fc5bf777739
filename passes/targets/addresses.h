// Addresses, for the instructions that take them as they are.
#ifndef TK_PASSES_TARGETS_ADDRESSES_H
#define TK_PASSES_TARGETS_ADDRESSES_H

#include "dialect/dialect.h"

// A pointer to an element of a flat shared buffer. Elements that lie a constant apart get pointers
// that are seen to, and so share a register.
MlirValue tk_shared_address(tk_builder *b, MlirValue buffer, MlirValue index);
// The same for device memory.
MlirValue tk_global_address(tk_builder *b, MlirValue buffer, MlirValue index);

#endif
