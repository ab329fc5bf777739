// Reads a source file into a module.
#include "compiler/blobs.h"
#include "compiler/screen.h"
#include "passes/pass.h"

#include <ctype.h>
#include <llvm/Config/llvm-config.h>

// MLIR forgets the names of values, but a parameter's location still points at its `%name`.
static MlirAttribute label_of(tk_session *s, MlirOperation function, int parameter) {
  MlirValue argument = tk_argument(tk_body(function), parameter);
  MlirStringRef text = tk_text_at(s, mlirValueGetLocation(argument));
  if (!text.length || *text.data != '%' ||
      tk_argument_attribute(function, parameter, "tk.name").ptr)
    return (MlirAttribute){0};
  size_t length = 1;
  while (length < text.length &&
         (isalnum((unsigned char)text.data[length]) || text.data[length] == '_'))
    length++;
  const char *name = tk_format(&s->arena, "%.*s", (int)length - 1, text.data + 1);
  const char *digits = tk_starts_with(name, "arg") ? name + 3 : name;
  bool is_printers = strspn(digits, "0123456789") == strlen(digits);
  return is_printers ? (MlirAttribute){0} : tk_string_attr(s->context, name);
}

static void name_parameters(tk_session *s, MlirOperation function) {
  int count = tk_argument_count(tk_body(function));
  MlirAttribute *labels = TK_NEW(&s->arena, MlirAttribute, count);
  for (int p = 0; p < count; p++) labels[p] = label_of(s, function, p);
  tk_set_argument_attributes(function, "tk.label", labels);
}

static void find_lines(tk_session *s) {
  const char *end = s->text.data + s->text.length;
  TK_PUSH(&s->arena, s->lines, s->text.data);
  for (const char *at = s->text.data; (at = memchr(at, '\n', (size_t)(end - at)));)
    TK_PUSH(&s->arena, s->lines, ++at);
  TK_PUSH(&s->arena, s->lines, end);
}

static bool read_text(tk_session *s, MlirStringRef bytes) {
  if (!tk_lift_blobs(s, bytes)) return false;
  find_lines(s);
  tk_flaw flaw = tk_screen_text(&s->arena, s->text);
  return !flaw.message || tk_error_at(mlirLocationFileLineColGet(s->context, tk_ref(s->name),
                                                                 flaw.line, flaw.column),
                                      "%s", flaw.message);
}

static MlirModule read_source(tk_session *s, const tk_source *source) {
  MlirStringRef bytes = {source->data, source->size};
  MlirModule none = {0};
  const char *problem = tk_screen_encoding(&bytes);
  if (problem) tk_fail(s, "%s %s", s->name, problem);
  bool is_bytecode = tk_is_bytecode(bytes);
  if (problem || (!is_bytecode && !read_text(s, bytes))) return none;
  bytes = is_bytecode ? tk_aligned_bytecode(&s->arena, bytes) : s->text;

  MlirModule module = tk_bridge_parse(s->context, bytes, s->name);
  if (!module.ptr && is_bytecode)
    tk_fail(s,
            "cannot read the bytecode in %s; if a newer MLIR than %d wrote it, export text instead",
            s->name, LLVM_VERSION_MAJOR);
  if (!module.ptr) return none;
  tk_adopt_blobs(s, mlirModuleGetOperation(module));
  TK_EACH_OP (op, mlirModuleGetBody(module))
    if (tk_is_public(op)) name_parameters(s, op);
  if (tk_mark_bound(s, mlirModuleGetOperation(module))) return module;
  mlirModuleDestroy(module);
  return none;
}

MlirModule tk_read_source(tk_session *s, const tk_source *source) {
  tk_lap lap = tk_begin_phase(s->meter, TK_PHASE_READING);
  MlirModule module = read_source(s, source);
  tk_end_lap(lap);
  return module;
}
