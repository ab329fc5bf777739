// tk-run's command line.
#ifndef TK_RUN_OPTIONS_H
#define TK_RUN_OPTIONS_H

#include "tools/common/cli.h"

typedef struct {
  const char *file;
  const char *const *arguments;  // none stands for all `_`
  size_t argument_count;
  const char *target, *device, *function;  // each may be NULL
  const char *prefix;                      // NULL unless the system library is to be asked
  cli_words operands;                      // the file, then the arguments
  cli_words sizes, saves;                  // as typed: their meaning depends on the signature
  cli_words imports, bound;
  int64_t repeat;
  double tune;        // seconds; zero if not given
  double rtol, atol;  // negative if not given
  bool bounds_checks, no_cache, check, bench, profile, json, time, list, source, devices;
  bool answered;  // --help or --version
} run_options;

extern const cli_tool run_tool;

tk_status options_parse(int argc, char **argv, run_options *options);

#endif
