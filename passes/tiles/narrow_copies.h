// A pipeline's copies, for the calls in which their vectors are not aligned.
#ifndef TK_PASSES_TILES_NARROW_COPIES_H
#define TK_PASSES_TILES_NARROW_COPIES_H

#include "dialect/dialect.h"

// Takes a threadIdx.x loop. False, with nothing changed, if it is no such copy.
bool tk_narrow_fetched_copy(tk_builder *b, MlirOperation threads);

#endif
