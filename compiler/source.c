// Reads a source file into a module.
#include "compiler/blobs.h"
#include "passes/pass.h"

#include <ctype.h>
#include <llvm/Config/llvm-config.h>

enum { MAX_NESTING = 256, BYTECODE_ALIGNMENT = 4096 };

static bool begins(MlirStringRef bytes, const char *prefix) {
  return bytes.length >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

// MLIR forgets the names of values, but a parameter's location still points at its `%name`.
static MlirAttribute label_of(tk_session *s, MlirOperation function, int parameter) {
  MlirValue argument = tk_argument(tk_body(function), parameter);
  MlirStringRef text = tk_text_at(s, mlirValueGetLocation(argument));
  if (!begins(text, "%") || tk_argument_attribute(function, parameter, "tk.name").ptr)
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

// The resources in bytecode are used in place, and MLIR wants them aligned.
static MlirStringRef aligned(tk_session *s, MlirStringRef bytes) {
  if ((uintptr_t)bytes.data % BYTECODE_ALIGNMENT == 0) return bytes;
  char *copy = TK_NEW(&s->arena, char, bytes.length + BYTECODE_ALIGNMENT);
  copy += -(uintptr_t)copy % BYTECODE_ALIGNMENT;
  return (MlirStringRef){memcpy(copy, bytes.data, bytes.length), bytes.length};
}

// The last character of the string or comment that starts at `at`; otherwise `at`.
static const char *skip_words(const char *at) {
  if (at[0] == '/' && at[1] == '/') return at + strcspn(at, "\r\n") - 1;
  if (at[0] != '"') return at;
  while (at[1] && at[1] != '\n') {
    if (*++at == '"') break;
    if (at[0] == '\\' && at[1] && at[1] != '\n') at++;
  }
  return at;
}

static bool opens_array_of_index(const char *text, const char *at) {
  return *at == '<' && at - text >= 5 && tk_starts_with(at - 5, "array") &&
         tk_starts_with(at + 1 + strspn(at + 1, " \t\r\n"), "index");
}

// Refuses what would crash MLIR's parser. It recurses at each bracket and each unary minus, until
// the stack overflows, and it takes `index` in a dense array for a float.
static bool check_parsable(tk_session *s) {
  int depth = 0, minuses = 0, line = 1;
  const char *text = s->text.data, *line_start = text;
  for (const char *at = text; at < text + s->text.length; at = skip_words(at) + 1) {
    if (*at == '\n') line++, line_start = at + 1;
    if (!*at || isspace((unsigned char)*at) || *at == '/') continue;
    if (strchr("([{<", *at)) depth++;
    // The signs of ->, <= and >= are no brackets.
    if (strchr(")]}>", *at) && !(*at == '>' && (minuses || at[1] == '=')) && depth) depth--;
    if (*at == '<' && at[1] == '=') depth--;
    minuses = *at == '-' ? minuses + 1 : 0;
    bool is_too_deep = depth + minuses > MAX_NESTING;
    if (!is_too_deep && !opens_array_of_index(text, at)) continue;
    MlirLocation place = mlirLocationFileLineColGet(s->context, tk_ref(s->name), (unsigned)line,
                                                    (unsigned)(at - line_start) + 1);
    return is_too_deep ? tk_error_at(place, "this is nested more than %d deep", MAX_NESTING)
                       : tk_error_at(place, "an array cannot hold index; write array<i64>");
  }
  return true;
}

MlirModule tk_read_source(tk_session *s, const tk_source *source) {
  MlirStringRef bytes = {source->data, source->size};
  MlirModule none = {0};
  if (begins(bytes, "\xff\xfe") || begins(bytes, "\xfe\xff")) {
    tk_fail(s, "%s is UTF-16; save it as UTF-8", s->name);
    return none;
  }
  if (begins(bytes, "\x89TKM")) {
    tk_fail(s, "%s is a compiled module, not source", s->name);
    return none;
  }
  if (begins(bytes, "\xef\xbb\xbf")) bytes = (MlirStringRef){bytes.data + 3, bytes.length - 3};
  if (begins(bytes, "ML\xefR")) {
    bytes = aligned(s, bytes);
  } else {
    if (!tk_lift_blobs(s, bytes)) return none;
    find_lines(s);
    if (!check_parsable(s)) return none;
    bytes = s->text;
  }

  MlirModule module = tk_bridge_parse(s->context, bytes, s->name);
  if (!module.ptr && begins(bytes, "ML\xefR"))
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
