// The values of a function's sizes, such as the M of tk.shape = "M,K": from --size and from the
// arguments that were given, for the arguments that are to be made.
#ifndef TK_RUN_SIZES_H
#define TK_RUN_SIZES_H

#include "tools/common/cli.h"
#include "tools/tk-run/arrays/array.h"

// The signature's sizes come first. Named integer scalars follow, so that --size can set them too.
enum { MAX_SIZES = TK_MAX_SIZES + TK_MAX_PARAMETERS };

typedef struct {
  const tk_function *function;
  const tk_signature *signature;
  size_t count;
  const char *names[MAX_SIZES];
  int64_t values[MAX_SIZES];
  enum { SIZE_UNKNOWN, SIZE_FROM_OPTION, SIZE_FROM_ARGUMENT } origins[MAX_SIZES];
} size_table;

// `options` are the values of --size.
tk_status sizes_init(size_table *sizes, const tk_function *function, const cli_words *options);

// The size that a scalar parameter stands for, or that has this name; else -1.
int sizes_of_scalar(const size_table *sizes, size_t parameter);
int sizes_find(const size_table *sizes, const char *name, size_t length);

// These refuse what contradicts --size. Arguments that contradict each other are left to the call.
tk_status sizes_learn_shape(size_table *sizes, size_t parameter, const array *given);
tk_status sizes_learn_scalar(size_table *sizes, size_t parameter, int64_t value);
// Works back from an extent such as "n+2" to its one unknown size. Returns whether it found any.
bool sizes_solve(size_table *sizes, size_t parameter, const array *given);

// Sets `needed` for each unknown size that the parameter's shape depends on.
void sizes_mark_needed(const size_table *sizes, size_t parameter, bool needed[MAX_SIZES]);
// Refuses, with the option to pass, if any is set.
tk_status sizes_require(const size_table *sizes, const bool needed[MAX_SIZES]);

// The value of a count of tk_kernel_work; negative if it is empty, or names what is no size.
double sizes_evaluate(const size_table *sizes, const char *postfix);

#endif
