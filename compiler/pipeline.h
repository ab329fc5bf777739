// The order of the passes.
#ifndef TK_COMPILER_PIPELINE_H
#define TK_COMPILER_PIPELINE_H

#include "base/target.h"

#include <tk/compiler.h>

typedef enum {
  TK_FORM_GROUPS,
  TK_CHOOSE_SCHEDULES,
  TK_BIND_THREADS,
  TK_LOWER_GROUPS,
  TK_TO_GPU,
  TK_TO_LLVM,
  TK_TO_NVVM,
  TK_TO_ROCDL,
  TK_TO_SPIRV,
  TK_TO_OPENCL,
} tk_pipeline;

// The passes as text for MLIR's parser. Of the options, `reference` and `bounds_checks` count.
const char *tk_pipeline_text(tk_arena *arena, tk_pipeline pipeline, const char *target,
                             const tk_compile_options *options);

#endif
