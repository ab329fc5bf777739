// Writes a lazy image, which leaves what only some calls need to the first of them. Whole nests are
// left out where that is possible (nests.h). Otherwise the host program is complete, and only the
// last passes and the code generator wait for a kernel's first launch.
#ifndef TK_COMPILER_LAZY_LAZY_H
#define TK_COMPILER_LAZY_LAZY_H

#include "compiler/lazy/state.h"
#include "compiler/module/module_writer.h"

// Whether the options ask for it, and it would hide none of the user's own mistakes.
bool tk_can_be_lazy(tk_session *s, MlirOperation source, const tk_target *target);
// Both change the module, and give an ordinary image if nothing is left for later. The first takes
// an imported source, and the second what `state` holds as scheduled.
bool tk_add_lazy_image(tk_writer *w, MlirOperation module, const tk_target *target);
bool tk_add_generation(tk_writer *w, MlirOperation module, const tk_target *target,
                       tk_lazy_state state);

#endif
