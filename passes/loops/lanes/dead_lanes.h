// What a padded load needs of the vectorizer: no branch around it, and no select after it.
//   if any(%m) { %x = maskedload X, %m, 0 }; select %m, %x, %pad  =>  maskedload X, %m, %pad
#ifndef TK_PASSES_LOOPS_LANES_DEAD_LANES_H
#define TK_PASSES_LOOPS_LANES_DEAD_LANES_H

#include "dialect/dialect.h"

// On a gather: nothing depends on its dead lanes, so they may repeat a live one.
#define TK_ANY_FILLER "any_filler"

// Whether the vector code in a branch is harmless with no live lane, and too short to skip.
bool tk_can_run_without_lanes(tk_arena *arena, MlirOperation branch);
// Has a masked load give `filler` in its dead lanes. False if `loaded` is from no such load, or
// already in use, or if the filler cannot be had that early.
bool tk_fill_dead_lanes(tk_builder *b, MlirValue loaded, MlirValue filler);

#endif
