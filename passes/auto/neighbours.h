// Stages that follow each other, and so might run together.
#ifndef TK_PASSES_AUTO_NEIGHBOURS_H
#define TK_PASSES_AUTO_NEIGHBOURS_H

#include "passes/auto/author.h"

// Each brings its buffers to one kernel, which can take only so many.
enum { TK_MOST_STAGES_TOGETHER = 24 };

// Those that are left, and stand in no concurrent loop, in the program's order. Scans and folds are
// left out, with the stages that serve or follow them.
tk_plans tk_standing_plans(tk_author *a);
// Whether nothing that has effects stands between them.
bool tk_are_neighbours(const tk_plan *first, const tk_plan *second);
// The stage at `first`, and those after it that work on its results element by element.
tk_plans tk_with_epilogues(tk_arena *arena, tk_plans plans, int first);

#endif
