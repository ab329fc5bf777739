// MLIR recurses, until the stack overflows, at each bracket, unary minus and affine operator, and
// through each alias. It also takes `index` in a dense array for a float.
#include "compiler/screen.h"

#include <ctype.h>
#include <search.h>
#include <stdint.h>
#include <string.h>

// Locations of long call stacks come as chains of aliases, so those may go deeper.
enum { MAX_NESTING = 256, MAX_ALIAS_NESTING = 2048, MAX_OPERATORS = 1024 };
enum { BYTECODE_ALIGNMENT = 4096 };

static bool begins(MlirStringRef bytes, const char *prefix) {
  return bytes.length >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

const char *tk_screen_encoding(MlirStringRef *bytes) {
  if (begins(*bytes, "\xff\xfe") || begins(*bytes, "\xfe\xff"))
    return "is UTF-16; save it as UTF-8";
  if (begins(*bytes, "\x89TKM")) return "is a compiled module, not source";
  if (begins(*bytes, "\xef\xbb\xbf")) *bytes = (MlirStringRef){bytes->data + 3, bytes->length - 3};
  return NULL;
}

bool tk_is_bytecode(MlirStringRef bytes) { return begins(bytes, "ML\xefR"); }

MlirStringRef tk_aligned_bytecode(tk_arena *arena, MlirStringRef bytes) {
  if ((uintptr_t)bytes.data % BYTECODE_ALIGNMENT == 0) return bytes;
  char *copy = TK_NEW(arena, char, bytes.length + BYTECODE_ALIGNMENT);
  copy += -(uintptr_t)copy % BYTECODE_ALIGNMENT;
  return (MlirStringRef){memcpy(copy, bytes.data, bytes.length), bytes.length};
}

// --- Tokens --------------------------------------------------------------------------------------

static bool starts_comment(const char *at) { return at[0] == '/' && at[1] == '/'; }

// A string ends with its line at the latest.
static size_t string_length(const char *start, const char *end) {
  const char *at = start + 1;
  while ((at += strcspn(at, "\"\\\n")) < end && *at != '"' && *at != '\n')
    at += *at == '\\' && at + 1 < end && at[1] != '\n' ? 2 : 1;
  return (size_t)(at - start) + (*at == '"');
}

void tk_end_lines(char *text, size_t size) {
  const char *end = text + size;
  for (char *at = text; (at += strcspn(at, "\r\"/")) < end;) {
    if (at[0] == '\r' && at[1] != '\n') *at = '\n';
    at += *at == '"' ? string_length(at, end) : starts_comment(at) ? strcspn(at, "\r\n") : 1;
  }
}

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

// The first token from `at` on. It is empty at the end.
static MlirStringRef token_from(const char *at, const char *end) {
  while (at < end && (!*at || isspace((unsigned char)*at) || starts_comment(at)))
    at += starts_comment(at) ? strcspn(at, "\r\n") : 1;
  if (at == end) return (MlirStringRef){at, 0};
  if (*at == '"') return (MlirStringRef){at, string_length(at, end)};
  if (*at == '-') return (MlirStringRef){at, at[1] == '>' ? 2 : 1};
  size_t length = 1;
  if (isdigit((unsigned char)*at)) return (MlirStringRef){at, strspn(at, "0123456789.")};
  if (isalpha((unsigned char)*at) || is_one_of(*at, "_!#%@^")) {
    const char *others = is_one_of(*at, "!#") ? "_$.-" : "_$.";
    while (isalnum((unsigned char)at[length]) || is_one_of(at[length], others)) length++;
  }
  return (MlirStringRef){at, length};
}

static bool is(MlirStringRef token, const char *word) {
  return token.length && *token.data == *word && token.length == strlen(word) &&
         begins(token, word);
}

// --- Screening -----------------------------------------------------------------------------------

typedef struct {
  MlirStringRef name;
  int depth;
  bool is_index;
} alias;

typedef struct {
  tk_arena *arena;
  const char *end;
  MlirStringRef previous, token, next;
  char open[MAX_NESTING + 1];  // the brackets
  int depth, minuses, operators;
  void *aliases;    // a tree for tsearch
  alias *defining;  // whose definition this is
} screener;

static MlirStringRef token_after(const screener *s, MlirStringRef token) {
  return token_from(token.data + token.length, s->end);
}

static int compare_aliases(const void *left, const void *right) {
  MlirStringRef a = ((const alias *)left)->name, b = ((const alias *)right)->name;
  if (a.length != b.length) return a.length < b.length ? -1 : 1;
  return memcmp(a.data, b.data, a.length);
}

static const alias *alias_of(const screener *s, MlirStringRef token) {
  if (!is_one_of(*token.data, "!#")) return NULL;
  alias *const *found = (alias *const *)tfind(&(alias){token}, &s->aliases, compare_aliases);
  return found ? *found : NULL;
}

static bool is_index(const screener *s, MlirStringRef token) {
  const alias *named = alias_of(s, token);
  return named ? named->is_index : is(token, "index");
}

static void define_alias(screener *s) {
  alias *made = TK_NEW(s->arena, alias, 1);
  *made = (alias){s->token, 0, is_index(s, token_after(s, s->next))};
  alias **kept = (alias **)tsearch(made, &s->aliases, compare_aliases);
  if (kept) *kept = made;  // another part of a split file may have had the name
  s->defining = made;
}

// Outside brackets, a definition goes on to another word only after one of a few signs.
static const char *follow_aliases(screener *s) {
  bool is_word = !is_one_of(*s->token.data, "([{<>}]):=-");
  if (!s->depth && is_one_of(*s->token.data, "!#") && is(s->next, "=")) {
    define_alias(s);
    return NULL;
  }
  if (s->defining && !s->depth && is_word && !is_one_of(*s->previous.data, "=:-"))
    s->defining = NULL;
  const alias *used = alias_of(s, s->token);
  int depth = s->depth + s->operators + (used ? used->depth : 0);
  if (s->defining && depth > s->defining->depth) s->defining->depth = depth;
  if (depth <= MAX_ALIAS_NESTING) return NULL;
  return tk_format(s->arena, "with its aliases written out, this is nested more than %d deep",
                   MAX_ALIAS_NESTING);
}

static const char *follow_brackets(screener *s) {
  char c = *s->token.data;
  // The signs of <= and >= are no brackets.
  if (is_one_of(c, "([{") || (c == '<' && !is(s->next, "="))) s->open[s->depth++] = c;
  if (s->depth && (c == '>' ? s->open[s->depth - 1] == '<' : is_one_of(c, ")]}"))) s->depth--;
  s->minuses = is(s->token, "-") ? s->minuses + 1 : 0;
  if (s->depth + s->minuses <= MAX_NESTING) return NULL;
  return tk_format(s->arena, "this is nested more than %d deep", MAX_NESTING);
}

static const char *follow_operators(screener *s) {
  MlirStringRef t = s->token;
  if (is_one_of(*t.data, ",:=[]{}<>")) s->operators = 0;
  s->operators += is(t, "+") || is(t, "-") || is(t, "*") || is(t, "mod") || is(t, "floordiv") ||
                  is(t, "ceildiv");
  if (s->operators <= MAX_OPERATORS) return NULL;
  return tk_format(s->arena, "this expression has more than %d operators", MAX_OPERATORS);
}

static const char *flaw_at_token(screener *s) {
  if (is(s->previous, "array") && is(s->token, "<") && is_index(s, s->next))
    return "an array cannot hold index; write array<i64>";
  const char *message = follow_brackets(s);
  if (!message) message = follow_operators(s);
  return message ? message : follow_aliases(s);
}

static void leave_in_arena(void *node) { (void)node; }

tk_flaw tk_screen_text(tk_arena *arena, MlirStringRef text) {
  screener s = {.arena = arena, .end = text.data + text.length, .previous = {"", 0}};
  tk_flaw flaw = {.line = 1};
  for (s.token = token_from(text.data, s.end); s.token.length; s.token = s.next) {
    s.next = token_after(&s, s.token);
    flaw.message = flaw_at_token(&s);
    if (flaw.message) break;
    s.previous = s.token;
  }
  tdestroy(s.aliases, leave_in_arena);
  const char *line = text.data;
  for (const char *at; flaw.message && (at = memchr(line, '\n', (size_t)(s.token.data - line)));)
    flaw.line++, line = at + 1;
  flaw.column = (unsigned)(s.token.data - line) + 1;
  return flaw;
}
