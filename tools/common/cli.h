// Command lines: `--option value` or `--option=value`, in any order with the operands.
#ifndef TK_TOOLS_CLI_H
#define TK_TOOLS_CLI_H

#include "tools/common/status.h"

enum { CLI_MAX_WORDS = TK_MAX_PARAMETERS + 1 };

typedef struct {
  const char *items[CLI_MAX_WORDS];
  size_t count;
} cli_words;

// One of `flag`, `value` and `values` says where the option goes. Only `values` may be repeated.
typedef struct {
  const char *name;
  bool *flag;
  const char **value;
  cli_words *values;
  bool may_be_empty;
} cli_option;

typedef struct {
  const char *name;
  const char *help;
  void (*print_lists)(void);  // ends the help; may be NULL
} cli_tool;

// `options` ends with a zeroed entry. Sets `answered` if it printed the help or the version, which
// leaves the tool nothing to do.
tk_status cli_parse(const cli_tool *tool, const cli_option *options, int argc, char **argv,
                    cli_words *operands, bool *answered);

// Prints the help or the version, if the word asks for one.
bool cli_answer(const cli_tool *tool, const char *word);

// Prints a failure, or one to write standard output, and returns the exit code.
int cli_finish(const cli_tool *tool, TK_TAKE tk_status status);

#endif
