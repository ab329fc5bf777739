// Exporters count positions in i64, where no analysis of indices sees them.
//   %j = index_cast %s : i64;  %k = select (%j < 0), %j + 128, %j;  cmpi sle, %k, (index_cast %t)
//     =>  cmpi sle, %s, %t : index
// They count extents so too, which hides that `batch * 4` in two places is the same.
#ifndef TK_PASSES_GRAPH_POSITIONS_H
#define TK_PASSES_GRAPH_POSITIONS_H

#include "dialect/dialect.h"

// Rewrites both as indices. What it replaces is left unused.
void tk_count_in_indices(tk_builder *b, MlirOperation function);

#endif
