// Marks the parameters that the option `bound` names, as if the source had tk.bound on them.
#include "compiler/session.h"
#include "passes/analysis/signature.h"
#include "passes/pass.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

// "3", "2..9" or "2..", with both ends included.
static bool parse_positions(const char *text, long *first, long *last) {
  char *rest;
  if (!isdigit((unsigned char)*text)) return false;
  *first = *last = strtol(text, &rest, 10);
  if (!tk_starts_with(rest, "..")) return !*rest;
  rest += 2;
  *last = isdigit((unsigned char)*rest) ? strtol(rest, &rest, 10) : LONG_MAX;
  return !*rest;
}

typedef struct {
  MlirOperation function;
  int count;
  const void **names;  // interned, so that they compare quickly
  MlirAttribute *marks;
} parameters;

static bool mark(const parameters *all, const char *selector) {
  MlirContext context = mlirOperationGetContext(all->function);
  const void *wanted = tk_text(tk_string_attr(context, selector));
  long first, last;
  bool is_by_position = parse_positions(selector, &first, &last), matches = false;
  bool is_pattern = strpbrk(selector, "*?[");
  if (!is_by_position) first = 0, last = LONG_MAX;
  for (long p = first; p <= last && p < all->count; p++) {
    if (!is_by_position && all->names[p] != wanted &&
        (!is_pattern || fnmatch(selector, all->names[p], 0)))
      continue;
    all->marks[p] = mlirUnitAttrGet(context);
    matches = true;
  }
  return matches;
}

bool tk_mark_bound(tk_session *s, MlirOperation module) {
  const tk_compile_options *options = s->options;
  bool *matches = TK_NEW(&s->arena, bool, options->bound_count);
  TK_EACH_OP (function, tk_body(module)) {
    if (!options->bound_count || !tk_is_public(function)) continue;
    int count = tk_argument_count(tk_body(function));
    parameters all = {function, tk_passed_count(function), TK_NEW(&s->arena, const void *, count),
                      TK_NEW(&s->arena, MlirAttribute, count)};
    for (int p = 0; p < all.count; p++) all.names[p] = tk_parameter_name(function, p);
    for (size_t n = 0; n < options->bound_count; n++) matches[n] |= mark(&all, options->bound[n]);
    tk_set_argument_attributes(function, "tk.bound", all.marks);
  }
  for (size_t n = 0; n < options->bound_count; n++)
    if (!matches[n])
      return tk_fail(s, "cannot bind '%s': no parameter in %s has that name or position",
                     options->bound[n], s->name);
  return true;
}
