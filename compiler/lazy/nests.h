// Leaves out the nests that no call has needed. The runtime meets their stubs before the call has
// written anything, has a new generation of the module made, and starts the call again.
//   scf.if %few { tk.for ... } else { tk.for ... }
//     =>  scf.if %few { tk.call "tk.missing"(0) } else { tk.for ... }
#ifndef TK_COMPILER_LAZY_NESTS_H
#define TK_COMPILER_LAZY_NESTS_H

#include "capi/ir.h"

// Of a module whose stages are grouped: whether it may come to have variants, and keeps nothing
// between calls that each generation would have to hold again.
bool tk_may_have_generations(MlirOperation module);
// Of such a module once its nests are bound: how many it has, or 0 if all should be generated now.
int tk_count_lazy_nests(tk_arena *arena, MlirOperation module);
// `is_generated` has a flag for each nest.
void tk_leave_out_nests(tk_arena *arena, MlirOperation module, tk_bytes is_generated);

#endif
