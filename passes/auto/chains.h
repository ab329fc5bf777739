// Recognizes two products with stages between them that keep rows apart, as attention has. A block
// of rows can go through all of them, so their temporaries need never be whole.
//   S[h, i, j] = Q[h, i] . K[h, j];  P[h, i] = softmax of S[h, i];  Y[h, i] = P[h, i] times V[h]
#ifndef TK_PASSES_AUTO_CHAINS_H
#define TK_PASSES_AUTO_CHAINS_H

#include "passes/analysis/shared_axes.h"
#include "passes/auto/structure.h"

typedef struct {
  tk_arena *arena;
  const tk_target *target;
  tk_shared_axes rows;  // its members, from the last product back
  int leading;          // how many axes all of them start with: the batch's, and the rows'
  MlirOperation first;  // the first product; null until it has joined
} tk_chain;

// False if the stage cannot end a chain.
bool tk_open_chain(tk_arena *arena, const tk_target *target, MlirOperation last, tk_chain *chain);
// Takes stages from the last back. False, with nothing changed, if this one does not belong.
bool tk_extend_chain(tk_chain *chain, MlirOperation stage);

#endif
