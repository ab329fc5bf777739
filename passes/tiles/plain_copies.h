// The stores of a tk.fetch that only copy, and so can run in the background.
#ifndef TK_PASSES_TILES_PLAIN_COPIES_H
#define TK_PASSES_TILES_PLAIN_COPIES_H

#include "capi/ops.h"

enum { TK_WIDEST_COPY = 16 };  // bytes

// Whether the store's value is, on every path, zero or what one load gives, in aligned pieces of 4
// bytes or more. The cursor must be somewhere that takes a constant.
bool tk_is_plain_copy(tk_builder *b, MlirOperation store, bool (*is_device_memory)(MlirValue));
// The bytes that each instruction can take.
int64_t tk_piece_of_copy(MlirOperation store, MlirOperation load);
// All its bits are 0, which those of -0.0 are not.
bool tk_is_all_zeros(tk_builder *b, MlirValue value);
// What one side of an scf.if gives for this result.
MlirValue tk_yielded_by_side(MlirValue result, int side);

#endif
