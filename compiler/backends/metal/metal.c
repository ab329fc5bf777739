// Metal source, which SPIRV-Cross writes from the SPIR-V. It translates one kernel at a time, so
// the declarations that kernels share are merged here.
#include "compiler/backends/metal/metal.h"

#include "compiler/backends/vulkan/join_spirv.h"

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
  tk_map written;  // interned declarations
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

// SPIRV-Cross names what it declares outside a kernel by its id, which another kernel's SPIR-V may
// use for something else.
static void name_globals(tk_arena *arena, spvc_compiler compiler, const SpvId *words, size_t count,
                         const char *kernel) {
  enum { HEADER_WORDS = 5 };
  for (size_t at = HEADER_WORDS; at < count; at += words[at] >> SpvWordCountShift) {
    SpvId opcode = words[at] & SpvOpCodeMask;
    SpvId id = opcode == SpvOpTypeStruct                                  ? words[at + 1]
               : opcode == SpvOpConstantComposite || opcode == SpvOpUndef ? words[at + 2]
                                                                          : 0;
    if (id) spvc_compiler_set_name(compiler, id, tk_format(arena, "%s_id%u", kernel, id));
  }
}

// Each call gives SPVC_SUCCESS, which is zero, or leaves its message in the context.
static const char *translate(translation *t, const tk_metal_kernel *kernel, tk_bytes spirv) {
  const SpvId *words = (const SpvId *)spirv.items;
  size_t count = (size_t)spirv.count / sizeof *words;
  spvc_parsed_ir parsed;
  spvc_compiler compiler;
  spvc_compiler_options options;
  const char *text;
  if (spvc_context_parse_spirv(t->context, words, count, &parsed) ||
      spvc_context_create_compiler(t->context, SPVC_BACKEND_MSL, parsed,
                                   SPVC_CAPTURE_MODE_TAKE_OWNERSHIP, &compiler) ||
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
  name_globals(&t->s->arena, compiler, words, count, kernel->name);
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
    const void *key = tk_string_attr(t->s->context, declaration).ptr;
    text += strlen(declaration);
    if (tk_starts_with(declaration, "kernel void ")) {
      write_kernel(t, kernel, declaration);
    } else if (!tk_map_get(&t->written, key)) {
      tk_map_put(arena, &t->written, key, key);
      tk_append_format(arena, t->source, "\n%s\n", declaration);
    }
  }
}

// The kernel's own piece. IR that came with its calling convention has pieces of other names.
static tk_pieces pieces_for(tk_pieces pieces, const char *kernel) {
  TK_EACH (piece, pieces)
    if (tk_equal(piece.name, kernel)) return (tk_pieces){&pieces.items[piece_at], 1};
  return pieces;
}

static bool translate_all(translation *t, tk_pieces pieces, tk_metal_kernels kernels) {
  TK_EACH (kernel, kernels) {
    tk_bytes spirv = {0};
    if (!tk_join_spirv(t->s, pieces_for(pieces, kernel.name), &spirv)) return false;
    const char *text = translate(t, &kernel, spirv);
    if (!text)
      return tk_error(kernel.launch, "SPIRV-Cross cannot write kernel %s for Metal: %s",
                      kernel.name, spvc_context_get_last_error_string(t->context));
    merge(t, &kernel, text);
    spvc_context_release_allocations(t->context);
  }
  return true;
}

bool tk_join_metal(tk_session *s, MlirOperation host, tk_pieces pieces, const tk_target *target,
                   tk_code_form form, tk_bytes *code) {
  (void)target, (void)form;
  translation t = {.s = s, .source = code};
  tk_metal_kernels launched = {0};
  if (!tk_find_metal_kernels(&s->arena, host, &launched)) return false;
  if (spvc_context_create(&t.context)) return tk_fail(s, "out of memory");
  tk_write_metal_guide(&s->arena, host, launched, code);
  tk_append(&s->arena, code, preamble, strlen(preamble));
  bool ok = translate_all(&t, pieces, launched);
  spvc_context_destroy(t.context);
  return ok;
}
