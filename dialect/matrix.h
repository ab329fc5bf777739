// The ops that schedules leave for matrix units and pipelined copies. docs/matrix-units.md has what
// each lane holds.
#ifndef TK_DIALECT_MATRIX_H
#define TK_DIALECT_MATRIX_H

#include "base/instructions.h"
#include "dialect/dialect.h"

enum { TK_MAX_PIPELINE_DEPTH = 16 };

// An op that all the lanes of a warp must run together.
bool tk_is_warp_op(MlirOperation op);

// sums + left * right.
MlirValue tk_mma(tk_builder *b, const tk_matrix_instruction *row, MlirValue left, MlirValue right,
                 MlirValue sums);
const tk_matrix_instruction *tk_instruction_of_mma(MlirOperation mma);
// Each lane names a row of one of `count` matrices of 8 rows by 16 bytes, and gets 4 bytes of each.
MlirValue tk_load_matrix(tk_builder *b, MlirValue memref, tk_values indices, int64_t count,
                         bool transposed);

// Moves the cursor into the new op.
MlirOperation tk_fetch(tk_builder *b);
void tk_await(tk_builder *b, int64_t pending);

#endif
