// Matches a sum of products with the table of dot instructions, by the ranges of its factors.
//
// A factor that does not fit an instruction is split into one that does and an offset, which is the
// same all through the sum. With a' = a - p and b' = b - q, and n terms:
//   sum of a * b  =  sum of a' * b'  +  p * sum of b'  +  q * sum of a'  +  n * p * q
// Integers wrap, so this is exact. It takes care of zero points, and of a signed factor where the
// instruction wants an unsigned one: a' = a + 128.
#ifndef TK_PASSES_GRAPH_DOT_PLAN_H
#define TK_PASSES_GRAPH_DOT_PLAN_H

#include "base/instructions.h"
#include "passes/analysis/invariants.h"
#include "passes/graph/graph.h"

// The factor is `core` + `added` - `subtracted`, and the instruction gets `core` + `shift`.
typedef struct {
  MlirValue core;  // null stands for 1
  tk_values added, subtracted;
  int64_t shift;
} tk_dot_factor;

static inline bool tk_has_offset(const tk_dot_factor *f) {
  return f->shift || f->added.count || f->subtracted.count;
}

typedef struct {
  tk_dot_kind kind;
  tk_dot_factor factors[2];  // in the instruction's order
  int axis;                  // the reducing one whose neighbours share a word
} tk_dot_plan;

// False if no instruction of the target suits the stage. The plan for a block's sum, which is to be
// written out in its reader, has no offsets.
bool tk_plan_dots(tk_graph *g, const tk_node *node, bool is_block, tk_dot_plan *plan);

#endif
