// On a GPU, the shared copies of a reduction's operands are padded with zeros. A tile of
// accumulators that reads nothing else then needs no guard against the tails of its spatial loops:
// a cell past the tail is never written out, so it may hold anything. Nor does a sum of the
// products of two such copies need one against the depth's tail, where it adds zeros.
#ifndef TK_PASSES_SCHEDULE_PAD_TILES_H
#define TK_PASSES_SCHEDULE_PAD_TILES_H

#include "passes/schedule/nest.h"

// Whether an elementwise stage is such a copy.
bool tk_wants_padding(const tk_nest *nest);
// If the guard says that one of the load's indices is below some limit that `site` does not change,
// gives the box that limit too. The cursor is at the start of `site`.
bool tk_limit_box_by_guard(tk_builder *b, MlirOperation guard, MlirOperation load,
                           MlirOperation site, tk_interval *box);
// If the copy's one load is a factor of such a sum, has it hold zeros wherever a guard shuts that
// load out along the depth.
void tk_pad_factor(tk_nest *copy, MlirOperation load, MlirOperation site);
// For when all the plans have been generated, and none is laid out.
void tk_unguard_padded_tiles(tk_builder *b, const tk_plan *plan);

#endif
