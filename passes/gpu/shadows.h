// Finds the aligned copies that no call would reach.
#ifndef TK_PASSES_GPU_SHADOWS_H
#define TK_PASSES_GPU_SHADOWS_H

#include "passes/analysis/multiples.h"

// On a nest, and on its kernel: it runs only the calls that a shortcut has left.
#define TK_LEFT_OVER "left_over"

// Buffers, with the bytes that each is taken to be aligned to.
typedef TK_LIST(tk_assumption) tk_alignments;

// Whether a shortcut around the nest takes, before it, every call of which these hold. Rare calls
// are not counted: those with an empty tensor, or an extent beyond 2^30. So the nest must stay
// right for any call.
bool tk_is_shadowed(const tk_multiples *multiples, tk_alignments buffers, MlirOperation nest);
// Whether the branch is a shortcut that tests alignments already, and so may shadow a nest.
bool tk_may_shadow(tk_arena *arena, MlirOperation branch);

#endif
