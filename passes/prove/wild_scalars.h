// Refuses the calls whose scalars would make a loop or a guard mean something else than it seems
// to. Each gives false after an error.
#ifndef TK_PASSES_PROVE_WILD_SCALARS_H
#define TK_PASSES_PROVE_WILD_SCALARS_H

#include "passes/prove/prover.h"

// For a tk.for or an scf.for whose bounds overflow, or whose step is not positive.
bool tk_refuse_wild_loop(tk_prover *p, MlirOperation op);
// For a comparison, a minimum or a maximum of indices, one of which overflows.
bool tk_refuse_wild_comparison(tk_prover *p, MlirOperation op);
// Whether the comparison has a sum with a 64-bit scalar, without which it cannot be wild.
bool tk_compares_wide_scalar(tk_arena *arena, MlirOperation op);

#endif
