// The elements that an op touches.
#ifndef TK_PASSES_PROVE_PLACE_H
#define TK_PASSES_PROVE_PLACE_H

#include "passes/analysis/values.h"
#include "passes/prove/prover.h"

typedef struct {
  tk_touch touch;
  tk_domain domain;  // with the live lanes, for a vector access
  tk_quantities indices;
} tk_place;

tk_place tk_place_of(tk_prover *p, tk_touch touch);
// The same elements in the memref that the place's view is of. An index that is not affine there
// is data.
tk_place tk_place_in_source(tk_prover *p, tk_place place);

#endif
