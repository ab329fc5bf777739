// Which accesses in a thread loop a barrier keeps apart. Shuffles act as barriers, and so do the
// ends of inner thread loops, where the compiler places them.
#ifndef TK_PASSES_PROVE_PHASES_H
#define TK_PASSES_PROVE_PHASES_H

#include "passes/prove/prover.h"

typedef struct {
  MlirOperation loop;
  tk_map spans;
  int barriers, ops;
  bool is_irregular;  // a barrier stands in a branch, or in a loop whose iterations have no number
} tk_phases;

tk_phases tk_phases_of(tk_arena *arena, MlirOperation thread_loop);
// The same, without the barriers that need not run when these two accesses do.
tk_phases tk_sure_phases(tk_arena *arena, MlirOperation thread_loop, MlirOperation one,
                         MlirOperation other);
// The iterations in which no barrier stands between `one` in a thread and `other` in
// another. The second thread's are named as by tk_other_set.
isl_set *tk_unseparated(tk_prover *p, const tk_phases *phases, MlirOperation one,
                        MlirOperation other);

#endif
