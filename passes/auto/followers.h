// The stages that can take a scan's or a fold's states as they are made, so that those need not be
// stored. Here Y follows H along b, t and d, and needs all of n:
//   H[b, t, d, n] = fold along t;  Y[b, t, d] = sum over n of H[b, t, d, n] * C[b, t, n]
#ifndef TK_PASSES_AUTO_FOLLOWERS_H
#define TK_PASSES_AUTO_FOLLOWERS_H

#include "passes/analysis/shared_axes.h"
#include "passes/pass.h"

typedef struct {
  // The ordered stage first. Each has its own axis for each of that one's, or -1.
  TK_LIST(tk_sharer) members;
  tk_axis_set whole;  // the axes that some member does not follow
} tk_followers;

tk_followers tk_open_followers(tk_arena *arena, MlirOperation ordered);
// False, with nothing changed, if the stage reads no member or would not gain from joining.
bool tk_add_follower(tk_arena *arena, const tk_target *target, tk_followers *set, MlirOperation op);

#endif
