// What --tk-hoist-setup knows of a host function: which of its launches need not run in every call.
#ifndef TK_PASSES_GRAPH_SETUP_H
#define TK_PASSES_GRAPH_SETUP_H

#include "passes/pass.h"

#include <tk/abi.h>

// A level is a tk_setup_level, or this.
enum { TK_EACH_CALL = TK_SETUP_LEVELS };

typedef struct tk_step tk_step;

// A gpu.alloc that stands directly in the function.
typedef struct {
  MlirValue buffer;
  int level;
  TK_LIST(tk_step *) users;
  tk_step *last_writer;
  int writer_count;
} tk_setup_buffer;

typedef struct {
  tk_setup_buffer *buffer;
  bool writes;
} tk_setup_use;

// An op that stands directly in the function and has effects: a launch, or a branch among launches.
struct tk_step {
  MlirOperation op;
  int position, level;
  TK_LIST(tk_setup_use) uses;  // each buffer once
  int64_t fixed_bytes;         // of the largest constant or bound parameter that it reads
};

typedef struct {
  TK_LIST(tk_step *) steps;
  TK_LIST(tk_setup_buffer *) buffers;
  tk_map buffer_of;  // by its value
} tk_setup_plan;

// Gives each step and buffer the earliest level that it can have.
tk_setup_plan tk_plan_setup(tk_arena *arena, MlirOperation function, MlirOperation kernels);

// Whether the op only works out a value from its operands and the device, so that it can be
// repeated.
bool tk_is_setup_support(MlirOperation op);
bool tk_makes_index_of_data(MlirOperation op);

#endif
