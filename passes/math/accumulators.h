// Takes the roundings out of an accumulation in narrow floats, so that it runs in wider ones.
#ifndef TK_PASSES_MATH_ACCUMULATORS_H
#define TK_PASSES_MATH_ACCUMULATORS_H

#include "dialect/dialect.h"

// The types in which a combiner accumulates: floats of `bits` for the narrower results that it
// rounds. One that it only selects, or builds from bits, keeps its type.
tk_types tk_accumulator_types(tk_builder *b, MlirBlock combiner, int bits);
// Copies the combiner to the cursor, to take and give values of those types.
tk_values tk_apply_combiner(tk_builder *b, MlirBlock combiner, tk_values arguments, int bits);

// What a stage yields for `wide` to go into its sum of `type` without being rounded.
MlirValue tk_fused_term(tk_builder *b, MlirValue wide, MlirType type);
// The other way. Any other term is given as it is.
MlirValue tk_unrounded_term(MlirValue term);

// Has an scf.for carry in f32 the small floats that it rounds. Its users get them rounded once.
void tk_carry_in_f32(tk_builder *b, MlirOperation loop);

#endif
