// --defer, for the targets whose drivers take only finished code: the image is the source itself.
#ifndef TK_COMPILER_MODULE_DEFER_H
#define TK_COMPILER_MODULE_DEFER_H

#include "compiler/module/module_writer.h"

#include <tk/compiler.h>

bool tk_needs_compiler_to_finish(const tk_target *target);
// `source` is as it was read.
bool tk_defer(tk_writer *w, MlirOperation source, const tk_target *target, tk_device_half *half);

#endif
