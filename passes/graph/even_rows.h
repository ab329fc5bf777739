// A row of 4-bit elements starts at a byte only if the rows before it have an even length.
#ifndef TK_PASSES_GRAPH_EVEN_ROWS_H
#define TK_PASSES_GRAPH_EVEN_ROWS_H

#include "dialect/dialect.h"

// Gives the function a body for the calls in which all these extents are even, and a copy of it for
// the others. Returns the block of the first; null if the function cannot be copied.
MlirBlock tk_branch_on_even_rows(tk_builder *b, MlirOperation function, tk_values extents);

#endif
