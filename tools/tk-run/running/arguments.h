// The ARGs, read or made in host memory. Calls work on copies, so these never change.
#ifndef TK_RUN_ARGUMENTS_H
#define TK_RUN_ARGUMENTS_H

#include "tools/tk-run/options.h"
#include "tools/tk-run/running/sizes.h"

enum { PARAMETER_NAME_SIZE = 16 };

typedef struct {
  const tk_parameter *parameter;
  const char *text;  // as typed
  const char *name;  // the parameter's, or "arg2"
  char default_name[PARAMETER_NAME_SIZE];
  bool is_made, is_tensor;
  bool is_twin;     // =N: on the device it is the very same tensor as
  size_t original;  // this earlier argument
  tk_arg scalar;
  array tensor;
} argument;

typedef struct {
  argument *items;
  size_t count;
  size_table sizes;
} argument_list;

// An ARG of the wrong kind, type or shape is kept as it is, for the call to refuse.
tk_status arguments_make(const run_options *options, const tk_function *function,
                         argument_list *list);
void arguments_free(argument_list *list);

const char *parameter_name(const tk_signature *signature, size_t index,
                           char default_name[PARAMETER_NAME_SIZE]);
// Whether it is a tensor of the rank that its parameter takes.
bool argument_has_rank(const argument *a);

static inline bool argument_is_written(const argument *a) {
  return a->is_tensor && (a->parameter->access & TK_ACCESS_WRITE);
}

// Puts "argument 1 (B = b.npy): " before a failure.
tk_status argument_annotate(TK_TAKE tk_status status, const argument_list *list, size_t index);

#endif
