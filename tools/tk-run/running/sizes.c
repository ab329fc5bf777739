#include "tools/tk-run/running/sizes.h"

#include "tools/tk-run/arrays/literal.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LIST_SIZE = 1024 };

// Joins the chosen names, or with NULL all of them, each followed by `suffix`.
static const char *list_names(const size_table *s, const bool *chosen, const char *suffix,
                              const char *separator, char text[LIST_SIZE]) {
  text[0] = '\0';
  for (size_t i = 0; i < s->count; i++) {
    if (chosen && !chosen[i]) continue;
    size_t length = strlen(text);
    snprintf(text + length, LIST_SIZE - length, "%s%s%s", length ? separator : "", s->names[i],
             suffix);
  }
  return text;
}

int sizes_find(const size_table *s, const char *name, size_t length) {
  for (size_t i = 0; i < s->count; i++)
    if (strlen(s->names[i]) == length && memcmp(s->names[i], name, length) == 0) return (int)i;
  return -1;
}

static bool is_named_integer(const tk_parameter *p) {
  return !p->is_tensor && p->type.code == kDLInt && p->name[0];
}

int sizes_of_scalar(const size_table *s, size_t parameter) {
  const tk_parameter *p = &s->signature->parameters[parameter];
  if (p->size >= 0) return p->size;
  return is_named_integer(p) ? sizes_find(s, p->name, strlen(p->name)) : -1;
}

// --- --size --------------------------------------------------------------------------------------

static tk_status unknown_name(const size_table *s, const char *name, int length) {
  char names[LIST_SIZE];
  if (s->count == 0)
    return REFUSE("--size names '%.*s', but %s has no sizes", length, name, s->signature->name);
  return REFUSE("--size names '%.*s', but the sizes of %s are %s", length, name, s->signature->name,
                list_names(s, NULL, "", ", ", names));
}

// `item` is one NAME=VALUE, which ends at a comma or with the option.
static tk_status take_item(size_table *s, const char *item) {
  int length = (int)strcspn(item, ","), name_length = (int)strcspn(item, "=,");
  char digits[32] = "";
  int64_t value = 0;
  if (name_length < length && length - name_length <= (int)sizeof digits)
    memcpy(digits, item + name_length + 1, length - name_length - 1);
  if (!parse_integer(digits, &value) || value < 0)
    return REFUSE("--size needs NAME=N with a whole N of 0 or more, but got '%.*s'", length, item);

  int size = sizes_find(s, item, name_length);
  if (size < 0) return unknown_name(s, item, name_length);
  if (s->origins[size]) return REFUSE("--size gives %s twice", s->names[size]);
  s->values[size] = value;
  s->origins[size] = SIZE_FROM_OPTION;
  return TK_OK;
}

static tk_status take_option(size_table *s, const char *option) {
  for (const char *item = option;; item += strspn(item, " ")) {
    TRY(take_item(s, item));
    item += strcspn(item, ",");
    if (*item++ == '\0') return TK_OK;
  }
}

// --- Learning from arguments ---------------------------------------------------------------------

static tk_status learn(size_table *s, int size, int64_t value) {
  if (size < 0) return TK_OK;
  if (s->origins[size] == SIZE_FROM_OPTION && s->values[size] != value)
    return REFUSE("it makes %s %" PRId64 ", but --size says %s=%" PRId64, s->names[size], value,
                  s->names[size], s->values[size]);
  if (s->origins[size]) return TK_OK;
  s->values[size] = value;
  s->origins[size] = SIZE_FROM_ARGUMENT;
  return TK_OK;
}

static tk_status learn_static_extents(size_table *s, const tk_parameter *p) {
  for (int d = 0; d < p->rank; d++)
    if (p->dimensions[d].extent != TK_EXTENT_DYNAMIC)
      TRY(learn(s, p->dimensions[d].size, p->dimensions[d].extent));
  return TK_OK;
}

tk_status sizes_init(size_table *s, const tk_function *function, const cli_words *options) {
  const tk_signature *signature = tk_function_signature(function);
  *s = (size_table){.function = function, .signature = signature, .count = signature->size_count};
  for (size_t i = 0; i < s->count; i++) s->names[i] = signature->size_names[i];
  for (size_t i = 0; i < signature->parameter_count; i++)
    if (is_named_integer(&signature->parameters[i]) && sizes_of_scalar(s, i) < 0)
      s->names[s->count++] = signature->parameters[i].name;

  for (size_t i = 0; i < options->count; i++) TRY(take_option(s, options->items[i]));
  for (size_t i = 0; i < signature->parameter_count; i++)
    TRY(tk_annotate(learn_static_extents(s, &signature->parameters[i]), "the type of parameter %zu",
                    i));
  return TK_OK;
}

tk_status sizes_learn_shape(size_table *s, size_t parameter, const array *given) {
  const tk_parameter *p = &s->signature->parameters[parameter];
  for (int d = 0; d < p->rank; d++) TRY(learn(s, p->dimensions[d].size, given->shape[d]));
  return TK_OK;
}

