// Makes the dialect, the passes and the pipelines known to MLIR.
#include "compiler/pipeline.h"
#include "dialect/dialect.h"
#include "passes/passes.h"

#include <pthread.h>
#include <stdio.h>
#include <tk/compiler.h>

#define ADDRESS(pass) &pass##_pass,
static const tk_pass *const passes[] = {TK_PASSES(ADDRESS)};

typedef struct {
  const char *name, *summary;
  tk_pipeline pipeline;
  const char *default_target;
} named_pipeline;

static const named_pipeline pipelines[] = {
    {"tk-choose-schedules", "Group the stages, and write a schedule for each group",
     TK_CHOOSE_SCHEDULES, "cpu"},
    {"tk-bind-threads", "Schedule what is not yet scheduled, and leave every nest bound",
     TK_BIND_THREADS, "gpu"},
    {"tk-to-gpu", "Lower to upstream's gpu and scf dialects", TK_TO_GPU, "gpu"},
    {"tk-to-llvm", "Lower the kernels to the llvm dialect, for a CPU", TK_TO_LLVM, "cpu"},
    {"tk-to-nvvm", "Lower the kernels to the nvvm dialect, for CUDA", TK_TO_NVVM, "cuda"},
    {"tk-to-rocdl", "Lower the kernels to the rocdl dialect, for ROCm", TK_TO_ROCDL, "rocm"},
    {"tk-to-spirv", "Lower the kernels to the spirv dialect, for Vulkan", TK_TO_SPIRV, "vulkan"},
    {"tk-to-opencl", "Lower the kernels to what OpenCL C can say", TK_TO_OPENCL, "opencl"},
};

static char *expand(const void *data, const char *target) {
  const named_pipeline *named = data;
  tk_arena arena = {0};
  tk_target parsed;
  char *text = NULL;
  const char *problem =
      tk_target_parse(&arena, target[0] ? target : named->default_target, &parsed);
  if (problem)
    fprintf(stderr, "error: %s: %s\n", named->name, problem);  // there is no context to tell yet
  else
    text =
        strdup(tk_format(&arena, "tk-import-own,%s",
                         tk_pipeline_text(&arena, named->pipeline, tk_target_name(&arena, &parsed),
                                          &(tk_compile_options){0})));
  tk_arena_free(&arena);
  return text;
}

static void register_passes(void) {
  static tk_pass_info of_passes[TK_COUNT(passes)], of_pipelines[TK_COUNT(pipelines)];
  tk_bridge_register_upstream_passes();
  for (int i = 0; i < TK_COUNT(passes); i++) tk_register_pass(passes[i], &of_passes[i]);
  for (int i = 0; i < TK_COUNT(pipelines); i++) {
    of_pipelines[i] =
        (tk_pass_info){pipelines[i].name, pipelines[i].summary, &pipelines[i], .expand = expand};
    tk_bridge_register_pass(&of_pipelines[i]);
  }
}

void tk_register_passes(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_passes);
}

void tk_register_dialect(MlirDialectRegistry registry) {
  tk_bridge_add_dialect(registry, &tk_dialect);
}

const char *tk_compile_pass(size_t index) {
  if (index < TK_COUNT(pipelines)) return pipelines[index].name;
  index -= TK_COUNT(pipelines);
  return index < TK_COUNT(passes) ? passes[index]->name : NULL;
}

const char *tk_compile_pass_description(size_t index) {
  if (index < TK_COUNT(pipelines)) return pipelines[index].summary;
  index -= TK_COUNT(pipelines);
  return index < TK_COUNT(passes) ? passes[index]->summary : NULL;
}
