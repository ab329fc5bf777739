// Takes the large hexadecimal strings out of a text, so that MLIR neither decodes nor holds them.
//   dense<"0x0000803F...">       =>  dense_resource<tk_blob.0>
//   name: "0x040000000000803F"   =>  name: "0x01000000", a resource with an alignment and no data
// Every line stays where it was.
#include "compiler/blobs.h"
#include "compiler/screen.h"
#include "dialect/dialect.h"

#include <ctype.h>

enum { MAX_TEXT_BYTES = 256 << 20, ALIGNMENT_DIGITS = 8 };

typedef struct {
  const char *start, *end, *replacement;
} cut;

typedef struct {
  tk_session *s;
  const char *start, *end, *line_start;
  unsigned line;
  bool is_in_resources;
  TK_LIST(cut) cuts;
  size_t removed;
} scanner;

static bool begins_at(const scanner *t, const char *at, const char *word) {
  return (size_t)(t->end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

// Where `word` starts, if it and then blanks come just before `at` on this line; else NULL.
static const char *word_before(const scanner *t, const char *at, const char *word) {
  while (at && at > t->line_start && isblank((unsigned char)at[-1])) at--;
  if (!at || (size_t)(at - t->line_start) < strlen(word)) return NULL;
  return begins_at(t, at - strlen(word), word) ? at - strlen(word) : NULL;
}

static bool is_in_name(char c) { return c && (isalnum((unsigned char)c) || strchr("_$.", c)); }

// The key of the resource whose value starts at `at`; empty if there is none, or if it has escapes.
static MlirStringRef key_before(const scanner *t, const char *at) {
  const char *end = word_before(t, word_before(t, at, ":"), "");
  if (!end || end == t->line_start) return (MlirStringRef){0};
  bool is_quoted = end[-1] == '"';
  const char *start = end -= is_quoted;
  while (start > t->line_start && (is_quoted ? start[-1] != '"' : is_in_name(start[-1]))) start--;
  size_t length = (size_t)(end - start);
  return (MlirStringRef){start, memchr(start, '\\', length) ? 0 : length};
}

// The next quote, or NULL.
static const char *find_quote(const scanner *t, const char *at) {
  enum { PART = 4 << 20 };
  while (at < t->end) {
    size_t size = t->end - at < PART ? (size_t)(t->end - at) : PART;
    const char *quote = memchr(at, '"', size);
    if (quote) size = (size_t)(quote - at);
    if (size > TK_SMALL_CONSTANT_BYTES) tk_release_source(t->s, at, size);
    if (quote) return quote;
    at += size;
  }
  return NULL;
}

// Gives the closing quote of the string at `at` if it is a blob, and otherwise NULL.
static const char *lift(scanner *t, const char *at) {
  if (!begins_at(t, at, "\"0x")) return NULL;
  const char *dense = word_before(t, word_before(t, at, "<"), "dense");
  if (dense && dense > t->start && is_in_name(dense[-1])) dense = NULL;
  MlirStringRef name = !dense && t->is_in_resources ? key_before(t, at) : (MlirStringRef){0};
  const char *quote = dense || name.length ? find_quote(t, at + 1) : NULL;
  if (!quote) return NULL;
  ptrdiff_t digits = quote - at - 3 - (dense ? 0 : ALIGNMENT_DIGITS);
  if (digits / 2 <= TK_SMALL_CONSTANT_BYTES || digits % 2) return NULL;

  cut c = {at, quote + 1, "\"0x01000000\""};
  if (dense) {
    name = tk_ref(tk_format(&t->s->arena, TK_LIFTED_BLOB "%d", t->cuts.count));
    c = (cut){dense, quote + 1, tk_format(&t->s->arena, "dense_resource<%s", name.data)};
  }
  tk_add_blob(t->s, name,
              (tk_blob){.data = quote - digits,
                        .size = (uint64_t)digits / 2,
                        .is_hex = true,
                        .packs_bits = dense,
                        .line = t->line,
                        .column = (unsigned)(c.start - t->line_start) + 1});
  TK_PUSH(&t->s->arena, t->cuts, c);
  t->removed += (size_t)(c.end - c.start) - strlen(c.replacement);
  return quote;
}

// The last character of the string that starts at `at`, which ends with its line at the latest.
static const char *skip_string(const scanner *t, const char *at) {
  while (at + 1 < t->end && at[1] != '\n') {
    if (*++at == '"') break;
    if (*at == '\\' && at + 1 < t->end && at[1] != '\n') at++;
  }
  return at;
}

static bool is_too_long(const scanner *t, const char *at) {
  return (size_t)(at - t->start) - t->removed > MAX_TEXT_BYTES;
}

static void scan(scanner *t) {
  for (const char *at = t->start; at < t->end && !is_too_long(t, at); at++) {
    if (*at == '\n' || (*at == '\r' && !begins_at(t, at, "\r\n"))) {
      t->line++, t->line_start = at + 1;
    } else if (*at == '"') {
      const char *quote = lift(t, at);
      at = quote ? quote : skip_string(t, at);
    } else if (*at == '/' && begins_at(t, at, "//")) {
      while (at + 1 < t->end && at[1] != '\n' && at[1] != '\r') at++;
    } else if (*at == '{' && begins_at(t, at, "{-#")) {
      t->is_in_resources = true;
    }
  }
}

bool tk_lift_blobs(tk_session *s, MlirStringRef text) {
  if (!text.length) text.data = "";
  scanner t = {s, text.data, text.data + text.length, text.data, 1};
  scan(&t);
  if (is_too_long(&t, t.end))
    return tk_fail(s,
                   "%s is larger than the limit of %d MiB, apart from its weights in hexadecimal",
                   s->name, MAX_TEXT_BYTES >> 20);
  char *copy = TK_NEW(&s->arena, char, text.length - t.removed + 1), *to = copy;
  const char *from = t.start;
  TK_EACH (c, t.cuts) {
    to = stpcpy(mempcpy(to, from, (size_t)(c.start - from)), c.replacement);
    tk_release_source(s, from, (size_t)(c.end - from));
    from = c.end;
  }
  memcpy(to, from, (size_t)(t.end - from));
  tk_end_lines(copy, text.length - t.removed);
  s->text = (MlirStringRef){copy, text.length - t.removed};
  return true;
}
