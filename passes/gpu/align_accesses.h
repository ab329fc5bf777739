// The marks by which --tk-align-accesses works with other passes.
#ifndef TK_PASSES_GPU_ALIGN_ACCESSES_H
#define TK_PASSES_GPU_ALIGN_ACCESSES_H

#include "dialect/dialect.h"

// On an access in a vectorized loop: the bytes that its first lane's address is a multiple of.
#define TK_VECTOR_ALIGNMENT "vector_alignment"
// On an scf.if of the host: its second side is right whatever the condition.
#define TK_SHORTCUT "shortcut"
// On a thread loop: no iteration of it, or of a loop inside it, depends on another.
#define TK_INDEPENDENT "independent"
// On a store to one place from a vectorized loop: the lanes take turns to load that place, compute
// from what they find, and store.
#define TK_LANES_IN_TURN "in_turn"

// Where thread t works on the elements L * t + l, gives it l * T + t instead, so that each of its L
// scalar accesses is next to its neighbour's. Does nothing unless that keeps the loop's meaning.
void tk_interleave_lanes(tk_builder *b, MlirOperation thread_loop);

#endif
