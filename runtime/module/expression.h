// Expressions of sizes, in postfix order.
#ifndef TK_RUNTIME_MODULE_EXPRESSION_H
#define TK_RUNTIME_MODULE_EXPRESSION_H

#include <tk/runtime.h>

typedef struct {
  const tk_term *terms;
  size_t count;
} tk_expression;

// An empty expression passes.
tk_status tk_expression_verify(tk_expression expression, size_t size_count);

// These take a verified expression that is not empty. The first gives false on overflow; the second
// goes on in floating point.
bool tk_expression_value(tk_expression expression, const int64_t *sizes, int64_t *value);
double tk_expression_estimate(tk_expression expression, const int64_t *sizes);

#endif
