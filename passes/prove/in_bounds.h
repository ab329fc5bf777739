// Computes, at the cursor, whether an index or a view is in bounds. No value makes these overflow.
#ifndef TK_PASSES_PROVE_IN_BOUNDS_H
#define TK_PASSES_PROVE_IN_BOUNDS_H

#include "dialect/dialect.h"

// The i32 or i64 that an index was in memory, or else the index. Tested so, a vector of them stays
// as narrow as it was, and a GPU keeps its 32-bit indices.
MlirValue tk_index_as_loaded(tk_builder *b, MlirValue index);
// For a vector access, in every live lane.
MlirValue tk_index_fits(tk_builder *b, MlirOperation access, int dimension);
// Whether the view is empty or lies within its source.
MlirValue tk_view_fits(tk_builder *b, MlirOperation view);

#endif
