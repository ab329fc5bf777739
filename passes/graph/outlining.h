// Copies a group into a function of its own.
#ifndef TK_PASSES_GRAPH_OUTLINING_H
#define TK_PASSES_GRAPH_OUTLINING_H

#include "passes/graph/groups.h"

typedef struct {
  TK_GIVE MlirOperation function;  // private, and in no module yet
  tk_values operands;              // for its parameters, valid before the group's last member
  int outputs;                     // how many of those it writes; they come first
  const void *key;                 // the same for functions that differ only in names and lines
} tk_outline;

tk_outline tk_outline_group(tk_graph *g, const tk_group *group);

#endif
