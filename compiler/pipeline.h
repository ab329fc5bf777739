// The order of the passes.
#ifndef TK_COMPILER_PIPELINE_H
#define TK_COMPILER_PIPELINE_H

#include "base/target.h"

#include <tk/compiler.h>

typedef enum {
  TK_CHOOSE_SCHEDULES,
  TK_BIND_THREADS,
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

// A target's pipeline, in the parts that tk_compile runs apart. A pass on each group may read only
// a function and its schedules, and change only its body. One on each kernel sees no host.
typedef struct {
  const char *graph;      // on the whole module, up to its groups
  const char *schedules;  // on each group, up to nests that are bound to blocks
  const char *nests;      // on each group, up to vector code
  const char *host;       // on the whole module, up to all that the host program depends on
  const char *kernels;    // on each kernel
} tk_sections;

tk_sections tk_pipeline_sections(tk_arena *arena, tk_pipeline pipeline, const char *target,
                                 const tk_compile_options *options);

#endif
