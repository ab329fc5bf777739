// The bytes between a strided view's first and last element that belong to none of its elements.
#ifndef TK_SIM_GAPS_H
#define TK_SIM_GAPS_H

#include "base/arena.h"
#include "sim/layout.h"

typedef struct sim_gaps sim_gaps;

// NULL if there are none, or if the dimensions interleave, as those of sliding windows do.
const sim_gaps *sim_find_gaps(tk_arena *arena, sim_layout layout);
// Whether any of the `size` bytes at `offset` from the view's lowest byte is in a gap.
bool sim_meets_gap(const sim_gaps *gaps, uint64_t offset, uint64_t size);

#endif
