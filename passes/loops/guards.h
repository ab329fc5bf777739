// A guard is an scf.if with no else, on an inequality of indices. Its margin is a form that is >= 0
// where it passes.
#ifndef TK_PASSES_LOOPS_GUARDS_H
#define TK_PASSES_LOOPS_GUARDS_H

#include "passes/analysis/linear.h"

bool tk_is_plain_if(MlirOperation op);
bool tk_guard_margin(tk_arena *arena, MlirOperation op, tk_linear *margin);
// Leaves the guard's body in its place.
void tk_drop_guard(tk_builder *b, MlirOperation guard);
// Moves an scf.if with no else out of the loops and guards in which nothing else has an effect.
void tk_hoist_guard(tk_builder *b, MlirOperation guard);
MlirValue tk_margin_holds(tk_builder *b, tk_linear margin);

bool tk_is_invariant(tk_linear form, MlirOperation loop);
// Whether the margin falls as the loop's index rises, and varies with nothing else in the loop.
bool tk_falls_with(tk_arena *arena, tk_linear margin, MlirOperation loop);
// How many iterations from 0 keep such a margin >= 0.
MlirValue tk_iterations_within(tk_builder *b, MlirOperation loop, tk_linear margin);

// Whether the loop is sure to have at most one iteration beyond those.
bool tk_ends_after_one_more(tk_arena *arena, MlirOperation loop, tk_linear margin);

// Ends a serial loop where guards shut out all that it does.
void tk_stop_early(tk_builder *b, MlirOperation loop);

// On a comparison or a clamp: --tk-peel-tails makes no copy for it.
#define TK_SETTLED "settled"

#endif
