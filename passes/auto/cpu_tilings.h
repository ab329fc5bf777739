// The CPU's general rule, for any stage: a tile of registers, in loops that read every operand
// where it lies.
#ifndef TK_PASSES_AUTO_CPU_TILINGS_H
#define TK_PASSES_AUTO_CPU_TILINGS_H

#include "passes/auto/candidates.h"
#include "passes/auto/cpu_cost.h"
#include "passes/auto/cpu_nest.h"

// The candidates for the problem's first stage, as a launch of its own. The others are its
// epilogues.
void tk_add_cpu_tilings(tk_problem *p);

// Writes the best of those.
void tk_write_cpu_tiling(tk_author *a, tk_plans stages);
// The cheapest of those for one shape.
const tk_loop_nest *tk_best_nest_for(tk_author *a, const tk_structure *s, const int64_t *extents);

// The nests for a stage that runs within one core's share of another.
typedef TK_LIST(const tk_loop_nest *) tk_loop_nests;
tk_loop_nests tk_list_inner_nests(tk_arena *arena, const tk_space *space);
// Writes the best of those. `s` has the extents of the part that the stage computes, as far as they
// are known, and `loops` has a loop for each axis, or null where none is left.
void tk_write_inner_nest(tk_author *a, const tk_structure *s, tk_values loops);

#endif
