// What a lazy image holds in place of code: all that is needed to make the rest later.
#ifndef TK_COMPILER_LAZY_STATE_H
#define TK_COMPILER_LAZY_STATE_H

#include "base/arena.h"

#include <stdbool.h>

typedef struct {
  bool is_ready;  // `bytes` is its image, and else the bytecode of its unit
  tk_bytes bytes;
} tk_lazy_kernel;

typedef struct {
  struct {
    int generation;  // how many have come before
    bool bounds_checks, cache, strip, progress;
  } facts;
  const char *source_name;
  tk_bytes scheduled;     // the module's bytecode with all its nests; empty if none is left out
  tk_bytes is_generated;  // a flag for each of those nests
  TK_LIST(tk_lazy_kernel) kernels;
} tk_lazy_state;

tk_bytes tk_write_lazy_state(tk_arena *arena, const tk_lazy_state *state);
// The state refers to `data`. False if that is no state, or comes from another version of tk.
bool tk_read_lazy_state(tk_arena *arena, const void *data, size_t size, tk_lazy_state *state);

#endif
