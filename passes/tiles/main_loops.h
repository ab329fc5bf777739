// The main loop of a pipeline, in a kernel whose threads have been lowered.
#ifndef TK_PASSES_TILES_MAIN_LOOPS_H
#define TK_PASSES_TILES_MAIN_LOOPS_H

#include "capi/ops.h"

// The scf.for ops that hold a tk.await, inner ones first. The integer arithmetic that such a loop
// does not change has been moved out of it.
tk_ops tk_open_main_loops(tk_builder *b, MlirOperation kernel);

#endif
