// The calls in which two accesses, in two iterations of a loop or a stage, touch one element.
#ifndef TK_PASSES_PROVE_COLLISIONS_H
#define TK_PASSES_PROVE_COLLISIONS_H

#include "passes/prove/phases.h"
#include "passes/prove/place.h"

typedef struct {
  MlirOperation scope;
  tk_values axes;
  tk_place one, other;  // the first writes
  isl_set *together;    // what else the two iterations must be to each other
} tk_pair;

tk_pair tk_pair_in_loop(tk_prover *p, const tk_phases *phases, tk_place writer, tk_place other);
// `output` is the stage's own touch, and `other` a load in it or one of its outputs.
tk_pair tk_pair_in_stage(tk_prover *p, tk_touch output, tk_touch other);

// Those in which they surely do. Sets `is_open` unless they surely do not in all others.
isl_set *tk_colliding_calls(tk_prover *p, const tk_pair *both, bool *is_open);
// After tk_follow_data: those in which they may, or more. It is `never` if all are refused already.
isl_set *tk_possibly_colliding_calls(tk_prover *p, const tk_pair *both);

// The calls that run both accesses, or more.
isl_set *tk_running_calls(tk_prover *p, const tk_pair *both);
// Whether all of those are `bad`, or all in which the loop is long.
bool tk_is_unconditional(tk_prover *p, const tk_pair *both, isl_set *bad);

#endif
