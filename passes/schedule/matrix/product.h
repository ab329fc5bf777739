// Recognizes the stages that a matrix unit can compute.
#ifndef TK_PASSES_SCHEDULE_MATRIX_PRODUCT_H
#define TK_PASSES_SCHEDULE_MATRIX_PRODUCT_H

#include "base/instructions.h"
#include "passes/analysis/invariants.h"
#include "passes/schedule/record.h"

// Values of the stage's body: one that stays the same along the columns, and one that does along
// the rows. Both are f16, or bf16, or i8, or the words of a tk.dot.
typedef struct {
  MlirValue factors[2];
  tk_dot_kind kind;
  int64_t bytes;  // of a factor
} tk_product;

// Returns NULL, or why the stage is no sum of such products.
const char *tk_find_product(tk_arena *arena, const tk_plan *plan, tk_axis_set rows,
                            tk_axis_set columns, tk_product *found);

// The same for floats alone, given an axis for each side. Both factors may also be 8-bit floats.
const char *tk_find_wgmma_product(tk_arena *arena, MlirOperation stage, int row, int column,
                                  tk_product *found);

// Leaves out of an operand the widening at its end, which a matrix unit does itself.
void tk_keep_narrow(tk_invariants *operand);

#endif
