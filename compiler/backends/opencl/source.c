// The text of a program: its lines, and the extensions and helpers that must come before them.
#include "compiler/backends/opencl/printer.h"

#include <ctype.h>

void opencl_line(opencl_printer *p, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = tk_vformat(p->arena, format, arguments);
  va_end(arguments);
  p->depth -= text[0] == '}';
  tk_append_format(p->arena, &p->kernels, "%*s%s\n", 2 * p->depth, "", text);
  p->depth += text[strlen(text) - 1] == '{';
}

static bool add_if_new(opencl_printer *p, opencl_names *names, const char *name) {
  TK_EACH (known, *names)
    if (tk_equal(known, name)) return false;
  TK_PUSH(p->arena, *names, name);
  return true;
}

void opencl_require_extension(opencl_printer *p, const char *name) {
  add_if_new(p, &p->extensions, name);
}

void opencl_definition(opencl_printer *p, const char *name, const char *text) {
  if (add_if_new(p, &p->defined, name)) tk_append_format(p->arena, &p->definitions, "\n%s", text);
}

const char *opencl_helper(opencl_printer *p, opencl_type result, const char *name,
                          const char *parameters, const char *body) {
  opencl_definition(p, name,
                    tk_format(p->arena, "static %s %s(%s) {\n%s}\n", opencl_type_name(p, result),
                              name, parameters, body));
  return name;
}

const char *opencl_identifier(opencl_printer *p, const char *text) {
  char *name = tk_format(p->arena, "%s", text);
  for (char *c = name; *c; c++)
    if (!isascii(*c) || !isalnum(*c)) *c = '_';
  return name;
}