tk_status sizes_learn_scalar(size_table *s, size_t parameter, int64_t value) {
  return learn(s, sizes_of_scalar(s, parameter), value);
}

// --- Extents that are expressions ----------------------------------------------------------------

static bool is_name_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

// Sets `needed` for the unknown sizes in the extent, and returns the last of them, or -1.
static int mark_unknowns(const size_table *s, const tk_dimension *dimension, bool *needed) {
  int last = -1;
  if (dimension->size >= 0) {
    if (!s->origins[dimension->size]) needed[last = dimension->size] = true;
    return last;
  }
  for (const char *at = dimension->text; *at;) {
    size_t length = 0;
    while (is_name_character(at[length])) length++;
    int size = length ? sizes_find(s, at, length) : -1;
    if (size >= 0 && !s->origins[size]) needed[last = size] = true;
    at += length ? length : 1;
  }
  return last;
}

static int lone_unknown(const size_table *s, const tk_dimension *dimension) {
  bool unknown[MAX_SIZES] = {0};
  int size = mark_unknowns(s, dimension, unknown);
  for (int i = 0; i < (int)s->count; i++)
    if (unknown[i] && i != size) return -1;
  return size;
}

static int64_t extent_with(size_table *s, size_t parameter, int d, int size, int64_t value) {
  s->values[size] = value;
  int64_t extent = tk_function_extent(s->function, parameter, d, s->values);
  s->values[size] = 0;
  return extent;
}

// Bisects, on the guess that the extent grows with the size. Returns -1 where that finds no answer
// or several, as for "K/2".
static int64_t solve(size_table *s, size_t parameter, int d, int size, int64_t extent) {
  int64_t low = 0, high = INT64_C(1) << 40;
  while (low < high) {
    int64_t middle = low + ((high - low) / 2);
    if (extent_with(s, parameter, d, size, middle) < extent)
      low = middle + 1;
    else
      high = middle;
  }
  bool is_unique = extent_with(s, parameter, d, size, low) == extent &&
                   extent_with(s, parameter, d, size, low + 1) > extent;
  return is_unique ? low : -1;
}

bool sizes_solve(size_table *s, size_t parameter, const array *given) {
  const tk_parameter *p = &s->signature->parameters[parameter];
  bool found = false;
  for (int d = 0; d < p->rank; d++) {
    int size = lone_unknown(s, &p->dimensions[d]);
    int64_t value = size < 0 ? -1 : solve(s, parameter, d, size, given->shape[d]);
    if (value < 0) continue;
    s->values[size] = value;
    s->origins[size] = SIZE_FROM_ARGUMENT;
    found = true;
  }
  return found;
}

void sizes_mark_needed(const size_table *s, size_t parameter, bool needed[MAX_SIZES]) {
  const tk_parameter *p = &s->signature->parameters[parameter];
  for (int d = 0; d < p->rank; d++) mark_unknowns(s, &p->dimensions[d], needed);
}

tk_status sizes_require(const size_table *s, const bool needed[MAX_SIZES]) {
  char names[LIST_SIZE], option[LIST_SIZE];
  if (*list_names(s, needed, "", ", ", names) == '\0') return TK_OK;
  return REFUSE("nothing fixes the size%s %s of %s; pass --size %s", strchr(names, ',') ? "s" : "",
                names, s->signature->name, list_names(s, needed, "=...", ",", option));
}

// --- Counts that are expressions -----------------------------------------------------------------

// In doubles, since a count of operations may pass 64 bits.
static double apply(tk_term_kind kind, double x, double y) {
  switch (kind) {
  case TK_TERM_ADD: return x + y;
  case TK_TERM_SUB: return x - y;
  case TK_TERM_MUL: return x * y;
  case TK_TERM_DIV: return y == 0 ? 0 : floor(x / y);
  default: return y == 0 ? 0 : x - (y * floor(x / y));
  }
}

double sizes_evaluate(const size_table *s, const char *postfix) {
  static const char operators[] = "+-*/%";
  double stack[TK_MAX_EXPRESSION_DEPTH] = {0};
  int depth = 0;
  for (const char *at = postfix; *at; at += strspn(at, " ")) {
    size_t length = strcspn(at, " ");
    const char *symbol = length == 1 ? strchr(operators, *at) : NULL;
    int size = sizes_find(s, at, length);
    if (symbol ? depth < 2 : depth == TK_MAX_EXPRESSION_DEPTH) return -1;
    if (symbol) {
      depth--;
      tk_term_kind kind = (tk_term_kind)(TK_TERM_ADD + (symbol - operators));
      stack[depth - 1] = apply(kind, stack[depth - 1], stack[depth]);
    } else if (size >= 0 || isdigit((unsigned char)at[*at == '-'])) {
      stack[depth++] = size >= 0 ? (double)s->values[size] : (double)strtoll(at, NULL, 10);
    } else {
      return -1;
    }
    at += length;
  }
  return depth == 1 && isfinite(stack[0]) ? stack[0] : -1;
}
