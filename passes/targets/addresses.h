// Addresses in shared storage, for the instructions that take them as they are.
#ifndef TK_PASSES_TARGETS_ADDRESSES_H
#define TK_PASSES_TARGETS_ADDRESSES_H

#include "dialect/dialect.h"

// A pointer to an element of a flat buffer. Elements that lie a constant apart get pointers that
// are seen to, and so share a register.
MlirValue tk_shared_address(tk_builder *b, MlirValue buffer, MlirValue index);

#endif
