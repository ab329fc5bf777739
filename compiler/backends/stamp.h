// The stamp that ties device code to the host half that was compiled with it.
#ifndef TK_COMPILER_BACKENDS_STAMP_H
#define TK_COMPILER_BACKENDS_STAMP_H

#include "compiler/backends/image.h"

// A hash of the target and the lowered module's kernels. So it is the same for every form of their
// code.
uint64_t tk_stamp_of(tk_arena *arena, MlirOperation module, const tk_target *target);
// Puts it where the tools for this kind of code accept it. Code that no driver loads gets none.
void tk_add_stamp(tk_arena *arena, uint64_t stamp, tk_code_form form, tk_bytes *code);

#endif
