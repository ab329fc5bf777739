// The ways in which an access may leave its memref, or a view its source.
#ifndef TK_PASSES_PROVE_OVERRUNS_H
#define TK_PASSES_PROVE_OVERRUNS_H

#include "passes/prove/prover.h"

typedef unsigned tk_dimension_set;  // a bit for each; the first stands for a whole buffer too

// The op is an access, a view, or a stage whose outputs may differ in shape.
typedef struct {
  MlirOperation op;
  tk_dimension_set open;
  tk_dimension_set safe_at_zero;  // it is in bounds if the index, or the view's offset, is 0 there
  bool is_too_hard;               // isl gave up on the first reading
} tk_doubts;

// Refuses the calls in which the op surely overruns, and says what that leaves open. False after an
// error.
bool tk_refuse_overruns(tk_prover *p, MlirOperation op, tk_doubts *doubts);
// Those that remain when data are followed. For use after tk_follow_data.
tk_doubts tk_settle_doubts(tk_prover *p, tk_doubts doubts);

// False for an index such as `start + i`, since replacing that would hide that its lanes are
// neighbours.
bool tk_may_clamp(tk_arena *arena, MlirValue index);

#endif
