// What --tk-lower-dots leaves for the code generator and the loader.
#ifndef TK_PASSES_TARGETS_LOWER_DOTS_H
#define TK_PASSES_TARGETS_LOWER_DOTS_H

#include "passes/pass.h"

// Those of a CPU that the kernels of this gpu.module need. It may be null.
tk_features tk_used_features(MlirOperation kernels);

#endif
