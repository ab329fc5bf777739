// Runs a reduction's loops only over the part of their axis that its mask lets through.
#ifndef TK_PASSES_SCHEDULE_RAGGED_H
#define TK_PASSES_SCHEDULE_RAGGED_H

#include "passes/schedule/nest.h"

// For a loop that is about to be opened at the cursor: emits its `first` and `end`, if it has any.
void tk_find_live_range(tk_nest *nest, tk_point point, tk_loop *loop);
// Gives the loops those ranges. This waits until the stages inside them have been generated, whose
// parts follow from the plain indices.
void tk_narrow_loops(tk_builder *b, const tk_plan *plan);

#endif
