// --save: writes arguments as .npy files.
#ifndef TK_RUN_SAVE_H
#define TK_RUN_SAVE_H

#include "tools/tk-run/running/call.h"

typedef struct {
  struct {
    size_t argument;
    const char *path;
  } items[CLI_MAX_WORDS];
  size_t count;
  bool uses_stdout;
} save_list;

// Refuses, ahead of the call, whatever could not be saved after it.
tk_status saves_plan(const run_options *options, const tk_signature *signature, save_list *saves);
tk_status saves_fetch(const save_list *saves, call *c);
// Writes the fetched results: all of them, or none.
tk_status saves_write(const save_list *saves, const call *c);

#endif
