// Recognizes, in a generated nest, a block whose threads multiply two slices in shared storage:
//   for %slice { copies; for %thread { for %k, %i, %j { cells[%i, %j] += A[row, k] * B[k, column] }
//   } }
// `row` and `column` may be any functions of the thread and its spatial loops.
#ifndef TK_PASSES_SCHEDULE_BLOCK_PRODUCT_H
#define TK_PASSES_SCHEDULE_BLOCK_PRODUCT_H

#include "passes/analysis/linear.h"
#include "passes/schedule/record.h"

typedef struct {
  MlirOperation load;
  int across, along;  // its dimensions for the rows or the columns, and for the depth
  int64_t length;     // across, in whole instructions
} tk_block_factor;

typedef struct {
  MlirOperation slices;   // the outermost reduction loop
  MlirOperation threads;  // the outermost thread loop
  MlirOperation update;   // the store to the cells
  tk_ops path;            // the loops and guards from `threads` down to that
  tk_ops steps;           // those that are loops along the depth
  int64_t depth;
  tk_block_factor factors[2];  // of the rows, and of the columns
} tk_block_product;

// The sides and the depth must be multiples of `multiple`.
bool tk_find_block_product(tk_arena *arena, const tk_plan *plan, int64_t multiple,
                           tk_block_product *found);

// Without the loops of one iteration, which a copy of a whole axis has in its index.
tk_linear tk_index_of_factor(tk_arena *arena, tk_block_factor factor, int dimension);
bool tk_is_among(tk_ops ops, MlirOperation op);
// Whether the form depends on the index of one of the loops among `ops`.
bool tk_moves_with(tk_arena *arena, tk_linear form, tk_ops ops);

#endif
