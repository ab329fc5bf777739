// How a consumer follows the stages that run before it in one nest. Along each axis of its host, it
// either keeps step by an axis of its own, or waits until that whole axis is finished.
#ifndef TK_PASSES_SCHEDULE_FOLLOWING_H
#define TK_PASSES_SCHEDULE_FOLLOWING_H

#include "passes/schedule/nest.h"

// Whether one writes, in the same buffer.
bool tk_conflict(tk_touch a, tk_touch b);
// Notes in the consumer's plan what its touch needs of `leader`. False if no loop would serve.
bool tk_follow(tk_arena *arena, tk_plan *consumer, tk_touch touch, tk_plan *leader);
// The axis of `plan`, which is the host or a consumer within it, that keeps step with the host's;
// negative if there is none.
int tk_axis_in_step(const tk_plan *plan, const tk_plan *host, int hosts);
// Gives the consumer its part of the `finished` one, or refuses it if it needs more than that.
bool tk_take_part(tk_nest *consumer, const tk_interval *finished);
// The error for a touch that would come too early.
bool tk_refuse_overtaking(MlirOperation directive, const tk_plan *plan, tk_touch touch,
                          const tk_plan *leader);

#endif
