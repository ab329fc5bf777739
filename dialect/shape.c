//   shape   = [extent {"," extent}]
//   extent  = "_" | sum
//   sum     = product {("+" | "-") product}
//   product = factor {"*" factor | ("/" | "floordiv" | "%" | "mod") divisor | "ceildiv" number}
//   divisor = number | "(" sum ")"
//   factor  = number | name | "(" sum ")" | "-" factor | ("min" | "max") "(" sum "," sum ")"
#include "dialect/shape.h"

#include <stdbool.h>
#include <string.h>

// Each level of nesting holds at most two values on the runtime's stack.
enum { MAX_NESTING = TK_MAX_EXPRESSION_DEPTH / 2 - 2 };

typedef struct {
  tk_arena *arena;
  const char *next;
  const char *problem;
  tk_expression expression;
} reader;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
static bool continues_name(char c) { return starts_name(c) || is_digit(c) || c == '.'; }

static char peek(reader *r) {
  r->next += strspn(r->next, " \t");
  return *r->next;
}

static bool accept(reader *r, const char *token) {
  size_t length = strlen(token);
  if (r->problem || peek(r) != token[0] || strncmp(r->next, token, length) != 0) return false;
  if (starts_name(token[0]) && continues_name(r->next[length])) return false;
  r->next += length;
  return true;
}

static void fail(reader *r, const char *expected) {
  if (r->problem) return;
  r->problem = peek(r) ? tk_format(r->arena, "expected %s at '%s'", expected, r->next)
                       : tk_format(r->arena, "expected %s at the end", expected);
}

static void push(reader *r, tk_term_kind kind, int64_t constant, const char *size) {
  TK_PUSH(r->arena, r->expression.terms, (tk_shape_term){kind, constant, size});
}

static int64_t read_number(reader *r, int64_t least, const char *expected) {
  int64_t value = 0;
  bool valid = is_digit(peek(r));
  const char *at = r->next;
  for (; valid && is_digit(*at); at++)
    valid = !__builtin_mul_overflow(value, 10, &value) &&
            !__builtin_add_overflow(value, *at - '0', &value);
  if (!valid || value < least) {
    fail(r, expected);
    return least;
  }
  r->next = at;
  return value;
}

static void read_sum(reader *r, int depth);

// Without a parenthesis after it, "min" or "max" is a name like any other.
static bool accept_call(reader *r, const char *function) {
  const char *start = r->next;
  if (accept(r, function) && accept(r, "(")) return true;
  r->next = start;
  return false;
}

static void read_extremum(reader *r, tk_term_kind kind, int depth) {
  read_sum(r, depth + 1);
  if (!accept(r, ",")) fail(r, "','");
  read_sum(r, depth + 2);  // the first operand waits on the stack
  if (!accept(r, ")")) fail(r, "')'");
  push(r, kind, 0, NULL);
}

static void read_factor(reader *r, int depth) {
  if (depth > MAX_NESTING) {
    fail(r, "less nesting");
  } else if (accept_call(r, "min")) {
    read_extremum(r, TK_TERM_MIN, depth);
  } else if (accept_call(r, "max")) {
    read_extremum(r, TK_TERM_MAX, depth);
  } else if (accept(r, "(")) {
    read_sum(r, depth + 1);
    if (!accept(r, ")")) fail(r, "')'");
  } else if (accept(r, "-")) {
    push(r, TK_TERM_CONSTANT, 0, NULL);
    read_factor(r, depth + 1);
    push(r, TK_TERM_SUB, 0, NULL);
  } else if (starts_name(peek(r)) && (*r->next != '_' || continues_name(r->next[1]))) {
    const char *start = r->next;
    while (continues_name(*r->next)) r->next++;
    push(r, TK_TERM_SIZE, 0, tk_format(r->arena, "%.*s", (int)(r->next - start), start));
  } else {
    push(r, TK_TERM_CONSTANT, read_number(r, 0, "a name or a number"), NULL);
  }
}

static void read_division(reader *r, tk_term_kind kind, bool round_up, int depth) {
  if (!round_up && peek(r) == '(') {
    read_factor(r, depth);
    push(r, kind, 0, NULL);
    return;
  }
  int64_t divisor = read_number(r, 1, "a positive number to divide by");
  if (round_up) {
    push(r, TK_TERM_CONSTANT, divisor - 1, NULL);
    push(r, TK_TERM_ADD, 0, NULL);
  }
  push(r, TK_TERM_CONSTANT, divisor, NULL);
  push(r, kind, 0, NULL);
}

static void read_product(reader *r, int depth) {
  read_factor(r, depth);
  for (;;) {
    if (accept(r, "*")) {
      read_factor(r, depth);
      push(r, TK_TERM_MUL, 0, NULL);
    } else if (accept(r, "/") || accept(r, "floordiv")) {
      read_division(r, TK_TERM_DIV, false, depth);
    } else if (accept(r, "ceildiv")) {
      read_division(r, TK_TERM_DIV, true, depth);
    } else if (accept(r, "%") || accept(r, "mod")) {
      read_division(r, TK_TERM_MOD, false, depth);
    } else {
      return;
    }
  }
}

static void read_sum(reader *r, int depth) {
  read_product(r, depth);
  for (bool add; (add = accept(r, "+")) || accept(r, "-");) {
    read_product(r, depth);
    push(r, add ? TK_TERM_ADD : TK_TERM_SUB, 0, NULL);
  }
}

const char *tk_parse_shape(tk_arena *arena, const char *text, tk_shape *shape) {
  reader r = {.arena = arena, .next = text};
  *shape = (tk_shape){0};
  if (!peek(&r)) return NULL;
  do {
    peek(&r);
    const char *start = r.next;
    r.expression = (tk_expression){0};
    if (!accept(&r, "_")) read_sum(&r, 0);
    int length = (int)(r.next - start);
    while (length > 0 && strchr(" \t", start[length - 1])) length--;
    r.expression.text = tk_format(arena, "%.*s", length, start);
    TK_PUSH(arena, *shape, r.expression);
  } while (accept(&r, ","));
  if (peek(&r)) fail(&r, "',' or an operator");
  return r.problem;
}
