// Cuts long loops into pieces that can be vectorized or unrolled whole.
#ifndef TK_PASSES_LOOPS_STRIP_MINE_H
#define TK_PASSES_LOOPS_STRIP_MINE_H

#include "passes/pass.h"

// Gives every loop of this kind, vectorize or unroll, a modest static extent:
//   tk.for %i in %n vectorize  =>  tk.for %o in ceil(%n / 8) { tk.for %l in 8 vectorize { guard } }
void tk_strip_mine(tk_run *run, MlirOperation function, tk_loop_kind kind);
// Makes a loop of 24 lanes three of 8, and one of 14 one of 8 and one of 6, where 8 fill a
// register. Between basic blocks, LLVM keeps a longer vector as scalars unless its length is a
// power of two.
void tk_split_uneven_vectors(tk_run *run, MlirOperation function);

#endif
