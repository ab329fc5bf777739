// --defer, for the targets whose drivers take only finished code: the image is the source itself.
#ifndef TK_COMPILER_MODULE_DEFER_H
#define TK_COMPILER_MODULE_DEFER_H

#include "compiler/module/module_writer.h"

#include <tk/compiler.h>

bool tk_needs_compiler_to_finish(const tk_target *target);
// `source` is as it was read.
tk_device_half tk_defer(tk_arena *arena, MlirOperation source, const tk_target *target,
                        const tk_compile_options *options);

#endif
