// The stages that share a reduction's keys: the product that makes its scores, the reductions
// whose results it reads, and all that reads any of those in step with it.
//   sc[t, s] = Q[t] . K[s];  top[t] = max of sc[t];  z[t] = sum of exp(sc[t, s] - top[t])
// are all linked to  o[t, d] = sum of exp(sc[t, s] - top[t]) * V[s, d].  What makes V is not.
#ifndef TK_PASSES_SCHEDULE_ONLINE_LINKS_H
#define TK_PASSES_SCHEDULE_ONLINE_LINKS_H

#include "passes/analysis/invariants.h"

typedef struct {
  tk_stage stage;
  tk_integers axes;  // the host's, for each of its own; -1 for the depth of a product
} tk_link;
typedef TK_LIST(tk_link) tk_links;

// In their block's order, without the host.
tk_links tk_links_of(tk_arena *arena, MlirOperation host);
tk_link tk_own_link(tk_arena *arena, MlirOperation host);
// Of the entries from `first` below `end`.
tk_axis_set tk_set_of_axes(tk_integers axes, int first, int end);

#endif
