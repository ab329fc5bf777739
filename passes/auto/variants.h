// Sorts the sampled shapes of a problem into a small decision tree, whose tests are those of
// tk.variant and whose leaves are candidates.
#ifndef TK_PASSES_AUTO_VARIANTS_H
#define TK_PASSES_AUTO_VARIANTS_H

#include "passes/auto/candidates.h"

typedef struct tk_decision tk_decision;
struct tk_decision {
  tk_decision *shorter, *longer;  // null in a leaf
  tk_axis_set axes;               // the test: whether their joint extent is `below`
  int64_t below;
  tk_candidate candidate;  // a leaf's
};

const tk_decision *tk_grow_tree(const tk_problem *p, tk_candidates candidates, int most_leaves);

#endif
