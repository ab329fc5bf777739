// Finds the lowering in device code.
#ifndef TK_SIM_UNPACK_H
#define TK_SIM_UNPACK_H

#include "base/arena.h"

#include <tk/runtime.h>

typedef struct {
  const char *symbol, *name;  // of a function that has another name in the bitcode; or ""
  tk_bytes bitcode;
} sim_piece;

typedef struct {
  const char *kernel;
  TK_LIST(const char *) names;
} sim_parameter_names;

typedef struct {
  TK_LIST(sim_piece) parts;
  TK_LIST(sim_parameter_names) parameters;
} sim_lowering;

tk_status sim_unpack(tk_arena *arena, const char *code, size_t size, sim_lowering *lowering);

#endif
