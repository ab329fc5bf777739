// Metal source, which SPIRV-Cross writes from the SPIR-V. It translates one kernel at a time, so
// the declarations that kernels share are merged here.
#include "compiler/backends/metal/metal.h"

#include <spirv_cross/spirv_cross_c.h>

// Metal's compiler defaults to fast math. Old ones ignore the pragmas, hence the test.
static const char preamble[] =
    "\n#ifdef __FAST_MATH__\n"
    "#error \"tk's kernels need IEEE arithmetic: compile with -fno-fast-math\"\n"
    "#endif\n"
    "#pragma METAL fp math_mode(safe)\n"
    "#pragma METAL fp contract(off)\n"
    "#pragma STDC FP_CONTRACT OFF\n";

typedef struct {
  tk_session *s;
  spvc_context context;
  spvc_parsed_ir spirv;
  TK_LIST(const char *) written;
  tk_bytes *source;
} translation;

static bool bind(spvc_compiler compiler, unsigned set, int binding, int index) {
  spvc_msl_resource_binding place;
  spvc_msl_resource_binding_init(&place);
  place.stage = SpvExecutionModelGLCompute;
  place.desc_set = set;
  place.binding = (unsigned)binding;
  place.msl_buffer = (unsigned)index;
  return spvc_compiler_msl_add_resource_binding(compiler, &place) == SPVC_SUCCESS;
}

// Each call gives SPVC_SUCCESS, which is zero, or leaves its message in the context.
static const char *translate(translation *t, const tk_metal_kernel *kernel) {
  spvc_compiler compiler;
  spvc_compiler_options options;
  const char *text;
  if (spvc_context_create_compiler(t->context, SPVC_BACKEND_MSL, t->spirv, SPVC_CAPTURE_MODE_COPY,
                                   &compiler) ||
      spvc_compiler_set_entry_point(compiler, kernel->name, SpvExecutionModelGLCompute) ||
      spvc_compiler_create_compiler_options(compiler, &options) ||
      spvc_compiler_options_set_uint(options, SPVC_COMPILER_OPTION_MSL_VERSION,
                                     SPVC_MAKE_MSL_VERSION(2, 3, 0)) ||
      spvc_compiler_options_set_bool(options, SPVC_COMPILER_OPTION_MSL_FORCE_NATIVE_ARRAYS, true) ||
      spvc_compiler_install_compiler_options(compiler, options) ||
      !bind(compiler, SPVC_MSL_PUSH_CONSTANT_DESC_SET, SPVC_MSL_PUSH_CONSTANT_BINDING,
            kernel->buffer_count))
    return NULL;
  for (int n = 0; n <= kernel->buffer_count; n++)
    if (!bind(compiler, 0, n, n)) return NULL;
  return spvc_compiler_compile(compiler, &text) ? NULL : text;
}

// A declaration ends at a blank line outside braces.
static size_t declaration_length(const char *text) {
  size_t length = 0;
  for (int depth = 0; text[length]; length++) {
    depth += (text[length] == '{') - (text[length] == '}');
    if (depth == 0 && tk_starts_with(text + length, "\n\n")) break;
  }
  return length;
}

static bool is_written(const translation *t, const char *declaration) {
  TK_EACH (earlier, t->written)
    if (tk_equal(earlier, declaration)) return true;
  return false;
}

// SPIRV-Cross declares the shared storage of all the module's kernels in each.
static bool is_unused_storage(tk_arena *arena, const char *line, size_t length) {
  if (!tk_starts_with(line, "    threadgroup ")) return false;
  const char *end = line + strcspn(line, "[;"), *name = end;
  while (name[-1] != ' ') name--;
  return !strstr(line + length, tk_format(arena, "%.*s[", (int)(end - name), name));
}

// SPIRV-Cross may respell a name, and the module's tables and the header have tk's spelling. The
// attribute keeps Metal from spending so many registers that the block no longer fits.
static void write_kernel(translation *t, const tk_metal_kernel *kernel, const char *definition) {
  tk_arena *arena = &t->s->arena;
  tk_append_format(arena, t->source, "\n[[max_total_threads_per_threadgroup(%d)]]\nkernel void %s",
                   kernel->threads, kernel->name);
  for (const char *line = strchr(definition, '('); *line;) {
    size_t length = strcspn(line, "\n");
    if (!is_unused_storage(arena, line, length))
      tk_append_format(arena, t->source, "%.*s\n", (int)length, line);
    line += length + (line[length] == '\n');
  }
}

static void merge(translation *t, const tk_metal_kernel *kernel, const char *text) {
  tk_arena *arena = &t->s->arena;
  while (*(text += strspn(text, "\n"))) {
    const char *declaration = tk_format(arena, "%.*s", (int)declaration_length(text), text);
    text += strlen(declaration);
    if (tk_starts_with(declaration, "kernel void ")) {
      write_kernel(t, kernel, declaration);
    } else if (!is_written(t, declaration)) {
      TK_PUSH(arena, t->written, declaration);
      tk_append_format(arena, t->source, "\n%s\n", declaration);
    }
  }
}

static bool translate_all(translation *t, tk_bytes spirv, tk_metal_kernels kernels) {
  if (spvc_context_parse_spirv(t->context, (const SpvId *)spirv.items,
                               (size_t)spirv.count / sizeof(SpvId), &t->spirv))
    return tk_fail(t->s, "SPIRV-Cross cannot read the kernels: %s",
                   spvc_context_get_last_error_string(t->context));
  TK_EACH (kernel, kernels) {
    const char *text = translate(t, &kernel);
    if (!text)
      return tk_error(kernel.launch, "SPIRV-Cross cannot write kernel %s for Metal: %s",
                      kernel.name, spvc_context_get_last_error_string(t->context));
    merge(t, &kernel, text);
  }
  return true;
}

bool tk_emit_metal(tk_session *s, MlirOperation kernels, const tk_target *target, tk_code_form form,
                   tk_bytes *code) {
  translation t = {.s = s, .source = code};
  tk_bytes spirv = {0};
  tk_metal_kernels launched = {0};
  if (!tk_find_metal_kernels(&s->arena, tk_parent(kernels), &launched) ||
      !tk_emit_vulkan(s, kernels, target, form, &spirv))
    return false;
  if (spvc_context_create(&t.context)) return tk_fail(s, "out of memory");
  tk_write_metal_guide(&s->arena, tk_parent(kernels), launched, code);
  tk_append(&s->arena, code, preamble, strlen(preamble));
  bool ok = translate_all(&t, spirv, launched);
  spvc_context_destroy(t.context);
  return ok;
}
