#include "compiler/catalog.h"

static const tk_generator generators[TK_METAL + 1] = {
    [TK_CPU] = {"cpu[:NAME]", TK_TO_LLVM, tk_emit_cpu, tk_join_cpu},

    [TK_CUDA] = {"cuda[:sm_XX]", TK_TO_NVVM, tk_emit_cuda, tk_join_cuda},
    [TK_ROCM] = {"rocm[:gfxXXX]", TK_TO_ROCDL, tk_emit_rocm, tk_join_rocm},

    [TK_VULKAN] = {"vulkan", TK_TO_SPIRV, tk_emit_vulkan, tk_join_vulkan},
    [TK_METAL] = {"metal", TK_TO_SPIRV, tk_emit_vulkan, tk_join_metal},

    [TK_OPENCL] = {"opencl", TK_TO_OPENCL, tk_emit_opencl},
};

static const tk_output_kind output_kinds[] = {
    {"tkm", "a module, for tk-run and libtkrt", .exported = TK_NO_EXPORT},

    {"so", "the module as a shared library", .exported = TK_EXPORT_SHARED},
    {"o", "the module as an object file", .exported = TK_EXPORT_OBJECT},
    {"a", "that object in a static library", .exported = TK_EXPORT_ARCHIVE},
    {"tar", "that object in a tar file", .exported = TK_EXPORT_TAR},
    {"c", "the module as C source", .exported = TK_EXPORT_SOURCE},
    {"h", "a typed header for any of those five", .exported = TK_EXPORT_HEADER},

    {"ptx", "CUDA device code", TK_FORM_IMAGE, .families = {"cuda"}},
    {"cubin", "the same, assembled by ptxas", TK_FORM_CUBIN, .families = {"cuda"}},
    {"hsaco", "a ROCm code object", TK_FORM_IMAGE, .families = {"rocm"}},

    {"spv", "Vulkan SPIR-V", TK_FORM_IMAGE, .families = {"vulkan"}},
    {"metal", "Metal source", TK_FORM_IMAGE, .families = {"metal"}},

    {"cl", "OpenCL C source", TK_FORM_IMAGE, .families = {"opencl"}},

    {"ll", "LLVM IR", TK_FORM_LLVM_IR, .families = {"cpu", "cuda", "rocm"}},
    {"s", "assembly", TK_FORM_ASSEMBLY, .families = {"cpu", "cuda", "rocm"}},
};

const char *tk_compile_target(size_t index) {
  for (int i = 0; i < TK_COUNT(generators); i++)
    if (generators[i].emit && index-- == 0) return generators[i].usage;
  return NULL;
}

const char *tk_compile_kind(size_t index) {
  return index < TK_COUNT(output_kinds) ? output_kinds[index].name : NULL;
}

const char *tk_compile_kind_description(size_t index) {
  return index < TK_COUNT(output_kinds) ? output_kinds[index].description : NULL;
}

// "a, b and c"
static const char *list(tk_arena *arena, const char *(*item)(size_t)) {
  tk_bytes text = {0};
  for (size_t i = 0; item(i); i++)
    tk_append_format(arena, &text, "%s%s", i == 0 ? "" : item(i + 1) ? ", " : " and ", item(i));
  return text.items;
}

const tk_generator *tk_find_generator(tk_session *s, const tk_target *target) {
  if (generators[target->backend].emit) return &generators[target->backend];
  tk_fail(s, "cannot generate code for '%s'; the targets with code generators are %s",
          target->family, list(&s->arena, tk_compile_target));
  return NULL;
}

tk_sections tk_sections_for(tk_session *s, const tk_target *target) {
  return tk_pipeline_sections(&s->arena, generators[target->backend].pipeline,
                              tk_target_name(&s->arena, target), s->options);
}

const tk_output_kind *tk_find_output_kind(tk_session *s, const char *name) {
  for (int i = 0; i < TK_COUNT(output_kinds); i++)
    if (tk_equal(output_kinds[i].name, name)) return &output_kinds[i];
  tk_fail(s, "cannot write '%s'; the kinds of output are %s", name,
          list(&s->arena, tk_compile_kind));
  return NULL;
}
