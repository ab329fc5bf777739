// The proofs that follow from how a program is built, and need no solver. Where one of these says
// no, nothing is known, and isl is asked.
#ifndef TK_PASSES_PROVE_SHORTCUTS_H
#define TK_PASSES_PROVE_SHORTCUTS_H

#include "passes/analysis/values.h"
#include "passes/prove/integer_forms.h"

// In every call, and in every live lane.
bool tk_index_plainly_fits(tk_integer_forms *f, MlirOperation op, int dimension);
// The loaded value that the index is, if nothing bounds that, so that no solver could; else null.
MlirValue tk_unbounded_load(MlirOperation op, int dimension);
// Whether the view is empty or lies within its source.
bool tk_view_plainly_fits(tk_integer_forms *f, MlirOperation view);
// Learns from a view that fits in all the calls that are not refused.
void tk_note_that_view_fits(tk_integer_forms *f, MlirOperation view);
bool tk_outputs_plainly_agree(tk_integer_forms *f, const tk_stage *stage);
// Whether no scalar parameter can make a loop's bounds overflow, or its step fail to be positive.
bool tk_loop_is_plainly_tame(tk_integer_forms *f, MlirOperation loop);

// Whether different indices of the memref name different elements, if it is in bounds.
bool tk_elements_plainly_differ(tk_integer_forms *f, MlirValue memref);
// Whether each iteration of the loop has a part of the buffer to itself. The touches are all that
// the loop makes of that buffer.
bool tk_iterations_plainly_differ(tk_integer_forms *f, MlirOperation loop, tk_touches touches);
// Whether slices that these stages write, side by side, make up all of a temporary.
bool tk_slices_plainly_cover(tk_integer_forms *f, MlirValue temporary, tk_ops stages);

#endif
